"""Decides which region runs next, and for which items, where the items of a group may be at different places.

Each item notes the number of the region that it is to run. Regions are numbered in the order of `Cut`, and within
one kind in the order of the code. The lowest number runs next, so that items meet again as soon as they can.

An item that yields may be waiting for any other, so then regions take turns instead: the next higher number runs, and
barriers of the whole group come only when nothing else is left. An item still stays at a barrier of its sub-group, or
at a mark of lock-step, for as long as one of its neighbours is behind.
"""

from collections.abc import Sequence
from enum import IntEnum

from cruller.ir import intrinsics
from cruller.ir.builder import Builder
from cruller.ir.constants import integer
from cruller.ir.ops import Op
from cruller.ir.types import I1, I32, POINTER
from cruller.ir.values import Value
from cruller.kernel.areas import Areas, start_of
from cruller.kernel.inputs import Area, Outcome, Position, argument_for
from cruller.opencl.abi import LOCK_STEP_ITEMS

LAP = 1 << 24  # added to the number of a region that must wait for the next round
NO_REGION = 2 * LAP - 1
_WORD = I32.size


class Cut(IntEnum):
    """Where a region starts."""

    START = 0
    YIELD = 1
    LOCK_STEP = 2
    SUB_GROUP_BARRIER = 3
    BARRIER = 4

    @property
    def rank(self) -> int:
        """Marks of lock-step and barriers of sub-groups are numbered together."""
        return Cut.LOCK_STEP if self is Cut.SUB_GROUP_BARRIER else self


CUTS = {
    intrinsics.YIELD: Cut.YIELD,
    intrinsics.LOCK_STEP: Cut.LOCK_STEP,
    intrinsics.SUB_GROUP_BARRIER: Cut.SUB_GROUP_BARRIER,
    intrinsics.BARRIER: Cut.BARRIER,
}


class Turns:
    """`cuts` has each region's start.

    Where there are yields beside marks of lock-step or barriers of sub-groups, all must run one item at a time.
    """

    def __init__(self, areas: Areas, cuts: Sequence[Cut], sub_group_size: int) -> None:
        self._neighbours = {Cut.LOCK_STEP: LOCK_STEP_ITEMS, Cut.SUB_GROUP_BARRIER: sub_group_size}
        self._cuts, self._take_turns = cuts, Cut.YIELD in cuts
        self._first_barrier = sum(cut is not Cut.BARRIER for cut in cuts)
        self._awaited = areas.per_item(_WORD)
        # The first of each run of neighbours holds their lowest number: before this region, and so far after it.
        self._lowest = {
            kind: (areas.per_item(_WORD), areas.per_item(_WORD))
            for kind in self._neighbours
            if self._take_turns and kind in cuts
        }

    def skip_others(self, build: Builder, region: int) -> None:
        """Starts a region: it returns at once for an item whose turn this is not."""
        for kind, (before, after) in self._lowest.items():
            with build.if_then(
                build.is_zero(build.and_(argument_for(build.function, Position.ITEM), self._neighbours[kind] - 1))
            ):
                build.store(build.load(I32, _own(build, after)), _own(build, before))
                build.store(integer(I32, NO_REGION), _own(build, after))
        if not region:
            return
        awaited, kind = build.load(I32, _own(build, self._awaited)), self._cuts[region]
        stays = build.compare("ne", build.binary(Op.LSHR, awaited, 1), region)
        if kind in self._lowest:
            lowest = build.load(I32, _of_neighbours(build, self._lowest[kind][0], self._neighbours[kind]))
            stays = build.or_(stays, build.compare("ne", lowest, region))
        with build.if_then(stays):
            self._propose(build, region, build.binary(Op.LSHR, awaited, 1), build.cast(Op.TRUNC, awaited, I1))
            build.ret()

    def name_next(self, build: Builder, region: int, following: int) -> None:
        """Ends a region for an item. The number after the last region's stands for the end."""
        is_mark = following < len(self._cuts) and self._cuts[following] is Cut.LOCK_STEP
        build.store(integer(I32, following << 1 | is_mark), _own(build, self._awaited))
        self._propose(build, region, integer(I32, following), integer(I1, is_mark))

    def _propose(self, build: Builder, region: int, number: Value, is_mark: Value) -> None:
        for kind, (_, after) in self._lowest.items():
            # Those who wait drop out of step, as the one that they wait for may be a neighbour.
            counted = build.select(is_mark, number, NO_REGION) if kind is Cut.LOCK_STEP else number
            address = _of_neighbours(build, after, self._neighbours[kind])
            build.store(build.intrinsic("umin", build.load(I32, address), counted), address)
        if self._take_turns:
            is_ahead = build.and_(
                build.compare("ugt", number, region), build.compare("ult", number, self._first_barrier)
            )
            number = build.select(is_ahead, number, build.add(number, LAP))
        build.atomic("umin", argument_for(build.function, Outcome.NEXT, POINTER), number, intrinsics.UNSHARED)


def _own(build: Builder, area: Area) -> Value:
    return build.gep(I32, start_of(area, build.function), argument_for(build.function, Position.ITEM))


def _of_neighbours(build: Builder, area: Area, count: int) -> Value:
    return build.gep(
        I32, start_of(area, build.function), build.and_(argument_for(build.function, Position.ITEM), -count)
    )
