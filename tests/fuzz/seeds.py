"""Fills a fuzz target's corpus from the fixtures: python3 -m tests.fuzz.seeds TARGET DIR"""

import hashlib
import sys
from pathlib import Path
from typing import Iterator

from fixtures import cases, pair
from fixtures.builder import Recording
from fixtures.builder.records import TYPES


def sources() -> Iterator[cases.Source]:
    yield from (pair.host(), pair.container())
    yield from (case.recording() for case in cases.all_cases().values() if case.recording)
    yield from sorted(cases.RECORDED.iterdir())


def recordings() -> Iterator[bytes]:
    for source in sources():
        if isinstance(source, Path):
            yield (source / "data" if source.is_dir() else source).read_bytes()
        elif isinstance(source, bytes) or source.layout != "directory":
            yield bytes(source)


def pt_traces() -> Iterator[bytes]:
    for source in sources():
        if isinstance(source, Recording) and source.events[0].name.startswith("intel_pt"):
            yield from (entry.payload for entry in source.entries
                        if entry.type == TYPES["AUXTRACE"])


def seeds(target: str) -> Iterator[bytes]:
    """A target that neither a module of cases nor this file knows gets whole recordings."""
    makers = [module.SEEDS[target] for module in cases.modules()
              if target in getattr(module, "SEEDS", {})]
    if target == "pt":
        makers.append(pt_traces)
    elif target == "reader" or not makers:
        makers.append(recordings)
    for make in makers:
        yield from make()


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    directory = Path(sys.argv[2])
    directory.mkdir(parents=True, exist_ok=True)
    for seed in seeds(sys.argv[1]):
        (directory / hashlib.sha1(seed).hexdigest()).write_bytes(seed)


if __name__ == "__main__":
    main()
