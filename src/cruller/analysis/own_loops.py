"""Whether the iterations of a work-item's own loop could run in vectors. It is a guess: LLVM has the last word."""

from cruller.analysis.calls import is_elementwise
from cruller.analysis.loops import Loop
from cruller.analysis.shapes import gep_terms, is_plain, linear_terms
from cruller.analysis.steps import step_of
from cruller.ir.ops import ATOMICS, Op
from cruller.ir.types import IntType, NumberType
from cruller.ir.values import Instruction, Value

_MOST_DEPTH = 10


def widest_element(loop: Loop) -> int:
    """The bytes of the widest that it moves, or 0 if it would not run in vectors."""
    if loop.children or [block for block, _ in loop.exits] != loop.latches:
        return 0
    contents = [each for block in loop.blocks for each in block.contents()]
    if not all(isinstance(phi.type, IntType) or byte_step(phi, loop) for phi in loop.header.phis):
        return 0
    if any(each.op in ATOMICS or (each.op is Op.CALL and not is_elementwise(each)) for each in contents):
        return 0
    accesses = [each for each in contents if each.op in (Op.LOAD, Op.STORE)]
    if not all(_walks_along(each, loop) for each in accesses) or not _is_counted(loop):
        return 0
    return max((each.accessed_type.size for each in accesses), default=0)


def _is_counted(loop: Loop) -> bool:
    """Its end is known at its start, and its other integers only sum up."""
    test = loop.latches[0].terminator.operands[0]
    if not isinstance(test, Instruction) or test.op is not Op.ICMP:
        return False
    if any(byte_step(each, loop) is None for each in test.operands):
        return False
    sums = (phi for phi in loop.header.phis if byte_step(phi, loop) is None)
    return all(len(phi.users) == 1 and next(iter(phi.users)).op in (Op.ADD, Op.OR, Op.XOR) for phi in sums)


def _walks_along(access: Instruction, loop: Loop) -> bool:
    step, type = byte_step(access.address, loop), access.accessed_type
    if step is None or not is_plain(access) or not isinstance(type, NumberType):
        return False
    return abs(step) == type.size or (not step and access.op is Op.LOAD)


def byte_step(value: Value, loop: Loop, depth: int = _MOST_DEPTH) -> int | None:
    """What an address or an index gains in each iteration, if that is a constant while nothing wraps."""
    if not isinstance(value, Instruction) or value.block not in loop:
        return 0
    if value.op is Op.PHI:
        following = value.value_from(loop.latches[0]) if value.block is loop.header else None
        if isinstance(following, Instruction) and following.op is Op.GEP and following.operands[0] is value:
            indices, constant = gep_terms(following)
            return None if indices else constant
        return step_of(value, loop)
    if value.op is Op.GEP:
        terms: list[tuple[Value, int]] | None = [(value.operands[0], 1), *gep_terms(value)[0]]
    else:
        terms = [(value.operands[0], 1)] if value.op in (Op.ZEXT, Op.SEXT) else linear_terms(value)
    steps = [(byte_step(term, loop, depth - 1), factor) for term, factor in terms or () if depth]
    return sum(step * factor for step, factor in steps if step) if steps and None not in dict(steps) else None
