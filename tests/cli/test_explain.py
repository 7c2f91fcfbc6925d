"""`explain` finds a cause by the words of a message that perf printed."""

import shutil
import subprocess
from pathlib import Path

import pytest

from harness import needs_perf, run


def explained(*words):
    return [rule["id"] for rule in run("explain", "--json", "--", *words, status=0).json["rules"]]


@pytest.mark.parametrize("message, ids", [
    ("WARNING: The perf.data file's data size field is 0 which is unexpected.", "file-unfinished"),
    ("Warning:\nAUX data lost 12 times out of 80!\n", "aux-truncated"),
    ("AUX data had gaps in it 1 times out of 2!", "aux-partial"),
    ("Processed 91 events and lost 3 chunks!", "records-lost"),
    ("Processed 91 samples and lost 3.30%!", "samples-lost"),
    ("Symbol 'mian' not found.", "filter-rejected"),
    ("trace doesn\u2019t MATCH", "code-mismatch"),
    ("instruction trace error type 1 cpu 3 code 5: Failed to get instruction",
     "binary-missing kernel-code-missing jit-code"),
])
def test_a_message_finds_its_cause(message, ids):
    assert sorted(explained(message)) == sorted(explained(*message.split())) == sorted(ids.split())
    text = run("explain", message, status=0).stdout
    assert all(f"{each} (" in text for each in ids.split())
    assert ("several findings" in text) == (" " in ids)


@pytest.mark.parametrize("words", ["* *", "? !", "the weather is fine", "UX data los"])
def test_other_words_find_nothing(words):
    assert "no finding" in run("explain", words, status=2).stderr


@needs_perf
def test_the_messages_are_those_of_perf():
    if "version 6.1." not in subprocess.check_output(["perf", "version"], text=True):
        pytest.skip("other versions word some messages differently")
    program = Path(shutil.which("perf")).read_bytes().decode("latin-1")
    formatted = {"failed to process type: 70", "in [vdso]"}
    later = {"counters are busy and in use by another process"}
    parts = {part.strip() for rule in run("explain", "--json").json["rules"]
             for message in rule["perf_messages"] for part in message.split("*")}
    assert len(parts) > 20
    assert {part for part in parts - formatted - later if part not in program} == set()
