"""The passes that can be named without loading a file."""

from collections.abc import Callable

from cruller.ir.values import Module
from cruller.opt.definition import Pass
from cruller.opt.llvm_text import after_llvm, is_opencl
from cruller.opt.null_check import null_check
from cruller.passes import editing
from cruller.passes.make_safe import make_safe, remove_unset_fills


def _make_safe(module: Module) -> None:
    make_safe(module)
    remove_unset_fills(module)


def _llvm(step: str) -> Callable[[Module], Module]:
    def run(module: Module) -> Module:
        if not is_opencl(module):
            return after_llvm(module, step)
        make_safe(module)  # LLVM knows nothing of barriers, and would be free to move stores across them
        module = after_llvm(module, step)
        remove_unset_fills(module)
        return module

    return run


_PASSES = (
    null_check,
    Pass(_make_safe, False, "make-safe", "Guard divisions, and take away what LLVM may assume of undefined behaviour."),
    Pass(editing.remove_dead_code, True, "dead-code", "Remove instructions that have no effect."),
    Pass(editing.remove_unreachable_blocks, True, "dead-blocks", "Remove blocks that nothing leads to."),
    Pass(_llvm("sroa"), False, "sroa", "LLVM's pass that turns stack slots into values."),
    *(Pass(_llvm(f"O{level}"), False, f"O{level}", f"LLVM's pipeline at level {level}.") for level in range(4)),
)
SHIPPED = {each.name: each for each in _PASSES}
