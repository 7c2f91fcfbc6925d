"""AUX records: whose buffer they are about, what they prove unsaved, and the lanes they draw."""

import re

import pytest

from fixtures.builder import (
    BRANCHES, OVERWRITE, TIMING_ONLY, TRUNCATED, intel_pt, pt, traced_ls, tracking,
)
from harness import finding_ids, report

SIZE = len(pt(BRANCHES))
PAUSE = 1_000_000


def lane(path):
    """With each run of cells as one."""
    only, = report(path)["trace"]["timeline"]["lanes"]
    return re.sub(r"(.)\1+", r"\1", only["cells"]).strip()


def without_cpus():
    return traced_ls(None, event=intel_pt().but(sample_type="-cpu"),
                     others=[tracking().but(sample_type="-cpu")])


@pytest.mark.parametrize("make", [
    lambda: traced_ls(None).auxtrace(BRANCHES).aux(SIZE),
    lambda: without_cpus().trace(BRANCHES, cpu=1),
    lambda: traced_ls(None, per_thread=True).aux(SIZE, pid=-1, tid=-1).auxtrace(BRANCHES),
    lambda: traced_ls(None, per_thread=True).aux(SIZE, cpu=2).auxtrace(BRANCHES),
    lambda: traced_ls().aux(4096, OVERWRITE),
], ids=["late", "no-cpu", "exited-thread", "thread-on-a-cpu", "overwritten"])
def test_no_unsaved_bytes_are_invented(make, write):
    output = report(write(make()))
    assert "aux-not-saved" not in finding_ids(output) and output["verdict"] == "ok"


@pytest.mark.parametrize("make", [
    lambda: traced_ls().aux(64),
    lambda: traced_ls().aux(64).trace(BRANCHES),
    lambda: traced_ls().aux(64, cpu=1),
], ids=["end", "middle", "other-cpu"])
def test_unsaved_bytes_are_found(make, write):
    assert "aux-not-saved" in finding_ids(report(write(make())))


def test_one_payload_is_drawn_by_each_of_its_aux_records(write):
    parts = [BRANCHES, TIMING_ONLY, BRANCHES]
    recording = traced_ls(None)
    for part in parts:
        recording.wait(PAUSE).aux(len(pt(part)))
    assert lane(write(recording.auxtrace(b"".join(map(pt, parts))))) == "#-#"


def test_a_full_buffer_and_unsaved_bytes_are_drawn_as_lost(write):
    full = traced_ls(None).wait(PAUSE).trace(BRANCHES, TRUNCATED).wait(PAUSE).trace(BRANCHES)
    assert lane(write(full)) == "#!#"
    assert lane(write(traced_ls(None).wait(PAUSE).trace(BRANCHES).wait(PAUSE).aux(64))) == "#!"


@pytest.mark.parametrize("stops, expected", [(True, "# #"), (False, "#")])
def test_switches_leave_a_blank_only_if_they_stop_the_tracer(stops, expected, write):
    recording = traced_ls(None).wait(PAUSE)
    if stops:
        recording.switch(out=True, other=1).trace(BRANCHES)
    else:
        recording.trace(BRANCHES).switch(out=True, other=1)
    recording.wait(PAUSE).switch(other=1).wait(PAUSE).trace(BRANCHES)
    assert lane(write(recording)) == expected


@pytest.mark.parametrize("repeats", [1, 10])
def test_snapshots_that_lie_apart_both_count_though_they_are_alike(repeats, write):
    recording = traced_ls(None, snapshot=True).auxtrace(BRANCHES * repeats)
    trace = report(write(recording.auxtrace(BRANCHES * repeats, offset=1 << 20)))["trace"]
    assert trace["packets"]["PSB"] == 2 * repeats
