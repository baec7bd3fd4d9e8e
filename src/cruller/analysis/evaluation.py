"""Works out integer instructions for given operands."""

import operator
from collections.abc import Callable

from cruller.analysis.calls import intrinsic_name
from cruller.analysis.shapes import wrap
from cruller.ir.ops import Op
from cruller.ir.types import bit_width
from cruller.ir.values import Instruction

_ON_UNSIGNED: dict[str, Callable[..., int]] = {
    **{"add": operator.add, "sub": operator.sub, "mul": operator.mul, "and": operator.and_, "or": operator.or_},
    **{"xor": operator.xor, "shl": lambda x, by: x << (by & 63), "lshr": operator.rshift, "umin": min, "umax": max},
    **{"zext": int, "trunc": int, "freeze": int, "eq": operator.eq, "ne": operator.ne},
    **{"ult": operator.lt, "ule": operator.le, "ugt": operator.gt, "uge": operator.ge},
    "select": lambda condition, first, second: first if condition else second,
}
_ON_SIGNED: dict[str, Callable[..., int]] = {
    **{"sext": int, "ashr": lambda x, by: x >> (by & 63), "smin": min, "smax": max},
    **{"slt": operator.lt, "sle": operator.le, "sgt": operator.gt, "sge": operator.ge},
}


def operation_name(instruction: Instruction) -> str:
    """Empty unless `evaluate` knows it."""
    name = intrinsic_name(instruction) if instruction.op is Op.CALL else instruction.predicate or instruction.op
    return name if instruction.op is not Op.FCMP and (name in _ON_UNSIGNED or name in _ON_SIGNED) else ""


def evaluate(instruction: Instruction, operands: list[int]) -> int:
    """Operands and result are unsigned."""
    name = operation_name(instruction)
    if name in _ON_SIGNED:
        result = _ON_SIGNED[name](*(wrap(each, bit_width(instruction.operands[0].type)) for each in operands))
    else:
        result = _ON_UNSIGNED[name](*operands)
    return result & (1 << bit_width(instruction.type)) - 1
