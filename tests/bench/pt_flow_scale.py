"""`flow -j1` on the same {SIZE} of synthetic Intel PT, from more tasks and from more code"""

import json
from typing import Any, Sequence

from fixtures.builder import Recording, traced_ls

from .harness import MB, Bench, Table, agree, at_most, execute
from .pt_flow import SLICE, Generated, generate

SIZE = 40 * MB
RECORD_SIZE = 2 << 20
PID = 1000
TASKS, TASKS_TARGET, MAX_MEBIBYTES = 700, 5, 300
FUNCTIONS, MORE_FUNCTIONS, FUNCTIONS_TARGET = 20_000, 200_000, 10


def in_turns(made: Generated, count: int, threads: bool = False) -> Recording:
    """So many processes, or threads of one, take turns on one CPU."""
    recording = traced_ls(None, pid=PID, maps=[made.code], exits=False)
    tasks: list[dict[str, Any]] = [{"pid": PID if threads else tid, "tid": tid}
                                   for tid in range(PID, PID + count)]
    for task in tasks[1:]:
        recording.fork(**task)
    for turn, time in enumerate(range(made.first, made.last + SLICE, SLICE)):
        recording.switch(out=True, time=time - 1, **tasks[(turn - 1) % count])
        recording.switch(time=time, **tasks[turn % count])
    for start in range(0, len(made.trace), RECORD_SIZE):
        recording.trace(made.trace[start:start + RECORD_SIZE])
    return recording.finished_round()


def measure(bench: Bench, made: Generated, recording: Recording,
            options: Sequence[str] = ()) -> tuple[float, float, Any]:
    """The time, the peak in MiB, and the answer."""
    with bench.written(recording) as path:
        command = bench.ptinspect("flow", "--json", "--top", str(TASKS + 1), "-j1", "--sysroot",
                                  bench.scratch, *options, path)
        output, peak = execute([bench.program("peak_memory"), *command]).splitlines()
        result = json.loads(output)
        agree("the instructions that were followed and those that ran", result["total"],
              made.instructions)
        return bench.seconds(command), int(peak) / 1024, result


def run(bench: Bench) -> None:
    if "+zydis" not in execute(bench.ptinspect("--version")).decode():
        print("  This build has no Zydis.")
        return
    table = Table("input", "time", "peak", "to the first", "target", "memory", first_width=36)
    made = generate(bench, FUNCTIONS, bench.scaled(SIZE))
    one, peak, _ = measure(bench, made, in_turns(made, 1))
    table.row(f"1 process, {FUNCTIONS:,} functions", f"{one:.3f} s", f"{peak:.0f} MiB")
    count = min(TASKS, (made.last - made.first) // SLICE)
    for name, threads in (("processes", False), ("threads", True)):
        options = ["--by", "tid"] if threads else []
        seconds, peak, result = measure(bench, made, in_turns(made, count, threads), options)
        if threads:
            # Instructions that cannot be placed on one side of a switch have a row of their own.
            agree("the rows and the threads",
                  sum(row["tid"] is not None for row in result["rows"]), count)
        table.row(" ".join([str(count), name, *options]), f"{seconds:.3f} s", f"{peak:.0f} MiB",
                  f"{seconds / one:.3g}x", at_most(seconds / one, TASKS_TARGET),
                  f"{MAX_MEBIBYTES} MiB " + ("met" if peak <= MAX_MEBIBYTES else "MISSED"))
    made = generate(bench, MORE_FUNCTIONS, bench.scaled(SIZE))
    seconds, peak, _ = measure(bench, made, in_turns(made, 1))
    table.row(f"1 process, {MORE_FUNCTIONS:,} functions", f"{seconds:.3f} s", f"{peak:.0f} MiB",
              f"{seconds / one:.3g}x", at_most(seconds / one, FUNCTIONS_TARGET))
