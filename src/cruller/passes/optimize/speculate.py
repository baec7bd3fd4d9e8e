"""Makes a copy of a region for the tiles that lie away from all edges, where checks, clamps and wraps do nothing.

    if (x < w) out[x] = in[max(x - 1, 0)]    =>    if (!all_items(x < w && x - 1 >= 0)) decline
                                                   out[x] = in[x - 1]
    row = i / w; column = i % w              =>    row = first_item(i) / w; column = i - row * w
                                                   if (!all_items(column < w)) decline

A copy declines by writing false through `Outcome.DONE`.
What is usual is found by trying items in the midst of the launch.
"""

from collections.abc import Sequence

from cruller.analysis.evaluation import OPPOSITE, evaluate, operation_name
from cruller.analysis.guards import find_guards
from cruller.analysis.shapes import linear_terms
from cruller.ir import intrinsics
from cruller.ir.builder import Builder, type_suffix
from cruller.ir.constants import FALSE, TRUE, Integer, integer
from cruller.ir.dominators import reverse_postorder
from cruller.ir.ops import DIVISIONS, Op
from cruller.ir.types import I1, POINTER, IntType, bit_width
from cruller.ir.values import Function, Instruction, Value
from cruller.kernel.inputs import GlobalId, GlobalOffset, GlobalSize, GroupId, LocalId, Outcome, Position, argument_for
from cruller.passes.editing import copy_function
from cruller.passes.elementwise import combine
from cruller.records import dataclass

_MOST_ASSUMPTIONS, _MOST_DEPTH = 96, 16
_SAMPLES = (0.13, 0.37, 0.5, 0.71, 0.87)  # of each dimension
_LARGE = 1 << 12  # stands for a size that is not known
_USUAL_GROUP = 16  # stands for a local size that is not known
_LEAST_PERIOD = 32  # items
_KEEPS_FIRST = {"smin": "sle", "smax": "sge", "umin": "ule", "umax": "uge"}


@dataclass
class Speculation:
    function: Function
    periods: dict[int, int]  # by dimension: it declines a tile that crosses a multiple of so many items


@dataclass
class _Fact:
    """About a value that follows from the region's arguments alone, and is affine in the ids."""

    samples: list[int] | None
    strides: dict[int, int | None]  # along each dimension in which it moves
    is_far: bool = False  # it tells groups apart
    depth: int = 0


def speculate(region: Function, global_size: Sequence[int], local_size: Sequence[int]) -> Speculation | None:
    """None if there is nothing to assume. Sizes that are not known are zeros."""
    copy = copy_function(region, "cruller.region", {})
    speculator = _Speculator(copy, _argument_facts(global_size, local_size))
    for block in reverse_postorder(copy.entry):
        for instruction in block.instructions():
            speculator.visit(instruction)
    if not speculator.assumptions:
        region.module.remove(copy)
        return None
    build, body = speculator.build, copy.entry
    copy.blocks.insert(0, copy.blocks.pop(copy.blocks.index(build.block)))
    holds: Value = TRUE
    for assumption in speculator.assumptions.values():
        holds = build.and_(holds, intrinsics.call_intrinsic(build, intrinsics.ALL_ITEMS, I1, assumption))
    declining = Builder(copy.add_block())
    build.branch_if(holds, body, declining.block)
    declining.store(FALSE, argument_for(copy, Outcome.DONE, POINTER))
    declining.ret()
    return Speculation(copy, speculator.periods)


def _argument_facts(global_size: Sequence[int], local_size: Sequence[int]) -> dict[object, _Fact]:
    facts, count = dict[object, _Fact](), len(_SAMPLES)
    for d, (size, local) in enumerate(zip(global_size, local_size, strict=True)):
        size, local = size or _LARGE, local or _USUAL_GROUP
        ids = [int(size * _SAMPLES[at * (d + 1) % count]) for at in range(count)]
        facts[GlobalId(d)] = _Fact(ids, {d: 1}, is_far=True)
        facts[LocalId(d)] = _Fact([each % local for each in ids], {d: 1})
        facts[GroupId(d)] = _Fact([each // local for each in ids], {}, is_far=True)
        facts[GlobalSize(d)], facts[GlobalOffset(d)] = _Fact([size] * count, {}), _Fact([0] * count, {})
    return facts


class _Speculator:
    def __init__(self, function: Function, known: dict[object, _Fact]) -> None:
        self.guards = {each.test: each.passes_if for each in find_guards(function) if each.predicate != "eq"}
        self.build = Builder(function.add_block())
        self.assumptions: dict[tuple[object, ...], Value] = {}
        self.periods: dict[int, int] = {}
        self.early: dict[Value, Value] = {}  # copies that come before the region
        self.facts: dict[Value, _Fact] = {
            argument: known.get(argument.input) or _Fact(None, {})
            for argument in function.arguments
            if isinstance(argument.type, IntType) and not isinstance(argument.input, Position)
        }

    def _fact(self, value: Value) -> _Fact:
        return _Fact([value.value] * len(_SAMPLES), {}) if isinstance(value, Integer) else self.facts[value]

    def visit(self, instruction: Instruction) -> None:
        name = operation_name(instruction)
        operands = instruction.arguments if instruction.op is Op.CALL else instruction.operands
        if not name or not all(each in self.facts or isinstance(each, Integer) for each in operands):
            return
        facts = [self._fact(each) for each in operands]
        moving = [each for each, fact in zip(operands, facts, strict=True) if fact.strides]
        if max(fact.depth for fact in facts) >= _MOST_DEPTH:
            return
        may_assume = len(moving) == 1 and any(f.is_far for f in facts) and len(self.assumptions) < _MOST_ASSUMPTIONS
        if may_assume and (usual := self._usual_value(instruction, name, operands, moving[0])):
            instruction.replace_with(usual)
        elif instruction.op not in DIVISIONS and (strides := self._strides(instruction, facts)) is not None:
            rows = self._rows(operands)
            samples = None if rows is None else [evaluate(name, operands[0].type, instruction.type, r) for r in rows]
            depth = 1 + max(fact.depth for fact in facts)
            self.facts[instruction] = _Fact(samples, strides, any(fact.is_far for fact in facts), depth)

    def _strides(self, instruction: Instruction, facts: list[_Fact]) -> dict[int, int | None] | None:
        """None if the result is not affine."""
        moving = [fact for fact in facts if fact.strides]
        if not moving or instruction.op in (Op.ZEXT, Op.SEXT, Op.FREEZE):
            return moving[0].strides if moving else {}
        if terms := linear_terms(instruction):
            strides: dict[int, int | None] = {}
            for value, factor in terms:
                for d, stride in self._fact(value).strides.items():
                    before = strides.get(d, 0)
                    strides[d] = None if before is None or stride is None else before + stride * factor
            return strides
        return dict.fromkeys(moving[0].strides) if instruction.op is Op.MUL and len(moving) == 1 else None

    def _usual_value(self, instruction: Instruction, name: str, operands: list[Value], moving: Value) -> Value | None:
        other = operands[-1] if moving is operands[0] else operands[0]
        if instruction.op is Op.ICMP and (outcome := self._usual_comparison(instruction, name)) is not None:
            self._assume(name if outcome else OPPOSITE[name], *operands)
            return TRUE if outcome else FALSE
        if name in _KEEPS_FIRST and self._usual_outcome(_KEEPS_FIRST[name], moving, other) is not False:
            self._assume(_KEEPS_FIRST[name], moving, other)
            return moving
        division = _as_division(instruction) if moving is operands[0] else None
        return self._within_one_period(moving, *division) if division else None

    def _within_one_period(self, value: Value, divisor: Value, wanted: str, signed: bool) -> Value | None:
        fact, build = self.facts[value], self.build
        (dimension, stride), *others = fact.strides.items()
        period = divisor.value // abs(stride) if isinstance(divisor, Integer) and stride else _LARGE
        if others or not stride or period < _LEAST_PERIOD:
            return None
        self.periods[dimension] = min(period, self.periods.get(dimension, period))
        moving, size = self._before(value), self._before(divisor)
        first = intrinsics.call_intrinsic(
            build, f"{intrinsics.FIRST_ITEM}.{type_suffix(value.type)}", value.type, moving
        )
        quotient = build.binary(Op.UDIV, first, combine(build, "umax", build.freeze(size), integer(size.type, 1)))
        start = build.mul(quotient, size)
        rest = build.sub(moving, start)
        self.early |= {each: each for each in (quotient, start, rest)}
        self._assume("uge", value, start)
        self._assume("ult", rest, divisor)
        if signed:
            self._assume("sge", value, integer(value.type, 0))
            self._assume("sgt", divisor, integer(value.type, 0))
        rows = self._rows([value, divisor])
        samples = [(x // (by or 1), x - x % (by or 1), x % (by or 1)) for x, by in rows or ()]
        for at, each in enumerate((quotient, start, rest)):
            own = [sample[at] for sample in samples] if samples else None
            self.facts[each] = _Fact(own, fact.strides if each is rest else {}, True, fact.depth)
        return {"quotient": quotient, "start": start, "rest": rest}[wanted]

    def _rows(self, operands: Sequence[Value]) -> list[list[int]] | None:
        columns = [samples for each in operands if (samples := self._fact(each).samples)]
        return [list(row) for row in zip(*columns, strict=True)] if len(columns) == len(operands) else None

    def _usual_comparison(self, comparison: Instruction, predicate: str) -> bool | None:
        """Items that fail a guard cost little, however many they are."""
        return self.guards.get(comparison, self._usual_outcome(predicate, *comparison.operands))

    def _usual_outcome(self, predicate: str, left: Value, right: Value) -> bool | None:
        """None where it goes both ways."""
        if predicate in ("eq", "ne"):
            return predicate == "ne"
        if rows := self._rows([left, right]):
            outcomes = {evaluate(predicate, left.type, I1, row) for row in rows}
            return bool(outcomes.pop()) if len(outcomes) == 1 else None
        left_moves = bool(self._fact(left).strides)
        return None if isinstance(right if left_moves else left, Integer) else (predicate[1] == "l") == left_moves

    def _assume(self, predicate: str, left: Value, right: Value) -> None:
        if (predicate, left, right) not in self.assumptions:
            self.assumptions[predicate, left, right] = self.build.compare(predicate, *map(self._before, (left, right)))

    def _before(self, value: Value) -> Value:
        if isinstance(value, Instruction) and value not in self.early:
            twin = self.early[value] = self.build.insert(value.copy([self._before(each) for each in value.operands]))
            if "disjoint" in twin.flags:
                twin.op = Op.ADD
            twin.flags = ()
        return self.early.get(value, value)


def _as_division(instruction: Instruction) -> tuple[Value, str, bool] | None:
    """The divisor, which result is wanted, and whether it is signed."""
    op, other, type = instruction.op, instruction.operands[-1], instruction.type
    if op in DIVISIONS:
        return other, "quotient" if op in (Op.UDIV, Op.SDIV) else "rest", op in (Op.SDIV, Op.SREM)
    if isinstance(other, Integer) and op in (Op.LSHR, Op.ASHR) and other.value < bit_width(type) - 1:
        return integer(type, 1 << other.value), "quotient", op is Op.ASHR
    if (
        isinstance(other, Integer)
        and op is Op.AND
        and (size := abs(other.signed) + (other.signed > 0)).bit_count() == 1
    ):
        return integer(type, size), "rest" if other.signed > 0 else "start", False
    return None
