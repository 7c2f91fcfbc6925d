"""The Makefile as packagers use it, and the installed program away from the checkout."""

import os
import shutil
import subprocess
import sys
import tarfile

import pytest

from harness import BINARY, FIXTURES, ROOT, needs_program, no_sanitizer, run

INSTALLED = {
    "bin/ptinspect", "share/man/man1/ptinspect.1", "share/man/man7/ptinspect-findings.7",
    "share/man/man5/ptinspect-formats.5", "share/man/man7/ptinspect-decoding.7",
    "share/man/man7/ptinspect-limits.7",
    "share/ptinspect/ptinspect.schema.json", "share/bash-completion/completions/ptinspect",
    "share/zsh/site-functions/_ptinspect",
}


def execute(*command, status=0, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done


@pytest.fixture
def build(tmp_path):
    (tmp_path / "build").mkdir()
    return tmp_path / "build"


@pytest.fixture
def make(build):
    """Builds in a directory of its own, without the settings of a make that runs the tests."""
    return lambda *words, **options: execute(
        "make", "-C", ROOT, f"BUILD={build}", *words, env={"PATH": os.environ["PATH"]}, **options)


@pytest.fixture
def make_built(make, build):
    """The same, taking the program under test as already built."""
    program = shutil.copy(BINARY, build / "ptinspect")
    return lambda *words: make("-o", program, *words)


def files_in(directory):
    return {str(path.relative_to(directory)) for path in directory.rglob("*") if path.is_file()}


def check_main_job(program, directory):
    for name in ("host.data", "container.data"):
        shutil.copy(FIXTURES / name, directory)
    assert "filter-overlayfs" in execute(program, "diff", "host.data", "container.data", status=1,
                                         cwd=directory, env={}).stdout


def test_install_and_uninstall(make_built, tmp_path):
    stage = tmp_path / "a stage"
    make_built("install", f"DESTDIR={stage}", "PREFIX=/opt/pt")
    assert files_in(stage) == {f"opt/pt/{name}" for name in INSTALLED}
    check_main_job(stage / "opt/pt/bin/ptinspect", tmp_path)
    make_built("uninstall", f"DESTDIR={stage}", "PREFIX=/opt/pt")
    assert files_in(stage) == set()


@no_sanitizer
@needs_program("dpkg-shlibdeps")
def test_the_package(make_built, build, tmp_path):
    make_built("deb")
    [package] = build.glob("ptinspect_*.deb")
    depends = execute("dpkg-deb", "--field", package, "Depends").stdout
    assert all(name in depends for name in ("libc6", "libzstd", "libjansson", "libbpf"))
    assert "-dev" not in depends
    execute("dpkg-deb", "--extract", package, tmp_path / "root")
    assert {"share/man/man1/ptinspect.1.gz", "share/zsh/vendor-completions/_ptinspect"} <= files_in(
        tmp_path / "root/usr")
    check_main_job(tmp_path / "root/usr/bin/ptinspect", tmp_path)


def test_the_tarball_has_the_sources_and_nothing_built(make, build):
    make("dist")
    top = "-".join(run("--version").stdout.split()[:2])
    with tarfile.open(build / f"{top}.tar.gz") as tarball:
        names = set(tarball.getnames())
    assert {f"{top}/{name}" for name in ("Makefile", "report/main.c", "fixtures/host.data",
                                         "man/ptinspect.1", ".ci/demo")} <= names
    assert not [name for name in names if name.endswith((".o", ".pyc")) or "/.git/" in name]


def test_a_packagers_flags_add_to_ours(make):
    lines = make("--dry-run", "CC=my-cc", "CFLAGS=-Ocflags", "CPPFLAGS=-Dcppflags",
                 "LDFLAGS=-Lldflags").stdout.split("\n")
    [compiling] = [set(line.split()) for line in lines if line.endswith(" report/main.c")]
    [linking] = [set(line.split()) for line in lines if "/ptinspect " in line and " -o " in line]
    assert {"my-cc", "-Ocflags", "-Dcppflags", "-D_GNU_SOURCE", "-std=gnu11"} <= compiling
    assert {"my-cc", "-Ocflags", "-Lldflags", "-lzstd"} <= linking


def test_a_missing_library_is_named_with_its_package(make, build, tmp_path):
    pkg_config = tmp_path / "pkg-config"
    pkg_config.write_text('#!/bin/sh\ntest "$2" != jansson\n')
    pkg_config.chmod(0o755)
    complaint = make(f"PKG_CONFIG={pkg_config}", status=2).stderr
    assert "jansson is missing: install libjansson-dev" in complaint and "zstd" not in complaint
    assert files_in(build) == set()


def test_a_library_that_is_too_old_is_named_with_the_version_to_get(make, build, tmp_path):
    (tmp_path / "libbpf.pc").write_text("Name: libbpf\nDescription: old\nVersion: 0.4.0\n")
    complaint = make(f"PKG_CONFIG_PATH={tmp_path}", status=2).stderr
    assert "libbpf 0.4.0 is too old: ptinspect needs 0.5 or later" in complaint
    assert "zstd" not in complaint and files_in(build) == set()


def test_an_optional_library_that_is_too_old_is_named_and_left_out(make, tmp_path):
    (tmp_path / "Zydis").mkdir()
    (tmp_path / "Zydis/Zydis.h").write_text("int ZydisDecoderDecodeBuffer(void);\n")
    commands = make("--dry-run", f"CPPFLAGS=-I{tmp_path}").stdout
    assert "Built without Zydis 4 or later" in commands and "-lZydis" not in commands


def test_installing_builds_nothing_more(make_built, build, tmp_path):
    make_built()
    built = files_in(build)
    make_built("install", f"DESTDIR={tmp_path}/stage")
    assert files_in(build) == built


@pytest.mark.parametrize("settings, lacking", [
    ({"CI": "true"}, "zydis, opencsd, perf"),
    ({"CI": "true", "ZYDIS": "0"}, "opencsd, perf"),
    ({}, None),
])
def test_ci_does_not_skip_for_lack_of_a_tool(tmp_path, settings, lacking):
    for name, body in {"ptinspect": "echo +libipt -zydis -opencsd +demangle",
                       "perf": "exit 2"}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)
    done = execute(sys.executable, "-B", "-m", "pytest", "-p", "no:cacheprovider", "--collect-only",
                   "tests/cli/test_layers.py", cwd=ROOT, status=1 if lacking else 0,
                   env={"PATH": tmp_path, "PTINSPECT": tmp_path / "ptinspect", **settings})
    assert not lacking or f"for lack of: {lacking}\n" in done.stdout + done.stderr


@pytest.mark.parametrize("ci, status", [("true", 1), ("", 0)])
def test_ci_does_not_skip_the_corpus(tmp_path, ci, status):
    scripts = tmp_path / "project/.ci"
    scripts.mkdir(parents=True)
    shutil.copy(ROOT / ".ci/run", scripts)
    (scripts / "packages").touch()
    assert "corpus was not checked" in execute(
        "bash", scripts / "run", "corpus", env={**os.environ, "CI": ci}, status=status).stdout


@pytest.fixture
def packages(tmp_path):
    """Runs .ci/packages with stand-ins for the system's tools, and returns what they were asked."""
    def with_missing(missing, offered="", uid=0):
        log = tmp_path / "log"
        log.write_text("")
        for name, body in {
            "dpkg-query": f'case " {missing} " in *" $3 "*) exit 1;; esac; echo installed',
            "apt-cache": f'case " {offered} " in *" $2 "*) echo "Candidate: 2.0";; esac',
            "apt-get": f'echo "$*" >>{log}',
            "sudo": f'printf "sudo " >>{log}; "$@"',
            "id": f"echo {uid}",
        }.items():
            (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
            (tmp_path / name).chmod(0o755)
        execute("bash", ROOT / ".ci/packages", "build",
                env={"PATH": f"{tmp_path}:{os.environ['PATH']}"})
        return log.read_text().splitlines()
    return with_missing


def test_packages_installs_only_what_is_missing(packages):
    install = "-qq install --yes --no-install-recommends"
    assert packages("") == packages("libipt-dev mandoc") == []
    assert packages("libdw-dev libipt-dev") == ["-qq update", f"{install} libdw-dev"]
    assert packages("libipt-dev", offered="libipt-dev", uid=1000) == [
        "sudo -qq update", f"sudo {install} libipt-dev"]
