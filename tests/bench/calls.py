"""`calls` on one thread, against `flow` and against perf script --call-trace, which runs once

The binaries of a perf.data of --trace are looked up in the folders root and buildid beside it.
The synthetic programs are a recursion 10,000 deep, and an interpreter that only makes tail calls.
"""

import json
import random
import shutil
import struct
import time
from pathlib import Path
from typing import Sequence

from fixtures.builder import SYNC, Mapping, pt, traced_ls
from fixtures.builder.elf import Program, Symbol

from . import traces
from .harness import MB, Bench, Table, agree, at_least, at_most, execute

SIZE = 20 * MB
MOST_TO_FLOW, LEAST_TO_PERF = 4, 20
DEPTH, HANDLERS = 10_000, 200
APP = Mapping("/app", 0x401000, 0x2000, 0x1000)


def perf_seconds(path: Path, root: Path, cache: Path) -> float:
    start = time.perf_counter()
    execute(["perf", "--buildid-dir", cache.resolve(), "script", "--call-trace", "--symfs", root,
             "-f", "-i", path], keep_output=False)
    return time.perf_counter() - start


def measure(bench: Bench, table: Table, name: str, arguments: Sequence[str | Path],
            perf: float | None = None) -> None:
    commands = [bench.ptinspect(command, "-j1", *arguments) for command in ("calls", "flow")]
    agree("the instructions of calls and of flow",
          *(json.loads(execute([*each, "--json", "--top", "1"]))["total"] for each in commands))
    calls, flow = bench.seconds_in_turn(commands)
    cells = [f"{calls:.2f} s", f"{calls / flow:.1f}x",
             at_most(calls / flow, MOST_TO_FLOW)]
    if perf:
        cells += [f"{perf / calls:.0f}x", at_least(perf / calls, LEAST_TO_PERF)]
    table.row(name, *cells)


def recursion() -> tuple[Program, str]:
    """main: call deep; syscall.  deep: jz out; call deep; out: ret."""
    code = bytes.fromhex("e802000000 0f05 7405 e8f9ffffff c3")
    main, out = APP.start, APP.start + 14
    return (Program(code=code, symbols=[Symbol("main", 0x1000, 7), Symbol("deep", 0x1007, 8)]),
            f"tip.pge={main} tnt=00000*{DEPTH // 5} tnt=1 tip={out}*{DEPTH} tip={main + 5} tip.pgd")


def interpreter() -> tuple[Program, str]:
    """Each handler is four instructions, and then jumps through a register to the next one."""
    rng = random.Random(0)
    code = struct.pack("16s", bytes.fromhex("90909090 ffe0")) * HANDLERS
    symbols = [Symbol(f"op{index}", 0x1000 + 16 * index, 16) for index in range(HANDLERS)]
    jumps = " ".join(f"tip={APP.start + 16 * rng.randrange(HANDLERS)},1" for _ in range(10_000))
    return (Program(code=code, symbols=symbols),
            f"tip.pge={APP.start} {jumps} tip={APP.start + 16} fup={APP.start + 16} tip.pgd")


def run(bench: Bench) -> None:
    if "+zydis" not in execute(bench.ptinspect("--version")).decode():
        print("  This build has no Zydis.")
        return
    table = Table("trace", "calls", "time to flow", "at most", "speed to perf", "at least")
    for path in bench.real_traces("intel_pt", "etmv4", "ete"):
        root, cache = path.parent / "root", path.parent / "buildid"
        if root.is_dir() and path.suffix != ".pt":
            measure(bench, table, path.name, [path, "--sysroot", root, "--buildid-dir", cache],
                    perf_seconds(path, root, cache) if shutil.which("perf") else None)
    for make in recursion, interpreter:
        program, words = make()
        unit = pt(SYNC + words)
        (bench.scratch / "app").write_bytes(bytes(program))
        recording = traced_ls(unit * traces.repeats_for(unit, bench.scaled(SIZE)), maps=[APP],
                              per_thread=True)
        with bench.written(recording) as path:
            measure(bench, table, make.__name__, [path, "--sysroot", bench.scratch])
