"""`flow` on {SIZE} of synthetic ETMv4, beside a bare OpenCSD instruction loop"""

import json
import random
import struct
from typing import Iterator

from fixtures.builder import LS
from fixtures.builder.coresight import atoms, etm
from fixtures.builder.elf import EM_AARCH64, Program

from .etm import REGISTERS, STREAMS, Source, bare_loop, repeated, shared_sink
from .harness import MB, Bench, Table, agree, at_least, cpu_count, execute, speed

SIZE = 5 * MB
TARGET = 10
BLOCKS, BRANCHES, SYNC_PERIOD = 3000, 200_000, 5000
NOP, B_NE, BR = 0xD503201F, 0x54000001, 0xD61F0000


class Code:
    """Blocks of one to nine A64 instructions. Every eighth, and the last, ends indirectly."""

    def __init__(self) -> None:
        choose = random.Random(0)
        self.starts = [0]
        for _ in range(BLOCKS):
            self.starts.append(self.starts[-1] + choose.randint(1, 9))
        self.targets = [None if block % 8 == 7 or block == BLOCKS - 1 else choose.randrange(BLOCKS)
                        for block in range(BLOCKS)]

    def __bytes__(self) -> bytes:
        opcodes = [NOP] * self.starts[-1]
        for end, target in zip(self.starts[1:], self.targets):
            opcodes[end - 1] = (BR if target is None
                                else B_NE | (self.starts[target] - end + 1) % (1 << 19) << 5)
        return struct.pack(f"<{len(opcodes)}I", *opcodes)

    def walk(self) -> Iterator[bytes]:
        """The packets of a random walk."""
        choose = random.Random(1)
        block, pattern = 0, ""
        for branch in range(BRANCHES):
            if branch % SYNC_PERIOD == 0:
                yield etm(f"async info on context={LS.start + 4 * self.starts[block]},cid=288789")
            target = self.targets[block]
            taken = target is None or choose.random() < 0.5
            pattern += "NE"[taken]
            if target is None or len(pattern) == 3 or (branch + 1) % SYNC_PERIOD == 0:
                yield atoms(pattern)
                pattern = ""
            if target is None:
                block = choose.randrange(BLOCKS)
                yield b"\x9a" + etm(f"address={LS.start + 4 * self.starts[block]}")[1:5]
            else:
                block = target if taken else block + 1


def run(bench: Bench) -> None:
    if not bench.program("opencsd_loop").exists():
        print("  Skipped: this build has no OpenCSD.")
        return
    code = Code()
    source = Source("synthetic", b"".join(code.walk()), REGISTERS)
    (bench.scratch / "code").write_bytes(bytes(code))
    binary = bench.scratch / LS.path[1:]
    binary.parent.mkdir(parents=True)
    binary.write_bytes(bytes(Program(LS.offset, LS.size, entry=LS.offset, machine=EM_AARCH64,
                                     code=bytes(code))))
    table = Table("trace", "speed", "to OpenCSD", "target")
    for raw, unit in (True, source.trace), (False, shared_sink(source.trace)):
        recording, count = repeated(source, unit, raw, bench.scaled(SIZE))
        bare, instructions = bare_loop(bench, source, unit * count, raw,
                                       "--code", str(bench.scratch / "code"), str(LS.start))
        table.row("raw" if raw else "formatted")
        table.row("  OpenCSD loop", speed(count * len(unit), bare), "1.00x")
        with bench.written(recording) as path:
            for threads in sorted({1, min(cpu_count(), STREAMS)}):
                command = bench.ptinspect("flow", "--json", f"-j{threads}", "--sysroot",
                                          bench.scratch, path)
                agree("ptinspect and OpenCSD", json.loads(execute(command))["total"], instructions)
                seconds = bench.seconds(command)
                table.row(f"  flow -j{threads}", speed(count * len(unit), seconds),
                          f"{bare / seconds:.2f}x",
                          at_least(bare / seconds, TARGET) if threads == 1 else "")
