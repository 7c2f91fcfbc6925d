"""`samples`: tasks and mappings over time, containers, and what a file cannot answer."""

import random
import struct
from collections import Counter

import pytest

from fixtures.builder import (
    GUEST_KERNEL, KERNEL, KERNEL_TEXT, LIBC, LS, Recording, cpu_clock, sampled_ls, traced_ls,
)
from fixtures.builder.records import ROOT_NAMESPACES
from harness import RECORDED, no_sanitizer, run
from programs import counts

BESIDE_A_CONTAINER = RECORDED / "kmalloc-namespaces.data"
IN_A_CONTAINER = RECORDED / "kmalloc-in-container.data"
ID = "3f2a9c1d7b5e" + "0123" * 13
PID = 100


@pytest.fixture
def by(write):
    return lambda keys, recording, *options: counts(
        run("samples", "--json", "--by", keys, write(recording), *options, status=0).json)


def empty(event=cpu_clock(""), **fields):
    return Recording([event], pid=PID, **fields)


def in_cgroups(*paths):
    recording = empty(cpu_clock().but("cgroup", "cgroup"))
    for number, path in enumerate(paths, 1):
        recording.cgroup(number, path).sample(1, cgroup=number)
    return recording


def test_rows_come_largest_first(write):
    recording = empty().sample(pid=7).sample(pid=9).sample(pid=9).sample(pid=8)
    output = run("samples", "--json", "--by", "pid", "--top", 2, write(recording), status=0).json
    assert (output["total"], output["row_count"]) == (4, 3)
    assert output["rows"] == [{"pid": 9, "samples": 2, "period": 2},
                              {"pid": 7, "samples": 1, "period": 1}]


def test_events_cpus_and_threads(by):
    recording = Recording([cpu_clock(), cpu_clock("k")], pid=PID)
    recording.sample(cpu=1).sample(event=1, cpu=1, tid=101).sample(event=1, cpu=2, tid=101)
    assert by("event,tid", recording) == {("cpu-clock:u", PID): 1, ("cpu-clock:k", 101): 2}
    assert by("cpu", recording) == {1: 2, 2: 1}


def test_a_child_inherits_until_it_execs(by):
    recording = empty().comm("sh", exec=True).mmap2("/bin/sh", 0x1000, 0x1000).fork(pid=101)
    recording.mmap2("/late.so", 0x5000, 0x1000).sample(0x1100, pid=101).sample(0x5100, pid=101)
    recording.comm("cat", exec=True, pid=101).sample(0x1100, pid=101).sample(0x1100)
    assert by("pid,comm,dso", recording) == {
        (101, "sh", "/bin/sh"): 1, (101, "sh", None): 1, (101, "cat", None): 1,
        (PID, "sh", "/bin/sh"): 1}


def test_threads_share_mappings_but_not_names(by):
    recording = empty().comm("app").fork(tid=101).comm("worker", tid=101)
    recording.mmap2("/plugin.so", 0x1000, 0x1000, tid=101).sample(0x1100).sample(0x1100, tid=101)
    assert by("comm,dso", recording) == {("app", "/plugin.so"): 1, ("worker", "/plugin.so"): 1}


def test_a_task_runs_on_after_its_exit_until_its_pid_is_reused(by):
    recording = empty().comm("init").comm("old", pid=101).mmap2("/old", 0x1000, 0x1000, pid=101)
    recording.exit(pid=101).sample(0x1100, pid=101).fork(pid=101).sample(0x1100, pid=101)
    assert by("comm,dso", recording) == {("old", "/old"): 1, ("init", None): 1}


@pytest.mark.parametrize("seed", range(5))
def test_the_newest_mapping_wins(by, seed):
    chance, recording, owners, expected = random.Random(seed), empty(), {}, Counter()
    for number in range(300):
        start, size = chance.randrange(1, 400), chance.randrange(1, 40)
        recording.mmap2(f"/{number}", start, size)
        owners.update(dict.fromkeys(range(start, start + size), f"/{number}"))
        for address in chance.sample(range(450), 5):
            recording.sample(address)
            expected[owners.get(address)] += 1
    assert by("dso", recording) == expected


@pytest.mark.parametrize("layout", ["file", "pipe", "directory"])
def test_records_take_effect_in_time_order(by, layout):
    recording = empty(layout=layout).comm("before", time=10).finished_round()
    recording.sample(time=20).sample(time=40).finished_round()
    recording.comm("after", time=30, cpu=1).sample(time=25, cpu=1).finished_round()
    assert by("comm", recording) == {"before": 2, "after": 1}


def test_records_without_times_take_effect_in_file_order(by):
    recording = empty(cpu_clock().but(sample_type="-time"))
    recording.comm("before").sample().comm("after").sample().sample()
    assert by("comm", recording) == {"before": 1, "after": 2}


@no_sanitizer
@pytest.mark.parametrize("rounds", [False, True])
def test_memory_does_not_grow_with_samples(rounds):
    recording = empty(layout="pipe").comm("before", time=10)
    sample = empty().sample(time=0x7777).entries[0].data
    for time in range(1000, 3000):
        recording.raw(sample.replace(struct.pack("<Q", 0x7777), struct.pack("<Q", time)) * 1000)
        if rounds:
            recording.finished_round()
    if not rounds:
        recording.comm("after", time=2500, cpu=1)
    output = run("samples", "--json", "--by", "comm", "-", stdin=bytes(recording), status=0,
                 memory=64 << 20).json
    assert counts(output) == ({"before": 2_000_000} if rounds
                              else {"before": 1_500_000, "after": 500_000})


def test_kernel_code(by):
    module, program = KERNEL_TEXT + 0x2000000, KERNEL_TEXT + 0x3000000
    recording = empty().kernel_map(KERNEL_TEXT).kernel_map(module, 0x1000, "/lib/modules/a.ko")
    recording.sample(KERNEL_TEXT).sample(module).sample(KERNEL_TEXT, misc=GUEST_KERNEL)
    recording.ksymbol("bpf_prog_1_a", program, 64).sample(program)
    recording.ksymbol("bpf_prog_1_a", program, 64, unregister=True).sample(program)
    assert by("dso", recording) == dict.fromkeys(
        ["[kernel.kallsyms]", "/lib/modules/a.ko", "[guest]", "bpf_prog_1_a", "[kernel]"], 1)
    assert by("symbol", recording) == {None: 4, "bpf_prog_1_a": 1}


def test_pid_zero_is_labelled_for_what_it_may_be(by):
    recording = empty().comm("cat", pid=0).sample(pid=0, misc=KERNEL).sample(LS.start, pid=0)
    assert by("comm", recording) == {
        "[idle, or outside the PID namespace]": 1, "[outside the PID namespace]": 1}
    assert by("comm", empty().comm("kthreadd", pid=2).sample(pid=0, misc=KERNEL)) == {"[idle]": 1}


def test_inside_a_container(by):
    assert by("pid,comm", IN_A_CONTAINER)[0, "[idle, or outside the PID namespace]"] == 101
    assert sum(by("pid", IN_A_CONTAINER, "--own-pid-ns").values()) == 188
    assert by("pid", IN_A_CONTAINER, "--pid", "107,1", "--pid", "96") == {107: 46, 1: 20, 96: 12}


@pytest.mark.parametrize("options, total", [
    (["--container", "3f2a9c1d7b5e"], 204), (["--container", "3F2A"], 204),
    (["--container", "2a9c"], 0), (["--cgroup", "/system.slice"], 360),
    (["--cgroup", "/sys/fs/cgroup/system.slice/"], 360), (["--cgroup", "/system"], 0),
    (["--cgroup", "/"], 388), (["--cgroup-ns", "0xf0000175"], 204),
    (["--cgroup-ns", "f0000175"], 204), (["--cgroup-ns", 0xF0000175], 204),
    (["--cgroup", "/user.slice", "--cgroup-ns", "0xf0000175"], 0),
])
def test_beside_a_container(by, options, total):
    assert sum(by("comm", BESIDE_A_CONTAINER, *options).values()) == total


@pytest.mark.parametrize("path", [
    f"/docker/{ID}", f"/system.slice/docker-{ID}.scope",
    f"/machine.slice/libpod-{ID}.scope/container",
    f"/kubepods.slice/kubepods-pod1234.slice/cri-containerd-{ID}.scope",
    f"/kubepods/burstable/pod0b9c2d1e-aaaa-bbbb-cccc-0123456789ab/{ID}",
])
def test_container_ids(by, path):
    assert by("container", in_cgroups(path, "/user.slice")) == {ID: 1, None: 1}


def test_an_ambiguous_container_is_refused(write):
    path = write(in_cgroups(f"/docker/{ID}", f"/docker/3f{'0' * 62}"))
    assert "3f2a9c1d7b5e" in run("samples", "--container", "3f", path, status=2).stderr


def test_namespaces_are_inherited_and_can_change(by):
    recording = empty().namespaces().fork(pid=101).sample(pid=101).sample(pid=55)
    recording.namespaces({"cgroup": 0xF0000200}, pid=101).sample(pid=101)
    root = hex(ROOT_NAMESPACES["pid"])
    assert by("cgroup-ns,pid-ns", recording) == {
        (hex(ROOT_NAMESPACES["cgroup"]), root): 1, ("0xf0000200", root): 1, (None, None): 1}


@pytest.mark.parametrize("options, advice", [
    (["--by", "cgroup"], "--all-cgroups"), (["--container", "3f"], "--all-cgroups"),
    (["--cgroup", "/"], "--all-cgroups"), (["--by", "pid-ns"], "--namespaces"),
    (["--cgroup-ns", "1"], "--namespaces"), (["--by", "cpu"], "--sample-cpu"),
    (["--by", "filter"], "cgroup-ns"), (["--by", "pid,"], "no key"), (["--pid", "x"], "--pid"),
    (["--container", "web"], "hex"), (["--sysroot", "nowhere"], "nowhere"),
    (["--kallsyms", "nowhere"], "nowhere"),
])
def test_what_cannot_be_answered(write, options, advice):
    path = write(sampled_ls(event=cpu_clock().but(sample_type="-cpu")))
    result = run("samples", path, *options, status=2)
    assert advice in result.stderr and not result.output


def test_a_trace_points_to_targets(write):
    assert "ptinspect targets" in " ".join(run("samples", write(traced_ls())).stdout.split())


def test_a_damaged_file_is_still_counted(write):
    recording = sampled_ls(20).sample(LIBC.start)
    path = write(recording.but(cut=recording.offsets("SAMPLE")[12] + 10))
    result = run("samples", "--json", "--by", "dso", path, status=1)
    assert counts(result.json) == {LS.path: 12}
    assert str(path) in result.stderr


def test_names_stay_text(write):
    path = write(empty().comm(b"\x1b[2J<b>\xff").sample())
    assert "\x1b" not in run("samples", path, status=0).stdout
    assert "<b>" not in run("samples", "--format", "html", path, status=0).stdout


@pytest.mark.parametrize("cut", [0, 8])
def test_simpleperf_keeps_what_was_running_in_a_feature(write, cut):
    running = empty().comm("app", time=0).mmap2(*LS[:4], time=0).mmap2(*LIBC[:4], time=0)
    section = b"".join(entry.data for entry in running.entries)
    recording = empty().sample(LS.start).feature(134, section[:len(section) - cut])
    output = run("samples", "--json", "--by", "comm,dso", write(recording), status=bool(cut)).json
    assert counts(output) == {("app", LS.path): 1}
