"""Spells atomic operations as PTX has them.

atomicrmw add ... seq_cst    =>    a relaxed one between fences
atomicrmw fadd float         =>    the hardware's for all but tiny terms, which take a loop
"""

import re

from cruller.ir import intrinsics
from cruller.ir.builder import Builder, split_block
from cruller.ir.ops import ACCESSES, Op
from cruller.ir.types import FLOAT, LOCAL, VOID
from cruller.ir.values import Instruction, Module
from cruller.targets.gpu.retrying import update_by_retrying

# From here on, a subnormal number is too small to change the term, and no sum with the term is subnormal.
_LEAST_SAFE_TERM = 2.0**-100


def _is_local(access: Instruction) -> bool:
    return access.op is not Op.FENCE and access.address.type.space == LOCAL  # type: ignore[attr-defined]


def keep_subnormal_sums(module: Module) -> None:
    """On global memory, the hardware's addition takes subnormal floats for zero."""
    for update in module.instructions(Op.ATOMICRMW):
        if update.predicate in ("fadd", "fsub") and update.type is FLOAT and not _is_local(update):
            _guard_addition(update)


def _guard_addition(update: Instruction) -> None:
    build, term = Builder.before(update), update.operands[1]
    if update.predicate == "fsub":
        update.set_operand(1, term := build.emit(Op.FNEG, FLOAT, term))
        update.predicate = "fadd"
    is_tiny = build.compare("olt", build.intrinsic("fabs", term), _LEAST_SAFE_TERM)
    head, usual = update.block, split_block(update)
    assert update.next
    rest, slow = split_block(update.next), head.function.add_block()
    head.terminator.erase()
    build.move_to(head)
    build.branch_if(is_tiny, slow, usual)
    build.move_to(slow)
    old = update_by_retrying(Builder.before(leave := build.branch(rest)), update)
    update.replace_uses(result := Builder.at_start(rest).emit(Op.PHI, FLOAT))
    result.set_incoming([(update, usual), (old, leave.block)])


def lower_memory_order(module: Module) -> None:
    for instruction in module.instructions(Op.FENCE, *ACCESSES):
        if instruction.ordering:
            _lower_ordering(instruction)


def _lower_ordering(instruction: Instruction) -> None:
    """An ordering without a scope is also for the host."""
    words = instruction.ordering.split()
    orders = [word for word in words if not word.startswith("syncscope")]
    is_near = _is_local(instruction) or words[0] in (intrinsics.GROUP_SCOPE, intrinsics.THREAD_SCOPE)
    scope = [intrinsics.GROUP_SCOPE] if is_near else [word for word in words if word not in orders]
    fence = " ".join([*scope, "seq_cst" if "seq_cst" in orders else "acq_rel"])
    if instruction.op is Op.FENCE:
        instruction.ordering = fence
        return
    instruction.ordering = " ".join([*scope, *["monotonic"] * len(orders)])
    if {"release", "acq_rel", "seq_cst"}.intersection(orders):
        Builder.before(instruction).emit(Op.FENCE, VOID).ordering = fence
    if {"acquire", "acq_rel", "seq_cst"}.intersection(orders) and instruction.op is not Op.STORE:
        Builder.after(instruction).emit(Op.FENCE, VOID).ordering = " ".join([*scope, "acq_rel"])


def with_atomics_for_host(ptx: str) -> str:
    """LLVM gives no scope to any update but a compare-exchange, which leaves each atomic only within the GPU."""
    return re.sub(r"\batom(?=(\.global)?\.(add|and|or|xor|min|max|exch)\.)", "atom.sys", ptx)
