"""Narrows the loops over a group's items to those that may pass a region's guards. The guards themselves stay."""

from collections.abc import Sequence
from typing import NamedTuple

from cruller.analysis.guards import Guard
from cruller.ir.builder import Builder
from cruller.ir.constants import Integer, integer
from cruller.ir.ops import Op
from cruller.ir.types import I64
from cruller.ir.values import Function, Instruction, Value
from cruller.targets.cpu.emit.group_function import Group

_ZERO = integer(I64, 0)


class Span(NamedTuple):
    """Of local ids along one dimension. The item at `start` exists, and runs even if `stop` is no greater."""

    start: Value
    stop: Value


def spans_of(
    build: Builder, group: Group, region: Function, guards: Sequence[Guard], steps: Sequence[int]
) -> list[Span]:
    """In the order of the group's sizes. Each starts at a multiple of its step."""
    spans = []
    for place, (dimension, size, step) in enumerate(zip(group.order, group.sizes, steps, strict=True)):
        span = Span(_ZERO, size)
        is_one_step = isinstance(size, Integer) and size.value <= step
        for guard in (each for each in guards if each.dimension == dimension and not is_one_step):
            last = build.sub(size, 1)
            ids = [last if at == place else _ZERO for at in range(len(steps))]
            first_item, last_item = (_Item(build, group, region, each) for each in ([_ZERO] * len(steps), ids))
            span = _narrowed(build, span, guard, first_item, last_item, last)
        if span.start is not _ZERO:
            span = Span(build.sub(span.start, build.binary(Op.UREM, span.start, step)), span.stop)
        spans.append(span)
    return spans


class _Item:
    """Computes a region's values for the item with these local ids."""

    def __init__(self, build: Builder, group: Group, region: Function, ids: Sequence[Value]) -> None:
        self.build = build
        given = zip(region.arguments, group.arguments(build, region, ids), strict=True)
        self.twins: dict[Value, Value] = {argument: value for argument, value in given if value}

    def __getitem__(self, value: Value) -> Value:
        if isinstance(value, Instruction) and value not in self.twins:
            twin = self.build.insert(value.copy([self[each] for each in value.operands]))
            if "disjoint" in twin.flags:
                twin.op = Op.ADD
            twin.flags = ()
            self.twins[value] = self.build.freeze(twin)
        return self.twins.get(value, value)


def _narrowed(build: Builder, span: Span, guard: Guard, first: _Item, last: _Item, last_id: Value) -> Span:
    predicate = guard.predicate
    sign = "s" if predicate[0] == "s" else "u"
    low, high, bound = first[guard.value], last[guard.value], first[guard.bound]
    has_no_wrap = build.and_(
        build.compare(f"{sign}le", low, high), build.compare("eq", build.resize(build.sub(high, low), I64), last_id)
    )
    clamped = build.intrinsic(f"{sign}min", build.intrinsic(f"{sign}max", bound, low), high)
    meeting = build.resize(build.sub(clamped, low), I64)  # the id at which the value is nearest to the bound
    start, stop = span
    if predicate[1] != "l":
        start = build.intrinsic("umax", start, build.select(has_no_wrap, meeting, 0))
    if predicate[1] != "g":
        is_left_out = build.compare(f"{sign}le", bound, high) if predicate[1:] == "lt" else None
        end = build.add(meeting, build.resize(build.not_(is_left_out), I64) if is_left_out else 1)
        stop = build.select(has_no_wrap, build.intrinsic("umin", stop, end), stop)
    return Span(start, stop)
