"""Runs every case of fixtures/cases/, and holds the cases against the list of rules."""

import json

import pytest

from fixtures.builder import CONTAINER, LS, LS_FILTER, TIMING_ONLY, Recording, intel_pt, traced_ls
from fixtures.builder.features import FEATURES
from fixtures.cases import all_cases, coresight, filter_mappings, filters, listed, no_samples
from harness import alarms, every_case, finding_ids, findings, run

CASES = all_cases()
# A case's machine is made up, so it gets no trial. test_trial.py fires these.
ONLY_IN_A_TRIAL = {"pmu-busy"}


def fits(finding, wanted):
    text = json.dumps(finding, ensure_ascii=False)
    return (wanted.severity in (None, finding["severity"])
            and finding["certainty"] in (wanted.certainty or finding["certainty"]).split()
            and all(mention in text for mention in wanted.mentions))


@every_case
def test_case(case, run_case):
    result = run_case("--json")
    output = result.json
    for wanted in case.findings():
        found = findings(output, wanted.id)
        assert found, f"no {wanted.id} among {sorted(finding_ids(output))}"
        assert any(fits(finding, wanted) for finding in found), f"{wanted} is not in {found}"
    assert not finding_ids(output) & set(listed(case.lacks))
    assert not alarms(output) & set(listed(case.at_most_notes))
    for finding in output["findings"]:
        assert finding["id"] not in listed(case.unproven) or finding["certainty"] != "proven"
        assert finding["id"] not in listed(case.unlikely) or finding["certainty"] == "possible"
    blamed = list(dict.fromkeys(finding["id"] for finding in output["findings"]
                                if finding["cause"] or finding["candidate"]))
    if case.leads or len(blamed) > 1:
        assert blamed[:1] == [case.leads], f"{blamed} are blamed"
    states = {stage["id"]: stage["state"] for stage in output.get("stages", [])}
    assert {name: states.get(name) for name in case.stages} == case.stages
    if case.quiet:
        assert not alarms(output)
    if case.verdict:
        assert output["verdict"] == case.verdict
    if case.command == "report":
        check_any_report(output, result.status)

    text = run_case()
    assert text.status == result.status
    assert text.stdout.strip()


def check_any_report(output, status):
    assert status == any(finding["severity"] == "error" for finding in output["findings"])
    assert (output["verdict"] == "empty") == ("trace-empty" in finding_ids(output))
    assert finding_ids(output) <= set(output["rules"])
    for finding in output["findings"]:
        assert finding["message"]
        assert finding["advice"] or finding["severity"] == "note", finding
    check_chain(output)


def check_chain(output):
    """A cause has evidence and lies in one failed stage, and no stage that passed is blamed."""
    states = {stage["id"]: stage["state"] for stage in output["stages"]}
    causes = [finding for finding in output["findings"] if finding["cause"]]
    assert len({finding["stage"] for finding in causes}) <= 1
    for finding in causes:
        assert finding["certainty"] != "possible" and states[finding["stage"]] == "failed"
    for finding in output["findings"]:
        if finding["candidate"]:
            assert finding["stage"] and states.get(finding["stage"]) != "passed"


@pytest.fixture(scope="module")
def rules():
    return {rule["id"]: rule for rule in run("explain", "--json", status=0).json["rules"]}


def fired():
    return {wanted.id for case in CASES.values() for wanted in case.findings()}


def ruled_out():
    return {identifier for case in CASES.values() for identifier in listed(case.lacks)}


def test_each_rule_has_a_long_text(rules):
    parts = ("title", "cause", "recognised", "look_alikes", "fix")
    assert [(name, part) for name, rule in rules.items() for part in parts if not rule[part]] == []


def test_each_rule_has_a_case_that_fires_it(rules):
    assert sorted(rules.keys() - fired() - ONLY_IN_A_TRIAL) == []


def test_each_rule_has_a_case_that_must_not_fire_it(rules):
    assert sorted(rules.keys() - ruled_out()) == []


def test_cases_name_only_rules_that_exist(rules):
    tolerated = {identifier for case in CASES.values()
                 for identifiers in (case.unproven, case.unlikely, case.at_most_notes)
                 for identifier in listed(identifiers)}
    assert sorted((fired() | ruled_out() | tolerated) - rules.keys()) == []


@pytest.mark.parametrize("case", [*filters.CASES, *filter_mappings.CASES, *no_samples.CASES,
                                  *coresight.CASES],
                         ids=lambda case: case.name)
def test_compression_changes_no_finding(case, write):
    """Records that are compressed together share one offset, so no rule may order by offsets."""
    recording = case.recording and case.recording()
    if not isinstance(recording, Recording) or case.arguments or recording.killed:
        pytest.skip("not a whole recording by itself")

    def conclusions(name):
        output = run("report", "--json", write(recording, name)).json
        return [(each["id"], each["severity"], each["certainty"]) for each in output["findings"]]

    plain = conclusions("plain.data")
    recording.compression = "COMPRESSED"
    assert conclusions("compressed.data") == plain


def leading(write, recording):
    return run("report", "--json", write(recording)).json["findings"][0]


@pytest.mark.parametrize("line, programs", [
    ("busybox sleep 1", ["busybox"]),
    ("/bin/busybox sh -c 'sleep 1'", ["busybox", "sleep"]),
    ("env A=1 toybox sleep 1", ["env", "toybox"]),
    ("/lib64/ld-linux-x86-64.so.2 /bin/sleep 1", ["ld-linux-x86-64"]),
    ("flock lock prlimit sleep 1", ["flock", "prlimit", "sleep"]),
])
def test_sleep_is_seen_behind_other_programs(write, line, programs):
    finding = leading(write, no_samples.ran(line, *programs))
    assert finding["id"] == "workload-idle" and "'sleep'" in finding["message"]


@pytest.mark.parametrize("line, fails", [
    ("env --version", False), ("env -i LANG=C", False), ("taskset -p 1", False),
    ("taskset -cp 0-3,8 4242", False), ("prlimit --pid 1 --nofile=99", False),
    ("env -i LANG=C app", True), ("taskset -c 0-3,8 7z", True), ("env -S 'A=1 app'", True),
])
def test_a_launcher_fails_only_if_it_was_given_a_command(write, line, fails):
    finding = leading(write, no_samples.ran(line, line.split()[0]))
    assert (finding["id"] == "exec-failed") == fails


def test_an_applet_that_works_is_not_idle(write):
    assert leading(write, no_samples.ran("busybox gzip sleep", "busybox"))["id"] == "no-samples"


@pytest.mark.parametrize("tid, fits, does_not", [
    (-1, "Check that the workload", "-a"), (288789, "attach to that child", "Check that"),
])
def test_the_thread_map_says_what_another_command_recorded(write, tid, fits, does_not):
    recording = Recording([no_samples.SWITCHES.but("-enable_on_exec")],
                          cmdline="perf sched record".split())
    advice = leading(write, no_samples.thread_map(recording, tid).comm("app"))["advice"]
    assert fits in advice and does_not not in advice


@pytest.mark.parametrize("flags, tid, cpus_online, doubt", [
    ("", 8, 8, None), ("", -1, 4, "-D or -G"), ("", -1, 8, "only some CPUs"),
    ("-enable_on_exec", 8, 4, "a delay"), ("-enable_on_exec -disabled", 8, 4, None),
])
def test_the_events_show_options_that_perf_inject_lost(write, flags, tid, cpus_online, doubt):
    recording = traced_ls(TIMING_ONLY, filter=LS_FILTER, event=intel_pt().but(flags),
                          cmdline="perf inject -b".split(), **CONTAINER)
    recording.feature(FEATURES["NRCPUS"], recording.encoding.u32(8, cpus_online))
    output = run("report", "--json", write(no_samples.thread_map(recording, tid))).json
    finding, = findings(output, "filter-overlayfs")
    assert finding["certainty"] == ("possible" if doubt else "likely")
    assert not doubt or doubt in json.dumps(finding["evidence"])


def test_a_failed_exec_is_seen_on_whole_cpus(write):
    recording = no_samples.command("-a ./none", no_samples.ATTACHED, killed=True)
    assert leading(write, no_samples.thread_map(recording, -1).exit())["id"] == "exec-failed"


def test_a_later_file_of_switch_output_is_only_a_part(write):
    def part(trace, **keywords):
        return traced_ls(trace, options="--switch-output=1s", starts=False, execs=False,
                         exits=False, **keywords).mmap2(*LS[:4], time=0)

    output = run("report", "--json", write(part(None))).json
    finding, = findings(output, "other-part")
    assert finding["candidate"] and "other files" in finding["advice"]
    assert not any(finding["cause"] for finding in output["findings"])
    # perf lists the workload's mappings again in each file, as if it had attached.
    whole_file = part(None, filter=f"filter 0x0/0x24f30@{LS.path}").trace(TIMING_ONLY)
    output = run("report", "--json", write(whole_file)).json
    assert "filter-other-mapping" not in finding_ids(output)
