"""--redact: no secret comes out, and the diagnosis stays."""

import json
import re
from dataclasses import replace

import pytest

from fixtures import cases
from fixtures.builder import (
    BRANCHES, KERNEL_TEXT, LS, TIMING_ONLY, Event, cpu_clock, intel_pt, sampled_ls, traced_ls,
    tracking,
)
from fixtures.builder.bpf import save
from fixtures.cases.bpf import BARE
from harness import FIXTURES, needs, needs_libipt, report, run

MARK = "zqsecret"
BUILD_ID = bytes.fromhex("5ec2e7" * 6 + "abcd")
CONTAINER_ID = "c0ffee12" * 8
SECRETS = re.compile(f"{MARK}|5ec2e7|c0ffee12|55824b7|ffffffff81|10\\.20\\.30|987654", re.I)
PATHS = [f"/home/{MARK}/bin", f"/home/a {MARK} b/it's \"{MARK}\" {MARK}", f"/{MARK}' {MARK}."]


def marked(trace=TIMING_ONLY, path=PATHS[0], filter=None, mapped=None, modifiers="u"):
    """Every text that a recording can hold has the mark in it."""
    filter = f"filter 0x4000/0x15759@{path}" if filter is None else filter
    probe = Event(f"probe_{MARK}:{MARK}", 5, config1=LS.start)
    recording = traced_ls(
        trace, filter=filter, maps=[LS._replace(path=mapped or path)],
        event=intel_pt(modifiers=modifiers).but(name=f"intel_pt/name={MARK}/{modifiers}"),
        others=[tracking(), probe], hostname=f"{MARK}.example", kernel=f"6.1.0-{MARK}",
        perf_version=f"6.1.{MARK}", arch=MARK, cpuid=f"{MARK},6", kernel_text=KERNEL_TEXT,
        pmus={"intel_pt": intel_pt().type, f"pmu_{MARK}": 77}, build_ids=[(path, BUILD_ID)],
        cmdline=[f"/{MARK}/perf", "record", "-o", MARK, "-G", MARK, "-e", "intel_pt//u", "--filter",
                 f"filter {MARK}_function @ {path}", "--", path, "10.20.30.40", "987654"])
    text = recording.encoding.string(MARK)
    recording.feature("CPUDESC", text).feature(36, text).comm(MARK)
    recording.cgroup(7, f"/{MARK}/docker-{CONTAINER_ID}.scope").namespaces({"pid": 0xF0000200})
    recording.comm(f"{MARK} x", pid=0).auxtrace_error(f"in {MARK}")
    return save(recording, [replace(BARE, functions=[BARE.functions[0]._replace(name=MARK)])])


SCENARIOS = {
    "sound": lambda path: marked(BRANCHES, path),
    "never attached": lambda path: marked(path=path),
    "not mapped": lambda path: marked(path=path, mapped=f"/other{path}x"),
    "short name": lambda path: marked(path=f"/mnt{path}", mapped=path),
    "outside": lambda path: marked(path=path, filter=f"filter 0x100/0x10@{path}"),
    "address": lambda path: marked(path=path, filter=f"filter {LS.start + 16:#x}/0x10@{path}"),
    "no file": lambda path: marked(path=path, filter=f"filter {LS.start:#x}/0x10"),
    "kernel": lambda path: marked(path=path, filter=f"filter {KERNEL_TEXT:#x}/0x10"),
    "only typed": lambda path: marked(path=path, filter=""),
    "cut": lambda path: marked(path=path).but(cut=-30),
}


def diagnosis(output):
    return output["verdict"], [(each["id"], each["severity"], each["certainty"],
                                len(each["evidence"])) for each in output["findings"]]


def leaks(text):
    return [text[max(found.start() - 60, 0):found.end() + 20] for found in SECRETS.finditer(text)]


@pytest.mark.parametrize("path", PATHS, ids=["plain", "spaces", "quote"])
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_no_secret_comes_out(write, scenario, path):
    recording = write(SCENARIOS[scenario](path), f"{MARK}.data")
    good = write(marked(BRANCHES, path), f"{MARK} good.data")
    saved = write(run("report", "--json", recording).output)
    for command in ("report", recording), ("diff", good, recording), ("diff", saved, good), (
            "diff", write(sampled_ls()), recording):
        plain, redacted = run(*command, "--json"), run(*command, "--json", "--redact")
        assert leaks(plain.stdout) and not leaks(redacted.stdout)
        assert (redacted.status, diagnosis(redacted.json)) == (plain.status, diagnosis(plain.json))


@pytest.mark.parametrize("form", ["text", "html", "junit"])
def test_every_format_is_redacted(write, form):
    paths = write(marked(BRANCHES), f"{MARK}.a"), write(marked(), f"{MARK}.b")
    for command in ("report", paths[1]), ("report", *paths), ("diff", *paths):
        text = run(*command, "--redact", "--format", form, status=1).stdout
        assert "filter-overlayfs" in text and not leaks(text)


def test_both_sides_get_the_same_stand_ins():
    output = run("diff", "--json", "--redact", FIXTURES / "host.data",
                 FIXTURES / "container.data").json
    [a], [b] = output["a"]["filters"], output["b"]["filters"]
    assert a["path"] == b["path"] != LS.path
    assert output["a"]["host"]["hostname"] != output["b"]["host"]["hostname"]
    assert output["findings"][0]["message"].endswith(a["path"])
    assert f"'filter 0x4000/0x15759@{a['path']}'" in output["findings"][0]["commands"][0]


def test_what_a_maintainer_needs_stays():
    plain, redacted = (report(FIXTURES / "container.data", *more) for more in ([], ["--redact"]))
    for key in "trace", "events", "records", "rules", "headline":
        assert redacted[key] == plain[key]
    for key in "kernel", "arch", "cpuid", "perf_version":
        assert redacted["host"][key] == plain["host"][key]
    assert "6.12.55" in json.dumps(redacted["findings"][0])


def test_our_own_words_are_not_taken_for_secrets(write):
    path = write(traced_ls(hostname="guests").auxtrace_error("lost"))
    plain, redacted = report(path), report(path, "--redact")
    assert any("'ptinspect dump" in each["advice"] for each in plain["findings"])
    assert [each["advice"] for each in redacted["findings"]] == [
        each["advice"] for each in plain["findings"]]


def test_a_saved_sentence_is_replaced_whole(write):
    saved = report(FIXTURES / "container.data")
    saved["findings"][0]["message"] = saved["host"]["container"]["signs"][0] = f"it was {MARK}"
    output = run("diff", "--json", "--redact", write(json.dumps(saved).encode()),
                 FIXTURES / "host.data", status=1)
    assert not leaks(output.stdout) and output.json["findings"][0]["id"] == "filter-overlayfs"
    assert output.json["a"]["host"]["kernel"] == saved["host"]["kernel"]


def test_a_text_under_a_new_key_is_replaced(write):
    saved = report(FIXTURES / "host.data")
    saved["owner"] = saved["trace"]["owner"] = MARK
    saved["host"]["labels"] = {MARK: 1}
    baseline = write(json.dumps(saved).encode())
    assert not leaks(run("diff", "--json", "--redact", baseline, baseline, status=0).stdout)


REPORTED = {name: case for name, case in cases.all_cases().items()
            if case.command == "report" and not case.arguments}


@pytest.mark.parametrize("name", REPORTED)
def test_no_rule_lets_a_path_or_an_address_through(write, name):
    path = write(REPORTED[name].recording())
    plain = run("report", "--json", path)
    redacted = run("report", "--json", "--redact", path, status=plain.status)
    assert redacted.json["redacted"] and diagnosis(redacted.json) == diagnosis(plain.json)
    assert not re.findall(r"/ls\b|libc\.so|buildhost|3f9a1c0b77de|0x55824b|0x7f805f|"
                          r"0xffffffff8", redacted.stdout)


@pytest.mark.parametrize("path, shape", [
    ("/usr/bin/ls", r"/usr/bin/name\w+"),
    ("/usr/bin/sleep", "/usr/bin/sleep"),
    ("[vdso]", r"\[vdso\]"),
    (f"/home/{MARK}/lib{MARK}-2.31.so.6", r"/home/name\w+/name\w+-2\.31\.so\.6"),
    (f"/memfd:{MARK} (deleted)", r"/memfd:name\w+ \(deleted\)"),
    ("/opt/host-10.20.30.40", r"/opt/name[A-Z]+"),
    (f"/docker-{CONTAINER_ID}.scope", r"/docker-(?!c0ffee)[0-9a-f]{64}\.scope"),
])
def test_a_stand_in_keeps_the_shape(write, path, shape):
    output = report(write(sampled_ls(build_ids=[(path, BUILD_ID)], layout="pipe")), "--redact")
    assert re.fullmatch(shape, output["host"]["build_ids"][0]["path"])


def test_stand_ins_keep_what_two_paths_share(write):
    output = report(write(traced_ls(TIMING_ONLY, filter="filter 0x4000/0x10@/bin/ls")), "--redact")
    path = output["filters"][0]["path"]
    assert path.startswith("/bin/") and f"/usr{path}" in json.dumps(output["findings"])


def test_the_stand_in_for_a_containers_hostname_looks_like_one():
    output = report(FIXTURES / "container.data", "--redact")
    hostname = output["host"]["hostname"]
    assert re.fullmatch("[0-9a-f]{12}", hostname) and hostname != "3f9a1c0b77de"
    assert f"'{hostname}' looks like a container's" in json.dumps(output["findings"])


# ---- The other commands

def marked_samples():
    event = cpu_clock().but(name=f"cpu-clock/name={MARK}/", sample_type="ip tid time cpu cgroup")
    recording = sampled_ls(0, event=event, maps=[LS._replace(path=PATHS[1])], exits=False)
    recording.comm(MARK).cgroup(7, f"/{MARK}/docker-{CONTAINER_ID}.scope")
    return recording.sample(LS.start, cgroup=7)


@pytest.mark.parametrize("form", ["text", "json", "html"])
@pytest.mark.parametrize("recording, arguments", [
    (marked_samples, ["samples", "--by", "event,comm,cgroup,container,dso,symbol"]),
    (marked_samples, ["samples", "--container", "abc"]),
    pytest.param(lambda: marked(BRANCHES), ["targets", "--by", "dso,filter"], marks=needs_libipt),
    pytest.param(lambda: marked(BRANCHES, filter=""), ["targets", "--by", "filter"],
                 marks=needs_libipt),
    pytest.param(lambda: marked(BRANCHES), ["flow", "--by", "comm,dso,address", "--last", "3"],
                 marks=needs("zydis")),
    (None, ["probe", "--filter", f"filter {MARK} @ {PATHS[0]}", "-e", f"intel_pt/name={MARK}/u"]),
    (None, ["probe", "--filter", f"filter 0x10/0x10@{PATHS[1]}", "--fail-on", "never"]),
], ids=["samples", "container", "targets", "typed filter", "flow", "probe", "probe's command"])
def test_every_command_is_redacted(write, recording, arguments, form):
    command = [*arguments, "--format", form] + ([write(recording(), MARK)] if recording else [])
    plain, redacted = run(*command), run(*command, "--redact")
    assert leaks(plain.stdout) and not leaks(redacted.stdout + redacted.stderr)
    assert redacted.status == plain.status and redacted.stdout


def test_standard_error_names_no_path(write, tmp_path):
    cut = write(marked_samples().but(cut=-30), f"{MARK} x")
    for arguments in (["report", tmp_path / MARK], ["report", MARK], ["samples", cut],
                      ["report", cut, f"--output={MARK}/a"], ["report", cut, "--sysroot", MARK],
                      ["shrink", cut, "-o", "out"], ["diff", cut, write(b"{}", MARK + "2")],
                      ["samples", cut, "--by", "symbol", "--kallsyms", MARK]):
        assert leaks(run(*arguments, cwd=tmp_path).stderr)
        stderr = run(*arguments, "--redact", cwd=tmp_path).stderr
        assert "(argument " in stderr and not leaks(stderr)


def test_a_stage_that_quotes_its_cause_is_redacted(write):
    path = write(traced_ls(TIMING_ONLY, filter=f"filter 0x4000/0x100@/opt/{MARK}"))
    assert any(MARK in stage["text"] for stage in report(path)["stages"])
    for source in path, write(run("report", "--json", path).output):
        for command in ("report", source), ("diff", FIXTURES / "host.data", source):
            for form in "text", "json", "html":
                assert MARK not in run(*command, "--redact", "--format", form, status=1).stdout
