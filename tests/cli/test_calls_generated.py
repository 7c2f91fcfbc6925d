"""Stacks against generated programs whose true calls are known. The traces are synthetic."""

import platform
from collections import Counter

import pytest

from call_programs import A64, CODE_OFFSET, X86, Run
from harness import needs, needs_opencsd, run
from programs import tool

SEEDS = range(25)
isas = pytest.mark.parametrize("isa", [pytest.param(X86, marks=needs("zydis")),
                                       pytest.param(A64, marks=needs_opencsd)])


@pytest.fixture
def calls(write, tmp_path):
    def follow(truth, *options):
        (tmp_path / "opt").mkdir(exist_ok=True)
        (tmp_path / "opt/app").write_bytes(bytes(truth.program))
        output = run("calls", "--json", write(truth.recording()), "--sysroot", tmp_path, *options,
                     status=0).json
        assert output["stops"] == []
        return output
    return follow


def column(output, key):
    return +Counter({tuple(row["stack"]): row[key] for row in output["stacks"]})


def regrouped(counts, new_stack):
    result = Counter()
    for stack, count in counts.items():
        result[new_stack(stack)] += count
    del result[()]
    return result


def test_the_programs_do_everything():
    happened = sum((Run(seed, X86()).happened for seed in SEEDS), Counter())
    rare = ["signal", ("ijump", "longjmp"), ("ret", "switch"), ("ret", "thunk"), ("jump", "thunk"),
            ("jump", "tail"), ("ijump", "tail"), ("syscall", "sigreturn"), ("icall", "")]
    assert min(happened[each] for each in rare) >= 20, happened


@isas
@pytest.mark.parametrize("seed", SEEDS)
def test_every_stack_has_its_true_calls_and_instructions(calls, isa, seed):
    truth = Run(seed, isa())
    output = calls(truth)
    assert column(output, "calls") == truth.calls
    assert column(output, "instructions") == truth.instructions
    assert output["total"] == truth.steps


@isas
@pytest.mark.parametrize("seed", SEEDS)
def test_a_trace_that_starts_in_the_middle_invents_no_frame(calls, isa, seed):
    truth = Run(seed, isa(), steps=1000, skip=500)
    output = calls(truth)
    endings = {stack[start:] for stack in truth.instructions for start in range(len(stack))}
    reported = column(output, "instructions")
    for stack in reported:
        assert stack[1:] in endings if stack[0] == "[unknown]" else stack in truth.instructions
    assert output["total"] == truth.steps


@isas
@pytest.mark.parametrize("seed", SEEDS[:4])
def test_symbol_and_depth_regroup_the_true_stacks(calls, isa, seed):
    truth = Run(seed, isa())
    output = calls(truth, "--symbol", "f0", "--depth", 3, "--ordered")
    assert column(output, "instructions") == regrouped(
        truth.instructions, lambda stack: stack[stack.index("f0"):][:3] if "f0" in stack else ())

    stack, listed = [], Counter()
    for call in output["ordered"]:
        stack[call["depth"] - 1:] = [call["symbol"]]
        listed[tuple(stack)] += call["whole"]
    assert listed and listed <= column(output, "calls")


@pytest.fixture
def compare_ends(write, tmp_path):
    def compare(truth, binary):
        (tmp_path / "opt").mkdir()
        (tmp_path / "opt/app").write_bytes(binary)
        recording = write(truth.recording())

        def end(count):
            thread, = run("flow", "--json", recording, "--sysroot", tmp_path, "--last", count,
                          status=0).json["last"]
            return thread

        # To show that many instructions, nothing can be left out.
        whole = end(truth.steps)
        assert len(whole["instructions"]) == truth.steps
        for count in (1, 30):
            abridged = end(count)
            assert abridged["stack"] == whole["stack"]
            assert abridged["calls"] == whole["calls"][-count:]
            assert abridged["instructions"] == whole["instructions"][-max(count, 10):]
    return compare


@isas
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("surprises", [1, 0.05, 0])
def test_an_abridged_thread_ends_as_one_that_is_read_whole(compare_ends, isa, seed, surprises):
    truth = Run(seed, isa(), steps=3000, skip=seed % 2 * 500, surprises=surprises)
    compare_ends(truth, bytes(truth.program))


@needs("zydis")
@pytest.mark.skipif(platform.machine() != "x86_64", reason="it links an x86-64 program")
@pytest.mark.parametrize("seed", SEEDS)
def test_so_does_one_whose_functions_only_unwind_tables_give(compare_ends, tmp_path, seed):
    truth = Run(seed, X86(), steps=3000, skip=seed % 2 * 500, surprises=0.05)
    source = [".globl _start", "_start:"]
    for symbol in truth.program.symbols:
        code = truth.program.code[symbol.offset - CODE_OFFSET:][:symbol.size]
        source += [".cfi_startproc", ".cfi_def_cfa_offset 16" * symbol.name.endswith(".cold"),
                   ".byte " + ",".join(map(str, code)), ".cfi_endproc"]
    (tmp_path / "app.s").write_text("\n".join([*source, ".org 0x2000", ""]))
    tool("cc", "-s", "-nostdlib", "-static", "-no-pie", "-Wl,-Ttext=0x401000,-z,separate-code",
         "app.s", "-o", "app", cwd=tmp_path)
    compare_ends(truth, (tmp_path / "app").read_bytes())
