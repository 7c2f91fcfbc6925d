"""An output appears whole or not at all, and never in place of a recording."""

import gzip
import io
import json
import os
import resource
import signal
import stat
import subprocess
import tarfile
import time

import pytest

from fixtures.builder import traced_ls
from fixtures.cases.flow import CODE, PROGRAM, traced_app
from harness import BINARY, needs, run


@pytest.fixture
def recording(tmp_path):
    return traced_ls().write(tmp_path / "perf.data")


def names(directory):
    return sorted(path.name for path in directory.iterdir())


def tar_of(data):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        member = tarfile.TarInfo("perf.data")
        member.size = len(data)
        tar.addfile(member, io.BytesIO(data))
    return archive.getvalue()


@pytest.mark.parametrize("command", ["report", "dump"])
def test_a_failed_write_keeps_the_old_file(command, recording, tmp_path):
    (tmp_path / "out").write_text("good")
    done = subprocess.run([BINARY, command, "--json", recording, "-o", tmp_path / "out"],
                          preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (99, 99)),
                          capture_output=True)
    assert done.returncode == 2 and b"cannot write" in done.stderr
    assert (tmp_path / "out").read_text() == "good"
    assert names(tmp_path) == ["out", "perf.data"]


@pytest.mark.parametrize("command", ["extract", "dump"])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_nothing(command, number, tmp_path):
    with subprocess.Popen([BINARY, command, "-", "-o", tmp_path / "out"], stdin=subprocess.PIPE,
                          preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)) as process:
        process.stdin.write(bytes(traced_ls(layout="pipe")))
        process.stdin.flush()
        deadline = time.monotonic() + 30
        while not list(tmp_path.rglob(".ptinspect-*")):
            assert time.monotonic() < deadline
            time.sleep(0.01)
        process.send_signal(number)
        assert process.wait() == -number
    assert names(tmp_path) == []


@pytest.mark.parametrize("pack", [gzip.compress, tar_of, lambda data: data[:20]])
def test_an_archive_or_a_cut_recording_is_not_replaced(pack, recording, tmp_path):
    packed = pack(recording.read_bytes())
    (tmp_path / "x").write_bytes(packed)
    run("report", "-", "-o", tmp_path / "x", stdin=recording.read_bytes(), status=2)
    assert (tmp_path / "x").read_bytes() == packed


@pytest.mark.parametrize("options", [(), ("--raw", "pt")])
def test_a_tar_archive_is_named(options, recording):
    result = run("report", "-", *options, stdin=tar_of(recording.read_bytes()), status=2)
    assert "it is a tar archive" in result.stderr


def test_links_and_permissions_stay(recording, tmp_path):
    link, target = tmp_path / "link", tmp_path / "target"
    link.symlink_to("target")
    run("report", recording, "-o", link, status=0)
    target.chmod(0o640)
    run("report", recording, "--json", "-o", link, status=0)
    assert link.is_symlink() and stat.S_IMODE(target.stat().st_mode) == 0o640
    assert json.loads(target.read_text())["verdict"] == "ok"


def test_a_fifo_and_standard_output_are_written_in_place(recording, tmp_path):
    os.mkfifo(tmp_path / "fifo")
    reader = os.open(tmp_path / "fifo", os.O_RDONLY | os.O_NONBLOCK)
    run("report", recording, "-o", tmp_path / "fifo", status=0)
    assert b"OK" in os.read(reader, 4096)
    os.close(reader)
    with (tmp_path / "log").open("w+b") as log:
        subprocess.run([BINARY, "report", recording, "-o", "/dev/stdout"], stdout=log, check=True)
        assert b"OK" in log.read()


def is_refused(*arguments, over):
    before = over.read_bytes()
    result = run(*arguments, "-o", over)
    return (result.status, over.read_bytes()) == (2, before) and "overwrite" in result.stderr


@pytest.mark.parametrize("command", ["report", "dump", "shrink"])
def test_nothing_in_the_directory_of_a_recording_is_replaced(command, recording, tmp_path):
    directory = traced_ls(layout="directory").write(tmp_path / "threads.data")
    (directory / "kcore_dir").mkdir()
    for name in "kcore_dir/kallsyms", "notes":
        (directory / name).write_text("text")
    (tmp_path / "link").symlink_to(directory / "notes")
    for name in "kcore_dir/kallsyms", "data.0", "notes", "../link":
        assert is_refused(command, directory, over=directory / name)
    for source in directory / "data", recording:
        for name in "kcore_dir/kallsyms", "data.0":
            assert is_refused(command, source, over=directory / name)


@pytest.mark.parametrize("command", [
    ["targets"], *(pytest.param(words, marks=needs("zydis"))
                   for words in (["dump"], ["flow"], ["report", "--follow"])),
], ids=" ".join)
@pytest.mark.parametrize("code", [bytes(PROGRAM), bytes(0x1000) + CODE], ids=["ELF", "memory dump"])
def test_code_that_is_read_is_not_replaced(command, code, write, tmp_path):
    (tmp_path / "opt").mkdir()
    arguments = (*command, write(traced_app()), "--sysroot", tmp_path)
    assert is_refused(*arguments, over=write(code, "opt/app"))
    assert run(*arguments, "-o", write(b"an earlier result", "opt/out")).status == 0
