"""What a user sees of a followed trace: rows, where code comes from, --last and lcov."""

import os
import platform
import re
import struct
import subprocess
from dataclasses import replace

import pytest

from fixtures.builder import KERNEL_TEXT, SYNC, TIMING_ONLY, Mapping, bpf, intel_pt, pt, sampled_ls
from fixtures.builder.elf import Symbol
from fixtures.builder.records import START_TIME
from fixtures.cases.flow import (
    APP, BOTH_FILTERS, CODE, ELSEWHERE, IDLE, IDLE_FILTER, MAIN, PROGRAM, WORK, WORK_ALONE,
    WORK_FILTER, built, calls_into, loops, readme_example, traced_app, traced_kernel,
)
from harness import FIXTURES, finding_ids, needs, needs_perf, needs_program, run
from programs import tool

pytestmark = needs("zydis")
USAGE_ERROR = 129  # of perf


@pytest.fixture
def root(tmp_path):
    (tmp_path / "root/opt").mkdir(parents=True)
    (tmp_path / "root/opt/app").write_bytes(bytes(PROGRAM))
    return tmp_path / "root"


@pytest.fixture
def flow(write, root):
    return lambda recording, *options, **how: run(
        "flow", write(recording), "--sysroot", root, *options, **how)


def table(output, *columns):
    return {tuple(row[column] for column in columns) for row in output["rows"]}


def functions(output):
    return table(output, "symbol", "instructions", "entries")


def test_the_example_is_what_the_builder_makes():
    assert (FIXTURES / "app.data").read_bytes() == bytes(readme_example())
    assert (FIXTURES / "root/opt/app").read_bytes() == bytes(PROGRAM)


def test_rows_count_instructions_and_entries(flow):
    output = flow(traced_app(loops(5)), "--json", status=0).json
    assert functions(output) == {("main", 12, 1), ("work", 12, 6)}
    assert (output["total"], output["followed"], output["stops"]) == (24, 1, [])


def test_a_symbol_inside_another_has_its_own_instructions(flow, root):
    symbols = [*PROGRAM.symbols, Symbol("inner", 0x1005, 2)]
    (root / "opt/app").write_bytes(bytes(replace(PROGRAM, symbols=symbols)))
    output = flow(traced_app(loops(5)), "--json", status=0).json
    assert table(output, "symbol", "instructions") == {("main", 7), ("inner", 5), ("work", 12)}


def test_code_is_read_from_its_own_place_in_a_large_file(flow, root):
    """Each page has its own number of NOPs, and then a jump that lies partly in the next page."""
    pages, size = 2500, 0x1000
    nops = [page % 7 for page in range(pages)]
    code = b"".join(b"\xe0".ljust(size - count - 1, b"\xcc") + b"\x90" * count + b"\xff"
                    for count in nops) + b"\xe0"
    (root / "opt/app").write_bytes(bytes(replace(PROGRAM, code=code, code_size=len(code))))
    first, *rest = [MAIN + (page + 1) * size - count - 1 for page, count in enumerate(nops)]
    trace = f"tip.pge={first:#x} " + "".join(f"tip={each:#x} " for each in rest) + "tip.pgd"
    recording = traced_app(trace, [APP._replace(size=len(code))])
    assert flow(recording, "--json", status=0).json["total"] == sum(nops) + pages


def test_every_key(flow):
    keys = "pid,tid,comm,dso,symbol,line,address,filter"
    output = flow(traced_app(WORK_ALONE, filter=BOTH_FILTERS, pid=7), "--json", "--by", keys).json
    assert table(output, *keys.split(","), "instructions") == {
        (7, 7, "ls", APP.path, "work", None, hex(WORK), WORK_FILTER, 3),
        (7, 7, "ls", APP.path, "work", None, hex(WORK + 1), WORK_FILTER, 3),
        (*[None] * 7, IDLE_FILTER, 0),
    }


def test_top_keeps_the_totals(flow):
    output = flow(traced_app(), "--json", "--by", "address", "--top", "2").json
    assert (len(output["rows"]), output["row_count"], output["total"]) == (2, 6, 16)


@pytest.mark.parametrize("layout", ["file", "pipe"])
def test_standard_input(root, layout):
    output = run("flow", "-", "--json", "--sysroot", root,
                 stdin=bytes(traced_app(layout=layout))).json
    assert functions(output) == {("main", 8, 1), ("work", 8, 4)}


def test_a_raw_buffer_needs_maps(flow, write):
    maps = write(b"00401000-00403000 r-xp 00001000 08:01 1 /opt/app\n", "maps")
    buffer = pt(SYNC + loops())
    assert flow(buffer, "--raw", "pt", "--maps", maps, "--json").json["total"] == 16
    assert "--maps" in flow(buffer, "--raw", "pt", status=2).stderr


def test_what_cannot_be_answered(flow):
    assert "no hardware trace" in flow(sampled_ls(), status=2).stderr
    assert "--last cannot be" in flow(traced_app(), "--format=lcov", "--last=1", status=2).stderr
    assert "-g" in flow(traced_app(), "--format=lcov", status=2).stderr


def test_an_empty_trace_has_no_share(flow):
    output = flow(traced_app(TIMING_ONLY), "--json").json
    assert (output["total"], output["followed"]) == (0, None)
    assert "trace-empty" in finding_ids(output)


def test_a_stop_is_named_with_its_cost_and_fix(flow):
    recording = calls_into("/lib/gone.so")
    output = flow(recording, "--json").json
    stop, = output["stops"]
    assert (stop["reason"], stop["dso"], stop["count"]) == ("no-code", "/lib/gone.so", 1)
    assert 0 < stop["share"] == pytest.approx(1 - output["followed"])
    text = " ".join(flow(recording).stdout.split())
    assert re.search(r"binary-missing: /lib/gone.so was not found.* first at 0x7f0000001010, "
                     r"cost [\d.]+% .* --sysroot.* Stops .* Instructions", text)


def test_text_fits_80_columns(flow):
    text = flow(calls_into("/usr/lib/x86_64-linux-gnu/a/deep/folder/of/plugins/gone.so")).stdout
    assert max(map(len, text.splitlines())) <= 80
    assert re.search(r"no-code +0x7f0000001010 +gone.so\n +the file was not found", text)
    assert re.search(r"entries +symbol +dso\n", text)


def test_html_folds_a_long_table(flow, root):
    size = 60
    (root / "opt/app").write_bytes(bytes(replace(PROGRAM, code=b"\x90" * size + b"\xff\xe0")))
    recording = traced_app(f"tip.pge={MAIN:#x} tip.pgd")
    html = flow(recording, "--by", "address", "--format", "html").stdout
    shown, folded = html.split('<details class="fold">')
    assert (shown.count("<tr class"), folded.count("<tr class")) == (20, size + 1 - 20)


def test_several_missing_files_are_named(flow):
    libraries = [Mapping(f"/lib{n}.so", ELSEWHERE + n * 0x2000, 0x1000, 0) for n in range(5)]
    trace = "".join(loops(then=library.start) for library in libraries)
    finding, = flow(traced_app(trace, [APP, *libraries]), "--json").json["findings"]
    assert re.match(r"/lib\d.so, /lib\d.so, /lib\d.so.* and 2 more files", finding["message"])


def test_notnt_cannot_be_followed(flow):
    assert "notnt" in flow(traced_app(event=intel_pt("notnt")), status=2).stderr


def test_more_files_than_descriptors_stay_open(flow, root):
    images = [Mapping(f"/jitted-1-{n}.so", ELSEWHERE + n * 0x2000, 0x2000, 0x1000)
              for n in range(300)]
    for image in images:
        (root / image.path[1:]).write_bytes(bytes(PROGRAM))
    trace = "".join(loops(1, then=image.start + offset)
                    for offset in (0x10, 0x20) for image in images)
    output = flow(traced_app(trace, [APP, *images]), "--json", "--by", "symbol").json
    assert table(output, "symbol", "entries") == {("main", 600), ("work", 900), ("idle", 300)}


@needs_perf
def test_the_images_of_perf_inject(write, tmp_path):
    code, pid, time = b"\x90\x90\xc3", 4242, START_TIME + 9000
    name = "JS:*hot /node_modules/@scope/index.js:1"
    load = (struct.pack("<IIQQQQ", pid, pid, ELSEWHERE, ELSEWHERE, len(code), 1)
            + name.encode() + b"\0" + code)
    dump = write(struct.pack("<4sIIIIIQQ", b"DTiJ", 1, 40, 62, 0, pid, time, 1)
                 + struct.pack("<IIQ", 0, 16 + len(load), time) + load, f"jit-{pid}.dump")
    app = APP._replace(path=str(write(bytes(PROGRAM), "app")))
    recording = traced_app(loops(then=ELSEWHERE), [app, Mapping("//anon", ELSEWHERE, 0x1000, 0)],
                           pid=pid, exits=False)
    recording.record("TIME_CONV", struct.pack("<QQQ", 0, 1, 0)).mmap2(str(dump), 0x10000, 0x1000)
    if subprocess.run(["perf", "inject", "--jit", "-i", write(recording), "-o", tmp_path / "out"],
                      env={**os.environ, "HOME": str(tmp_path)}).returncode == USAGE_ERROR:
        pytest.skip("perf was built without --jit")
    assert (name, 3, 1) in functions(run("flow", "--json", tmp_path / "out").json)


def test_last_calls(flow):
    recording = traced_app(loops(5, then=IDLE), pid=7)
    thread, = flow(recording, "--json", "--last", "3").json["last"]
    assert (thread["tid"], thread["symbol"], thread["address"]) == (7, "main", hex(MAIN + 9))
    assert [call["symbol"] for call in thread["calls"]] == ["work", "work", "idle"]
    text = flow(recording, "--last", "3").stdout
    assert text.index("Thread 7 (ls) ended in main") < text.index("Instructions")


def test_html_escapes_names(flow, root):
    symbols = [Symbol("<script>", 0x1000, 11)]
    (root / "opt/app").write_bytes(bytes(replace(PROGRAM, symbols=symbols)))
    page = flow(traced_app(), "--format", "html", "--last", "1").stdout
    assert "&lt;script&gt;" in page and "<script>" not in page


# ---- The kernel

VMLINUX = replace(PROGRAM, bias=KERNEL_TEXT - 0x201000,
                  symbols=[*PROGRAM.symbols, Symbol("_text", 0x1000, 0)])
KCORE = replace(PROGRAM, bias=KERNEL_TEXT - 0x1000, symbols=())
KERNEL_FUNCTIONS = {("main", 8, 1), ("work", 8, 4)}


def test_a_vmlinux_is_moved_to_where_the_kernel_was(flow, write):
    output = flow(traced_kernel(), "--json", "--vmlinux", write(bytes(VMLINUX), "vmlinux")).json
    assert functions(output) == KERNEL_FUNCTIONS
    assert not finding_ids(output)


def test_a_vmlinux_of_another_build_is_refused(flow, write):
    other = write(bytes(replace(VMLINUX, build_id=b"\xb2" * 20)), "vmlinux")
    result = flow(traced_kernel(build_ids=built("[kernel.kallsyms]")), "--vmlinux", other, status=2)
    assert "b2b2" in result.stderr and PROGRAM.build_id.hex() in result.stderr


def test_a_kcore_directory(tmp_path):
    (tmp_path / "kcore_dir").mkdir()
    (tmp_path / "kcore_dir/kcore").write_bytes(bytes(KCORE))
    (tmp_path / "kcore_dir/kallsyms").write_text(
        f"{KERNEL_TEXT:x} T main\n{KERNEL_TEXT + 0x10:x} T work\n")
    traced_kernel().write(tmp_path / "data")
    assert functions(run("flow", "--json", tmp_path).json) == KERNEL_FUNCTIONS


@pytest.mark.parametrize("copied_after", [False, True])
def test_text_pokes_apply_by_time(flow, write, copied_after):
    """The poke makes main call idle in place of work."""
    def run_of(recording):
        return (f"psb mode.exec tsc={recording.wait(1_000_000).time} tma cbr psbend "
                + loops(2, then=KERNEL_TEXT + 0x10, main=KERNEL_TEXT))

    recording = traced_kernel("", exits=False)
    recording.trace(run_of(recording))
    recording.wait(1_000_000).text_poke(KERNEL_TEXT + 1, b"\x0b", b"\x1b")
    recording.trace(run_of(recording) + f"psb tsc={recording.time + 10} psbend")
    code = CODE[:1] + b"\x1b" + CODE[2:] if copied_after else CODE
    vmlinux = write(bytes(replace(VMLINUX, code=code)), "vmlinux")
    output = flow(recording, "--json", "--vmlinux", vmlinux).json
    assert table(output, "symbol", "entries") == {("main", 2), ("work", 4), ("idle", 2)}


@pytest.mark.parametrize("saved", [True, False])
def test_bpf_code_comes_from_the_recording(flow, write, saved):
    start = 0xFFFFFFFFC0001000
    program = bpf.Program(5, [bpf.Function("outer", start + 0x100, 1), bpf.Function("f", start, 3)],
                          code=b"\xc3\x90\x90\xc3" * saved)
    recording = traced_kernel(loops(then=start, main=KERNEL_TEXT))
    bpf.save(bpf.announce(recording, program, time=0), [program])
    output = flow(recording, "--json", "--vmlinux", write(bytes(VMLINUX), "vmlinux")).json
    assert ((program.symbol(1), 3, 1) in functions(output)) == saved
    assert ("kernel-code-missing" in finding_ids(output)) != saved


def test_the_last_instructions_of_bpf_code_have_its_lines(flow, write):
    start, btf = 0xFFFFFFFFC0001000, bpf.Btf()
    line = bpf.Line(start, btf.string("filter.c"), btf.string("return 0;"), 12)
    program = bpf.Program(5, [bpf.Function("f", start, 3)], 9, [line], code=b"\x90\x90\xc3")
    recording = traced_kernel(f"{SYNC} tip.pge={start} fup={start + 2} tip.pgd")
    bpf.save(bpf.announce(recording, program, time=0), [program], {9: btf})
    thread, = flow(recording, "--json", "--last", 1).json["last"]
    assert [each["line"] for each in thread["instructions"]] == ["filter.c:12"] * 2


# ---- Coverage

SOURCE = """\
        .globl _start
        .type _start, @function
_start: call work
        jnz _start
        call *%rax
        syscall
        .size _start, . - _start
        .p2align 4
        .type work, @function
work: nop
        ret
        .size work, . - work
        .p2align 4
        .type idle, @function
idle: nop
        ret
        .size idle, . - idle
        .org 0x2000
"""


def assemble(root, *options):
    tool("cc", "-g", "-nostdlib", "-static", f"-Wl,-Ttext={MAIN:#x},-z,max-page-size=4096",
         *options, "app.s", "-o", "opt/app", cwd=root)


@pytest.fixture
def source(root):
    """The fixture's program, assembled with line numbers."""
    if platform.machine() != "x86_64":
        pytest.skip("needs an x86-64 assembler")
    (root / "app.s").write_text(SOURCE)
    assemble(root)
    return root / "app.s"


def test_lcov_has_zeros(flow, source):
    result = flow(traced_app(), "--format", "lcov", status=0)
    assert result.stdout.split() == f"""
        TN: SF:{source} FN:3,_start FN:15,idle FN:10,work FNDA:1,_start FNDA:0,idle FNDA:4,work
        FNF:3 FNH:2 DA:3,3 DA:4,3 DA:5,1 DA:6,1 DA:10,4 DA:11,4 DA:15,0 DA:16,0 LF:8 LH:6
        end_of_record""".split()
    assert "left out" not in result.stderr


def test_lcov_leaves_out_what_no_filter_covers(flow, source):
    text = flow(traced_app(WORK_ALONE, filter=BOTH_FILTERS), "--format", "lcov").stdout
    assert re.findall(r"^DA:(.*)", text, re.MULTILINE) == ["10,3", "11,3", "15,0", "16,0"]


def test_lcov_has_relative_paths_only_where_they_lead_somewhere(flow, root, source, tmp_path):
    assemble(root, f"-fdebug-prefix-map={root}=root")
    assert "SF:root/app.s" in flow(traced_app(), "--format", "lcov", cwd=tmp_path).stdout
    assert "were not found" in flow(traced_app(), "--format", "lcov", cwd=root, status=2).stderr


def test_lcov_warns_of_stops(flow, source):
    warning = flow(calls_into("/lib/gone.so"), "--format", "lcov", status=0).stderr
    assert "/lib/gone.so" in warning and "2 lines that may have run outside the trace" in warning


@needs_program("genhtml")
def test_genhtml_accepts_it(flow, source, tmp_path):
    flow(traced_app(), "--format", "lcov", "-o", tmp_path / "app.info", status=0)
    summary = tool("genhtml", tmp_path / "app.info", "-o", tmp_path / "html")
    assert "6 of 8 lines" in summary and "2 of 3 functions" in summary
