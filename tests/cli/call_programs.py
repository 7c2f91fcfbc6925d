"""Random programs whose true calls are known, with the synthetic trace that they would write.

A program is generated in an abstract instruction set, assembled for x86-64 or A64, and run by a
small machine. The machine keeps real stacks, so it knows each call without looking at addresses.
"""

import random
import struct
from collections import Counter
from dataclasses import dataclass, field

from fixtures.builder import SYNC, Mapping, traced_ls
from fixtures.builder.coresight import ARM_KERNEL_TEXT, coresight_ls
from fixtures.builder.elf import EM_AARCH64, EM_X86_64, Program, Symbol
from fixtures.builder.records import START_TIME

CODE_OFFSET, BIAS = 0x1000, 0x400000
PATH = "/opt/app"
TID = 288789
FUNCTIONS, COROUTINES, DEEPEST = 12, 2, 14
SURPRISES = {"syscall", "setjmp", "longjmp", "resume"}


@dataclass
class Instruction:
    kind: str  # nop, branch (conditional), jump, call, ijump, icall, ret or syscall
    meaning: str = ""  # what it does to the true stack, where its kind does not say
    label: str = ""  # where it goes
    callee: str = ""  # where a thunk that it calls goes on to
    address: int = 0
    size: int = 0


class X86:
    machine, has_thunks = EM_X86_64, True
    PLAIN = {"nop": "90", "ijump": "ffe0", "icall": "ffd0", "ret": "c3", "syscall": "0f05"}
    RELATIVE = {"branch": "0f84", "jump": "e9", "call": "e8"}

    def __init__(self):
        self.words, self.returns = [], []

    def encode(self, kind, distance):
        if kind in self.PLAIN:
            return bytes.fromhex(self.PLAIN[kind])
        opcode = bytes.fromhex(self.RELATIVE[kind])
        return opcode + struct.pack("<i", distance - len(opcode) - 4)

    def resume(self, address):
        self.words.append(f"tip.pge={address}")
        self.returns.clear()

    def branch(self, instruction, to):
        after = instruction.address + instruction.size
        if instruction.kind in ("call", "icall"):
            self.returns = [*self.returns[-50:], after]
        if len(self.words) % 40 == 1:
            self.words.append(f"tsc={START_TIME + 1_000_000 + len(self.words)}")
        if instruction.kind == "branch":
            self.words.append(f"tnt={int(to != after)}")
        elif instruction.kind == "ret" and self.returns[-1:] == [to]:
            self.words.append("tnt=1")
            self.returns.pop()
        elif instruction.kind in ("ret", "ijump", "icall"):
            self.words.append(f"tip={to}")
            if instruction.kind == "ret":
                self.returns.clear()

    def system_call(self, after):
        self.words.append("tip.pgd")

    def interrupt(self, address):
        self.words.append(f"fup={address} tip.pgd")

    def recording(self, maps):
        return traced_ls(SYNC + " ".join(self.words), maps=maps, workload=PATH)


class A64:
    machine, has_thunks = EM_AARCH64, False
    OPCODES = {"nop": 0xD503201F, "ijump": 0xD61F0000, "icall": 0xD63F0000, "ret": 0xD65F03C0,
               "syscall": 0xD4000001, "branch": 0x54000000, "jump": 0x14000000, "call": 0x94000000}

    def __init__(self):
        self.words = []

    def encode(self, kind, distance):
        operand = {"branch": (distance // 4 & 0x7FFFF) << 5, "jump": distance // 4 & 0x3FFFFFF,
                   "call": distance // 4 & 0x3FFFFFF}.get(kind, 0)
        return struct.pack("<I", self.OPCODES[kind] | operand)

    def resume(self, address):
        self.words.append(f"on context={address},cid={TID}")

    def branch(self, instruction, to):
        falls_through = instruction.kind == "branch" and to == instruction.address + 4
        self.words.append("atoms=N" if falls_through else "atoms=E")
        if instruction.kind in ("ret", "ijump", "icall"):
            self.words.append(f"address={to}")

    def system_call(self, after):
        self.words.append(f"exception=2 address={after} address={ARM_KERNEL_TEXT}")

    def interrupt(self, address):
        self.words.append(f"exception=14 address={address} address={ARM_KERNEL_TEXT}")

    def recording(self, maps):
        return coresight_ls("async info " + " ".join(self.words), maps=maps)


class Generator:
    """`symbols` maps each name to its code: instructions, and strings that label the next one."""

    def __init__(self, rng, has_thunks):
        self.rng, self.has_thunks, self.labels = rng, has_thunks, 0
        self.names = [f"f{index}" for index in range(FUNCTIONS)]
        nop, ret = Instruction("nop"), Instruction("ret")
        self.symbols = {
            "_start": [nop, "forever", *(Instruction("call", label=name) for name in self.names),
                       Instruction("jump", label="forever")],
            "on_signal": [nop, Instruction("call", label=self.pick()), ret],
            "__restore_rt": [nop, Instruction("syscall", "sigreturn")],
            "_setjmp": [nop, ret],
            "longjmp": [nop, Instruction("ijump", "longjmp")],
            "swapcontext": [nop, Instruction("syscall"), Instruction("ret", "switch")],
            "__x86_indirect_thunk_rax": [Instruction("call", "inner", "overwrite"), nop,
                                         "overwrite", nop, Instruction("ret", "thunk")],
            "__x86_return_thunk": [ret],
        }
        for index in range(COROUTINES):
            self.symbols[f"coroutine{index}"] = [
                nop, f"again{index}", Instruction("call", label=self.pick()),
                Instruction("call", label=f"pause{index}"),
                Instruction("jump", label=f"again{index}")]
            self.symbols[f"pause{index}"] = [Instruction("call", label="swapcontext"), ret]
        for name in self.names:
            self.symbols[f"{name}@plt"] = [Instruction("ijump", "tail", name)]
            self.symbols[name] = self.function(name)

    def pick(self, but=None):
        return self.rng.choice([name for name in self.names if name != but])

    def label(self):
        self.labels += 1
        return f".L{self.labels}"

    def function(self, name):
        code = [Instruction("nop")] * self.rng.randrange(1, 4)
        for _ in range(self.rng.randrange(1, 7)):
            skip = self.label()
            condition, statement = self.statement(name, skip)
            code += [Instruction("branch", condition, skip), *statement, skip, Instruction("nop")]
        if self.has_thunks and self.rng.random() < 0.3:
            return [*code, Instruction("jump", label="__x86_return_thunk")]
        return [*code, Instruction("ret")]

    def statement(self, name, end):
        """What must hold for it to run, and its code."""
        call = Instruction("call", label=self.pick())
        kinds = ["call"] * 4 + ["icall", "plt", "recursion", "tail", "itail", "cold", "switch",
                                "syscall", "setjmp", "longjmp", "resume"]
        kind = self.rng.choice(kinds + ["retpoline", "tail_retpoline"] * self.has_thunks)
        if kind == "cold":
            cold = self.label()
            self.symbols.setdefault(f"{name}.cold", []).extend(
                [cold, call, Instruction("jump", label=end)])
            return "", [Instruction("jump", label=cold)]
        thunk = "__x86_indirect_thunk_rax"
        return kind, {
            "call": [call],
            "icall": [Instruction("icall", label=self.pick())],
            "plt": [Instruction("call", label=f"{self.pick()}@plt")],
            "recursion": [Instruction("call", label=name)],
            "tail": [Instruction("jump", "tail", self.pick(but=name))],
            "itail": [Instruction("ijump", "tail", self.pick(but=name))],
            "switch": [Instruction("ijump", label=end), Instruction("nop")],
            "syscall": [Instruction("syscall")],
            "setjmp": [Instruction("call", label="_setjmp"), Instruction("branch", "", end), call],
            "longjmp": [Instruction("call", label="longjmp")],
            "resume": [Instruction("call", label="swapcontext")],
            "retpoline": [Instruction("call", "thunk", thunk, self.pick())],
            "tail_retpoline": [Instruction("jump", "thunk", thunk, self.pick(but=name))],
        }[kind]


@dataclass
class Frame:
    name: str
    return_to: int = 0
    is_signal: bool = False
    after_setjmp: int = 0
    thunk: tuple = ()  # the callee of the thunk that it is in, and where that call returns to


@dataclass
class Run:
    """`calls` and `instructions` are the truth, by stack. The trace starts after `skip` steps.

    With `surprises` below 1, all but plain calls, jumps and returns become that much rarer.
    """
    seed: int
    isa: X86 | A64
    steps: int = 3000
    skip: int = 0
    surprises: float = 1
    calls: Counter = field(default_factory=Counter)
    instructions: Counter = field(default_factory=Counter)
    happened: Counter = field(default_factory=Counter)

    def __post_init__(self):
        self.rng = random.Random(self.seed)
        self.assemble(Generator(self.rng, self.isa.has_thunks and self.surprises > 0).symbols)
        self.stack = self.main = []
        self.coroutines = [[] for _ in range(COROUTINES)]
        self.enter(Frame("_start"))
        self.pc = self.labels["_start"]
        while self.skip and (self.instructions.total() < self.skip or not self.is_in_plain_code()):
            self.step()
        if self.skip:
            self.isa.words.clear()
            self.calls.clear()
            self.instructions.clear()
        self.isa.resume(self.pc)
        for _ in range(self.steps):
            self.step()
        self.isa.interrupt(self.pc)

    def is_in_plain_code(self):
        return self.pc >= self.labels["f0@plt"]

    def assemble(self, symbols):
        self.labels, self.at, table, address = {}, {}, [], BIAS + CODE_OFFSET
        for name, code in symbols.items():
            self.labels[name] = start = address
            for item in code:
                if isinstance(item, str):
                    self.labels[item] = address
                    continue
                size = len(self.isa.encode(item.kind, 0))
                self.at[address] = Instruction(item.kind, item.meaning, item.label, item.callee,
                                               address, size)
                address += size
            # As a compiler would, so that no return address is the start of the next function.
            self.at[address] = Instruction("nop", address=address,
                                           size=len(self.isa.encode("nop", 0)))
            address += self.at[address].size
            table.append(Symbol(name, start - BIAS, address - start))
        code = b"".join(self.isa.encode(each.kind, self.labels.get(each.label, at) - at)
                        for at, each in self.at.items())
        self.program = Program(machine=self.isa.machine, code=code, symbols=table)

    def recording(self):
        return self.isa.recording([Mapping(PATH, BIAS + CODE_OFFSET, 0x2000, CODE_OFFSET)])

    def names(self):
        return tuple(frame.name for frame in self.stack)

    def enter(self, frame):
        self.stack.append(frame)
        self.calls[self.names()] += 1

    def replace(self, name):
        old = self.stack.pop()
        self.enter(Frame(name, old.return_to, old.is_signal))

    def come_back(self, address):
        """From the kernel, perhaps with a signal."""
        handler = self.labels["on_signal"]
        if self.rng.random() < 0.3 and address != handler and len(self.stack) < DEEPEST:
            self.happened["signal"] += 1
            self.enter(Frame("on_signal", address, is_signal=True))
            address = handler
        self.pc = address
        self.isa.resume(address)

    def step(self):
        if self.rng.random() < 0.01 * self.surprises:
            self.isa.interrupt(self.pc)
            self.come_back(self.pc)
        instruction = self.at[self.pc]
        after = self.pc + instruction.size
        self.instructions[self.names()] += 1
        self.happened[instruction.kind, instruction.meaning] += 1
        if instruction.kind == "nop":
            self.pc = after
        elif instruction.kind == "syscall":
            self.isa.system_call(after)
            self.come_back(self.stack.pop().return_to if instruction.meaning else after)
        else:
            self.pc = self.take(instruction, after)
            self.isa.branch(instruction, self.pc)

    def may_run(self, statement):
        if statement == "longjmp":
            return any(frame.after_setjmp for frame in self.stack)
        if statement == "resume":
            return self.stack is self.main and not any(frame.thunk for frame in self.stack)
        return len(self.stack) < DEEPEST

    def take(self, instruction, after):
        """Changes the true stack, and returns where the branch goes."""
        kind, meaning, top = instruction.kind, instruction.meaning, self.stack[-1]
        to = self.labels.get(instruction.label)
        if kind == "branch":
            chance = 0.4 * (self.surprises if meaning in SURPRISES else 1)
            return after if self.may_run(meaning) and self.rng.random() < chance else to
        if meaning == "thunk" and kind != "ret":
            top.thunk = instruction.callee, after if kind == "call" else 0
        elif meaning == "thunk":
            (callee, return_to), top.thunk = top.thunk, ()
            if return_to:
                self.enter(Frame(callee, return_to))
            else:
                self.replace(callee)
            return self.labels[callee]
        elif kind in ("call", "icall") and meaning != "inner":
            if instruction.label == "_setjmp":
                top.after_setjmp = after
            self.enter(Frame(instruction.label, after))
        elif meaning == "tail":
            self.replace(instruction.label)
        elif meaning == "longjmp":
            return self.longjmp()
        elif meaning == "switch":
            return self.switch()
        elif kind == "ret" and top.is_signal:
            top.name = "[sigreturn]"
            return self.labels["__restore_rt"]
        elif kind == "ret":
            self.stack.pop()
            return top.return_to
        return to

    def longjmp(self):
        """To the innermost frame that called setjmp() from one of the places."""
        to = self.rng.choice([frame.after_setjmp for frame in self.stack if frame.after_setjmp])
        while self.stack[-1].after_setjmp != to:
            self.stack.pop()
        return to

    def switch(self):
        index = self.rng.randrange(COROUTINES)
        self.stack = self.coroutines[index] if self.stack is self.main else self.main
        if self.stack:
            return self.stack.pop().return_to
        self.enter(Frame(f"coroutine{index}"))
        return self.labels[f"coroutine{index}"]
