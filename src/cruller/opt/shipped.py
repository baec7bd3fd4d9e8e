"""The passes that can be named without loading a file."""

from collections.abc import Callable

from cruller.ir.ops import Op
from cruller.ir.values import Function, Module
from cruller.opt.definition import Pass
from cruller.opt.llvm_text import after_llvm, is_opencl
from cruller.opt.null_check import null_check
from cruller.passes import editing
from cruller.passes.lower.irreducible import repair_irreducible
from cruller.passes.lower.make_safe import make_safe, remove_unset_fills
from cruller.passes.lower.memory_intrinsics import lower_memory_intrinsics
from cruller.passes.lower.scalarize import scalarize


def _make_safe(module: Module) -> None:
    make_safe(module)
    remove_unset_fills(module)


def _repair_irreducible(function: Function) -> None:
    if not any(function.instructions(Op.INDIRECTBR)):  # the edges of a computed goto cannot be moved
        repair_irreducible(function)


def _llvm(step: str) -> Callable[[Module], Module]:
    def run(module: Module) -> Module:
        if not is_opencl(module):
            return after_llvm(module, step)
        # LLVM knows nothing of other work-items, and would take the memory that they share for one thread's own.
        make_safe(module)
        shared = {variable.name: variable.linkage for variable in module.variables if not variable.read_only}
        for name in shared:
            module.globals[name].linkage = "" if shared[name] != "external" else "external"
        module = after_llvm(module, step)
        for name in shared.keys() & module.globals.keys():
            module.globals[name].linkage = shared[name]
        remove_unset_fills(module)
        return module

    return run


_PASSES = (
    null_check,
    Pass(_make_safe, False, "make-safe", "Guard divisions, and take away what LLVM may assume of undefined behaviour."),
    Pass(editing.remove_dead_code, True, "dead-code", "Remove instructions that have no effect."),
    Pass(editing.remove_unreachable_blocks, True, "dead-blocks", "Remove blocks that nothing leads to."),
    Pass(_repair_irreducible, True, "repair-irreducible", "Give every cycle one entry."),
    Pass(scalarize, True, "scalarize", "Split vectors and structs into their components."),
    Pass(lower_memory_intrinsics, True, "lower-copies", "Spell out small copies and fills as loads and stores."),
    Pass(_llvm("sroa"), False, "sroa", "LLVM's pass that turns stack slots into values."),
    *(Pass(_llvm(f"O{level}"), False, f"O{level}", f"LLVM's pipeline at level {level}.") for level in range(4)),
)
SHIPPED = {each.name: each for each in _PASSES}
