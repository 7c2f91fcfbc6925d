"""`flow` on Intel PT: whose code ran, and what each packet means. Every trace here is synthetic."""

import pytest

from fixtures.builder import KERNEL_TEXT, SYNC, TRUNCATED, Mapping, intel_pt, pt, traced_ls
from fixtures.builder.elf import Program, Symbol
from fixtures.builder.records import START_TIME
from harness import needs, run

pytestmark = needs("zydis")

A, B = 100, 200
CODE = 0x400000
START = START_TIME + 1_000_000
MTC_NS = 400
KERNEL = "0xffffffff81000000"
# Each runs until its system call: /a in 2 instructions, and /b in 3.
FILES = {"a": "90 0f05", "b": "90 90 0f05"}
ONCE = f"tip.pge={CODE:#x} tip.pgd "


@pytest.fixture
def flow(write, tmp_path):
    def follow(recording, *options, **files):
        (tmp_path / "root").mkdir(exist_ok=True)
        for name, code in {**FILES, **files}.items():
            (tmp_path / "root" / name).write_bytes(bytes.fromhex(code).ljust(0x100, b"\xcc"))
        return run("flow", "--json", write(recording), "--sysroot", tmp_path / "root",
                   *options).json
    return follow


def table(output, *keys):
    return {tuple(row[key] for key in keys): row["instructions"] for row in output["rows"]}


def stops(output):
    return {stop["reason"]: stop["count"] for stop in output["stops"]}


def sync(time=START):
    return f"psb tsc={time} tma psbend "


def process(trace=None, **fields):
    return traced_ls(trace, pid=A, maps=[Mapping("/a", CODE, 0x1000, 0)], exits=False, **fields)


def two_processes(switch_time, **fields):
    recording = process(**fields).fork(pid=B).comm("b", exec=True, pid=B)
    recording.mmap2("/b", CODE, 0x1000, pid=B).switch(out=True, time=switch_time)
    return recording.switch(pid=B, time=switch_time + 10)


def at(text):
    """Makes @N the address of offset N."""
    return " ".join(word.partition("@")[0] + hex(CODE + int(word.partition("@")[2]))
                    if "@" in word else word for word in text.split())


@pytest.mark.parametrize("code, trace, offsets, stopped", [
    pytest.param("48 90 0f34", "mode.exec=32 tip.pge=@0 tip.pgd", [0, 1, 2], {}, id="32-bit"),
    pytest.param("b80000 90 cf", "mode.exec=16 tip.pge=@0 tip.pgd", [0, 3, 4], {}, id="16-bit"),
    pytest.param("48cb 48 90 cb", "tip.pge=@0 mode.exec=32 tip=@2 tip.pgd", [0, 2, 3, 4], {},
                 id="mode change"),
    pytest.param("90 cd80 cc", "tip.pge=@0 fup=@1 tip.pgd", [0, 1], {}, id="int"),
    pytest.param("90 90 0f05", "tip.pge=@0 fup=@1 tip.pgd", [0], {}, id="interrupt"),
    pytest.param("7400 ffe0 7400 0f05", "tip.pge=@0 tnt=11 tip=@4 tip.pgd", [0, 2, 4, 6], {},
                 id="deferred TIP"),
    pytest.param("90 90 7400", "tip.pge=@0 tip.pgd=@1", [0], {}, id="off the range's end"),
    pytest.param("90 7410", "tip.pge=@0 tip.pgd=@19", [0, 1], {}, id="conditional exit"),
    pytest.param("90 0f05", "psb fup=@0 psbend tip.pge=@0 tip.pgd", [0, 1], {}, id="BDM70"),
    pytest.param("ffe0 0f05", "tip.pge=@0 tip=@2 mode.tsx=2 fup=@9 tip=@2 tip.pgd", [0, 2], {},
                 id="BDM64"),
    pytest.param("90 0f05", "tip.pge=@0 raw=0702f3 fup=@1 tip.pgd", [1], {"lost": 1}, id="SKD007"),
    pytest.param("90 0f05", "ovf tip=@1 tip.pgd", [1], {"lost": 1}, id="SKD010"),
    pytest.param("90 ffe0 0f05", "tip.pge=@0 bbp bip*3 bep=1 fup=@1 tip=@3 tip.pgd", [0, 1, 3], {},
                 id="PEBS block"),
    pytest.param("90 ffe0 0f05", "tip.pge=@0 mwait pwre exstop=1 fup=@1 pwrx cfe=2,0,1 fup=@1 "
                 "tip=@3 tip.pgd", [0, 1, 3], {}, id="power and events"),
    pytest.param("0f01c2 cc", "tip.pge=@0 fup=@0 tip.pgd", [0], {}, id="SKD022"),
    pytest.param("0f22d8 90 7400", "tip.pge=@0 tip.pgd", [0], {}, id="move to CR3"),
    pytest.param("0f22d8 e900100000", "tip.pge=@0 tip.pgd", [0], {}, id="CR3 and missing code"),
    pytest.param("0f22d8 0f07", "tip.pge=@0 tip.pgd", [0, 3], {}, id="CR3 and a far branch"),
    pytest.param("d510ffe0 cc 0f05", "tip.pge=@0 tip=@5 tip.pgd", [0, 5], {}, id="jump to R16"),
    pytest.param("7401 90 0f05", "tip.pge=@8192 tnt=1 tip=@0 tnt=0 tip.pgd", [0, 2, 3],
                 {"no-code": 1}, id="a TIP that was not deferred"),
    pytest.param("7401 90 7400 0f05", "tip.pge=@8192 tnt=111111 tip=@0 tnt=0 tip.pgd "
                 "tip.pge=@5 tip.pgd", [5], {"no-code": 1}, id="a TIP that may have been"),
    pytest.param("7401 90 0f05", "tip.pge=@8192 tnt=111111 mtc=1 tip=@0 tnt=0 tip.pgd", [0, 2, 3],
                 {"no-code": 1}, id="a TIP apart from its TNT"),
    pytest.param("7401 90 0f05", f"tip.pge={KERNEL} tnt=111111 tip=@0 tnt=0 tip.pgd", [0, 2, 3],
                 {"no-code": 1}, id="a TIP out of the kernel"),
    pytest.param("e802000000 0f05 0f05 c3", f"tip.pge=@0 tip={KERNEL} tnt=101 tip=@9 tnt=1 tip.pgd",
                 [0, 5, 7, 9], {"no-code": 1}, id="a return after a missing kernel"),
    pytest.param("e802000000 0f05 0f05 90 c3",
                 f"tip.pge=@0 tip={KERNEL} tnt=101 tip=@10 tnt=1 tip.pgd", [0, 7, 10],
                 {"no-code": 1}, id="a return after going on elsewhere"),
    pytest.param("ebfe 0f05", "tip.pge=@0 tnt=1 tip=@2 tip.pgd", [2], {"mismatch": 1},
                 id="jump to itself"),
    pytest.param("90 ebfe", "tip.pge=@0 fup=@1 tip.pgd", [0], {"lost": 1}, id="interrupted spin"),
    pytest.param("06", "tip.pge=@0 tnt=1", [], {"mismatch": 1}, id="no instruction"),
    pytest.param("90 0f05", "tip.pge=@8192 tnt=1 tip=@8200 tnt=1 tip=@0 tip.pgd", [0, 1],
                 {"no-code": 1}, id="the next known address"),
])
def test_packets(flow, code, trace, offsets, stopped):
    output = flow(process(SYNC + at(trace)), "--by", "address", a=code)
    assert table(output, "address") == {(hex(CODE + offset),): 1 for offset in offsets}
    assert stops(output) == stopped


@pytest.mark.parametrize("bits, code", [
    pytest.param(64, "0f01c6", id="WRMSRNS"),
    pytest.param(64, "f20f00f7", id="LKGS"),
    pytest.param(64, "f2430f38fcad9fac2369", id="RAO-INT"),
    pytest.param(64, "c4e27fcdcb", id="SHA512"),
    pytest.param(32, "c4e27fcdcb", id="SHA512 in 32 bits"),
    pytest.param(64, "c4e371de44240805", id="SM3"),
    pytest.param(64, "c4a2fdb44631", id="AVX-IFMA"),
    pytest.param(64, "c4e77bf8c01b000000", id="URDMSR"),
    pytest.param(64, "62a3a55b52a1d5ec8f72fb", id="AVX10.2"),
    pytest.param(64, "d518b80102030405060708", id="REX2"),
    pytest.param(64, "d590af4008", id="REX2 in map 1"),
    pytest.param(64, "62f47d1881c13412", id="APX with 16 bits"),
    pytest.param(64, "62f47c0cf7d8", id="APX with no immediate"),
])
@pytest.mark.parametrize("start", [0, 0xFE], ids=["whole", "across two units"])
def test_instructions_newer_than_zydis(flow, bits, code, start):
    trace = at(f"mode.exec={bits} tip.pge=@{start} tip.pgd")
    output = flow(process(SYNC + trace), "--by", "address", a="cc" * start + code + "0f34")
    ran = {(hex(CODE + start + offset),): 1 for offset in (0, len(code) // 2)}
    assert (table(output, "address"), stops(output)) == (ran, {})


def test_a_filter_tells_which_jump_left_it_without_an_address(flow):
    output = flow(process(SYNC + ONCE, filter="filter 0x0/0x4@/a"), a="eb00 eb00 0f05")
    assert (output["total"], stops(output)) == (2, {})


def test_so_does_the_filter_of_a_raw_buffer(flow, tmp_path):
    maps = tmp_path / "maps"
    maps.write_text(f"{CODE:x}-{CODE + 0x1000:x} r-xp 00000000 08:01 1 /a\n")
    for text in ("filter 0x0/0x4@/a", f"filter {CODE:#x}/0x4"):
        output = flow(pt(SYNC + ONCE), "--raw", "pt", "--maps", maps, "--filter", text,
                      a="eb00 eb00 7400")
        assert (output["total"], stops(output)) == (2, {})


def test_so_does_one_that_names_a_symbol(flow, tmp_path):
    code = bytes.fromhex("eb00 eb00 7400")
    program = Program(code=code, symbols=[Symbol("f", 0x1000, 4), Symbol("g", 0x1004, 2)])
    maps = tmp_path / "maps"
    maps.write_text(f"{CODE:x}-{CODE + 0x1000:x} r-xp 00001000 08:01 1 /a\n")
    output = flow(pt(SYNC + ONCE), "--raw", "pt", "--maps", maps, "--filter", "filter f @ /a",
                  a=bytes(program).hex())
    assert (output["total"], stops(output)) == (2, {})


def test_a_move_to_cr3_can_end_tracing_within_a_filter(flow):
    output = flow(process(SYNC + ONCE, filter="filter 0x0/0x10@/a"), a="eb00 0f22d8 90 7400")
    assert (output["total"], stops(output)) == (2, {})


@pytest.mark.parametrize("trace, why", [
    ("tip.pge=@0 fup=@0 tip.pgd", "an overflow, or branches that leave no packet"),
    ("ovf tip.pge=@2 tip.pgd", "an overflow, a gap or a bad packet"),
], ids=["loop", "overflow"])
def test_the_words_for_a_loss_cover_its_cause(flow, trace, why):
    output = flow(process(SYNC + at(trace)), a="ebfe 0f05")
    assert [stop["why"] for stop in output["stops"]] == [why]


def test_a_maps_file_can_place_kernel_code(flow, tmp_path):
    maps = tmp_path / "maps"
    maps.write_text(f"{KERNEL_TEXT:x}-{KERNEL_TEXT + 0x1000:x} r-xp 00000000 08:01 1 /b\n")
    trace = pt(f"psb psbend tip.pge={KERNEL_TEXT:#x} tip.pgd")
    assert flow(trace, "--raw", "pt", "--maps", maps)["total"] == 3


def test_a_mismatch_that_wrong_code_leads_to_is_charged_to_it(flow):
    """What ran in /b was a conditional branch and a return, but the file has only the return."""
    trace = at("tip.pge=@0 tip=@4096 tnt=11 tip.pgd tip.pge=@4097 tnt=1 tip=@4097 tnt=1 tip.pgd")
    recording = process().mmap2("/b", CODE + 0x1000, 0x1000).trace(sync() + trace)
    output = flow(recording, a="ffd0 06", b="c3 06")
    assert [(stop["dso"], stop["count"]) for stop in output["stops"]] == [("/b", 3)]


def test_a_switch_between_sync_points(flow):
    recording = two_processes(START + 300 * MTC_NS + 100)
    output = flow(recording.trace(sync() + ONCE + "mtc*299 " + ONCE + "mtc*2 " + ONCE),
                  "--by", "pid,comm,dso")
    assert table(output, "pid", "comm", "dso") == {(A, "ls", "/a"): 4, (B, "b", "/b"): 3}


@pytest.mark.parametrize("trace, rows, stopped", [
    (ONCE, {}, {"no-task": 1}),
    (f"tip.pge={CODE:#x} mtc tip.pgd", {(B,): 3}, {}),
])
def test_a_switch_within_a_tick_is_not_guessed(flow, trace, rows, stopped):
    output = flow(two_processes(START + 100).trace(sync() + trace), "--by", "pid")
    assert (table(output, "pid"), stops(output)) == (rows, stopped)


def test_without_mtc_the_next_tsc_bounds_the_time(flow):
    recording = two_processes(START + 5000, event=intel_pt("mtc=0"))
    trace = f"psb tsc={START} psbend {ONCE} tsc={START + 4000} tsc={START + 6000} {ONCE}"
    assert table(flow(recording.trace(trace), "--by", "pid"), "pid") == {(A,): 2, (B,): 3}


def test_threads_of_one_process(flow):
    recording = process().fork(tid=A + 1).switch(out=True, time=START + 1000)
    recording.switch(tid=A + 1, time=START + 1010).trace(sync() + ONCE + "mtc*9 " + ONCE * 2)
    output = flow(recording, "--by", "tid", "--last", "1")
    assert table(output, "tid") == {(A,): 2, (A + 1,): 4}
    assert [(each["tid"], each["address"]) for each in output["last"]] == [
        (A, hex(CODE + 1)), (A + 1, hex(CODE + 1))]


@pytest.mark.parametrize("execs", [False, True])
@pytest.mark.parametrize("per_thread", [False, True])
def test_other_code_at_the_same_address(flow, execs, per_thread):
    recording = process(per_thread=per_thread)
    if execs:
        recording.comm("b", exec=True, time=START + 4100)
    recording.mmap2("/b", CODE, 0x1000, time=START + 4200)
    recording.trace(sync() + ONCE + "mtc*9 " + ONCE + "mtc*2 " + ONCE + sync() + ONCE)
    assert table(flow(recording, "--by", "dso"), "dso") == {("/a",): 6, ("/b",): 3}


def test_without_a_clock_a_remapping_is_not_guessed(flow):
    recording = process(per_thread=True, event=intel_pt("tsc=0")).mmap2("/b", CODE, 0x1000)
    output = flow(recording.trace("psb psbend " + ONCE))
    assert (output["total"], stops(output)) == (0, {"no-task": 1})


def test_a_hole_is_a_stop(flow):
    recording = process().trace(SYNC + ONCE, TRUNCATED).trace(SYNC + ONCE)
    output = flow(recording)
    assert (output["total"], stops(output)) == (4, {"lost": 1})


def test_snapshots_count_once_and_their_gaps_are_no_stops(flow):
    first, second, third = (pt(sync(START + step) + ONCE * 8) for step in (0, 1000, 2000))
    recording = process(snapshot=True).auxtrace(first, offset=0)
    recording.auxtrace(first + second, offset=0).auxtrace(third, offset=0x10000)
    output = flow(recording)
    assert (output["total"], stops(output)) == (48, {})


def test_trace_inside_samples(flow):
    sampler = intel_pt().but(sample_type="aux", name="cycles", type=0, config=0)
    recording = process(others=[sampler])
    for step in (0, 1000):
        recording.sample(CODE, event=1, aux=pt("tnt " + sync(START + step) + ONCE))
    output = flow(recording)
    assert (output["total"], stops(output)) == (4, {})


def test_any_number_of_threads_gives_one_result(flow):
    period = pt(at(f"psb tsc={START} tma fup=@1 psbend " + "tnt=111111*300 mtc " * 4
                   + "tnt=0 tip=@8192 tnt=11 tip=@0"))
    recording = process().trace(period * 700)
    one, several = (flow(recording, "--last", "2", "--by", "address", jobs, a="90 75fd ffe0")
                    for jobs in ("-j1", "-j4"))
    assert {**one, "path": ""} == {**several, "path": ""}
    assert (one["total"], stops(one)) == (700 * 14403 - 1, {"no-code": 700})


@pytest.mark.parametrize("code, found", [("eb10", True), ("0f05", False)])
def test_an_exit_that_no_system_call_explains_may_be_an_erratum(flow, code, found):
    output = flow(process(SYNC + ONCE, filter="filter 0x0/0x4@/a"), a=code)
    assert ("pt-erratum" in [finding["id"] for finding in output["findings"]]) == found


# call f; syscall. f: call *%rax, into the vDSO; jz +0; jmp *%rax; ret
CALLS_VDSO = "e802000000 0f05 ffd0 7400 ffe0 c3"


@pytest.mark.parametrize("code, bits, offsets", [
    pytest.param(CALLS_VDSO, "0010", [0, 5, 7, 9, 11, 13], id="one bit can be the return"),
    pytest.param(CALLS_VDSO, "0100", [0, 7, 13], id="none can"),
    pytest.param(CALLS_VDSO.replace("7400", "74fe"), "110", [0, 7, 13], id="two can"),
])
def test_following_goes_on_where_a_missing_vdso_must_have_returned(flow, code, bits, offsets):
    vdso = 0x7fff00000000
    trace = SYNC + at(f"tip.pge=@0 tip={vdso:#x} tnt={bits} tip=@13 tnt=1 tip.pgd")
    maps = [Mapping("/a", CODE, 0x1000, 0), Mapping("[vdso]", vdso, 0x1000, 0)]
    output = flow(traced_ls(trace, pid=A, maps=maps, exits=False), "--by", "address", a=code)
    assert table(output, "address") == {(hex(CODE + offset),): 1 for offset in offsets}
    assert stops(output) == {"no-code": 1}


def test_shared_code_leads_to_what_each_process_has_beside_it(flow):
    """/a jumps to the page after it, where one process has /b and the other /c."""
    moved = CODE + 0x123000
    recording = process().mmap2("/b", CODE + 0x1000, 0x1000).fork(pid=B).comm("b", exec=True, pid=B)
    recording.mmap2("/a", moved, 0x1000, pid=B).mmap2("/c", moved + 0x1000, 0x1000, pid=B)
    recording.switch(out=True, time=START + 1000).switch(pid=B, time=START + 1010)
    recording.trace(sync() + f"tip.pge={CODE:#x} tnt=0 tip.pgd mtc*9 "
                    + f"tip.pge={moved:#x} tnt=0 tip.pgd " * 2)
    files = {"a": "7400 e9f90f0000", "c": "0f05"}
    assert table(flow(recording, "--by", "pid,dso", **files), "pid", "dso") == {
        (A, "/a"): 2, (A, "/b"): 3, (B, "/a"): 4, (B, "/c"): 2}
    assert table(flow(recording, "--by", "dso", **files), "dso") == {
        ("/a",): 6, ("/b",): 3, ("/c",): 2}


def test_a_thread_that_moves_ends_where_it_ran_last_and_not_last_in_the_file(flow):
    recording = process().switch(out=True, time=START + 1000)
    recording.switch(cpu=1, time=START + 2000).switch(out=True, cpu=1, time=START + 4000)
    recording.switch(time=START + 5000)
    recording.trace(sync() + at("tip.pge=@0 tip.pgd mtc*20 tip.pge=@4 tip.pgd"))
    recording.trace(sync(START + 3200) + at("tip.pge=@2 tip.pgd"), cpu=1)
    output = flow(recording, "--last", "1", a="0f05 0f05 0f05")
    assert [each["address"] for each in output["last"]] == [hex(CODE + 4)]
    assert output["total"] == 3


def test_cyc_times_the_calls_between_two_ticks(flow):
    trace = sync() + at("cbr=5 tip.pge=@0 cyc=10 tip=@2 cyc=100 tip=@4 tip.pgd")
    output = flow(process(trace, event=intel_pt("cyc")), "--last", "2", a="ffd0 ffd0 0f05")
    first, second = (int(call["time"]) - START for call in output["last"][0]["calls"])
    assert 0 < first and second == 11 * first
