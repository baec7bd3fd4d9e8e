"""Emulates sub-groups where items run one at a time: they meet at barriers, and exchange values through memory.

    %r = shuffle(%v, %lane)    =>    barrier; slot[item] = %v; barrier; %r = slot[first of the sub-group + %lane]
    %r = ballot(%c)            =>    barrier; slot[first] = 0; barrier; slot[first] |= %c << lane; barrier; load it

The first barrier holds back the items that have just read, and those that have taken another path.
"""

from cruller.ir import intrinsics
from cruller.ir.builder import Builder
from cruller.ir.ops import Op
from cruller.ir.types import I32, I64, VOID
from cruller.ir.values import Function, Value
from cruller.kernel.areas import Areas, start_of
from cruller.kernel.inputs import Position, argument_for
from cruller.opencl.abi import CPU_SUB_GROUP_SIZE
from cruller.passes.editing import calls_of

_LAST_LANE = CPU_SUB_GROUP_SIZE - 1


def lower_sub_groups(item: Function, areas: Areas) -> None:
    slots, own = start_of(areas.per_item(8), item), argument_for(item, Position.ITEM)

    def slot(build: Builder, lane: Value | int) -> Value:
        return build.gep(I64, slots, build.add(build.and_(own, ~_LAST_LANE), lane))

    def meet(build: Builder) -> None:
        intrinsics.call_intrinsic(build, intrinsics.SUB_GROUP_BARRIER, VOID)

    for call in calls_of(item.module, intrinsics.SUB_GROUP_SHUFFLE):
        build, (value, lane) = Builder.before(call), call.arguments
        meet(build)
        build.store(value, build.gep(I64, slots, own))
        meet(build)
        call.replace_with(build.load(call.type, slot(build, build.and_(lane, _LAST_LANE))))
    for call in calls_of(item.module, intrinsics.SUB_GROUP_BALLOT):
        build = Builder.before(call)
        meet(build)
        build.store(build.and_(own, 0), slot(build, 0))
        meet(build)
        bit = build.binary(Op.SHL, build.resize(call.operands[0], I32), build.and_(own, _LAST_LANE))
        build.store(build.or_(build.load(I32, slot(build, 0)), bit), slot(build, 0))
        meet(build)
        call.replace_with(build.load(I32, slot(build, 0)))
