"""A recording gives the same answers in every container."""

import random
import re
import struct
import subprocess

import pytest

from fixtures.builder import (
    BRANCHES, KERNEL_TEXT, LS, LS_FILTER, Recording, cpu_clock, intel_pt, pt, pt_counts, sampled_ls,
    traced_ls, tracking,
)
from fixtures.builder.events import FLAGS, SAMPLE_FIELDS, SOFTWARE, Event
from fixtures.builder.records import TYPES
from harness import (
    FIXTURES, RECORDED, alarms, finding_ids, needs_perf, needs_zstd, nonzero, packets, report, run,
)

CONTAINER_RECORDS = {"ATTR", "FEATURE", "COMPRESSED", "COMPRESSED2"}

byte_orders = pytest.mark.parametrize("big_endian", [False, True], ids=["little", "big"])
compressions = pytest.mark.parametrize("compression", [
    None, *(pytest.param(kind, marks=needs_zstd) for kind in ("COMPRESSED", "COMPRESSED2"))])


def contents(output):
    return {name: count for name, count in nonzero(output["records"]).items()
            if name not in CONTAINER_RECORDS}


def two_cpu_trace(**fields):
    return traced_ls(filter=LS_FILTER, **fields).trace(BRANCHES, cpu=1, piece=100)


def check_two_cpu_trace(output):
    assert packets(output["trace"]) == pt_counts(BRANCHES * 2)
    assert contents(output) == {"AUXTRACE_INFO": 1, "ITRACE_START": 1, "COMM": 1, "MMAP2": 2,
                                "AUX": 5, "AUXTRACE": 5, "EXIT": 1, "FINISHED_ROUND": 1}
    assert [event["name"] for event in output["events"]] == ["intel_pt//u", "dummy:u"]
    assert output["events"][0]["attr"]["config"] == "0x300e601"
    [only] = output["filters"]
    assert (only["action"], only["offset"], only["size"], only["path"]) == (
        "filter", "0x4000", 0x15759, LS.path)
    [mapping] = only["mappings"]
    assert (mapping["pid"], mapping["start"], mapping["size"], mapping["offset"]) == (
        288789, hex(LS.start), LS.size, "0x4000")
    assert (output["verdict"], alarms(output)) == ("ok", set())


@byte_orders
@compressions
@pytest.mark.parametrize("layout", ["file", "pipe"])
@pytest.mark.parametrize("through", ["path", "pipe", "redirection"])
def test_a_trace_in_each_container(through, layout, compression, big_endian, write):
    path = write(two_cpu_trace(layout=layout, compression=compression, big_endian=big_endian))
    with path.open("rb") as file:
        output = report(path) if through == "path" else report(
            "-", stdin=file.read() if through == "pipe" else file)
    check_two_cpu_trace(output)
    assert output["file"]["layout"] == layout
    assert output["file"]["byte_order"] == ("big" if big_endian else "little")
    assert output["host"]["kernel"] == "6.1.0-31-amd64"
    assert not compression or output["records"][compression] > 0


@byte_orders
@compressions
@pytest.mark.parametrize("layout", ["file", "pipe", "directory"])
def test_samples_in_each_container(layout, compression, big_endian, write):
    recording = sampled_ls(3000, layout=layout, compression=compression, big_endian=big_endian,
                           compressed_size=501)
    output = report(write(recording), status=0)
    assert contents(output) == {"COMM": 1, "MMAP2": 2, "SAMPLE": 3000, "EXIT": 1,
                                "FINISHED_ROUND": 1}
    assert (output["file"]["layout"], output["trace"], alarms(output)) == (layout, None, set())


@needs_zstd
def test_the_tail_of_a_highly_compressed_record_is_not_lost(write):
    recording = sampled_ls(1, exits=False, compression="COMPRESSED")
    recording.raw(recording.entries[-1].data * 99_999, ring=0)
    assert report(write(recording))["records"]["SAMPLE"] == 100_000


def test_a_directory_with_many_files(write):
    recording = sampled_ls(0, cpus=130, layout="directory")
    for cpu in range(130):
        recording.sample(LS.start, cpu=cpu)
    assert report(write(recording))["records"]["SAMPLE"] == 130


@pytest.mark.parametrize("layout", ["file", "pipe"])
@pytest.mark.parametrize("size", [64, 72, 80, 96, 104, 112, 120, 128, 136, 144, 256])
def test_any_attr_size(size, layout, write):
    output = report(write(two_cpu_trace(attr_size=size, layout=layout)))
    check_two_cpu_trace(output)
    assert (output["events"][0]["attr"].get("aux_watermark") or 0) == (1 << 20) * (size >= 112)


def test_the_oldest_magic(write):
    output = report(write(sampled_ls(7, magic=b"PERFFILE", attr_size=64)), status=0)
    assert output["records"]["SAMPLE"] == 7


@byte_orders
@pytest.mark.parametrize("parity", [0, 1])
def test_each_attr_flag_by_its_name(parity, big_endian, write):
    flags = [flag for flag in FLAGS if not flag.startswith("precise_ip")]
    event = Event("cpu-clock", SOFTWARE, flags=" ".join(flags[parity::2]), precise_ip=1 + parity)
    attr = report(write(Recording([event], big_endian=big_endian).sample()))["events"][0]["attr"]
    assert [flag for flag in flags if attr.get(flag)] == flags[parity::2]
    assert (attr["type"], attr["config"], attr["precise_ip"]) == (SOFTWARE, "0x0", 1 + parity)


@pytest.mark.parametrize("words", [10, 15, 16, 17])
def test_the_shorter_pt_metadata_of_older_perfs(words, write):
    recording = Recording([intel_pt(), tracking()]).pt_info(words=words).itrace_start()
    output = report(write(recording.trace(BRANCHES)), status=0)
    assert (packets(output["trace"]), output["filters"]) == (pt_counts(BRANCHES), [])


@pytest.mark.parametrize("length", range(1, 10))
def test_a_filter_of_any_length(length, write):
    path = "/" + "a" * length
    output = report(write(traced_ls(filter=f"filter 0x1/0x2@{path},stop 0x3/0x4@{path}")))
    assert [(each["action"], each["size"], each["path"]) for each in output["filters"]] == [
        ("filter", 2, path), ("stop", 4, path)]


@byte_orders
@pytest.mark.parametrize("seed", range(12))
def test_trace_is_found_behind_any_sample_fields(seed, big_endian, write):
    """AUX comes last in a sample, so it is found only if each field before it was measured."""
    choice = random.Random(seed)
    optional = [name for name in SAMPLE_FIELDS if name != ("weight", "weight_struct")[seed % 2]]
    fields = optional if seed < 2 else choice.sample(optional, 12)
    sampler = cpu_clock().but(
        sample_type=" ".join([*fields, "aux"]), aux_sample_size=4096, sample_regs_user=0xFF0FFF,
        sample_regs_intr=0x7, sample_stack_user=64,
        read_format=" ".join(choice.sample(
            ["total_time_enabled", "total_time_running", "id", "group", "lost"], 3)),
        branch_sample_type=choice.choice([8, 8 | 1 << 17, 8 | 1 << 19]))
    values = {"callchain": [1, 2, 3], "raw": b"abcde", "branch_stack": [(1, 2), (3, 4)],
              "stack_user": bytes(choice.choice([0, 64]))}
    recording = traced_ls(None, others=[sampler], big_endian=big_endian).sample(
        LS.start, event=1, aux=pt(BRANCHES), **{k: v for k, v in values.items() if k in fields})
    assert report(write(recording), status=0)["trace"]["packets"]["TNT"] == 130


def test_events_told_apart_without_identifier(write):
    events = [cpu_clock().but(sample_type="id -identifier", name=name) for name in ("a", "b")]
    output = report(write(Recording(events).comm("ls").sample(event=0).sample(event=1)), status=0)
    assert output["records"]["SAMPLE"] == 2


def test_records_with_no_sample_id(write):
    output = report(write(sampled_ls(3, event=cpu_clock().but("-sample_id_all"))), status=0)
    assert (output["records"]["MMAP2"], output["records"]["SAMPLE"]) == (2, 3)


@byte_orders
def test_each_kernel_record_by_its_name(big_endian, write):
    recording = (
        traced_ls(kernel_text=KERNEL_TEXT, big_endian=big_endian).sample(LS.start).fork(pid=7)
        .switch().switch(other=9).lost(3).lost_samples(4).throttle().throttle(on=False)
        .namespaces().cgroup(5, "/docker").ksymbol("bpf_prog_1", 0xFFFFFFFFC0000000, 64)
        .bpf_event(6).text_poke(KERNEL_TEXT, b"\x90", b"\xcc").hw_id(0x10)
        .emit("READ", bytes(24)).emit("CALLCHAIN_DEFERRED", bytes(16)))
    output = report(write(recording), status=0)
    assert {name for name, number in TYPES.items() if number < 64} <= contents(output).keys()
    assert "unknown-records" not in finding_ids(output)


@pytest.mark.parametrize("layout", ["file", "pipe"])
def test_unknown_records_and_features_are_passed_over(layout, write):
    recording = traced_ls(layout=layout).emit(60, bytes(8)).record(200, b"odd").record(200)
    output = report(write(recording.trace(BRANCHES).feature(77, b"x" * 13).feature(255, b"")))
    assert (output["records"]["UNKNOWN_60"], output["records"]["UNKNOWN_200"]) == (1, 2)
    assert (output["trace"]["packets"]["TNT"], output["host"]["arch"]) == (260, "x86_64")


def test_a_pipes_tracing_data_lies_outside_its_record(write):
    recording = sampled_ls(2, layout="pipe").record("TRACING_DATA", struct.pack("<I", 40),
                                                    payload=b"\xff" * 40)
    assert report(write(recording.sample(LS.start)), status=0)["records"]["SAMPLE"] == 3


def test_what_the_file_does_not_say_is_null(write):
    recording = sampled_ls()
    for feature in ("HOSTNAME", "OSRELEASE", "ARCH", "VERSION", "CPUID", "CMDLINE"):
        recording.feature(feature, None)
    host = report(write(recording), status=0)["host"]
    keys = ("hostname", "kernel", "arch", "perf_version", "cpuid", "cmdline")
    assert {key: host[key] for key in keys} == dict.fromkeys(keys)


def test_the_ways_to_name_a_file(write, tmp_path):
    path = write(traced_ls(), "perf.data")
    expected = report(path)["trace"]
    assert report(cwd=tmp_path)["trace"] == expected
    assert report("-i", path)["trace"] == expected
    assert run("report", path, "--format", "json").json["trace"] == expected


def test_the_pair():
    host, container = (report(FIXTURES / f"{name}.data") for name in ("host", "container"))
    assert (host["verdict"], host["trace"]["packets"]["TNT"], alarms(host)) == ("ok", 130, set())
    assert (container["verdict"], container["trace"]["classes"]["flow"]) == ("empty", 0)
    assert alarms(container) == {"trace-empty", "filter-not-bound", "filter-overlayfs"}
    assert "0x4000/0x15759@/bin/ls" in container["filters"][0]["typed"]


@needs_perf
@pytest.mark.parametrize("name", [
    "mock-pt-host", "mock-pt-container", "zstd", "threads-zstd", "lost", "s390x-two-events",
    "kmalloc-namespaces", "bpf-live",
])
def test_records_are_counted_as_perf_counts_them(name):
    path = RECORDED / f"{name}.data"
    stats = subprocess.run(["perf", "report", "--stats", "--force", "-i", path], text=True,
                           capture_output=True, check=True).stdout
    aggregated = stats.split("stats:")[1]
    expected = {kind: int(count) for kind, count in re.findall(r"(\w+) events: +(\d+)", aggregated)}
    del expected["TOTAL"]
    assert nonzero(report(path)["records"]) == nonzero(expected)
