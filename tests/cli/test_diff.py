"""diff: when two runs are different, and what a second file adds."""

from dataclasses import replace

import pytest

from fixtures.builder import (
    BRANCHES, CONTAINER, LIBC, LS, LS_FILTER, SYNC, TIMING_ONLY, TRUNCATED, cpu_clock, intel_pt,
    sampled_ls, traced_ls,
)
from fixtures.builder.coresight import ETM_BRANCHES, coresight_ls
from fixtures.cases.bpf import BARE, WHOLE, loaded
from fixtures.cases.coresight import ANONYMOUS
from fixtures.cases.file import cut_in
from harness import FIXTURES, RECORDED, finding_ids, findings, report, run

SMALL_FILTER = "filter 0x6000/0x100@/usr/bin/ls"


@pytest.fixture
def diff(write):
    def compare(a, b, *options):
        result = run("diff", "--json", *options, write(a), write(b))
        assert result.status == ["same", "different"].index(result.json["verdict"])
        return result.json
    return compare


def branches(count, extra="", **fields):
    return traced_ls(f"{SYNC} tip.pge={LS.start:#x} tnt*{count} {extra}", **fields)


def differences(output, matters=True):
    return {each["field"]: (each["a"], each["b"]) for each in output["differences"]
            if each["matters"] == matters}


def evidence(output, identifier):
    [finding] = findings(output, identifier)
    return " ".join(each["text"] for each in finding["evidence"])


def overlay_certainty(output):
    [finding] = findings(output, "filter-overlayfs")
    return finding["certainty"]


@pytest.mark.parametrize("host, container", [
    (FIXTURES / "host.data", FIXTURES / "container.data"),
    (RECORDED / "mock-pt-host.data", RECORDED / "mock-pt-container.data"),
])
def test_the_container_is_explained_on_either_side(diff, host, container):
    for output, side in (diff(host, container), "b"), (diff(container, host), "a"):
        lead = output["findings"][0]
        assert (lead["id"], lead["certainty"], lead["run"]) == ("filter-overlayfs", "likely", side)
        assert {"filters", "host.kernel"} <= {each["field"] for each in output["same"]}


def test_the_answer_comes_before_the_tables():
    text = run("diff", "host.data", "container.data", cwd=FIXTURES, status=1).stdout
    assert text.startswith("DIFFERENT. A has a good trace, and B has an empty trace.\n")
    assert text.index("likely cause  filter-overlayfs in B") < text.index("TNT")
    assert "trace-empty" not in text


def test_a_second_file_makes_no_candidate_a_cause(diff, write):
    empty = traced_ls(TIMING_ONLY, filter=SMALL_FILTER)
    assert overlay_certainty(report(write(empty))) == "possible"
    for bad in empty, run("report", "--json", write(empty)).output:
        output = diff(traced_ls(filter=SMALL_FILTER), bad)
        assert overlay_certainty(output) == "possible"
        assert not any(each["cause"] for each in output["findings"])
        assert output["parting"] == {"stage": "filter", "a": "passed", "b": "unknown"}


@pytest.mark.parametrize("saved", [False, True], ids=["recording", "saved report"])
@pytest.mark.parametrize("b, parting", [
    (FIXTURES / "container.data", {"stage": "filter", "a": "passed", "b": "failed"}),
    (traced_ls(filter=LS_FILTER, exits=False).trace(BRANCHES, TRUNCATED),
     {"stage": "saved", "a": "passed", "b": "failed"}),
    (traced_ls(BRANCHES * 50), None),
    (FIXTURES / "host.data", None),
], ids=["empty", "lossy", "other counts", "same"])
def test_where_the_chains_part(diff, write, b, parting, saved):
    b = run("report", "--json", write(b)).output if saved else b
    assert diff(FIXTURES / "host.data", b)["parting"] == parting


@pytest.mark.parametrize("form", ["text", "html"])
def test_the_parting_is_shown_after_the_cause(form):
    text = run("diff", "host.data", "container.data", "--format", form, cwd=FIXTURES).stdout
    assert (text.index("filter-overlayfs") < text.index("first differ at the filter stage")
            < text.index("A  passed") < text.index("B  FAILED") < text.index("TNT"))


def test_beside_a_report_with_no_stages_the_other_chain_is_shown(diff):
    old = FIXTURES / "baselines/host.schema-1.json"
    assert diff(old, FIXTURES / "container.data")["parting"] is None
    text = run("diff", old, FIXTURES / "container.data").stdout
    assert "Chain of B" in text and "Chain of A" not in text
    assert "Chain" not in run("diff", old, FIXTURES / "host.data", status=0).stdout


@pytest.mark.parametrize("saved", [False, True], ids=["recording", "saved report"])
@pytest.mark.parametrize("empty", [
    traced_ls(TIMING_ONLY, filter=LS_FILTER, options="-C 3", **CONTAINER),
    traced_ls(TIMING_ONLY + " ovf", filter=LS_FILTER, **CONTAINER),
    traced_ls(TIMING_ONLY, filter=LS_FILTER, maps=[], exits=False, **CONTAINER),
], ids=["one CPU", "overflow", "no mappings"])
def test_a_doubt_that_report_has_stays_in_diff(diff, write, empty, saved):
    def shown(output):
        return {each["id"] for each in output["findings"]
                if each["cause"] and not each["explained_by"]}

    alone = run("report", "--json", write(empty))
    output = diff(traced_ls(filter=LS_FILTER), alone.output if saved else empty)
    assert overlay_certainty(alone.json) == overlay_certainty(output) == "possible"
    assert shown(output) == shown(alone.json)


@pytest.mark.parametrize("recording", [
    traced_ls(BRANCHES + "raw=02ff tnt*9 " + BRANCHES),
    coresight_ls(ETM_BRANCHES + "bytes=08 " + ETM_BRANCHES),
], ids=["pt", "etm"])
def test_two_runs_with_bad_packets_are_not_called_whole(diff, recording):
    assert diff(recording, recording)["headline"].endswith("but neither run is whole.")


@pytest.mark.parametrize("good", [
    traced_ls(filter=SMALL_FILTER, kernel="6.18.0"),
    traced_ls(filter=LS_FILTER),
    traced_ls(),
    sampled_ls(),
], ids=["other kernel", "other filter", "no filter", "no trace"])
def test_an_unlike_second_file_adds_no_certainty(diff, good):
    assert overlay_certainty(diff(good, traced_ls(TIMING_ONLY, filter=SMALL_FILTER))) == "possible"


@pytest.mark.parametrize("kernel, words", [
    ("6.18.0", "on a kernel without that fault"), ("5.15.0", "but on another kernel"),
])
def test_the_other_kernel_is_judged_too(diff, kernel, words):
    output = diff(traced_ls(filter=LS_FILTER, kernel=kernel),
                  traced_ls(TIMING_ONLY, filter=LS_FILTER, **CONTAINER))
    [finding] = findings(output, "filter-overlayfs")
    assert finding["evidence"][-1]["text"].endswith(words)


def test_context_ids_that_only_a_container_lacks(diff):
    output = diff(coresight_ls(), coresight_ls(ANONYMOUS, **CONTAINER))
    [finding] = findings(output, "etm-contextid-missing")
    assert "A, which shows no sign of a container" in finding["evidence"][-1]["text"]


def test_two_empty_traces_are_the_same_but_not_called_good(diff):
    output = diff(traced_ls(TIMING_ONLY), traced_ls(TIMING_ONLY))
    assert output["headline"].startswith("SAME. Both traces are empty")


def test_a_fixed_kernel_is_not_blamed(diff):
    fixed = {"filter": LS_FILTER, "kernel": "6.18.0"}
    output = diff(traced_ls(**fixed), traced_ls(TIMING_ONLY, **fixed, **CONTAINER))
    assert "filter-overlayfs" not in finding_ids(output)


@pytest.mark.parametrize("spoil", [
    lambda recording: recording.but(killed=True),
    lambda recording: cut_in(recording, "EXIT", 12),
    lambda recording: recording.lost(5),
    lambda recording: recording.trace(TIMING_ONLY, TRUNCATED),
], ids=["killed", "cut", "lost", "truncated"])
def test_a_damaged_side_is_not_confidently_explained(diff, spoil):
    output = diff(traced_ls(filter=LS_FILTER),
                  spoil(traced_ls(TIMING_ONLY, filter=LS_FILTER, **CONTAINER)))
    assert output["verdict"] == "different"
    assert {each["certainty"] for each in findings(output, "filter-overlayfs")} <= {"possible"}


def test_an_undecoded_trace_has_no_counts(diff):
    output = diff(traced_ls(filter=LS_FILTER), traced_ls("tnt*500", filter=LS_FILTER))
    assert output["b"]["verdict"] == "unknown"
    assert output["packets"]["TNT"] == {"a": 130, "b": None, "differs": False, "class": "flow"}
    assert "filter-overlayfs" not in finding_ids(output)


@pytest.mark.parametrize("a, b, options, verdict", [
    (1000, 1100, [], "same"),
    (1000, 1101, [], "different"),
    (1000, 900, [], "same"),
    (1000, 899, [], "different"),
    (1, 10, [], "same"),
    (1, 11, [], "different"),
    (1000, 1200, ["--tolerance", "20"], "same"),
    (1000, 1200, ["--tolerance=19.5%"], "different"),
    (1000, 1009, ["--tolerance", "0"], "same"),
    (1000, 1010, ["--tolerance", "0"], "different"),
])
def test_counts_differ_past_the_tolerance(diff, a, b, options, verdict):
    assert diff(branches(a), branches(b), *options)["verdict"] == verdict


@pytest.mark.parametrize("tolerance", ["", "-5", "ten", "5,5", "nan", "inf", "0x10", "1e3", "5%%"])
def test_a_tolerance_is_a_percentage(tolerance):
    host = FIXTURES / "host.data"
    assert "percentage" in run("diff", f"--tolerance={tolerance}", host, host, status=2).stderr


def test_data_packets_and_samples_count(diff):
    assert diff(branches(50), branches(50, "ptwrite=1*50"))["verdict"] == "different"
    assert diff(sampled_ls(100), sampled_ls(105))["verdict"] == "same"
    assert diff(sampled_ls(100), sampled_ls(150))["samples"] == {
        "a": 100, "b": 150, "differs": True}


def test_noise_makes_no_difference(diff, monkeypatch):
    plain = branches(50, event=intel_pt().but("-exclude_guest"))
    monkeypatch.setattr("fixtures.builder.recording.PT_PMU", 11)
    renumbered = intel_pt().but("exclude_guest", type=11)
    noisy = branches(50, "mtc*900 pad*900", event=renumbered, pid=77777, hostname="other",
                     maps=[LS._replace(start=0x560000000000), LIBC], layout="pipe",
                     pmus={"intel_pt": 11, "cpu": 4, "software": 1, "tracepoint": 2})
    output = diff(plain, noisy)
    assert (output["verdict"], output["findings"], differences(output)) == ("same", [], {})
    assert set(differences(output, matters=False)) == {
        "events[0].attr.exclude_guest", "host.hostname", "file.layout"}


def test_a_warning_of_one_run_differs_unless_allowed(diff):
    small = intel_pt().but(aux_watermark=32768)
    holed = traced_ls(None, event=small).trace(BRANCHES, TRUNCATED)
    assert "1.0 MiB, against 32.0 KiB" in evidence(diff(traced_ls(), holed), "aux-truncated")
    assert diff(holed, holed)["verdict"] == "same"
    assert diff(traced_ls(), holed, "--allow", "aux-truncated")["verdict"] == "same"
    assert diff(traced_ls(), holed, "--allow", "pt-overflow")["verdict"] == "different"


def test_the_mapping_that_only_one_run_has_is_shown(diff):
    output = diff(traced_ls(filter=LS_FILTER),
                  traced_ls(TIMING_ONLY, filter=LS_FILTER, maps=[LIBC]))
    assert "only A maps /usr/bin/ls" in evidence(output, "filter-file-not-mapped")


def test_a_fallback_is_set_against_the_other_machine(diff):
    virtual = sampled_ls(event=cpu_clock(), options="", pmus={"software": 1})
    assert "only the machine of A has the intel_pt PMU" in evidence(
        diff(traced_ls(), virtual), "clock-fallback")


def test_how_the_runs_were_made_is_listed(diff):
    output = diff(traced_ls(build_ids=[(LS.path, b"\x11" * 20), (LIBC.path, b"\x33" * 20)]),
                  traced_ls(filter=LS_FILTER, kernel="6.12.9", event=intel_pt("cyc"), **CONTAINER,
                            build_ids=[(LS.path, b"\x22" * 20), (LIBC.path, b"\x33" * 20)]))
    found = differences(output)
    assert output["verdict"] == "same"
    assert found["filters"] == ([], [LS_FILTER])
    assert found["host.kernel"] == ("6.1.0-31-amd64", "6.12.9")
    assert found["host.container"][0] is None and found["host.container"][1]["signs"]
    assert "cyc" in found["events[0].settings"][1].split()
    assert [build["path"] for build in found["host.build_ids"][0]] == [LS.path]


def test_bpf_programs_are_matched_by_name(diff):
    output = diff(loaded(WHOLE), loaded(replace(WHOLE, id=999), BARE))
    assert differences(output)["bpf_programs"] == ([], ["bare"])


def test_either_run_may_come_through_a_pipe():
    host, container = FIXTURES / "host.data", FIXTURES / "container.data"
    piped = run("diff", "--json", host, "-", stdin=container.read_bytes(), status=1).json
    assert piped["packets"] == run("diff", "--json", host, container).json["packets"]
    assert "only one" in run("diff", "-", "-", stdin=host.read_bytes(), status=2).stderr


@pytest.mark.parametrize("content", [None, b"", b"plain text\n"])
def test_an_unreadable_run_gets_one_line(tmp_path, content):
    path = tmp_path / "bad.data"
    if content is not None:
        path.write_bytes(content)
    result = run("diff", FIXTURES / "host.data", path, status=2)
    assert result.output == b"" and result.stderr.count("\n") == 1 and "bad.data" in result.stderr
