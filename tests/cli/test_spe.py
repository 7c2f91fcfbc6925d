"""Arm SPE through every command. All recordings here are synthetic."""

import random
import re
import subprocess
from collections import Counter, defaultdict
from pathlib import Path

import pytest

from fixtures.builder import COLLISION, KERNEL_TEXT, LS, OVERWRITE, TRUNCATED, sampled_ls
from fixtures.builder.spe import (
    BRANCH, STORE, arm_spe, packet, perf_counts, profiled_ls, sample, varied_samples,
)
from harness import FIXTURES, alarms, needs_perf, needs_program, packets, report, run
from programs import compile_program

BASELINE = FIXTURES / "baselines/spe-undecoded.schema-1.json"


def counts(output):
    trace = output["trace"]
    return dict(Counter(packets(trace)) + Counter(Bad=trace["undecoded"]["skipped"]))


def by_perf(path):
    return perf_counts(subprocess.run(["perf", "report", "-D", "-i", path], check=True,
                                      capture_output=True).stdout)


@needs_perf
@pytest.mark.parametrize("seed", range(6))
def test_counts_are_perfs_however_the_records_are_cut(write, seed):
    rng = random.Random(seed)
    streams = [varied_samples(rng, 150, odd=True) for _ in range(2)]

    def recorded(piece, **fields):
        recording = profiled_ls(None, exits=False, **fields)
        for index, data in enumerate(streams):
            recording.trace(data, cpu=index, tid=recording.pid + index, piece=piece)
        return recording.exit().finished_round()

    # perf reads each AUXTRACE record on its own, so it gets them whole.
    expected = by_perf(write(recorded(None)))
    assert {"PC", "LD", "ST", "B", "OTHER", "OP-TYPE", "ADDR", "END", "Bad"} <= set(expected)
    for piece in None, 1 + seed, rng.randrange(10, 999):
        for per_thread in False, True:
            assert counts(report(write(recorded(piece, per_thread=per_thread)))) == expected
        pipe = bytes(recorded(piece, layout="pipe"))
        assert counts(report("-", "-j", 1 + seed % 2, stdin=pipe)) == expected


@needs_perf
@pytest.mark.parametrize("options, flagged", [("-S", False), ("", True)])
def test_snapshots_count_once(write, options, flagged):
    data = varied_samples(random.Random(1), 128, padded=True)
    recording = profiled_ls(None, options=options, exits=False)
    if flagged:
        recording.aux(4096, OVERWRITE)
    output = report(write(recording.auxtrace(data[:4096], offset=0)
                          .auxtrace(data[2048:], offset=2048).exit()))
    assert counts(output) == by_perf(write(profiled_ls(data)))
    assert (output["verdict"], output["trace"]["mode"], alarms(output)) == ("ok", "snapshot", set())


def test_report_speaks_of_sample_records_and_settings(write):
    event = arm_spe("load_filter,min_latency=30,event_filter=0x28")
    text = run("report", write(profiled_ls(event=event)), status=0).stdout
    for words in "50 sample records", "keeps loads", "L1D-REFILL,TLB-REFILL", "min_latency=30":
        assert words in text
    assert "control flow" not in text


def test_dump_shows_payloads(write):
    more = packet(0xB4, 0x1234) + packet(0xB2, 0xFEED) + b"\x21" + packet(0x99, 7)
    path = write(profiled_ls(sample(KERNEL_TEXT, b"\x49\x17", context=5, time=9, more=more)))
    text = run("dump", path, status=0).stdout
    for words in (f"ip={KERNEL_TEXT:#x} el=1 ns=1", "context_id=5", "AT,AR", "ip=0x1234",
                  "RETIRED,L1D-ACCESS,TLB-ACCESS", "cycles=12 counter=TOT", "va=0xfeed",
                  "cycles=7 index=9", "timestamp=0x9"):
        assert words in text


def two_tasks_in_turn(by_context, **fields):
    recording = profiled_ls(None, options="-a", exits=False, **fields)
    first, data = recording.pid, b""
    recording.comm("other", exec=True, pid=7, tid=7).itrace_start(pid=7, tid=7)
    recording.mmap2("/usr/bin/other", LS.start, LS.size, 0, pid=7, tid=7)
    for pid, previous, count in (first, 0, 3), (7, first, 5), (first, 7, 4):
        recording.wait(10_000).switch(out=True, other=pid, pid=previous, tid=previous)
        recording.switch(other=previous, pid=pid, tid=pid).wait(10_000)
        data += count * (sample(context=pid) if by_context else sample(time=recording.time // 40))
    return recording.wait(10_000).trace(data).exit()


def test_timestamps_are_not_used_with_another_clock(write):
    path = write(two_tasks_in_turn(False, event=arm_spe().but("use_clockid")))
    output = samples(path)
    assert [row["pid"] for row in output["rows"]] == [None]
    assert "The thread is not known for 12 samples" in output["notes"][0]


@pytest.mark.parametrize("command", ["targets", "samples"])
@pytest.mark.parametrize("by_context", [False, True])
def test_each_pc_goes_to_its_task(write, command, by_context):
    recording = two_tasks_in_turn(by_context)
    path, first = write(recording), recording.pid
    rows = run(command, "--json", "--by", "pid,tid,comm,dso", path, status=0).json["rows"]
    assert [(row["pid"], row["tid"], row["comm"], row["dso"], row[command]) for row in rows] == [
        (first, first, "ls", LS.path, 7), (7, 7, "other", "/usr/bin/other", 5)]
    assert run("dump", "--tid", 7, path, status=0).stdout.count("dso=/usr/bin/other") == 5


MISPREDICTED, LLC_MISS = 1 << 7, 1 << 9


def samples(*arguments, **options):
    return run("samples", "--json", *arguments, status=0, **options).json


@needs_perf
def test_samples_are_those_of_perf(write):
    rng = random.Random(1)
    records = [(LS.start + 4 * rng.randrange(9), rng.getrandbits(10)) for _ in range(2000)]
    path = write(profiled_ls(b"".join(
        sample(pc, events=events, latency=rng.randrange(999),
               more=packet(0x99, 5) + packet(0xB2, 0x7F0000 + 8 * rng.randrange(5)))
        for pc, events in records), per_thread=True))

    def perf(*arguments):
        return subprocess.run(["perf", *arguments, "-i", path], check=True, capture_output=True,
                              text=True).stdout

    expected = defaultdict(Counter)
    for line in perf("script", "--itrace=Mfmt", "-F", "event,addr,weight,ip").splitlines():
        event, data, weight, ip = line.split()
        sums = expected[f"0x{ip}", f"0x{data}"]
        if event == "memory:":
            sums.update(samples=1, latency=int(weight))
        else:
            sums[event[:-1].replace("-", "_")] += 1
    output = samples("--by", "address,data-address", path)
    assert output["total"] == 2000 and len(output["rows"]) == 45
    for row in output["rows"]:
        sums = expected[row["address"], row["data_address"]]
        for key in "samples", "latency", "l1d_miss", "llc_miss", "tlb_miss":
            assert row[key] == sums[key], (row, sums)
    # Newer versions of perf have no event for a branch miss.
    missed = Counter(hex(pc) for pc, events in records if events & MISPREDICTED)
    assert {row["address"]: row["branch_miss"]
            for row in samples("--by", "address", path)["rows"]} == missed
    assert output["costs"]["branch_miss"] == missed.total()

    reported = dict(re.findall(r"event '(\S+)'\n# Event count \(approx.\): (\d+)",
                               perf("report", "--stdio")))
    for name in "l1d_miss", "llc_miss", "tlb_miss":
        assert output["costs"][name] == int(reported[name.replace("_", "-")])


def one_slow_load(**fields):
    fast = sample(more=packet(0xB2, 0x5A00_0000_0000_1008) + packet(0x43, 0))
    slow = sample(LS.start + 0x80, events=LLC_MISS, latency=400,
                  more=packet(0xB2, 0x2FF0) + packet(0x53, 14))
    return profiled_ls((fast * 9 + slow + sample(operation=BRANCH)) * 3000, **fields)


@pytest.mark.parametrize("layout", ["file", "pipe"])
def test_samples_by_data(write, layout):
    recording = one_slow_load(layout=layout)
    arguments = "--by", "data-page,data-source,comm", "--sort", "latency"
    rows = samples(*arguments, write(recording))["rows"]
    assert [(row["data_page"], row["data_source"], row["comm"], row["samples"], row["latency"])
            for row in rows] == [("0x2000", 14, "ls", 3000, 1_200_000),
                                 ("0x1000", 0, "ls", 27_000, 324_000),
                                 (None, None, "ls", 3000, 36_000)]
    assert samples(*arguments, "-", stdin=bytes(recording))["rows"] == rows


@needs_program("cc")
def test_the_manuals_recipe_finds_the_line_that_misses(write, tmp_path):
    program = compile_program(tmp_path / "app")
    recording = profiled_ls(None, exits=False).mmap2(*program.mapping()[:4]).wait(1000)
    recording.trace(sample(program.address("hot")) * 90
                    + sample(program.address("warm"), events=LLC_MISS) * 10)
    recording.sample(program.address("main"), event=1)
    output = samples("--by", "symbol,line", "--sort", "llc-miss", "--top", 10,
                     write(recording.exit()))
    assert [(row["symbol"], Path(row["line"]).name) for row in output["rows"]] == [
        ("warm", "program.c:3"), ("hot", "program.c:2"), ("main", "program.c:8")]


def test_samples_shows_the_share_of_what_it_sorts_by(write):
    text = run("samples", "--by", "address", "--sort", "llc-miss", write(one_slow_load())).stdout
    assert re.search(rf"3,000 +100% +1,200,000 +0 +3,000 +0 +0 +{LS.start + 0x80:#x}", text)


def test_redacted_samples_keep_no_data_address(write):
    path = write(profiled_ls(sample(more=packet(0xB2, 0x7A5A5A5A5A58))))
    text = run("samples", "--redact", "--json", "--by", "data-address,data-page", "--sort",
               "latency", path, status=0).stdout
    assert "5a5a" not in text and '"sort":"latency"' in text


def test_samples_of_another_event_have_no_costs(write):
    recording = profiled_ls(exits=False)
    recording.sample(LS.start + 8, event=1)
    output = samples("--by", "dso", write(recording.exit()))
    assert [(each["total"], "costs" in each, each["rows"][0]["dso"])
            for each in output["events"]] == [(50, True, LS.path), (1, False, LS.path)]


@pytest.mark.parametrize("recording, arguments, words", [
    (profiled_ls, ["--by", "cgroup"], "which cgroup"),
    (lambda: profiled_ls(per_thread=True), ["--by", "cpu"], "--per-thread"),
    (profiled_ls, ["--sort", "misses"], "l1d-miss"),
    (sampled_ls, ["--sort", "latency"], "Arm SPE"),
    (sampled_ls, ["--by", "data-page"], "Arm SPE"),
])
def test_samples_refuses(write, recording, arguments, words):
    assert words in run("samples", *arguments, write(recording()), status=2).stderr


def test_a_collision_is_not_drawn_as_a_loss(write):
    def lanes(flags):
        return report(write(profiled_ls(flags=flags)))["trace"]["timeline"]["lanes"]

    assert lanes(COLLISION) == lanes(0) != lanes(TRUNCATED)


def test_report_names_the_newer_filters(write):
    event = arm_spe("simd_filter,load_filter_mask")
    text = run("report", write(profiled_ls(event=event)), status=0).stdout
    assert "keeps SIMD" in text and "must be a load" in text and "config=" not in text


def test_diff_goes_by_operations(write):
    loads = write(profiled_ls())
    run("diff", loads, write(profiled_ls(sample(time=1) * 52)), status=0)
    assert "ST packet" in run("diff", loads, write(profiled_ls(
        sample() * 50 + sample(operation=STORE) * 30)), status=1).stdout


def test_diff_says_first_that_the_other_trace_is_of_another_kind(write):
    result = run("diff", write(profiled_ls()), FIXTURES / "host.data", status=1)
    assert result.stdout.startswith("DIFFERENT. The two traces are of different kinds.")


def test_flow_refuses_and_names_samples(write):
    assert "ptinspect samples" in run("flow", write(profiled_ls()), status=2).stderr


def test_redacted_shrink_keeps_no_address(write, tmp_path):
    secret = 0x7A5A5A5A5A58
    more = b"".join(packet(header, secret) for header in (0xB1, 0xB2, 0xB3, 0xB4, 0xB6))
    path = write(profiled_ls(sample(secret, BRANCH, context=0x5A5A5A, more=more) * 5000))
    run("shrink", "--redact", path, "-o", tmp_path / "small.data", status=0)
    small = (tmp_path / "small.data").read_bytes()
    assert b"\x5a\x5a" not in small and len(small) < 10_000
    assert report(tmp_path / "small.data")["verdict"] == "ok"


def test_a_baseline_from_before_the_decoder_opens_and_asks_to_be_saved_again(write):
    path = write(profiled_ls())
    assert "Save A again" in run("diff", "--json", BASELINE, path, status=1).json["headline"]
    assert "Save B again" in run("diff", "--json", path, BASELINE, status=1).json["headline"]
    assert "Arm SPE" in run("report", BASELINE, status=0).stdout


def test_a_bare_buffer_is_read_as_its_recording_was(write, tmp_path):
    data = varied_samples(random.Random(1), 50)
    recording, bare, small = write(profiled_ls(data)), write(data), tmp_path / "small.data"
    ours, theirs = counts(report(bare, "--raw", "spe")), counts(report(recording))
    assert ours["PC"] == 50 and ours | {"PAD": 0} == theirs | {"PAD": 0}
    run("shrink", "--raw", "spe", bare, "-o", small, status=0)
    assert (report(small)["verdict"], report(small)["trace"]["kind"]) == ("ok", "arm_spe")
    assert "dump --raw spe --at" in run("report", "--raw", "spe", write(data + b"\xff")).stdout
    assert "takes no address filter" in run(
        "report", "--raw", "spe", bare, "--filter", "filter 0x10/0x10@/a", status=2).stderr
