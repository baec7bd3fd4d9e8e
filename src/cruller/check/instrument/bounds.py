"""Lets an access happen only inside its pointer's segment. One that is skipped gives zero.

%v = load float, ptr %p    =>    if (%p.offset + 4 <= size && %p.offset % 4 == 0) %v = load float, ptr %p
                                 else @slow_path(site, segment, %p.offset)
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from cruller.check.instrument.runtime import Runtime, expect, rarely
from cruller.check.instrument.segments import Origin
from cruller.ir.builder import Builder
from cruller.ir.constants import FALSE, TRUE, Integer, integer, zero
from cruller.ir.ops import Op
from cruller.ir.types import I64
from cruller.ir.values import Instruction, Value
from cruller.opencl.checking import SegmentKind, SiteKind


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


def position_of(runtime: Runtime, build: Builder, origin: Origin) -> Value:
    """The offset from the segment's start. Only an SVM argument can point anywhere but there."""
    if any(each.kind is SegmentKind.BUFFER for each in origin.candidates):
        return build.add(origin.offset, runtime.segment_field(build, origin.segment, "start"))
    return origin.offset


def _lies_within(build: Builder, position: Value, size: Value, room: Value) -> Value:
    if isinstance(size, Integer) and isinstance(room, Integer):
        if isinstance(position, Integer):
            return TRUE if position.value + size.value <= room.value else FALSE
        return build.compare("ult", position, max(room.value + 1 - size.value, 0))
    return build.compare("ult", position, build.intrinsic("usub.sat", build.add(room, 1), size))


def _room(runtime: Runtime, build: Builder, origin: Origin, reads: bool, writes: bool) -> Value:
    if len(origin.candidates) == 1 and (segment := origin.candidates[0]).size is not None:
        return integer(I64, 0 if writes and segment.kind is SegmentKind.CONSTANT_VARIABLE else segment.size)
    names = ["readable"] * reads + ["writable"] * writes
    rooms = [runtime.segment_field(build, origin.segment, name) for name in names]
    return rooms[0] if len(rooms) == 1 else build.intrinsic("umin", *rooms)


class Reach(NamedTuple):
    """What an access, or a whole copy, asks of its pointer."""

    name: str
    origin: Origin
    size: Value
    alignment: int
    writes: bool


def check_bounds(runtime: Runtime, at: Instruction, reach: Reach, is_unset: Value) -> Value:
    """Gives whether an access may go ahead, and reports one that may not, unless its address was never set."""
    name, origin, size, alignment, writes = reach
    build, reads = Builder.before(at), not writes or at.op in (Op.ATOMICRMW, Op.CMPXCHG)
    position = position_of(runtime, build, origin)
    fits = _lies_within(build, position, size, _room(runtime, build, origin, reads, writes))
    if runtime.checks & {"bounds", "race"}:
        rest = build.and_(position, alignment - 1)
        fits = build.and_(fits, (FALSE if rest.value else TRUE) if isinstance(rest, Integer) else build.is_zero(rest))
    facts = {"access": name, "reads": reads, "writes": writes, "alignment": alignment}
    if fits is not TRUE:
        with rarely(build, build.not_(build.or_(fits, is_unset))):
            runtime.call(build, runtime.site(SiteKind.ACCESS, at, **facts), origin.segment, position, size)
    for member in origin.members if "bounds" in runtime.checks else ():
        offset = build.sub(origin.offset, member.start)
        if (inside := _lies_within(build, offset, size, integer(I64, member.size))) is not TRUE:
            with rarely(build, build.and_(fits, build.not_(build.or_(inside, is_unset)))):
                site = runtime.site(SiteKind.ACCESS, at, **facts, member=member.name, member_size=member.size)
                runtime.call(build, site, origin.segment, offset, size)
            fits = build.and_(fits, inside)
    return fits
