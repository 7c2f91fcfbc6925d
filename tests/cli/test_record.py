"""`record`, with the real perf on cpu-clock, and with a stand-in for perf where a PMU is needed."""

import functools
import json
import os
import pty
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from fixtures.builder import LS, LS_FILTER, sampled_ls, traced_ls
from fixtures.builder.observations import ENDING, EXITED, ObservedFilter, observed
from fixtures.cases.flow import readme_example
from harness import (
    BINARY, FIXTURES, TIMEOUT, alarms, finding_ids, findings, needs, needs_program, report, run,
)
from programs import tool

CLOCK = ["-e", "cpu-clock:u"]
TRACE = ["-e", "intel_pt//u", *(word for finding in (
    "trace-pmu-missing", "perf-not-permitted", "pmu-busy") for word in ("--allow", finding))]
JSON = ["--json", "--report", "report.json"]

PROGRAM = """\
#include <dlfcn.h>
#include <stdio.h>
void *shared_address(void);
void hot(void) {}
int main(int count, char **words)
{
    fclose(fopen("ran", "w"));
    printf("%p %p\\n", (void *)hot, shared_address());
    return count > 1 ? !dlopen(words[1], RTLD_NOW) : 5;
}
"""
LIBRARY = "static void inner(void) {} void *shared_address(void) { return (void *)inner; }"


@functools.cache
def perf_records():
    return shutil.which("perf") and subprocess.run(
        ["perf", "record", *CLOCK, "-o", "/dev/null", "true"], capture_output=True).returncode == 0


needs_recording = pytest.mark.skipif(not perf_records(), reason="perf cannot record here")


@pytest.fixture(autouse=True)
def in_own_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))


@pytest.fixture
def stand_in(tmp_path, monkeypatch, write):
    """Puts it first in PATH. It "records" a healthy trace, unless $STAND_IN is changed."""
    perf = tmp_path / "bin/perf"
    perf.parent.mkdir()
    perf.write_text(f"#!{sys.executable}\n"
                    + Path(__file__).with_name("stand_in_perf.py").read_text())
    perf.chmod(0o755)
    real = shutil.which("perf")
    monkeypatch.setenv("PATH", f"{perf.parent}:{os.environ['PATH']}")
    monkeypatch.setenv("STAND_IN", f"copy:{write(traced_ls(), 'source.data')}")
    return real


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    folder = tmp_path_factory.mktemp("program").resolve()
    for name in "libshared.so", "libplugin.so":
        tool("cc", "-shared", "-fPIC", "-xc", "-", "-o", folder / name, input=LIBRARY)
    tool("cc", "-xc", "-", "-o", folder / "app", f"-L{folder}", "-lshared", "-ldl",
         f"-Wl,-rpath,{folder}", input=PROGRAM)
    return folder / "app"


def saved(name="report.json"):
    return json.loads(Path(name).read_text())


def dry_run(*arguments, **options):
    return run("record", "--dry-run", *arguments, status=0, **options).stdout


# ---- With the real perf

@needs_recording
@pytest.mark.parametrize("script, status, number", [
    ("exit 0", 0, None), ("exit 3", 3, None), ("kill -KILL $$", None, 9),
    ("kill -PIPE $$", None, 13),
])
def test_saves_the_wait_status(script, status, number):
    run("record", *CLOCK, *JSON, "sh", "-c", f"ls -R /usr/include >/dev/null; {script}", status=0)
    assert saved()["workload"] == {"exit_status": status, "signal": number, "interrupted": False}
    assert ("workload-failed" in finding_ids(saved())) == (status != 0)
    assert saved() == report("perf.data")


@needs_recording
def test_perf_still_reads_and_rewrites_the_file():
    run("record", *CLOCK, "--", "ls", "-R", "/usr/include")
    assert "-- ls -R /usr/include" in tool("perf", "report", "--header-only")
    assert len(tool("perf", "script", "-F", "ip").split()) == \
        report("perf.data")["records"].get("SAMPLE", 0)
    tool("perf", "inject", "-b", "-i", "perf.data", "-o", "injected.data")
    assert "feature-damaged" not in finding_ids(report("injected.data"))


@needs_recording
def test_an_earlier_recording_becomes_old():
    Path("perf.data").write_text("earlier")
    run("record", *CLOCK, "true")
    assert Path("perf.data.old").read_text() == "earlier"


@needs_recording
def test_the_command_keeps_its_terminal():
    master, terminal = pty.openpty()
    subprocess.run([BINARY, "record", *CLOCK, *JSON, "sh", "-c", "[ -t 0 -a -t 1 -a -t 2 ]"],
                   stdin=terminal, stdout=terminal, stderr=terminal, timeout=TIMEOUT)
    os.close(master)
    os.close(terminal)
    assert saved()["workload"]["exit_status"] == 0


@needs_recording
@pytest.mark.parametrize("send, number", [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM),
                                          (os.kill, signal.SIGHUP)])
def test_a_signal_leaves_a_whole_file(send, number):
    with subprocess.Popen([BINARY, "record", *CLOCK, *JSON, "sh", "-c", "echo; exec sleep 50"],
                          stdout=subprocess.PIPE, start_new_session=True,
                          preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)) as process:
        process.stdout.readline()
        send(process.pid, number)
        assert process.wait(TIMEOUT) == 0
    assert saved()["workload"]["interrupted"] and saved()["stages"][0]["state"] == "passed"
    assert "workload-failed" not in finding_ids(saved())


@needs_recording
def test_sees_that_another_thread_did_the_work():
    script = ("import threading; thread = threading.Thread(target=exec, args=['while 1: pass']);"
              "thread.start(); print(flush=True); thread.join()")
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            run("record", *CLOCK, *JSON, "-t", process.pid, "sleep", "0.5")
        finally:
            process.kill()
    assert saved()["workload"] is None
    assert findings(saved(), "threads-left-out")[0]["certainty"] == "likely"


# ---- Checks, and perf's command

def test_takes_the_checks_of_report(stand_in):
    run("record", *TRACE, "--expect", "flow>0", "true", status=0)
    run("record", *TRACE, "--expect", "flow==0", "true", status=1)
    run("record", *TRACE, "false", status=0)
    run("record", *TRACE, "--fail-on", "note", "false", status=1)
    run("record", *TRACE, "--expect", "exit_status==0", "false", status=1)
    run("record", *TRACE, *JSON, "--expect", "exit_status==0", "true", status=0)
    run("report", "report.json", "--expect", "exit_status==0", status=0)
    run("report", "source.data", "--expect", "exit_status==0", status=1)


def test_keeps_the_command_line_that_perf_loses(stand_in, write):
    lossy = write(traced_ls(cmdline=["/usr/bin/perf"]))
    run("record", *TRACE, *JSON, "-F", "99", "echo", "-e", "a b",
        env={"STAND_IN": f"copy:{lossy}", "SECRET": "hunter2"})
    assert saved()["host"]["cmdline"] == ["perf", *saved("perf.json")]
    assert saved("perf.json")[-8:] == ["-F", "99", "-o", "perf.data", "--", "echo", "-e", "a b"]
    assert b"hunter2" not in Path("perf.data").read_bytes()


@pytest.mark.parametrize("arguments, has, lacks", [
    (["--for", "crash"], " -Se ", None),
    (["--for", "crash", "-S"], " -S ", "-Se"),
    (["-m", ",1M"], " -m ,1M ", "K,"),
    (["-B"], " -B ", "--buildid-all"),
    (["-ia", "--call-graph", "fp"], " -ia --call-graph fp ", None),
    (["-e", "sched:a", "--filter", "pid>1"], "intel_pt//u -e sched:a --filter 'pid>1'", None),
])
def test_picks_options_around_the_users(stand_in, arguments, has, lacks):
    line = dry_run(*TRACE, *arguments, "true")
    assert has in line and not (lacks and lacks in line)
    assert not Path("perf.json").exists() and not Path("perf.data").exists()


@pytest.mark.parametrize("version, has", [("6.1.0", False), ("6.17", True), ("7.2.13", True)])
def test_keeps_build_ids_with_each_perf(stand_in, version, has):
    line = dry_run(*TRACE, "true", env={"STAND_IN_VERSION": version})
    assert "--buildid-all" in line and ("--no-buildid-mmap" in line) == has


@needs_program("cc")
def test_only_makes_the_filter(stand_in, program):
    result = run("record", "--dry-run", *TRACE, "--only", "hot", program, status=0)
    assert f"'filter hot @{program}'" in result.stdout or "by address" in result.stderr
    result = run("record", *TRACE, "--only", "cold", program, status=2)
    assert "filter-rejected" in result.stderr and not Path("perf.json").exists()


@needs_program("cc")
@pytest.mark.parametrize("prefix, warns", [("", True), ("exec ", False)])
def test_warns_before_a_script(stand_in, program, prefix, warns):
    result = run("record", "--dry-run", *TRACE, "--filter", f"filter hot @{program}",
                 "sh", "-c", f"{prefix}{program}")
    if "by address" in result.stderr:
        pytest.skip("no filter binds on this filesystem")
    assert ("filter-lost-in-child" in result.stderr) == warns


@pytest.mark.parametrize("arguments, message", [
    ([], "needs a COMMAND"),
    (["no-such-program"], "not in PATH"),
    (["-o", "-", "true"], "-o needs a file"),
    (["-o", "bin", "true"], "-o needs a file"),
    (["--report", "perf.data", "true"], "the same file"),
    (["--switch-output", "true"], "not supported"),
    (["-m", "--", "true"], "needs a value"),
    (["-ao", "x", "true"], "write --output in full"),
    (["-p", "999999999"], "no running task"),
    ([*CLOCK, "--only", "main", "true"], "needs a trace event"),
    (["--expect", "bogus>0", "true"], "bogus"),
])
def test_wrong_usage_runs_nothing(stand_in, arguments, message):
    assert message in run("record", *arguments, status=2).stderr
    assert not Path("perf.json").exists()


# ---- Failures

def test_without_perf():
    result = run("record", "/bin/sh", env={"PATH": "/nonexistent"}, status=2)
    assert "perf is not in PATH" in result.stderr and not os.listdir()


def test_without_the_pmu(stand_in):
    result = run("record", "-e", "arm_spe_99//u", "--fail-on", "never", "true", status=2)
    assert "trace-pmu-missing" in result.stderr and not Path("perf.json").exists()


@pytest.mark.parametrize("has_earlier", [False, True])
def test_a_perf_that_fails_leaves_all_as_it_was(stand_in, write, has_earlier):
    earlier = write(traced_ls(), "perf.data").read_bytes() if has_earlier else None
    result = run("record", *TRACE, "true", env={"STAND_IN": "fail"}, status=2)
    assert "failed to mmap" in result.stderr and "nothing was recorded" in result.stderr
    assert not result.stdout
    assert [path.read_bytes() for path in Path().glob("perf.data*")] == [earlier] * has_earlier


def test_an_unfinished_file_is_reported_and_not_changed(stand_in, write):
    killed = write(traced_ls(killed=True))
    result = run("record", *TRACE, *JSON, "true", env={"STAND_IN": f"copy:{killed}"}, status=1)
    assert "did not finish" in result.stderr and "file-unfinished" in alarms(saved())
    assert saved()["workload"] is None and Path("perf.data").read_bytes() == killed.read_bytes()


# ---- By address

def given_addresses():
    arguments = saved("perf.json")
    return re.findall(r"filter (0x\w+)/", arguments[arguments.index("--filter") + 1])


@needs_program("cc")
@pytest.mark.parametrize("real", [False, pytest.param(True, marks=needs_recording)])
def test_finds_the_addresses_of_a_program_and_its_library(stand_in, program, real):
    result = run("record", *TRACE, *JSON, "--by-address", "--filter",
                 f"filter hot @{program}, filter inner @{program.parent}/libshared.so", program,
                 env={"STAND_IN": f"real:{stand_in}"} if real else None)
    assert "filtering by address" in result.stderr
    assert given_addresses() == result.stdout.split() and len(given_addresses()) == 2
    assert saved()["workload"]["exit_status"] == 5
    assert [each["address"] for each in saved()["filters"]] == given_addresses()
    assert saved()["filters"][0]["typed"] == f"filter hot @{program}"
    assert "perf" in saved()["host"]["perf_messages"] in result.stderr


@needs_recording
@pytest.mark.parametrize("send, number", [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM)])
def test_a_signal_ends_a_held_command_too(stand_in, send, number):
    cat = os.path.realpath(shutil.which("cat"))
    with subprocess.Popen(
            [BINARY, "record", *TRACE, *JSON, "--by-address", f"--filter=filter * @{cat}", "cat"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0, start_new_session=True,
            env={**os.environ, "STAND_IN": f"real:{stand_in}"},
            preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)) as process:
        process.stdin.write(b"running\n")
        assert process.stdout.readline() == b"running\n"
        send(process.pid, number)
        assert process.wait(TIMEOUT) == 0
    assert saved()["workload"] == {"exit_status": None, "signal": number, "interrupted": True}
    assert saved()["stages"][0]["state"] == "passed"


@needs_program("cc")
def test_stops_before_a_library_that_is_loaded_later(stand_in, program):
    plugin = program.parent / "libplugin.so"
    result = run("record", *TRACE, "--by-address", "--filter", f"filter inner @{plugin}",
                 program, plugin, status=2)
    assert "-p PID" in result.stderr and not Path("ran").exists() and not Path("perf.json").exists()


@needs_program("cc")
def test_stops_before_a_launcher_with_the_command_that_works(stand_in, program):
    result = run("record", *TRACE, "--by-address", "--filter", f"filter hot @{program}",
                 "env", "A=1", program, "a b", status=2)
    assert f"-- {program} 'a b'\n" in result.stderr and not Path("ran").exists()


@needs_program("cc")
def test_the_held_command_never_runs_if_perf_fails(stand_in, program):
    result = run("record", *TRACE, "--by-address", "--only", "hot", program,
                 env={"STAND_IN": "fail"}, status=2)
    assert "failed to mmap" in result.stderr and not Path("ran").exists()


# ---- The stored format

def test_reads_version_1():
    output = report(FIXTURES / "observed/container.version-1.data")
    assert output["workload"] == {"exit_status": 0, "signal": None, "interrupted": False}
    only, = output["filters"]
    assert only["typed"] == only["resolved"] == LS_FILTER
    assert (only["filesystem"], only["address"]) == ("overlay", "0x55653c56a000")
    assert only["inode"] and only["inode"] == only["inode_after"]
    host = output["host"]
    assert host["cmdline"][-4:] == ["--", "ls", "-l", "/usr"]
    assert host["perf_event_paranoid"] == 2 and "Captured and wrote" in host["perf_messages"]
    assert host["container"]["certainty"] == "proven"


@pytest.mark.parametrize("big_endian", [False, True])
def test_later_entries_and_fields_are_skipped(write, big_endian):
    recording = sampled_ls(big_endian=big_endian)
    longer = (ENDING, recording.encoding.u32(EXITED, 7, 99))
    output = report(write(observed(recording, ending=None, more=[(1000, b"new"), longer])))
    assert output["workload"]["exit_status"] == 7 and not alarms(output)


@needs("zydis")
def test_flow_names_a_filter_that_was_given_by_address(write):
    seen = ObservedFilter("filter 0x0/0x100000@/opt/app", typed="filter * @app", address=1)
    output = run("flow", "--json", "--by", "filter", "--sysroot", FIXTURES / "root",
                 write(observed(readme_example(), seen))).json
    assert [row["filter"] for row in output["rows"]] == [seen.resolved]


def test_a_later_version_is_not_guessed_at(write):
    output = report(write(observed(sampled_ls(), ending=(EXITED, 7), version=2)))
    assert output["workload"] is None and output["host"]["cmdline"] and not alarms(output)


def test_shrink_keeps_the_observations_and_redacts_them(write):
    seen = ObservedFilter(LS_FILTER.replace("/usr/bin", "/secretpath"), "secretfs", (8, 1, 42),
                          typed="filter secretname @secretpath/ls", ifunc="secretname")
    original = write(observed(
        traced_ls(filter=seen.resolved, maps=[LS._replace(path="/secretpath/ls")]), seen,
        ending=(EXITED, 7), messages="secretwords"))
    for options in [], ["--redact"]:
        run("shrink", *options, original, "-o", "small.data", status=0)
        output = report("small.data")
        assert output["workload"]["exit_status"] == 7 and output["filters"][0]["inode"] == "0x2a"
        assert (b"secret" in Path("small.data").read_bytes()) == (not options)
    assert "secret" not in run("report", "--redact", "--json", original).stdout
