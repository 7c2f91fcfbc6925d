"""What `probe` resolves and prints. What it finds is in fixtures/cases/probe.py."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from fixtures.builder.elf import Symbol
from fixtures.cases.probe import TOOL, machine
from harness import BINARY, alarms, finding_ids, findings, needs, needs_perf, needs_program, run

ROOT_PID_NAMESPACE = 0xEFFFFFFC


@pytest.fixture
def probe(tmp_path):
    """Probes a made-up machine, from a directory that holds ./tool."""
    def probing(*arguments, namespaces={}, files={}, status=None, **keywords):
        shutil.rmtree(tmp_path / "system/sys", ignore_errors=True)
        for name, text in {**machine(**keywords), **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        links = tmp_path / "system/proc/self/ns"
        shutil.rmtree(links, ignore_errors=True)
        links.mkdir()
        for kind, inode in namespaces.items():
            (links / kind).symlink_to(f"{kind}:[{inode}]")
        return run("probe", "--system", "system", *arguments, cwd=tmp_path, status=status)
    (tmp_path / "tool").write_bytes(bytes(TOOL))
    return probing


@pytest.mark.parametrize("typed, resolved", [
    ("filter main @tool", "filter 0x1136/0x2b@{}"),
    ("  filter   main   @  ./tool ,", "filter 0x1136/0x2b@{}"),
    ("filter main / 16 @tool", "filter 0x1136/0x10@{}"),
    ("filter main / last @tool", "filter 0x1136/0x38a@{}"),
    ("filter 0x1100 / main @tool", "filter 0x1100/0x61@{}"),
    ("filter twin #1 @tool", "filter 0x1200/0x10@{}"),
    ("filter twin #2 @tool", "filter 0x1300/0x20@{}"),
    ("filter twin #g @tool", "filter 0x1300/0x20@{}"),
    ("filter twin #0 @tool", "filter 0x1300/0x20@{}"),
    ("filter copy@V1 @tool", "filter 0x1700/0x10@{}"),
    ("filter copy@@V2 @tool", "filter 0x1600/0x10@{}"),
    ("filter label @tool", "filter 0x1400/0x80@{}"),
    ("filter * @tool", f"filter 0x0/{len(bytes(TOOL)):#x}@{{}}"),
    ("tracestop main @tool", "stop 0x1136/0x2b@{}"),
    ("filter *", "filter 0xffffffff81000000/0x3f002000"),
    ("filter schedule", "filter 0xffffffff81a3c2f0/0x5d0"),
    ("filter main @tool filter 4096/010@tool", "filter 0x1136/0x2b@{0},filter 0x1000/0x8@{0}"),
])
def test_resolves_to_offsets(probe, tmp_path, typed, resolved):
    output = probe("--json", "--filter", typed, status=0).json
    assert output["filter"] == resolved.format(tmp_path / "tool")


@needs_perf
@pytest.mark.parametrize("typed", [
    "filter * @{}", "filter main @{}", "tracestop main #g @ {}", "filter 0x10 / main @{}",
    "filter main / 4 @{0} filter elf_file_open #1 @{0}",
])
def test_resolves_as_perf_does(probe, tmp_path, typed):
    """perf resolves a filter before it finds out that the PMU is made up."""
    def by_perf(filter):
        done = subprocess.run(
            ["perf", "record", "-v", "-N", "-o", "unused.data", "-e", "intel_pt//u", "--filter",
             filter, "true"], env={**os.environ, "SYSFS_PATH": str(tmp_path / "system/sys")},
            cwd=tmp_path, capture_output=True, text=True, errors="replace", timeout=60)
        return re.findall("^Address filter: (.*)", done.stderr, re.MULTILINE)[:1]
    pmu = "system/sys/bus/event_source/devices/intel_pt"
    ours = probe("--json", "--filter", typed.format(BINARY),
                 files={f"{pmu}/type": "4242\n", f"{pmu}/format/tsc": "config:10\n"}).json
    if not by_perf("filter 1/1"):
        pytest.skip("this perf does not take a made-up PMU")
    assert by_perf(typed.format(BINARY)) == [ours["filter"]]


@needs("demangle")
@pytest.mark.parametrize("symbol, name", [
    ("_ZN5shape4areaEv", "shape::area"),
    ("_Z3addIiEvT_", "add<int>"),
    ("_ZN5crate4area17h0123456789abcdefE", "crate::area"),
    ("_RNvNtCs1234_5crate5shape4area", "crate::shape::area"),
])
def test_takes_a_cxx_or_rust_name(probe, tmp_path, symbol, name):
    (tmp_path / "tool").write_bytes(bytes(replace(TOOL, symbols=[Symbol(symbol, 0x1500, 0x18)])))
    assert "0x1500/0x18" in probe("--json", "--filter", f"filter {name} @tool").json["filter"]


def test_prints_a_command_to_paste(probe, tmp_path):
    (tmp_path / "it's").write_bytes(bytes(replace(TOOL, big_endian=True)))
    (tmp_path / "link").symlink_to("it's")
    options = ["--filter", "filter main @link", "--filter", "filter schedule"]
    command = probe("--json", *options).json["command"]
    assert shlex.split(command) == [
        "perf", "record", "-e", "intel_pt//uk", "--filter",
        f"filter 0x1136/0x2b@{tmp_path}/it's,filter 0xffffffff81a3c2f0/0x5d0", "--", "COMMAND"]
    text = probe(*options, status=0).stdout
    assert text.startswith("OK") and command in text


@pytest.mark.parametrize("arguments", [
    ["-e", "cs-etm:u", "--filter", "filter main @tool"],
    ["-e", "cs-etm:u", "--filter", "filter 0x401136-0x401161@tool"],
    ["--addr-filter", "filter 0x401136-0x401161@tool"],
])
def test_prints_a_command_for_simpleperf(probe, tmp_path, arguments):
    command = probe("--json", *arguments, "-p", "7", pmu="cs_etm", status=0).json["command"]
    assert shlex.split(command) == ["simpleperf", "record", "-e", "cs-etm:u", "--addr-filter",
                                    f"filter 0x401136-0x401161@{tmp_path}/tool", "-p", "7"]


def test_a_builder_with_no_pmu_checks_a_filter(probe):
    def check(symbol, *arguments, status):
        return probe("--allow", "trace-pmu-missing", "--filter", f"filter {symbol} @tool",
                     *arguments, pmu=None, status=status).stdout
    assert check("main", status=0).startswith("OK")
    assert check("mian", "--fail-on", "never", status=0).startswith("NO")
    check("main", "--no-inherit", "--fail-on", "note", status=1)
    for symbol, failures in ("main", 0), ("mian", 1):
        suite = ElementTree.fromstring(check(symbol, "--format", "junit", status=failures))
        assert suite.get("failures") == str(failures)


def test_reads_the_mappings_of_a_running_process():
    def probing(path):
        return finding_ids(run("probe", "--json", "--kernel", "6.18", "-p", str(os.getpid()),
                               "--filter", f"filter * @{path}").json)
    assert "filter-file-not-mapped" in probing(BINARY)
    assert "filter-file-not-mapped" not in probing(sys.executable)


def test_offers_no_command_that_would_fail(probe):
    result = probe("--json", "--filter", "filter main @tool", filesystem="overlay", status=1)
    assert result.json["command"] is None and result.json["passed"] is False


def test_finds_symbols_in_a_debug_file(probe, tmp_path):
    (tmp_path / "tool").write_bytes(bytes(replace(TOOL, symbols=())))
    assert "stripped" in probe("--filter", "filter main @tool", status=1).stdout
    name = TOOL.build_id.hex()
    debug = tmp_path / f"system/usr/lib/debug/.build-id/{name[:2]}/{name[2:]}.debug"
    debug.parent.mkdir(parents=True)
    debug.write_bytes(bytes(TOOL))
    assert "0x1136/0x2b" in probe("--filter", "filter main @tool", status=0).stdout


def test_describes_the_machine(probe):
    output = probe("--json", pmu="cs_etm", paranoid=-1, kptr=1, capabilities=0,
                   namespaces={"pid": ROOT_PID_NAMESPACE}).json["machine"]
    assert output["pmu"] == {"name": "cs_etm", "present": True, "type": 8, "address_ranges": 8,
                             "comparator_pairs": 4}
    assert [output[key] for key in ("kernel", "perf_event_paranoid", "kptr_restrict", "perfmon",
                                    "pid_ns", "root_user_ns")] == [
        "6.1.195", -1, 1, False, "0xeffffffc", None]


def test_an_empty_system_is_unknown(tmp_path):
    output = run("probe", "--json", "--system", tmp_path, status=1).json
    assert finding_ids(output) == {"trace-pmu-missing"}
    assert output["machine"]["kernel"] is None


def test_the_deepest_mount_holds_the_file(probe, tmp_path):
    def filesystem(*points):
        lines = [f"{n} 1 0:{n} / {point} rw - {kind} none rw\n"
                 for n, (point, kind) in enumerate(points)]
        return probe("--json", "--filter", "filter main @a b/tool",
                     files={"system/proc/self/mountinfo": "".join(lines)}
                     ).json["filters"][0]["filesystem"]
    (tmp_path / "a b").mkdir()
    shutil.copy(tmp_path / "tool", tmp_path / "a b")
    volume = f"{tmp_path}/a\\040b"
    assert filesystem((volume, "xfs"), ("/", "overlay")) == "xfs"
    assert filesystem(("/", "overlay"), (f"{tmp_path}/a", "xfs")) == "overlay"
    assert filesystem((volume, "xfs"), (volume, "tmpfs")) == "tmpfs"


def test_pid_namespace(probe):
    def found(*options, inode=0xF0000200, **keywords):
        return alarms(probe("--json", *options, namespaces={"pid": inode}, **keywords).json)
    assert found() == set()
    assert found("-a") == {"pidns-foreign-tasks"}
    assert found(pmu="cs_etm") == {"etm-contextid-missing"}
    assert found("--per-thread", pmu="cs_etm") == set()
    assert found("-a", pmu="cs_etm", inode=ROOT_PID_NAMESPACE) == set()


def test_capabilities_in_a_user_namespace_do_not_count(probe):
    assert alarms(probe("--json", "-a", namespaces={"user": 0xEFFFFFFD}).json) == set()
    assert alarms(probe("--json", "-a", namespaces={"user": 0xF0000200}).json) == {
        "perf-not-permitted"}


def test_does_not_wait_for_a_fifo(probe, tmp_path):
    os.mkfifo(tmp_path / "fifo")
    assert "regular file" in probe("--filter", "filter main @fifo", status=1).stdout


def test_a_cut_binary_is_no_crash(probe, tmp_path):
    whole = bytes(TOOL)
    for size in (0, 4, 63, 64, 200, 0x3000, len(whole) - 1):
        (tmp_path / "tool").write_bytes(whole[:size])
        assert findings(probe("--json", "--filter", "filter main @tool").json, "filter-rejected")


@pytest.mark.parametrize("arguments", [
    ["-e", "cycles"], ["--kernel", "new"], ["--system", "tool"], ["-a", "--per-thread"], ["tool"],
])
def test_wrong_usage(probe, arguments):
    result = probe(*arguments, status=2)
    assert result.stderr and not result.output


def test_reads_the_running_machine():
    output = run("probe", "--json", "--filter", f"filter * @{BINARY}").json
    assert output["machine"]["kernel"] == os.uname().release
    assert output["filters"][0]["size"] == BINARY.stat().st_size
    assert output["filters"][0]["segments"]


MOUNT_OVERLAY = """
    mount -t tmpfs none mounts && cd mounts && mkdir lower upper work merged && cp ../tool lower &&
    mount -t overlay none -o lowerdir=lower,upperdir=upper,workdir=work merged &&
    touch merged/bound && mount --bind lower/tool merged/bound
"""


@needs_program("unshare")
@pytest.mark.parametrize("path, kernel, filesystem, fires", [
    ("merged/tool", "6.1.195", "overlay", True),
    ("merged/tool", "6.18.0", "overlay", False),
    ("merged/bound", "6.1.195", "tmpfs", False),
])
def test_a_real_overlay(tmp_path, path, kernel, filesystem, fires):
    (tmp_path / "tool").write_bytes(bytes(TOOL))
    (tmp_path / "mounts").mkdir()
    command = [str(BINARY), "probe", "--json", "--kernel", kernel, "--filter",
               f"filter main @{path}"]
    done = subprocess.run(["unshare", "--user", "--map-root-user", "--mount", "sh", "-c",
                           f"{MOUNT_OVERLAY.strip()} && echo mounted && {shlex.join(command)}"],
                          cwd=tmp_path, capture_output=True, text=True, timeout=60)
    if not done.stdout.startswith("mounted"):
        pytest.skip(f"cannot mount an overlay in a namespace: {done.stderr.strip()}")
    output = json.loads(done.stdout.removeprefix("mounted"))
    assert output["filters"][0]["filesystem"] == filesystem
    assert ("filter-overlayfs" in finding_ids(output)) == fires
