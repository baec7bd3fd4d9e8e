"""Works out integer instructions for given operands."""

import operator
from collections.abc import Callable

from cruller.analysis.calls import intrinsic_name
from cruller.analysis.shapes import wrap
from cruller.ir.ops import Op
from cruller.ir.types import Type, bit_width
from cruller.ir.values import Instruction

_PAIRS = (("eq", "ne"), ("slt", "sge"), ("sle", "sgt"), ("ult", "uge"), ("ule", "ugt"))
OPPOSITE = dict(_PAIRS) | {second: first for first, second in _PAIRS}


def _quotient(x: int, by: int) -> int:
    return abs(x) // abs(by or 1) * (-1 if (x < 0) != (by < 0) else 1)


_Rule = Callable[..., int]
_COMPARISONS: dict[str, _Rule] = {"lt": operator.lt, "le": operator.le, "gt": operator.gt, "ge": operator.ge}
_ORDERED: dict[str, _Rule] = _COMPARISONS | {"min": min, "max": max}
_ON_UNSIGNED: dict[str, _Rule] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "shl": lambda x, by: x << (by & 63),
    "lshr": operator.rshift,
    "udiv": lambda x, by: x // (by or 1),
    "urem": lambda x, by: x % (by or 1),
    "eq": operator.eq,
    "ne": operator.ne,
    "select": lambda condition, first, second: first if condition else second,
    **dict.fromkeys(("zext", "trunc", "freeze"), int),
    **{f"u{name}": rule for name, rule in _ORDERED.items()},
}
_ON_SIGNED: dict[str, _Rule] = {
    "sext": int,
    "sdiv": lambda x, by: _quotient(x, by),
    "srem": lambda x, by: x - _quotient(x, by) * by,
    "ashr": lambda x, by: x >> (by & 63),
    **{f"s{name}": rule for name, rule in _ORDERED.items()},
}


def operation_name(instruction: Instruction) -> str:
    """Empty unless `evaluate` knows it."""
    op = instruction.op
    name = intrinsic_name(instruction) if op is Op.CALL else instruction.predicate if op is Op.ICMP else op
    return name if name in _ON_UNSIGNED or name in _ON_SIGNED else ""


def evaluate(name: str, first_type: Type, result_type: Type, operands: list[int]) -> int:
    """Operands and result are unsigned."""
    if name in _ON_SIGNED:
        result = _ON_SIGNED[name](*(wrap(each, bit_width(first_type)) for each in operands))
    else:
        result = _ON_UNSIGNED[name](*operands)
    return result & (1 << bit_width(result_type)) - 1
