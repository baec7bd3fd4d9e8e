"""What the items of a group may do to memory between one barrier and the next."""

from collections.abc import Iterator

from cruller.analysis.memory import Objects, is_careful, pointers_read, pointers_written
from cruller.analysis.pointers import uses_of
from cruller.ir import intrinsics
from cruller.ir.ops import Op
from cruller.ir.types import CONSTANT, GLOBAL, LOCAL
from cruller.ir.values import Block, Function, Instruction, Value

_SUB_GROUP = intrinsics.SUB_GROUP_PREFIX


def intervals(function: Function) -> Iterator[list[Instruction]]:
    """For the start and for each barrier, the accesses and the operations of sub-groups before the next barrier."""
    barriers = [call for call in function.instructions(Op.CALL) if call.callee_name == intrinsics.BARRIER]
    touching = {each for each in function.instructions() if pointers_read(each) or pointers_written(each)}
    touching.update(call for call in function.instructions(Op.CALL) if call.callee_name.startswith(_SUB_GROUP))
    ends = set(barriers)
    for start in (function.entry.first, *(barrier.next for barrier in barriers)):
        found, seen, pending = [], set[Block](), [start]
        while pending:
            instruction = pending.pop()
            while instruction and instruction not in ends:
                if instruction in touching:
                    found.append(instruction)
                if not instruction.next:
                    fresh = [block for block in instruction.block.successors if block not in seen]
                    seen.update(fresh)
                    pending += [block.first for block in fresh]
                instruction = instruction.next
        yield found


def changing_loads(function: Function, synchronises: bool, is_disjoint: bool) -> set[Instruction]:
    """The loads that may give two items of a group different values from one address.

    That takes a write between the two. Unless the kernel `synchronises` through memory, such a write is a race, and
    only those through the same pointer are looked for. With `is_disjoint`, no two arguments overlap.
    """
    objects, changing = Objects(function), set[Instruction]()
    unwritten = {each for each in function.arguments if is_disjoint and not uses_of(each).is_written}
    for interval in intervals(function):
        written = _one_for_each_root(objects, [pointer for each in interval for pointer in pointers_written(each)])
        observed = [pointer for each in interval if is_careful(each) for pointer in pointers_read(each)]
        others_may_write = synchronises and any(objects.may_be_in(each, GLOBAL) for each in written + observed)
        for load in (each for each in interval if each.op is Op.LOAD and "invariant.load" not in each.metadata):
            address, root = load.address, objects.root(load.address)
            if is_careful(load) and objects.space(address) != LOCAL:
                changing.add(load)
            elif objects.space(address) != CONSTANT and root not in unwritten:
                rivals = [each for each in written if synchronises or not _has_other_source(objects, each, root)]
                if any(objects.may_share_root(address, each) for each in rivals) or (
                    others_may_write and objects.may_be_in(address, GLOBAL)
                ):
                    changing.add(load)
    return changing


def _one_for_each_root(objects: Objects, pointers: list[Value]) -> list[Value]:
    return list({(objects.root(each), objects.space(each)): each for each in pointers}.values())


def _has_other_source(objects: Objects, pointer: Value, root: Value | None) -> bool:
    own = objects.root(pointer)
    return bool(own and root) and own is not root


def lock_step_accesses(function: Function) -> set[Instruction]:
    """All of each interval in which items may pass values through `volatile local` memory."""
    objects, found = Objects(function), set[Instruction]()
    for interval in intervals(function):
        # A compare-exchange is retried until it has seen the latest value, in step or not.
        accesses = [each for each in interval if each.op is not Op.CMPXCHG]
        reads, writes = (
            {
                (objects.root(pointer), is_careful(each) and not each.ordering): pointer
                for each in accesses
                for pointer in pointers(each)
                if objects.may_be_in(pointer, LOCAL)
            }.items()
            for pointers in (pointers_read, pointers_written)
        )
        if any(
            (reads_volatile or writes_volatile) and objects.may_share_root(read, written)
            for (_, reads_volatile), read in reads
            for (_, writes_volatile), written in writes
        ):
            found.update(interval)
    return found
