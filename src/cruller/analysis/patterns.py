"""Guesses how an index differs from lane to lane, by working it out for two neighbouring vectors."""

from cruller.analysis.evaluation import evaluate, operation_name
from cruller.analysis.shapes import Shapes, wrap
from cruller.ir.constants import Integer
from cruller.ir.ops import Op
from cruller.ir.types import bit_width
from cruller.ir.values import Instruction, Value

_ROUND = 1 << 12  # stands for lane 0 of any value that is not worked out
_MOST_DEPTH = 12


def guess_pattern(index: Value, shapes: Shapes, width: int) -> list[int] | None:
    """Each lane's distance from lane 0. None unless both vectors agree."""
    known: dict[Value, list[int] | None] = {}

    def lanes(value: Value, depth: int) -> list[int] | None:
        if isinstance(value, Integer):
            return [value.value] * 2 * width
        if value not in known:
            known[value] = work_out(value, depth)
        return known[value]

    def work_out(value: Value, depth: int) -> list[int] | None:
        stride = shapes[value][0]
        if stride != 0 and isinstance(value, Instruction) and depth and (name := operation_name(value)):
            operands = value.arguments if value.op is Op.CALL else value.operands
            columns = [found for operand in operands if (found := lanes(operand, depth - 1))]
            if len(columns) == len(operands):
                return [evaluate(name, operands[0].type, value.type, list(row)) for row in zip(*columns, strict=True)]
        if stride is None:
            return None
        return [(_ROUND + lane * stride) % (1 << bit_width(value.type)) for lane in range(2 * width)]

    both = lanes(index, _MOST_DEPTH)
    if not both:
        return None
    first, second = ([wrap(each - both[start], 32) for each in both[start : start + width]] for start in (0, width))
    return first if first == second else None
