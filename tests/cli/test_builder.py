"""The fixture builder, held against perf itself."""

import re
import subprocess
from collections import Counter

import pytest

from fixtures import pair
from fixtures.builder import (
    BRANCHES, KERNEL_TEXT, LS, LS_FILTER, Recording, Tracer, cpu_clock, pt, pt_counts, sampled_ls,
    traced_ls,
)
from fixtures.builder.events import SAMPLE_FIELDS
from harness import FIXTURES, needs_perf, needs_zstd


def perf_dump(recording, write):
    """perf can fail and still exit 0, so its complaints are looked for too."""
    piped = recording.layout == "pipe"
    done = subprocess.run(["perf", "report", "-D", "-i", "-" if piped else write(recording)],
                          input=bytes(recording) if piped else b"", capture_output=True, timeout=60)
    assert done.returncode == 0 and b"failed" not in done.stderr, done.stderr
    return done.stdout.decode(errors="replace")


def perf_records(dump):
    return Counter(re.findall(r"\]: PERF_RECORD_(\w+)", dump))


def perf_packets(dump):
    names = re.findall(r"^\.  [0-9a-f]{8}: (?: [0-9a-f]{2})+ +([A-Z]\S+)", dump, re.MULTILINE)
    return Counter(name for name in names if name != "PAD")


@pytest.mark.parametrize("name", ["host", "container"])
def test_the_pair_is_what_the_builder_makes(name):
    assert (FIXTURES / f"{name}.data").read_bytes() == bytes(getattr(pair, name)())


@pytest.mark.parametrize("text, encoded", [
    ("tnt=1101", "3a"),
    ("tnt=1000000", "02a3c00000000000"),
    ("tip.pge=0x401000", "71001040000000"),
    ("tip=0x1234,1 tip.pgd", "2d341201"),
    ("cyc=1 cyc=32", "0b0702"),
    ("mtc=254 mtc*2", "59fe59ff5900"),
    ("bbp=1,4 bip=2,7", "0263811407000000"),
    ("trig=1 trig=1,5", "d90001d940010500"),
    ("raw=02ff*2", "02ff02ff"),
])
def test_packet_bytes(text, encoded):
    assert pt(text).hex() == encoded


def test_a_misspelt_description_is_refused():
    with pytest.raises(ValueError, match="tnnt"):
        pt("psb tnnt")
    with pytest.raises(ValueError, match="callchain"):
        sampled_ls().sample(callchain=[1])
    with pytest.raises(TypeError, match="kernal"):
        sampled_ls().but(kernal="6.1")


@needs_perf
def test_perf_names_each_packet_as_described(write):
    text = """psb tsc=5 tma=8,1 cbr pip=0x2000,1 vmcs mode.exec=32 mode.tsx=1 fup=0x401000 psbend
        tip.pge=0xffffffff81000000 tnt=10 tnt=1010101010 tip=0x1,1 tip=0x1,2 tip=0x1,4 tip=0x1,6
        mtc*3 cyc=5 cyc=70000 mnt ptwrite=1,4 ptwrite=2 exstop mwait pwre pwrx bbp bip bep
        bbp=1,4 bip*2 bep=1 evd cfe ovf tip.pgd tracestop"""
    assert perf_packets(perf_dump(traced_ls(text), write)) == pt_counts(text)


@needs_perf
@pytest.mark.parametrize("fields", [
    {}, {"layout": "pipe"}, {"per_thread": True}, {"attr_size": 112}, {"snapshot": True},
], ids=str)
def test_perf_reads_a_trace(fields, write):
    dump = perf_dump(traced_ls(filter=LS_FILTER, **fields), write)
    assert perf_packets(dump) == pt_counts(BRANCHES)
    assert LS_FILTER in dump


@needs_perf
@pytest.mark.parametrize("name, branches", [("host", 130), ("container", 0)])
def test_perf_reads_the_pair(name, branches, write):
    packets = perf_packets(perf_dump(getattr(pair, name)(), write))
    assert (packets["TNT"], packets["MTC"]) == (branches, 4000)


@needs_perf
@needs_zstd
@pytest.mark.parametrize("big_endian", [False, True])
@pytest.mark.parametrize("compression", [None, "COMPRESSED"])
@pytest.mark.parametrize("layout", ["file", "pipe", "directory"])
def test_perf_reads_each_container(layout, compression, big_endian, write):
    if big_endian and (compression or layout == "pipe"):
        pytest.skip("perf does not swap all of a foreign pipe or compressed record")
    recording = sampled_ls(50, layout=layout, compression=compression, big_endian=big_endian)
    records = perf_records(perf_dump(recording, write))
    assert (records["SAMPLE"], records["MMAP2"], records["EXIT"]) == (50, 2, 1)


@needs_perf
def test_perf_reads_each_sideband_record(write):
    recording = (
        sampled_ls(1, kernel_text=KERNEL_TEXT, build_ids=[(LS.path, bytes(range(20)))])
        .fork(pid=7).switch().switch(out=True, other=9).lost(3).lost_samples(4).throttle()
        .throttle(on=False).namespaces({"pid": 0xF0000200}).cgroup(5, "/docker")
        .ksymbol("bpf_prog_1", 0xFFFFFFFFC0000000, 64).bpf_event(6, unload=True)
        .text_poke(KERNEL_TEXT, b"\x90", b"\xcc").hw_id(0x10)
        .mmap2("/a", 0x1000, 0x1000, build_id=b"\xab" * 20, cpu=3, time=77))
    dump = perf_dump(recording, write)
    assert set(perf_records(dump)) == set("""
        MMAP MMAP2 COMM SAMPLE EXIT FINISHED_ROUND FORK SWITCH SWITCH_CPU_WIDE LOST LOST_SAMPLES
        THROTTLE UNTHROTTLE NAMESPACES CGROUP KSYMBOL BPF_EVENT TEXT_POKE AUX_OUTPUT_HW_ID
    """.split())
    assert re.search(r"^3 77 .*MMAP2 .*<(ab){20}>.* /a$", dump, re.MULTILINE)


@needs_perf
def test_perf_finds_the_last_fields_of_a_full_sample(write):
    fields = " ".join(set(SAMPLE_FIELDS) - {"weight_struct"})
    event = cpu_clock().but(sample_type=fields, sample_regs_user=7, sample_regs_intr=3,
                            sample_stack_user=16, branch_sample_type=1 << 17 | 8)
    recording = Recording([event]).sample(
        LS.start, read=[(5, 1000)], callchain=[1, 2], raw=b"abcde", branch_stack=[(1, 2)],
        stack_user=bytes(16), phys_addr=0xABC000, code_page_size=2 << 20, aux=pt("psb"))
    dump = perf_dump(recording, write)
    assert "phys_addr: 0xabc000" in dump and "code page size: 2M" in dump


@needs_perf
@pytest.mark.parametrize("version", [0, 1])
def test_perf_reads_coresight_metadata(version, write):
    tracers = [Tracer("etmv4", cpu, [1, 0x10 + 2 * cpu, 0x28000EA1, 0x4100F403, 0x488, 0, 0xCC])
               for cpu in range(2)]
    dump = perf_dump(Recording([cpu_clock()]).etm_info(tracers, version=version), write)
    assert re.findall(r"TRCTRACEIDR\s+(\w+)", dump) == ["10", "12"]
