"""Names that no ordinary symbol table holds."""

import lzma
import re
import struct
from pathlib import Path

import pytest

from fixtures.builder import KERNEL_TEXT, SYNC, Mapping, Recording, cpu_clock, sampled_ls, traced_ls
from harness import alarms, finding_ids, needs_libipt, needs_program, report, run
from programs import compile_program, counts, tool

pytestmark = [needs_program(name) for name in ("cc", "nm", "readelf", "objcopy", "objdump")]

NAME = "/opt/program"
BASE = 0x70000000
JIT = Mapping("//anon", BASE, 0x10000, 0)
CALLER = """
void one(void), two(void), taken(void);
static void chosen(void) {}
static void (*pick(void))(void) { return chosen; }
__attribute__((visibility("hidden"))) void picked(void) __attribute__((ifunc("pick")));
void *calls(void) { one(); two(); taken(); picked(); return taken; }
"""


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "root/opt").mkdir(parents=True)
    return tmp_path / "root"


@pytest.fixture
def names(write, root):
    """The symbol at each address, through a sample in a thread of its own."""
    def names(recording, *addresses):
        for index, address in enumerate(addresses):
            recording.sample(address, tid=index + 1)
        output = run("samples", "--json", "--by", "tid,symbol", "--sysroot", root,
                     write(recording), status=0).json
        return [symbol for _, symbol in sorted(counts(output))]
    return names


def built(compiler, objdump, *flags, stubs=4):
    tools = [needs_program(compiler), needs_program(objdump)]
    return pytest.param([compiler, *flags], objdump, stubs, id=" ".join([compiler, *flags]),
                        marks=tools)


X86 = ("x86_64-linux-gnu-gcc", "x86_64-linux-gnu-objdump")
ARM64 = ("aarch64-linux-gnu-gcc", "aarch64-linux-gnu-objdump")


@pytest.mark.parametrize("compiler, objdump, stubs", [
    built(*X86), built(*X86, "-Wl,-z,now"), built(*X86, "-fcf-protection", "-Wl,-z,ibtplt"),
    built(*X86, "-m32", stubs=3), built(*X86, "-m32", "-fcf-protection", "-Wl,-z,ibtplt", stubs=3),
    built(*ARM64), built(*ARM64, "-mbranch-protection=standard", "-Wl,-z,pac-plt")])
def test_plt_stubs_are_those_that_objdump_sees(names, root, compiler, objdump, stubs):
    library = root / NAME[1:]
    tool(*compiler, "-shared", "-nostdlib", "-fPIC", "-x", "c", "-", "-o", library, input=CALLER)
    labels = re.findall(r"^(\w+) <(\S+@plt)> \(File Offset: (\w+)\):",
                        tool(objdump, "-dF", library), re.MULTILINE)
    theirs = {BASE + int(offset, 16) + inside: re.sub(r"\*ABS\*.*@", "picked@", name)
              for _, name, offset in labels if "." not in name for inside in (0, 4)}
    assert len(set(theirs.values())) >= stubs
    ours = names(sampled_ls(0, maps=[Mapping(NAME, BASE, 0x10000, 0)]), *theirs)
    assert ours == list(theirs.values())


def test_minidebuginfo(names, root, tmp_path):
    program = compile_program(root / NAME[1:])
    tool("objcopy", "-S", "--keep-symbol=warm", program.path, tmp_path / "mini")
    packed = lzma.compress((tmp_path / "mini").read_bytes())
    for contents, expected in (packed, "warm"), (packed[:-40], None), (lzma.compress(b"x"), None):
        (tmp_path / "mini.xz").write_bytes(contents)
        tool("objcopy", "-S", "-R", ".gnu_debugdata", program.path)
        tool("objcopy", f"--add-section=.gnu_debugdata={tmp_path}/mini.xz", program.path)
        recording = sampled_ls(0, maps=[program.mapping(NAME)])
        assert names(recording, program.address("warm"), program.address("hot")) == [expected, None]


@needs_libipt
def test_lines_of_a_unit_that_gives_no_ranges(write, root, tmp_path):
    program = compile_program(root / NAME[1:])
    tool("objcopy", f"--dump-section=.debug_abbrev={tmp_path}/abbrev", program.path)
    table = (tmp_path / "abbrev").read_bytes()
    # The unit's comp_dir is followed by low_pc, which becomes an entry_pc.
    changed, count = re.subn(rb"(\x1b[\x0e\x1f])\x11\x01", b"\\1\x52\x01", table)
    changed = re.sub(rb"(\x52\x01)\x12", b"\\1\x0b", changed)
    assert count == 1
    (tmp_path / "abbrev").write_bytes(changed)
    tool("objcopy", f"--update-section=.debug_abbrev={tmp_path}/abbrev", program.path)
    path = write(traced_ls(SYNC + f"tip={program.address('warm'):#x}",
                           maps=[program.mapping(NAME)]))
    line, = counts(run("targets", "--json", "--by", "line", "--sysroot", root, path).json)
    assert line.endswith("program.c:3")


def variant(compiler, *flags, other=()):
    return pytest.param([compiler, *flags], other, id=" ".join([compiler, *flags, *other]),
                        marks=[needs_program(compiler), needs_program("addr2line")])


@pytest.mark.parametrize("compiler, other", [
    *(variant("cc", f"-gdwarf-{version}") for version in (2, 3, 4, 5)),
    variant("cc", "-gdwarf-5", other=["-gdwarf-4"]), variant("cc", "-gdwarf-4", "-gdwarf64"),
    variant("cc", "-gz=zlib"), variant("cc", "-gz=zlib-gnu"), variant("cc", "-gsplit-dwarf"),
    variant("cc", "-gdwarf-4", "-fdebug-types-section"), variant(X86[0], "-m32"),
    variant("clang", "-gdwarf-4"), variant("clang", "-gdwarf-5"),
    variant(ARM64[0], "-mbig-endian")])
def test_lines_are_those_that_addr2line_gives(write, root, tmp_path, compiler, other):
    library = root / NAME[1:]
    for name, flags in ("one", ()), ("two", other):
        (tmp_path / f"{name}.c").write_text(
            f"struct pair {{ int a, b; }};\nint {name}(struct pair *p)\n{{\n"
            "p->a++;\np->b++;\nreturn p->a;\n}\n")
        tool(*compiler, "-g", *flags, "-fPIC", "-c", f"{name}.c", cwd=tmp_path)
    tool(*compiler, "-shared", "-nostdlib", "one.o", "two.o", "-o", library, cwd=tmp_path)
    start, offset, size = (int(field, 16) for field in re.search(
        r"\.text +PROGBITS +(\w+) (\w+) (\w+)", tool("readelf", "-SW", library)).groups())
    theirs = tool("addr2line", "-e", library, *map(hex, range(start, start + size))).split()
    recording = sampled_ls(0, maps=[Mapping(NAME, BASE, 0x10000, 0)])
    for index in range(size):
        recording.sample(BASE + offset + index, tid=index + 1)
    output = run("samples", "--json", "--by", "tid,line", "--sysroot", root, write(recording),
                 status=0).json
    ours = [line for _, line in sorted(counts(output))]
    assert {f"{tmp_path}/one.c:4", f"{tmp_path}/two.c:6"} <= set(ours)
    assert ours == [None if line.endswith((":?", ":0")) else line for line in theirs]


def test_lines_of_dwarf_5_need_no_units(write, root):
    program = compile_program(root / NAME[1:], options=["-gdwarf-5"])
    tool("objcopy", "-R", ".debug_info", "-R", ".debug_abbrev", program.path)
    path = write(sampled_ls(0, maps=[program.mapping(NAME)]).sample(program.address("warm")))
    line, = counts(run("samples", "--json", "--by", "line", "--sysroot", root, path).json)
    assert line == f"{root}/opt/program.c:3"


def test_each_jit_has_its_own_map(write, root):
    (root / "tmp").mkdir()
    recording = sampled_ls(0, maps=[JIT]).mmap2(*JIT[:4], pid=0x7FFFFFF0)
    recording.mmap2(*JIT[:4], pid=0x7FFFFFF1)
    (root / f"tmp/perf-{recording.pid}.map").write_text(
        f"{BASE:x} 20 stale\nnonsense\n0x{BASE:x} 0x20 JS:*f /a/@b/c.js:1\r\n{BASE + 64:x} 8")
    (root / f"tmp/perf-{0x7FFFFFF0}.map").write_text(f"{BASE:x} 20 other\n")
    recording.sample(BASE + 31).sample(BASE + 32).sample(BASE, pid=0x7FFFFFF0)
    ask = ("samples", "--json", "--by", "symbol", "--sysroot", root)
    output = run(*ask, write(recording), status=0).json
    assert counts(output) == {"JS:*f /a/@b/c.js:1": 1, None: 1, "other": 1}
    assert finding_ids(output) == set()
    unnamed = run(*ask, write(recording.sample(BASE, pid=0x7FFFFFF1))).json
    assert finding_ids(unnamed) == {"jit-code"}


def varint(number):
    return bytes([number & 127 | 128]) + varint(number >> 7) if number > 127 else bytes([number])


def message(*fields):
    return b"".join(varint(key << 3) + varint(value) if isinstance(value, int)
                    else varint(key << 3 | 2) + varint(len(value)) + value for key, value in fields)


def sized(data):
    return struct.pack("<I", len(data)) + data


SYMBOL = struct.pack("<IQI", 1, 0x5100, 0x20)
OLD_FILE = NAME.encode() + b"\0" + struct.pack("<IQ", 2, 0x5000) + SYMBOL + b"work\0"
EMBEDDED = {
    "old FILE": (128, sized(OLD_FILE)),
    "FILE": (128, sized(OLD_FILE + struct.pack("<Q", 0x1000))),
    "FILE2": (132, sized(message((1, NAME.encode()), (2, 2), (3, 0x5040),
                                 (4, message((1, 0x5100), (2, 0x20), (3, b"work"))),
                                 (6, message((1, 0x1040)))))),
    "hiperf": (192, struct.pack("<I", 1) + sized(NAME.encode() + b"\0")
               + struct.pack("<IQQ", 3, 0x5000, 0x1000) + sized(b"\0") + SYMBOL + sized(b"work\0")),
}


@pytest.mark.parametrize("feature, contents", EMBEDDED.values(), ids=EMBEDDED)
def test_embedded_symbols(names, feature, contents):
    def recording(data):
        return sampled_ls(0, maps=[Mapping(NAME, BASE, 0x1000, 0x1000)]).feature(feature, data)

    addresses = [BASE + offset for offset in (0xFF, 0x100, 0x11F, 0x120)]
    assert names(recording(contents), *addresses) == [None, "work", "work", None]
    assert names(recording(contents[:-2]), *addresses) == [None] * 4


def test_the_running_kernel_only_if_it_is_the_recorded_build(names):
    notes = Path("/sys/kernel/notes")
    build = notes.exists() and re.search(rb"\x03\0\0\0GNU\0(.{20})", notes.read_bytes(), re.DOTALL)
    table = Path("/proc/kallsyms").read_text() if build else ""
    text, schedule = (re.search(rf"^(ffff\w+) T {name}$", table, re.MULTILINE)
                      for name in ("_text", "schedule"))
    if not text or not schedule:
        pytest.skip("the running kernel's addresses cannot be seen")
    address = KERNEL_TEXT + int(schedule[1], 16) - int(text[1], 16)
    for build_id, expected in (build[1], "schedule"), (b"\xa1" * 20, None):
        recording = Recording([cpu_clock("")], build_ids=[("[kernel.kallsyms]", build_id)])
        assert names(recording.kernel_map(KERNEL_TEXT, 0x8000000), address) == [expected]


def test_hiperf_writes_its_command_line_as_one_string(write):
    output = report(write(sampled_ls().feature("CMDLINE", sized(b"hiperf record  -d 1\0"))))
    assert output["host"]["cmdline"] == ["hiperf", "record", "-d", "1"]
    assert not alarms(output)
