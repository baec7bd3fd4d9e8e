"""From the finished module to a shared library."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import Any

from cruller.builtins.link import link_runtime
from cruller.ir.values import Module
from cruller.passes import llvm
from cruller.passes.runner import Runner
from cruller.targets.cpu.emit.elf import ObjectFile
from cruller.targets.cpu.emit.linker import link
from cruller.targets.cpu.processor import Processor
from cruller.targets.cpu.state import CpuKernel

_FROM_THE_HOST = frozenset({"memcpy", "memmove", "memset"})
_REMEMBERED_ROUTINES = 32  # sets of them: the kernels and variants of a program tend to need the same


@contextmanager
def finished(kernel: CpuKernel, runner: Runner) -> Iterator[Any]:
    generator, module = kernel.processor.generator(emits=False), kernel.module
    module.triple, module.data_layout = kernel.processor.triple, str(generator.target_data)
    for variable in module.variables:
        if "." not in variable.name:  # LLVM would call a table named `memset` in place of the function
            module.rename(variable, f"variable.{variable.name}")
    _ask_for_unwind_tables(module)
    with ExitStack() as stack:
        with runner.timing("llvm-optimize"):
            optimized = stack.enter_context(llvm.optimized(str(module), generator, kernel.llvm_passes, kernel.tuning))
        yield optimized


def make_library(kernel: CpuKernel, runner: Runner) -> bytes:
    level = 0 if kernel.is_quick else 2
    with finished(kernel, runner) as optimized, runner.timing("llvm-generate"):
        objects = [ObjectFile(kernel.processor.generator(level).emit_object(optimized))]
    if missing := frozenset(objects[0].undefined) - _FROM_THE_HOST:
        with runner.timing("llvm-generate"):
            objects.append(_routines(kernel.processor, level, missing))
    with runner.timing("link"):
        return link(objects)


def _ask_for_unwind_tables(module: Module) -> None:
    """A backtrace needs them for every function that stays a call."""
    for function in module.functions:
        if "uwtable" not in function.attributes:
            function.attributes = [*function.attributes, "uwtable"]


@lru_cache(_REMEMBERED_ROUTINES)
def _routines(processor: Processor, level: int, names: frozenset[str]) -> ObjectFile:
    """The run-time routines of these names, and those that their own code calls. They are optimised already."""
    generator, module = processor.generator(level), Module()
    module.triple, module.data_layout = processor.triple, str(generator.target_data)
    link_runtime(module, sorted(names))
    _ask_for_unwind_tables(module)
    with llvm.optimized(str(module), generator, steps=()) as parsed:
        routines = ObjectFile(generator.emit_object(parsed))
    missing = routines.undefined.keys() - _FROM_THE_HOST
    return _routines(processor, level, names | missing) if missing else routines
