"""The command line, and where output goes."""

import os
import pty
import shutil
import subprocess
import time

import pytest

from harness import BINARY, FIXTURES, RECORDED, report, run

HOST = FIXTURES / "host.data"
COMMANDS = """report diff probe flow targets samples bpf explain shrink dump extract
              completion""".split()


def test_the_overview_fits_one_screen():
    lines = run("--help").stdout.splitlines()
    assert len(lines) <= 24 and max(map(len, lines)) <= 80


@pytest.mark.parametrize("command", ["report", "flow", "dump"])
def test_with_nothing_recorded_it_says_how_to_record(command, tmp_path):
    assert "ptinspect record" in run(command, cwd=tmp_path, status=2).stderr
    assert "ptinspect record" not in run(command, "other.data", cwd=tmp_path, status=2).stderr


@pytest.mark.parametrize("command", COMMANDS + ["record", "calls"])
def test_each_command_has_help(command):
    assert f"  {command} " in run("--help", status=0).stdout
    assert f"usage: ptinspect {command}" in run(command, "--help", status=0).stdout
    assert run("help", command).stdout == run(command, "-h").stdout
    assert max(map(len, run(command, "-h").stdout.splitlines())) <= 80


@pytest.mark.parametrize("arguments, hint", [
    ((), "usage"), (("reprot",), "'report'"), ((HOST,), "ptinspect report"),
    (("report", "--jsno"), "--json"), (("report", "--format", "xml"), "text|json"),
    (("report", "-j"), "needs"), (("report", "-j0"), "at least 1"), (("report", "-jx"), "number"),
    (("report", "--json=1"), "no value"), (("report", "--maps", "x"), "--raw"),
    (("report", "--raw", "pt", "--filter", "filtre 1/2"), "--filter"),
    (("report", "--sysroot", "nowhere"), "'nowhere' is not a directory"),
    (("report", "--raw", "pt", "--kernel", "bookworm"), "uname -r"),
    (("explain", "filter-overlay"), "'filter-overlayfs'"), (("explain", "a", "b"), "no finding"),
    (("completion", "bash", "zsh"), "too many"),
])
def test_wrong_usage_gets_a_hint(arguments, hint):
    result = run(*arguments, status=2)
    assert hint in result.stderr and not result.stdout


def test_letters_may_share_a_dash(tmp_path):
    run("extract", HOST, "-o", tmp_path, status=0)
    run("extract", HOST, "-o", tmp_path, status=2)
    run("extract", HOST, "-fo", tmp_path, status=0)
    assert "no option -x" in run("extract", HOST, "-fx", status=2).stderr


@pytest.mark.parametrize("command", ["report", "samples"])
def test_a_bare_buffer_gets_a_hint_that_suits_any_command(command, write):
    bare_pt = run(command, FIXTURES / "ranges/self-lld.pt", status=2)
    assert "the commands that decode trace can read with --raw pt" in bare_pt.stderr
    assert "--raw etm" in run(command, write(bytes(11) + b"\x80" * 99), status=2).stderr


def test_a_wrong_simd_cap_is_refused():
    assert "avx2" in run("report", HOST, env={"PTINSPECT_SIMD": "sse"}, status=2).stderr


def test_the_file_may_be_named_in_any_way(tmp_path):
    shutil.copy(HOST, tmp_path / "perf.data")
    shutil.copy(HOST, tmp_path / "-odd")
    for arguments in [(), ("-i", "perf.data"), ("-iperf.data",), ("--", "-odd")]:
        assert report(*arguments, cwd=tmp_path)["trace"]["packets"]["TNT"] == 130


def test_output_goes_to_a_file(tmp_path):
    assert not run("report", HOST, "-o", tmp_path / "out", status=0).stdout
    assert (tmp_path / "out").read_text() == run("report", HOST).stdout


def test_output_never_replaces_a_recording(tmp_path):
    shutil.copy(HOST, tmp_path / "a.data")
    shutil.copytree(RECORDED / "threads-zstd.data", tmp_path / "threads")
    (tmp_path / "link").symlink_to("a.data")
    for source, target in [("a.data", "link"), (HOST, "a.data"), ("threads", "threads/data.0")]:
        before = (tmp_path / target).read_bytes()
        assert "overwrite" in run("report", source, "-o", target, cwd=tmp_path, status=2).stderr
        assert (tmp_path / target).read_bytes() == before


def test_a_failed_write_is_an_error():
    assert "No space left" in run("report", HOST, "-o", "/dev/full", status=2).stderr


def on_a_terminal(arguments, env=None, slow_input=None):
    master, slave = pty.openpty()
    environment = {key: value for key, value in os.environ.items() if key != "NO_COLOR"}
    process = subprocess.Popen([BINARY, *arguments], stdin=subprocess.PIPE, stdout=slave,
                               stderr=slave, env={**environment, "TERM": "xterm", **(env or {})})
    os.close(slave)
    output = b""
    if slow_input:
        process.stdin.write(slow_input[:-1])
        process.stdin.flush()
        output = os.read(master, 4096)  # returns only once something has been drawn
        process.stdin.write(slow_input[-1:])
    process.stdin.close()
    try:
        while chunk := os.read(master, 4096):
            output += chunk
    except OSError:
        os.close(master)
    process.wait()
    return output


def test_colour_only_on_a_terminal_and_never_under_no_color():
    assert b"\033[" in on_a_terminal(["report", HOST])
    assert b"\033" not in on_a_terminal(["report", HOST], {"NO_COLOR": "1"})
    assert "\033" not in run("report", HOST).stdout


def test_a_slow_run_shows_progress_on_a_terminal_only():
    data = (RECORDED / "mock-pt-container-pipe.data").read_bytes()
    assert b"ptinspect: read" in on_a_terminal(["report", "-"], slow_input=data)

    process = subprocess.Popen([BINARY, "report", "-"], stdin=subprocess.PIPE,
                               stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    time.sleep(1.3)
    assert process.communicate(data)[1] == b""


def test_explain_gives_the_whole_text_offline():
    text = run("explain", "filter-overlayfs", status=0).stdout
    assert all(part in text for part in ("Cause", "How it is recognised", "Look-alikes", "Fix"))
    listed = run("explain", status=0).stdout
    manual = run("explain", "--format", "man", status=0).stdout
    for rule in run("explain", "--json").json["rules"]:
        assert rule["id"] in listed and f".SS {rule['id']} " in manual


@pytest.mark.parametrize("arguments, near", [
    ("samples --tpo 3", "--top"), ("report --sysrot /", "--sysroot"),
    ("flow --build /", "--buildid-dir"),
    ("reprot", "'report'"), ("explain filter-overlay", "'filter-overlayfs'"),
    ("targets --comm ls", None), ("samples --allow x", None), ("annotate", None),
    ("explain nonsense", None), ("report --expect banana>0", None)])
def test_only_what_is_near_is_suggested(arguments, near):
    complaint = run(*arguments.split(), status=2).stderr
    assert f"did you mean {near}?" in complaint if near else "did you mean" not in complaint
