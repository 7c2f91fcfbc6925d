"""Can the advice be followed?

It is collected from every case of fixtures/cases/, each also recast as simpleperf's, as a raw
buffer and as an Arm machine's, so advice that a new rule gives is checked with no change here.
"""

import copy
import functools
import os
import re
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from fixtures import cases
from fixtures.builder import Recording, sampled_ls, traced_ls
from fixtures.builder.coresight import ETM_TERMS
from fixtures.builder.events import PT_TERMS
from fixtures.builder.observations import observed
from fixtures.builder.records import TYPES
from fixtures.builder.spe import profiled_ls
from fixtures.cases.probe import PMU_FILES, machine
from harness import BINARY, built_with, needs_perf, no_sanitizer, run

# test_rules.py runs the same cases under the sanitizers, which make each start slow.
pytestmark = no_sanitizer

META_INFO = 129
# From simpleperf's cmd_record_impl.h.
SIMPLEPERF_OPTIONS = set("""
    -a -b -c -e -f -g -j -m -o -p -t -z --addr-filter --app --aux-buffer-size --binary --call-graph
    --clockid --cpu --cycle-threshold --decode-etm --delay --duration --etm-flush-interval --group
    --no-inherit --record-cycles --record-timestamp --size-limit --symfs --user-buffer-size
""".split())
# perf's options, and what simpleperf calls them.
TRANSLATIONS = {"-e": "-e", "-p": "-p", "-t": "-t", "-c": "-c", "-F": "-f", "-C": "--cpu",
                "--filter": "--addr-filter", "-D": "--delay"}
SYNONYMS = {"-C": "--cpu", "-D": "--delay", "-a": "--all-cpus", "-i": "--no-inherit",
            "--no-inherit": "-i", "--no-buildid": "-B", "--no-buildid-cache": "-N"}

OPTION = r"(?<![\w-])(?:--[a-z][a-z_-]*[a-z]|-[a-zA-Z](?![a-z]{2}))"
PERF_COMMAND = r"\bperf (?:record|script|inject|report|kvm|version|archive|stat)\b"
OTHER_PROGRAM = r"\b(?:ptinspect|[dD]ocker|container|clang|llvm-strip|ulimit|readelf|nm|taskset)\b"
SETTING = r"-m[ ,][\d,KM]*[\dKM]|(?<!an )-e [\w:/@=,-]*[\w/]|-[CFcD] -?\d[\d-]*|-k \w+"
FILTER = r"'((?:filter|start|stop|tracestop) [^']*)'"


@dataclass(frozen=True, eq=False)
class Advice:
    """One text that a user was given, and who that user is."""
    text: str
    is_command: bool
    origin: str
    recorder: str  # perf, simpleperf or raw
    typed: str  # the command line, and the terms of the events
    report: dict
    directory: Path

    def __repr__(self):
        return f"{self.origin} ({self.recorder}): {self.text}"

    @property
    def pmu(self):
        kind = (self.report.get("trace") or {}).get("kind") or ""
        if kind == "intel_pt" or "intel_pt" in self.typed:
            return "intel_pt"
        if kind == "arm_spe" or "arm_spe" in self.typed:
            return "arm_spe_0"
        return "cs_etm" if re.match("et[me]|ptm", kind) or "cs_etm" in self.typed else None


def as_simpleperf(recording):
    """None where it uses a mode that simpleperf lacks."""
    words = list(recording.cmdline)
    line = " ".join(words)
    if (words[1:2] != ["record"] or recording.per_thread or recording.killed or "intel_pt" in line
            or "arm_spe" in line
            or recording.layout != "file" or re.search(r" (-S|-D -|--aux-sample)", line)):
        return None
    options = [f"{TRANSLATIONS[word]}\0{value}".split("\0")
               for word, value in zip(words, words[1:]) if word in TRANSLATIONS]
    words = ["simpleperf", "record", *sum(options, []), *["-a"] * ("-a" in words), "ls"]
    return copy.deepcopy(recording).but(cmdline=words).feature(META_INFO, b"a\0b\0")


def as_raw(recording):
    if "intel_pt" not in recording.events[0].name:
        return None
    return b"".join(each.payload for each in recording.entries if each.type == TYPES["AUXTRACE"])


def on_arm(recording):
    if "intel_pt" in recording.events[0].name or recording.arch != "x86_64":
        return None
    return copy.deepcopy(recording).but(arch="aarch64", cpuid="0x00000000410fd0c0")


def variants(source):
    """Yields recordings, each with the options that read it."""
    yield source, []
    if isinstance(source, Recording) and source.events and len(source.entries) < 1000:
        for recast, options in (as_simpleperf, []), (on_arm, []), (as_raw, ["--raw", "pt"]):
            if (variant := recast(source)) is not None:
                yield variant, options


def advice_in(result, report, origin, directory, arguments=()):
    """`result` is any command's, and `report` describes the same recording."""
    host = report.get("host") or {}
    typed = " ".join([*(host.get("cmdline") or []), *arguments, *(
        f"{event['name']} {event.get('settings') or ''}" for event in report.get("events", []))])
    recorder = ("raw" if report.get("file", {}).get("layout") == "raw"
                else "simpleperf" if host.get("simpleperf") or "cs-etm" in typed else "perf")
    output = result.json if result.output else {}
    texts = [(result.stderr.strip(), False)] if result.status == 2 else []
    texts += [(note, False) for note in output.get("notes", [])]
    texts += [(output["command"], True)] if output.get("command") else []
    for finding in output.get("findings", []):
        if not finding["explained_by"]:
            texts += [(finding["advice"], False), *((each, True) for each in finding["commands"])]
    return [Advice(text, is_command, origin, recorder, typed, report, directory)
            for text, is_command in texts if text]


def advice_on_file(name, path, directory, command="report", arguments=(), options=()):
    result = run(command, "--json", *options, path, *arguments, cwd=directory)
    described = result if command == "report" else run("report", "--json", *options, path)
    if not described.output:
        return []
    return advice_in(result, described.json, name, directory, arguments)


def advice_of_case(case, directory):
    cases.write_files(case, directory)
    if not case.recording:
        result = run(case.command, "--json", *case.arguments, cwd=directory)
        return advice_in(result, {}, case.name, directory, case.arguments)
    found = []
    source = case.recording()
    for index, (source, options) in enumerate(variants(source) if case.fires else [(source, [])]):
        path = cases.write(source, directory / f"{index}.data")
        options = [] if "--raw" in case.arguments else options
        found += advice_on_file(case.name, path, directory, case.command, case.arguments, options)
    return found


def complaints(directory):
    """What the other commands say when a recording cannot answer them."""
    found = []
    for recording in sampled_ls(), traced_ls(switches=0), profiled_ls():
        for index, (source, options) in enumerate(variants(recording)):
            path = cases.write(source, directory / f"{index}.data")
            for command in ["targets", "flow"] + ["bpf"] * (not options):
                found += advice_on_file(command, path, directory, command, options=options)
            for key in [] if options else ["cgroup", "pid-ns", "cpu", "symbol"]:
                found += advice_on_file("samples", path, directory, "samples", ["--by", key])
    return found


@pytest.fixture(scope="module")
def advice(tmp_path_factory):
    found = complaints(tmp_path_factory.mktemp("complaints"))
    for case in cases.all_cases().values():
        if all(map(built_with, cases.listed(case.needs))):
            found += advice_of_case(case, tmp_path_factory.mktemp("advice"))
    assert {each.recorder for each in found} == {"perf", "simpleperf", "raw"}
    return found


@pytest.fixture(scope="module")
def dry_run(tmp_path_factory):
    """Returns what perf record objects to in some arguments, on a machine with all tracers."""
    root = tmp_path_factory.mktemp("sysfs")
    fields = {"mtc_period", "cyc_thresh", "psb_period", "preset"}
    for number, (pmu, terms) in enumerate([("intel_pt", PT_TERMS), ("cs_etm", ETM_TERMS)], 20):
        device = root / "bus/event_source/devices" / pmu
        (device / "format").mkdir(parents=True)
        (device / "type").write_text(f"{number}\n")
        (device / "nr_addr_filters").write_text("8\n")
        for term, bit in terms.items():
            (device / "format" / term).write_text(f"config:{bit}-{bit + 3 * (term in fields)}\n")

    for name, text in {"type": "22", **PMU_FILES["arm_spe_0"]}.items():
        file = root / "bus/event_source/devices/arm_spe_0" / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"{text}\n")

    # Newer versions of perf know cpu-clock only where they find its PMU.
    (root / "bus/event_source/devices/software").mkdir()
    (root / "bus/event_source/devices/software/type").write_text("1\n")

    @functools.cache
    def objection(*arguments, cwd=root):
        # This term is perf's own, and older versions lack it.
        arguments = [re.sub(r"aux-action=[\w-]+", "period=1", each) for each in arguments]
        done = subprocess.run(["perf", "record", "--dry-run", *arguments], cwd=cwd, text=True,
                              capture_output=True, env={**os.environ, "SYSFS_PATH": str(root)})
        return done.returncode and (done.stderr[:200] or "refused")

    assert objection("-e", "intel_pt/bogus/u") and not objection("-e", "intel_pt/cyc/u")
    return objection


@functools.cache
def options_of(*command):
    done = subprocess.run([*command, "-h"], capture_output=True, text=True)
    return set(re.findall(OPTION, " ".join(
        re.findall(r"^ +((?:-\w,? *)?(?:--\S+)?)", done.stdout + done.stderr, re.MULTILINE))))


@functools.cache
def own_options():
    commands = re.findall(r"^  ([a-z]+) ", run("--help").stdout, re.MULTILINE)
    return {option for command in commands
            for option in re.findall(r"--[a-z-]+", run(command, "--help").stdout)}


def options_in(text):
    """Yields each option with the program last named in its clause, or None for the recorder."""
    for clause in re.split(r"[.;] |, or |, and |\) ", text):
        for match in re.finditer(OPTION, clause):
            named = re.findall(f"{PERF_COMMAND}|{OTHER_PROGRAM}", clause[:match.start()])
            yield match[0], named[-1] if named else None


def check(faults):
    distinct = {fault.text if isinstance(fault, Advice) else (fault[0].text, fault[1]): fault
                for fault in faults}
    assert not distinct, "\n".join(map(repr, distinct.values()))


@needs_perf
def test_perf_has_every_option_that_its_users_hear_of(advice):
    def exists(option, program):
        if program is None:
            known = options_of("perf", "record") | own_options() | {"--itrace"}
            return option in known or option.replace("--no-", "--") in known
        return not program.startswith("perf ") or option in options_of(*program.split())

    check((each, option) for each in advice if each.recorder == "perf"
          for option, program in options_in(each.text) if not exists(option, program))


def test_no_one_else_hears_of_perfs_options(advice):
    known = {"simpleperf": SIMPLEPERF_OPTIONS | own_options() - {"--filter", "--per-thread"},
             "raw": own_options() - {"--per-thread"}}
    others = [each for each in advice if each.recorder != "perf"]
    check((each, option) for each in others for option, program in options_in(each.text)
          if program is None and option not in known[each.recorder])
    check(each for each in others
          if re.search(f"{PERF_COMMAND}|-m,\\d|(pt|etm)/[\\w@,=]*/", each.text))


def test_a_raw_buffer_with_no_flow_leads_to_perf_event_open(advice):
    empty = [each for each in advice if each.recorder == "raw" and not each.report["filters"]
             and each.report["verdict"] == "empty" and "--raw" not in each.typed]
    assert any(each.report["trace"]["bytes"] == 0 for each in empty)
    check(each for each in empty if "perf_event_open" not in each.text
          and each.text == each.report["findings"][0]["advice"])


def test_no_machine_hears_of_another_architectures_tracer(advice):
    foreign = {"aarch64": "intel_pt|Intel PT|psb_period|JITDUMP_USE_ARCH", "x86_64": "cs.etm"}
    check(each for each in advice if re.search(
        foreign.get((each.report.get("host") or {}).get("arch"), "$^"), each.text))


def test_spe_users_hear_nothing_of_other_tracers(advice):
    theirs = [each for each in advice if each.pmu == "arm_spe_0"]
    assert theirs
    check(each for each in theirs if re.search(
        "--filter|--addr-filter|intel_pt|cs.etm|kvm_intel|psb|branches|ptinspect flow|wraps|"
        "Correct the filter", each.text))


def test_no_one_is_told_to_drop_what_they_did_not_set(advice):
    terms = "|".join(sorted({*PT_TERMS, *ETM_TERMS} - {"event", "pt"}, key=len, reverse=True))
    dropped = rf"(?i:drop|without|leave out|not pass) ({OPTION}|(?:{terms})\b(?:=0)?|@(?=SINK))"
    check((each, word) for each in advice if each.typed
          for word in re.findall(dropped, each.text)
          if word not in each.typed and SYNONYMS.get(word, word) not in each.typed)


def test_no_one_is_told_to_do_what_they_did_or_cannot(advice):
    def frequency(each):
        return max([event["attr"].get("sample_freq", 0) for event in each.report["events"]])

    def has_roots_buffer(each):
        return each.pmu == "intel_pt" and " record " in each.typed and " -m" not in each.typed and (
            any(event["attr"]["aux_watermark"] == 1 << 20 for event in each.report["events"]))

    check(each for each in advice if "-Se" in each.text and re.search("-Se|snapshot=e", each.typed))
    check(each for each in advice if "with --per-thread" in each.text
          and ("--per-thread" in each.typed or "children" not in each.text))
    check(each for each in advice if re.search("less often|Lower the .*frequency", each.text)
          and each.pmu is None and frequency(each) <= 1)
    check(each for each in advice if re.search(r"-m[, ]\d+M", each.text)
          and ("ulimit -l" in each.text) == has_roots_buffer(each))
    # perf refuses this only after the point where a dry run ends.
    check(each for each in advice if each.pmu and re.search("-k |--clockid", each.text))


def test_root_is_not_told_to_become_root(advice, tmp_path):
    become_root = re.compile(r"[Aa]s root|(needs|takes) root")
    origins = {each.origin for each in advice if become_root.search(each.text)}
    tried = set()
    for case in cases.all_cases().values():
        source = case.recording() if case.name in origins and case.recording else None
        if not isinstance(source, Recording) or source.layout != "file" or source.killed:
            continue
        cases.write_files(case, tmp_path)
        source = observed(copy.deepcopy(source), ending=None, as_root=True)
        path = cases.write(source, tmp_path / "root.data")
        for finding in run(case.command, "--json", path, *case.arguments,
                           cwd=tmp_path).json["findings"]:
            tried.add(finding["id"])
            assert not become_root.search(finding["message"] + finding["advice"]), case.name
    assert tried >= {"privileged-exec", "bpf-info-hidden", "bpf-btf-not-saved",
                     "kernel-code-missing"}


def test_no_report_prints_a_command_twice():
    text = run("report", cases.RECORDED.parent / "situations/lld-attach.data", status=1).stdout
    commands = re.findall(r"^ {6}((?:ptinspect|--filter) .*)", text, re.MULTILINE)
    assert len(commands) == len(set(commands)) == 3
    assert "(see the command under filter-other-mapping)." in " ".join(text.split())


@needs_perf
def test_perf_takes_every_setting(advice, dry_run):
    tried = []
    for each in advice:
        if each.recorder != "perf" or each.is_command:
            continue
        tried += [(each, setting.split(" ")) for setting in re.findall(SETTING, each.text)]
        tried += [(each, ["-e", f"{each.pmu}/{term}/u"]) for term in re.findall(
            r"(?<![\w-])[a-z_]+=\d+|(?<=the term )\w+", each.text)
            if each.pmu and not term.startswith("exclude")]
    assert tried
    check((each, objection) for each, words in tried if (objection := dry_run(*words)))


def commands_of(advice, program):
    for each in advice:
        for command in each.text.split(" && ") if each.is_command else []:
            if command.startswith(f"{program} "):
                yield each, shlex.split(command)[len(program.split()):]


@needs_perf
def test_perf_takes_every_command(advice, dry_run):
    commands = list(commands_of(advice, "perf record"))
    assert commands
    check((each, objection) for each, words in {each.text: (each, words)
                                                for each, words in commands}.values()
          if (objection := dry_run(*words, cwd=each.directory)))


def test_ptinspect_takes_every_command(advice):
    commands = {each.text: (each, words) for each, words in commands_of(advice, "ptinspect")}
    assert commands

    def with_a_live_task(words):
        return [str(os.getpid()) if before == "-p" else word
                for before, word in zip(["", *words], words)]

    results = [(each, run(*with_a_live_task(words), cwd=each.directory))
               for each, words in commands.values()]
    check((each, result.stderr) for each, result in results if "--help" in result.stderr)


def filters_in(advice):
    """Those in perf's syntax, without the ones that only stand for a form."""
    found = {(text, each.pmu or "intel_pt", bool(re.search(" -[pt] ", each.typed))): each
             for each in advice if each.recorder != "simpleperf"
             for text in re.findall(FILTER, each.text)
             if not re.search("START|SYMBOL", text) and not each.text.startswith("ptinspect ")}
    assert found
    return found.items()


@needs_perf
def test_perf_takes_every_filter(advice, dry_run):
    def with_any_file(text, directory):
        """perf opens the file even for a range of numbers, and most cases only name theirs."""
        start, at, path = text.partition("@")
        return f"{start}@{BINARY}" if at and not (directory / path.strip()).exists() else text

    check((each, objection) for (text, pmu, _), each in filters_in(advice)
          if (objection := dry_run("-e", f"{pmu}//", "--filter",
                                   with_any_file(text, each.directory), cwd=each.directory)))


def test_probe_finds_no_fault_in_any_filter_whose_file_is_at_hand(advice, tmp_path):
    faults, probed = [], 0
    for (text, pmu, attached), each in filters_in(advice):
        path = text.partition("@")[2].strip()
        # The command that probe prints is its user's own, warnings and all.
        if (not path or path.startswith("/usr/") or not (each.directory / path).is_file()
                or each.is_command and each.text.startswith("perf record")):
            continue
        cases.write_files(cases.Case("", None, files=machine(pmu)), tmp_path / pmu)
        output = run("probe", "--json", "--system", tmp_path / pmu / "system", "--filter", text,
                     *["-p", "1"] * attached, cwd=each.directory).json
        probed += 1
        faults += [(each, finding["id"]) for finding in output["findings"]
                   if finding["severity"] != "note" and finding["id"].startswith("filter-")]
    assert probed
    check(faults)
