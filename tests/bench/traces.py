"""Intel PT traces for the sections to use, and recordings that repeat them."""

import shutil
from typing import Any, Iterator

from fixtures.builder import Recording, traced_ls

from .harness import Bench, BenchError, execute, raw_options

# Half of perf's default buffer, which is when it wakes to write an AUXTRACE record.
UNIT_SIZE = 2 << 20
PSB = b"\x02\x82" * 8


def real_units(bench: Bench) -> Iterator[tuple[str, bytes]]:
    """The name of each Intel PT file of --trace, and its bytes, cut or repeated to about a unit."""
    for path in bench.real_traces("intel_pt"):
        folder = bench.scratch / "extracted"
        execute(bench.ptinspect("extract", "-o", folder, *raw_options(path), path))
        trace = b"".join(stream.read_bytes()[:UNIT_SIZE] for stream in sorted(folder.glob("*.pt")))
        shutil.rmtree(folder)
        # From a PSB to a PSB, so that the repeats join without damage.
        trace = trace[trace.find(PSB):trace.rfind(PSB, 0, UNIT_SIZE)]
        if not trace:
            raise BenchError(f"{path} has too little trace to repeat")
        unit = trace * (UNIT_SIZE // len(trace))
        # Padded with PADs, or the last record would get padding that the libraries do not see.
        yield path.name, unit + bytes(-len(unit) % 8)


def mix_names(bench: Bench) -> list[str]:
    return execute([bench.program("pt_mix")]).decode().split()


def mix(bench: Bench, name: str, size: int = UNIT_SIZE) -> bytes:
    return execute([bench.program("pt_mix"), name, str(size)])


def repeats_for(unit: bytes, size: int) -> int:
    return -(-size // len(unit))


def repeated(unit: bytes, repeats: int, streams: int = 1, **fields: Any) -> Recording:
    """An AUXTRACE record for each repeat, on each CPU in turn."""
    recording = traced_ls(None, exits=False, cpus=max(streams, 4), **fields)
    for index in range(repeats):
        recording.trace(unit, cpu=index % streams)
        if (index + 1) % streams == 0:
            recording.finished_round()
    return recording.exit().finished_round()
