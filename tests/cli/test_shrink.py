"""shrink: the diagnosis stays, the file is small, perf reads it, and --redact leaves no secret."""

import gzip
import re
import struct
import subprocess

import pytest

from fixtures import cases
from fixtures.builder import (
    BRANCHES, KERNEL_TEXT, LIBC, LS, LS_FILTER, SYNC, TIMING_ONLY, Event, Recording, cpu_clock,
    intel_pt, pt, sampled_ls, traced_ls,
)
from fixtures.builder.coresight import coresight_ls
from fixtures.cases import no_samples
from fixtures.cases.flow import (
    BOTH_FILTERS, MAIN, PROGRAM, REBUILT, WORK_ALONE, loops, traced_app,
)
from harness import (
    FIXTURES, RECORDED, alarms, built_with, needs, needs_perf, needs_zstd, packets, report, run,
)
from test_redact import BUILD_ID, MARK, PATHS, SCENARIOS, marked

KIB = 1024
DAMAGE = {"file-truncated", "record-damaged", "feature-damaged", "limit-reached"}
both_ways = pytest.mark.parametrize("options", [[], ["--redact"]], ids=["plain", "redacted"])


def diagnosis(output):
    found = sorted((each["id"], each["severity"], each["certainty"], each["cause"],
                    each["candidate"]) for each in output["findings"] if each["severity"] != "note")
    return output["verdict"], found


def states(output):
    return {stage["id"]: stage["state"] for stage in output["stages"]}


@pytest.fixture
def shrink(write, tmp_path):
    """Shrinks a recording, holds the result to its diagnosis and size, and returns its path."""
    def shrink(source, *options, before=None):
        path, out = write(source), tmp_path / "out.data"
        before = before or report(path)
        run("shrink", path, "-o", out, *options, cwd=tmp_path,
            status=1 if "file-unfinished" in alarms(before) else 0)
        after = report(out)
        assert diagnosis(after) == diagnosis(before)
        if alarms(before) and before["file"]["layout"] != "raw":
            assert states(after) == states(before)
        assert after["file"]["layout"] == "file" and out.stat().st_size <= 64 * KIB
        return out
    return shrink


# What --sysroot adds to a diagnosis comes from other files than the recording.
CASES = {name: case for name, case in cases.all_cases().items()
         if case.command == "report" and "--sysroot" not in case.arguments
         and all(map(built_with, cases.listed(case.needs)))}


@pytest.mark.parametrize("name", CASES)
def test_every_case_keeps_its_diagnosis(shrink, write, tmp_path, name):
    case = CASES[name]
    for file, content in case.files.items():
        content = content() if callable(content) else content
        (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
        write(content.encode() if isinstance(content, str) else content, file)
    path = write(case.recording())
    before = report(path, *case.arguments, cwd=tmp_path)
    if alarms(before) & DAMAGE:
        refusal = run("shrink", path, *case.arguments, "-o", "out.data", cwd=tmp_path, status=2)
        assert "damage" in refusal.stderr and not (tmp_path / "out.data").exists()
        return
    shrink(path, *case.arguments, before=before)
    redacted = shrink(path, *case.arguments, "--redact", before=before).read_bytes()
    assert not re.findall(rb"/ls\b|libc\.so|buildhost|3f9a1c0b77de|ffffffff81", redacted)
    assert struct.pack("<Q", KERNEL_TEXT)[3:] not in redacted


@pytest.mark.parametrize("line, programs", [
    ("env A=1 toybox sleep 1", ["env", "toybox"]),
    ("/lib64/ld-linux-x86-64.so.2 /bin/sleep 1", ["ld-linux-x86-64"]),
    ("flock lock prlimit sleep 1", ["flock", "prlimit", "sleep"]),
])
def test_common_programs_keep_their_names(shrink, line, programs):
    assert "workload-idle" in alarms(report(shrink(no_samples.ran(line, *programs), "--redact")))


def test_the_thread_map_still_says_that_tasks_were_attached_to(shrink):
    recording = Recording([no_samples.SWITCHES.but("-enable_on_exec")],
                          cmdline="perf sched record".split())
    out = shrink(no_samples.thread_map(recording, 288789).comm("app"), "--redact")
    assert "attach to that child" in report(out)["findings"][0]["advice"]


def perf_reads(path, *options):
    """perf can exit with 0 after it has failed."""
    done = subprocess.run(["perf", "report", "-f", "--stdio", *options, "-i", path],
                          capture_output=True, text=True, errors="replace", timeout=60)
    return done.returncode == 0 and not re.search("(?i)failed|invalid|broken", done.stderr)


@needs_perf
@both_ways
@pytest.mark.parametrize("recording", [
    lambda: FIXTURES / "container.data", lambda: traced_ls(big_endian=True, layout="pipe"),
    lambda: sampled_ls(0, event=Event("sched:sched_switch", 2, 316, sample_type="ip tid time raw"))
    .sample(LS.start, raw=struct.pack("<H", 316)),
], ids=["trace", "big-endian pipe", "tracepoint"])
def test_perf_reads_it(shrink, recording, options):
    out = shrink(recording(), *options)
    assert perf_reads(out) and perf_reads(out, "-D")


@pytest.mark.parametrize("path", sorted(RECORDED.glob("*.data")), ids=lambda path: path.name)
def test_real_recordings_shrink(shrink, path):
    if not alarms(report(path)) & DAMAGE:
        shrink(path, "--redact")


@both_ways
@pytest.mark.parametrize("fields", [
    {"layout": "pipe"}, {"layout": "directory"}, {"big_endian": True}, {"attr_size": 136},
    pytest.param({"compression": "COMPRESSED2"}, marks=needs_zstd), {"killed": True},
], ids=str)
def test_every_layout(shrink, fields, options):
    recording = sampled_ls(500, **fields).lost(3).lost(4, cpu=1).lost_samples(7)
    after = report(shrink(recording, *options))
    assert "records-lost" in alarms(after) and 0 < after["records"]["SAMPLE"] < 5


def test_standard_input(tmp_path):
    recording = traced_ls(TIMING_ONLY, filter=LS_FILTER, layout="pipe")
    run("shrink", "-", "-o", tmp_path / "out", stdin=bytes(recording), status=0)
    assert diagnosis(report(tmp_path / "out")) == diagnosis(report("-", stdin=bytes(recording)))


@both_ways
def test_a_bare_coresight_buffer(shrink, tmp_path, options):
    run("extract", shrink(coresight_ls()), "-o", tmp_path / "streams", status=0)
    path = next((tmp_path / "streams").glob("*.bin"))
    before = report("--raw", "etm", path)
    after = report(shrink(path, "--raw", "etm", *options, before=before))
    assert after["trace"]["kind"] == before["trace"]["kind"] and after["trace"]["classes"]["flow"]


BUSY = pt(SYNC + f"tip.pge={LS.start:#x}") + pt("tnt=101101 mtc") * 5000
IDLE = pt(SYNC) + pt("mtc") * 5000


@both_ways
@pytest.mark.parametrize("trace, kind", [
    (BUSY * 100 + pt("ovf") + BUSY * 100, "OVF"),
    (BUSY + pt("tnt=1") * 2_000_000 + pt("ovf"), "OVF"),
    (IDLE * 200 + pt(f"tip.pge={LS.start:#x}") + IDLE, "TIP.PGE"),
    (IDLE + pt("mtc") * 500_000 + pt(f"tip.pge={LS.start:#x}"), "TIP.PGE"),
    (BUSY * 100 + b"\x02\xff" + BUSY, "TNT"),
], ids=["overflow", "far from its sync point", "one late branch", "and no sync point", "bad"])
def test_a_long_trace_keeps_what_matters(shrink, trace, kind, options):
    out = shrink(traced_ls(None).trace(trace, piece=300_000), *options)
    assert packets(report(out)["trace"])[kind] and out.stat().st_size < 24 * KIB


def test_a_stretch_is_kept_whole_from_its_sync_point(shrink):
    stretch = pt(SYNC + f"tip.pge={LS.start + 7:#x} " + "tnt=110 " * 900 + "ovf tnt=1")
    assert stretch in shrink(traced_ls(BUSY * 20 + stretch + BUSY)).read_bytes()


def test_a_large_machine(shrink):
    recording = traced_ls(None, cpus=256, filter=LS_FILTER)
    for pid in range(1000, 3000):
        recording.fork(pid=pid).mmap2(f"/opt/{pid}", 0x10000, 0x1000, pid=pid).exit(pid=pid)
    for cpu in range(256):
        recording.itrace_start(cpu=cpu).trace(BRANCHES + "ovf" * (cpu == 200), cpu=cpu)
    assert shrink(recording).stat().st_size < 12 * KIB


def test_it_says_what_it_kept(write, tmp_path):
    path, out = write(sampled_ls(300).feature(200, b"x")), tmp_path / "out"
    result = run("shrink", "--json", "--redact", path, "-o", out, status=0).json
    assert result["records"]["SAMPLE"] == {
        "original": 300, "kept": report(out)["records"]["SAMPLE"]}
    assert result["size"] == {"original": path.stat().st_size, "kept": out.stat().st_size}
    assert "UNKNOWN_200" in result["dropped_features"] and result["still_shown"]
    assert "not those of the original" in " ".join(run("shrink", path, "-o", out).stdout.split())


def test_a_diagnosis_that_would_change_writes_nothing(write, tmp_path):
    """tool may be a link to tool2024, but so long a number is no version, and is not kept."""
    path = write(traced_ls(TIMING_ONLY, maps=[LS._replace(path="/opt/tool2024")],
                           options="--filter 'filter 0x4000/0x10@/opt/tool'"))
    out = tmp_path / "out"
    run("shrink", path, "-o", out, status=0)
    older = out.read_bytes()
    result = run("shrink", "--redact", path, "-o", out, status=2)
    assert "nothing was written" in result.stderr and "would lose" in result.stderr
    assert out.read_bytes() == older and len(list(tmp_path.iterdir())) == 2


def test_it_replaces_only_what_it_wrote(write, shrink):
    path = write(sampled_ls())
    own = shrink(path)
    unmarked = (FIXTURES / "shrunk/inlined.format-1.data").read_bytes()
    others = [write(each) for each in (traced_ls(), gzip.compress(path.read_bytes()), unmarked,
                                       pt(BRANCHES), b"notes")]
    for source, out in [(path, path), (own, own)] + [(path, other) for other in others]:
        before = out.read_bytes()
        assert "overwrite" in run("shrink", source, "-o", out, status=2).stderr
        assert out.read_bytes() == before
    for out in own, write(b""), shrink(unmarked):
        run("shrink", others[0], "-o", out, status=0)
        assert report(out)["verdict"] == "ok"
    assert "-o OUT" in run("shrink", path, status=2).stderr


@pytest.mark.parametrize("source, options", [
    (traced_ls(), []), (pt(BRANCHES), ["--raw", "pt"]), (traced_ls(killed=True), []),
], ids=["file", "bare buffer", "unfinished"])
def test_the_marks_are_reported_and_outlast_another_shrink(write, tmp_path, source, options):
    def marks(path, *options):
        file = report(path, *options)["file"]
        return file["shrunk"], file["redacted"]

    path, plain, private = write(source), tmp_path / "plain", tmp_path / "private"
    assert marks(path, *options) == (False, False)
    run("shrink", path, "-o", plain, *options)
    run("shrink", path, "-o", private, "--redact", *options)
    assert (marks(plain), marks(private)) == ((True, False), (True, True))
    assert "This file was shrunk, so" in run("report", plain).stdout
    assert "B was shrunk and redacted" in run("diff", plain, private).stdout
    run("shrink", private, "-o", plain)
    assert marks(plain) == (True, True)


def test_a_file_of_format_2_opens_whole_and_has_no_advice_on_a_stand_in():
    output = report(FIXTURES / "shrunk/container.format-2.data")
    cause = output["findings"][0]
    assert diagnosis(output) == diagnosis(report(FIXTURES / "container.data"))
    assert output["file"]["redacted"] and "nameA" in cause["message"]
    assert cause["commands"] == [] and "bind mount" in cause["advice"]
    assert cause["advice"].endswith("run this command on the original recording.")


@needs("zydis")
@pytest.mark.parametrize("before", [0, 3000], ids=["at the start", "far in"])
def test_follow_keeps_a_mismatch(write, tmp_path, before):
    (tmp_path / "opt").mkdir()
    program = write(bytes(REBUILT if not before else PROGRAM), "opt/app")
    fault = f"tip.pge={MAIN:#x} tnt=000 tip.pgd " if before else ""
    path = write(traced_app((SYNC + loops()) * before + SYNC + fault + loops()))
    out, options = tmp_path / "out", ("--follow", "--sysroot", program.parents[1])
    assert "add --follow" in " ".join(run("shrink", path, "-o", out, status=0).stdout.split())
    run("shrink", path, "-o", out, *options, status=0)
    original, shrunk = report(path, *options), report(out, *options)
    assert "code-mismatch" in alarms(shrunk) and diagnosis(shrunk) == diagnosis(original)
    assert shrunk["flow"]["stops"][0]["address"] == original["flow"]["stops"][0]["address"]
    assert out.stat().st_size < 8 * KIB
    refusal = run("shrink", path, "-o", out, "--redact", *options, status=2).stderr
    assert "would lose the proven warning code-mismatch" in refusal


@needs("zydis")
def test_what_shrink_dropped_is_not_taken_for_code_that_never_ran(write, tmp_path):
    (tmp_path / "opt").mkdir()
    write(bytes(PROGRAM), "opt/app")
    work, idle = (SYNC + WORK_ALONE) * 500, SYNC + f"tip.pge={MAIN + 0x20:#x} tip.pgd "
    out, options = tmp_path / "out", ("--follow", "--sysroot", tmp_path)
    run("shrink", write(traced_app(work + idle + work, filter=BOTH_FILTERS)), "-o", out, status=0)
    assert not alarms(report(out, *options))
    result = run("report", out, *options, "--expect", "symbol:idle==0")
    assert result.status and "the file was shrunk" in " ".join(result.stdout.split())
    run("shrink", write(traced_app(work, filter=BOTH_FILTERS)), "-o", out, *options, status=0)
    assert alarms(report(out, *options)) == {"filter-never-hit"}


# ---- Secrets

SECRET = MARK.encode()
WORD = int.from_bytes(SECRET, "little")
KERNEL = 0xFFFFFFFF9AC00000


def leaks(path):
    data = path.read_bytes()
    secrets = [SECRET[:4], SECRET[4:], BUILD_ID[:4], b"c0ffee12", b"10.20.30", b"987654",
               b"9ac00", b"ffffffff81", struct.pack("<Q", KERNEL_TEXT)[3:],
               struct.pack("<Q", KERNEL)[2:5]]
    return [data[max(at - 30, 0):at + 30] for each in secrets if (at := data.find(each)) >= 0]


@pytest.mark.parametrize("path", PATHS, ids=["plain", "spaces", "quote"])
@pytest.mark.parametrize("scenario", sorted(set(SCENARIOS) - {"cut"}))
def test_no_planted_text_comes_out(shrink, scenario, path):
    assert leaks(shrink(SCENARIOS[scenario](path)))
    assert not leaks(shrink(SCENARIOS[scenario](path), "--redact"))


@pytest.mark.parametrize("layout", ["file", "pipe"])
def test_no_other_record_or_feature_comes_out(shrink, layout):
    recording = marked(BRANCHES).but(layout=layout)
    recording.mmap(f"/{MARK}", 0x1000, 0x1000).mmap2("//anon", 0x3000, 0x1000, build_id=BUILD_ID)
    recording.kernel_map(KERNEL, name=f"/lib/modules/{MARK}.ko").bpf_event(1, SECRET)
    recording.ksymbol(f"bpf_prog_{MARK}", KERNEL, 64).text_poke(KERNEL, SECRET, SECRET)
    for kind in 8, 22, 50, 73, 74, 75, 76, 85, 86, 99, 32770:
        recording.record(kind, SECRET * 8)
    for feature in 1, 17, 19, 21, 29, 31, 60, 128, 133:
        recording.feature(feature, bytes(4) + SECRET * 4)
    recording.record(84, SECRET * 64 + struct.pack("<Q", 1) + SECRET * 40)
    recording.feature(129, b"%s\0%s\0kernel_version\x005.4-%s\0" % (SECRET, SECRET, SECRET))
    assert not leaks(shrink(recording, "--redact"))


@pytest.mark.parametrize("name, expression", [
    ("db-10.20.30.40:5432", "daddr == 0x0a141e28 && dport == 5432"),
    ("cpu-clock/name=p5432,period=777777/", "start==5432"),
    ("host_10_20_30_40", 'path ~ "/pid=5432/" || addr == "10.20.30.40"'),
    ("cpu/name=5432/", "uid=5432"),
])
def test_no_number_in_a_name_or_a_tracepoints_filter_comes_out(shrink, write, name, expression):
    line = ["perf", "record", "-e", name, "--filter", expression, "ls"]
    path = write(sampled_ls(0, event=Event(name, 2, 316), cmdline=line))
    shrunk = report(shrink(path, "--redact"))
    for text in str(shrunk["host"]["cmdline"]), *(
            str([output["events"][0]["name"], [each["message"] for each in output["findings"]],
                 [line["text"] for each in output["findings"] for line in each["evidence"]]])
            for output in (shrunk, report(path, "--redact"))):
        assert not re.search(r"5432|a141e28|\b[1-4]0[._]|[._][1-4]0\b", text)


@pytest.mark.parametrize("name", [
    "cpu/event=0x3c,umask=0x1,period=100003/u", "arm_spe_0/min_latency=100/", "r01c2:u",
    "armv8_pmuv3_0/cycles/", "L1-dcache-load-misses", "cs_etm/@tmc_etr0/u", "mem:0x1000",
])
def test_the_numbers_of_perfs_own_terms_stay(write, name):
    path = write(sampled_ls(event=Event(name, 4, 0)))
    assert report(path, "--redact")["events"][0]["name"] == name


def test_no_sampled_data_comes_out(shrink):
    event = cpu_clock().but(
        sample_type="ip tid time addr read callchain raw branch_stack regs_user stack_user weight "
                    "data_src transaction regs_intr phys_addr",
        sample_regs_user=3, sample_regs_intr=3, config1=WORD)
    recording = sampled_ls(0, event=event, kernel_text=KERNEL).sample(
        KERNEL + 64, addr=WORD, read=[(WORD, 0)], callchain=[WORD], raw=SECRET, regs_user=WORD,
        branch_stack=[(WORD, WORD)], stack_user=SECRET, weight=WORD, data_src=WORD,
        transaction=WORD, regs_intr=WORD, phys_addr=WORD)
    assert shrink(recording).read_bytes().count(SECRET) > 12
    assert not leaks(shrink(recording, "--redact"))


def test_no_payload_or_kernel_address_in_a_trace_comes_out(shrink):
    payloads = b"".join(opcode + SECRET for opcode in [
        b"\x02\x32", b"\x02\x63\x01\x04", b"\x02\x33\x02\x53\x00", b"\x02\xc2", b"\x02\xc3\x88"])
    trace = (SECRET * 3 + pt(SYNC + f"tip.pge={KERNEL:#x} tip={KERNEL + 0x10000:#x} tnt=1")
             + payloads + b"\x02\xff" + SECRET * 3)
    recording = traced_ls(trace, event=intel_pt(modifiers="k"), kernel_text=KERNEL)
    assert shrink(recording).read_bytes().count(SECRET) >= 5
    out = shrink(recording, "--redact")
    assert not leaks(out) and {"PTWRITE", "BIP", "TIP"} <= set(packets(report(out)["trace"]))


def test_no_address_in_a_coresight_trace_comes_out(shrink):
    def addresses(*options):
        listing = run("dump", shrink(coresight_ls(), *options)).stdout
        return set(re.findall(r" I_ADDR.* address=(0x\w+)", listing))
    assert addresses() - {"0x0"} and addresses("--redact") == {"0x0"}


@both_ways
def test_a_restart_late_in_a_long_run_is_kept(shrink, options):
    recording = traced_ls(None, filter="filter 0x6000/0x100@/usr/bin/ls", maps=[LIBC], exits=False)
    for _ in range(2000):
        recording.switch(out=True).trace(SYNC).switch()
    recording.trace(SYNC).mmap2("/usr/bin/ls", LS.start, LS.size, LS.offset).trace(SYNC).exit()
    out = shrink(recording, *options)
    assert states(report(out))["filter"] == "passed" and out.stat().st_size < 8 * KIB


def test_a_file_of_format_1_opens_whole_and_its_gaps_prove_nothing(shrink):
    """Its filter did bind, but the AUX record that showed it was dropped."""
    path = FIXTURES / "shrunk/inlined.format-1.data"
    for output in report(path), report(shrink(path)):
        assert output["verdict"] == "empty" and not alarms(output) & DAMAGE
        assert (states(output)["file"], states(output)["filter"]) == ("passed", "unknown")
        assert not any(each["cause"] for each in output["findings"])


@needs_perf
def test_perf_inject_takes_a_shrunk_file(tmp_path):
    small = tmp_path / "small.data"
    run("shrink", "--redact", FIXTURES / "recorded/mock-pt-host.data", "-o", small, status=0)
    assert subprocess.run(["perf", "inject", "-i", small, "-o", tmp_path / "injected.data"],
                          capture_output=True).returncode == 0
