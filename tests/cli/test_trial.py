"""What `probe` makes of the kernel's answers, which come from the mock in mock_pmu.c."""

import errno
import os
from pathlib import Path

import pytest

from fixtures.cases.probe import TOOL, machine
from harness import alarms, findings, needs_program, no_sanitizer, run
from programs import tool

pytestmark = [needs_program("cc"), no_sanitizer]


@pytest.fixture(scope="module")
def mock(tmp_path_factory):
    library = tmp_path_factory.mktemp("mock") / "mock_pmu.so"
    tool("cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", library,
         Path(__file__).with_name("mock_pmu.c"), "-ldl")
    return library


@pytest.fixture
def probe(mock, tmp_path):
    def probing(*arguments, error=0, filter_error=0, **keywords):
        for name, text in machine(**keywords).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        return run("probe", "--json", *arguments, cwd=tmp_path, env={
            "LD_PRELOAD": str(mock), "MOCK_SYSTEM": str(tmp_path / "system"),
            "MOCK_ERRNO": str(error), "MOCK_FILTER_ERRNO": str(filter_error)})
    (tmp_path / "tool").write_bytes(bytes(TOOL))
    return probing


@pytest.mark.parametrize("error, identifier, certainty", [
    (errno.EBUSY, "pmu-busy", "proven"),
    (errno.EINVAL, "event-rejected", "proven"),
    (errno.EOPNOTSUPP, "event-rejected", "proven"),
    (errno.EPERM, "perf-not-permitted", "likely"),
])
def test_a_refusal_is_a_finding(probe, error, identifier, certainty):
    result = probe(error=error)
    assert result.status == 1 and result.json["event_opens"] is False
    assert alarms(result.json) == {identifier}
    assert findings(result.json, identifier)[0]["certainty"] == certainty


def test_another_failure_is_not_called_ok(probe):
    output = probe(error=errno.EMFILE).json
    assert output["headline"].startswith("MAYBE") and not output["findings"]


@pytest.mark.parametrize("arguments, pmu, opened", [
    (["-e", "intel_pt//u"], "intel_pt", "config=0x2001 config1=0 disabled=1 pid=0"),
    (["-e", "intel_pt/pt=0,branch=0,psb_period=5/u"], "intel_pt", "config=0x5000001 "),
    (["-e", "intel_pt/config=0x400/u"], "intel_pt", "config=0x401 "),
    (["-e", "arm_spe/load_filter,event_filter=8/u"], "arm_spe_0", "config=0x200000000 config1=0x8"),
    (["-a"], "intel_pt", "disabled=1 pid=-1"),
    pytest.param(["-p", os.getpid()], "intel_pt", f"disabled=1 pid={os.getpid()}", id="attached"),
])
def test_opens_the_event_as_perf_would(probe, arguments, pmu, opened):
    result = probe(*arguments, pmu=pmu)
    assert opened in result.stderr and result.json["event_opens"] is True


@pytest.mark.parametrize("arguments", [
    ["--kernel", "6.1.0"], ["--system", "system"], ["-e", "intel_pt/bogus/u"],
])
def test_no_trial(probe, arguments):
    result = probe(*arguments, error=errno.EBUSY)
    assert not result.stderr and result.json["event_opens"] is None


def test_an_event_that_opens_outweighs_the_settings(probe):
    settings = {"paranoid": 3, "capabilities": 0}
    assert alarms(probe(error=errno.EACCES, **settings).json) == {"perf-not-permitted"}
    assert not alarms(probe(**settings).json)


def test_the_kernel_is_given_the_resolved_filter(probe, tmp_path):
    result = probe("--filter", "filter main @tool", filter_error=errno.EINVAL)
    assert f"filter 0x1136/0x2b@{tmp_path}/tool\n" in result.stderr
    assert "filter-rejected" in alarms(result.json)


def test_a_tracer_that_shows_nothing_leaves_binding_unknown(probe):
    found, = probe("--filter", "filter main @tool").json["filters"]
    assert found["binds"] is None or found["filesystem"] == "overlay"
