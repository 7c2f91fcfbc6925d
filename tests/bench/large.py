"""day-long recordings and large machines: one run each, for its time, peak memory and answer"""

import json
import time
from typing import Any, Callable, NamedTuple

from fixtures.builder import Recording, large

from .harness import Bench, Table, agree, execute


class Case(NamedTuple):
    things: str
    size: int
    make: Callable[[int], Recording]
    command: str
    is_right: Callable[[Any, int], bool]
    seconds: float
    mebibytes: int


CASES = [
    Case("remappings", 1_400_000, large.jit_then_exec, "samples {file} --by comm,dso",
         lambda result, _: [result["rows"][0][key] for key in ("comm", "dso", "samples")]
         == ["second", "/second", large.LATE_SAMPLES], 3, 300),
    Case("mappings", 4_300_000, lambda count: large.jit_then_exec(count, pages=count),
         "report {file}", lambda result, count: int(result["records"]["MMAP2"]) > count, 5, 300),
    Case("processes", 540_000, large.build, "report {file}",
         lambda result, _: result["verdict"] == "ok" and bool(result["filters"][0]["mappings"]),
         5, 300),
    Case("build-ids", 40_000, large.build_ids, "report {file} --redact",
         lambda result, count: len(result["host"]["build_ids"]) == count, 1, 100),
    Case("BTF objects", 130_000, large.bpf_programs, "bpf {file}",
         lambda result, count: len(result["btf"]) == count, 3, 600),
    Case("small records", 1_000_000, lambda count: large.streams(8, max(1, count // 8)),
         "extract {file} -o {scratch}/streams", lambda result, _: len(result["files"]) == 8, 1, 64),
    Case("streams", 30_000, large.streams, "diff {file} {file}",
         lambda result, count: len(result["b"]["trace"]["streams"]) == count, 3, 400),
]


def run(bench: Bench) -> None:
    table = Table("input", "command", "time", "peak", "target", first_width=24)
    for case in CASES:
        count = bench.scaled(case.size)
        with bench.written(case.make(count)) as path:
            words = [word.format(file=path, scratch=bench.scratch) for word in case.command.split()]
            start = time.perf_counter()
            output = execute([bench.program("peak_memory"), *bench.ptinspect(*words, "--json")])
            seconds = time.perf_counter() - start
        result, peak = output.splitlines()
        agree(f"the answer for {case.things} and the truth",
              case.is_right(json.loads(result), count), True)
        mebibytes = int(peak) / 1024
        met = seconds <= case.seconds and mebibytes <= case.mebibytes
        table.row(f"{count:,} {case.things}", words[0], f"{seconds:.2f} s", f"{mebibytes:.0f} MiB",
                  f"{case.seconds} s, {case.mebibytes} MiB " + ("met" if met else "MISSED"))
