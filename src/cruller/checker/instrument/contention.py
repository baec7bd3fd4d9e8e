"""Finds the accesses that may race. The others need no stamps.

Local memory is judged for each stretch between barriers that fence it, and global memory for the whole kernel. Accesses
cannot race if all of them read, if all are atomic, or if each item keeps to bytes of its own.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from cruller.builtins.atomics import LOCAL_FENCE
from cruller.checker.instrument.access import Access
from cruller.checker.instrument.ownership import Ownership
from cruller.checker.instrument.segments import Segment
from cruller.ir import intrinsics
from cruller.ir.constants import Integer
from cruller.ir.ops import Op
from cruller.ir.types import GLOBAL, LOCAL
from cruller.ir.values import Block, Function, Instruction
from cruller.opencl.checking import Plane

_MOST_BARRIERS = 256  # the search takes time for each


def contended(
    kernel: Function, accesses: Sequence[Access], ownership: Ownership | None, buffers_are_apart: bool
) -> set[Instruction]:
    by_instruction = {each.instruction: each for each in accesses if each.shared}
    found = set[Instruction]()
    for stretch in _stretches(kernel, by_instruction):
        found.update(_contended_in(stretch, LOCAL, ownership))
    everything = by_instruction.values()
    if buffers_are_apart:
        found.update(_contended_in(everything, GLOBAL, ownership))
    else:
        found.update(each.instruction for each in everything if any(s.space == GLOBAL for s in each.shared))
    return found


def _contended_in(accesses: Iterable[Access], space: int, ownership: Ownership | None) -> Iterator[Instruction]:
    by_segment: dict[Segment, list[Access]] = {}
    for access in accesses:
        for segment in access.shared:
            if segment.space == space:
                by_segment.setdefault(segment, []).append(access)
    for each in by_segment.values():
        planes = {access.plane for access in each}
        if planes <= {Plane.READ, Plane.ATOMIC_READ} or planes <= {Plane.UPDATE, Plane.ATOMIC_READ}:
            continue
        is_simple = all(len(access.origin.candidates) == 1 and not access.is_asynchronous for access in each)
        if not (ownership and is_simple and ownership.holds(each, in_one_group=space == LOCAL)):
            yield from (access.instruction for access in each)


def _fences_local_memory(instruction: Instruction) -> bool:
    flags = instruction.operands[0] if instruction.callee_name == intrinsics.BARRIER else None
    return isinstance(flags, Integer) and bool(flags.value & LOCAL_FENCE)


def _stretches(kernel: Function, accesses: Mapping[Instruction, Access]) -> Iterator[list[Access]]:
    """For the start and each such barrier, the accesses that can come before the next."""
    barriers = {each: None for each in kernel.instructions(Op.CALL) if _fences_local_memory(each)}
    if len(barriers) > _MOST_BARRIERS:
        barriers = {}
    for start in (kernel.entry.first, *(each.next for each in barriers)):
        found, seen, pending = dict[Instruction, Access](), set[Block](), [start]
        while pending:
            at = pending.pop()
            while at and at not in barriers:
                if at in accesses:
                    found[at] = accesses[at]
                if not at.next:
                    fresh = [block for block in dict.fromkeys(at.block.successors) if block not in seen]
                    seen.update(fresh)
                    pending += [block.first for block in fresh]
                at = at.next
        yield list(found.values())
