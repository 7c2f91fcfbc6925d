"""`targets`: whose code a traced jump went to. Every trace here is synthetic or from a mock PMU."""

import pytest

from fixtures.builder import (
    BRANCHES, KERNEL_TEXT, LIBC, LS, LS_FILTER, SYNC, TIMING_ONLY, Mapping, intel_pt, pt,
    sampled_ls, traced_ls,
)
from fixtures.builder.bpf import Function, Program, announce, save
from fixtures.builder.coresight import coresight_ls
from fixtures.builder.records import START_TIME
from harness import RECORDED, finding_ids, run
from programs import counts

A, B = 100, 200
CODE = 0x400000
JUMP = f"tip={CODE + 0x10:#x} "
START = START_TIME + 1_000_000
MTC_NS = 400  # eight ticks of the crystal, of 50 ns each


@pytest.fixture
def by(write):
    return lambda keys, recording, *options: counts(
        run("targets", "--json", "--by", keys, write(recording), *options, status=0).json)


def sync(time=START, tma="tma"):
    return f"psb tsc={time} {tma} psbend "


def two_processes(second="/b", **fields):
    """Both have code at the same address, and A has the CPU."""
    recording = traced_ls(None, pid=A, maps=[Mapping("/a", CODE, 0x1000, 0)], exits=False, **fields)
    recording.fork(pid=B).comm("b", exec=True, pid=B).mmap2(second, CODE, 0x1000, pid=B)
    return recording


def switched(recording, time, wide=False):
    recording.switch(out=True, other=B if wide else None, time=time)
    return recording.switch(pid=B, other=A if wide else None, time=time + 10)


class TestIntelPT:
    def test_entries_and_jumps_count_and_exits_do_not(self, by):
        assert by("pid,dso", traced_ls(BRANCHES, pid=A)) == {(A, LS.path): 20}

    def test_short_addresses_build_on_any_earlier_one(self, by):
        trace = SYNC + f"tip.pge={LS.start:#x} fup={LIBC.start:#x} tip={LIBC.start + 8:#x},1 tip"
        assert by("dso", traced_ls(trace)) == {LS.path: 1, LIBC.path: 1}

    def test_pieces_and_pipes_change_nothing(self):
        recording = traced_ls(None, layout="pipe").trace(BRANCHES, piece=8)
        output = run("targets", "--json", "-", stdin=bytes(recording), status=0).json
        assert counts(output) == {LS.path: 20}

    @pytest.mark.parametrize("wide", [False, True])
    def test_mtc_tells_processes_apart(self, by, wide):
        recording = switched(two_processes(), START + 300 * MTC_NS + 100, wide)
        recording.trace(sync() + JUMP + "mtc*299 " + JUMP + "mtc*2 " + JUMP * 3)
        assert by("pid,dso", recording) == {(A, "/a"): 2, (B, "/b"): 3}

    def test_the_tma_places_the_first_mtc(self, by):
        """The TSC is 7 ticks and 40 ns past an MTC, so the next comes after 10 ns."""
        recording = switched(two_processes(), START + 10 + MTC_NS + 20)
        recording.trace(sync(tma="tma=65535,40") + "mtc " + JUMP + "mtc*2 " + JUMP * 2)
        assert by("pid", recording) == {A: 1, B: 2}

    def test_a_long_mtc_period_outruns_the_bits_of_the_tma(self, by):
        period = 50 << 10
        recording = switched(two_processes(event=intel_pt("mtc_period=10")), START + 3 * period)
        recording.trace(sync() + "mtc=129 " + JUMP + "mtc=133 " + JUMP * 2)
        assert by("pid", recording) == {A: 1, B: 2}

    @pytest.mark.parametrize("second, file", [("/b", None), ("/a", "/a")])
    def test_a_switch_within_one_tick_leaves_only_what_is_common(self, by, second, file):
        recording = switched(two_processes(second), START + 100).trace(sync() + JUMP)
        assert by("pid,dso", recording) == {(None, file): 1}

    def test_tsc_alone_is_used_as_far_as_it_goes(self, by):
        recording = switched(two_processes(event=intel_pt("mtc=0")), START + 1500)
        recording.trace("".join(sync(START + 1000 * n, "") + JUMP * (n + 1) for n in range(3)))
        assert by("pid", recording) == {A: 1, None: 2, B: 3}

    def test_an_overflow_stops_the_clock(self, by):
        recording = switched(two_processes(), START + 5000).trace(sync() + JUMP + "ovf " + JUMP)
        assert by("pid", recording) == {A: 1, None: 1}

    def test_lost_records_may_hide_a_switch(self, by):
        recording = two_processes().switch(time=START - 10).lost(5, time=START + 9000)
        assert by("pid", recording.trace(sync() + JUMP)) == {None: 1}

    def test_without_switch_records_only_the_address_tells(self, by):
        recording = two_processes(switches=0).mmap2("/only-b", 0x900000, 0x1000, pid=B)
        recording.trace(sync() + JUMP + "tip=0x900000")
        assert by("pid,dso", recording) == {(None, None): 1, (B, "/only-b"): 1}

    def test_a_thread_has_its_own_stream(self, by):
        recording = two_processes(per_thread=True, tsc_usable=False).fork(pid=B, tid=201, parent=B)
        recording.trace(sync() + JUMP, tid=A).trace(sync() + JUMP * 2, tid=201)
        assert by("pid", recording) == {A: 1, B: 2}

    @pytest.mark.parametrize("timed, expected",
                             [(True, {"/old": 1, "/new": 2}), (False, {None: 3})])
    def test_an_address_that_is_mapped_again(self, by, timed, expected):
        recording = traced_ls(None, maps=[Mapping("/old", CODE, 0x1000, 0)], tsc_usable=timed)
        recording.mmap2("/new", CODE, 0x1000, time=START + 1000)
        assert by("dso", recording.trace(sync() + JUMP + "mtc*5 " + JUMP * 2)) == expected

    @pytest.mark.parametrize("size, offset, file",
                             [(0x9000, 0, "/lib.so"), (0x2000, 0, None), (0x9000, 0x1000, None)])
    def test_only_a_library_in_the_loaders_hole_needs_no_time(self, by, size, offset, file):
        maps = [Mapping("/ld.so", CODE - 0x1000, size, offset), Mapping("/lib.so", CODE, 0x1000, 0)]
        assert by("dso", traced_ls(SYNC + JUMP, maps=maps, tsc_usable=False)) == {file: 1}

    def test_what_the_launcher_had_mapped_was_never_traced(self, by):
        recording = traced_ls(SYNC + JUMP, maps=[Mapping("/a", CODE, 0x1000, 0)], tsc_usable=False)
        assert by("dso", recording.mmap2("/perf", CODE, 0x1000, time=0)) == {"/a": 1}

    def test_kernel_guest_and_unmapped_code(self, by):
        trace = SYNC + f"tip={KERNEL_TEXT:#x} tip=0x10 pip=0x1000,1 tip={LS.start:#x}*2"
        assert by("dso", traced_ls(trace, kernel_text=KERNEL_TEXT)) == {
            "[kernel.kallsyms]": 1, None: 1, "[guest]": 2}

    def test_a_bpf_program(self, write):
        name, start = "bpf_prog_0123456789abcdef_F", KERNEL_TEXT + 0x3000000
        recording = traced_ls(None, event=intel_pt("", "")).ksymbol(name, start, 64).bpf_event(7)
        path = write(recording.trace(sync() + f"tip={start:#x}"))
        output = run("targets", "--json", "--by", "symbol", path, status=0).json
        assert counts(output) == {name: 1}
        assert {"bpf-info-hidden", "kernel-code-missing"} <= finding_ids(output)

    def test_a_bpf_program_owns_only_its_bytes_and_only_while_loaded(self, write):
        start = KERNEL_TEXT + 0x3000000
        gone = Program(7, [Function("gone", start + 0x20, 0x10)])
        later = Program(8, [Function("later", start, 0x40)])
        recording = traced_ls(None, event=intel_pt("", ""), exits=False)
        announce(announce(recording, gone, time=START - 9000), gone, unload=True, time=START - 8000)
        save(announce(recording, later, time=START - 7000), [later])
        path = write(recording.trace(sync() + f"tip={start + 0x28:#x} tip={start + 0x40:#x}"))
        output = run("targets", "--json", path, status=0).json
        assert counts(output) == {later.symbol(): 1, "[kernel]": 1}
        assert "bpf-no-btf" in finding_ids(output) and "bpf-info-hidden" not in finding_ids(output)

    def test_code_that_moved_to_anonymous_memory_is_still_the_files(self, by):
        recording = traced_ls(None, exits=False).mmap2("//anon", LS.start, LS.size)
        assert by("dso", recording.trace(sync() + f"tip={LS.start:#x}")) == {LS.path: 1}

    def test_each_filter_has_a_row(self, by):
        unentered, by_address = f"filter 0x26000/0x10@{LIBC.path}", f"filter {LS.start:#x}/0x100"
        recording = traced_ls(BRANCHES + f"tip={LIBC.start + 0x10:#x}",
                              filter=f"{LS_FILTER},{unentered},{by_address}")
        assert by("filter", recording) == {LS_FILTER: 20, by_address: 10, None: 1, unentered: 0}

    def test_an_empty_trace(self, by):
        assert by("filter", traced_ls(TIMING_ONLY, filter=LS_FILTER)) == {LS_FILTER: 0}

    def test_what_perf_recorded_around_a_mock_pmu(self, by):
        assert by("dso,filter", RECORDED / "mock-pt-host.data") == {(LS.path, LS_FILTER): 2}

    def test_a_raw_buffer(self, by, write):
        maps = f"{LS.start:x}-{LS.start + LS.size:x} r-xp 00004000 08:01 5 {LS.path}\n"
        options = "--raw", "pt", "--maps", write(maps.encode()), "--filter", LS_FILTER
        assert by("dso,filter", pt(BRANCHES + JUMP), *options) == {
            (LS.path, LS_FILTER): 20, (None, None): 1}
        assert "--maps" in run("targets", "--raw", "pt", write(pt(BRANCHES)), status=2).stderr

    def test_a_trace_that_cannot_be_decoded(self, write):
        assert "not decoded" in run("targets", write(traced_ls("tnt=1*100")), status=2).stderr


class TestCoreSight:
    def test_address_packets_count(self, by):
        assert by("pid,dso", coresight_ls()) == {(288789, LS.path): 5}

    def test_context_ids_tell_processes_apart(self, by):
        trace = (f"async info on context={CODE:#x},cid={A} atoms=E context={CODE:#x},cid=201 "
                 f"atoms=E address={CODE + 8:#x} atoms=E")
        recording = coresight_ls(trace, pid=A, maps=[Mapping("/a", CODE, 0x1000, 0)])
        recording.comm("b", pid=B, tid=201).mmap2("/b", CODE, 0x1000, pid=B)
        assert by("pid,dso", recording) == {(A, "/a"): 1, (B, "/b"): 2}

    @pytest.mark.parametrize("per_thread", [False, True])
    def test_context_ids_of_another_pid_namespace_are_ignored(self, by, per_thread):
        assert by("pid,dso", coresight_ls(pid=8, per_thread=per_thread)) == {(8, LS.path): 5}

    def test_without_context_ids_a_lone_process_is_still_known(self, by):
        trace = f"async info on context={LS.start:#x} atoms=E"
        assert by("pid,dso", coresight_ls(trace, pid=A)) == {(A, LS.path): 1}


def test_a_recording_without_a_trace(write):
    assert "intel_pt" in run("targets", write(sampled_ls()), status=2).stderr
