"""How integers move from one iteration of a loop to the next."""

from cruller.analysis.evaluation import OPPOSITE
from cruller.analysis.loops import Loop
from cruller.analysis.shapes import linear_terms
from cruller.ir.constants import Integer
from cruller.ir.ops import Op
from cruller.ir.values import Instruction, Value

_MOST_DEPTH = 8


def iterations_of(loop: Loop) -> int | None:
    """The most that it makes, where its latch compares a counter with a constant. The counter is taken not to wrap."""
    branch = loop.latches[0].terminator
    test = branch.operands[0]
    if not (isinstance(test, Instruction) and test.op is Op.ICMP and isinstance(bound := test.operands[1], Integer)):
        return None
    goes_on = test.predicate if branch.block.successors[0] is loop.header else OPPOSITE[test.predicate]
    for phi in loop.header.phis:
        start, following = phi.value_from(loop.way_in.block), phi.value_from(branch.block)
        if isinstance(start, Integer) and test.operands[0] in (phi, following) and (step := step_of(phi, loop)):
            first = start.signed + step * (test.operands[0] is following)  # that is tested
            if goes_on == "ne" or goes_on[1] == ("l" if step > 0 else "g"):
                end = bound.signed + (1 if step > 0 else -1) * (goes_on[1:] in ("le", "ge"))
                return 1 + max(0, -((first - end) // step))
    return None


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
