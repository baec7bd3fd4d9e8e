"""Tests of an id that a work-item must pass if it is to do anything in a region.

int x = first + get_global_id(0);
if (x >= n) return;                  =>    along dimension 0, only items with `x < n` count
"""

from collections.abc import Iterator
from typing import NamedTuple

from cruller.analysis.evaluation import OPPOSITE, operation_name
from cruller.analysis.loops import Loops
from cruller.analysis.shapes import has_effects, is_addition, is_plain
from cruller.ir.constants import FALSE, TRUE, Integer
from cruller.ir.ops import ATOMICS, DIVISIONS, Op
from cruller.ir.types import I32, I64, IntType
from cruller.ir.values import Argument, Block, Function, Instruction, Value
from cruller.kernel.inputs import GlobalId, KeptSlot, LocalId, Outcome, Position

_MOST_DEPTH = 6  # of a computation that is repeated ahead of the region
_MIRRORED = {"l": "g", "g": "l"}


class Guard(NamedTuple):
    """`value predicate bound`. Both follow from the region's arguments alone, by operations that cannot trap."""

    test: Instruction  # the comparison, which may have its operands swapped
    passes_if: bool  # it gives this
    dimension: int
    predicate: str
    value: Value  # from an item to the next along that dimension it gains 1, unless it wraps
    bound: Value  # the same for all items


def find_guards(region: Function) -> list[Guard]:
    """An item that fails one of them only tells what all items of its group tell, such as the next region."""
    loops = Loops(region)
    if not loops.is_reducible:
        return []
    idle = set[Block]()  # from these on, nothing is done
    for block in reversed(loops.dominators.order):
        if idle.issuperset(block.successors) and _does_nothing(block):
            idle.add(block)
    guards, block = list[Guard](), region.entry
    while block not in loops.innermost and _does_nothing(block):
        busy = [each for each in block.successors if each not in idle]
        if len(busy) != 1 or block.terminator.op is not Op.BR:
            break
        if len(block.successors) == 2:
            guards += _guards_in(block.terminator.operands[0], busy[0] is block.successors[0], _MOST_DEPTH)
        (block,) = busy
    return guards


def _does_nothing(block: Block) -> bool:
    return not any(map(_has_own_effect, block.contents()))


def _has_own_effect(instruction: Instruction) -> bool:
    op = instruction.op
    if op is Op.STORE:
        return not isinstance(instruction.address.input, KeptSlot) and instruction.address.input is not Outcome.NEXT
    if op is Op.LOAD:
        return not is_plain(instruction)
    return has_effects(instruction) if op is Op.CALL else op in (*ATOMICS, Op.FENCE, Op.UNREACHABLE)


def _guards_in(condition: Value, holds: bool, depth: int) -> Iterator[Guard]:
    if not isinstance(condition, Instruction) or not depth:
        return
    op, operands = condition.op, condition.operands
    if op is Op.ICMP:
        yield from _as_guard(condition, holds)
    elif op is (Op.AND if holds else Op.OR):
        for operand in operands:
            yield from _guards_in(operand, holds, depth - 1)
    elif op is Op.SELECT and (operands[2] is FALSE if holds else operands[1] is TRUE):
        for operand in (operands[0], operands[1 if holds else 2]):
            yield from _guards_in(operand, holds, depth - 1)


def _as_guard(test: Instruction, holds: bool) -> Iterator[Guard]:
    predicate, (left, right) = test.predicate if holds else OPPOSITE[test.predicate], test.operands
    if predicate == "ne":
        return
    mirrored = predicate if predicate == "eq" else predicate[0] + _MIRRORED[predicate[1]] + predicate[2]
    for own, value, bound in ((predicate, left, right), (mirrored, right, left)):
        dimension = _dimension_of(value, _MOST_DEPTH)
        if dimension is not None and _is_fixed(bound, _MOST_DEPTH):
            yield Guard(test, holds, dimension, own, value, bound)


def _dimension_of(value: Value, depth: int) -> int | None:
    """That of the id which it is, but for a fixed term."""
    if value.type not in (I32, I64) or not depth:
        return None
    if isinstance(value.input, GlobalId | LocalId):
        return value.input.dimension
    if not isinstance(value, Instruction):
        return None
    if value.op in (Op.TRUNC, Op.ZEXT, Op.SEXT):
        return _dimension_of(value.operands[0], depth - 1)
    orders = [value.operands, value.operands[::-1]] if is_addition(value) else [value.operands] * (value.op is Op.SUB)
    return next((_dimension_of(moving, depth - 1) for moving, term in orders if _is_fixed(term, depth - 1)), None)


def _is_fixed(value: Value, depth: int) -> bool:
    if isinstance(value, Argument):
        return isinstance(value.type, IntType) and not isinstance(value.input, GlobalId | LocalId | Position)
    if not isinstance(value, Instruction):
        return isinstance(value, Integer)
    if not depth or value.op in DIVISIONS or not operation_name(value):
        return False
    return all(_is_fixed(each, depth - 1) for each in (value.arguments if value.op is Op.CALL else value.operands))
