"""Emulates sub-groups where items run one at a time: they meet at barriers, and exchange values through memory.

    %r = shuffle(%v, %lane)    =>    barrier; slot[item] = %v; barrier; %r = slot[first of the sub-group + %lane]
    %r = ballot(%c)            =>    barrier; slot[first] = 0; barrier; slot[first] |= %c << lane; barrier; load it

The first barrier holds back the items that have just read, and those that have taken another path. One at the end of
an iteration keeps an item that skips an operation from meeting, in its next iteration, those that did not.
"""

from cruller.analysis.loops import Loops
from cruller.ir import intrinsics
from cruller.ir.builder import Builder
from cruller.ir.constants import zero
from cruller.ir.ops import Op
from cruller.ir.types import I64, VOID
from cruller.ir.values import Block, Function, Value
from cruller.kernel.areas import Areas, start_of
from cruller.kernel.inputs import Position, argument_for
from cruller.passes.editing import calls_of


def lower_sub_groups(item: Function, areas: Areas, size: int) -> None:
    last_lane = size - 1
    slots, own = start_of(areas.per_item(8), item), argument_for(item, Position.ITEM)

    def slot(build: Builder, lane: Value | int) -> Value:
        return build.gep(I64, slots, build.add(build.and_(own, ~last_lane), lane))

    def meet(build: Builder) -> None:
        intrinsics.call_intrinsic(build, intrinsics.SUB_GROUP_BARRIER, VOID)

    for call in calls_of(item.module, intrinsics.SUB_GROUP_JOIN):
        call.erase()
    for latch in _latches_reached_early(item):
        meet(Builder.before(latch.terminator))
    for call in calls_of(item.module, intrinsics.SUB_GROUP_SHUFFLE):
        build, (value, lane) = Builder.before(call), call.arguments
        meet(build)
        build.store(value, build.gep(I64, slots, own))
        meet(build)
        call.replace_with(build.load(call.type, slot(build, build.and_(lane, last_lane))))
    for call in calls_of(item.module, intrinsics.SUB_GROUP_BALLOT):
        build = Builder.before(call)
        meet(build)
        build.store(zero(I64), slot(build, 0))
        meet(build)
        bit = build.binary(Op.SHL, build.resize(call.operands[0], I64), build.resize(build.and_(own, last_lane), I64))
        build.store(build.or_(build.load(I64, slot(build, 0)), bit), slot(build, 0))
        meet(build)
        call.replace_with(build.load(I64, slot(build, 0)))


def _latches_reached_early(item: Function) -> list[Block]:
    """Of the loops in which some items may pass a shuffle or a ballot more often than others."""
    loops, latches = Loops(item), dict[Block, None]()
    for name in (intrinsics.SUB_GROUP_SHUFFLE, intrinsics.SUB_GROUP_BALLOT):
        for block in (call.block for call in calls_of(item.module, name)):
            for loop in loops.around(block):
                latch = loop.latches[0]
                if loop is not loops.innermost[block] or not loops.dominators.dominates(block, latch):
                    latches[latch] = None
    return list(latches)
