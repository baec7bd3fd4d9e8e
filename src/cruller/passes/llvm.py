"""LLVM's passes and code generators, from text to text."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache

from cruller.ir.parser import parse_module
from cruller.ir.values import Function
from cruller.libllvm import Machine, Module, set_option
from cruller.records import dataclass


@cache
def target_machine(triple: str, cpu: str, features: str = "", level: int = 2, emits: bool = True) -> Machine:
    """A machine that only optimises is not position-independent: for those, LLVM rewrites tables of pointers, and
    ends the process over any outside address space 0."""
    return Machine(triple, cpu, features, level, "pic" if emits else "static")


@dataclass(frozen=True)
class Tuning:
    """LLVM's options that Cruller changes. They hold for the whole process, so every run sets them all."""

    unrolled_size: int = 150  # up to which a loop is unrolled wholly, in LLVM's units
    partly_unrolled_size: int = 300  # at O3, a loop that stays one may grow to a quarter of it
    speculates_costly: bool = True  # a costly instruction may be taken out of its branch
    forwards_stores: bool = True  # a load may take its value from stores in other blocks
    reorders: bool = False  # the code generator schedules instructions by their latencies. For a GPU it never does

    def apply(self) -> None:
        set_option(f"-unroll-threshold={self.unrolled_size}")
        set_option(f"-unroll-threshold-aggressive={self.partly_unrolled_size}")
        set_option(f"-enable-misched={int(self.reorders)}")
        set_option(f"-enable-gvn-memdep={int(self.forwards_stores)}")
        set_option(f"-speculate-one-expensive-inst={int(self.speculates_costly)}")


USUAL_TUNING = Tuning()


@contextmanager
def optimized(text: str, machine: Machine, steps: Sequence[str], tuning: Tuning = USUAL_TUNING) -> Iterator[Module]:
    """The module after each step: a pass that `libllvm` names, or "O1" to "O3".

    Those may end in "-rolled" or "-vectorized".
    """
    tuning.apply()
    with Module(text) as module:
        module.verify()
        for step in steps:
            if step[0] == "O":
                module.run_pipeline(machine, int(step[1]), step.endswith("-vectorized"), not step.endswith("-rolled"))
            else:
                module.run_pass(machine, step)
        yield module


def optimized_text(text: str, machine: Machine, steps: Sequence[str], tuning: Tuning = USUAL_TUNING) -> str:
    with optimized(text, machine, steps, tuning) as module:
        return str(module)


def reread(functions: Sequence[Function], text: str) -> list[Function]:
    """The same functions, with their inputs, in another text of their module: an earlier one, or one from LLVM."""
    module = parse_module(text)
    for function in functions[0].module.functions:
        if isinstance(twin := module.globals.get(function.name), Function):
            for argument, other in zip(function.arguments, twin.arguments, strict=False):
                other.input = argument.input
    return [module.function(function.name) for function in functions]
