"""A saved report in place of a recording."""

import json

import pytest

from fixtures.builder import BRANCHES, sampled_ls, traced_ls
from fixtures.builder.coresight import coresight_ls
from fixtures.cases import all_cases
from harness import FIXTURES, report, run

HOST, CONTAINER = FIXTURES / "host.data", FIXTURES / "container.data"


def indented(saved):
    return json.dumps(saved, indent=2, ensure_ascii=False) + "\n"


FORMS = {
    "as written": lambda saved: json.dumps(saved).encode(),
    "indented": lambda saved: ("\n" + indented(saved)).encode(),
    "crlf": lambda saved: indented(saved).replace("\n", "\r\n").encode(),
    "bom": lambda saved: indented(saved).encode("utf-8-sig"),
    "utf-16": lambda saved: ("\ufeff" + indented(saved)).encode("utf-16-le"),
    "utf-16, big-endian": lambda saved: ("\ufeff" + indented(saved)).encode("utf-16-be"),
    "utf-16, no mark": lambda saved: indented(saved).encode("utf-16-le"),
    "in a list": lambda saved: indented([saved]).encode(),
    "sorted keys": lambda saved: json.dumps(saved, sort_keys=True).encode(),
}


def answer(*operands, **options):
    output = run("diff", "--json", *operands, **options).json
    for side in "ab":
        output[side] = {key: output[side][key] for key in ("verdict", "host", "trace", "findings")}
    return output


@pytest.mark.parametrize("form", FORMS)
def test_a_baseline_gives_the_answer_of_its_recording(write, form):
    host = write(traced_ls(hostname="h\u00f4te-\U0001f427"))
    saved = FORMS[form](report(host))
    assert answer(write(saved), CONTAINER) == answer(host, CONTAINER)
    assert answer(CONTAINER, "-", stdin=saved) == answer(CONTAINER, host)


def test_the_text_is_the_same_too(write):
    saved = [write(run("report", "--json", path).output) for path in (HOST, CONTAINER)]
    assert run("diff", *saved, status=1).stdout == run("diff", HOST, CONTAINER).stdout


def test_bytes_that_json_cannot_hold_make_no_difference(write):
    recording = write(traced_ls().feature("HOSTNAME", b"\x08\0\0\0a\xff\xfeb\0\0\0\0"))
    saved = write(run("report", "--json", recording).output)
    assert run("diff", "--json", saved, recording, status=0).json["differences"] == []


def test_the_first_schema_still_serves():
    baseline = FIXTURES / "baselines/host.schema-1.json"
    assert run("diff", "--json", baseline, HOST, status=0).json["packets"]["TNT"]["a"] == 130
    lead = run("diff", "--json", baseline, CONTAINER, status=1).json["findings"][0]
    assert (lead["id"], lead["certainty"]) == ("filter-overlayfs", "likely")


def test_a_rule_or_a_packet_that_is_newer_than_the_baseline_breaks_nothing(write):
    saved = report(write(traced_ls()))
    run_now = write(traced_ls(BRANCHES + "ptwrite=1*50").feature("HOSTNAME", b"\xff\xff\0\0"))
    assert len(run("diff", "--json", "-", run_now, stdin=json.dumps(saved).encode())
               .json["reasons"]) == 2
    saved["rules"].remove("feature-damaged")
    del saved["trace"]["packets"]["PTWRITE"]
    run("diff", "-", run_now, stdin=json.dumps(saved).encode(), status=0)


def test_a_finding_and_a_packet_of_a_later_version_are_kept(write):
    saved = report(CONTAINER)
    saved["findings"][0]["id"] = "filter-of-the-future"
    saved["trace"]["packets"]["FUTURE"] = 500
    saved["trace"]["packet_classes"]["FUTURE"] = "flow"
    output = run("diff", "--json", write(json.dumps(saved).encode()), HOST, status=1).json
    assert output["findings"][0]["id"] == "filter-of-the-future"
    assert output["packets"]["FUTURE"] == {"a": 500, "b": None, "differs": False, "class": "flow"}


@pytest.mark.parametrize("spoil, message", [
    (lambda saved: json.dumps({**saved, "schema": 2}), "schema 2, newer"),
    (lambda saved: json.dumps({"name": "package"}), "not the output of ptinspect report"),
    (lambda saved: json.dumps({**saved, "verdict": "fine"}), "'verdict'"),
    (lambda saved: json.dumps({**saved, "trace": {"packets": {"TNT": "130"}}}), "'trace.packets'"),
    (lambda saved: json.dumps({"schema": 1, "a": saved, "b": saved}), "saved diff"),
    (lambda saved: json.dumps([saved, saved]), "exactly one"),
    (lambda saved: f"{json.dumps(saved)}\n" * 2, "line 2: there is more"),
    (lambda saved: indented(saved)[:200], "not valid JSON"),
    (lambda saved: run("report", HOST).stdout, "save a baseline with ptinspect report --json"),
    (lambda saved: '{"a":' * 100_000, "not valid JSON"),
])
def test_what_is_no_baseline_gets_a_clear_message(write, spoil, message):
    path = write(spoil(report(HOST)).encode(), "baseline.json")
    result = run("diff", path, HOST, status=2)
    assert result.output == b"" and "baseline.json" in result.stderr and message in result.stderr


def test_to_allow_no_samples_allows_its_cause(write):
    path = write(sampled_ls(0))
    assert run("report", "--json", path, status=0).json["findings"][0]["cause"]
    run("report", "--fail-on", "warning", path, status=1)
    run("report", "--fail-on", "warning", "--allow", "no-samples", path, status=0)


def test_another_versions_findings_are_named_as_the_only_difference(write):
    path = write(coresight_ls(cpus=65))
    saved = report(path)
    saved["findings"] = [each for each in saved["findings"] if each["id"] != "etm-trace-id"]

    def headline():
        return run("diff", "--json", write(json.dumps(saved).encode()), path,
                   status=1).json["headline"]

    assert "again" not in headline()
    saved["tool_version"] = "0.1.0"
    assert "Save A again" in headline()


def test_a_version_is_not_blamed_for_other_counts():
    baseline = FIXTURES / "baselines/host.schema-1.json"
    assert "again" not in run("diff", "--json", baseline, CONTAINER, status=1).json["headline"]


# ---- `report` shows a saved report

SHOWN = {name: case for name, case in all_cases().items()
         if case.command == "report" and not case.arguments}


@pytest.mark.parametrize("name", sorted(SHOWN)[::7])
def test_a_saved_report_is_shown_as_the_recording_was(write, name):
    path = write(SHOWN[name].recording())
    saved = write(run("report", "--json", path).output)
    for form in "text", "html", "junit", "json":
        fresh, again = (run("report", "--format", form, each) for each in (path, saved))
        assert (again.status, again.stdout) == (fresh.status, fresh.stdout)


def test_a_saved_report_is_judged_anew():
    saved = run("report", "--json", "--expect", "flow<1", FIXTURES / "host.data", status=1).output
    assert run("report", "--json", "-", stdin=saved, status=0).json["passed"]
    assert "TNT>999" in run("report", "-", "--expect", "TNT>999", stdin=saved, status=1).stdout
    saved = run("report", "--json", FIXTURES / "container.data", status=1).output
    run("report", "-", stdin=saved, status=1)
    run("report", "-", "--fail-on", "never", stdin=saved, status=0)


def test_a_saved_report_is_redacted_once():
    path = FIXTURES / "container.data"
    text = run("report", "--redact", "-", stdin=run("report", "--json", path).output).stdout
    assert "filter-overlayfs" in text and "/ls" not in text and "3f9a1c0b77de" not in text
    saved = run("report", "--json", "--redact", path).output
    assert (run("report", "--redact", "-", stdin=saved).stdout
            == run("report", "--redact", path).stdout)


@pytest.mark.parametrize("form", ["text", "html", "junit"])
def test_the_report_of_an_earlier_release_is_shown(form):
    path = FIXTURES / "baselines/host.schema-1.json"
    assert "host.data" in run("report", "--format", form, path, status=0).stdout


def test_the_spans_of_saved_snapshots_are_still_times(write):
    path = write(traced_ls(f"{BRANCHES} psb tsc=9000000000 psbend {BRANCHES}", snapshot=True))
    saved = write(run("report", "--json", path).output)
    fresh, again = (run("report", "--json", "--redact", each).json["trace"]["streams"][0]
                    for each in (path, saved))
    assert fresh["snapshot_spans"] and again["snapshot_spans"] == fresh["snapshot_spans"]
