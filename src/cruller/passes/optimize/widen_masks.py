"""Carries masks from block to block as wide as their lanes, for CPUs without mask registers.

    %m = phi <8 x i1> ...    =>    %wide = phi <8 x i32> ...
                                   %m = icmp slt <8 x i32> %wide, 0

Left alone, LLVM packs each into 128 bits at the end of a block, and spreads it out again in the next. It does the
same around an `and` or an `or` of masks, so those are made wide too.
"""

from cruller.ir.builder import Builder
from cruller.ir.constants import Aggregate, Constant, Integer, integer, members
from cruller.ir.dominators import reverse_postorder
from cruller.ir.ops import Op
from cruller.ir.types import I1, I32, Type, VectorType
from cruller.ir.values import Block, Function, Instruction, Value
from cruller.passes.vectorize.bundles import is_all


def _is_mask(type: Type) -> bool:
    return isinstance(type, VectorType) and type.element is I1


def _as_logic(mask: Instruction) -> tuple[Op, Value, Value] | None:
    if mask.op in (Op.AND, Op.OR, Op.XOR):
        return mask.op, mask.operands[0], mask.operands[1]
    if mask.op is Op.SELECT and _is_mask(mask.operands[0].type) and is_all(mask.operands[2], 0):
        return Op.AND, mask.operands[0], mask.operands[1]
    return None


def widen_masks(function: Function) -> None:
    masks = [each for each in function.instructions() if _is_mask(each.type)]
    users = {mask: list(mask.users) for mask in masks}
    phis = [mask for mask in masks if mask.op is Op.PHI]
    wide: dict[Value, Instruction] = {phi: Builder.before(phi).phi(phi.type.with_scalar(I32)) for phi in phis}

    def widened_result(mask: Instruction) -> Instruction:
        if mask not in wide:
            wide[mask] = Builder.after(mask).emit(Op.SEXT, mask.type.with_scalar(I32), mask)
        return wide[mask]

    def widened(mask: Value) -> Value:
        if isinstance(mask, Instruction):
            return widened_result(mask)
        assert isinstance(mask, Constant)
        lanes = [integer(I32, -each.value if isinstance(each, Integer) else 0) for each in members(mask)]
        return Aggregate(mask.type.with_scalar(I32), lanes)

    for block in reverse_postorder(function.entry):
        for mask in block.instructions():
            if _is_mask(mask.type) and (logic := _as_logic(mask)):
                op, first, second = logic[0], widened(logic[1]), widened(logic[2])
                build = Builder.after(mask)
                # A select hides poison in its second operand, and an `and` does not.
                wide[mask] = build.emit(op, first.type, first, build.freeze(second) if mask.op is Op.SELECT else second)
    for phi in phis:
        wide[phi].set_incoming([(widened(value), block) for value, block in phi.incoming])
    for mask in masks:
        near: dict[Block, Value] = {} if mask.op is Op.PHI or _as_logic(mask) else {mask.block: mask}
        for user in users[mask]:
            if user.op is not Op.PHI:
                if user.block not in near:
                    is_own = user.block is mask.block and mask.op is not Op.PHI
                    build = Builder.after(widened_result(mask)) if is_own else Builder.at_start(user.block)
                    near[user.block] = build.compare("slt", widened(mask), 0)
                user.replace_operand(mask, near[user.block])
