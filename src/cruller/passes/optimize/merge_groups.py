"""Works out what an item knows of its group from its global id, so that any items can run together.

    get_local_id(0)    =>    (get_global_id(0) - get_global_offset(0)) % 4
    get_group_id(0)    =>    (get_global_id(0) - get_global_offset(0)) / 4

All groups must have the given size, and share nothing. Barriers go, so groups that have any must have one item.
"""

from collections.abc import Sequence

from cruller.ir import intrinsics
from cruller.ir.builder import Builder
from cruller.ir.constants import Integer, integer
from cruller.ir.ops import Op
from cruller.ir.types import I64
from cruller.ir.values import Module, Value
from cruller.passes.editing import calls_of


def merge_groups(module: Module, local_size: Sequence[int]) -> None:
    for barrier in calls_of(module, intrinsics.BARRIER):
        barrier.erase()
    for name in intrinsics.ABOUT_GROUPS:
        for call in calls_of(module, name):
            dimension = call.operands[0]
            assert isinstance(dimension, Integer)
            call.replace_with(_answer(Builder.before(call), name, dimension, local_size[dimension.value]))


def _answer(build: Builder, name: str, dimension: Value, size: int) -> Value:
    def query(other: str) -> Value:
        return intrinsics.call_intrinsic(build, other, I64, dimension)

    if name == intrinsics.GROUP_COUNT:
        return build.binary(Op.UDIV, query(intrinsics.GLOBAL_SIZE), size)
    if name not in (intrinsics.LOCAL_ID, intrinsics.GROUP_ID):
        return integer(I64, size)
    place = build.sub(query(intrinsics.GLOBAL_ID), query(intrinsics.GLOBAL_OFFSET))
    return build.binary(Op.UREM if name == intrinsics.LOCAL_ID else Op.UDIV, place, size)
