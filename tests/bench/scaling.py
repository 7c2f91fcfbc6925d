"""`report -j1` on ten times the input, which should take ten times as long"""

from typing import Callable

from fixtures.builder import LIBC, LS_FILTER, Recording, traced_ls

from . import traces
from .harness import Bench, Table, agree

COUNT = 20_000
RECORD_SIZE = 256
PAGE_SIZE = 4096
# Twice the ideal allows for caches; quadratic growth would give 100.
LIMIT = 20


def small_records(bench: Bench, count: int) -> Recording:
    trace = traces.mix(bench, "tnt", count * RECORD_SIZE)
    return traced_ls(None, exits=False).trace(trace, piece=RECORD_SIZE).exit()


def mappings(bench: Bench, count: int) -> Recording:
    recording = traced_ls(filter=LS_FILTER, exits=False)
    for index in range(count):
        # Downwards, as the kernel places them: the worst order for a sorted array.
        recording.mmap2(f"/usr/lib/lib{index}.so", LIBC.start - (index + 1) * PAGE_SIZE, PAGE_SIZE,
                        inode=index + 1)
    return recording.exit()


def tasks(bench: Bench, count: int) -> Recording:
    recording = traced_ls(filter=LS_FILTER, exits=False)
    for pid in range(recording.pid + 1, recording.pid + 1 + count):
        recording.fork(pid=pid).comm(f"task{pid}", exec=True, pid=pid)
        recording.mmap2(LIBC.path, LIBC.start, LIBC.size, LIBC.offset, pid=pid)
    return recording.exit()


INPUTS: dict[str, tuple[str, Callable[[Bench, int], Recording]]] = {
    "small AUXTRACE records": ("AUXTRACE", small_records),
    "mappings": ("MMAP2", mappings),
    "tasks": ("FORK", tasks),
}


def seconds(bench: Bench, recording: Recording, record: str) -> float:
    with bench.written(recording) as path:
        agree(f"the {record} records written and read", len(recording.offsets(record)),
              bench.report(path)["records"][record])
        return bench.seconds(bench.report_command(path, "-j1"))


def run(bench: Bench) -> None:
    counts = bench.scaled(COUNT), 10 * bench.scaled(COUNT)
    table = Table("input", *(f"{count:,}" for count in counts), "ratio", "limit")
    for name, (record, make) in INPUTS.items():
        small, large = (seconds(bench, make(bench, count), record) for count in counts)
        table.row(name, f"{small * 1000:.1f} ms", f"{large * 1000:.1f} ms", f"{large / small:.1f}x",
                  f"{LIMIT}x " + ("met" if large / small <= LIMIT else "MISSED"))
