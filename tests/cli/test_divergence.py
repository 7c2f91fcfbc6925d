"""diff --follow: where two runs diverge. The program is that of fixtures/cases/flow.py."""

import re
from dataclasses import replace

import pytest

from fixtures.builder import Mapping, traced_ls
from fixtures.builder.elf import Symbol
from fixtures.builder.records import START_TIME
from fixtures.cases.flow import (
    APP, CODE, ELSEWHERE, IDLE, MAIN, PROGRAM, WORK, WORK_ALONE, WORK_FILTER, loops, traced_app,
)
from harness import needs, run
from test_schema import validate

pytestmark = needs("zydis")

JNZ, INDIRECT_CALL, SYSCALL = MAIN + 5, MAIN + 7, MAIN + 9
START = START_TIME + 1_000_000

# A library whose code is `jnz .+2; call *%rax; ret`, so that it can call back.
LIBRARY = replace(PROGRAM, code=bytes.fromhex("7500 ffd0 c3"), entry=0,
                  symbols=[Symbol("each", 0x1000, 5)], build_id=b"\x11" * 20)
WITH_LIBRARY = [APP, Mapping("/lib/libeach.so", ELSEWHERE, 0x2000, 0x1000)]

# The same program with one more instruction in `idle`, which moves nothing else.
SHIFTED = replace(PROGRAM, code=CODE[:0x20] + b"\x90" + CODE[0x20:], build_id=b"\x22" * 20,
                  symbols=[*PROGRAM.symbols[:2], Symbol("idle", 0x1020, 3)])


@pytest.fixture
def diff(write, tmp_path):
    for path, program in {"opt/app": PROGRAM, "new/app": SHIFTED,
                          "lib/libeach.so": LIBRARY}.items():
        (tmp_path / path).parent.mkdir()
        (tmp_path / path).write_bytes(bytes(program))
    return lambda a, b, *options, **how: run(
        "diff", "--follow", write(a, "a"), write(b, "b"), "--sysroot", tmp_path, *options, **how)


@pytest.fixture
def parting(diff):
    """The divergence, and all the notes as one text."""
    def compare(a, b, *options):
        output = diff(a, b, "--json", *options).json
        validate("diff", output)
        return output["divergence"], " ".join(output["divergence_notes"])
    return compare


def through_library(taken, callback):
    return traced_app(f"tip.pge={MAIN:#x} tnt=10 tip={ELSEWHERE:#x} tnt={taken} "
                      f"tip={callback:#x} tnt=11 tip.pgd", WITH_LIBRARY)


def test_a_conditional_branch(parting):
    found, notes = parting(traced_app(loops(3)), traced_app(loops(90)))
    assert (found["kind"], found["certainty"], notes) == ("branch", "proven", "")
    assert (found["symbol"], found["address"]) == ("main", hex(JNZ))
    assert (found["a"]["address"], found["b"]["address"]) == (hex(INDIRECT_CALL), hex(MAIN))
    assert found["common_branches"] == 3 * 3 - 1
    assert [frame["symbol"] for frame in found["stack"]] == ["main"]


def test_an_indirect_call(parting):
    found, _ = parting(traced_app(loops(then=WORK)), traced_app(loops(then=IDLE)))
    assert (found["address"], found["a"]["symbol"], found["b"]["symbol"]) == (
        hex(INDIRECT_CALL), "work", "idle")


def test_the_text_gives_it_first(diff):
    text = diff(traced_app(loops(3)), traced_app(loops(90)), status=1).stdout
    assert text.startswith(f"DIFFERENT. The runs diverge in main at {JNZ:#x}.\n")
    assert max(len(line) for line in text.splitlines() if "Intel PT" not in line) <= 80
    assert text.index(f"went to main at {MAIN:#x}, and next called work") < text.index("Functions")


def test_it_does_not_make_runs_different(diff):
    text = diff(traced_app(loops(3)), traced_app(loops(4)), status=0).stdout
    assert text.startswith("SAME.") and "The runs diverge in main" in text


AFTER_ONE_ROUND = f"tnt=1 tnt=11 tnt=10 tip={WORK:#x} tnt=1 tip.pgd"


@pytest.mark.parametrize("other", [
    traced_app(loops(main=ELSEWHERE, then=ELSEWHERE + 0x10), [APP._replace(start=ELSEWHERE)]),
    traced_app(f"tip.pge={MAIN:#x} tnt=1 fup={JNZ:#x} tip.pgd tip.pge={JNZ:#x} {AFTER_ONE_ROUND}"),
    traced_app(f"tip.pge={MAIN:#x} tnt=1 fup={JNZ:#x} tip.pgd tip.pge={IDLE:#x} tip={SYSCALL:#x} "
               f"tip.pgd tip.pge={JNZ:#x} {AFTER_ONE_ROUND}"),
    traced_app(pid=99),
], ids=["address randomization", "interrupt", "signal handler", "pid"])
def test_what_does_not_count(parting, other):
    assert parting(traced_app(), other) == (None, "")


def test_a_library_counts_only_when_it_is_named(parting, diff):
    runs = through_library(0, WORK), through_library(1, WORK)
    assert parting(*runs) == (None, "")
    found, _ = parting(*runs, "--dso", "libeach.so")
    assert [frame["symbol"] for frame in found["stack"]] == ["main", "each"]
    assert "nothing.so" in diff(*runs, "--dso", "nothing.so", status=2).stderr


def test_a_library_can_lead_the_runs_apart(parting):
    found, _ = parting(through_library(0, WORK), through_library(0, IDLE))
    assert (found["kind"], found["address"]) == ("outside", hex(INDIRECT_CALL))
    assert [(found[side]["came_from"], found[side]["symbol"]) for side in "ab"] == [
        ("/lib/libeach.so", "work"), ("/lib/libeach.so", "idle")]


def test_a_target_with_no_mapping_is_no_other_way(parting):
    unmapped = traced_app(f"tip.pge={MAIN:#x} tnt=10 tip={ELSEWHERE:#x} tnt=0 tip={WORK:#x} "
                          "tnt=11 tip.pgd")
    found, notes = parting(through_library(0, WORK), unmapped)
    assert found is None and "trace of B could not be followed" in notes


def test_one_run_ends_early(parting):
    cut = f"tip.pge={MAIN:#x} tnt=11 fup={WORK + 1:#x} tip.pgd"
    found, _ = parting(traced_app(), traced_app(cut))
    assert (found["kind"], found["a"]["ended"], found["b"]["ended"]) == ("end", False, True)
    assert found["b"]["address"] == hex(WORK)
    found, notes = parting(traced_app(), traced_app(cut, exits=False))
    assert found is None and "In B, the trace of a thread ends" in notes


def test_lost_trace_leaves_it_open(parting):
    found, notes = parting(traced_app(f"tip.pge={MAIN:#x} tnt=11 ovf " + loops(5)), traced_app())
    assert found is None and "Trace was lost in A" in notes


def test_trace_that_is_lost_later_does_not(parting):
    found, _ = parting(traced_app(loops(then=IDLE) + "ovf " + loops()), traced_app())
    assert (found["address"], found["certainty"]) == (hex(INDIRECT_CALL), "proven")


def test_a_trace_that_starts_late_leaves_it_open(parting):
    late = traced_app(f"tip.pge={JNZ:#x} {AFTER_ONE_ROUND}", snapshot=True)
    found, notes = parting(traced_app(), late)
    assert found is None and "In B, the trace lacks the start" in notes


def test_other_filters_leave_it_open(parting):
    found, notes = parting(traced_app(), traced_app(WORK_ALONE, filter=WORK_FILTER))
    assert found is None and "different address filters" in notes


def test_two_builds_are_compared_by_their_calls(parting):
    def rebuilt(trace):
        return traced_app(trace, [APP._replace(path="/new/app")])

    found, notes = parting(traced_app(), rebuilt(loops()))
    assert found is None and "different builds" in notes
    found, _ = parting(traced_app(), rebuilt(loops(then=IDLE)))
    assert (found["kind"], found["certainty"]) == ("call", "possible")
    assert (found["a"]["symbol"], found["b"]["symbol"]) == ("work", "idle")


def test_a_saved_report_leaves_it_open(parting, write, tmp_path):
    saved = run("report", "--follow", "--json", write(traced_app()), "--sysroot", tmp_path).output
    found, notes = parting(saved, traced_app(loops(90)))
    assert found is None and "give the recording of A" in notes


def threads(created, ran):
    """The main thread creates these tids, which then run in the order and in the ways of `ran`."""
    recording = traced_ls(None, maps=[APP], pid=100, exits=False)
    for tid in created:
        recording.fork(tid=tid)
    trace, previous = f"psb tsc={START} tma psbend {loops()}", 100
    for turn, (tid, packets) in enumerate(ran.items(), 1):
        time = START + turn * 10_000
        recording.switch(out=True, tid=previous, time=time - 2000).switch(tid=tid, time=time - 1000)
        trace, previous = trace + f"psb tsc={time} tma psbend {packets}", tid
    return recording.trace(trace)


def test_threads_match_by_their_order_of_creation(parting):
    a = threads([101, 102], {101: loops(2), 102: loops(5)})
    assert parting(a, threads([202, 201], {201: loops(5), 202: loops(2)})) == (None, "")
    found, _ = parting(a, threads([202, 201], {201: loops(6), 202: loops(2)}))
    assert (found["a"]["tid"], found["b"]["tid"], found["parted_threads"]) == (102, 201, 1)


def test_other_numbers_of_threads_leave_the_match_open(parting):
    found, notes = parting(threads([101, 102], {101: loops(2), 102: loops(5)}),
                           threads([101], {101: loops(5)}))
    assert found["certainty"] == "possible" and "different numbers of threads" in notes


@pytest.mark.parametrize("form", ["text", "json", "html"])
def test_redaction(diff, form):
    private = re.compile(r"\bmain\b|libeach|/opt/app|4010[0-2]")
    runs = through_library(0, WORK), through_library(0, IDLE)
    assert private.search(diff(*runs, "--format", form).stdout)
    assert not private.search(diff(*runs, "--format", form, "--redact").stdout)
