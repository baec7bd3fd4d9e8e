"""LLVM's optimiser for the code of one work-item, which is the same on every CPU."""

from collections.abc import Sequence
from typing import Any

from cruller.ir.parser import parse_module
from cruller.ir.values import Function
from cruller.passes.irreducible import repair_irreducible
from cruller.targets import llvm

TRIPLE = "x86_64-unknown-linux-gnu"
# Without 64 among the native widths, LLVM leaves 32-bit counters as they are: twice as many fit in a vector.
LAYOUT = "e-i64:64-i128:128-n8:16:32-S128"
FLATTEN = ("always_inliner", "sroa", "instruction_combine", "simplify_cfg")  # loops stay as they were written
TIDY = ("sroa", "sccp", "simplify_cfg", "aggressive_dce")
_LOOP_FORM = ("lower_switch", "loop_simplify", "lcssa")


def portable_optimizer() -> Any:
    """This model makes LLVM unroll loops wholly or not at all."""
    return llvm.target_machine(TRIPLE, "k8", emits=False)


def through_llvm(functions: Sequence[Function], steps: Sequence[str]) -> list[Function]:
    """Functions of one module, in a new one. They come back reducible, and values leave their loops through phis."""
    text = llvm.optimized_text(str(functions[0].module), portable_optimizer(), [*steps, *_LOOP_FORM])
    module = parse_module(text)
    results = [module.function(function.name) for function in functions]
    if any([repair_irreducible(function) for function in results]):
        return through_llvm(results, ["sroa"])
    return results
