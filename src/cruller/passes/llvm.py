"""LLVM's passes and code generators, from text to text."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

import llvmlite.binding as llvm

from cruller.ir.parser import parse_module
from cruller.ir.values import Function
from cruller.records import dataclass


@cache
def target_machine(triple: str, cpu: str, features: str = "", level: int = 2, emits: bool = True) -> Any:
    """A machine that only optimises is not position-independent: for those, LLVM rewrites tables of pointers, and
    ends the process over any outside address space 0."""
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    target = llvm.Target.from_triple(triple)
    return target.create_target_machine(cpu, features, level, reloc="pic" if emits else "static", codemodel="small")


@dataclass(frozen=True)
class Tuning:
    """LLVM's options that Cruller changes. They hold for the whole process, so every run sets them all."""

    unrolled_size: int = 150  # up to which a loop is unrolled wholly, in LLVM's units
    partly_unrolled_size: int = 300  # at O3, a loop that stays one may grow to a quarter of it
    speculates_costly: bool = True  # a costly instruction may be taken out of its branch

    def apply(self) -> None:
        llvm.set_option("cruller", f"-unroll-threshold={self.unrolled_size}")
        llvm.set_option("cruller", f"-unroll-threshold-aggressive={self.partly_unrolled_size}")
        llvm.set_option("cruller", f"-speculate-one-expensive-inst={int(self.speculates_costly)}")


USUAL_TUNING = Tuning()


@contextmanager
def optimized(text: str, machine: Any, steps: Sequence[str], tuning: Tuning = USUAL_TUNING) -> Iterator[Any]:
    """The module after each step: a pass as llvmlite names it, or "O1" to "O3".

    Those may end in "-rolled" or "-vectorized".
    """
    tuning.apply()
    with llvm.create_context() as context, llvm.parse_assembly(text, context) as module:
        module.verify()
        for step in steps:
            _run(module, machine, step)
        yield module


def _run(module: Any, machine: Any, step: str) -> None:
    is_pipeline = step[0] == "O"
    with llvm.create_pipeline_tuning_options(int(step[1]) if is_pipeline else 2) as tuning:
        tuning.loop_vectorization = tuning.slp_vectorization = tuning.loop_interleaving = step.endswith("-vectorized")
        tuning.loop_unrolling = not step.endswith("-rolled")
        with llvm.create_pass_builder(machine, tuning) as builder:
            if is_pipeline:
                passes = builder.getModulePassManager()
            else:
                passes = llvm.create_new_module_pass_manager()
                getattr(passes, f"add_{step}_pass")()
            passes.run(module, builder)
            llvm.NewPassManager._dispose(passes)  # llvmlite's own `close` never reaches this
            passes.detach()


def optimized_text(text: str, machine: Any, steps: Sequence[str], tuning: Tuning = USUAL_TUNING) -> str:
    with optimized(text, machine, steps, tuning) as module:
        return str(module)


def reread(functions: Sequence[Function], text: str) -> list[Function]:
    """The same functions, with their inputs, in another text of their module: an earlier one, or one from LLVM."""
    module = parse_module(text)
    twins = [module.function(function.name) for function in functions]
    for function, twin in zip(functions, twins, strict=True):
        for argument, other in zip(function.arguments, twin.arguments, strict=False):
            other.input = argument.input
    return twins
