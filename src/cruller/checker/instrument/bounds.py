"""Lets an access happen only inside its pointer's segment. One that is skipped gives zero.

%v = load float, ptr %p    =>    if (%p.offset + 4 <= size && %p.offset % 4 == 0) %v = load float, ptr %p
                                 else @slow_path(site, segment, %p.offset)
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from cruller.analysis.ranges import Ranges
from cruller.checker.instrument.runtime import Runtime, expect, rarely
from cruller.checker.instrument.segments import Origin
from cruller.ir.builder import Builder
from cruller.ir.constants import FALSE, TRUE, Integer, integer, zero
from cruller.ir.ops import Op
from cruller.ir.types import I64
from cruller.ir.values import Instruction, Value
from cruller.opencl.checking import Check, Extent, SegmentKind, SiteKind
from cruller.records import replace

_MOST_DEPTH = 6


@contextmanager
def guarded(build: Builder, condition: Value) -> Iterator[dict[Instruction, Value]]:
    """Each stand-in that is entered gets its value from inside the guard, or else zero."""
    results: dict[Instruction, Value] = {}
    if condition is TRUE:
        yield results
        merged = results
    else:
        with build.if_then(condition) as head:
            expect(head, True)
            yield results
            last = build.block
        merged = {key: build.phi(v.type, (v, last), (zero(v.type), head)) for key, v in results.items()}
    for placeholder, value in merged.items():
        placeholder.set_operand(0, value)


def _is_placed_by_launch(origin: Origin) -> bool:
    return any(each.kind is SegmentKind.BUFFER for each in origin.candidates) and not _extent(origin)


def _extent(origin: Origin) -> Extent | None:
    return origin.candidates[0].extent if len(origin.candidates) == 1 else None


def position_of(runtime: Runtime, build: Builder, origin: Origin) -> Value:
    """The offset from the segment's start. Only an SVM argument can point anywhere but there."""
    if _is_placed_by_launch(origin):
        return build.add(origin.offset, runtime.segment_field(build, origin.segment, "start"))
    return origin.offset


def _skew(runtime: Runtime, build: Builder, origin: Origin) -> Value:
    if _is_placed_by_launch(origin):
        return runtime.segment_field(build, origin.segment, "skew")
    return integer(I64, extent.skew if (extent := _extent(origin)) else 0)


def _lies_within(build: Builder, position: Value, size: Value, room: Value) -> Value:
    if isinstance(size, Integer) and isinstance(room, Integer):
        if isinstance(position, Integer):
            return TRUE if position.value + size.value <= room.value else FALSE
        return build.compare("ult", position, max(room.value + 1 - size.value, 0))
    return build.compare("ult", position, build.intrinsic("usub.sat", build.add(room, 1), size))


def _room(runtime: Runtime, build: Builder, origin: Origin, reads: bool, writes: bool) -> Value:
    if len(origin.candidates) == 1 and (known := origin.candidates[0].room(reads, writes)) is not None:
        return integer(I64, known)
    names = ["readable"] * reads + ["writable"] * writes
    rooms = [runtime.segment_field(build, origin.segment, name) for name in names]
    return rooms[0] if len(rooms) == 1 else build.intrinsic("umin", *rooms)


def _low_bits(position: Value, alignment: int) -> Value:
    """The position, or 0 where it is seen to be aligned."""

    def is_multiple(value: Value, depth: int) -> bool:
        if isinstance(value, Integer):
            return not value.value % alignment
        if not isinstance(value, Instruction) or value.op not in (Op.ADD, Op.MUL) or not depth:
            return False
        return (all if value.op is Op.ADD else any)(is_multiple(each, depth - 1) for each in reversed(value.operands))

    return zero(I64) if is_multiple(position, _MOST_DEPTH) else position


class Reach(NamedTuple):
    """What an access, or a whole copy, asks of its pointer."""

    name: str
    origin: Origin
    size: Value
    alignment: int
    reads: bool
    writes: bool
    is_inside: bool = False  # by a proof


def proved(reach: Reach, ranges: Ranges, at: Instruction) -> Reach:
    """Without the tests that every launch of this variant passes. It must come before any guard is built."""
    origin, place = reach.origin, ranges.place(at.block)

    def fits(offset: Value, room: int | None) -> bool:
        start, size = ranges.at(offset, place), ranges.at(reach.size, place)
        if not start or not size:
            return True
        return room is not None and min(start.low, size.low) >= 0 and start.high + size.high <= room

    rooms = [each.room(reach.reads, reach.writes) for each in origin.candidates]
    members = tuple(each for each in origin.members if not fits(each.within, each.size))
    return reach._replace(origin=replace(origin, members=members), is_inside=all(fits(origin.offset, r) for r in rooms))


def check_bounds(runtime: Runtime, at: Instruction, reach: Reach, is_unset: Value) -> Value:
    """Gives whether an access may go ahead, and reports one that may not, unless its address was never set."""
    name, origin, size, alignment, reads, writes, is_inside = reach
    build = Builder.before(at)
    position = position_of(runtime, build, origin)
    fits = TRUE if is_inside else _lies_within(build, position, size, _room(runtime, build, origin, reads, writes))
    if runtime.checks & (Check.BOUNDS | Check.RACE):
        rest = build.and_(build.add(_low_bits(position, alignment), _skew(runtime, build, origin)), alignment - 1)
        fits = build.and_(fits, (FALSE if rest.value else TRUE) if isinstance(rest, Integer) else build.is_zero(rest))
    facts = {"access": name, "reads": reads, "writes": writes, "alignment": alignment}
    if fits is not TRUE:
        with rarely(build, build.not_(build.or_(fits, is_unset))):
            runtime.call(build, runtime.site(SiteKind.ACCESS, at, **facts), origin.segment, position, size)
    for member in origin.members if Check.BOUNDS in runtime.checks else ():
        offset = member.within
        if (inside := _lies_within(build, offset, size, integer(I64, member.size))) is not TRUE:
            with rarely(build, build.and_(fits, build.not_(build.or_(inside, is_unset)))):
                array = {"member": member.name, "member_size": member.size, "row_length": member.row_length}
                site = runtime.site(SiteKind.ACCESS, at, **facts, **array)
                runtime.call(build, site, origin.segment, offset, size)
            fits = build.and_(fits, inside)
    return fits
