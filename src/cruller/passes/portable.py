"""LLVM's optimiser for the code of one work-item, which is the same on every CPU."""

from collections.abc import Sequence
from typing import Any

from cruller.analysis.callees import STAYS
from cruller.ir.values import Function
from cruller.passes import llvm
from cruller.passes.llvm import USUAL_TUNING, Tuning
from cruller.passes.lower.irreducible import repair_irreducible

TRIPLE = "x86_64-unknown-linux-gnu"
# Without 64 among the native widths, LLVM leaves 32-bit counters as they are: twice as many fit in a vector.
LAYOUT = "e-i64:64-i128:128-n8:16:32-S128"
FLATTEN = ("always_inliner", "sroa", "instruction_combine", "simplify_cfg")  # loops stay as they were written
TIDY = ("sroa", "sccp", "simplify_cfg", "aggressive_dce")
LOOP_FORM = ("lower_switch", "loop_simplify", "lcssa")


def portable_optimizer() -> Any:
    """This model makes LLVM unroll loops wholly or not at all."""
    return llvm.target_machine(TRIPLE, "k8", emits=False)


def through_llvm(functions: Sequence[Function], steps: Sequence[str], tuning: Tuning = USUAL_TUNING) -> list[Function]:
    """Functions of one module, in a new one. They come back in the form LOOPS, as do the callees that stay."""
    text = llvm.optimized_text(str(functions[0].module), portable_optimizer(), [*steps, *LOOP_FORM], tuning)
    results = llvm.reread(functions, text)
    staying = [each for each in results[0].module.functions if STAYS in each.attributes]
    if any([repair_irreducible(function) for function in results + staying]):
        return through_llvm(results, ["sroa"], tuning)
    return results
