"""The passes that can be named without loading a file."""

from cruller.ir.ops import CALLS, Op
from cruller.ir.values import Function, Module
from cruller.opt.definition import Pass
from cruller.opt.inlining import inline_call, why_not_inline
from cruller.opt.llvm_passes import LLVM_PASSES
from cruller.opt.llvm_text import is_opencl
from cruller.opt.null_check import null_check
from cruller.opt.uniformity import Uniformity
from cruller.passes import editing
from cruller.passes.lower.irreducible import repair_irreducible
from cruller.passes.lower.make_safe import make_safe, remove_unset_fills
from cruller.passes.lower.memory_intrinsics import lower_memory_intrinsics
from cruller.passes.lower.scalarize import scalarize
from cruller.passes.optimize.common_subexpressions import share_subexpressions
from cruller.passes.optimize.plain_copies import drop_volatile_copies
from cruller.passes.optimize.select_elements import select_elements

_SMALL_FUNCTION = 100  # instructions


def _make_safe(module: Module) -> None:
    make_safe(module)
    remove_unset_fills(module)


def _repair_irreducible(function: Function) -> None:
    if not any(function.instructions(Op.INDIRECTBR, Op.INVOKE)):  # their edges cannot all be moved
        repair_irreducible(function)


def _inline(function: Function, limit: int = _SMALL_FUNCTION) -> None:
    for call in function.instructions(*CALLS):
        callee = call.callee
        if callee and callee is not function:
            is_small = sum(1 for _ in callee.instructions()) <= limit
            if is_small and not why_not_inline(call):
                inline_call(call)


def _select_elements(function: Function) -> None:
    if is_opencl(function.module):
        select_elements(function, Uniformity(function).is_uniform)


def _plain_copies(module: Module) -> None:
    if is_opencl(module):  # in C, `volatile` keeps a variable true across longjmp
        drop_volatile_copies(module)


_PASSES = (
    null_check,
    Pass(_make_safe, False, "make-safe", "Guard divisions, and take away what LLVM may assume of undefined behaviour."),
    Pass(editing.remove_dead_code, True, "dead-code", "Remove instructions that have no effect."),
    Pass(editing.remove_unreachable_blocks, True, "dead-blocks", "Remove blocks that nothing leads to."),
    Pass(_repair_irreducible, True, "repair-irreducible", "Give every cycle one entry."),
    Pass(scalarize, True, "scalarize", "Split vectors and structs into their components."),
    Pass(lower_memory_intrinsics, True, "lower-copies", "Spell out small copies and fills as loads and stores."),
    Pass(_inline, True, "inline", "Inline the calls of functions that have at most `limit` instructions."),
    Pass(share_subexpressions, True, "share-subexpressions", "Compute once what two instructions compute alike."),
    Pass(_select_elements, True, "select-elements", "Reach a kernel's short private arrays by comparing the index."),
    Pass(_plain_copies, False, "plain-copies", "Drop `volatile` from a kernel's private integers that are set once."),
    *LLVM_PASSES,
)
SHIPPED = {each.name: each for each in _PASSES}
