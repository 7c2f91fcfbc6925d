"""The model of a filter's range, against real kernels and as `targets` uses it."""

import json
import shlex
from pathlib import Path

import pytest

import fixtures
from fixtures.builder import LIBC, LS, LS_FILTER, TIMING_ONLY, traced_ls
from fixtures.cases.filter_mappings import WHOLE, attached
from fixtures.cases.filters import SMALL
from harness import finding_ids, needs, report, run
from programs import counts

RANGES = Path(fixtures.__file__).parent / "ranges"
PROGRAMMED = json.loads((RANGES / "ranges.json").read_text())
SOUND = {"fork", "exec"}


@pytest.mark.parametrize("name", PROGRAMMED)
def test_the_range_is_the_one_that_the_kernel_programmed(name):
    truth = PROGRAMMED[name]
    arguments = [RANGES / f"{name}.data"]
    if name.startswith("self"):
        arguments = [RANGES / f"{name}.pt", "--raw", "pt", "--maps", RANGES / f"{name}.maps",
                     "--kernel", truth["kernel"], "--filter", shlex.split(truth["command"])[2]]
    output = report(*arguments)
    [found] = output["filters"][0]["ranges"]
    assert (found["start"], found["size"]) == (truth["start"], truth["size"])
    assert ("filter-other-mapping" in finding_ids(output)) == (name not in SOUND)


def entering(*addresses):
    visits = [f"tip.pge={each:#x} tip.pgd" for each in addresses]
    return " ".join(["psb tsc=1 psbend mode.exec", *visits])


def by_filter(path):
    output = run("targets", "--json", "--by", "filter", path).json
    return counts(output), " ".join(output["notes"])


@needs("libipt")
def test_targets_count_only_under_a_filter_whose_range_held_them(write):
    recording = attached(f"{WHOLE},{SMALL}", entering(LS.start + 0x100), per_thread=True)
    rows, notes = by_filter(write(recording))
    assert rows == {SMALL: 1, WHOLE: 0} and "not the range" in notes


@needs("libipt")
def test_an_endless_range_has_all_targets_above_it(write):
    recording = attached(LS_FILTER, entering(LS.start, LIBC.start), per_thread=True)
    assert by_filter(write(recording))[0] == {LS_FILTER: 2}


@needs("libipt")
@pytest.mark.parametrize("snapshot", [False, True])
def test_targets_say_what_could_hide_a_filter(write, snapshot):
    rows, notes = by_filter(write(traced_ls(TIMING_ONLY, filter=LS_FILTER, snapshot=snapshot)))
    assert rows == {LS_FILTER: 0} and ("may still have been entered" in notes) == snapshot


def test_no_filter_is_blamed_past_the_limit(write):
    filters = ",".join(["filter 0x100/0x10@/usr/bin/ls"] * 64 + [LS_FILTER])
    errors = [each for each in report(write(traced_ls(TIMING_ONLY, filter=filters)))["findings"]
              if each["severity"] == "error"]
    assert {each["id"] for each in errors} == {"limit-reached", "trace-empty"}
    assert "fewer address filters" in str(errors)
