"""The report's `filters`, and the files that --maps and --sysroot name."""

import os

import pytest

from fixtures.builder import LS, LS_FILTER, TIMING_ONLY, pt, traced_ls
from fixtures.builder.coresight import coresight_ls
from fixtures.cases.filter_binaries import BUILD_IDS, PROGRAM
from fixtures.cases.filters import MAPS
from harness import report, run

MET = {"pid": 288789, "start": hex(LS.start), "size": LS.size, "offset": "0x4000"}


def test_each_filter_has_its_typed_text_and_its_mappings(write):
    recording = traced_ls(filter=f"{LS_FILTER},stop 0x100/0x10@/usr/bin/ls",
                          typed="filter main / end @ /bin/ls tracestop f #2 @/bin/ls")
    first, second = report(write(recording))["filters"]
    assert first == {
        "typed": "filter main / end @ /bin/ls", "resolved": LS_FILTER, "action": "filter",
        "offset": "0x4000", "size": 0x15759, "path": LS.path, "mapped_path": LS.path,
        "mappings": [MET], "file_mappings": [{"offset": "0x4000", "size": LS.size}],
        "ranges": [{**MET, "size": 0x15759, "misplaced": False}]}
    assert (second["typed"], second["action"], second["mappings"]) == (
        "tracestop f #2 @/bin/ls", "stop", [])


@pytest.mark.parametrize("options, first", [
    ("", "filter-overlayfs"), ("-D 100", "events-delayed"), ("-C 3", "cpus-left-out")])
def test_the_candidate_of_the_earliest_stage_comes_first(write, options, first):
    recording = traced_ls(TIMING_ONLY, filter="filter 0x5000/0x100@/usr/bin/ls", options=options)
    assert report(write(recording))["findings"][0]["id"] == first


def test_a_killed_recording_has_only_the_resolved_text(write):
    [found] = report(write(traced_ls(filter=LS_FILTER, killed=True)))["filters"]
    assert (found["typed"], found["resolved"]) == (None, LS_FILTER)


def test_a_filter_belongs_to_the_event_before_it(write):
    recording = coresight_ls(options="--filter 'start 0x4100@/bin/ls' --filter='stop f @/bin/ls' "
                                     "-e kmem:kmalloc --filter 'bytes_req > 8'")
    assert [(each["typed"], each["offset"], each["size"])
            for each in report(write(recording))["filters"]] == [
        ("start 0x4100@/bin/ls", "0x4100", None), ("stop f @/bin/ls", None, None)]


@pytest.fixture
def resolved(write, tmp_path):
    """What becomes of a symbol in /bin/ls, given the sysroot in tmp_path/root."""
    path = write(coresight_ls(options="--filter 'filter main @/bin/ls'", build_ids=BUILD_IDS))
    (tmp_path / "root/usr/bin").mkdir(parents=True)
    return lambda: report(path, "--sysroot", tmp_path / "root")["filters"][0]["resolved"]


@pytest.mark.parametrize("target", ["/usr/bin", "usr/bin", "../../../usr/./bin/"])
def test_links_stay_inside_the_sysroot(resolved, tmp_path, target):
    (tmp_path / "root/usr/bin/ls").write_bytes(bytes(PROGRAM))
    (tmp_path / "root/bin").symlink_to(target)
    assert resolved() == "filter 0x4700/0x80@/usr/bin/ls"


def test_a_link_does_not_reach_this_machine(resolved, write, tmp_path):
    (tmp_path / "root/usr/bin/ls").symlink_to(write(bytes(PROGRAM), "outside"))
    assert resolved() is None


def test_a_loop_or_a_fifo_in_the_sysroot_is_passed_over(resolved, tmp_path):
    (tmp_path / "root/bin").symlink_to("/bin")
    os.mkfifo(tmp_path / "root/usr/bin/ls")
    assert resolved() is None


@pytest.fixture
def with_maps(write):
    return lambda maps, filter=LS_FILTER: run(
        "report", "--json", "--raw", "pt", write(pt(TIMING_ONLY)), "--filter", filter,
        "--maps", write(maps, "maps"))


@pytest.mark.parametrize("text", [
    MAPS,
    MAPS.rstrip(),
    "\ufeff" + MAPS.replace("\n", "\r\n") + "\r\n",
    MAPS.replace("\n", "\nSize:     4 kB\nVmFlags: rd ex\n"),
    MAPS + "7f0000000000-7f0000001000 rwxp 00000000 00:00 0\n",
], ids=["plain", "no-last-newline", "windows", "smaps", "anonymous"])
def test_forms_of_maps(with_maps, text):
    assert with_maps(text.encode()).json["filters"][0]["mappings"] == [{**MET, "pid": None}]


def test_maps_with_spaces_in_a_path(with_maps):
    path = "/opt/my  tools/l,s"
    result = with_maps(MAPS.replace(LS.path, path).encode(), LS_FILTER.replace(LS.path, path))
    assert result.json["filters"][0]["mapped_path"] == path


@pytest.mark.parametrize("content, complaint", [
    (b"", "no mapping"),
    (MAPS.encode() + b"2000-1000 r-xp 0 00:00 0\n", "line 4"),
    (MAPS.encode()[:30], "line 1"),
    (MAPS.encode("utf-16"), "line 1"),
    (bytes(10000), "line 1"),
    (MAPS.replace("\n", "\r").encode(), "line 1"),
], ids=["empty", "backwards", "cut", "utf-16", "zeros", "lone-cr"])
def test_bad_maps(with_maps, content, complaint):
    result = with_maps(content)
    assert result.status == 2 and "maps" in result.stderr and complaint in result.stderr
