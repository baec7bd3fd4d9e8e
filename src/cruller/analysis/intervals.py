"""What the items of a group may do to memory between one barrier and the next."""

from collections.abc import Callable, Container, Hashable, Iterable

from cruller.analysis.callees import hiding_writes
from cruller.analysis.memory import Objects, is_careful, pointers_read, pointers_written
from cruller.analysis.pointers import uses_of
from cruller.ir import intrinsics
from cruller.ir.dominators import reverse_postorder
from cruller.ir.ops import Op
from cruller.ir.types import CONSTANT, GLOBAL, LOCAL
from cruller.ir.values import Function, Instruction, Value

Intervals = dict[Instruction, int]  # for each instruction, a bit for each interval that it lies in


def starts_reaching(function: Function, cuts: Container[Instruction]) -> Intervals:
    """An interval is what can run from the function's start, or from a cut, before the next cut."""
    order = reverse_postorder(function.entry)
    contents = {block: block.contents() for block in order}
    ordered_cuts = (each for block in order for each in contents[block] if each in cuts)
    bit_of = {cut: 2 << number for number, cut in enumerate(ordered_cuts)}
    entering, found = dict.fromkeys(order, 0) | {function.entry: 1}, Intervals()
    stale = set(order)
    while stale:
        for block in (each for each in order if each in stale):
            stale.remove(block)
            starts = entering[block]
            for instruction in contents[block]:
                found[instruction], starts = starts, bit_of.get(instruction, starts)
            for successor in (each for each in block.successors if starts & ~entering[each]):
                entering[successor] |= starts
                stale.add(successor)
    return found


def _between_barriers(function: Function) -> Intervals:
    """Of the accesses and the calls."""
    barriers = {call for call in function.instructions(Op.CALL) if call.callee_name == intrinsics.BARRIER}
    every = starts_reaching(function, barriers).items()
    return {each: bits for each, bits in every if each.op is Op.CALL or pointers_read(each) or pointers_written(each)}


def _by_kind(
    intervals: Intervals,
    pointers_of: Callable[[Instruction], list[Value]],
    kind_of: Callable[[Instruction, Value], Hashable],
) -> list[tuple[Instruction, Value, int]]:
    """For each kind of access, one of them, its pointer, and the intervals of them all."""
    found: dict[Hashable, tuple[Instruction, Value, int]] = {}
    for access, bits in intervals.items():
        for pointer in pointers_of(access):
            kind = kind_of(access, pointer)
            found[kind] = access, pointer, bits | (found[kind][2] if kind in found else 0)
    return list(found.values())


def _union(sets: Iterable[int]) -> int:
    total = 0
    for bits in sets:
        total |= bits
    return total


def changing_loads(function: Function, synchronises: bool, is_disjoint: bool) -> set[Instruction]:
    """The loads that may give two items of a group different values from one address.

    That takes a write between the two. Unless the kernel `synchronises` through memory, such a write is a race, and
    only those through the same pointer are looked for. With `is_disjoint`, no two arguments overlap.
    """
    objects, intervals, changing = Objects(function), _between_barriers(function), set[Instruction]()
    unwritten = {each for each in function.arguments if is_disjoint and not uses_of(each).is_written}

    def place_of(_: Instruction, pointer: Value) -> Hashable:
        return objects.root(pointer), objects.space(pointer)

    written = _by_kind(intervals, pointers_written, place_of)
    observed = _by_kind(intervals, lambda each: pointers_read(each) if is_careful(each) else [], place_of)
    others_may_write = _union(bits for _, each, bits in written + observed if objects.may_be_in(each, GLOBAL))
    hiding = hiding_writes(each for each in function.module.functions if each is not function)
    anything_is_written = _union(bits for each, bits in intervals.items() if each.callee in hiding)
    for load, own in intervals.items():
        if load.op is not Op.LOAD or "invariant.load" in load.metadata:
            continue
        address, root = load.address, objects.root(load.address)
        if is_careful(load) and objects.space(address) != LOCAL:
            changing.add(load)
        elif objects.space(address) != CONSTANT and root not in unwritten:
            near = [each for _, each, bits in written if bits & own]
            rivals = [each for each in near if synchronises or not _has_other_source(objects, each, root)]
            if (
                own & anything_is_written
                or any(objects.may_share_root(address, each) for each in rivals)
                or (synchronises and own & others_may_write and objects.may_be_in(address, GLOBAL))
            ):
                changing.add(load)
    return changing


def _has_other_source(objects: Objects, pointer: Value, root: Value | None) -> bool:
    own = objects.root(pointer)
    return bool(own and root) and own is not root


def lock_step_accesses(function: Function) -> set[Instruction]:
    """The accesses and the operations of sub-groups, in each interval in which items may pass values through
    `volatile local` memory."""
    objects, intervals = Objects(function), _between_barriers(function)

    def is_volatile(access: Instruction) -> bool:
        return is_careful(access) and not access.ordering

    def local(pointers_of: Callable[[Instruction], list[Value]]) -> list[tuple[Instruction, Value, int]]:
        # A compare-exchange is retried until it has seen the latest value, in step or not.
        return _by_kind(
            intervals,
            lambda each: [p for p in pointers_of(each) if each.op is not Op.CMPXCHG and objects.may_be_in(p, LOCAL)],
            lambda each, pointer: (objects.root(pointer), is_volatile(each)),
        )

    writes = local(pointers_written)
    in_step = _union(
        read_in & written_in
        for reader, read, read_in in local(pointers_read)
        for writer, written, written_in in writes
        if (is_volatile(reader) or is_volatile(writer)) and objects.may_share_root(read, written)
    )
    return {
        each
        for each, bits in intervals.items()
        if bits & in_step
        and (pointers_read(each) or pointers_written(each) or each.callee_name.startswith(intrinsics.SUB_GROUP_PREFIX))
    }
