"""What the items of a group may do to memory between one barrier and the next."""

from collections.abc import Iterator

from cruller.analysis.memory import Objects, is_careful, pointers_read, pointers_written
from cruller.analysis.pointers import uses_of
from cruller.ir import intrinsics
from cruller.ir.ops import Op
from cruller.ir.types import CONSTANT, GLOBAL, LOCAL
from cruller.ir.values import Block, Function, Instruction, Value


def intervals(function: Function) -> Iterator[list[Instruction]]:
    """For the start and for each barrier, the instructions that can touch memory before the next barrier."""
    barriers = [call for call in function.instructions(Op.CALL) if call.callee_name == intrinsics.BARRIER]
    touching = {each for each in function.instructions() if pointers_read(each) or pointers_written(each)}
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


def relies_on_lock_step(function: Function) -> bool:
    """Whether items may pass values through `volatile local` memory, with no barrier between a write and a read."""
    objects = Objects(function)
    for interval in intervals(function):
        local = [
            each
            for each in interval
            if each.op in (Op.LOAD, Op.STORE) and not each.ordering and objects.may_be_in(each.address, LOCAL)
        ]
        loads, stores = (
            {(objects.root(each.address), is_careful(each)): each for each in local if each.op is op}.values()
            for op in (Op.LOAD, Op.STORE)
        )
        pairs = ((load, store) for load in loads for store in stores if is_careful(load) or is_careful(store))
        if any(objects.may_share_root(load.address, store.address) for load, store in pairs):
            return True
    return False
