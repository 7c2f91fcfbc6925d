"""The README and the manual say what the program does."""

import re
import shlex

import pytest

from harness import ROOT, needs, run


def plain(page):
    """A manual page's source, without its fonts and escapes."""
    text = re.sub(r"\\f[BIP]", "", (ROOT / "man" / page).read_text())
    return text.replace("\\-", "-").replace("\\(aq", "'").replace("\\e\n", "")


README = (ROOT / "README.md").read_text()
PAGES = sorted(path.name for path in (ROOT / "man").glob("*.[157]"))
MANUAL = plain("ptinspect.1")
COMMANDS = re.findall(r"^\.SS ([a-z]+)$", MANUAL, re.MULTILINE)


def options_in(text):
    return set(re.findall(r"--[a-z][a-z-]*", text))


def options_of(command):
    return set(re.findall(r"^  (?:-., | {4})(--\S+)", run(command, "--help").stdout, re.MULTILINE))


def section_of(command):
    return re.split(r"\.S[SH] ", MANUAL.split(f".SS {command}\n")[1])[0]


@pytest.mark.parametrize("command, shown", [
    pytest.param(command, shown, id=command, marks=[needs("zydis")] * (" flow " in command))
    for command, shown in re.findall(r"```console\n\$ (.*?)\n(.*?)```", README, re.DOTALL)])
def test_the_readme_shows_real_output(command, shown):
    assert run(*shlex.split(command)[1:], cwd=ROOT).stdout.startswith(shown)


def test_the_readme_has_the_questions_of_the_help():
    asked = dict(re.findall(r"^  ([a-z]+) +(.*)", run("--help").stdout, re.MULTILINE))
    del asked["completion"]
    assert {name: text for text, name in re.findall(r"\| (.*\?) \| `(.*)` \|", README)} == asked


def test_the_manual_has_every_command():
    assert sorted(COMMANDS) == sorted(re.findall(r"^  ([a-z]+)", run("--help").stdout, re.M))


@pytest.mark.parametrize("command", COMMANDS)
def test_the_manual_and_the_help_have_the_same_options(command):
    common = MANUAL.split(".SH COMMON OPTIONS")[1].split(".SH")[0]
    own = section_of(command)
    described = options_in(" ".join(re.findall(r"^\.T[PQ].*\n(.*)", own, re.MULTILINE)))
    assert described <= options_of(command) <= options_in(common + own)


def test_the_examples_use_options_that_exist():
    examples = re.findall(r"^(?:\$ )?ptinspect ([a-z]+) (.*)", README + MANUAL, re.MULTILINE)
    used = {(command, option) for command, rest in examples if command in COMMANDS
            for option in options_in(rest.split(" -- ")[0])}
    taken = {(command, option) for command in COMMANDS for option in options_of(command)}
    assert used and used <= taken


@pytest.mark.parametrize("document", ["README.md", "CONTRIBUTING.md", "fixtures/README.md"])
def test_links_lead_to_files(document):
    path = ROOT / document
    links = re.findall(r"\]\((.*?)\)", path.read_text())
    assert links and [link for link in links if not (path.parent / link).exists()] == []


def test_the_readme_and_the_manual_name_every_page():
    names = {"{}({})".format(*page.split(".")) for page in PAGES} | {"ptinspect-findings(7)"}
    pattern = r"ptinspect[a-z-]*\(\d\)"
    assert set(re.findall(pattern, README)) == names
    assert set(re.findall(pattern, "".join(map(plain, PAGES)))) == names
