"""Killed, cut, altered and foreign files: all that is readable is reported, and nothing breaks."""

import gzip
import os
import random
import struct

import pytest

from fixtures import pair
from fixtures.builder import BRANCHES, LS, LS_FILTER, TIMING_ONLY, pt, sampled_ls, traced_ls
from fixtures.cases import all_cases
from harness import FIXTURES, RECORDED, finding_ids, findings, needs_zstd, report, run

DAMAGE = {"file-unfinished", "file-truncated", "record-damaged", "feature-damaged"}
DATA_OFFSET_FIELD, DATA_SIZE_FIELD = 40, 48
SWEEP_ROUNDS = int(os.environ.get("PTINSPECT_SWEEP_ROUNDS", 12))

layouts = pytest.mark.parametrize("layout", ["file", "pipe"])
COMMANDS = ["report", "dump", "samples", "targets", "bpf"]


def evidence_offsets(output, identifier):
    return [evidence["offset"] for finding in findings(output, identifier)
            for evidence in finding["evidence"]]


def patched(data, offset, layout, *values):
    data = bytearray(data)
    struct.pack_into(layout, data, offset, *values)
    return bytes(data)


def feature_table(data):
    return sum(struct.unpack_from("<QQ", data, DATA_OFFSET_FIELD))


def check_refusal(result, name):
    assert (result.status, result.stdout) == (2, "")
    assert len(result.stderr.splitlines()) == 1 and str(name) in result.stderr


# ---- Nothing to read


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("content", [
    b"", b"PERF", b"PERFILE2", b"PERFILE2" + struct.pack("<Q", 104), b"some text\n" * 50,
    b"\x7fELF" + bytes(200), bytes(4096), gzip.compress(bytes(traced_ls()), mtime=0),
], ids=["empty", "half-magic", "magic", "half-header", "text", "elf", "zeros", "gzip"])
def test_a_foreign_file_gets_one_line(content, command, write):
    path = write(content)
    check_refusal(run(command, path), path)


@pytest.mark.parametrize("command", COMMANDS)
def test_a_missing_file_gets_one_line(command, tmp_path):
    check_refusal(run(command, tmp_path / "absent.data"), "absent.data")
    check_refusal(run(command, tmp_path), tmp_path)


@pytest.mark.parametrize("command", COMMANDS)
def test_a_missing_default_file_also_gets_a_hint(command, tmp_path):
    error, hint = run(command, cwd=tmp_path, status=2).stderr.splitlines()
    assert "perf.data" in error and "ptinspect record" in hint


def test_empty_standard_input():
    assert run("report", "-", status=2).stdout == ""


def test_an_empty_raw_buffer_is_no_success(write):
    assert run("report", "--raw", "pt", write(b"")).status != 0


@pytest.mark.parametrize("lead", ["", "tnt*300 "])
def test_a_bare_pt_buffer_is_recognised(lead, write):
    path = write(pt(lead + BRANCHES))
    result = run("report", path)
    check_refusal(result, path)
    assert "--raw pt" in result.stderr


def test_a_bad_file_does_not_stop_the_others(write):
    result = run("report", "--json", write(b"text"), write(traced_ls()), status=2)
    assert result.json_lines[-1]["verdict"] == "ok"


# ---- Salvage


@pytest.mark.parametrize("piped", [False, True])
def test_a_killed_recording_keeps_its_records(piped, write):
    data = bytes(traced_ls(filter=LS_FILTER, killed=True))
    output = report("-", stdin=data) if piped else report(write(data))
    assert (output["trace"]["packets"]["TNT"], output["records"]["EXIT"]) == (130, 1)
    assert (output["filters"][0]["path"], output["host"]["kernel"]) == (LS.path, None)
    assert DATA_SIZE_FIELD in evidence_offsets(output, "file-unfinished")


def test_a_killed_recording_may_end_within_a_record(write):
    recording = sampled_ls(20, exits=False, killed=True, cut=-5)
    output = report(write(recording), status=1)
    assert output["records"]["SAMPLE"] == 19
    assert "file-unfinished" in finding_ids(output)


@layouts
@pytest.mark.parametrize("distance", [1, 7, 8, 20])
def test_a_cut_file_keeps_the_records_before_the_cut(distance, layout, write):
    recording = sampled_ls(20, layout=layout)
    start = recording.offsets("SAMPLE")[11]
    output = report(write(recording.but(cut=start + distance)), status=1)
    assert output["records"]["SAMPLE"] == 11
    assert {start, start + distance} & set(evidence_offsets(output, "file-truncated"))


@layouts
def test_a_cut_trace_keeps_the_packets_before_the_cut(layout, write):
    recording = traced_ls("psb psbend tnt*1000", layout=layout)
    payload = recording.offsets("AUXTRACE")[0] + 48
    output = report(write(recording.but(cut=payload + 18 + 321)), status=1)
    assert output["trace"]["packets"]["TNT"] == 321


def test_no_cut_passes_for_a_whole_file(write):
    data = bytes(traced_ls())
    for size in range(0, len(data), 37):
        result = run("report", "--json", write(data[:size], "cut.data"))
        assert result.status == 2 or "file-truncated" in finding_ids(result.json), size


def test_a_cut_among_the_features_keeps_those_before_it(write):
    output = report(write(traced_ls(cut=-40)), status=1)
    assert (output["host"]["hostname"], output["trace"]["packets"]["TNT"]) == ("buildhost", 130)


@layouts
@pytest.mark.parametrize("size", [0, 4, 7])
def test_a_damaged_record_is_placed(size, layout, write):
    recording = sampled_ls(20, layout=layout)
    start = recording.offsets("SAMPLE")[11]
    output = report(write(patched(bytes(recording), start + 6, "<H", size)), status=1)
    assert output["records"]["SAMPLE"] >= 11
    assert {start, start + 6} & set(evidence_offsets(output, "record-damaged"))
    assert output["host"]["hostname"] == "buildhost"


@layouts
@pytest.mark.parametrize("feature", ["OSRELEASE", "CMDLINE", "EVENT_DESC", "PMU_MAPPINGS",
                                     "CPU_TOPOLOGY", "NUMA_TOPOLOGY", "GROUP_DESC", "PMU_CAPS"])
def test_one_bad_feature_spoils_no_other(feature, layout, write):
    section = b"\xf1\xf2\xf3\x7f" * 6
    data = bytes(traced_ls(layout=layout).feature(feature, section))
    output = report(write(data), status=0)
    assert (output["host"]["hostname"], output["host"]["arch"]) == ("buildhost", "x86_64")
    start = data.index(section)
    assert any(start - 16 <= offset <= start + len(section)
               for offset in evidence_offsets(output, "feature-damaged"))


@pytest.mark.parametrize("offset, size", [(1 << 40, 68), (2**64 - 8, 68), (200, 2**64 - 1)])
def test_one_misplaced_feature_spoils_no_other(offset, size, write):
    data = bytes(traced_ls())
    output = report(write(patched(data, feature_table(data), "<QQ", offset, size)))
    assert (output["host"]["hostname"], output["host"]["arch"]) == (None, "x86_64")
    assert finding_ids(output) & DAMAGE


@needs_zstd
def test_damaged_compression_keeps_what_came_before(write):
    recording = sampled_ls(20, exits=False, compression="COMPRESSED").finished_round()
    recording.sample(LS.start).finished_round()
    start = recording.offsets("COMPRESSED")[1]
    output = report(write(patched(bytes(recording), start + 8, "<I", 0)), status=1)
    assert output["records"]["SAMPLE"] == 20
    assert any(start <= offset <= start + 8
               for offset in evidence_offsets(output, "record-damaged"))


def test_one_cut_file_of_a_directory_spoils_no_other(write):
    path = write(sampled_ls(20, exits=False, layout="directory"))
    os.truncate(path / "data.0", (path / "data.0").stat().st_size - 5)
    result = run("report", "--json", path, status=1)
    assert result.json["records"]["SAMPLE"] == 19
    assert "data.0" in result.stdout


# ---- Text stays text


@pytest.mark.parametrize("text", ["\x1b[2J", "\x9b2J", "\udcff\udcc0", "a\rb", '"\\%n%s', "\u202e"],
                         ids=ascii)
def test_text_from_a_recording_stays_text(text, write):
    path = f"/opt/{text}/ls"
    recording = write(traced_ls(TIMING_ONLY, filter=f"filter 0x4000/0x15759@{path}", hostname=text,
                                maps=[LS._replace(path=path)], kernel=f"6.1.0-{text}"))
    assert "filter-overlayfs" in finding_ids(report(recording))
    for command in ("report", "dump"):
        assert run(command, recording).stdout.replace("\n", "").replace("\t", "").isprintable()


# ---- The sweep


def altered(data, choice):
    data = bytearray(data)
    if choice.random() < 0.2:
        return bytes(data[:choice.randrange(len(data))])
    for _ in range(choice.choice([1, 2, 8, 40])):
        at = choice.randrange(min(len(data), choice.choice([104, 1024, len(data), len(data)])))
        width = choice.choice([1, 2, 4, 8])
        at -= at % width
        data[at:at + width] = choice.choice([
            bytes(width), b"\xff" * width, b"\xff" * (width - 1) + b"\x7f", choice.randbytes(width),
            choice.randrange(100).to_bytes(width, "little")])
    return bytes(data)


def swept_sources():
    cases = all_cases()
    names = ["healthy-pipe", "healthy-big-endian", "trace-in-samples", "snapshot-taken"]
    names += [name for name in cases if name.startswith("etm-")][:4]
    yield from (pytest.param(cases[name].recording, id=name) for name in names)
    yield pytest.param(pair.container, id="container")
    yield from (pytest.param(path.read_bytes, id=path.stem)
                for path in sorted(RECORDED.iterdir()) if path.is_file())


@pytest.mark.parametrize("source", swept_sources())
def test_every_command_survives_altered_files(source, write, tmp_path, request):
    original = write(source()).read_bytes()
    choice = random.Random(request.node.name)
    for number in range(SWEEP_ROUNDS):
        data = altered(original, choice)
        path = write(data, f"altered-{number}.data")
        commands = [[command, path] for command in COMMANDS]
        commands += [["diff", FIXTURES / "host.data", path]]
        for arguments in commands:
            result = run(*arguments, *["--json"] * (number % 2), timeout=20)
            assert result.status == 0 or result.stdout or result.stderr
            assert number % 2 == 0 or all(isinstance(line, dict) for line in result.json_lines)
        run("report", "--format", choice.choice(["html", "junit"]), "-", stdin=data, timeout=20)
        run("extract", path, "-o", tmp_path / f"streams-{number}", timeout=20)
        assert path.read_bytes() == data


@pytest.mark.parametrize("keywords, identifier", [
    ({"killed": True}, "file-unfinished"), ({"cut": -100}, "file-truncated"),
    ({"layout": "pipe", "cut": -20}, "file-truncated"),
])
def test_a_file_that_ends_early_may_still_have_its_writer(keywords, identifier, write):
    def said():
        [finding] = findings(report(path), identifier)
        return str(finding)

    path = write(traced_ls(**keywords))
    with path.open("ab"):
        assert "still being written" in said() and f"process {os.getpid()} " in said()
    with path.open("rb"):
        assert "still being written" not in said()
