"""A small program, compiled during a test, for the commands that name code."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from fixtures.builder import Mapping

SOURCE = """\
volatile unsigned long sink;
__attribute__((noinline)) void hot(long n) { while (n--) sink += n; }
__attribute__((noinline)) static void warm(long n) { while (n--) sink ^= n; }
void method(void) __asm__("_ZN5shape4areaEi");
void method(void) { sink = 1; }
void rusty(void) __asm__("_ZN4core3ptr13drop$LT$T$GT$17h0123456789abcdefE");
void rusty(void) { sink = 2; }
int main(void) { hot(90000000); warm(30000000); return 0; }
"""
LOAD_ADDRESS = 0x560000000000


def tool(*command, **options):
    return subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True,
                          **options).stdout


@dataclass
class Program:
    path: Path
    build_id: bytes
    symbols: dict
    code: tuple  # the offset, address and size of the executable segment
    base: int

    def mapping(self, name=None):
        offset, address, size = self.code
        return Mapping(name or str(self.path), self.base + address, size, offset)

    def address(self, symbol):
        return self.base + self.symbols[symbol]


def compile_program(path, *, pie=True, build_id=True, source=SOURCE, options=()):
    path.parent.mkdir(parents=True, exist_ok=True)
    (path.parent / "program.c").write_text(source)
    tool("cc", "-g", "-O0", *(["-fPIE", "-pie"] if pie else ["-no-pie"]),
         f"-Wl,--build-id={'sha1' if build_id else 'none'}", *options, "program.c", "-o", path,
         cwd=path.parent)
    headers = tool("readelf", "-Wln", path, env={"LC_ALL": "C", "PATH": "/usr/bin:/bin"})
    identifier = re.search(r"Build ID: (\w+)", headers)
    code = re.search(r"LOAD +(\w+) (\w+) \w+ (\w+) \w+ R E", headers)
    symbols = {name: int(address, 16) for address, _, name
               in map(str.split, tool("nm", "--defined-only", path).splitlines())}
    return Program(path, bytes.fromhex(identifier[1] if identifier else ""), symbols,
                   tuple(int(field, 16) for field in code.groups()), LOAD_ADDRESS if pie else 0)


def counts(output):
    """The rows of `samples` or `targets`, from the key or tuple of keys to the count."""
    after_count = ("period", "offset_count", "offsets")
    rows = [tuple(value for key, value in row.items() if key not in after_count)
            for row in output["rows"]]
    table = {row[0] if len(row) == 2 else row[:-1]: row[-1] for row in rows}
    assert len(table) == len(rows)
    return table
