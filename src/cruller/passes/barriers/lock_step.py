"""Keeps neighbouring items in step for a kernel that passes values through `volatile local` memory without barriers.

    t[i] += t[i + 1]    =>    mark; a = t[i]; mark; b = t[i + 1]; mark; t[i] = a + b; mark

LLVM neither copies a mark nor moves an access across it. A vector of LOCK_STEP_ITEMS is in step by itself, so there
the marks just go again. Where fewer run together, `split_barriers` cuts the function at them.
"""

from cruller.analysis.intervals import lock_step_accesses
from cruller.analysis.loops import Loops
from cruller.analysis.memory import Objects, may_be_volatile_local, pointers_read, pointers_written
from cruller.ir import intrinsics
from cruller.ir.builder import Builder
from cruller.ir.ops import Op
from cruller.ir.types import LOCAL, VOID
from cruller.ir.values import Function, Instruction, Module
from cruller.passes.editing import calls_of


def mark_lock_step(module: Module) -> None:
    """Before any optimisation."""
    for access in filter(may_be_volatile_local, module.instructions()):
        _mark(Builder.before(access))
        _mark(Builder.after(access))


def unmark_lock_step(function: Function) -> None:
    for call in function.instructions(Op.CALL):
        if call.callee_name == intrinsics.LOCK_STEP:
            call.erase()


def place_cuts(item: Function, in_lanes: bool) -> None:
    """Leaves a mark wherever the order of two items' accesses to local memory could show, as it would in one vector.

    `in_lanes`, the items of a sub-group must also meet again before they do anything together.
    """
    unmark_lock_step(item)
    objects, loops, in_step = Objects(item), Loops(item), lock_step_accesses(item)
    waiting = {loops.innermost.get(call.block) for call in calls_of(item.module, intrinsics.YIELD)}
    ends: dict[Instruction, None] = {}
    for block in item.blocks:
        follows_reads, waits = False, [loop for loop in loops.around(block) if loop in waiting]
        for instruction in block.instructions():
            reads, writes = (
                instruction in in_step and any(objects.may_be_in(each, LOCAL) for each in pointers(instruction))
                for pointers in (pointers_read, pointers_written)
            )
            meets = (
                in_lanes and instruction in in_step and instruction.callee_name.startswith(intrinsics.SUB_GROUP_PREFIX)
            )
            if waits and instruction.ordering and (reads or writes):
                ends[waits[-1].way_in] = None  # in step, attempts at two locks would spoil each other for ever
            elif meets or writes or (reads and not follows_reads):
                _mark(Builder.before(instruction))
                # Else an item that skips a branch would be a whole iteration ahead of one that takes it.
                ends |= {loop.latches[0].terminator: None for loop in loops.around(block)}
            if reads or writes or instruction.callee_name.startswith(intrinsics.PREFIX):
                follows_reads = reads and not writes and not instruction.ordering
    for end in ends:
        _mark(Builder.before(end))


def _mark(build: Builder) -> None:
    intrinsics.call_intrinsic(build, intrinsics.LOCK_STEP, VOID)
