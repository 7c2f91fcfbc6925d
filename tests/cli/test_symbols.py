"""Symbols and source lines: where binaries are found, and which ones are never used."""

import os
import re
import shutil
import socket
import subprocess

import pytest

from fixtures.builder import KERNEL, KERNEL_TEXT, SYNC, Recording, cpu_clock, sampled_ls, traced_ls
from harness import finding_ids, needs, needs_perf, needs_program, run
from programs import SOURCE, compile_program, counts, tool

pytestmark = [needs_program(name) for name in ("cc", "nm", "readelf", "objcopy")]

NAME = "/opt/program"
MODULE = KERNEL_TEXT + 0x2000000


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("PERF_BUILDID_DIR", raising=False)
    return tmp_path / "root"


@pytest.fixture
def program(root):
    return compile_program(root / NAME[1:])


@pytest.fixture
def ask(write, root):
    def ask(program, *symbols, identified=True, env=None):
        builds = [(NAME, program.build_id)] if identified and program.build_id else []
        recording = sampled_ls(0, maps=[program.mapping(NAME)], build_ids=builds)
        for symbol in symbols:
            recording.sample(program.address(symbol) + 1)
        return run("samples", "--json", "--by", "symbol", "--sysroot", root, write(recording),
                   env=env, status=0).json
    return ask


def split_off_debug_file(program, path, *, link):
    path.parent.mkdir(parents=True, exist_ok=True)
    tool("objcopy", "--only-keep-debug", program.path, path)
    tool("objcopy", "--strip-all", *[f"--add-gnu-debuglink={path}"] * link, program.path)


def by_build_id(folder, build_id, suffix):
    return folder / ".build-id" / build_id.hex()[:2] / (build_id.hex()[2:] + suffix)


@pytest.mark.parametrize("pie", [True, False])
def test_symbols(ask, root, pie):
    output = ask(compile_program(root / NAME[1:], pie=pie), "hot", "warm", "hot")
    assert counts(output) == {"hot": 2, "warm": 1}
    assert output["findings"] == output["notes"] == []


@needs("demangle")
def test_names_are_demangled(ask, program):
    mangled = [name for name in program.symbols if name.startswith("_ZN")]
    assert counts(ask(program, *mangled)) == {"shape::area(int)": 1, "core::ptr::drop<T>": 1}


def named(root, symbol):
    source = f'void f(void) __asm__("{symbol}"); void f(void) {{}} int main(void) {{}}'
    return compile_program(root / NAME[1:], source=source)


@needs("demangle")
@pytest.mark.parametrize("symbol, name", [
    ("_RNvNtCs1234_5crate5shape4area", "crate::shape::area"),
    ("_RNvNtCs1234_5crate5shape4area.llvm.123", "crate::shape::area"),
    ("_RINvCs1234_5crate3addhEB2_", "crate::add::<u8>"),
    ("_RNvXCs1234_5crateNtB2_6SquareNtB2_5Shape4area", "<crate::Square as crate::Shape>::area"),
    ("_ZN5crate4area17h0123456789abcdefE.llvm.123", "crate::area"),
    ("_Z4areai.cold", "area(int) [clone .cold]"),
    ("_Reset", "_Reset"), ("_Zero", "_Zero"), ("i", "i"),
])
def test_each_scheme_of_mangling(ask, root, symbol, name):
    assert counts(ask(named(root, symbol), symbol)) == {name: 1}


def test_a_name_that_doubles_with_each_part_stays_mangled(ask, root):
    symbol = "_Z1f1AIiE" + "".join(f"S_IS{n}_S{n}_E" for n in "0123456789ABCDEFGHIJKLMNOPQRSTUVWXY")
    assert counts(ask(named(root, symbol), symbol)) == {symbol: 1}


def test_a_rebuilt_binary_is_never_used(ask, program):
    compile_program(program.path, source=SOURCE + "int more;")
    output = ask(program, "hot")
    assert counts(output) == {None: 1}
    assert finding_ids(output) == {"build-id-mismatch"}


def test_a_binary_that_cannot_be_verified_is_used_with_a_warning(ask, program):
    output = ask(program, "hot", identified=False)
    assert counts(output) == {"hot": 1}
    assert "no build-id" in output["notes"][0]


def test_the_cache_stands_in(ask, program, tmp_path):
    cached = by_build_id(tmp_path / ".debug", program.build_id, "/elf")
    cached.parent.mkdir(parents=True)
    shutil.move(program.path, cached)
    assert counts(ask(program, "hot")) == {"hot": 1}


def test_the_cache_has_the_symbols_of_a_binary_that_was_stripped_later(ask, program, tmp_path):
    cached = by_build_id(tmp_path / ".debug", program.build_id, "/elf")
    cached.parent.mkdir(parents=True)
    shutil.copy(program.path, cached)
    tool("objcopy", "--strip-all", program.path)
    assert counts(ask(program, "warm")) == {"warm": 1}


def test_a_fifo_is_not_opened(ask, program):
    program.path.unlink()
    os.mkfifo(program.path)
    assert finding_ids(ask(program, "hot")) == {"binary-missing"}


def test_a_stripped_binary_gets_no_guesses_and_no_server_is_asked(ask, program):
    tool("objcopy", "--strip-all", program.path)
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        env = {"DEBUGINFOD_URLS": f"http://127.0.0.1:{server.getsockname()[1]}"}
        assert counts(ask(program, "warm", env=env)) == {None: 1}
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_debug_file_by_build_id(ask, program, root):
    split_off_debug_file(program, by_build_id(root / "usr/lib/debug", program.build_id, ".debug"),
                         link=False)
    assert counts(ask(program, "warm")) == {"warm": 1}


@pytest.mark.parametrize("build_id", [True, False])
@pytest.mark.parametrize("folder", ["opt", "opt/.debug", "usr/lib/debug/opt"])
def test_a_debug_file_by_link(ask, root, folder, build_id):
    program = compile_program(root / NAME[1:], build_id=build_id)
    debug = root / folder / "program.debug"
    split_off_debug_file(program, debug, link=True)
    assert counts(ask(program, "warm")) == {"warm": 1}
    compile_program(debug, build_id=build_id, source=SOURCE + "int more;")
    assert counts(ask(program, "warm")) == {None: 1}


@pytest.mark.parametrize("separate", [False, True])
def test_source_lines(write, program, root, separate):
    if separate:
        split_off_debug_file(program, root / "opt/program.debug", link=True)
    jumps = "".join(f"tip={program.address(name):#x} " for name in ("hot", "warm", "warm"))
    path = write(traced_ls(SYNC + jumps, maps=[program.mapping(NAME)]))
    rows = counts(run("targets", "--json", "--by", "symbol,line", "--sysroot", root, path).json)
    assert {(symbol, os.path.basename(line)): count for (symbol, line), count in rows.items()} == {
        ("hot", "program.c:2"): 1, ("warm", "program.c:3"): 2}


@pytest.mark.parametrize("moved, in_module", [(0, "probe"), (0x400000, None)])
def test_kallsyms_of_this_boot_or_another(write, moved, in_module):
    table = [(0, "T _text"), (0x100, "T __schedule"), (0x100, "T schedule"), (0x200, "D data")]
    lines = [f"{KERNEL_TEXT + moved + offset:x} {rest}\n" for offset, rest in table]
    kallsyms = write("".join([*lines, f"{MODULE:x} t probe\t[snd_hda]\n"]).encode(), "kallsyms")
    recording = Recording([cpu_clock("")]).kernel_map(KERNEL_TEXT)
    recording.kernel_map(MODULE, 0x1000, "/lib/snd-hda.ko.xz")
    recording.sample(KERNEL_TEXT + 0x1FF).sample(KERNEL_TEXT + 0x200).sample(MODULE + 8)
    output = run("samples", "--json", "--by", "dso,symbol", "--kallsyms", kallsyms,
                 write(recording), status=0).json
    assert counts(output) == {("[kernel.kallsyms]", "schedule"): 1, ("[kernel.kallsyms]", None): 1,
                              ("/lib/snd-hda.ko.xz", in_module): 1}


@pytest.mark.parametrize("saved", ["perf.data/kcore_dir", f".debug/.build-id/a1/{'a1' * 19}"])
def test_kallsyms_that_perf_saved(write, root, tmp_path, saved):
    recording = Recording([cpu_clock("")], layout="directory",
                          build_ids=[("[kernel.kallsyms]", b"\xa1" * 20)])
    path = write(recording.kernel_map(KERNEL_TEXT).sample(KERNEL_TEXT + 8), "perf.data")
    (tmp_path / saved).mkdir(parents=True)
    (tmp_path / saved / "kallsyms").write_text(f"{KERNEL_TEXT:x} T _text\n")
    assert counts(run("samples", "--json", "--by", "symbol", path, status=0).json) == {"_text": 1}


def test_a_module_is_named_where_only_an_mmap2_has_the_kernels_build_id(write, root, tmp_path):
    kallsyms = by_build_id(tmp_path / ".debug", b"\xa1" * 20, "/kallsyms")
    kallsyms.parent.mkdir(parents=True)
    kallsyms.write_text(f"{KERNEL_TEXT:x} T _text\n{MODULE:x} t probe\t[snd_hda]\n")
    recording = Recording([cpu_clock("")])
    for name, start, offset, build_id in [
            ("[kernel.kallsyms]_text", KERNEL_TEXT, KERNEL_TEXT, 0xA1),
            ("/lib/snd-hda.ko", MODULE, 0, 0xB2)]:
        recording.mmap2(name, start, 0x1000, offset, build_id=bytes([build_id] * 20), misc=KERNEL,
                        pid=-1, tid=0, time=0)
    output = run("samples", "--json", "--by", "symbol", write(recording.sample(MODULE + 8))).json
    assert counts(output) == {"probe": 1}


@pytest.mark.parametrize("text, complaint", [
    (b"0000000000000000 T _text\n", "kptr_restrict"), (b"1000 T _text\nhello\n", "offset 13"),
    (b"1000 T _text\r2000 T last\r", "not a line of")])
def test_useless_kallsyms(write, text, complaint):
    result = run("samples", "--kallsyms", write(text), write(sampled_ls()), status=2)
    assert complaint in result.stderr


@needs_perf
def test_agreement_with_perf_report(program, tmp_path):
    path = tmp_path / "perf.data"
    recorded = subprocess.run(["perf", "record", "-e", "cpu-clock:u", "-o", path, "sh", "-c",
                               f"{program.path} & {program.path}; wait"], capture_output=True)
    if recorded.returncode:
        pytest.skip(f"perf cannot record here: {recorded.stderr.decode()[:200]}")
    table = tool("perf", "report", "-i", path, "--stdio", "-n", "--sort", "dso,symbol")
    theirs = {symbol: int(count) for count, symbol
              in re.findall(r"% +(\d+) +program +\[\.\] (hot|warm|main)\b", table)}
    ours = counts(run("samples", "--json", "--by", "dso,symbol", path, status=0).json)
    assert {"hot", "warm"} <= theirs.keys()
    assert {symbol: ours.get((str(program.path), symbol)) for symbol in theirs} == theirs
