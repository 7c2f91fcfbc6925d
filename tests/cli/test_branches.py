"""trace.branches: one execution has one count, however it was scheduled and packed."""

import json
import random

import pytest

from fixtures.builder import LS, SYNC, traced_ls
from fixtures.builder.coresight import coresight_ls
from harness import FIXTURES, report, run

HERE = f"{LS.start:#x}"
# What the program does, and how many branches that is. Leaving and coming back are one each.
STEPS = {"taken": 1, "not taken": 1, "indirect": 1, "return": 1, "syscall": 2, "ptwrite": 0,
         "transaction": 0}


def execution(seed, length=6000):
    dice = random.Random(seed)
    return dice.choices(list(STEPS), [dice.choice([1, 5, 40]) for _ in STEPS], k=length)


class Tracer:
    """Packs an execution as a CPU with random settings might, on a machine with a random load."""

    def __init__(self, seed):
        self.dice = dice = random.Random(seed)
        self.compresses_returns = dice.random() < 0.5
        self.most_bits = dice.choice([6, 47])
        self.fup_on_ptw = dice.choice([0, 1])
        self.timing = dice.choice(["mtc", "cyc=999", "pad"])
        self.psb_chance = dice.choice([0.001, 0.02, 0.2])
        self.interrupt_chance = dice.choice([0, 0.01, 0.3])
        self.streams = [[SYNC], [SYNC]]
        self.cpu = 0
        self.bits = ""

    def put(self, packets):
        self.streams[self.cpu] += [f"tnt={self.bits}"] * bool(self.bits) + [packets]
        self.bits = ""

    def disturb(self):
        if self.dice.random() < self.psb_chance:
            self.put(f"psb mode.tsx mode.exec fup={HERE} cbr psbend")
        if self.dice.random() < self.interrupt_chance:
            if self.dice.random() < 0.5:  # to a traced handler that has no branch of its own
                self.put(f"fup={HERE} {self.timing} tip={HERE} tip={HERE}")
            else:
                self.put(f"fup={HERE} {self.timing} tip.pgd exstop=1 fup={HERE}")
                self.cpu = self.dice.randrange(2)
                self.put(f"tip.pge={HERE}")

    def step(self, step):
        if step in ("taken", "not taken") or step == "return" and self.compresses_returns:
            self.bits += "0" if step == "not taken" else "1"
            if len(self.bits) == self.most_bits:
                self.put(self.timing)
        elif step == "syscall":
            self.put(f"tip.pgd {self.timing} tip.pge={HERE}")
        elif step == "ptwrite":
            self.put(f"ptwrite=1,8,{self.fup_on_ptw}" + f" fup={HERE}" * self.fup_on_ptw)
        elif step == "transaction":
            self.put(f"mode.tsx=1 fup={HERE} mode.tsx=0 fup={HERE}")
        else:
            self.put(f"tip={HERE}")

    def record(self, steps):
        self.put(f"tip.pge={HERE}")
        for step in steps:
            self.disturb()
            self.step(step)
        self.put("tip.pgd")
        recording = traced_ls(None, exits=False)
        for cpu, words in enumerate(self.streams):
            recording.trace(" ".join(words), cpu=cpu, piece=self.dice.choice([1000, 1 << 20]))
        return recording.exit()


@pytest.mark.parametrize("seed", range(12))
def test_one_execution_is_the_same_under_any_schedule_and_settings(write, seed):
    steps = execution(seed)
    a, b = (write(Tracer(2 * seed + side).record(steps)) for side in range(2))
    count = 2 + sum(STEPS[step] for step in steps)
    for simd in "none", "avx2":
        output = run("diff", "--json", "--tolerance", "0", a, b, env={"PTINSPECT_SIMD": simd},
                     status=0).json
        assert output["branches"] == {"a": count, "b": count, "differs": False}


def test_more_work_in_as_many_packets_is_different(write):
    a, b = (write(traced_ls(f"{SYNC} tip.pge={HERE} tnt={bits}*100")) for bits in ("1", "111111"))
    assert run("diff", a, b, status=1).stdout.startswith(
        "DIFFERENT. A has 101 branches, and B has 601.")


@pytest.mark.parametrize("packets, count", [
    ("atoms=E atoms=EN atoms=NNE bytes=dc bytes=d5", 15),
    ("bytes=c0 bytes=d4 bytes=e1", 4 + 24 + 5),
    (f"atoms=E address={HERE}", 1),
    (f"exception=14 address={HERE} address={HERE} atoms=E bytes=07 address={HERE}", 0),
    ("atoms=EEE bytes=2e02", 1),
    (f"async info context={HERE} atoms=N", 1),
], ids=["formats 1 to 5", "format 6", "indirect", "interrupt", "cancelled", "sync"])
def test_coresight_counts_atoms(write, packets, count):
    recording = coresight_ls(f"async info on context={HERE} timestamp=1 " + f"{packets} " * 500)
    assert report(write(recording))["trace"]["branches"] == 500 * count


def test_a_baseline_with_no_count_is_compared_by_its_flow_packets(write):
    saved = report(write(traced_ls(f"{SYNC} tip.pge={HERE} tnt*1000")))
    del saved["trace"]["branches"]
    baseline = write(json.dumps(saved).encode())
    repacked = write(traced_ls(f"{SYNC} tip.pge={HERE} tnt*960 tip={HERE}*40"))
    text = run("diff", baseline, repacked, status=0).stdout
    assert text.startswith("SAME. The counts of flow packets are within 10%.")
    assert "save it again" in " ".join(text.split())
    assert run("diff", baseline, FIXTURES / "host.data", status=1).stdout.startswith(
        "DIFFERENT. A has 1,001 flow packets")


def test_the_headline_names_the_limit_that_let_a_count_pass(write):
    a, b = (write(traced_ls(f"{SYNC} tip.pge={HERE} tnt*{count}")) for count in (9, 0))
    assert run("diff", a, b, status=0).stdout.startswith(
        "SAME. The counts of branches are within 10%, or differ by fewer than 10.")
