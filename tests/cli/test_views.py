"""The report as text, HTML and JUnit: short, self-contained, and safe with any text."""

import json
import re
import unicodedata
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest

from fixtures.builder import (
    BRANCHES, CONTAINER, LS, LS_FILTER, TIMING_ONLY, TRUNCATED, intel_pt, sampled_ls, traced_ls,
)
from harness import FIXTURES, report, run

HOST, EMPTY = FIXTURES / "host.data", FIXTURES / "container.data"
MARKUP = "<script>alert(1)</script>\"'&]]><!--"
HOSTILE = f"\x1b[2J\x07\r\x7f\x9b\u202e\u2066\uffff{MARKUP}"


class Elements(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.attributes, self.text = set(), [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data


def test_the_first_screen_has_the_answer():
    lines = run("report", "container.data", cwd=FIXTURES, status=1).stdout.splitlines()
    screen = "\n".join(lines[:22])
    assert lines[0].startswith("container.data: EMPTY")
    assert lines[2].startswith("likely cause  filter-overlayfs: ")
    assert "      ptinspect probe --filter 'filter 0x4000/0x15759@/usr/bin/ls'" in lines[:20]
    assert re.search(r"filter +FAILED ", screen) and "trace-empty" not in screen


def test_a_routine_note_shows_only_where_it_matters():
    assert "exclude-guest" not in run("report", HOST).stdout
    assert "exclude-guest" in run("report", EMPTY).stdout
    assert "exclude-guest" in run("report", HOST, "--fail-on", "note", status=1).stdout


def test_a_command_to_paste_is_never_wrapped(write):
    path = "/opt" + "/a directory" * 12 + "/ls"
    typed = f"filter 0x4000/0x15759@{path.replace(' ', '-')}"
    empty = traced_ls(TIMING_ONLY, filter=typed, maps=[LS._replace(path=typed.split("@")[1])],
                      workload=f"'{path}'", **CONTAINER)
    text = run("report", write(empty)).stdout
    assert f"      ptinspect probe --filter '{typed}'\n" in text
    assert re.search(rf"command +\S*perf record .* '{path}'\n", text)


def test_a_large_machine_gets_a_short_report_that_shows_its_loss(write):
    recording = traced_ls(None, cpus=512, exits=False)
    for cpu in range(512):
        recording.wait(1000).trace(BRANCHES, TRUNCATED if cpu == 300 else 0, cpu=cpu)
    lines = run("report", write(recording)).stdout.splitlines()
    assert len(lines) < 90
    assert "  and 500 more" in "\n".join(lines)
    [lost] = [line for line in lines if line.startswith("  CPU") and "!" in line]
    assert lost.startswith("  CPU 288 to CPU 319")


def test_an_undecoded_trace_shows_no_zeros(write):
    text = run("report", write(traced_ls("tnt*500"))).stdout
    assert " B before a sync point" in text and not re.search(r"TNT +0", text)


@pytest.mark.parametrize("arguments", [("report", EMPTY), ("diff", HOST, EMPTY)])
def test_html_is_one_file_with_drawings(arguments):
    html = run(*arguments, "--format", "html", status=1).stdout
    page = Elements(html)
    assert "filter-overlayfs" in page.text and LS_FILTER in page.text
    assert {("class", "range"), ("class", "timing"), ("class", "bar")} <= set(page.attributes)
    assert not page.tags & {"script", "link", "img", "iframe"}
    assert not re.search(r"url\(|@import|src=|href=", html)


@pytest.mark.parametrize("arguments, failures", [
    (("report", HOST), []),
    (("report", EMPTY), ["findings"]),
    (("report", EMPTY, "--fail-on", "never"), []),
    (("report", HOST, "--expect", "flow>0", "--expect", "tnt<5"), ["expect tnt<5"]),
    (("report", EMPTY, "--expect", "flow>0"), ["expect flow>0", "findings"]),
    (("report", EMPTY, "--expect", "flow>0", "--fail-on", "never"), ["expect flow>0"]),
    (("report", HOST, EMPTY), ["findings"]),
    (("diff", HOST, HOST), []),
    (("diff", HOST, EMPTY), ["same"]),
])
def test_junit_fails_as_the_exit_status_does(arguments, failures):
    result = run(*arguments, "--format", "junit", status=int(bool(failures)))
    root = ElementTree.fromstring(result.output)
    assert [case.get("name") for case in root.iterfind(".//testcase[failure]")] == failures
    assert int(root.get("failures")) == len(failures)
    assert int(root.get("tests")) == len(root.findall(".//testcase")) > 0


def hostile_recording():
    path = f"/tmp/{HOSTILE}"
    recording = traced_ls(
        TIMING_ONLY, filter=f"filter 0x4000/0x15759@{path}", maps=[LS._replace(path=path)],
        event=intel_pt().but(name=HOSTILE), hostname=HOSTILE, kernel=f"6.1.0-{HOSTILE}",
        perf_version=HOSTILE, arch=HOSTILE, cpuid=HOSTILE, cmdline=["perf", "record", HOSTILE])
    return recording.comm(b"\x1b]0;\xff\x07").cgroup(7, f"/docker/{HOSTILE}".encode() + b"\xff")


@pytest.mark.parametrize("command", [("report",), ("report", HOST), ("diff", HOST)])
@pytest.mark.parametrize("form", ["text", "json", "html", "junit"])
def test_hostile_text_stays_text(write, command, form):
    path = write(hostile_recording(), f"\x1b[31m{MARKUP.replace('/', '')}\udcff.data")
    text = run(*command, path, "--format", form).stdout
    assert {each for each in text if unicodedata.category(each) in ("Cc", "Cf", "Cn")} == {"\n"}
    if form == "json":
        text = str([json.loads(line) for line in text.splitlines()])
    elif form == "html":
        page = Elements(text)
        assert "script" not in page.tags
        text = page.text
    elif form == "junit":
        root = ElementTree.fromstring(text)
        assert root.find(".//script") is None
        text = "".join(root.itertext())
    assert "<script>alert(1)<" in text


UNDECIDED = traced_ls(TIMING_ONLY, filter="filter 0x6000/0x100@/usr/bin/ls")


@pytest.mark.parametrize("recording", [
    EMPTY, UNDECIDED, traced_ls().trace(BRANCHES, TRUNCATED), sampled_ls(0),
    traced_ls(b"\x55" * 4096),
], ids=["empty", "undecided", "lossy", "no samples", "undecodable"])
def test_a_faulty_run_shows_each_stage_with_its_evidence(write, recording):
    path = write(recording)
    words = {"passed": "passed", "failed": "FAILED", "unknown": "unknown"}
    stages = report(path)["stages"]
    text = run("report", path).stdout.split("\nChain\n")[1].split("\n\n")[0]
    assert stages and " ".join(text.split()) == " ".join(
        f"{each['id']} {words[each['state']]} {each['text']}" for each in stages)
    page = Elements(run("report", path, "--format", "html").stdout).text
    assert all(each["text"] in page for each in stages)


@pytest.mark.parametrize("recording", [HOST, sampled_ls()], ids=["trace", "samples"])
def test_a_healthy_run_shows_no_chain(write, recording):
    assert "Chain" not in run("report", write(recording), status=0).stdout


def test_where_the_file_cannot_tell_no_format_names_a_cause(write):
    path = write(UNDECIDED)
    text = run("report", path).stdout
    assert text.splitlines()[0].endswith("does not show why. Stages not ruled out: filter, code.")
    assert text.rindex("\ncandidate  ") < text.rindex("ptinspect probe") < text.index("\nChain")
    assert "does not show" not in run("report", EMPTY).stdout.splitlines()[0]
    assert "filter-overlayfs (candidate)" in run("report", path, HOST).stdout
    for form in "text", "html", "junit":
        output = run("report", path, "--format", form).stdout
        assert "candidate" in output and not re.search("(possible|likely|proven) cause", output)
