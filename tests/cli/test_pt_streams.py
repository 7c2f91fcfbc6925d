"""A stream is not a record: joining, gaps and overlaps, with every byte accounted for."""

import random

import pytest

from fixtures.builder import (
    BRANCHES, LS, LS_FILTER, SYNC, TRUNCATED, cpu_clock, intel_pt, pt, pt_counts, traced_ls,
    tracking,
)
from fixtures.builder.packets import NAMES
from fixtures.cases.file import info_last
from harness import alarms, findings, packets, report, run

EVERY_PACKET = """psb tsc=5 tma=8,1 cbr pip=0x2000 vmcs mode.exec=32 mode.tsx=1 fup=0x401000 psbend
    tip.pge=0xffffffff81000000 tnt=10 tnt=1010101010 tip=0x1,1 tip=0x1,2 tip=0x1,4 tip=0x1,6 pad*3
    mtc*3 cyc=5 cyc=70000 mnt ptwrite=1,4 ptwrite=2,8,1 fup=0x1,1 exstop mwait pwre pwrx bbp bip*2
    mtc bip bep tnt=0 bbp=1,4 bip*2 bep=1 fup=0x1,1 evd cfe trig trig=1,7 ovf tip.pgd tracestop """
SIZE = len(pt(BRANCHES))
PSB = pt("psb")


def accounted(output):
    """The trace, once its bytes and its totals are seen to add up."""
    trace = output["trace"]
    for stream in trace["streams"]:
        assert stream["bytes"] == stream["decoded"] + sum(stream["undecoded"].values()), stream
    assert trace["bytes"] == sum(stream["bytes"] for stream in trace["streams"])
    for name, count in trace["packets"].items():
        assert count == sum(stream["packets"].get(name, 0) for stream in trace["streams"])
    assert sum(trace["classes"].values()) == sum(trace["packets"].values())
    return trace


@pytest.fixture
def trace_of(write):
    return lambda source, *options: accounted(report(write(source), *options))


def described(text):
    return {name: count for name, count in pt_counts(text).items() if name != "PAD"}


def undecoded(trace, reason):
    return sum(stream["undecoded"].get(reason, 0) for stream in trace["streams"])


def history(first, last):
    """Stretches of one long trace, each with its own time and 13 TNT packets."""
    return b"".join(pt(f"psb tsc={1000 + 50 * step} psbend tip={LS.start + step:#x} tnt=101*13")
                    for step in range(first, last))


def test_every_packet_is_named_even_at_zero(trace_of):
    assert set(trace_of(traced_ls())["packets"]) == set(NAMES.values())


def test_every_packet_is_counted(trace_of):
    assert set(pt_counts(EVERY_PACKET)) == set(NAMES.values())
    trace = trace_of(pt(EVERY_PACKET), "--raw", "pt")
    assert trace["packets"] == pt_counts(EVERY_PACKET)
    assert trace["streams"][0]["decoded"] == trace["bytes"] == len(pt(EVERY_PACKET))


def test_classes(trace_of):
    text = "psb tsc cbr psbend tip.pge=1 tnt*5 tip=1 tip.pgd ptwrite bbp bip*2 bep mtc*7 pad*9"
    classes = trace_of(pt(text), "--raw", "pt")["classes"]
    assert (classes["flow"], classes["data"], classes["pad"]) == (8, 3, 9)


@pytest.mark.parametrize("piece", [1, 2, 3, 5, 7, 8, 9, 15, 16, 17, 63])
def test_packets_span_records_with_padding_between(piece, trace_of):
    trace = trace_of(traced_ls(None).trace(EVERY_PACKET * 2, piece=piece))
    assert packets(trace) == described(EVERY_PACKET * 2)
    assert undecoded(trace, "skipped") == undecoded(trace, "before_sync") == 0


@pytest.mark.parametrize("announced", ["before", "after", "never"])
def test_padding_is_told_from_zeros_in_a_payload(announced, trace_of):
    text = SYNC + "tip=0x1000,6 tnt*3 ptwrite=0 tnt*2"
    data, recording = pt(text), traced_ls(None)
    for part in (data[:-18], data[-18:-5], data[-5:]):
        if announced == "before":
            recording.aux(len(part))
        recording.auxtrace(part)
        if announced == "after":
            recording.aux(len(part))
    assert packets(trace_of(recording)) == described(text)


def test_cpus_are_joined_each_on_its_own(trace_of):
    texts = {0: BRANCHES, 1: SYNC + "tip=0x401000*60", 3: EVERY_PACKET}
    recording = traced_ls(None)
    for start in range(0, 600, 11):
        for cpu, text in texts.items():
            recording.trace(pt(text)[start:start + 11], cpu=cpu)
    streams = trace_of(recording)["streams"]
    assert {stream["cpu"]: packets(stream) for stream in streams} == {
        cpu: described(text) for cpu, text in texts.items()}


def test_per_thread_buffers(trace_of):
    recording = traced_ls(None, per_thread=True)
    for start in range(0, SIZE, 50):
        for tid in (500, 501):
            recording.trace(pt(BRANCHES)[start:start + 50], tid=tid)
    streams = trace_of(recording)["streams"]
    assert [(stream["cpu"], stream["tid"], packets(stream)) for stream in streams] == [
        (None, 500, described(BRANCHES)), (None, 501, described(BRANCHES))]


def test_counting_starts_at_the_first_psb(trace_of):
    trace = trace_of(traced_ls("tnt*20 tip=0x401000 " + BRANCHES))
    assert (packets(trace), undecoded(trace, "before_sync")) == (described(BRANCHES), 27)


def test_a_bad_byte_skips_to_the_next_psb(trace_of):
    trace = trace_of(traced_ls(BRANCHES + "raw=02ff tnt*30 " + BRANCHES))
    assert (packets(trace), undecoded(trace, "skipped")) == (described(BRANCHES * 2), 32)


def test_a_packet_cut_by_the_end(trace_of):
    trace = trace_of(pt(BRANCHES + "raw=190102"), "--raw", "pt")
    assert (packets(trace), undecoded(trace, "cut_off")) == (described(BRANCHES), 3)


def test_a_gap_in_the_offsets_waits_for_a_psb(trace_of):
    trace = trace_of(traced_ls().trace("tnt*30 " + BRANCHES, offset=8192))
    assert packets(trace) == described(BRANCHES * 2)
    assert undecoded(trace, "before_sync") + undecoded(trace, "skipped") == 30


@pytest.mark.parametrize("announced", ["before", "after"])
def test_no_packet_continues_over_a_full_buffer(announced, trace_of):
    """The offsets stay contiguous: only the flag tells of the hole."""
    first = pt(BRANCHES + "raw=1901")
    recording = traced_ls(None)
    if announced == "before":
        recording.aux(len(first), TRUNCATED).auxtrace(first)
    else:
        recording.auxtrace(first).aux(len(first), TRUNCATED)
    trace = trace_of(recording.trace(BRANCHES))
    assert (packets(trace), undecoded(trace, "cut_off")) == (described(BRANCHES * 2), 2)


def test_a_hole_within_one_saved_piece(trace_of):
    first = pt(BRANCHES + "raw=1901")
    recording = traced_ls(None).aux(len(first), TRUNCATED).aux(SIZE).auxtrace(first + pt(BRANCHES))
    assert packets(trace_of(recording)) == described(BRANCHES * 2)


@pytest.mark.parametrize("offset", [len(history(0, 4)), 0, 1 << 20],
                         ids=["shown", "wrapped", "hidden"])
def test_overlapping_snapshots_count_once(offset, trace_of):
    recording = traced_ls(None, snapshot=True).auxtrace(history(0, 8), offset=0)
    trace = trace_of(recording.auxtrace(history(4, 12), offset=offset))
    assert (trace["packets"]["PSB"], trace["packets"]["TNT"]) == (12, 12 * 13)
    assert undecoded(trace, "overlap") == len(history(4, 8))


@pytest.mark.parametrize("shown", [True, False])
def test_snapshots_overlap_from_within_a_packet_to_within_another(shown, trace_of):
    whole, recording = history(0, 30), traced_ls(None, snapshot=True)
    for start, end in [(0, 501), (203, 903), (641, len(whole))]:
        recording.auxtrace(whole[start:end], offset=start if shown else 0)
    trace = trace_of(recording)
    assert (trace["packets"]["PSB"], trace["packets"]["TNT"]) == (30, 30 * 13)


def test_large_snapshots_through_a_pipe():
    recording = traced_ls(None, snapshot=True).auxtrace(history(0, 2000), offset=0)
    recording.auxtrace(history(1000, 3000), offset=len(history(0, 1000)))
    trace = accounted(report("-", stdin=bytes(recording)))
    assert trace["packets"]["PSB"] == 3000
    assert undecoded(trace, "overlap") == len(history(1000, 2000))


def test_the_same_snapshot_twice(trace_of):
    recording = traced_ls(None, snapshot=True)
    trace = trace_of(recording.auxtrace(history(0, 8), offset=0).auxtrace(history(0, 8), offset=0))
    assert trace["packets"]["TNT"] == 8 * 13


@pytest.mark.parametrize("offset", [0, 1 << 20], ids=["wrapped", "apart"])
def test_snapshots_that_do_not_overlap_both_count(offset, trace_of):
    recording = traced_ls(None, snapshot=True).auxtrace(history(0, 8), offset=0)
    trace = trace_of(recording.auxtrace(history(20, 28), offset=offset))
    assert (trace["packets"]["TNT"], undecoded(trace, "overlap")) == (16 * 13, 0)


def test_each_aux_sample_stands_alone(write):
    sampler = cpu_clock().but(sample_type="aux", aux_sample_size=4096)
    recording = traced_ls(None, others=[sampler, tracking()])
    for index in range(5):
        recording.sample(LS.start, event=1, aux=pt("tnt*6") + history(index, index + 1))
    output = report(write(recording))
    trace = accounted(output)
    assert (trace["packets"]["TNT"], trace["packets"]["PSB"]) == (5 * 13, 5)
    assert (output["verdict"], alarms(output)) == ("ok", set())


def test_a_raw_buffer_from_a_file_or_a_pipe(write):
    data = pt(BRANCHES * 500)
    for output in (report("--raw", "pt", write(data)), report("--raw", "pt", "-", stdin=data)):
        assert (output["file"]["layout"], output["verdict"]) == ("raw", "ok")
        assert packets(accounted(output)) == described(BRANCHES * 500)


def sound_bytes(choice, size):
    body = EVERY_PACKET.split()[10:23] + ["tnt=110"] * 12 + ["pad*7", "bbp bip*3 bep"]
    pieces = [pt(SYNC + " ".join(choice.choices(body, k=choice.randrange(2000))))
              for _ in range(12)]
    return b"".join(choice.choices(pieces, k=12 * size // sum(map(len, pieces))))


def random_bytes(choice, size):
    return b"".join(PSB + choice.randbytes(choice.randrange(600)) for _ in range(size // 316))


def damaged_bytes(choice, size):
    """Sound trace with stray bytes, and with a PSB's bytes where they are no packet."""
    data = bytearray(sound_bytes(choice, size))
    strays = [b"\x19" + PSB, b"\x02\x32" + PSB, PSB + PSB[:6], PSB[:14], b"\x02\x63\x01", b"\xff"]
    for _ in range(size // 5000):
        stray = choice.choice([*strays, choice.randbytes(3)])
        at = choice.randrange(len(data) - len(stray))
        data[at:at + len(stray)] = stray
    return bytes(data)


@pytest.mark.parametrize("make", [sound_bytes, random_bytes, damaged_bytes])
@pytest.mark.parametrize("cpus", [1, 3])
def test_threads_vectors_and_pipes_change_nothing(make, cpus, write):
    choice = random.Random(cpus)
    streams = [make(choice, (18 << 20) // cpus) for _ in range(cpus)]
    recording, start = traced_ls(None), 0
    while start < max(map(len, streams)):
        size = choice.choice([77, 4099, 300_001, 3_000_000])
        for cpu, data in enumerate(streams):
            recording.trace(data[start:start + size], cpu=cpu)
        start += size
    path = write(recording)

    expected = report(path, "-j1", env={"PTINSPECT_SIMD": "none"})
    assert accounted(expected)["packets"]["TNT"] > 10_000
    for simd, threads in ("none", 2), ("avx2", 1), ("avx2", 2), ("avx512", 4):
        assert report(path, f"-j{threads}", env={"PTINSPECT_SIMD": simd}) == expected
    assert report("-", "-j2", stdin=path.read_bytes())["trace"] == expected["trace"]
    alone = report("--raw", "pt", write(streams[0]))["trace"]
    assert packets(alone) == packets(expected["trace"]["streams"][0])


@pytest.mark.parametrize("layout", ["file", "pipe"])
def test_a_trace_that_comes_before_its_info_reads_like_any_other(layout):
    def recording():
        return traced_ls(layout=layout, filter=LS_FILTER).trace(history(0, 3000), piece=4099)

    late, usual = (report("-", stdin=bytes(each)) for each in (info_last(recording()), recording()))
    assert alarms(late) == {"auxtrace-info-late"}
    assert accounted(late) == accounted(usual)
    assert late["filters"][0]["mappings"] == usual["filters"][0]["mappings"] != []


@pytest.mark.parametrize("piece", [None, 7, 4099])
def test_only_overflows_with_a_new_frequency_are_blamed_on_it(piece, write):
    flow = "tnt=101*900 "
    text = (SYNC + flow + "ovf cbr=12 " + flow + "ovf cbr=12 " + flow + "cbr=20 " + flow
            + "ovf " + SYNC + flow) * 3
    [finding] = findings(report(write(traced_ls(None).trace(text, piece=piece))), "pt-overflow")
    assert "changed at 3 of the 9 overflows" in str(finding["evidence"])


@pytest.mark.parametrize("terms, per_thread, said", [
    ("", False, {"mtc_period"}), ("", True, {"mtc_period", "mtc=0"}),
    ("mtc_period=9", False, set()), ("mtc=0", True, set()),
])
def test_overflow_advice_keeps_the_threads_and_repeats_nothing(terms, per_thread, said, write):
    recording = traced_ls(BRANCHES + "ovf", event=intel_pt(terms), per_thread=per_thread)
    [finding] = findings(report(write(recording)), "pt-overflow")
    assert {word for word in ("mtc_period", "mtc=0", "turbo") if word in finding["advice"]} == said


def test_the_period_of_mtc_is_described_only_where_there_are_any(write):
    for terms, described_in_words in ("", True), ("mtc=0", False):
        text = run("report", write(traced_ls(event=intel_pt(terms)))).stdout
        assert ("an MTC every" in text) == described_in_words
