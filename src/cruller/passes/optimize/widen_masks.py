"""Carries masks from block to block as wide as their lanes, for CPUs without mask registers.

    %m = phi <8 x i1> ...    =>    %wide = phi <8 x i32> ...
                                   %m = icmp slt <8 x i32> %wide, 0

Left alone, LLVM packs each into 128 bits at the end of a block, and spreads it out again in the next.
"""

from cruller.ir.builder import Builder
from cruller.ir.constants import Aggregate, Constant, Integer, integer, members
from cruller.ir.ops import Op
from cruller.ir.types import I1, I32, Type, VectorType
from cruller.ir.values import Block, Function, Instruction, Value


def _is_mask(type: Type) -> bool:
    return isinstance(type, VectorType) and type.element is I1


def widen_masks(function: Function) -> None:
    masks = [each for each in function.instructions() if _is_mask(each.type)]
    users = {mask: list(mask.users) for mask in masks}
    phis = [mask for mask in masks if mask.op is Op.PHI]
    wide: dict[Value, Instruction] = {phi: Builder.before(phi).phi(phi.type.with_scalar(I32)) for phi in phis}

    def widened(mask: Value) -> Value:
        type = mask.type.with_scalar(I32)
        if isinstance(mask, Constant):
            return Aggregate(type, [integer(I32, -m.value if isinstance(m, Integer) else 0) for m in members(mask)])
        assert isinstance(mask, Instruction)
        if mask not in wide:
            wide[mask] = Builder.after(mask).emit(Op.SEXT, type, mask)
        return wide[mask]

    for phi in phis:
        wide[phi].set_incoming([(widened(value), block) for value, block in phi.incoming])
    for mask in masks:
        near: dict[Block, Value] = {} if mask.op is Op.PHI else {mask.block: mask}
        for user in users[mask]:
            if user.op is not Op.PHI:
                if user.block not in near:
                    near[user.block] = Builder.at_start(user.block).compare("slt", widened(mask), 0)
                user.replace_operand(mask, near[user.block])
