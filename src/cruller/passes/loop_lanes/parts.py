"""Finds a loop's counter, and what else one iteration hands to the next."""

from typing import NamedTuple

from cruller.analysis.calls import is_elementwise
from cruller.analysis.evaluation import OPPOSITE
from cruller.analysis.loops import Loop
from cruller.analysis.shapes import is_plain
from cruller.analysis.steps import step_of
from cruller.ir.constants import Integer, integer
from cruller.ir.ops import ARITHMETIC, DIVISIONS, Op
from cruller.ir.types import I32, I64, NumberType, Type
from cruller.ir.values import Instruction, Value

MOST_COUNT = (1 << 31) - (1 << 10)  # the counter stays below it in lanes, so that no extension of it wraps


class Counter(NamedTuple):
    """It gains 1, and the loop goes on while `counter + 1 predicate bound`."""

    phi: Instruction
    predicate: str
    bound: Value


class Parts(NamedTuple):
    loop: Loop
    counter: Counter
    carried: list[Instruction]  # the header's other phis and all that follows from them, in their order
    handed: list[Instruction]  # the other values of the loop that those take, or that are used after it


def find_parts(loop: Loop) -> Parts | None:
    """None unless what is carried is plain arithmetic that decides nothing. Blocks must come in a dominating order."""
    if loop.children or [block for block, _ in loop.exits] != loop.latches or len(loop.header.predecessors) != 2:
        return None
    contents = [each for block in loop.blocks for each in block.contents()]
    if not all(map(_has_no_order, contents)) or not (counter := _find_counter(loop)):
        return None
    carried = {phi for phi in loop.header.phis if phi is not counter.phi}
    for each in contents:
        if each is not counter.phi and not carried.isdisjoint(each.operands):
            carried.add(each)
    taken = {operand for each in carried for operand in each.operands}
    others = (each for each in contents if each not in carried)
    handed = [each for each in others if each in taken or any(user.block not in loop for user in each.users)]
    if not all(map(_can_always_run, carried)) or not all(_is_numbers(each.type) for each in (*carried, *handed)):
        return None
    return Parts(loop, counter, [each for each in contents if each in carried], handed)


def _has_no_order(instruction: Instruction) -> bool:
    if instruction.op in (Op.LOAD, Op.STORE):
        return is_plain(instruction)
    return instruction.op in (*ARITHMETIC, Op.PHI, Op.BR) or is_elementwise(instruction)


def _can_always_run(instruction: Instruction) -> bool:
    return instruction.op not in (*DIVISIONS, Op.LOAD, Op.STORE, Op.BR)


def _is_numbers(type: Type) -> bool:
    return isinstance(type.scalar, NumberType) and type.scalar.bits in (1, 8, 16, 32, 64) and type.lanes <= 4


def _find_counter(loop: Loop) -> Counter | None:
    branch = loop.latches[0].terminator
    test = branch.operands[0]
    if not isinstance(test, Instruction) or test.op is not Op.ICMP:
        return None
    predicate = test.predicate if branch.block.successors[0] is loop.header else OPPOSITE[test.predicate]
    tested, bound = test.operands
    if predicate not in ("ne", "ult", "slt") or (isinstance(bound, Instruction) and bound.block in loop):
        return None
    for phi in (each for each in loop.header.phis if each.type in (I32, I64) and step_of(each, loop) == 1):
        if tested is phi.value_from(branch.block):
            return Counter(phi, predicate, bound)
        if tested is phi and isinstance(bound, Integer) and bound.value < MOST_COUNT:
            return Counter(phi, predicate, integer(phi.type, bound.value + 1))
    return None
