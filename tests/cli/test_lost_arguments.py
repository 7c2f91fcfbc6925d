"""perf 6.17 and later save only their own path. An answer may then be less sure, but not wrong."""

import struct

import pytest

from fixtures import cases
from fixtures.builder import Recording, tracking
from fixtures.builder.events import HARDWARE
from fixtures.builder.features import FEATURES
from fixtures.cases.no_samples import thread_map
from fixtures.cases.observed import CASES as OBSERVED_CASES
from harness import alarms, every_case, report

CERTAINTIES = ["possible", "likely", "proven"]
FILE_HEADER_SIZE = 104


def open_as_perf_does(recording):
    """Most cases name an option only on the command line. Real perf also leaves signs of it."""
    options = set(recording.cmdline)
    attaches, on_cpus = options & {"-p", "-t"}, options & {"-a", "-C"}
    if attaches or on_cpus or "-D" in options:
        recording.events[:] = [
            event if event.name.startswith("dummy") and "-D" in options
            else event.but("-enable_on_exec") for event in recording.events]
    if "-t" in options:
        recording.events[:] = [event.but("-inherit") for event in recording.events]
    if "-D" in options and not any(event.name.startswith("dummy") for event in recording.events):
        recording.events.append(tracking())
    if not recording.offsets("THREAD_MAP"):
        thread_map(recording, -1 if on_cpus and not attaches else recording.pid)
    if "--filter" in options and recording.events[0].type == HARDWARE:
        recording.lost_samples(9, by_bpf=True)
    return recording


def build(case):
    source = case.recording()
    return open_as_perf_does(source) if isinstance(source, Recording) else source


def without_arguments(source):
    """Returns None for a file that has no command line where a finished perf.data has it."""
    if isinstance(source, Recording):
        source.cmdline = source.cmdline[:1]
        return source
    data = bytearray(source if isinstance(source, bytes) else source.read_bytes())
    if not data.startswith(b"PERFILE2" + struct.pack("<Q", FILE_HEADER_SIZE)):
        return None
    start, size, features = struct.unpack_from("<QQ16xQ", data, 40)
    bit = 1 << FEATURES["CMDLINE"]
    entry = start + size + 16 * bin(features & (bit - 1)).count("1")
    if not size or not features & bit or entry + 16 > len(data):
        return None
    offset, = struct.unpack_from("<Q", data, entry)
    path_size, = struct.unpack_from("<I", data, offset + 4)
    struct.pack_into("<I", data, offset, 1)
    struct.pack_into("<Q", data, entry + 8, 8 + path_size)
    return bytes(data)


def claims(output):
    """The highest certainty of each error and warning."""
    highest = {}
    for finding in output["findings"]:
        if finding["severity"] != "note":
            certainty = CERTAINTIES.index(finding["certainty"])
            highest[finding["id"]] = max(certainty, highest.get(finding["id"], 0))
    return highest


@every_case
def test_no_claim_is_stronger_without_the_arguments(case, write, tmp_path):
    if case.command != "report":
        pytest.skip("not a report")
    if case in OBSERVED_CASES:
        pytest.skip("ptinspect record always saves the arguments")
    cases.write_files(case, tmp_path)
    whole = report(write(build(case)), *case.arguments, cwd=tmp_path)
    line = whole["host"]["cmdline"] or []
    source = line[1:2] == ["record"] and "simpleperf" not in line[0] and without_arguments(
        build(case))
    if not source:
        pytest.skip("not made by perf record")
    bare = report(write(source), *case.arguments, cwd=tmp_path)

    assert len(bare["host"]["cmdline"]) == 1
    assert bare["verdict"] == whole["verdict"]
    assert alarms(whole) or not alarms(bare)
    known = claims(whole)
    assert {name: CERTAINTIES[certainty] for name, certainty in claims(bare).items()
            if certainty > known.get(name, 0)} == {}


@pytest.mark.parametrize("name", ["etm-overlayfs", "etm-symbol-from-the-sysroot"])
def test_the_filter_option_gives_back_the_cause(name, write, tmp_path):
    """CoreSight stores its filter only in the command line."""
    case = cases.all_cases()[name]
    cases.write_files(case, tmp_path)
    whole = report(write(build(case)), *case.arguments, cwd=tmp_path)
    bare = write(without_arguments(build(case)))
    typed = whole["filters"][0]["typed"]

    assert not report(bare, *case.arguments, cwd=tmp_path)["filters"]
    told = report(bare, "--filter", typed, *case.arguments, cwd=tmp_path)
    assert told["filters"] == whole["filters"]
    assert claims(told) == claims(whole)
