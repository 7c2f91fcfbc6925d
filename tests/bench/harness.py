"""What sections share: running and timing commands, and printing tables."""

import json
import os
import platform
import re
import shlex
import subprocess
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterator, Mapping, Sequence

from fixtures.builder import Recording

MB = 1_000_000
Command = Sequence[str | Path]


class BenchError(Exception):
    """A command failed or gave a wrong answer, so its time means nothing."""


def cpu_field(name: str) -> str:
    match = re.search(rf"^{name}\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return match[1] if match else ""


def cpu_count() -> int:
    return len(os.sched_getaffinity(0))


def machine() -> str:
    return f"{cpu_field('model name') or platform.machine()}, {cpu_count()} CPUs"


def execute(command: Command, *, stdin: bytes = b"", keep_output: bool = True,
            env: Mapping[str, str] | None = None) -> bytes:
    result = subprocess.run(command, input=stdin, env={**os.environ, **(env or {})},
                            stdout=subprocess.PIPE if keep_output else subprocess.DEVNULL,
                            stderr=subprocess.PIPE)
    if result.returncode:
        raise BenchError(f"{shlex.join(map(str, command))} ended with {result.returncode}\n"
                         + result.stderr.decode(errors="replace"))
    return result.stdout or b""


def agree(what: str, ours: object, theirs: object) -> None:
    if ours != theirs:
        raise BenchError(f"{what} disagree: {ours} and {theirs}")


def raw_options(path: Path) -> list[str]:
    return ["--raw", "pt"] if path.suffix == ".pt" else []


@dataclass(frozen=True)
class Bench:
    build: Path
    scratch: Path  # deleted when the section ends
    runs: int
    scale: float
    given_traces: Sequence[Path]

    def scaled(self, size: int) -> int:
        return max(1, round(size * self.scale))

    def program(self, name: str) -> Path:
        """One of tests/bench/*.c. It is missing if it needs a library that this build lacks."""
        return self.build / "tests" / "bench" / name

    def ptinspect(self, *arguments: str | Path) -> Command:
        return [self.build / "ptinspect", *arguments]

    def report_command(self, path: str | Path, *options: str) -> Command:
        return self.ptinspect("report", "--json", "--fail-on", "never", *options, path)

    def report(self, path: Path, *options: str, env: Mapping[str, str] | None = None) -> Any:
        return json.loads(execute(self.report_command(path, *options), env=env))

    def real_traces(self, *kinds: str) -> list[Path]:
        """Those of --trace that hold one of these kinds of trace, as `report --json` names them."""
        return [path for path in self.given_traces
                if (self.report(path, *raw_options(path))["trace"] or {}).get("kind") in kinds]

    def seconds_in_turn(self, commands: Sequence[Command],
                        env: Mapping[str, str] | None = None) -> list[float]:
        """Each whole process, with its output thrown away. Taking turns, they share any noise."""
        def once(command: Command) -> float:
            start = time.perf_counter()
            execute(command, keep_output=False, env=env)
            return time.perf_counter() - start

        rounds = [[once(command) for command in commands] for _ in range(self.runs)]
        return [min(times) for times in zip(*rounds)]

    def seconds(self, command: Command, env: Mapping[str, str] | None = None) -> float:
        return self.seconds_in_turn([command], env)[0]

    @contextmanager
    def written(self, recording: Recording) -> Iterator[Path]:
        """The recording as a file, flushed so that no writeback competes with the timing."""
        path = recording.write(self.scratch / f"{id(recording)}.data")
        try:
            with path.open("rb") as file:
                os.fsync(file.fileno())
            yield path
        finally:
            path.unlink()


class Table:
    """Prints each row as it comes."""

    def __init__(self, *headings: str, first_width: int = 22) -> None:
        self.widths = [first_width] + [max(len(heading), 12) for heading in headings[1:]]
        self.row(*headings)

    def row(self, *cells: str) -> None:
        rest = [cell.rjust(width) for cell, width in zip(cells[1:], self.widths[1:])]
        print("  " + "  ".join([cells[0].ljust(self.widths[0]), *rest]).rstrip(), flush=True)


def speed(size: int, seconds: float) -> str:
    rate = size / seconds / MB
    return f"{rate:,.0f} MB/s" if rate >= 10 else f"{rate:.1f} MB/s"


def at_most(ratio: float, target: float) -> str:
    return f"{target:g}x " + ("met" if ratio <= target else "MISSED")


def at_least(ratio: float, target: float) -> str:
    return f"{target:g}x " + ("met" if ratio >= target else "MISSED")
