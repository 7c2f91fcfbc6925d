"""Following CoreSight trace. The traces are synthetic, of one program in each instruction set.

    main:  bl work          work:  nop
           bne main                nop
           blx r0                  return
           svc 0
"""

import struct
from dataclasses import replace

import pytest

from fixtures.builder import TRUNCATED, Mapping
from fixtures.builder.coresight import (
    ARM_KERNEL_TEXT, RAW_FORMAT, coresight_ls, cs_etm, etm, frames, legacy_id, tracer,
)
from fixtures.builder.elf import EM_AARCH64, Program, Symbol
from harness import finding_ids, needs_opencsd, run

MAIN, WORK, LIBRARY = 0x401000, 0x401010, 0x7F001000
APP = Mapping("/opt/app", MAIN, 0x2000, 0x1000)
MAPS = [APP, Mapping("/opt/gone.so", LIBRARY, 0x1000, 0x1000)]
NOP, RET, RETAA, BR = 0xD503201F, 0xD65F03C0, 0xD65F0BFF, 0xD61F0000


def words(*opcodes):
    return struct.pack(f"<{len(opcodes)}I", *opcodes)


def a64(call=0x94000004, branch=0x54FFFFE1, back=RET):
    return words(call, branch, 0xD63F0000, 0xD4000001, NOP, NOP, back)


A32 = words(0xEB000002, 0x1AFFFFFD, 0xE12FFF30, 0xEF000000, 0xE320F000, 0xE320F000, 0xE12FFF1E)
T32 = bytes.fromhex("00f006f8 fcd1 8047 00df 000000000000 00bf aff30080 7047")
PROGRAM = Program(machine=EM_AARCH64,
                  symbols=[Symbol("main", 0x1000, 16), Symbol("work", 0x1010, 12)])
TID = 288789
START = f"async info on context={MAIN},cid={TID} "
SYSCALL = f"exception=2 address={MAIN + 16} address={ARM_KERNEL_TEXT} "


def loops(count=3, then=f"address={WORK} atoms=E"):
    """Main calls work `count` times, and then makes its indirect call and a system call."""
    call = f"atoms=EE address={MAIN + 4} "
    return (f"{call} atoms=E " * (count - 1)
            + f"{call} atoms=NE {then} address={MAIN + 12} {SYSCALL}")


def ran(count=3, times=1):
    return {"main": ((2 * count + 2) * times, times),
            "work": (3 * (count + 1) * times, (count + 1) * times)}


def recorded(trace, **fields):
    return coresight_ls(trace, maps=MAPS, **fields)


@pytest.fixture
def flow(write, tmp_path):
    def follow(source, *options, code=a64()):
        (tmp_path / "opt").mkdir(exist_ok=True)
        (tmp_path / "opt/app").write_bytes(bytes(replace(PROGRAM, code=code)))
        return run("flow", "--json", write(source), "--sysroot", tmp_path, *options).json
    return follow


def functions(output):
    return {row["symbol"]: (row["instructions"], row["entries"]) for row in output["rows"]}


def stops(output):
    return [(stop["reason"], stop["address"], stop["count"]) for stop in output["stops"]]


def assert_whole(output, expected):
    assert (functions(output), output["followed"], stops(output)) == (expected, 1, [])


@pytest.mark.parametrize("fields", [
    {}, {"kind": "ete", "raw": True}, {"per_thread": True, "event": cs_etm("")}], ids=str)
def test_counts_are_exact(flow, fields):
    assert_whole(flow(recorded(START + loops(5), **fields)), ran(5))


@pytest.mark.parametrize("code", [
    a64(back=RETAA), a64(back=0x5500005F), a64(back=0xD65F0FE3),
    a64(branch=0x54FFFFF1), a64(branch=0xF4233FE2), a64(branch=0x7520BFE5),
], ids=["retaa", "retaasppc", "retabsppcr", "bc.ne", "cbge", "cblt"])
def test_branches_of_later_architectures(flow, code):
    assert_whole(flow(recorded(START + loops()), code=code), ran())


@pytest.mark.parametrize("atom", [False, True])
def test_the_tracer_says_whether_a_wait_gets_an_atom(flow, atom):
    def registers(cpu):
        ete = tracer("ete", cpu, cs_etm().config)
        return replace(ete, registers=[*ete.registers[:4], 0x20001088 | atom << 31,
                                       *ete.registers[5:]])

    output = flow(recorded(START + "atoms=E " * (1 + atom), registers=registers, raw=True),
                  code=words(0xD503207F, RET))
    assert_whole(output, {"main": (2, 1)})


def test_packets_between_the_branches_change_nothing(flow):
    trace = loops().replace("atoms=NE", f"async info address={MAIN + 4} ite=1 bytes=8811 "
                                        "timestamp=5 atoms=NE")
    assert_whole(flow(recorded(START + trace, kind="ete", raw=True, ete_minor=3)), ran())


def test_an_interrupt_ends_a_range_part_of_the_way(flow):
    interrupted = (f"address={WORK} exception=14 address={WORK + 4} address={ARM_KERNEL_TEXT} "
                   f"on context={WORK + 4} atoms=E")
    assert_whole(flow(recorded(START + loops(then=interrupted))), ran())


@pytest.mark.parametrize("interrupt", [
    f"exception=14 address={MAIN}",
    f"exception=14 short={MAIN}",
    f"atoms=E exception=14 short={WORK + 4} address={ARM_KERNEL_TEXT} on context={WORK + 4} "
    f"atoms=E short={MAIN + 4} atoms=E exception=14 short={MAIN}",
    f"atoms=EE bytes=065c short={MAIN + 4} address={ARM_KERNEL_TEXT} on context={MAIN + 4} "
    f"atoms=E exception=14 short={MAIN}",
], ids=["long", "short", "within", "at_target"])
def test_interrupts_in_code_that_has_run_before(flow, interrupt):
    call = f"atoms=EE short={MAIN + 4} atoms=E "
    trace = f"{call * 3} {interrupt} address={ARM_KERNEL_TEXT} on context={MAIN} " * 4
    calls = 4 * (3 + ("atoms" in interrupt))
    assert_whole(flow(recorded(START + trace + loops())), ran(calls + 3))


def test_a_source_address_stands_for_the_branches_before_it(flow):
    trace = loops().replace("atoms=NE", f"bytes=b4{(MAIN + 8) >> 2 & 0x7F:02x}")
    assert_whole(flow(recorded(START + trace, kind="ete", raw=True)), ran())


def test_a_source_address_with_no_branch_is_a_mismatch(flow):
    trace = f"bytes=b4{(MAIN + 4) >> 2 & 0x7F:02x}"
    output = flow(recorded(START + trace, kind="ete", raw=True), code=words(NOP, NOP, RET))
    assert (output["total"], stops(output)) == (0, [("mismatch", hex(MAIN + 8), 1)])


def test_following_goes_on_at_the_address_of_a_q_packet(flow):
    def registers(cpu):
        plain = tracer("etmv4", cpu, cs_etm().config)
        return replace(plain, registers=[*plain.registers[:2], 0x28018EA1, *plain.registers[3:]])

    output = flow(recorded(f"{START} bytes=a5{WORK >> 2 & 0x7F:02x}07 atoms=E",
                           registers=registers))
    assert (functions(output), stops(output)) == ({"work": (3, 1)}, [("lost", None, 1)])


def test_the_return_stack(flow):
    trace = "atoms=EEE atoms=EEE atoms=EEN atoms=E " + f"address={WORK} atoms=E {SYSCALL}"
    assert_whole(flow(recorded(START + trace, event=cs_etm("contextid1,retstack"))), ran())


def test_branch_broadcast(flow):
    trace = loops().replace("atoms=EE", f"atoms=E address={WORK} atoms=E")
    assert_whole(flow(recorded(START + trace, event=cs_etm("contextid1,branch_broadcast"))), ran())


def speculating(cpu):
    plain = tracer("etmv4", cpu, cs_etm().config)
    return replace(plain, registers=[*plain.registers[:5], 32, 0xCC])


MISPREDICT = "bytes=30"


@needs_opencsd
def test_a_mispredicted_branch_goes_the_other_way(flow):
    trace = f"atoms=EE address={MAIN + 4} atoms=N {MISPREDICT} atoms=EE bytes=2d05"
    assert_whole(flow(recorded(START + trace, registers=speculating)),
                 {"main": (3, 1), "work": (6, 2)})


@needs_opencsd
def test_a_misprediction_of_no_atom_is_a_stop(flow):
    trace = f"atoms=EE bytes=2d02 address={MAIN + 4} {MISPREDICT} atoms=EE bytes=2d02"
    output = flow(recorded(START + trace, registers=speculating))
    assert functions(output) == {"main": (1, 1), "work": (3, 1)}
    assert [stop["reason"] for stop in output["stops"]] == ["lost"]


@needs_opencsd
def test_speculative_branches_count_once_committed(flow):
    trace = f"atoms=EE address={MAIN + 4} atoms=EEE bytes=2e02 bytes=2d03"
    assert_whole(flow(recorded(START + trace, registers=speculating)),
                 {"main": (2, 1), "work": (3, 1)})


def test_a_filter_lets_only_its_range_through(flow):
    trace = "async info " + f"on context={WORK},cid={TID} atoms=E address={MAIN + 4} " * 3
    assert_whole(flow(recorded(trace)), {"work": (9, 3)})


def test_context_ids_tell_threads_apart_whatever_the_threads(flow):
    second = f"on context={MAIN},cid=7 " + loops(4)
    recording = recorded(None).fork(pid=7).wait(1000)
    recording.trace(frames(*((legacy_id(cpu), START + (loops(2) + second + START) * 300)
                             for cpu in range(3))))
    output = flow(recording, "--by", "tid", "-j1")
    assert {row["tid"]: row["instructions"] for row in output["rows"]} == {
        TID: 15 * 900, 7: 25 * 900}
    assert flow(recording, "--by", "tid", "-j3")["rows"] == output["rows"]


@pytest.mark.parametrize("raw", [False, True], ids=["framed", "raw"])
def test_threads_share_one_stream_at_its_sync_points(flow, write, raw):
    """As in real trace, an atom comes between a Trace Info and its address."""
    turn = etm(f"{loops(9)} on context={MAIN},cid=7 {loops(2, f'address={LIBRARY} atoms=NE')} "
               f"on context={MAIN},cid={TID} atoms=E async info atoms=E "
               f"context={MAIN + 4},cid={TID} atoms=E ")
    trace = etm(START) + turn * 1500
    recording = recorded(None).fork(pid=7).wait(1000)
    recording.trace(trace if raw else frames((legacy_id(0), trace)), RAW_FORMAT * raw)
    one, three = (flow(recording, "--by", "tid", "--last", "2", jobs) | {"path": ""}
                  for jobs in ("-j1", "-j3"))
    assert {row["tid"]: row["instructions"] for row in one["rows"]} == {
        TID: 55 * 1500, 7: 12 * 1500}
    assert three == one
    path = write(recording)
    assert len({run("report", "--follow", "--json", path, jobs).output
                for jobs in ("-j1", "-j3")}) == 1


@pytest.mark.parametrize("kind", ["etmv4", pytest.param("ptm", marks=needs_opencsd)])
def test_two_processes_may_hold_other_code_at_one_address(flow, write, kind):
    def turn(tid):
        if kind == "etmv4":
            return f"async info on context={MAIN},cid={tid} atoms=EEE "
        return (f"bytes=000000000080 bytes=08{MAIN.to_bytes(4, 'little').hex()}21"
                f"{(tid << 8 | 0x21).to_bytes(4, 'little').hex()} bytes=84*3 ")

    # A jump to itself, and a loop of two instructions.
    short, long = ([0x14000000], [NOP, 0x17FFFFFF]) if kind == "etmv4" else (
        [0xEAFFFFFE], [0xE320F000, 0xEAFFFFFD])
    write(bytes(replace(PROGRAM, code=words(*long))), "other")
    recording = recorded(None, kind=kind, event=cs_etm("contextid1,contextid2" if kind == "ptm"
                                                       else "contextid1"))
    recording.comm("other", pid=7)
    recording.mmap2("/other", MAIN, 0x2000, 0x1000, pid=7).wait(1000)
    recording.trace(frames((legacy_id(0), (turn(TID) + turn(7)) * 2)))
    rows = flow(recording, "--by", "dso", code=words(*short))["rows"]
    assert {row["dso"]: row["instructions"] for row in rows} == {APP.path: 6, "/other": 12}


@pytest.mark.parametrize("filler", [0, NOP], ids=["zeros", "nops"])
def test_code_with_no_branch_is_a_stop(flow, write, filler):
    write(words(NOP) + words(filler) * (1 << 20), "dump")
    recording = recorded(None).mmap2("/dump", 1 << 32, 1 << 22, 0).wait(1000)
    trace = f"{START} address={1 << 32} atoms=E address={MAIN} {loops()}"
    output = flow(recording.trace(frames((legacy_id(0), trace))))
    assert functions(output) == ran()
    assert [(stop["reason"], stop["dso"]) for stop in output["stops"]] == [("mismatch", "/dump")]


def test_missing_code_costs_only_its_own_branches(flow):
    output = flow(recorded(START + loops(then=f"address={LIBRARY} atoms=EEN atoms=NEE")))
    assert functions(output) == {"main": (8, 1), "work": (9, 3)}
    assert stops(output) == [("no-code", hex(LIBRARY), 1)]
    assert output["followed"] == pytest.approx(11 / 17, abs=0.001)


def test_short_addresses_outlast_a_stop(flow):
    trace = (f"address={MAIN + 12} address={WORK} address={LIBRARY} atoms=EE bytes=91 atoms=E "
             f"short={MAIN + 12} {SYSCALL}")
    assert functions(flow(recorded(START + trace))) == {"main": (1, 0), "work": (3, 1)}


@pytest.mark.parametrize("code, address", [
    (a64(call=BR), MAIN),  # an indirect branch, for which the trace has no address
    (a64(back=0x17FFFFFA), MAIN),  # a direct one that goes here, where the trace goes elsewhere
    (a64(branch=0x17FFFFFF), MAIN + 4),  # one that is always taken, and was not
], ids=["indirect", "direct", "unconditional"])
def test_other_code_is_a_mismatch(flow, code, address):
    output = flow(recorded(START + loops()), code=code)
    assert [stop[:2] for stop in stops(output)] == [("mismatch", hex(address))]
    assert output["followed"] < 1
    assert "code-mismatch" in finding_ids(output)


def test_a_jump_to_itself_takes_an_atom_each_time(flow):
    output = flow(recorded(START + "atoms=EEE*100"), code=words(0x14000000))
    assert_whole(output, {"main": (300, 1)})


@pytest.mark.parametrize("loss", ["overflow on", "bytes=08 async info"])
def test_following_goes_on_after_a_loss(flow, loss):
    output = flow(recorded(START + loops() + f"{loss} context={MAIN},cid={TID} " + loops()))
    assert functions(output) == ran(times=2)
    assert [stop[::2] for stop in stops(output)] == [("lost", 1)]


@pytest.mark.parametrize("raw", [False, True], ids=["framed", "raw"])
@pytest.mark.parametrize("flags, hole, lost", [
    ((0, 0), 0, 0), ((TRUNCATED, 0), 0, 1), ((0, TRUNCATED), 0, 1), ((0, 0), 4096, 1)], ids=str)
def test_truncated_records_and_holes_are_losses(flow, raw, flags, hole, lost):
    piece = etm(START + loops()) if raw else frames((legacy_id(0), START + loops()))
    recording = recorded(None)
    for flag, offset in zip(flags, (0, len(piece) + hole)):
        recording.trace(piece, flag | RAW_FORMAT * raw, offset=offset)
    output = flow(recording)
    assert functions(output) == ran(times=2)
    assert [stop[::2] for stop in stops(output)] == [("lost", 1)] * lost


@needs_opencsd
@pytest.mark.parametrize("terms, context_id, tid", [
    ("contextid1,contextid2", (7 << 8 | 9).to_bytes(4, "little"), 7),
    ("contextid1,contextid2", (7).to_bytes(4, "little"), TID),
    ("contextid1", bytes([7]), TID),
], ids=["thread", "asid-only", "one-byte"])
def test_a_32_bit_context_id_ends_in_the_asid(flow, write, terms, context_id, tid):
    trace = (f"bytes=000000000080 bytes=08{MAIN.to_bytes(4, 'little').hex()}21{context_id.hex()} "
             f"bytes=84 {branch_to(MAIN + 4)} bytes=84")
    recording = recorded(None, kind="ptm", event=cs_etm(terms), per_thread=True)
    recording.fork(pid=7).wait(1000).trace(frames((legacy_id(0), trace)), cpu=-1)
    for output in (flow(recording, "--by", "pid", code=A32),
                   run("targets", "--json", "--by", "pid", write(recording)).json):
        assert [row["pid"] for row in output["rows"]] == [tid]


def test_the_trace_begins_at_its_first_address(flow):
    trace = f"async info atoms=EEN context={MAIN},cid={TID} " + loops()
    assert_whole(flow(recorded(trace)), ran())


def test_branches_before_the_first_context_are_lost(flow):
    output = flow(recorded(f"async info address={MAIN} atoms=EEN context={MAIN},cid={TID} "
                           + loops()))
    assert (functions(output), [stop[::2] for stop in stops(output)]) == (ran(), [("lost", 1)])


def test_last_gives_the_end_and_the_calls(flow):
    thread, = flow(recorded(START + loops()), "--last", "3")["last"]
    assert (thread["tid"], thread["symbol"], thread["address"]) == (TID, "main", hex(MAIN + 12))
    assert [(call["kind"], call["symbol"], call["from"]["address"])
            for call in thread["calls"]] == [
        ("call", "work", hex(MAIN)), ("call", "work", hex(MAIN)), ("call", "work", hex(MAIN + 8))]
    assert thread["instructions"][-1]["bytes"] == words(0xD4000001).hex()


def moving_thread(path, virtual):
    """The thread runs on CPU 1 and then on CPU 0, whose trace comes first in the file."""
    def registers(cpu):
        plain = tracer("etmv4", cpu, cs_etm().config)
        return replace(plain, registers=[*plain.registers[:5], 32 * (path == "opencsd"), 0xCC,
                                         virtual])

    commit = "bytes=2d{:02x}".format if path == "opencsd" else lambda _: ""
    first = (f"{START} timestamp=10 atoms=EE address={MAIN + 4} atoms=N "
             f"exception=14 address={MAIN + 8} {commit(4)} timestamp=99")
    second = (f"async info on context={MAIN + 8},cid={TID} timestamp=20 atoms=E "
              f"address={WORK} exception=14 address={WORK + 8} {commit(2)}")
    recording = recorded(None, registers=registers)
    recording.record("TIME_CONV", recording.encoding.u64(0, 1000, 5))
    return recording.trace(frames((legacy_id(0), second))).trace(
        frames((legacy_id(1), first)), cpu=1)


@pytest.mark.parametrize("path", ["graph", pytest.param("opencsd", marks=needs_opencsd)])
@pytest.mark.parametrize("virtual, times", [(1, ["10005", "20005"]), (0, [None, None])],
                         ids=["perf's clock", "another clock"])
def test_timestamps_order_a_thread_that_moves(flow, path, virtual, times):
    thread, = flow(moving_thread(path, virtual), "--last", "9")["last"]
    assert (thread["symbol"], thread["address"]) == ("work", hex(WORK + 4))
    assert [(call["symbol"], call["time"]) for call in thread["calls"]] == [
        ("work", time) for time in times]


@pytest.mark.parametrize("start, code", [
    (START, a64()),
    pytest.param(f"async info on bytes=81a0{TID.to_bytes(4, 'little').hex()} address={MAIN} ", A32,
                 marks=needs_opencsd),
], ids=["a64", "a32"])
def test_calls_and_returns_nest_across_an_interrupt(write, flow, tmp_path, start, code):
    back = start.removeprefix("async info").replace(str(MAIN), str(WORK + 4))
    recording = recorded(start + loops(
        then=f"address={WORK} exception=14 address={WORK + 4} {back} atoms=E"))
    assert_whole(flow(recording, code=code), ran())
    output = run("calls", "--json", write(recording), "--sysroot", tmp_path).json
    assert {tuple(row["stack"]): row["instructions"] for row in output["stacks"]} == {
        ("main",): 8, ("main", "work"): 12}


@needs_opencsd
def test_a32_and_t32_in_etmv4(flow):
    def thumb(address):
        return f"bytes=9b{address >> 1 & 0x7F:02x}{(address >> 8).to_bytes(3, 'little').hex()}"

    start = f"async info on bytes=81a0{TID.to_bytes(4, 'little').hex()} "
    assert_whole(flow(recorded(f"{start} address={MAIN} {loops()}"), code=A32), ran())
    call = f"atoms=EE {thumb(MAIN + 4)} "
    trace = (f"{thumb(MAIN)} {call} atoms=E {call} atoms=NE {thumb(WORK)} atoms=E "
             f"{thumb(MAIN + 8)} exception=2 {thumb(MAIN + 10)}")
    assert_whole(flow(recorded(start + trace), code=T32), ran(2))


@needs_opencsd
@pytest.mark.parametrize("jump", ["fdd1", "fde7", "7ff4fdaf", "fff7fdbf"],
                         ids=["bne", "b", "bne.w", "b.w"])
def test_a_t32_loop_at_the_start_is_no_entry(flow, jump):
    """main: nop; JUMP main"""
    start = f"async info on bytes=81a0{TID.to_bytes(4, 'little').hex()} "
    address = f"bytes=9b{MAIN >> 1 & 0x7F:02x}{(MAIN >> 8).to_bytes(3, 'little').hex()}"
    trace = f"{start} {address} atoms=EEE*3 exception=2 {address}"
    output = flow(recorded(trace), code=bytes.fromhex("00bf" + jump))
    assert functions(output) == {"main": (18, 1)}


AARCH32 = f"bytes=81a0{TID.to_bytes(4, 'little').hex()}"


@needs_opencsd
def test_a_stream_may_change_between_aarch64_and_aarch32(flow):
    """The A32 code is a loop of two instructions, after the A64 code."""
    turn = (f"on context={MAIN},cid={TID} {loops()} on {AARCH32} address={MAIN + 28} atoms=EE "
            f"async info atoms=E {AARCH32} address={MAIN + 28} atoms=E "
            f"exception=14 address={MAIN + 32} context={ARM_KERNEL_TEXT},el=1 ")
    output = flow(recorded("async info " + turn * 2), code=a64() + words(0xE320F000, 0xEAFFFFFD))
    assert (output["total"], output["followed"], stops(output)) == (2 * (20 + 9), 1, [])


@needs_opencsd
@pytest.mark.parametrize("exception", ["exception=14", "bytes=065c"], ids=["after", "at_target"])
def test_an_exception_after_a_return_with_no_call_in_aarch32(flow, exception):
    trace = f"async info on {AARCH32} address={WORK} atoms=E {exception} address={MAIN + 4}"
    output = flow(recorded(trace, event=cs_etm("contextid1,retstack")), code=A32)
    assert functions(output) == {"work": (3, 1)}


@needs_opencsd
def test_an_exception_after_a_return_by_the_stack_in_aarch32(flow):
    trace = f"async info on {AARCH32} address={MAIN} atoms=EEN exception=14 address={MAIN + 8} "
    trace += f"address={MAIN} atoms=EE exception=14 address={MAIN + 4}"
    assert_whole(flow(recorded(trace, event=cs_etm("contextid1,retstack")), code=A32),
                 {"main": (3, 2), "work": (6, 2)})


@needs_opencsd
def test_an_exception_after_a_speculated_return_with_no_call_is_a_stop(flow):
    def registers(cpu):
        plain = speculating(cpu)
        return replace(plain, registers=[plain.registers[0] | 0x1000, *plain.registers[1:]])

    trace = f"async info on context={WORK} atoms=E exception=14 address={MAIN + 4} bytes=2d02"
    assert [stop[0] for stop in stops(flow(recorded(trace, registers=registers)))] == ["lost"]


def branch_to(address):
    """An A32 address in full, as ETMv3 and PTM write it."""
    return "bytes=" + bytes([0x81 | address >> 1 & 0x7E, 0x80 | address >> 8 & 0x7F,
                             0x80 | address >> 15 & 0x7F, 0x80 | address >> 22 & 0x7F,
                             0x08 | address >> 29]).hex()


@needs_opencsd
@pytest.mark.parametrize("kind", ["etmv3", "ptm"])
def test_the_32_bit_protocols(flow, kind):
    main = MAIN.to_bytes(4, "little").hex()
    if kind == "ptm":  # an atom for each direct branch, and an address for each indirect one
        call = f"bytes=84 {branch_to(MAIN + 4)} "
        trace = (f"bytes=08{main}21 {call} bytes=84 {call} bytes=86 {branch_to(LIBRARY)} "
                 f"bytes=8484 {branch_to(WORK)} {branch_to(MAIN + 12)}")
    else:  # an atom for each instruction
        call = f"bytes=90 {branch_to(MAIN + 4)} "
        trace = (f"bytes=0821{main} {call} bytes=84 {call} bytes=c084 {branch_to(LIBRARY)} "
                 f"bytes=8c {branch_to(WORK)} bytes=8c {branch_to(MAIN + 12)}")
    output = flow(recorded("bytes=000000000080 " + trace, kind=kind, event=cs_etm(""),
                           per_thread=True), code=A32)
    assert functions(output) == {"main": (5, 1), "work": (9, 3)}
    assert stops(output) == [("no-code", hex(LIBRARY), 1)]
    assert output["followed"] == pytest.approx(8 / 11 if kind == "ptm" else 14 / 17, abs=0.001)


def ptm_sync(address):
    return f"bytes=08{address.to_bytes(4, 'little').hex()}21"


def arm32(kind, trace, terms=""):
    return recorded("bytes=000000000080 " + trace, kind=kind, event=cs_etm(terms), per_thread=True)


@needs_opencsd
@pytest.mark.parametrize("kind, start", [
    ("ptm", ptm_sync(WORK)), ("etmv3", f"bytes=0821{WORK.to_bytes(4, 'little').hex()} bytes=8c"),
], ids=["ptm", "etmv3"])
def test_32_bit_trace_begins_at_its_first_i_sync(flow, kind, start):
    trace = f"bytes=84 {branch_to(WORK)} bytes=84 {start} {branch_to(MAIN + 4)}"
    assert_whole(flow(arm32(kind, trace), code=A32), {"work": (3, 1)})


@needs_opencsd
def test_a_return_with_no_call_before_it_is_a_stop(flow):
    output = flow(arm32("ptm", f"{ptm_sync(WORK)} bytes=8484", "retstack"), code=A32)
    assert stops(output) == [("lost", None, 1)]


def calls(output):
    return [int(call["address"], 16) for call in output["last"][0]["calls"]]


@needs_opencsd
@pytest.mark.parametrize("kind, trace", [
    ("ptm", f"{ptm_sync(MAIN)} bytes=84 {branch_to(MAIN + 4)} bytes=86 {branch_to(WORK)} "
            f"{branch_to(MAIN + 12)}"),
    ("etmv3", f"bytes=0821{MAIN.to_bytes(4, 'little').hex()} bytes=88 {branch_to(MAIN + 4)} "
              f"bytes=c084 {branch_to(WORK)} bytes=84 {branch_to(MAIN + 12)}"),
], ids=["ptm", "etmv3"])
def test_a_return_address_is_not_where_the_call_went(flow, kind, trace):
    code = A32[:16] + A32[-4:]
    assert calls(flow(arm32(kind, trace), "--last", "9", code=code)) == [WORK, WORK]


@needs_opencsd
@pytest.mark.parametrize("thumb, code, target", [
    (0, words(0xEB0003FE), MAIN + 0x1000),
    (0, words(0xEBFFFBFE), MAIN - 0x1000),
    (0, words(0xFB000002), MAIN + 0x12),
    (1, T32, WORK),
    (1, bytes.fromhex("fef7feff"), MAIN - 0x1000),
    (1, bytes.fromhex("00f0fedf"), MAIN + 0x1000 + 0x800000),
    (1, bytes.fromhex("00bf 00f006e8"), WORK),
], ids=["bl", "bl back", "blx", "T32 bl", "T32 bl back", "T32 bl far", "T32 blx"])
def test_a_call_out_of_the_traced_range_is_listed(flow, thumb, code, target):
    trace = f"{ptm_sync(MAIN + thumb)} bytes=84 {ptm_sync(MAIN + 4)}"
    assert calls(flow(arm32("ptm", trace), "--last", "9", code=code)) == [target]


@needs_opencsd
@pytest.mark.parametrize("branch, distance", [
    ("01e0", 6), ("00e0", 4), ("fee7", 0), ("02d1", 8), ("fed1", 0), ("08b1", 6), ("00bb", 68),
    ("00f002b8", 8), ("fff7febf", 0), ("40f00280", 8), ("7ff4feaf", 0),
], ids=str)
def test_t32_branches_go_where_their_addresses_say(flow, branch, distance):
    """With branch broadcast, a wrong idea of a target would be a mismatch."""
    def thumb(address):
        return f"bytes=9b{address >> 1 & 0x7F:02x}{(address >> 8).to_bytes(3, 'little').hex()}"

    def reasons(target):
        trace = f"async info on {AARCH32} {thumb(MAIN)} atoms=E {thumb(target)}"
        return [stop[0] for stop in stops(flow(recorded(trace), code=bytes.fromhex(branch)))]

    assert (reasons(MAIN + distance), reasons(MAIN + distance + 2)) == ([], ["mismatch"])


@needs_opencsd
@pytest.mark.parametrize("address", [branch_to, ptm_sync])
def test_a_return_stack_is_not_trusted_below_missing_code(flow, address):
    """Work calls a library, which returns by the stack, and then calls itself and returns twice."""
    code = words(0xEB000002, 0xEAFFFFFE, 0, 0,
                 0xE12FFF30, 0xE12FFF11, 0xEB000000, 0xE12FFF1E, 0xE12FFF1E)
    trace = (f"{ptm_sync(MAIN)} bytes=84 {branch_to(LIBRARY)} bytes=84 {branch_to(WORK + 8)} "
             f"bytes=84848484 {address(MAIN + 4)} bytes=84")
    output = flow(arm32("ptm", trace, "retstack"), "--by", "address", code=code)
    counts = {int(row["address"], 16): row["instructions"] for row in output["rows"]}
    assert counts == dict.fromkeys([MAIN, WORK, WORK + 8, WORK + 16, WORK + 12, MAIN + 4], 1)
    assert stops(output) == [("no-code", hex(LIBRARY), 1)]


def test_a_bare_buffer(flow, write):
    maps = write(f"{MAIN:x}-{MAIN + 0x2000:x} r-xp 00001000 08:01 1 /opt/app\n".encode())
    assert_whole(flow(etm(START + loops()), "--raw", "etm", "--maps", maps), ran())


def test_a_branch_to_the_last_address_is_a_stop(flow):
    output = flow(recorded(etm(START + loops(then=f"address={2**64 - 4} atoms=E"))))
    assert functions(output)["main"] == ran()["main"]
    assert [stop["address"] for stop in output["stops"]] == [hex(2**64 - 4)]


def test_an_exception_with_no_address_is_a_stop(flow):
    damaged = "atoms=E " + "exception=2 " * 8 + "atoms=EEE "
    output = flow(recorded(START + damaged + f"on context={MAIN},cid={TID} " + loops()))
    assert functions(output)["work"] == ran()["work"]
    assert [stop["reason"] for stop in output["stops"]] == ["lost"]


@needs_opencsd
def test_an_instruction_that_is_cancelled_twice_is_a_stop(flow):
    cancel = "bytes=c1c1c1c1c1 "
    trace = f"bytes=0821{WORK.to_bytes(4, 'little').hex()} bytes=88 {cancel * 12} bytes=3f7f80"
    assert "lost" in [stop["reason"] for stop in flow(arm32("etmv3", trace), code=A32)["stops"]]


@needs_opencsd
@pytest.mark.parametrize("between", ["0201", "10", "71"], ids=["time", "cycles", "event"])
def test_a_cancel_reaches_past_other_packets(flow, between):
    trace = f"atoms=EE address={MAIN + 4} atoms=EEE bytes={between} bytes=2e02 bytes=2d03"
    assert_whole(flow(recorded(START + trace, registers=speculating)),
                 {"main": (2, 1), "work": (3, 1)})


@needs_opencsd
def test_an_overlong_field_is_no_depth_of_speculation(flow):
    overlong = f"async bytes=01ff0024{'ff' * 7}06000000 exception=2 address={MAIN} "
    output = flow(recorded(overlong + START + "atoms=EE bytes=2d03", registers=speculating))
    assert functions(output) == {"main": (1, 1), "work": (3, 1)}


@needs_opencsd
def test_more_speculation_than_the_tracer_can_have_is_a_stop(flow):
    damaged = f"async bytes=01047f exception=2 address={MAIN} "
    output = flow(recorded(damaged + START + "atoms=EE bytes=2d02", registers=speculating))
    assert functions(output) == {"main": (1, 1), "work": (3, 1)}
    assert [stop["reason"] for stop in output["stops"]] == ["lost"]


def test_context_ids_of_another_pid_namespace_change_nothing(flow):
    own, foreign = (flow(recorded(START + loops(), pid=pid, per_thread=True)) for pid in (TID, 8))
    assert foreign["rows"] == own["rows"] != []


@needs_opencsd
def test_a_p_header_with_no_atoms_changes_nothing(flow):
    trace = f"bytes=0821{WORK.to_bytes(4, 'little').hex()} bytes=848084808480 {branch_to(MAIN)}"
    assert_whole(flow(arm32("etmv3", trace), code=A32), {"work": (3, 1)})


@needs_opencsd
def test_jazelle_state_is_a_stop(flow):
    trace = f"bytes=0831{WORK.to_bytes(4, 'little').hex()} bytes=84"
    output = flow(arm32("etmv3", trace), code=A32)
    assert (output["total"], stops(output)) == (0, [("lost", None, 1)])
