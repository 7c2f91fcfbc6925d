"""`flow` on {SIZE} of Intel PT, against libipt's block decoder with a warm section cache

A bare buffer NAME.pt of --trace is followed if NAME.maps lies beside it. Its files are looked up
in a folder named code there or, without one, on this machine. A perf.data of --trace is timed
beside `perf script --itrace=e`. The folders root and buildid beside it are its sysroot and its
build-id cache.
"""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Sequence

from fixtures.builder import Mapping, Recording, traced_ls
from fixtures.builder.records import START_TIME

from . import traces
from .harness import (MB, Bench, BenchError, Table, agree, at_least, at_most, cpu_count, execute,
                      speed)

SIZE = 200 * MB
REAL_TARGET, PER_CPU_TARGET = 20, 10
CPUS = 4
SLICE = 250_000  # nanoseconds between context switches
PIDS = (100, 200)
FUNCTIONS = 500  # 20,000 instructions, as many as a run of the mruby interpreter reaches
# To perf, by a word in the file's name. Following is faster the more a program repeats itself.
PERF_TARGETS = {"tour": 30, "python": 20, "node": 6}
LAST_TARGET = 2  # the time of --last, at most, to that of plain following
# libipt also counts the code that follows the last packet before an overflow or the end.
TOLERANCE = 1e-3


def libipt(bench: Bench, unit: bytes, root: Path, maps: Sequence[Mapping]) -> Any:
    """None in a build without libipt."""
    program = bench.program("libipt_blocks")
    if not program.exists():
        return None
    sections = [str(word) for each in maps
                for word in (root / each.path[1:], each.offset, each.size, each.start)]
    return json.loads(execute([program, str(bench.runs), *sections], stdin=unit))


def measure(bench: Bench, table: Table, arguments: Sequence[str | Path], size: int, repeats: int,
            yardstick: Any, target: int) -> int:
    """Returns the instructions of one repeat."""
    results = []
    if yardstick:
        table.row("  libipt", speed(size, yardstick["seconds"] * repeats))
    for threads in sorted({1, cpu_count()}):
        command = bench.ptinspect("flow", "--json", f"-j{threads}", *arguments)
        results.append(json.loads(execute(command)))
        seconds = bench.seconds(command)
        cells = [f"  ptinspect -j{threads}", speed(size, seconds)]
        if yardstick:
            ratio = yardstick["seconds"] * repeats / seconds
            cells += [f"{ratio:.3g}x", at_least(ratio, target) if threads == 1 else ""]
        table.row(*cells)
    agree("the results on one thread and on several", results[0], results[-1])
    total: int = results[0]["total"] // repeats
    if yardstick and abs(total - yardstick["instructions"]) > TOLERANCE * total:
        raise BenchError(f"we follow {total} instructions, and libipt {yardstick['instructions']}")
    return total


def read_maps(path: Path) -> list[Mapping]:
    lines = [line.split(maxsplit=5) for line in path.read_text().splitlines()]
    return [Mapping(words[5], start, end - start, int(words[2], 16))
            for words in lines if len(words) == 6 and "x" in words[1] and words[5][0] == "/"
            for start, end in [[int(bound, 16) for bound in words[0].split("-")]]]


def run_real(bench: Bench, table: Table, path: Path) -> None:
    maps = path.with_suffix(".maps")
    root = path.parent / "code" if (path.parent / "code").is_dir() else Path("/")
    unit = path.read_bytes()
    repeats = traces.repeats_for(unit, bench.scaled(SIZE))
    repeated = bench.scratch / "repeated.pt"
    repeated.write_bytes(unit * repeats)
    table.row(f"{path.name}, repeated")
    measure(bench, table, ["--raw", "pt", "--maps", maps, "--sysroot", root, repeated],
            repeats * len(unit), repeats, libipt(bench, unit, root, read_maps(maps)), REAL_TARGET)
    repeated.unlink()


def per_cpu(unit: bytes, repeats: int, code: Mapping, first: int, last: int) -> Recording:
    """Two processes take turns on each CPU. Each repeat starts the clock anew."""
    recording = traced_ls(None, pid=PIDS[0], maps=[code], exits=False, cpus=CPUS)
    recording.fork(pid=PIDS[1])
    for cpu in range(CPUS):
        for turn, time in enumerate(range(first, last + SLICE, SLICE)):
            recording.switch(out=True, pid=PIDS[turn % 2], cpu=cpu, time=time - 1)
            recording.switch(pid=PIDS[1 - turn % 2], cpu=cpu, time=time)
    for index in range(repeats):
        recording.trace(unit, cpu=index % CPUS)
    return recording.finished_round()


@dataclass(frozen=True)
class Generated:
    """A generated program in the scratch folder, and a trace of it that pauses at each SLICE."""
    code: Mapping
    trace: bytes
    first: int
    last: int
    instructions: int


def generate(bench: Bench, functions: int, size: int) -> Generated:
    code_path, trace_path = bench.scratch / f"program{functions}", bench.scratch / "program.pt"
    first = (START_TIME // SLICE + 4) * SLICE
    made = json.loads(execute([bench.program("pt_program"), str(size), str(first), str(SLICE),
                               str(functions), code_path, trace_path]))
    return Generated(Mapping(f"/{code_path.name}", made["start"], code_path.stat().st_size, 0),
                     trace_path.read_bytes(), first, made["last_tsc"], made["instructions"])


def run_per_cpu(bench: Bench, table: Table) -> None:
    made = generate(bench, FUNCTIONS, traces.UNIT_SIZE)
    unit, code = made.trace, made.code
    repeats = traces.repeats_for(unit, bench.scaled(SIZE))
    table.row("synthetic, per CPU, timed, compressed")
    with bench.written(per_cpu(unit, repeats, code, made.first, made.last)) as path:
        total = measure(bench, table, ["--by", "pid,dso", "--sysroot", bench.scratch, path],
                        repeats * len(unit), repeats, libipt(bench, unit, bench.scratch, [code]),
                        PER_CPU_TARGET)
    agree("the instructions that were followed and those that ran", total, made.instructions)


def run_recording(bench: Bench, table: Table, path: Path) -> None:
    root, cache = path.parent / "root", path.parent / "buildid"
    flow = bench.ptinspect("flow", "-j1", "--sysroot", root, "--buildid-dir", cache, path)
    commands = [flow, [*flow, "--last", "5"]]
    if shutil.which("perf"):
        commands.append(["perf", "--buildid-dir", cache.resolve(), "script", "--force", "-i", path,
                         "--symfs", root, "--itrace=e"])
    plain, last, *perf = bench.seconds_in_turn(commands)
    target = next((ratio for word, ratio in PERF_TARGETS.items() if word in path.name), None)
    table.row(path.name, f"{plain:.3f} s")
    for seconds in perf:
        table.row("  perf script --itrace=e", f"{seconds:.3f} s", f"{seconds / plain:.3g}x",
                  at_least(seconds / plain, target) if target else "")
    table.row("  --last 5", f"{last:.3f} s", f"{last / plain:.3g}x",
              at_most(last / plain, LAST_TARGET))


def run(bench: Bench) -> None:
    if "+zydis" not in execute(bench.ptinspect("--version")).decode():
        print("  This build has no Zydis.")
        return
    table = Table("trace", "speed", "to libipt", "target", first_width=40)
    for path in bench.given_traces:
        if path.suffix == ".pt" and path.with_suffix(".maps").is_file():
            run_real(bench, table, path)
    run_per_cpu(bench, table)
    if recordings := [path for path in bench.real_traces("intel_pt") if path.suffix != ".pt"]:
        print()
        table = Table("recording", "time", "to flow -j1", "target", first_width=40)
        for path in recordings:
            run_recording(bench, table, path)
