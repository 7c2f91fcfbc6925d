"""Types at the real shells, through a terminal, and sees what the Tab key makes of it."""

import os
import pty
import re
import select
import subprocess

import pytest

from harness import TIMEOUT, needs_program, run

PROMPT = "ready> "
STAND_IN = f"PS1='{PROMPT}'; ptinspect() {{ printf '<<%s>>\\n' \"$*\"; }}; "
SHELLS = {
    "bash": ("bash --norc --noprofile -i", "source ../completion.bash"),
    "zsh-sourced": ("zsh -f -i", "autoload compinit; compinit -u -D; source ../_ptinspect"),
    "zsh-fpath": ("zsh -f -i", "fpath=(${PWD:h} $fpath); autoload compinit; compinit -u -D"),
}


def read_until(terminal, pattern):
    seen = ""
    while not (match := re.search(pattern, seen, re.DOTALL)):
        assert select.select([terminal], [], [], TIMEOUT)[0], seen
        seen += os.read(terminal, 4096).decode(errors="replace")
    return match


@pytest.fixture(scope="module", params=[
    pytest.param(name, marks=needs_program(name.split("-")[0])) for name in SHELLS])
def type_in(request, tmp_path_factory):
    home = tmp_path_factory.mktemp("shell")
    (home / "completion.bash").write_text(run("completion", "bash", status=0).stdout)
    (home / "_ptinspect").write_text(run("completion", "zsh", status=0).stdout)
    (home / "work/rootfs").mkdir(parents=True)
    (home / "work/run one.data").touch()
    command, setup = SHELLS[request.param]
    terminal, other_end = pty.openpty()
    shell = subprocess.Popen(command.split(), stdin=other_end, stdout=other_end, stderr=other_end,
                             cwd=home / "work", start_new_session=True,
                             env={"PATH": os.environ["PATH"], "HOME": str(home), "TERM": "vt100"})

    def enter(line):
        os.write(terminal, f"{line}\n".encode())
        return read_until(terminal, f"<<([^%]*?)>>\r?\n.*{PROMPT}")[1]

    try:
        enter(f"{STAND_IN}{setup}; ptinspect")
        yield lambda keys: enter(f"ptinspect {keys}")
    finally:
        shell.kill()
        shell.wait()
        os.close(terminal)
        os.close(other_end)


@pytest.mark.parametrize("keys, completed", [
    ("rep\t", "report"),
    ("--vers\t", "--version"),
    ("bpf --lin\t", "bpf --lines"),
    ("report --lin\t", "report --lin"),
    ("bpf --format j\t", "bpf --format json"),
    ("bpf --format=j\t", "bpf --format=json"),
    ("report --allow bpf-no-b\t", "report --allow bpf-no-btf"),
    ("explain bpf-no-l\t", "explain bpf-no-line-info"),
    ("completion z\t", "completion zsh"),
    ("report --json ru\t", "report --json run one.data"),
    ("bpf -i ru\t", "bpf -i run one.data"),
    ("report --sysroot r\tetc", "report --sysroot rootfs/etc"),
    ("bpf --btf ru\t", "bpf --btf ru"),
])
def test_tab(type_in, keys, completed):
    assert type_in(keys) == completed


def test_another_shell_is_a_usage_error():
    assert "bash and zsh" in run("completion", "fish", status=2).stderr
