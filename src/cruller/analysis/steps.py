"""How integers move from one iteration of a loop to the next."""

from cruller.analysis.loops import Loop
from cruller.analysis.shapes import linear_terms
from cruller.ir.constants import Integer
from cruller.ir.ops import Op
from cruller.ir.values import Instruction, Value

_MOST_DEPTH = 8


def step_of(value: Value, loop: Loop, depth: int = _MOST_DEPTH) -> int | None:
    """What a value gains in each iteration, if that is a constant."""
    if not isinstance(value, Instruction) or value.block not in loop:
        return 0
    if value.op is Op.PHI and value.block is loop.header:
        following = value.value_from(loop.latches[0])
        if isinstance(following, Instruction) and following.op is Op.ADD and following.operands[0] is value:
            return following.operands[1].signed if isinstance(following.operands[1], Integer) else None
    terms = linear_terms(value) if depth else None
    steps = [(step_of(term, loop, depth - 1), factor) for term, factor in terms or ()]
    return (
        sum(step * factor for step, factor in steps if step) if terms and all(s is not None for s, _ in steps) else None
    )
