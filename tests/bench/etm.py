"""`report` on 100 MB of formatted ETMv4, beside a bare OpenCSD packet loop"""

import json
import random
import shutil

from fixtures.builder import LS, Recording
from fixtures.builder.coresight import coresight_ls, cs_etm, frames, legacy_id, tracer

from . import traces
from .harness import MB, Bench, Table, agree, at_least, cpu_count, execute, speed
from .memory import piped

REAL_RECORDING = traces.REAL_RECORDING.with_name("simpleperf-etm4-v0-unfiltered.data")
SIZE = 100 * MB
PERF_SIZE = 1 * MB
STREAMS = 4
OPENCSD_TARGET, PERF_TARGET = 0.9, 20


def real_trace() -> bytes | None:
    """The largest buffer of that recording. It is CPU 0's, and starts at a sync point."""
    if not REAL_RECORDING.exists():
        return None
    return max(traces.payloads(REAL_RECORDING.read_bytes()), key=len)


def synthetic_trace(cpu: int) -> bytes:
    """Mostly atoms, with an address for every fourth packet, and a sync point every 4 KiB."""
    choose = random.Random(cpu)
    packets = ["atoms=E", "atoms=NE", "atoms=EEN", "atoms=NEE", "atoms=ENN", "atoms=N",
               f"short={LS.start + 0x40}", f"short={LS.start + 0x1C0}"]
    periods = (f"async info context={LS.start},cid=288789 "
               + " ".join(choose.choices(packets, k=3200)) for _ in range(128))
    return frames((legacy_id(cpu), " ".join(periods)))


def repeated(units: list[bytes], size: int) -> tuple[Recording, list[bytes]]:
    """Each unit is one CPU's. Returns the payloads too."""
    recording = coresight_ls(None, cpus=STREAMS)
    rounds = -(-size // sum(map(len, units)))
    for _ in range(rounds):
        for cpu, unit in enumerate(units):
            recording.trace(unit, cpu=cpu)
        recording.finished_round()
    return recording, units * rounds


def bare_loop(bench: Bench, payloads: list[bytes]) -> tuple[float, int]:
    path = bench.scratch / "frames"
    path.write_bytes(b"".join(payloads))
    control, _, *idrs = tracer("etmv4", 0, cs_etm().config).registers
    numbers = [control, *idrs[:3], *map(legacy_id, range(STREAMS))]
    runs = [json.loads(execute([bench.program("opencsd_loop"), path, *map(str, numbers)]))
            for _ in range(bench.runs)]
    return min(each["seconds"] for each in runs), runs[0]["packets"]


def measure(bench: Bench, table: Table, name: str, units: list[bytes]) -> None:
    recording, payloads = repeated(units, bench.scaled(SIZE))
    size = sum(map(len, payloads))
    bare, packets = bare_loop(bench, payloads)
    table.row(name)
    table.row("  OpenCSD loop", speed(size, bare), "1.00x")
    with bench.written(recording) as path:
        trace = bench.report(path, "-j1")["trace"]
        agree("ptinspect and OpenCSD", sum(trace["packets"].values()), packets)
        ours = bench.seconds(bench.report_command(path, "-j1"))
        table.row("  ptinspect -j1", speed(size, ours), f"{bare / ours:.2f}x",
                  at_least(bare / ours, OPENCSD_TARGET))
        if (threads := min(cpu_count(), len(units))) > 1:
            agree("-j1 and more", bench.report(path, f"-j{threads}")["trace"], trace)
            seconds = bench.seconds(bench.report_command(path, f"-j{threads}"))
            table.row(f"  ptinspect -j{threads}", speed(size, seconds), f"{bare / seconds:.2f}x")
    if shutil.which("perf"):
        recording, payloads = repeated(units, PERF_SIZE)
        with bench.written(recording) as path:
            command = ["perf", "report", "-D", "-i", str(path)]
            if b"I_ASYNC" not in execute(command):
                table.row("  (this perf does not decode ETM)")
                return
            seconds = bench.seconds(command) * size / sum(map(len, payloads))
        table.row("  perf report -D", speed(size, seconds), f"{bare / seconds:.2f}x",
                  f"-j1 is {seconds / ours:.0f}x: {at_least(seconds / ours, PERF_TARGET)}")


def run(bench: Bench) -> None:
    if not bench.program("opencsd_loop").exists():
        print("  Skipped: this build has no OpenCSD.")
        return
    table = Table("trace", "speed", "to OpenCSD", "target", first_width=24)
    if real := real_trace():
        measure(bench, table, "real, repeated", [real])
    units = [synthetic_trace(cpu) for cpu in range(STREAMS)]
    measure(bench, table, f"synthetic, {STREAMS} CPUs", units)
    print()
    for size in (bench.scaled(SIZE) // 10, bench.scaled(SIZE) * 3):
        _, peak = piped(bench, repeated(units, size)[0].but(layout="pipe"))
        print(f"  Peak memory for {size / MB:.0f} MB through a pipe: {peak:.1f} MiB")
