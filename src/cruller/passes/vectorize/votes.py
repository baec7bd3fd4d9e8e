"""Operations between items. A kernel that has sub-groups runs one as one vector."""

from functools import reduce

from cruller.analysis.shapes import VARYING, Shape
from cruller.ir import intrinsics
from cruller.ir.ops import Op
from cruller.ir.types import I64, IntType
from cruller.ir.values import Instruction, Value
from cruller.passes.vectorize.bundles import Bundle, Bundles, is_all, uniform
from cruller.passes.vectorize.masks import Mask, all_of, bits, both, mask_shape
from cruller.passes.vectorize.shuffles import permute

_SMALL = 1 << 20  # a stride at which a tile spans far less than 32 bits


def is_vote(call: Instruction) -> bool:
    return call.callee_name.startswith((intrinsics.SUB_GROUP_PREFIX, intrinsics.ALL_ITEMS, intrinsics.FIRST_ITEM))


def vote(bundles: Bundles, call: Instruction, shape: Shape, mask: Mask) -> list[Bundle]:
    build, name = bundles.build, call.callee_name
    if name in (intrinsics.SUB_GROUP_BARRIER, intrinsics.SUB_GROUP_JOIN):
        return []
    if name == intrinsics.ALL_ITEMS:
        return [uniform(_holds_for_all(bundles, call.operands[0], mask))]
    value = bundles[call.operands[0]]
    if name.startswith(intrinsics.FIRST_ITEM):
        return [uniform(bundles.first(value, 0, 0))]
    if name == intrinsics.SUB_GROUP_BALLOT:
        return [uniform(build.resize(bits(build, both(build, mask.of(0, 0), bundles.part(value, 0, 0))), I64))]
    if value.shape[0] == 0:
        return [value]
    lanes = bundles.part(bundles[call.operands[1]], 0, 0 if shape[0] is None else None)
    vector, lanes = build.freeze(bundles.part(value, 0, 0)), build.and_(build.freeze(lanes), bundles.tile.width - 1)
    return [
        Bundle(VARYING, [permute(build, vector, lanes)]) if shape[0] is None else uniform(build.extract(vector, lanes))
    ]


def _holds_for_all(bundles: Bundles, condition: Value, mask: Mask) -> Value:
    """It may be false although the condition holds."""
    build, bundle = bundles.build, bundles[condition]
    if isinstance(condition, Instruction) and mask.is_full:
        if condition.op is Op.AND:
            return build.and_(*(_holds_for_all(bundles, operand, mask) for operand in condition.operands))
        if condition.op is Op.ICMP and (answer := _holds_at_both_ends(bundles, condition)):
            return answer
    shape, parts = mask_shape(bundle.shape), []
    for row, column in bundles.tile.parts(shape):
        part, on = build.freeze(bundles.part(bundle, row, column)), mask.serving(shape, row, column)
        parts.append(part if is_all(on, 1) else build.or_(part, build.not_(on)))
    return all_of(build, reduce(build.and_, parts))


def _holds_at_both_ends(bundles: Bundles, comparison: Instruction) -> Value | None:
    """Compares a bound with a value that grows evenly over the tile, by its least and its greatest."""
    build, tile, predicate = bundles.build, bundles.tile, comparison.predicate
    operands = [bundles[operand] for operand in comparison.operands]
    moving = [at for at, operand in enumerate(operands) if operand.shape != (0, 0)]
    if len(moving) != 1 or predicate == "eq" or not isinstance(type := operands[0].type, IntType) or type.bits < 32:
        return None
    value, bound = operands[moving[0]], operands[1 - moving[0]].values[0]
    across, down = value.shape
    if across is None or down is None or max(abs(across), abs(down)) > _SMALL:
        return None
    reaches = (across * (tile.span - 1), down * (tile.rows - 1))
    least = bundles.shifted(build.freeze(value.values[0]), sum(min(reach, 0) for reach in reaches))
    extent = sum(map(abs, reaches))
    if predicate == "ne":
        return build.compare("ugt", build.sub(build.freeze(bound), least), extent)
    ends, bound = [least, build.add(least, extent)], build.freeze(bound)
    tests = [build.compare(predicate, *((bound, end) if moving[0] else (end, bound))) for end in ends]
    return reduce(build.and_, [build.compare(f"{predicate[0]}le", *ends), *tests])
