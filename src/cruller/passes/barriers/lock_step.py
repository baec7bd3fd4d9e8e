"""Keeps neighbouring items in step for a kernel that passes values through `volatile local` memory without barriers.

    t[i] += t[i + 1]    =>    step; a = t[i]; step; b = t[i + 1]; step; t[i] = a + b; step

LLVM neither copies a step nor moves an access across it. A vector of LOCK_STEP_ITEMS is in step by itself, so there
the steps just go again. Where items run one at a time, `split_barriers` cuts the function at them.
"""

from cruller.analysis.loops import Loops
from cruller.analysis.memory import Objects, pointers_read, pointers_written
from cruller.ir import intrinsics
from cruller.ir.builder import Builder
from cruller.ir.ops import Op
from cruller.ir.types import GENERIC, LOCAL, VOID, pointer_type
from cruller.ir.values import Block, Function, Module

_MAYBE_LOCAL = (pointer_type(LOCAL), pointer_type(GENERIC))


def mark_steps(module: Module) -> None:
    """Before any optimisation."""
    for access in module.instructions(Op.LOAD, Op.STORE):
        if "volatile" in access.flags and access.address.type in _MAYBE_LOCAL:
            _step(Builder.before(access))
            _step(Builder.after(access))


def remove_steps(function: Function) -> None:
    for call in function.instructions(Op.CALL):
        if call.callee_name == intrinsics.LOCK_STEP:
            call.erase()


def place_cuts(item: Function) -> None:
    """Leaves a step wherever the order of two items' accesses to local memory could show. Atomics need none."""
    remove_steps(item)
    objects, loops, latches = Objects(item), Loops(item), dict[Block, None]()
    for block in item.blocks:
        follows_reads = False
        for instruction in block.instructions():
            reads, writes = (
                not instruction.ordering and any(objects.may_be_in(each, LOCAL) for each in pointers(instruction))
                for pointers in (pointers_read, pointers_written)
            )
            if writes or (reads and not follows_reads):
                _step(Builder.before(instruction))
                latches |= {latch: None for loop in loops.around(block) for latch in loop.latches}
            if instruction.ordering or instruction.callee_name.startswith(intrinsics.PREFIX):
                follows_reads = False
            elif reads or writes:
                follows_reads = not writes
    # Else an item that skips a branch would be a whole iteration ahead of one that takes it.
    for latch in latches:
        _step(Builder.before(latch.terminator))


def _step(build: Builder) -> None:
    intrinsics.call_intrinsic(build, intrinsics.LOCK_STEP, VOID)
