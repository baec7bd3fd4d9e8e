"""The functions written in OpenCL C, which are compiled when the package is built and parsed one by one on use."""

import os
from collections.abc import Collection
from functools import cache

from cruller.builtins.traits import Traits
from cruller.ir.parser import ModuleSource
from cruller.ir.values import Function, Module

COMPILED = os.path.join(os.path.dirname(__file__), "compiled")
RUNTIME = "runtime"


def edition(precision: int, traits: Traits) -> str:
    """Names the maths as compiled for a target. Only the thresholds in root.h tell estimates apart."""
    if traits.is_vulkan:
        return f"f{precision}-{'fma' if traits.has_fma else 'plain'}-{'vulkan' if precision == 32 else 0}"
    if traits.gpu:
        return f"f{precision}-gpu"
    levels = (14, 11, 0) if precision == 32 else (11, 0)
    bits = next(bits for bits in levels if traits.estimate_bits >= bits)
    return f"f{precision}-{'fma' if traits.has_fma else 'plain'}-{bits}"


@cache
def source(name: str) -> ModuleSource:
    with open(os.path.join(COMPILED, f"{name}.ll"), encoding="ascii") as file:
        return ModuleSource(file.read())


def load(module: Module, library: ModuleSource, name: str) -> Function:
    library.load(module, [name])
    return module.function(name)


def load_runtime(module: Module, names: Collection[str]) -> None:
    if unknown := sorted(set(names) - source(RUNTIME).defined):
        raise LookupError(f"the generated code calls {', '.join(unknown)}, which nothing defines")
    source(RUNTIME).load(module, names)
