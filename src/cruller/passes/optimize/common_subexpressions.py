"""Computes once what two instructions compute alike, where the first dominates the second."""

from cruller.analysis.loops import Loops
from cruller.ir.constants import Constant
from cruller.ir.ops import BINARY, CASTS, Op
from cruller.ir.values import Block, Function, Instruction, Value

_COMMUTATIVE = (Op.ADD, Op.MUL)


def _reaches(value: Value, block: Block, loops: Loops) -> bool:
    """Without leaving a loop, which takes a phi."""
    loop = loops.innermost.get(value.block) if isinstance(value, Instruction) else None
    return not loop or block in loop


def share_subexpressions(function: Function) -> bool:
    """Whether it found any."""
    loops, has_changed = Loops(function), False
    earlier: dict[tuple[object, ...], Instruction] = {}
    for block in loops.dominators.order:
        for phi in block.phis:
            # It would count as varying where work-items come different ways.
            if len(set(phi.operands)) == 1 and _reaches(phi.operands[0], block, loops):
                phi.replace_with(phi.operands[0])
                has_changed = True
        for instruction in block.instructions(Op.GEP, *BINARY, *CASTS):
            operands = (each.text or each if isinstance(each, Constant) else each for each in instruction.operands)
            key = (
                instruction.op,
                instruction.type,
                instruction.element_type,
                frozenset(operands) if instruction.op in _COMMUTATIVE else tuple(operands),
            )
            first = earlier.get(key)
            if first and loops.dominators.dominates(first.block, block) and _reaches(first, block, loops):
                first.flags = tuple(flag for flag in first.flags if flag in instruction.flags)
                instruction.replace_with(first)
                has_changed = True
            else:
                earlier[key] = instruction
    return has_changed
