"""A gate passes only on what was seen, and counts the function that was meant."""

import json
import os
import platform
import re
import shutil
import socket
import subprocess
from dataclasses import replace
from functools import partial
from xml.etree import ElementTree

import pytest

from fixtures.builder import (
    KERNEL_TEXT, SYNC, TIMING_ONLY, TRUNCATED, Mapping, Recording, cpu_clock, pt, traced_ls,
)
from fixtures.builder.elf import Symbol
from fixtures.cases.flow import (
    APP, BOTH_FILTERS, ELSEWHERE, IDLE, PROGRAM, WORK_ALONE, WORK_FILTER, built,
    calls_into, loops, traced_app,
)
from harness import ROOT, findings, needs, run
from programs import compile_program, counts, tool
from test_schema import validate

pytestmark = needs("zydis")
compiles = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86-64 compiler")
STRIPPED = replace(PROGRAM, symbols=())
untraced_app = partial(traced_ls, None, maps=[APP], workload=APP.path)


@pytest.fixture
def make_root(tmp_path):
    def make(program=PROGRAM, name="root"):
        (tmp_path / name / "opt").mkdir(parents=True, exist_ok=True)
        (tmp_path / name / "opt/app").write_bytes(bytes(program))
        return tmp_path / name
    return make


def measure(path, name, *options):
    """The count, and why it may be more, which is None if it is exact."""
    tests = ("--expect", f"{name}<1000000")
    outcome, = run("report", "--json", path, *tests, *options).json["expectations"]
    assert outcome["holds"] == ("undecided" not in outcome)
    return outcome["actual"], outcome.get("undecided")


def assert_measures(found, count, doubt):
    assert found[0] == count
    assert doubt in found[1] if doubt else found[1] is None


@pytest.fixture
def saved(write):
    return lambda *arguments: write(run("report", "--follow", "--json", *arguments).output)


# ---- Exact, or a lower bound

def snapshot(position):
    recording = untraced_app(snapshot=True, exits=False,
                             cmdline="perf record -e intel_pt//u -Se /opt/app".split())
    return recording.auxtrace(pt(SYNC + loops()), offset=position).exit()


@pytest.mark.parametrize("recording, doubt", [
    (traced_app(), None),
    (snapshot(0), None),
    (snapshot(0x4000), "snapshot"),
    (traced_app(snapshot=True), "snapshot"),
    (traced_app(options="-D 100"), "delay"),
    (traced_app(options="-C 0"), "only some CPUs"),
    (traced_app(loops() + "ovf "), "overflowed"),
    (traced_app().lost(3), "dropped"),
])
def test_every_output_knows_of_a_lower_bound(write, make_root, saved, recording, doubt):
    path, root = write(recording), ("--sysroot", make_root())
    assert_measures(measure(path, "symbol:idle", *root), 0, doubt)
    assert_measures(measure(path, "dso:app", *root), 16, doubt)
    assert_measures(measure(saved(path, *root), "symbol:work"), 4, doubt)
    run("report", path, *root, "--fail-on=never", "--expect", "symbol:work>3", status=0)
    output = run("flow", "--json", path, *root).json
    assert doubt in output["lower_bound"]["why"] if doubt else output["lower_bound"] is None
    assert ("More may have run" in run("flow", path, *root).stdout) == bool(doubt)
    diff = run("diff", "--follow", "--json", path, path, *root, status=2 if doubt else 0).json
    assert diff["verdict"] == ("unknown" if doubt else "same")
    validate("diff", diff)


@pytest.mark.parametrize("name, count, doubt", [
    ("symbol:work", 3, None), ("symbol:idle", 0, None), ("symbol:main", 0, "outside the address"),
    ("dso:app", 6, "outside the address"),
])
def test_only_code_in_a_filter_has_an_exact_count(write, make_root, name, count, doubt):
    path = write(traced_app(WORK_ALONE, filter=BOTH_FILTERS))
    assert_measures(measure(path, name, "--sysroot", make_root()), count, doubt)


def test_a_filter_on_all_of_the_code_gives_an_exact_count(write, make_root):
    path = write(traced_app(filter="filter 0x1000/0x2000@/opt/app"))
    assert measure(path, "dso:app", "--sysroot", make_root()) == (16, None)


def test_a_kernel_that_was_not_traced_has_no_zero(write, make_root):
    kallsyms = write(f"{KERNEL_TEXT:x} T _text\n{KERNEL_TEXT + 8:x} T schedule\n".encode())
    found = measure(write(traced_app(kernel_text=KERNEL_TEXT)), "symbol:schedule", "--sysroot",
                    make_root(), "--kallsyms", kallsyms)
    assert_measures(found, 0, "the kernel was not traced")


def test_trace_that_was_skipped_has_a_cost(write, make_root):
    """After the loss, as many bytes lack a sync point as were decoded before and after it."""
    half = pt(SYNC + loops(500))
    recording = untraced_app(exits=False).trace(half, TRUNCATED)
    path = write(recording.trace(pt("tnt=11") * 2 * len(half) + half).exit())
    output = run("flow", "--json", path, "--sysroot", make_root()).json
    stop, = output["stops"]
    assert stop["reason"] == "lost"
    assert output["followed"] == pytest.approx(0.5, abs=0.01) == stop["share"]


def test_an_overflow_has_an_unknown_cost_and_fails_a_gate_on_all_branches(write, make_root):
    arguments = [write(traced_app(loops() + "ovf " + loops())), "--sysroot", make_root()]
    assert run("flow", "--json", *arguments).json["followed"] == 1
    assert "unknown  lost" in run("flow", *arguments).stdout
    assert "never got into" in run("report", *arguments, "--expect", "followed==100%",
                                   status=1).stdout


def test_a_trace_with_a_hole_is_never_all_followed(write, make_root):
    recording = untraced_app(exits=False).trace(SYNC + loops(), TRUNCATED).exit()
    run("report", write(recording), "--sysroot", make_root(), "--expect", "followed<100%",
        "--expect", "followed>80%", status=0)


# ---- diff --follow

@pytest.fixture
def diff(write, make_root):
    def compare(a, b, *options, program=PROGRAM, **how):
        return run("diff", "--follow", write(a), write(b), "--sysroot", make_root(program),
                   *options, **how)
    return compare


def pairs(output, key="functions"):
    return {(each["symbol"], each["a"], each["b"]) for each in output[key]}


def test_a_stripped_program_is_compared_by_offset(diff, write, make_root, saved):
    other = traced_app(loops(then=IDLE))
    baseline = saved(write(traced_app()), "--sysroot", make_root(STRIPPED)).read_bytes()
    for a in (traced_app(), baseline):
        diff(a, traced_app(), program=STRIPPED, status=0)
        output = diff(a, other, "--json", program=STRIPPED, status=1).json
        assert pairs(output) == {("app+0x1020", 0, 1), ("app+0x1021", 0, 1)}
    assert ("app+0x1020", 0, 1) in pairs(diff(baseline, other, "--json", status=1).json)


def test_two_stripped_builds_are_not_compared(diff, make_root):
    other = make_root(replace(STRIPPED, build_id=b"\xb2" * 20), "other")
    for program in (STRIPPED, PROGRAM):
        result = diff(traced_app(), traced_app(), "--sysroot-b", other, program=program, status=2)
        assert result.stdout.startswith("CANNOT TELL. /opt/app lacks symbols")


def test_a_baseline_without_offsets_is_compared_by_its_totals(diff, write, make_root, saved):
    old = json.loads(saved(write(traced_app()), "--sysroot", make_root(STRIPPED)).read_text())
    del old["binaries"], old["flow"]["lower_bound"]
    diff(json.dumps(old).encode(), traced_app(), program=STRIPPED, status=0)
    output = diff(json.dumps(old).encode(), traced_app(loops(6)), "--json", program=STRIPPED).json
    assert pairs(output) == {("unnamed instructions of app", 16, 28)}


def test_what_neither_run_could_follow_is_not_the_same(diff):
    stopped = calls_into("/lib/gone.so")
    result = diff(stopped, stopped, status=2)
    assert "following stopped in /lib/gone.so" in result.stderr
    assert "binary-missing" in result.stdout
    junit = ElementTree.fromstring(diff(stopped, stopped, "--format=junit", status=2).stdout)
    assert junit.get("failures") == "1"
    diff(stopped, stopped, "--allow", "binary-missing", status=0)
    diff(traced_app(TIMING_ONLY), traced_app(TIMING_ONLY), status=2)


def test_a_lower_bound_differs_only_from_a_smaller_exact_count(diff):
    more, fewer = loops(then=IDLE), loops()
    output = diff(traced_app(more), traced_app(fewer, options="-D 9"), "--json", status=2).json
    assert (pairs(output), pairs(output, "uncertain_functions")) == (set(), {("idle", 1, None)})
    output = diff(traced_app(more, options="-D 9"), traced_app(fewer), "--json", status=1).json
    assert pairs(output) == {("idle", 1, 0)}


def test_code_outside_one_filter_is_not_compared(diff):
    filtered = traced_app(WORK_ALONE, filter=WORK_FILTER)
    diff(filtered, filtered, status=0)
    assert "the filters of B may leave out" in diff(traced_app(), filtered, status=2).stderr


# ---- Files without a build-id

@pytest.mark.parametrize("file, objection", [
    (replace(PROGRAM, code_size=0x2001), "the size that were mapped"),
    (replace(PROGRAM, code_size=0x1000), "the size that were mapped"),
    (replace(PROGRAM, code_offset=0x2000, code_size=0x1000), "the size that were mapped"),
    (bytes(0x10000), "only zeros"),
], ids=["larger", "smaller", "moved", "zeros"])
def test_a_file_that_does_not_fit_its_mapping(write, make_root, file, objection):
    output = run("flow", "--json", write(traced_app()), "--sysroot", make_root(file)).json
    finding, = findings(output, "build-id-mismatch")
    assert objection in finding["evidence"][0]["text"]
    assert output["total"] == 0


@pytest.mark.parametrize("change, host, objection", [
    (None, socket.gethostname(), None),
    ("replace", socket.gethostname(), "inode"),
    ("rewrite", socket.gethostname(), "modified after"),
    ("replace", "elsewhere", None),
])
def test_a_file_that_changed_on_the_recorded_machine(write, make_root, change, host, objection):
    app = make_root() / "opt/app"
    status = app.stat()
    recording = untraced_app(maps=[], exits=False, hostname=host)
    recording.mmap2(str(app), APP.start, APP.size, APP.offset, inode=status.st_ino, generation=0,
                    device=(os.major(status.st_dev), os.minor(status.st_dev)))
    path = write(recording.wait(100_000).trace(SYNC + loops()).exit())
    if change == "replace":
        shutil.copy2(app, f"{app}.new")
        os.replace(f"{app}.new", app)
    elif change == "rewrite":
        os.utime(app, (0, path.stat().st_mtime + 1))
    output = run("flow", "--json", path).json
    assert output["total"] == (0 if objection else 16)
    assert not objection or objection in output["findings"][0]["evidence"][0]["text"]
    copy = make_root(name=f"copy{app.parents[1]}").parents[len(app.parents) - 3]
    assert run("flow", "--json", path, "--sysroot", copy).json["total"] == 16


def test_diff_says_that_a_file_is_unchecked(diff):
    checked = traced_app(build_ids=built(APP.path))
    assert "A and B: The recording has no build-id" in diff(traced_app(), traced_app()).stdout
    assert "B: The recording has no build-id" in diff(checked, traced_app()).stdout
    assert "no build-id" not in diff(checked, checked).stdout


# ---- Names from elsewhere

@pytest.mark.parametrize("table, status, is_unchecked", [
    ({0: "T _text", 0x1000: "T _etext"}, 0, False),
    ({0: "T _text", 0x800: "T _etext", 0x1000: "D _edata"}, 0, False),
    ({0: "T _text", 0x1010: "T _etext", 0x2000: "D _edata"}, 2, False),
    ({0x1000: "T _etext"}, 2, False),
    ({0: "T _text"}, 0, True),
])
def test_kallsyms_must_be_of_the_recorded_kernel(write, table, status, is_unchecked):
    lines = [f"{KERNEL_TEXT + 0x200000 + offset:x} {rest}\n" for offset, rest in table.items()]
    recording = Recording([cpu_clock("")]).kernel_map(KERNEL_TEXT, 0x1000).sample(KERNEL_TEXT)
    result = run("samples", "--by", "symbol", "--kallsyms", write("".join(lines).encode()),
                 write(recording), status=status)
    assert ("another kernel" in result.stderr) == (status == 2)
    assert ("Nothing shows that --kallsyms" in result.stdout) == is_unchecked


@pytest.mark.parametrize("host, name", [(socket.gethostname(), "hot"), ("elsewhere", None)])
def test_a_perf_map_is_only_for_the_machine_that_it_is_on(write, host, name):
    pid = 0x70000000 + os.getpid()  # which no process has
    recording = Recording([cpu_clock()], hostname=host, pid=pid)
    path = write(recording.mmap2("//anon", ELSEWHERE, 0x1000, ELSEWHERE).sample(ELSEWHERE))
    with open(f"/tmp/perf-{pid}.map", "x") as file:
        print(f"{ELSEWHERE:x} 10 hot", file=file, flush=True)
        try:
            ask = ("samples", "--json", "--by", "symbol", path)
            assert counts(run(*ask).json) == {name: 1}
            assert counts(run(*ask, "--sysroot", "/").json) == {"hot": 1}
        finally:
            os.unlink(file.name)


# ---- The copies of a function

@pytest.mark.parametrize("first, second, name, count, doubt", [
    ("f.constprop.0", "f", "f", 4, None),
    ("f.isra.0.constprop.1", "f.lto_priv.0", "f", 4, None),
    ("f.constprop.0", "f", "f.constprop.0", 3, None),
    ("f.part.0", "g", "f", 3, "split"),
    ("f.part.0", "f", "f.part.0", 3, None),
    ("f", "f.cold", "f", 3, None),
    ("main.part", "main.f", "main.f", 1, None),
    ("f", "f.part", "f", 3, None),
    pytest.param("_Z1fi.isra.0", "_Z1fi", "f", 4, None, marks=needs("demangle")),
    pytest.param("_Z1fi.part.0", "g", "f(int)", 3, "split", marks=needs("demangle")),
])
def test_a_gate_takes_in_the_copies(write, make_root, saved, first, second, name, count, doubt):
    symbols = [Symbol(first, 0x1010, 2), Symbol(second, 0x1020, 2)]
    path = write(traced_app(loops(then=IDLE)))
    root = ("--sysroot", make_root(replace(PROGRAM, symbols=symbols)))
    assert_measures(measure(path, f"symbol:{name}", *root), count, doubt)
    assert_measures(measure(saved(path, *root), f"symbol:{name}"), count, doubt)
    assert run("flow", "--json", path, *root).json["row_count"] == 3


@pytest.mark.parametrize("name, count", [("main", 2), ("work", 1004)])
def test_a_loop_at_the_start_is_no_entry(write, make_root, saved, name, count):
    path, root = write(traced_app(loops(1000) + loops(2))), ("--sysroot", make_root())
    assert measure(path, f"symbol:{name}", *root) == (count, None)
    assert measure(saved(path, *root), f"symbol:{name}") == (count, None)
    for keys in ("symbol", "tid,symbol", "symbol,address"):
        rows = run("flow", "--json", "--by", keys, path, *root).json["rows"]
        assert sum(row["entries"] for row in rows if row["symbol"] == name) == count


@pytest.mark.parametrize("second, trace, count", [
    ("f.cold", "tnt=110", 1), ("g", "tnt=110", 3), ("f.part.0", "tnt=0", 1)])
def test_jumps_between_the_pieces_of_a_function(write, make_root, second, trace, count):
    """f: jmp second; second: jnz f; syscall"""
    program = replace(PROGRAM, code=bytes.fromhex("eb01 cc 75fb 0f05"),
                      symbols=[Symbol("f", 0x1000, 2), Symbol(second, 0x1003, 4)])
    path = write(traced_app(f"tip.pge={APP.start:#x} {trace} tip.pgd"))
    assert measure(path, "symbol:f", "--sysroot", make_root(program)) == (count, None)


# ---- Compiled programs. Their code has no conditional branch, so the trace is easy to write.

def compile_traced(tmp_path, source, *options):
    options = ("-O2", "-nostdlib", *options)
    program = compile_program(tmp_path / "app", source=source, options=options)

    def record(trace="", **fields):
        fields.setdefault("build_ids", [(str(program.path), program.build_id)])
        offset, address, size = program.code
        mapping = Mapping(str(program.path), program.base + address, size + -size % 4096, offset)
        return traced_app(f"tip.pge={program.address('_start'):#x} {trace} tip.pgd ", [mapping],
                          **fields)
    return program, record


IFUNCS = """\
volatile int sink;
static void shared(void) { sink = 1; }
static void alone(void) { sink = 2; }
static void unused(void) { sink = 3; }
#define IFUNC(name, choice) void *pick_##name(void) { return choice; } \\
    void name(void) __attribute__((ifunc("pick_" #name)));
IFUNC(copy, shared) IFUNC(move, shared) IFUNC(fill, alone) IFUNC(idle, unused)
void *(*volatile resolver)(void);
void _start(void) {
    resolver(); copy(); copy(); move(); fill(); fill(); __asm__("syscall"); idle();
}
"""


@compiles
@pytest.mark.parametrize("name, count, doubt", [
    ("fill", 2, None), ("idle", 0, None), ("copy", 2, "IFUNC"), ("pick_idle", 1, None)])
def test_an_ifunc_counts_its_calls_and_not_its_resolver(write, tmp_path, saved, name, count, doubt):
    program, record = compile_traced(tmp_path, IFUNCS)
    called = ["pick_idle", "shared", "shared", "shared", "alone", "alone"]
    path = write(record("".join(f"tip={program.address(each):#x} tnt=1 " for each in called)))
    assert_measures(measure(path, f"symbol:{name}"), count, doubt)
    assert_measures(measure(saved(path), "symbol:idle"), 0, "IFUNC")


INLINED = """\
volatile int sink;
__attribute__((noipa)) void never(void) {
    sink = 1;
}
static inline void
gone(void)
{
    sink = 2;
}
void
twice(void)
{
    sink = 3;
}
void both(void) {
    sink = 4;
}
void (*volatile pointer)(void);
void _start(void) {
    gone(); twice(); twice(); both(); pointer();
    __asm__("syscall");
}
"""


@pytest.fixture
def inlined(tmp_path):
    program, record = compile_traced(tmp_path, INLINED)
    return lambda **fields: record(f"tip={program.address('both'):#x} tnt=1", **fields)


@compiles
def test_an_inlined_copy_makes_a_lower_bound(write, inlined, saved):
    path = write(inlined())
    assert measure(path, "symbol:never") == (0, None)
    for name in ("gone", "twice", "both"):
        assert_measures(measure(path, f"symbol:{name}"), 1, "inlined")
    assert_measures(measure(saved(path), "symbol:both"), 1, "inlined")


def records(text, kind):
    return [line.split(",") for line in re.findall(rf"^{kind}:(.*)", text, re.MULTILINE)]


@compiles
def test_lcov_has_inlined_functions(write, inlined):
    text = run("flow", "--format=lcov", write(inlined()), status=0).stdout
    assert {name: count for count, name in records(text, "FNDA")} == {
        "_start": "1", "both": "1", "gone": "1", "twice": "1", "never": "0"}
    assert {line for line, _ in records(text, "FN")} <= {line for line, _ in records(text, "DA")}


@compiles
def test_lcov_writes_no_zero_that_it_does_not_know(write, inlined):
    whole = run("flow", "--format=lcov", write(inlined()), status=0)
    part = run("flow", "--format=lcov", write(inlined(options="-D 100")), status=0)
    lines = records(whole.stdout, "DA")
    assert ["3", "0"] in lines and not whole.stderr
    assert records(part.stdout, "DA") == [line for line in lines if line[1] != "0"]
    assert "never" not in part.stdout and "outside the trace, because a delay" in part.stderr


@compiles
def test_lcov_says_that_a_file_is_unchecked(write, inlined):
    result = run("flow", "--format=lcov", write(inlined(build_ids=[])), status=0)
    assert "The recording has no build-id for 1 file" in result.stderr


@pytest.fixture
def genhtml_2():
    """The one that .ci/packages unpacks, or else the system's."""
    unpacked = ROOT / "build/lcov/usr"
    if unpacked.exists():
        return ["perl", f"-I{unpacked}/share/perl5", unpacked / "bin/genhtml"]
    if not shutil.which("genhtml") or "version 1." in tool("genhtml", "--version"):
        pytest.skip("lcov 2 is not installed")
    return ["genhtml"]


NESTED = """\
volatile int sink;
void (*volatile pointer)(void);
void _start(void) {
    void never(void) { sink = 1; }
    pointer = never;
    __asm__("syscall");
}
"""


@compiles
@pytest.mark.parametrize("source", [INLINED.replace(" pointer();", ""), NESTED],
                         ids=["inlined", "nested"])
def test_genhtml_2_accepts_it(write, tmp_path, genhtml_2, source):
    _, record = compile_traced(tmp_path, source)
    run("flow", "--format=lcov", write(record()), "-o", tmp_path / "app.info", status=0)
    done = subprocess.run([*genhtml_2, tmp_path / "app.info", "-o", tmp_path / "html"],
                          capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@compiles
@pytest.mark.parametrize("debug", ["-gdwarf-4", "-gdwarf-5", "-gz"])
def test_a_discarded_function_has_no_lines(write, tmp_path, debug):
    source = ("volatile int sink;\nvoid _start(void) {\n" + "sink = 1;\n" * 20
              + '__asm__("syscall"); }\nvoid discarded(void) {\n' + "sink += 2;\n" * 900 + "}\n")
    _, record = compile_traced(tmp_path, source, debug, "-ffunction-sections", "-Wl,--gc-sections")
    path = write(record())
    lines = records(run("flow", "--format=lcov", path, status=0).stdout, "DA")
    assert lines == [[str(line), "1"] for line in range(2, 24)]
    rows = run("flow", "--json", "--by=line", path).json["rows"]
    assert sorted(int(row["line"].split(":")[-1]) for row in rows) == list(range(3, 24))
