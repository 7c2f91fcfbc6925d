import itertools
import os

import pytest

from fixtures import cases

pytest.register_assert_rewrite("harness")

from harness import missing_for_ci, run  # noqa: E402


def pytest_configure():
    if os.environ.get("CI") == "true" and (missing := missing_for_ci()):
        pytest.exit("with CI=true, no test may be skipped for lack of: " + ", ".join(missing), 1)


@pytest.fixture
def write(tmp_path):
    """write(recording or bytes, name=None) puts it in the test's directory and returns its path."""
    numbers = itertools.count()
    return lambda source, name=None: cases.write(
        source, tmp_path / (name or f"{next(numbers)}.data"))


@pytest.fixture
def run_case(case, write, tmp_path):
    """Sets a case up, and returns a function that runs it."""
    cases.write_files(case, tmp_path)
    operands = [write(case.recording(), "perf.data")] if case.recording else []
    return lambda *options: run(case.command, *options, *operands, *case.arguments, cwd=tmp_path)
