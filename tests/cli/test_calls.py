"""`calls`: time, gaps, filters, tasks, and each kind of output. Every trace here is synthetic.

    main:  call work        work:  call leaf       leaf:  syscall
           jnz main                call *%rax             ret
           syscall                 ret
                                                   other: nop
                                                          ret
"""

import json
import platform
import re

import pytest

from fixtures.builder import KERNEL_TEXT, Mapping, intel_pt, traced_ls
from fixtures.builder.elf import Program, Symbol
from fixtures.builder.records import START_TIME
from harness import needs, needs_program, run
from programs import tool
from test_schema import validate

pytestmark = needs("zydis")

PID = 100
MAIN, WORK, LEAF, OTHER = 0x401000, 0x401010, 0x401020, 0x401030
CODE = b"".join(bytes.fromhex(code).ljust(16, b"\xcc") for code in
                ["e80b000000 75f9 0f05", "e80b000000 ffd0 c3", "0f05 c3", "90 c3"])
NAMES = ["main", "work", "leaf", "other"]
APP = Mapping("/opt/app", MAIN, 0x2000, 0x1000)
START = START_TIME + 1_000_000
US = 1000


def program(names=NAMES):
    return Program(code=CODE, symbols=[Symbol(name, 0x1000 + 16 * index, 16)
                                       for index, name in enumerate(names)])


def rest_of_work(callee=f"tip={OTHER} tip={WORK + 7}"):
    """From the end of leaf's system call, back to main."""
    return f"tip.pge={LEAF + 2} tip={WORK + 5} {callee} tip={MAIN + 5} "


def rounds(*waits):
    """Main calls work once for each wait, which is how long leaf's system call takes."""
    trace, time = f"psb tsc={START} psbend tip.pge={MAIN} ", START
    for index, wait in enumerate(waits):
        time += wait
        trace += f"tip.pgd tsc={time - wait + 1} tsc={time} {rest_of_work()}"
        trace += f"tnt={int(index + 1 < len(waits))} "
    return trace + "tip.pgd "


UNTIMED = re.sub(r"tsc=\d+", "", rounds(0, 0, 0))


def recorded(trace, **fields):
    return traced_ls(trace, pid=PID, maps=[APP], workload=APP.path, exits=False, **fields)


@pytest.fixture
def calls(write, tmp_path):
    def follow(source, *options, binary=program(), status=0):
        (tmp_path / "opt").mkdir(exist_ok=True)
        (tmp_path / "opt/app").write_bytes(bytes(binary))
        result = run("calls", write(recorded(source) if isinstance(source, str) else source),
                     "--sysroot", tmp_path, *options, status=status)
        if "--json" in options:
            validate("calls", result.json)
        return result
    return follow


def stacks(result, key="calls"):
    return {";".join(row["stack"]): row[key] and int(row[key]) for row in result.json["stacks"]}


# ---- Time

def test_time_goes_to_the_frame_that_was_in_the_kernel(calls):
    result = calls(rounds(10 * US, 30 * US), "--json")
    assert stacks(result) == {"main": 1, "main;work": 2, "main;work;leaf": 2, "main;work;other": 2}
    assert stacks(result, "time") == {
        "main": 0, "main;work": 0, "main;work;leaf": 40 * US, "main;work;other": 0}
    assert stacks(result, "total_time")["main"] == 40 * US
    assert stacks(result, "total_instructions")["main;work"] == 14


def sleeping():
    """Of the 100 microseconds in its two system calls, the thread is switched out for 70."""
    recording = recorded(None).switch(out=True, time=START + 10 * US)
    return recording.switch(time=START + 80 * US).trace(rounds(US, 99 * US))


def test_time_switched_out_is_kept_apart(calls):
    result = calls(sleeping(), "--json", "--ordered")
    assert stacks(result, "time")["main;work;leaf"] == 30 * US
    assert stacks(result, "switched_out")["main;work;leaf"] == 70 * US
    assert [(call["depth"], call["symbol"], int(call["start"]) - START, int(call["duration"]))
            for call in result.json["ordered"]][5:7] == [
        (3, "leaf", US, 99 * US), (4, "[switched out]", 10 * US, 70 * US)]


def test_a_turn_with_no_traced_code_is_time_on_the_cpu(calls):
    recording = sleeping().switch(time=START + 30 * US).switch(out=True, time=START + 45 * US)
    assert stacks(calls(recording, "--json"), "switched_out")["main;work;leaf"] == 55 * US


def test_without_switch_records_that_time_is_unknown(calls):
    result = calls(recorded(rounds(US), per_thread=True), "--json")
    assert result.json["total_switched_out"] is None
    assert any("no context switches" in note for note in result.json["notes"])


def test_the_weight_is_time_only_with_a_fine_clock(calls):
    assert calls(rounds(*[US] * 300), "--json").json["weight"] == "time"
    assert calls(rounds(US, US), "--json").json["weight"] == "instructions"
    assert calls(rounds(US, US), "--json", "--weight", "time").json["weight"] == "time"
    assert "ticks about every" in calls(rounds(US, US)).stdout


def test_a_trace_with_no_clock(calls):
    recording = recorded(UNTIMED, per_thread=True, event=intel_pt("tsc=0,mtc=0"))
    result = calls(recording, "--json")
    assert set(stacks(result, "time").values()) == {None}
    assert "main;work;other 6\n" in calls(recording, "--format", "folded").stdout
    assert calls(recording, "--json", "--symbol", "work", "--slowest", 1).json["spread"]["max"] == 7
    assert "no timestamps" in calls(recording, "--min-duration", "1us", status=2).stderr


# ---- Choosing calls

WAITS = [10 * US, 50 * US, 20 * US, 40 * US, 30 * US]


def test_short_calls_are_added_to_their_caller(calls):
    result = calls(rounds(*WAITS), "--json", "--min-duration", "0.03ms")
    assert stacks(result) == {"main": 1, "main;work": 3, "main;work;leaf": 3}
    assert stacks(result, "time")["main"] == 30 * US
    assert sum(stacks(result, "instructions").values()) == result.json["total"] == 46


@pytest.mark.parametrize("period", [
    "+5us,+70us", "1000.001005,1000.001070", f"{START + 5 * US}ns,{START + 70 * US}ns"])
def test_a_stretch_of_time(calls, period):
    result = calls(rounds(*WAITS), "--json", "--time", period)
    assert stacks(result) == {"main": 0, "main;work": 2, "main;work;leaf": 2, "main;work;other": 2}
    assert int(result.json["total_time"]) == 65 * US


def test_the_slowest_calls_and_their_spread(calls):
    output = calls(rounds(*WAITS), "--json", "--symbol", "leaf", "--slowest", 2).json
    assert [(call["stack"], int(call["start"]) - START, int(call["duration"]))
            for call in output["slowest"]] == [
        (["main", "work", "leaf"], 10 * US, 50 * US), (["main", "work", "leaf"], 80 * US, 40 * US)]
    assert {key: int(value) for key, value in output["spread"].items()} == {
        "calls": 5, "partial": 0, "min": 10 * US, "median": 30 * US, "p90": 50 * US,
        "p99": 50 * US, "max": 50 * US, "mean": 30 * US}


def test_the_first_calls_in_order(calls):
    text = calls(rounds(*WAITS), "--ordered", "--top", 3).stdout
    assert re.findall(r"1000\.001000000 +(>?\S+ us)( +\w+)", text) == [
        (">150.0 us", "  main"), ("10.0 us", "    work"), ("10.0 us", "      leaf")]
    assert "13 later calls left out" in text


@pytest.mark.parametrize("options, complaint", [
    ("--slowest 3", "needs --symbol"), ("--min-duration 5", "with its unit"),
    ("--time 5", "START,END"), ("--time 2,1", "ends before"), ("--depth 0", "at least 1"),
    ("--time 1,2", "runs from 1000.001000000 to 1000.001001000"),
    ("--tid 7", f"the trace has {PID}"), ("--symbol wrok", "named wrok"),
    ("--ordered --format folded", "cannot be used with"),
])
def test_a_question_with_no_answer(calls, options, complaint):
    result = calls(rounds(US), *options.split(), status=2)
    assert complaint in result.stderr and not result.stdout


def test_a_function_that_never_ran_has_no_stacks(calls):
    trace = f"psb psbend tip.pge={MAIN} tip.pgd"
    assert stacks(calls(trace, "--json", "--symbol", "other")) == {}


# ---- What was not seen

def test_callers_from_before_the_trace_hold_what_ran_before_their_return(calls):
    result = calls(f"psb psbend {rest_of_work()} tnt=0 tip.pgd", "--json")
    assert stacks(result) == {
        "[unknown]": 0, "[unknown];main": 0, "[unknown];main;work": 0,
        "[unknown];main;work;leaf": 0, "[unknown];main;work;other": 1}


def test_no_frame_is_carried_across_a_gap(calls):
    trace = (f"psb tsc={START} psbend tip.pge={MAIN} tip.pgd ovf tsc={START + 500 * US} "
             f"tip.pge={LEAF + 2} tip={WORK + 5} fup={WORK + 5} tip.pgd")
    result = calls(trace, "--json")
    assert set(stacks(result)) == {"main", "main;work", "main;work;leaf", "[unknown]",
                                   "[unknown];work", "[unknown];work;leaf"}
    assert int(result.json["total_time"]) == 0


def test_user_frames_outlast_kernel_code_that_is_missing(calls):
    trace = rounds(US).replace("tip.pgd", f"tip={KERNEL_TEXT + 16} tnt=101", 1).replace(
        f"tip.pge={LEAF + 2}", f"tip={LEAF + 2}")
    recording = recorded(trace, event=intel_pt("", ""), kernel_text=KERNEL_TEXT)
    assert stacks(calls(recording, "--json"))["main;work;other"] == 1


KERNEL_CODE = {"entry": "e80b000000 480f07", "__schedule": "e80b000000 e816000000 c3",
               "stop_tracer": "0f30 c3", "start_tracer": "0f30 c3", "interrupt": "48cf"}


def test_the_kernel_nests_under_user_code_also_across_a_context_switch(write, tmp_path):
    entry, schedule, _, start, interrupt = range(KERNEL_TEXT, KERNEL_TEXT + 80, 16)
    code = b"".join(bytes.fromhex(each).ljust(16, b"\xcc") for each in KERNEL_CODE.values())
    write(bytes(program()), "app")
    (tmp_path / "kcore_dir").mkdir()
    write(bytes(Program(code=code, bias=KERNEL_TEXT - 0x1000)), "kcore_dir/kcore")
    (tmp_path / "kcore_dir/kallsyms").write_text("".join(
        f"{KERNEL_TEXT + 16 * index:x} T {name}\n" for index, name in enumerate(KERNEL_CODE)))
    trace = (f"psb psbend tip.pge={MAIN} tip={entry} fup={schedule} tip={interrupt} "
             f"tip={schedule} fup={schedule + 18} tip.pgd tip.pge={start + 2} tip={schedule + 10} "
             f"tip={entry + 5} tip={LEAF + 2} tip={WORK + 5} tip={OTHER} fup={OTHER + 1} tip.pgd")
    write(traced_ls(trace, maps=[APP._replace(path="/app")], event=intel_pt("", ""),
                    kernel_text=KERNEL_TEXT), "data")
    inside = "main;work;leaf;entry;__schedule"
    assert stacks(run("calls", "--json", tmp_path, "--sysroot", tmp_path)) == {
        "main": 1, "main;work": 1, "main;work;leaf": 1, "main;work;leaf;entry": 1, inside: 1,
        f"{inside};interrupt": 1, f"{inside};stop_tracer": 1, f"{inside};[unknown]": 0,
        f"{inside};[unknown];start_tracer": 0, "main;work;other": 1}


def test_a_restarted_system_call_is_no_signal(calls):
    trace = rounds(US).replace("tip.pgd", f"tip.pgd tip.pge={LEAF} tip.pgd", 1)
    assert stacks(calls(trace, "--json")) == stacks(calls(rounds(US), "--json"))


def test_what_leaves_a_filter_is_one_frame(calls):
    once = (f"tip.pge={WORK} tip.pgd={LEAF} tip.pge={OTHER} tip.pgd={LEAF + 2} "
            f"tip.pge={WORK + 5} tip={OTHER} tip={WORK + 7} tip.pgd={MAIN + 5} ")
    filters = "filter 0x1010/0x10@/opt/app,filter 0x1030/0x10@/opt/app"
    result = calls(recorded("psb psbend " + once * 3, filter=filters), "--json")
    assert stacks(result) == {"work": 3, "work;leaf": 3, "work;leaf;[untraced]": 0,
                              "work;leaf;[untraced];other": 3, "work;other": 3}
    assert [name for name, untraced in stacks(result, "untraced").items() if untraced] == [
        "work;leaf"]


@pytest.mark.parametrize("child, expected", [
    ({"pid": 200}, {"main": 0, "main;work": 0, "main;work;leaf": 0, "main;work;other": 1}),
    ({"tid": 200}, {"leaf": 0}),
], ids=["process", "thread"])
@pytest.mark.parametrize("parent_wait", [20 * US, 900 * US], ids=["parent first", "child first"])
def test_a_child_starts_where_its_parent_was(calls, child, expected, parent_wait):
    recording = recorded(None).fork(**child, time=START + 5 * US)
    recording.switch(out=True, time=START + 10 * US).switch(time=START + parent_wait - US)
    recording.switch(**child, cpu=1, time=START + 100 * US).trace(rounds(parent_wait))
    rest = rest_of_work() + "tnt=0" if "pid" in child else f"tip.pge={LEAF + 2}"
    recording.trace(f"psb tsc={START + 200 * US} psbend {rest} tip.pgd", cpu=1)
    assert stacks(calls(recording, "--json", "--tid", 200)) == expected


def test_an_exec_starts_afresh(calls):
    result = calls(f"psb psbend tip.pge={MAIN} tip.pgd tip.pge={MAIN} tip.pgd", "--json")
    assert stacks(result) == {"main": 2, "main;work": 2, "main;work;leaf": 2}


# ---- Deep and endless stacks

def test_a_deep_recursion_stays_short(calls):
    trace = (f"psb psbend tip.pge={MAIN} "
             + f"tip.pgd tip.pge={LEAF + 2} tip={WORK + 5} tip={WORK} " * 9999 + "tip.pgd")
    assert "work [10,000 deep]" in calls(trace).stdout
    folded = calls(trace, "--format", "folded")
    assert max(line.count(";") for line in folded.stdout.splitlines()) == 999
    assert sum(int(line.split()[1]) for line in folded.stdout.splitlines()) == 39_999
    assert "--depth 10002" in folded.stderr


# ---- Binaries with no symbols

THROWER = """
    .globl _start
_start: .cfi_startproc; call nested; syscall; .cfi_endproc
nested: .cfi_startproc; .cfi_lsda 0x1b, sites
    push %rax; .cfi_def_cfa_offset 16
    jz guarded
    jz cold
    call nested; nop
guarded: call nested; nop
pad: call last
back: syscall
    .cfi_endproc
cold: .cfi_startproc; .cfi_def_cfa_offset 16; call throw; ud2; .cfi_endproc
throw: .cfi_startproc; jmp *%rax; .cfi_endproc
last: .cfi_startproc; ret; .cfi_endproc
    .section .gcc_except_table, "a"
sites: .byte 0xff, 0xff, 1, 4; .uleb128 guarded - nested, pad - guarded, pad - nested, 0
"""


@needs_program("strip")
@pytest.mark.skipif(platform.machine() != "x86_64", reason="it assembles x86-64 code")
def test_unwind_tables_give_functions_cold_parts_and_the_frame_that_catches(calls, tmp_path):
    (tmp_path / "thrower.s").write_text(THROWER)
    tool("cc", "-nostdlib", "-static", "-no-pie", "-Wl,-Ttext=0x401000,-z,separate-code",
         "thrower.s", "-o", "thrower", cwd=tmp_path)
    at = {name: int(address, 16) for address, _, name
          in map(str.split, tool("nm", tmp_path / "thrower").splitlines())}
    tool("strip", tmp_path / "thrower")
    start, nested, throw, last = (f"app+{at[name] - 0x400000:#x}"
                                  for name in ("_start", "nested", "throw", "last"))
    # Only the second of four frames makes its call from the place that has a landing pad.
    trace = (f"psb psbend tip.pge={at['_start']} tnt=00 tnt=1 tnt=00 tnt=01 tip={at['pad']} "
             f"tip={at['back']} tip.pgd")
    result = calls(traced_ls(trace, maps=[APP._replace(size=0x1000)]), "--json",
                   binary=(tmp_path / "thrower").read_bytes())
    assert {";".join([start, *[nested] * 4, throw]),
            ";".join([start, *[nested] * 2, last])} < set(stacks(result))
    assert len(stacks(result)) == 7


# ---- Output

ODD_NAMES = ["main", "std::vector<" + "Secret, " * 30 + "int>::sort(int)", "[T; 3]\n\x1b\"",
             "x" * 200]


@pytest.mark.parametrize("options", [[], ["--ordered"], ["--symbol", "x" * 200, "--slowest", 1]])
def test_text_fits_80_columns(calls, options):
    text = calls(sleeping(), "--weight", "time", *options, binary=program(ODD_NAMES)).stdout
    assert re.search(r"std::vector<(…|\.\.\.)>::sort", text) and "\x1b" not in text
    assert max(len(line) for line in text.splitlines() if ".data" not in line) <= 80


def test_folded_stacks_keep_one_line_for_each(calls):
    lines = calls(rounds(US), "--format", "folded", binary=program(ODD_NAMES)).stdout.splitlines()
    assert sorted(line.count(";") for line in lines) == [0, 1, 2, 2]
    assert sum(int(line.rpartition(" ")[2]) for line in lines) == 10


def timeline(result):
    """Each event's stack, from the times alone, with its duration in nanoseconds."""
    events = [(round(each["ts"] * 1000), round(each["dur"] * 1000), each["name"])
              for each in json.loads(result.stdout)["traceEvents"] if each["ph"] == "X"]
    return [(";".join(name for begin, length, name in sorted(events)
                      if begin <= start and start + duration <= begin + length), duration)
            for start, duration, _ in sorted(events)]


def test_trace_events_nest_also_within_one_tick(calls):
    events = timeline(calls(rounds(*WAITS), "--format", "chrome"))
    assert [stack for stack, _ in events] == [
        "main", *["main;work", "main;work;leaf", "main;work;other"] * 5]
    assert [round(duration, -2) for stack, duration in events if stack.endswith("leaf")] == WAITS


def test_trace_events_keep_the_longest_calls(calls):
    result = calls(rounds(*WAITS), "--format", "chrome", "--top", 6)
    assert [round(duration, -2) for _, duration in timeline(result)] == [
        150 * US, 50 * US, 50 * US, 40 * US, 40 * US]
    assert "shorter than 30.0 us" in result.stderr


@pytest.mark.parametrize("options", [
    "", "--json", "--ordered", "--ordered --json", "--symbol secret_b --slowest 2",
    "--symbol secret_b --slowest 2 --json", "--format html", "--format folded", "--format chrome",
    "--symbol secret_z"])
def test_redaction_leaves_no_name(calls, options):
    recording = recorded(None).comm("secret_comm").wait(US).trace(rounds(*WAITS))
    binary = program(["secret_a", "secret_b", "secret_c"])
    plain, redacted = (calls(recording, *options.split(), *more, binary=binary, status=None)
                       for more in ([], ["--redact"]))
    assert "secret" in plain.stdout + plain.stderr and redacted.status == plain.status
    assert not re.search(r"secret|opt/app|[a-zA-Z]1030", redacted.stdout + redacted.stderr)
