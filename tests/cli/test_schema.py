"""Real output obeys man/ptinspect.schema.json, and has no key that the schema leaves out."""

import json

import jsonschema
import pytest

from harness import FIXTURES, RECORDED, ROOT, every_case, no_sanitizer, report, run

SCHEMA = json.loads((ROOT / "man/ptinspect.schema.json").read_text())
HOST = FIXTURES / "host.data"
CONTAINER = FIXTURES / "container.data"
DEFINITIONS = {"samples": "breakdown", "targets": "breakdown"}


def closed(schema):
    """The published schema lets later versions add keys. This one does not."""
    if isinstance(schema, list):
        return [closed(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    result = {key: closed(value) for key, value in schema.items()}
    return {**result, "additionalProperties": False} if "properties" in schema else result


CLOSED = closed(SCHEMA["$defs"])


def validate(command, output):
    reference = f"#/$defs/{DEFINITIONS.get(command, command)}"
    jsonschema.Draft202012Validator({"$ref": reference, "$defs": CLOSED}).validate(output)


def test_the_schema_is_one():
    jsonschema.Draft202012Validator.check_schema(SCHEMA)
    jsonschema.validate(report(HOST), SCHEMA)


@pytest.mark.parametrize("change", [
    {"verdict": "fine"}, {"novelty": 1}, {"filters": [{}]}, {"records": {"AUX": "1"}},
])
def test_wrong_output_is_rejected(change):
    with pytest.raises(jsonschema.ValidationError):
        validate("report", {**report(HOST), **change})


@no_sanitizer  # test_rules.py makes the same runs
@every_case
def test_every_case(case, run_case):
    validate(case.command, run_case("--json").json)


@pytest.mark.parametrize("path", sorted(RECORDED.iterdir()), ids=lambda path: path.name)
def test_every_recording(path):
    validate("report", report(path, "--expect", "flow>0", "--expect", "verdict==ok"))
    validate("report", report(path, "--redact"))
    validate("diff", run("diff", "--json", HOST, path).json)
    validate("bpf", run("bpf", "--json", path).json)


@pytest.mark.parametrize("arguments", [
    ("diff", HOST, CONTAINER, "--redact"),
    ("dump", HOST, "--limit", "200"),
    ("dump", RECORDED / "threads-zstd.data", "--limit", "200"),
    ("extract", HOST, "-o", "streams"),
    ("samples", RECORDED / "kmalloc-namespaces.data", "--by", "event,pid,tid,comm"),
    ("samples", RECORDED / "kmalloc-namespaces.data", "--by", "cgroup,container,cgroup-ns,pid-ns"),
    ("samples", RECORDED / "kmalloc-namespaces.data", "--by", "cpu,dso,symbol"),
    ("targets", HOST, "--by", "pid,dso,symbol,line,filter"),
    ("bpf", RECORDED / "bpf-loaded.data", "--lines"),
    ("bpf", RECORDED / "bpf-loaded.data", "--btf", "45"),
    ("probe", "--filter", "filter *@/bin/sh"),
    ("shrink", CONTAINER, "-o", "small.data", "--redact"),
    ("explain",),
], ids=lambda arguments: arguments[0])
def test_every_command(arguments, tmp_path):
    outputs = run(*arguments, "--json", cwd=tmp_path).json_lines
    assert outputs
    for output in outputs:
        validate(arguments[0], output)


@pytest.mark.parametrize("path", sorted((FIXTURES / "baselines").glob("*.json")),
                         ids=lambda path: path.name)
def test_saved_reports_stay_valid(path):
    jsonschema.validate(json.loads(path.read_text()), SCHEMA)
