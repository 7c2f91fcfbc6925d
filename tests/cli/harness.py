"""Runs the program that $PTINSPECT names. A signal, a sanitizer's report or a hang fails a test."""

import functools
import json
import os
import platform
import resource
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from fixtures.cases import all_cases, listed

ROOT = Path(__file__).resolve().parents[2]
FIXTURES = ROOT / "fixtures"
RECORDED = FIXTURES / "recorded"
BINARY = Path(os.environ.get("PTINSPECT", ROOT / "build/ptinspect")).resolve()
EMULATOR = os.environ.get("EMULATOR", "").split()  # what runs a cross build

TIMEOUT = 60
LIBRARIES = ("libipt", "zydis", "opencsd", "demangle")
SANITIZER_STATUS = 99
SANITIZER_OPTIONS = {f"{name}_OPTIONS": f"exitcode={SANITIZER_STATUS}"
                     for name in ("ASAN", "UBSAN", "TSAN")}


@dataclass
class Result:
    status: int
    output: bytes
    stderr: str

    @property
    def stdout(self):
        return self.output.decode()

    @functools.cached_property
    def json(self):
        assert self.output, f"no output; exit {self.status}: {self.stderr}"
        return json.loads(self.stdout)

    @property
    def json_lines(self):
        return [json.loads(line) for line in self.stdout.split("\n") if line]


def run(*arguments, stdin=b"", env=None, cwd=None, status=None, memory=None, timeout=TIMEOUT):
    """`stdin` is bytes for a pipe, or an open file. `memory` limits the address space."""
    command = [*EMULATOR, str(BINARY), *map(str, arguments)]
    feed = {"input": stdin} if isinstance(stdin, bytes) else {"stdin": stdin}
    limit = memory and (lambda: resource.setrlimit(resource.RLIMIT_AS, (memory, memory)))
    done = subprocess.run(command, **feed, capture_output=True, cwd=cwd, timeout=timeout,
                          env={**os.environ, **SANITIZER_OPTIONS, **(env or {})}, preexec_fn=limit)
    result = Result(done.returncode, done.stdout, done.stderr.decode(errors="replace"))
    account = f"{' '.join(command)}: exit {result.status}\n{result.stderr}"
    assert result.status in (0, 1, 2), account
    assert "Sanitizer" not in result.stderr and "runtime error:" not in result.stderr, account
    assert status is None or result.status == status, account
    return result


def report(*arguments, **options):
    """The parsed output of `report --json`."""
    return run("report", "--json", *arguments, **options).json


def findings(output, identifier):
    return [finding for finding in output["findings"] if finding["id"] == identifier]


def finding_ids(output):
    return {finding["id"] for finding in output["findings"]}


def alarms(output):
    """The ids of errors and warnings."""
    return {finding["id"] for finding in output["findings"] if finding["severity"] != "note"}


def nonzero(histogram):
    return {name: count for name, count in histogram.items() if count}


def packets(trace_or_stream):
    """Without PAD, which cannot always be told from perf's own padding."""
    return {name: count for name, count in nonzero(trace_or_stream["packets"]).items()
            if name != "PAD"}


@functools.cache
def built_with(library):
    """Whether --version lists it with a plus: one of LIBRARIES, or sanitizer."""
    return BINARY.exists() and f"+{library}" in run("--version").stdout.split()


def missing_for_ci():
    """What tests would be skipped for, other than a library that `make NAME=0` has left out."""
    wanted = [name for name in LIBRARIES if os.environ.get(name.upper()) != "0"
              and (name != "libipt" or platform.machine() == "x86_64")]
    # Ubuntu has a script named perf even where perf itself is not installed.
    has_perf = shutil.which("perf") and not subprocess.run(
        ["perf", "--version"], capture_output=True).returncode
    return [name for name in wanted if not built_with(name)] + ([] if has_perf else ["perf"])


def needs(library):
    return pytest.mark.skipif(not built_with(library), reason=f"built without {library}")


def needs_program(name):
    return pytest.mark.skipif(not shutil.which(name), reason=f"{name} is not installed")


def without(library):
    return pytest.mark.skipif(built_with(library), reason=f"built with {library}")


needs_libipt = needs("libipt")
needs_opencsd = needs("opencsd")
needs_perf = needs_program("perf")
needs_zstd = needs_program("zstd")
no_sanitizer = without("sanitizer")

every_case = pytest.mark.parametrize("case", [
    pytest.param(case, id=name, marks=[needs(each) for each in listed(case.needs)])
    for name, case in all_cases().items()])
