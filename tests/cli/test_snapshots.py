"""Snapshots have a count, spans, gaps and lanes. All traces here are synthetic."""

import pytest

from fixtures.builder import BRANCHES, LS, OVERWRITE, pt, traced_ls
from fixtures.builder.coresight import ETM_BRANCHES, coresight_ls, frames
from fixtures.builder.records import START_TIME
from fixtures.builder.spe import profiled_ls, sample
from harness import findings, report, run

MILLISECOND = 1_000_000


def history(first, last, packets="tnt=101*13"):
    """A sync point at each of these milliseconds, with some packets after it."""
    return b"".join(pt(f"psb tsc={START_TIME + step * MILLISECOND} psbend {packets} mode.exec")
                    for step in range(first, last + 1))


def snapshots(*pieces, **keywords):
    recording = traced_ls(None, snapshot=True, **keywords)
    for offset, data in pieces:
        recording.auxtrace(data, offset=offset)
    return recording


def spans(stream):
    """Start, end and gap, in milliseconds."""
    def since(origin, time):
        return time and (int(time) - origin) / MILLISECOND

    return [(since(START_TIME, each["start"]), since(START_TIME, each["end"]),
             since(0, each["gap"])) for each in stream["snapshot_spans"]]


def test_snapshots_that_lie_apart_have_a_gap(write):
    path = write(snapshots((0, history(1, 5)), (1 << 20, history(45, 50))))
    output = report(path)
    [stream] = output["trace"]["streams"]
    assert stream["snapshots"] == 2
    assert spans(stream) == [(1, 5, None), (45, 50, 40)]
    assert "a gap of 40.0 ms" in str(findings(output, "snapshot-window"))
    assert "40.0 ms" in run("report", path).stdout


def test_a_snapshot_that_overlaps_adds_only_its_new_time(write):
    recording = snapshots((0, history(1, 8)), (len(history(1, 4)), history(5, 12)))
    [stream] = report(write(recording))["trace"]["streams"]
    assert spans(stream) == [(1, 8, None), (9, 12, 0)]
    assert [each["continues"] for each in stream["snapshot_spans"]] == [False, True]


def test_the_lane_shows_flow_idle_time_and_the_gap(write):
    recording = snapshots((0, history(0, 15)), (1 << 20, history(48, 63, "")))
    [lane] = report(write(recording))["trace"]["timeline"]["lanes"]
    cells = lane["cells"]
    assert (set(cells[:14]), set(cells[18:46]), set(cells[50:]) - {" "}) == ({"#"}, {" "}, {"-"})


def test_without_a_clock_snapshots_are_counted_and_have_no_times(write):
    recording = snapshots((0, history(1, 5)), (1 << 20, history(45, 50)), tsc_usable=False)
    trace = report(write(recording))["trace"]
    [stream] = trace["streams"]
    assert stream["snapshots"] == 2 and trace["timeline"] is None
    assert {(each["start"], each["end"], each["gap"])
            for each in stream["snapshot_spans"]} == {(None, None, None)}


def test_a_full_trace_has_no_snapshots(write):
    for recording in traced_ls().trace(BRANCHES), coresight_ls(), profiled_ls():
        for stream in report(write(recording))["trace"]["streams"]:
            assert (stream["snapshots"], stream["snapshot_spans"]) == (0, [])


def test_all_snapshots_are_counted_and_the_first_are_listed(write):
    recording = snapshots(*((step << 20, history(step, step)) for step in range(300)))
    [stream] = report(write(recording))["trace"]["streams"]
    assert (stream["snapshots"], len(stream["snapshot_spans"])) == (300, 256)


@pytest.mark.parametrize("threads", [1, 4])
def test_a_large_snapshot_has_its_whole_span_on_any_number_of_threads(threads, write):
    data = history(1, 400, f"tip={LS.start:#x} tnt=101*6000")
    [stream] = report(write(snapshots((0, data))), "--jobs", threads)["trace"]["streams"]
    assert spans(stream) == [(1, 400, None)]


def test_coresight_snapshots_take_their_times_from_aux_records(write):
    data = frames((0x10, ETM_BRANCHES))
    recording = coresight_ls(None, snapshot=True)
    for offset in 0, 1 << 20:
        recording.wait(50 * MILLISECOND).switch().wait(MILLISECOND)
        recording.aux(len(data), OVERWRITE, offset=offset + len(data))
        recording.auxtrace(data, offset=offset)
    trace = report(write(recording))["trace"]
    [stream] = [each for each in trace["streams"] if each["snapshots"]]
    assert stream["snapshots"] == 2 and trace["timeline"]["lanes"]
    assert spans(stream)[1][2] == pytest.approx(50, abs=0.1)


def test_spe_snapshots_are_counted(write):
    recording = profiled_ls(None, options="-S", exits=False)
    recording.auxtrace(sample() * 9, offset=0).auxtrace(sample(context=9) * 9, offset=1 << 20)
    assert [each["snapshots"] for each in report(write(recording))["trace"]["streams"]] == [2]


def test_a_long_snapshot_shows_its_one_overflow(write):
    def busy(first, last):
        return history(first, last, "tnt=101*200")

    data = busy(0, 9_000) + pt("ovf") + busy(9_001, 32_000)
    trace = report(write(snapshots((0, data))))["trace"]
    cells = trace["timeline"]["lanes"][0]["cells"]
    assert spans(trace["streams"][0]) == [(0, 32_000, None)]
    assert "!" in cells[17:20] and set(cells[:17] + cells[20:]) == {"#"}
