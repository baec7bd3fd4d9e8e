"""LLVM's passes and code generators, from text to text."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

import llvmlite.binding as llvm


@cache
def target_machine(triple: str, cpu: str, features: str = "", level: int = 2, emits: bool = True) -> Any:
    """A machine that only optimises is not position-independent: for those, LLVM rewrites tables of pointers, and
    ends the process over any outside address space 0."""
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    target = llvm.Target.from_triple(triple)
    return target.create_target_machine(cpu, features, level, reloc="pic" if emits else "static", codemodel="small")


def set_option(option: str) -> None:
    """One of LLVM's command-line options. It holds for the whole process, until it is set again."""
    llvm.set_option("cruller", option)


@contextmanager
def optimized(text: str, machine: Any, steps: Sequence[str]) -> Iterator[Any]:
    """The module after each step: a pass as llvmlite names it, or "O1" to "O3".

    Those may end in "-rolled" or "-vectorized".
    """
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


def optimized_text(text: str, machine: Any, steps: Sequence[str]) -> str:
    with optimized(text, machine, steps) as module:
        return str(module)
