import itertools

import pytest

from fixtures import cases

pytest.register_assert_rewrite("harness")


@pytest.fixture
def write(tmp_path):
    """write(recording or bytes, name=None) puts it in the test's directory and returns its path."""
    numbers = itertools.count()
    return lambda source, name=None: cases.write(
        source, tmp_path / (name or f"{next(numbers)}.data"))
