"""`probe` before a run, `report` after it and `diff` beside another give the same answer.

So do the commands that show one part of a recording.
"""

import os
import shlex
import subprocess

import pytest

from fixtures.builder import BRANCHES, CONTAINER, TIMING_ONLY, Mapping, intel_pt, traced_ls
from fixtures.cases import all_cases, listed, no_samples
from fixtures.cases.probe import TOOL, machine
from harness import built_with, findings, needs, needs_perf, needs_program, report, run

MAIN = "filter 0x1136/0x2b@{tool}"
HEADERS = "filter 0x100/0x20@{tool}"

# The filter, the filesystem, the event's modifier, whether any branch is traced, and the fault.
SITUATIONS = {
    "sound": (MAIN, "ext4", "u", True, None),
    "outside-the-code": (HEADERS, "ext4", "u", False, "filter-outside-exec"),
    "partly-outside": ("filter 0xf00/0x200@{tool}", "ext4", "u", True, "filter-outside-exec"),
    "dead-beside-good": (f"{MAIN},{HEADERS}", "ext4", "u", True, "filter-outside-exec"),
    "stop-outside-the-code": (f"{MAIN},stop 0x100/0x20@{{tool}}", "ext4", "u", True,
                              "filter-outside-exec"),
    "only-a-dead-stop": ("stop 0x100/0x20@{tool}", "ext4", "u", True, "filter-outside-exec"),
    "link-address": ("filter 0x401136/0x2b@{tool}", "ext4", "u", False, "filter-vaddr-not-offset"),
    "link-address-beside-good": (f"{MAIN},filter 0x401200/0x10@{{tool}}", "ext4", "u", True,
                                 "filter-vaddr-not-offset"),
    "user-code-excluded": (MAIN, "ext4", "k", False, "filter-kernel-excluded"),
    "kernel-excluded": ("filter 0xffffffff81002000/0x100", "ext4", "u", False,
                        "filter-kernel-excluded"),
    "kernel-excluded-beside-good": (f"{MAIN},filter 0xffffffff81002000/0x100", "ext4", "u", True,
                                    "filter-kernel-excluded"),
    "script": ("filter 0x0/0x10@{script}", "ext4", "u", False, "filter-file-not-mapped"),
    "overlayfs": (MAIN, "overlay", "u", False, "filter-overlayfs"),
}


def write_machine(folder, **keywords):
    for path, text in machine(**keywords).items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)


def filter_faults(output):
    """Only a recording can leave open whether the code ran."""
    return {(finding["id"], finding["severity"]) for finding in output["findings"]
            if finding["id"].startswith("filter-") and finding["id"] != "filter-code-not-run"}


@pytest.mark.parametrize("name", SITUATIONS)
def test_three_commands_name_the_same_fault(name, write, tmp_path):
    filter, filesystem, modifier, flows, fault = SITUATIONS[name]
    tool = write(bytes(TOOL), "tool").resolve()
    filter = filter.format(tool=tool, script=write(b"#!/bin/sh\n", "script").resolve())
    write_machine(tmp_path, filesystem=filesystem)
    event = intel_pt() if modifier == "u" else intel_pt().but("-exclude_kernel exclude_user")
    mapping = Mapping(str(tool), TOOL.bias + TOOL.code_offset, TOOL.code_size, TOOL.code_offset)
    recording = write(traced_ls(BRANCHES if flows else TIMING_ONLY, filter=filter, event=event,
                                workload=str(tool), maps=[mapping], kernel="6.1.195", **CONTAINER))
    opposite = write(traced_ls(TIMING_ONLY if flows else BRANCHES))
    expected = {(fault, "note" if flows else "error")} if fault else set()

    probed = run("probe", "--json", "--system", tmp_path / "system", "-e", f"intel_pt//{modifier}",
                 "--filter", filter, status=int(not flows))
    assert filter_faults(probed.json) == expected
    assert filter_faults(report(recording, status=int(not flows))) == expected
    compared = run("diff", "--json", opposite, recording, status=1).json
    assert filter_faults(compared) == (set() if flows else expected)


FILTER_CASES = [case for case in all_cases().values()
                if case.command == "report" and not case.arguments
                and all(map(built_with, listed(case.needs)))
                and any(finding.id.startswith("filter-") for finding in case.findings())]


@pytest.mark.parametrize("case", FILTER_CASES, ids=lambda case: case.name)
def test_an_unrelated_run_changes_no_diagnosis(case, write):
    def causes(findings):
        return [(each["id"], each["certainty"], each["explained_by"], each["advice"])
                for each in findings if each["cause"] and each.get("run", "b") == "b"]

    recording = write(case.recording())
    compared = run("diff", "--json", write(traced_ls()), recording).json
    assert causes(compared["findings"]) == causes(report(recording)["findings"])


RECORDED_CASES = [case for case in all_cases().values()
                  if case.command == "report" and case.recording and not case.arguments]


@pytest.mark.parametrize("case", RECORDED_CASES, ids=lambda case: case.name)
def test_every_command_gives_the_causes_and_warnings_of_report(case, write, tmp_path):
    def alarming(output):
        """Only following can see that a filter was never hit."""
        return [(each["id"], each["severity"], each["certainty"], each["cause"], each["message"])
                for each in output["findings"]
                if each["severity"] != "note" and each["id"] != "filter-never-hit"]

    recording = write(case.recording())
    expected = alarming(report(recording))
    # With no binaries, following can find no fault of its own in the code.
    for command in (["samples"], ["targets"], ["flow", "--sysroot", tmp_path],
                    ["calls", "--sysroot", tmp_path], ["bpf"]):
        result = run(*command, "--json", recording)
        if result.status != 2:
            assert alarming(result.json) == expected, command


@pytest.mark.parametrize("command", [
    "samples", "targets", "bpf",
    *(pytest.param(name, marks=needs("zydis")) for name in ("flow", "calls"))])
def test_text_shows_the_cause_and_hides_what_it_explains(write, command):
    recording = write(traced_ls(TIMING_ONLY, filter="filter 0x100/0x10@/usr/bin/ls"))
    text = run(command, recording, status=0).stdout
    assert "cause  filter-outside-exec" in text and "trace-empty" not in text


@pytest.mark.parametrize("command", ["targets", "flow", "calls"])
def test_a_command_with_no_answer_still_names_the_cause(write, command):
    recording = write(no_samples.ran("env -i LANG=C app", "env"))
    assert "exec-failed" in run(command, recording, status=2).stderr


def test_advice_introduces_only_its_own_command(write):
    filter = "filter 0x100/0x10@/usr/bin/ls,filter 0x7000000000/0x10"
    found = findings(report(write(traced_ls(TIMING_ONLY, filter=filter))), "filter-outside-exec")
    assert [(each["advice"].split()[0], each["advice"][-1], len(each["commands"]))
            for each in found] == [("Give", ":", 1), ("Addresses", ".", 0)]


def test_filters_with_the_same_advice_fold(write):
    filter = "filter 0x100/0x10@/usr/bin/ls,filter 0x200/0x10@/usr/bin/ls"
    [found] = findings(report(write(traced_ls(TIMING_ONLY, filter=filter))), "filter-outside-exec")
    assert found["count"] == 2
    assert all(offset in str(found["evidence"]) for offset in ("0x100 ", "0x200 "))


def attached(filter, tool, trace):
    code = Mapping(str(tool), TOOL.bias + TOOL.code_offset, TOOL.code_size, TOOL.code_offset)
    return traced_ls(trace, filter=filter, execs=False, exits=False, options="-p 288789",
                     workload="", kernel="6.18.0",
                     build_ids=[(str(tool), TOOL.build_id)]).mmap2(*code[:4], time=0)


@pytest.mark.parametrize("offsets, flows, severity", [
    ("0x0/0x4000", False, "error"), ("0x1000/0x2000", True, "warning"),
    ("0x800/0x1000", False, "error"), ("0x100/0x20", False, "error"),
])
def test_on_attach_both_suggest_a_filter_that_both_pass(write, tmp_path, offsets, flows, severity):
    tool = write(bytes(TOOL), "tool").resolve()
    write_machine(tmp_path, kernel="6.18.0")

    def both(filter, flows):
        recording = write(attached(filter, tool, BRANCHES if flows else TIMING_ONLY))
        return (run("probe", "--json", "--system", tmp_path / "system", "-p", "1", "--filter",
                    filter).json, report(recording, "--sysroot", "/"))

    probed, reported = both(f"filter {offsets}@{tool}", flows)
    assert filter_faults(probed) == filter_faults(reported)
    assert [each for _, each in filter_faults(probed)] == [severity]
    [command] = probed["findings"][0]["commands"]
    assert command in [each for found in reported["findings"] for each in found["commands"]]
    assert [filter_faults(each) for each in both(shlex.split(command)[1], True)] == [set(), set()]


SYMBOLS = """#include <stdio.h>
int exported(void) { return puts("x"); }
static int local(void) { return 1; }
int cxx(void) __asm__("_ZN5shape4areaEv");
int cxx(void) { return 2; }
int main(void) { return exported() + local(); }
"""


@pytest.fixture(scope="module")
def exporter(tmp_path_factory):
    """A program whose global functions are in both symbol tables."""
    path = tmp_path_factory.mktemp("exporter") / "program"
    subprocess.run(["cc", "-rdynamic", "-xc", "-", "-o", path], input=SYMBOLS, text=True,
                   check=True)
    return path


@needs_perf
@needs_program("cc")
@pytest.mark.parametrize("event, symbol", [
    *((event, None) for event in [
        "intel_pt/cyc,tsc=0/u", "intel_pt/bogus/u", "intel_pt/tsc=2/u", "intel_pt/tsc=on/",
        "intel_pt/tsc,/u", "intel_pt//:u", "intel_pt//uu", "intel_pt/name=a,config=0/upp"]),
    ("{intel_pt//}:u", "local"), ("{intel_pt//,cpu-clock}:u", "local"),
    *(("intel_pt//u", symbol) for symbol in [
        "local", "exported", "exported #1", "exported #3", "puts", "puts@plt",
        "_ZN5shape4areaEv #1"]),
])
def test_probe_refuses_what_perf_refuses(tmp_path, exporter, event, symbol):
    def perf_takes(*arguments):
        return not subprocess.run(
            ["perf", "record", "--dry-run", "-N", *arguments, "true"], cwd=tmp_path, timeout=60,
            env={**os.environ, "SYSFS_PATH": str(tmp_path / "system/sys")},
            capture_output=True).returncode
    write_machine(tmp_path, kernel="6.18.0")
    arguments = ["-e", event] + ["--filter", f"filter {symbol} @{exporter}"] * bool(symbol)
    taken = perf_takes(*arguments)
    if not taken and not perf_takes("-e", "intel_pt//u"):
        pytest.skip("this perf does not take a made-up PMU")
    run("probe", "--system", tmp_path / "system", *arguments, status=int(not taken))
