"""flow --format autofdo, profgen and bolt.

The program's main calls work at 0x1000, loops back from 0x1005, and calls indirectly at 0x1007.
"""

from dataclasses import replace

import pytest

from fixtures.builder import TIMING_ONLY
from fixtures.cases.flow import APP, PROGRAM, REBUILT, built, loops, traced_app
from harness import needs, run

pytestmark = needs("zydis")


@pytest.fixture
def profile(write, tmp_path):
    (tmp_path / "opt").mkdir()

    def profile(form, *recordings, program=PROGRAM, dso="app", status=0):
        write(bytes(program), "opt/app")
        return run("flow", "--format", form, "--dso", dso, "--sysroot", tmp_path,
                   *map(write, recordings), status=status)
    return profile


def app(count=3):
    return traced_app(loops(count), build_ids=built(APP.path))


def test_autofdo_has_offsets_and_no_target_for_an_indirect_branch(profile):
    result = profile("autofdo", app())
    assert result.stderr == "" and result.stdout.split("\n") == [
        "5", "1000-1000:3", "1005-1005:3", "1007-1007:1", "1009-1009:1", "1010-1011:4", "0",
        "4", "1000->1010:3", "1005->1000:2", "1007->0:1", "1011->0:4",
        f"// build_id: 0x{PROGRAM.build_id.hex()}", "// /opt/app", "", ""]


def test_profgen_has_link_addresses_and_every_target(profile):
    assert profile("profgen", app()).stdout.split() == [
        "5", "401000-401000:3", "401005-401005:3", "401007-401007:1", "401009-401009:1",
        "401010-401011:4",
        "5", "401000->401010:3", "401005->401000:2", "401007->401010:1", "401011->401005:3",
        "401011->401009:1"]


def test_bolt_has_the_branches_and_each_fall_through(profile):
    assert set(profile("bolt", app()).stdout.splitlines()) == {
        "B 401000 401010 3 0", "B 401005 401000 2 0", "B 401007 401010 1 0",
        "B 401011 401005 3 0", "B 401011 401009 1 0",
        "F 401005 401007 1", "F 401000 401005 3", "F 401007 401009 1",
        "F 401000 401000 3", "F 401005 401005 3", "F 401007 401007 1", "F 401009 401009 1",
        "F 401010 401011 4"}


def test_recordings_add_up(profile):
    lines = profile("autofdo", app(3), app(10), traced_app(TIMING_ONLY)).stdout.split()
    assert {"1000-1000:13", "1005->1000:11", "1011->0:15"} <= set(lines)


@pytest.mark.parametrize("form", ["autofdo", "profgen", "bolt"])
@pytest.mark.parametrize("recordings, options, reason", [
    ([traced_app(TIMING_ONLY)], {}, "would be empty"),
    ([app()], {"dso": "other"}, "nothing was seen to run in other"),
    ([app()], {"program": REBUILT}, "the recorded build was not found"),
    ([traced_app()], {"program": REBUILT}, "contradicts the trace"),
    ([app(), traced_app(build_ids=[(APP.path, b"\x01" * 20)])], {}, "build was not found"),
], ids=["empty", "other name", "other build", "other code", "one of another build"])
def test_an_empty_or_wrong_profile_is_not_written(profile, form, recordings, options, reason):
    result = profile(form, *recordings, **options, status=2)
    assert reason in result.stderr and result.output == b""


def test_two_builds_of_one_name_are_not_added_up(profile, write, tmp_path):
    (tmp_path / "new").mkdir()
    write(bytes(replace(PROGRAM, build_id=b"\x01" * 20)), "new/app")
    newer = traced_app(maps=[APP._replace(path="/new/app")])
    assert "different build" in profile("bolt", app(), newer, status=2).stderr


def test_usage(write):
    path = write(app())
    assert "--dso" in run("flow", "--format", "bolt", path, status=2).stderr
    assert "--format" in run("flow", "--dso", "app", path, status=2).stderr
    assert "too many" in run("flow", path, path, status=2).stderr
