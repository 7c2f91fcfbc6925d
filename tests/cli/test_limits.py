"""Counts that lie and data that inflates: memory follows the bytes that are there, or a limit."""

import struct

import pytest

from fixtures.builder import (
    BRANCHES, LS, LS_FILTER, TIMING_ONLY, cpu_clock, pt, sampled_ls, traced_ls,
)
from fixtures.builder.compression import wrapped, zstd
from fixtures.builder.features import FEATURES
from harness import built_with, finding_ids, findings, needs_zstd, run

MIB = 1 << 20
HUGE = [2**31 - 1, 2**32 - 1, 2**61 + 1, 2**64 - 1]
DAMAGE = {"file-truncated", "record-damaged", "feature-damaged"}
WITH_COUNTS = """BUILD_ID HOSTNAME CMDLINE EVENT_DESC CPU_TOPOLOGY NUMA_TOPOLOGY PMU_MAPPINGS
    GROUP_DESC AUXTRACE CACHE MEM_TOPOLOGY BPF_PROG_INFO BPF_BTF CPU_PMU_CAPS HYBRID_TOPOLOGY
    PMU_CAPS CPU_DOMAIN_INFO NRCPUS COMPRESSED""".split()

huge = pytest.mark.parametrize("count", HUGE, ids=hex)


def confined(*arguments, memory=1024 * MIB, **options):
    """A sanitizer reserves terabytes of address space, so its builds run without the limit."""
    result = run(*arguments, memory=None if built_with("sanitizer") else memory, **options)
    assert "out of memory" not in result.stderr.lower()
    return result


def damage_is_named(path):
    confined("dump", path)
    result = confined("report", "--json", path)
    return path.name in result.stderr if result.status == 2 else finding_ids(result.json) & DAMAGE


def with_word(data, offset, value):
    return data[:offset] + struct.pack("<Q", value) + data[offset + 8:]


@huge
@pytest.mark.parametrize("field", [16, 24, 32, 40, 48], ids=[
    "attr_size", "attrs.offset", "attrs.size", "data.offset", "data.size"])
def test_a_header_that_lies(field, count, write):
    assert damage_is_named(write(with_word(bytes(traced_ls()), field, count)))


@huge
def test_an_id_section_that_lies(count, write):
    data = bytes(traced_ls())
    attrs, = struct.unpack_from("<Q", data, 24)
    assert damage_is_named(write(with_word(data, attrs + 128 + 8, count)))


@huge
@pytest.mark.parametrize("layout", ["file", "pipe"])
@pytest.mark.parametrize("kind, offset", [
    ("AUXTRACE", 8), ("AUXTRACE_INFO", 16 + 16 * 8), ("NAMESPACES", 16), ("ID_INDEX", 8),
    ("THREAD_MAP", 8), ("COMPRESSED2", 8),
])
def test_a_record_that_lies(kind, offset, layout, count, write):
    recording = traced_ls(filter=LS_FILTER, layout=layout).namespaces()
    if not recording.offsets(kind):
        recording.record(kind, bytes(40))
    path = write(with_word(bytes(recording), recording.offsets(kind)[0] + offset, count))
    is_needed_by_report = kind not in ("ID_INDEX", "THREAD_MAP")
    assert damage_is_named(path) or not is_needed_by_report


@huge
@pytest.mark.parametrize("field", ["callchain", "raw", "branch_stack", "stack_user", "read", "aux"])
def test_a_sample_that_lies(field, count, write):
    event = cpu_clock().but(sample_type=f"{field} aux", read_format="group id")
    recording = sampled_ls(1, event=event)
    after_period = recording.offsets("SAMPLE")[0] + 8 + 6 * 8
    count |= (1 << 30) * (field == "raw")  # whose size is only the low half
    assert damage_is_named(write(with_word(bytes(recording), after_period, count)))


@pytest.mark.parametrize("feature", WITH_COUNTS)
@pytest.mark.parametrize("lead", [b"", struct.pack("<I", 1), struct.pack("<QQ", 1, 1)], ids=len)
def test_a_feature_that_lies(feature, lead, write):
    path = write(traced_ls().feature(FEATURES[feature], lead + b"\xff\xff\xff\x7f" * 32))
    assert confined("report", "--json", path).json["trace"]["packets"]["TNT"] == 130
    confined("bpf", path)


@huge
def test_coresight_metadata_that_lies(count, write):
    for words in ([1, count, 0], [1, 1, 0, 0x4040404040404040, 0, count]):
        assert damage_is_named(write(sampled_ls().auxtrace_info("cs_etm", words).trace(bytes(16))))


@pytest.mark.parametrize("number", [2**31 - 1, 2**32 - 2])
def test_a_cpu_number_sizes_nothing(number, write):
    recording = traced_ls().trace(BRANCHES, cpu=number).sample(LS.start, cpu=number)
    path = write(recording.aux(2**64 - 1, offset=2**63, time=2**64 - 1))
    assert confined("report", "--json", path).json["trace"]["packets"]["TNT"] >= 130
    for arguments in (["report"], ["report", "--format", "html"], ["samples", "--by", "cpu"]):
        assert confined(*arguments, path).stdout


def bomb(record, mebibytes):
    """One record over and over, in a file of about 100 KiB."""
    recording = sampled_ls(1, compression="COMPRESSED")
    record = record(recording)
    frame = zstd(record * (32 * MIB // len(record)))
    recording.entries[:] = wrapped(recording.encoding, "COMPRESSED", frame * (mebibytes // 32),
                                   60000)
    return recording


@needs_zstd
@pytest.mark.parametrize("command", ["report", "samples"])
@pytest.mark.parametrize("record", [
    lambda recording: recording.sample(LS.start).entries[-1].data,
    lambda recording: recording.mmap2(*LS[:4]).entries[-1].data,
    lambda recording: recording.lost(1).entries[-1].data,
    lambda recording: recording.switch().entries[-1].data,
    lambda recording: bytes(8),
], ids=["samples", "mappings", "losses", "switches", "zeros"])
def test_a_decompression_bomb(record, command, write):
    result = confined(command, "--json", write(bomb(record, 1024)))
    assert result.status == 2 or result.json


@needs_zstd
def test_a_frame_that_asks_for_a_huge_window(write):
    recording = sampled_ls(compression="COMPRESSED")
    data = bytearray(bytes(recording))
    data[recording.offsets("COMPRESSED")[0] + 8 + 5] = (31 - 10) << 3
    assert damage_is_named(write(bytes(data)))


@needs_zstd
def test_compressed_records_do_not_nest(write):
    recording = sampled_ls(1, compression="COMPRESSED")
    data = b"".join(entry.data for entry in recording.entries)
    for _ in range(50):
        data = recording.encoding.record(81, zstd(data))
    recording.entries.clear()
    assert damage_is_named(write(recording.raw(data)))


def test_a_long_pipe_needs_little_memory():
    recording, piece = traced_ls(None, layout="pipe"), pt(BRANCHES) * 2000
    for index in range(300):
        recording.trace(piece, cpu=index % 4)
    result = confined("report", "--json", "-j1", "-", stdin=bytes(recording), memory=128 * MIB)
    assert result.json["trace"]["packets"]["TNT"] == 130 * 2000 * 300


def test_a_large_machine_is_within_the_limits(write):
    recording = traced_ls(None, cpus=2048)
    for cpu in range(2048):
        recording.trace(BRANCHES, cpu=cpu)
    output = confined("report", "--json", write(recording), status=0).json
    assert (len(output["trace"]["streams"]), output["verdict"]) == (2048, "ok")


def test_the_last_of_many_mappings_is_still_found(write):
    recording = traced_ls(TIMING_ONLY, filter=LS_FILTER, maps=[])
    for pid in range(1, 50_000):
        recording.fork(pid=pid).mmap2(f"/lib/{pid}.so", 0x1000 * pid, 0x1000, pid=pid)
    output = confined("report", "--json", write(recording.mmap2(*LS[:4]))).json
    assert "filter-overlayfs" in finding_ids(output)


def test_repeats_fold_into_one_short_finding(write):
    recording = traced_ls()
    for index in range(20_000):
        recording.trace("psb psbend ovf", flags=1, cpu=index % 4).lost(1)
    path = write(recording)
    output = confined("report", "--json", path).json
    for identifier in ("aux-truncated", "pt-overflow", "records-lost"):
        [finding] = findings(output, identifier)
        assert finding["count"] == 20_000 and len(finding["evidence"]) <= 20
    assert len(confined("report", path).stdout.splitlines()) < 100
