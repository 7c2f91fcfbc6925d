"""`ptinspect bpf`. Its findings have their cases in fixtures/cases/bpf.py."""

import re
import subprocess
from dataclasses import replace

import pytest

from fixtures.builder import GUEST_KERNEL, USER
from fixtures.builder.bpf import Btf, Function, Line, Program, announce, metadata, save
from fixtures.cases.bpf import BARE, BTF_ID, JIT, WHOLE, compiled, every_kind, loaded, machine
from harness import RECORDED, finding_ids, findings, report, run

LIBBPF = tuple(map(int, subprocess.check_output(
    ["pkg-config", "--modversion", "libbpf"], text=True).split(".")[:2]))
REJECTED = "libbpf cannot parse it"


def unless_libbpf_checks(reason):
    """Since 1.3, libbpf finds dangling references before we do."""
    return reason if LIBBPF < (1, 3) else REJECTED


def programs(path, *options, status=0):
    output = run("bpf", "--json", *options, path, status=status).json
    return {program["id"]: program for program in output["programs"]}


def column(items, key):
    return [item[key] for item in items]


def samples(path):
    return {number: program["samples"] for number, program in programs(path).items()}


def test_a_real_program_has_its_functions_and_prototypes():
    program = programs(RECORDED / "bpf-loaded.data")[16]
    assert (program["name"], program["btf_id"], program["btf_saved"]) == ("with_btf", 45, True)
    assert [(each["name"], each["address"], each["size"]) for each in program["functions"]] == [
        ("with_btf", "0xffffffffc039c668", 111), ("mix", "0xffffffffc039c73c", 58)]
    assert " mix(" in program["functions"][1]["prototype"]


def test_a_real_pipe_names_its_programs_from_records_alone():
    found = programs(RECORDED / "bpf-loaded-pipe.data").values()
    assert [column(each["functions"], "name") for each in found] == [
        ["with_btf", "mix"], [None, None], [None, None]]
    assert column(found, "btf_id") == column(found, "type") == [None] * 3


@pytest.mark.parametrize("name, in_bpf", [("loaded", 131), ("loaded-pipe", 132), ("live", 45)])
def test_real_samples_are_those_that_perf_script_puts_in_bpf_programs(name, in_bpf):
    assert sum(samples(RECORDED / f"bpf-{name}.data").values()) == in_bpf


def test_a_real_load_and_unload():
    found = {each["name"]: each for each in programs(RECORDED / "bpf-live.data").values()}
    assert int(found["no_btf"]["load_time"]) < int(found["no_btf"]["unload_time"])
    assert found["with_btf"]["load_pid"] > 0 and not found["with_btf"]["unloaded"]


def test_real_big_endian_btf():
    path = RECORDED / "s390x-bpf.data"
    assert column(programs(path)[10]["functions"], "prototype") == ["int with_btf(void *ctx)"]
    assert "interpreted" in run("bpf", path).stdout
    assert " mix(" in run("bpf", "--btf", programs(path)[10]["btf_id"], path, status=0).stdout


@pytest.mark.parametrize("big_endian", [False, True])
@pytest.mark.parametrize("layout", ["file", "pipe", "directory"])
@pytest.mark.parametrize("info_size", [208, 232, 256])
def test_every_form_gives_the_same_program(write, big_endian, layout, info_size):
    path = write(loaded(replace(WHOLE, info_size=info_size), hit=True, big_endian=big_endian,
                        layout=layout))
    [program] = programs(path, "--lines").values()
    assert (program["id"], program["type"], program["tag"]) == (7, "socket_filter", f"{7:016x}")
    assert column(program["functions"], "prototype") == [
        "int count(struct packet *packet)", "int mix(int seed)"]
    assert column(program["functions"], "samples") == [1, 0]
    assert program["lines"][1] == {"address": hex(JIT + 0x100), "instruction": 1, "line": 5,
                                   "file": "/src/count.c", "column": 1,
                                   "source": "\treturn seed * 31;"}


def test_text_of_lines_and_types(write):
    path = write(loaded(WHOLE))
    [row] = [line for line in run("bpf", "--lines", path).stdout.split("\n") if "seed" in line]
    assert row.split(None, 2) == [hex(JIT + 0x100), "count.c:5", "return seed * 31;"]
    assert run("bpf", "--btf", BTF_ID, path, status=0).stdout.split() == """
        struct packet { int length; struct packet *next; };
        int count(struct packet *packet); int mix(int seed);""".split()


@pytest.mark.skipif(LIBBPF < (1, 0), reason="this libbpf does not know every kind")
def test_every_kind_of_type_is_written(write):
    text = run("bpf", "--btf", BTF_ID, write(loaded(btf=every_kind())), status=0).stdout
    for part in ("RED = 1", "int pair[2];", "void (*call)(node_t *);", "node_t first;", "int f("):
        assert part in text


@pytest.mark.parametrize("options, complaint", [
    (["--btf", "3"], "no BTF 3; the file has 45"),
    (["--btf", "many"], "many"),
    (["--lines"], "in this recording has source lines"),
])
def test_what_the_file_cannot_answer(write, options, complaint):
    result = run("bpf", *options, write(loaded(BARE)), status=2)
    assert complaint in result.stderr and not result.output


def test_metadata_goes_to_its_program(write):
    path = write(metadata(loaded(WHOLE, BARE), BARE, version="1.2", team="net"))
    found = programs(path)
    assert found[7]["metadata"] == []
    assert found[8]["metadata"] == [{"key": "version", "value": "1.2"},
                                    {"key": "team", "value": "net"}]
    assert re.search(r"8 +team +net\n", run("bpf", path).stdout)


def test_short_metadata_is_damage(write):
    assert "BPF_METADATA" in run("bpf", write(machine().record("BPF_METADATA", bytes(64))),
                                 status=1).stderr


def test_symbols_without_events_are_programs_but_trampolines_are_not(write):
    recording = machine().ksymbol(BARE.symbol(), JIT, 64).sample(JIT + 1)
    [program] = programs(write(recording.ksymbol("bpf_trampoline_6442", JIT + 64, 64))).values()
    assert (program["id"], program["name"], program["samples"]) == (None, "bare", 1)


def test_two_threads_load_at_once(write):
    recording = (machine().ksymbol(WHOLE.symbol(1), JIT, 64, tid=1)
                 .ksymbol(BARE.symbol(), JIT + 64, 64, tid=2)
                 .bpf_event(WHOLE.id, WHOLE.tag, tid=1).bpf_event(BARE.id, BARE.tag, tid=2))
    assert column(programs(write(recording)).values(), "name") == ["mix", "bare"]


def test_a_program_announced_twice_is_one(write):
    found = programs(write(announce(loaded(WHOLE), WHOLE).sample(JIT)))
    assert [(len(each["functions"]), each["samples"]) for each in found.values()] == [(2, 1)]


def test_samples_count_only_inside_a_function_of_the_host_kernel(write):
    recording = loaded(WHOLE)
    for offset in (-1, 0, 0x7F, 0x80, 0x13F, 0x140):
        recording.sample(JIT + offset)
    recording.sample(JIT, misc=GUEST_KERNEL).sample(JIT, misc=USER)
    assert samples(write(recording)) == {7: 3}


def test_a_reused_address_goes_by_time_whatever_the_order_in_the_file(write):
    first, second = BARE, replace(BARE, id=9)
    recording = machine()
    for time in (50, 150, 250, 350, 360):
        recording.sample(first.functions[0].address, time=time)
    announce(recording, second, time=300)
    announce(recording, first, time=100)
    announce(recording, first, time=200, unload=True)
    assert samples(write(recording)) == {8: 1, 9: 2}


def test_samples_beyond_the_queue_find_a_program_that_only_the_sections_know(write):
    recording = announce(machine(), BARE, time=0).sample(JIT).sample(BARE.functions[0].address)
    recording.raw(b"".join(entry.data for entry in recording.entries[-2:]) * 149_999)
    assert samples(write(save(recording, [WHOLE, BARE]))) == {7: 150_000, 8: 150_000}


def test_report_and_diff_name_the_programs(write):
    one, both = write(loaded(WHOLE)), write(loaded(WHOLE, BARE))
    assert report(one)["bpf_programs"] == [{"id": 7, "name": "count", "tag": f"{7:016x}"}]
    differences = run("diff", "--json", one, both).json["differences"]
    assert any("bare" in str(each["b"]) for each in differences if "bpf" in each["field"])


@pytest.mark.parametrize("section", [25, 26])
@pytest.mark.parametrize("kept", [2, 9, 40, -3])
def test_a_cut_section_is_damage_and_the_program_is_still_listed(write, section, kept):
    recording = loaded(WHOLE)
    path = write(recording.feature(section, recording.features[section][:kept]))
    assert programs(path, status=1)[7]["name"] == "count"
    assert "feature-damaged" in finding_ids(report(path))


def test_an_array_outside_its_program(write):
    recording = loaded(WHOLE)
    section = bytearray(recording.features[25])
    line_info_pointer = 4 + 16 + 152
    section[line_info_pointer:line_info_pointer + 8] = b"\xff" * 8
    result = run("bpf", write(recording.feature(25, bytes(section))), status=1)
    assert "line info of program 7" in result.stderr and "int mix(int seed)" in result.stdout


def doubling(btf):
    for _ in range(60):
        btf.struct("", 4, [("a", btf.count, 0), ("b", btf.count, 0)], "UNION")


def chain(btf):
    for _ in range(5000):
        btf.add("CONST", "", btf.count + 2)
    btf.integer()


@pytest.mark.parametrize("spoil, reason", [
    (lambda btf: btf.add("PTR", "", 99), unless_libbpf_checks("not there")),
    (lambda btf: btf.add("ARRAY", "", 0, [1, 1 << 30, 2]), unless_libbpf_checks("not there")),
    (lambda btf: btf.add("DECL_TAG", "tag", 1 << 30, [0]),
     unless_libbpf_checks("not there") if LIBBPF >= (0, 6) else REJECTED),
    (lambda btf: btf.add("DATASEC", ".bss", 4, [1 << 30, 0, 4], 1),
     unless_libbpf_checks("not there")),
    (lambda btf: btf.add("PTR", "", btf.function("f", 1)), "declaration as a type"),
    (lambda btf: btf.add("PTR", "", 2), "contains itself"),
    (lambda btf: btf.add("TYPEDEF", "loop", 2), "contains itself"),
    (lambda btf: btf.struct("inside", 4, [("me", 2, 0)]), "contains itself"),
    (lambda btf: btf.struct("hollow", 4, [("nothing", 0, 0)]), "without a size"),
    (lambda btf: btf.struct("gap", 1 << 26, []), "proportion"),
    (lambda btf: btf.integer("zero", 0), "impossible size"),
    (lambda btf: btf.add("ENUM", "names", 4, [9999, 0], 1),
     unless_libbpf_checks("outside the strings")),
    (doubling, "proportion"),
    (chain, "nested too deeply"),
    (lambda btf: btf.add(31), "newer kind"),
])
def test_btf_that_libbpf_must_not_be_given(write, spoil, reason):
    btf = Btf()
    btf.integer()
    spoil(btf)
    path = write(loaded(WHOLE, btf=btf))
    result = run("bpf", "--json", path, status=0)
    assert reason in str(findings(result.json, "bpf-btf-invalid")) and not result.stderr
    assert reason in run("bpf", "--btf", BTF_ID, path, status=2).stderr


@pytest.mark.parametrize("field", range(5))
@pytest.mark.parametrize("value", [0x7FFFFFF0, 0xFFFFFFF0, 0xFFFFFFFC])
def test_a_btf_header_that_points_outside(write, field, value):
    recording = loaded(WHOLE)
    section = bytearray(recording.features[26])
    at = section.index(b"\x9f\xeb") + 4 + 4 * field
    section[at:at + 4] = value.to_bytes(4, "little")
    path = write(recording.feature(26, bytes(section)))
    assert REJECTED in run("bpf", "--btf", BTF_ID, path, status=2).stderr


@pytest.mark.parametrize("options", [[], ["--lines"], ["--btf", BTF_ID]])
def test_names_and_source_stay_text(write, options):
    btf, name = compiled()[1], "a\x1b[2Jb"
    program = Program(1, [Function(name, JIT, 8, btf.function(name, 1))], BTF_ID,
                      [Line(JIT, btf.string(name), btf.string(name), 1)])
    text = run("bpf", *options, write(loaded(program, btf=btf)), status=0).stdout
    assert "[2Jb" in text and "\x1b" not in text
