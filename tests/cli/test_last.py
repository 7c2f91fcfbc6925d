"""flow --last: each thread's stack, last calls and last instructions. The traces are synthetic.

    main:  call parse       parse:  call store       store:  nop
           syscall                  call *%rax               mov %rax, (%rdi)
                                    ret                      ret
    handler:  ret           restorer:  syscall       deep:   jz out; call deep; out: ret
"""

import re

import pytest

from fixtures.builder import SYNC, Mapping, traced_ls
from fixtures.builder.elf import Program, Symbol
from fixtures.builder.records import START_TIME
from harness import FIXTURES, needs, run
from test_schema import validate

pytestmark = needs("zydis")

FUNCTIONS = {
    "main": "e80b000000 0f05",
    "parse": "e80b000000 ffd0 c3",
    "store": "90 488907 c3",
    "handler": "c3",
    "restorer": "0f05",
    "deep": "7405 e8f9ffffff c3",
}


def assemble(functions):
    return Program(
        code=b"".join(bytes.fromhex(code).ljust(16, b"\xcc") for code in functions.values()),
        symbols=[Symbol(name, 0x1000 + 16 * index, len(bytes.fromhex(code)))
                 for index, (name, code) in enumerate(functions.items())])


PROGRAM = assemble(FUNCTIONS)
MAIN, PARSE, STORE, HANDLER, RESTORER, DEEP = range(0x401000, 0x401060, 16)
APP = Mapping("/app", MAIN, 0x2000, 0x1000)
START = START_TIME + 1_000_000

BEGIN = f"tip.pge={MAIN:#x} "
FAULT = f"fup={STORE + 1:#x} tip.pgd "


def traced(trace):
    return traced_ls(trace and SYNC + trace, maps=[APP], workload=APP.path, pid=7, exits=False)


@pytest.fixture
def flow(write, tmp_path):
    (tmp_path / "app").write_bytes(bytes(PROGRAM))
    return lambda recording, *options, count=5: run(
        "flow", write(recording), "--sysroot", tmp_path, "--last", count, *options, status=0)


@pytest.fixture
def end(flow):
    def only_thread(recording, **how):
        output = flow(recording, "--json", **how).json
        validate("flow", output)
        thread, = output["last"]
        return thread
    return only_thread


def column(items, key):
    return [item[key] for item in items]


def test_a_fault_has_its_stack_and_its_instruction(end):
    thread = end(traced(BEGIN + FAULT))
    assert [(frame["symbol"], frame["address"]) for frame in thread["stack"]] == [
        ("main", hex(MAIN)), ("parse", hex(PARSE)), ("store", hex(STORE + 1))]
    assert [(call["symbol"], call["address"], call["from"]["address"])
            for call in thread["calls"]] == [
        ("parse", hex(PARSE), hex(MAIN)), ("store", hex(STORE), hex(PARSE))]
    assert column(thread["instructions"], "disassembly") == [
        f"call {PARSE:#x}", f"call {STORE:#x}", "nop"]
    assert (thread["address"], thread["stopped"]) == (hex(STORE), False)
    fault = thread["interrupted"]
    assert (fault["address"], fault["bytes"]) == (hex(STORE + 1), "488907")
    assert fault["disassembly"] == "mov %rax, (%rdi)"


def test_the_text_leads_with_the_fault(flow):
    text = flow(traced(BEGIN + FAULT)).stdout
    assert max(map(len, text.splitlines()[1:])) <= 80
    assert re.search(rf"Thread 7 \(ls\) ended in store at {STORE + 1:#x}\n.*#0 .* store .*#1 .* "
                     r"parse .*#2 .* main .*mov %rax, \(%rdi\)\n +\^ did not complete.*"
                     r"\nInstructions\n", text, re.DOTALL)


def test_returns_follow_their_call(end):
    thread = end(traced(BEGIN + f"tnt=1 tip={HANDLER:#x} tnt=11 tip.pgd"), count=2)
    assert [(call["symbol"], call["returns"]["frames"], call["returns"]["to"])
            for call in thread["calls"]] == [("store", 1, "parse"), ("handler", 2, "main")]
    assert column(thread["stack"], "symbol") == ["main"] and thread["interrupted"] is None


def test_a_signal_handler_is_marked(flow, end):
    recording = traced(BEGIN + FAULT + f"tip.pge={HANDLER:#x} tip={RESTORER:#x} tip.pgd "
                       f"tip.pge={STORE + 1:#x} tip={PARSE + 5:#x} fup={PARSE + 5:#x} tip.pgd")
    thread = end(recording)
    assert [(call["symbol"], call["kind"]) for call in thread["calls"][-2:]] == [
        ("store", "call"), ("handler", "signal")]
    assert column(thread["stack"], "symbol") == ["main", "parse"]
    assert re.search(r"\n  signal .* handler ", flow(recording).stdout)


def test_a_thread_can_end_in_a_signal_handler(flow, end):
    recording = traced(BEGIN + FAULT + f"tip.pge={DEEP:#x} tnt=1 fup={DEEP + 7:#x} tip.pgd")
    assert [(frame["symbol"], frame["entered_by"]) for frame in end(recording)["stack"][-2:]] == [
        ("store", "call"), ("deep", "signal")]
    assert "a signal handler, which interrupted the frame below" in flow(recording).stdout


def test_a_wild_call_keeps_the_stack_that_made_it(end):
    thread = end(traced(BEGIN + "tnt=1 tip=0x10 fup=0x10 tip.pgd"))
    assert column(thread["stack"], "function") == ["main", "parse", "[unknown code]"]
    assert thread["instructions"][-1]["disassembly"] == "call *%rax"


def test_callers_that_were_not_seen_are_not_invented(flow, end):
    recording = traced(f"tip.pge={STORE:#x} tip={PARSE + 5:#x} fup={PARSE + 5:#x} tip.pgd")
    assert column(end(recording)["stack"], "function") == ["[unknown]", "parse"]
    assert "the trace does not show what called this" in flow(recording).stdout


def test_deep_recursion_takes_one_row(flow, end):
    recording = traced(BEGIN + f"tnt=1 tip={DEEP:#x} tnt=000000*2000 fup={DEEP:#x} tip.pgd")
    assert len(end(recording)["stack"]) == 2 + 12001
    text = flow(recording).stdout
    assert "the same frame 12,000 times" in text and len(text.splitlines()) < 60


def test_a_thread_that_moved_ends_where_it_ran_last(end):
    """The CPU on which it ends comes first in the file."""
    def sync(time):
        return f"psb tsc={time} tma psbend "

    recording = traced(None).switch(out=True, time=START - 2000).switch(cpu=1, time=START - 1000)
    recording.switch(out=True, cpu=1, time=START + 5000).switch(time=START + 6000)
    recording.trace(sync(START + 7000) + f"tip.pge={STORE + 1:#x} tip={PARSE + 5:#x} "
                    f"fup={PARSE + 5:#x} tip.pgd")
    thread = end(recording.trace(sync(START) + BEGIN + FAULT, cpu=1))
    assert column(thread["stack"], "symbol") == ["main", "parse"]
    assert thread["address"] == hex(STORE + 4)


@pytest.mark.parametrize("form", ["text", "json", "html"])
def test_redaction_leaves_no_name_address_or_code(flow, form):
    private = re.compile(r"parse|store|/app|4010[0-5]|488907|%rdi")
    recording = traced(BEGIN + FAULT)
    assert private.search(flow(recording, "--format", form).stdout)
    assert not private.search(flow(recording, "--format", form, "--redact").stdout)


def test_frames_that_were_entered_in_elided_code_are_all_there(end):
    calls = 4500
    trace = f"tip.pge={DEEP:#x} " + "tnt=0 " * calls + f"fup={DEEP:#x} tip.pgd"
    thread = end(traced(trace), count=1)
    assert column(thread["stack"], "symbol") == [None] + ["deep"] * (calls + 1)


@pytest.mark.parametrize("name, branch, frames", [
    pytest.param("__x86_indirect_thunk_rax", "ffe0", ["main", "main"], id="a thunk's jmp calls"),
    pytest.param("resume", "48cf", ["main"], id="iretq unwinds")])
def test_a_branch_that_only_looks_like_a_tail_call_is_not_elided(write, tmp_path, name, branch,
                                                                 frames):
    """main: jz main; call NAME; ret          NAME: jz NAME; BRANCH to main"""
    write(bytes(assemble({"main": "74fe e809000000 c3", name: f"74fe {branch}"})), "app")
    loop = "tnt=111111 " * 200 + "tnt=0 "
    path = write(traced(f"{BEGIN}{loop}tnt=0 tip={MAIN:#x} {loop}fup={MAIN + 2:#x} tip.pgd"))
    thread, = run("flow", "--json", path, "--sysroot", tmp_path, "--last", 0, status=0).json["last"]
    assert column(thread["stack"], "symbol") == frames


def test_calls_are_not_said_to_be_0_ns_ago_where_the_trace_has_no_clock():
    text = run("flow", FIXTURES / "app.data", "--sysroot", FIXTURES / "root", "--last", 3,
               status=0).stdout
    assert "last calls" in text and not re.search(r"\bago\b| ns\b", text)
