"""The least and the greatest value that an integer can have at a place, going by the tests that lead there.

    for (i = 0; i < 100; i++) if (i > 0) a[2 * i - 1]    =>    the index is from 1 to 197

Ranges are signed. An operation that may wrap gives the whole of its type, so nothing rests on a flag such as `nsw`.
None stands for a value that cannot occur there.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import NamedTuple

from cruller.analysis.evaluation import OPPOSITE
from cruller.analysis.loops import Loop, Loops
from cruller.analysis.shapes import wrap
from cruller.ir import intrinsics
from cruller.ir.constants import FALSE, TRUE, Integer
from cruller.ir.ops import ARITHMETIC, Op
from cruller.ir.types import I1, IntType, bit_width
from cruller.ir.values import Block, Function, Instruction, Value
from cruller.opencl.mangling import Number, demangle

_MOST_DEPTH = 48  # of an expression that is followed
_MOST_TERMS = 8
_MOST_TESTS = 256  # that are remembered at one place
_NARROWING_ROUNDS = 2
_SWAPPED = {"lt": "gt", "gt": "lt", "le": "ge", "ge": "le"}


class Range(NamedTuple):
    low: int
    high: int

    def within(self, other: "Range") -> bool:
        return other.low <= self.low and self.high <= other.high

    def plus(self, other: "Range") -> "Range":
        return Range(self.low + other.low, self.high + other.high)

    def times(self, other: "Range") -> "Range":
        products = [a * b for a in self for b in other]
        return Range(min(products), max(products))


def exactly(number: int) -> Range:
    return Range(number, number)


def whole(value: Value) -> Range:
    half = 1 << bit_width(value.type) - 1
    return Range(-half, half - 1)


def hull(ranges: Iterable[Range | None]) -> Range | None:
    present = [each for each in ranges if each]
    return Range(min(each.low for each in present), max(each.high for each in present)) if present else None


def _common(first: Range | None, second: Range | None) -> Range | None:
    if not first or not second or first.low > second.high or second.low > first.high:
        return None
    return Range(max(first.low, second.low), min(first.high, second.high))


def _as_unsigned(range: Range, value: Value) -> Range:
    return range if range.low >= 0 else Range(0, (1 << bit_width(value.type)) - 1)


class _Test(NamedTuple):
    predicate: str
    subject: Value
    other: Value
    before: "Place"


class Place:
    """The comparisons that hold somewhere, by the terms of their subjects."""

    def __init__(self, tests: dict[Hashable, tuple[_Test, ...]]) -> None:
        self.tests = tests


class Ranges:
    """`given` has the ranges of arguments and of queries. They describe the function as it was when they were made."""

    def __init__(self, function: Function, given: Callable[[Value], Range | None]) -> None:
        self._given, self.loops = given, Loops(function)
        self._forms: dict[Value, tuple[frozenset[tuple[int, int]], int]] = {}
        self._numbers: dict[Hashable, int] = {}
        self._places: dict[Block, Place] = {}
        self._edges: dict[tuple[Block, Block], Place] = {}
        self._known: dict[tuple[Value, Place], Range | None] = {}
        self._phis: dict[Instruction, Range | None] = {}
        self._counters: dict[Loop, list[tuple[Instruction, Range, int]]] = {}  # each with its start and its step
        self._steps: dict[Instruction, tuple[Range, Range]] = {}  # the starts and steps of what a loop adds to
        dominators = self.loops.dominators
        for block in dominators.order:
            for instruction in block.instructions():
                self._form(instruction)
            self._phis |= dict.fromkeys(phi for phi in block.phis if isinstance(phi.type, IntType))
            if len(ways := block.predecessors) == 1:
                self._places[block] = self.edge(ways[0], block)
            else:
                self._places[block] = self._places[dominators.parent[block]] if ways else Place({})
        self._settle()

    def place(self, block: Block) -> Place:
        return self._places[block]

    def edge(self, start: Block, end: Block) -> Place:
        if (start, end) not in self._edges:
            place, branch = self._places[start], start.terminator
            if branch.op is Op.BR and len(set(start.successors)) == 2:
                place = self._given_that(place, branch.operands[0], branch.operands[1] is end)
            self._edges[start, end] = place
        return self._edges[start, end]

    # What the tests say

    def _form(self, value: Value) -> tuple[frozenset[tuple[int, int]], int]:
        """Numbered terms with their factors, and a constant: their sum modulo its size. Equal expressions agree."""
        if isinstance(value, Integer):
            return frozenset(), value.signed
        if value not in self._forms:
            self._forms[value] = self._as_sum(value) or (frozenset({(self._number(value), 1)}), 0)
        return self._forms[value]

    def _as_sum(self, value: Value) -> tuple[frozenset[tuple[int, int]], int] | None:
        if not (isinstance(value, Instruction) and value.op in (Op.ADD, Op.SUB) and isinstance(value.type, IntType)):
            return None
        (left, first), (right, second) = map(self._form, value.operands)
        sign, terms = 1 if value.op is Op.ADD else -1, dict(left)
        for term, factor in right:
            terms[term] = terms.get(term, 0) + sign * factor
        return (frozenset(terms.items()), first + sign * second) if len(terms) <= _MOST_TERMS else None

    def _number(self, value: Value) -> int:
        key: Hashable = value
        if isinstance(value, Instruction) and isinstance(value.type, IntType) and _is_repeatable(value):
            forms = [(each.type, self._form(each)) for each in value.operands]
            key = value.op, value.type, value.predicate, value.indices, *forms
        return self._numbers.setdefault(key, len(self._numbers))

    def _given_that(self, place: Place, condition: Value, holds: bool) -> Place:
        tests = place.tests
        for predicate, left, right in self._comparisons(condition, holds, _MOST_DEPTH):
            swapped = predicate[0] + _SWAPPED[predicate[1:]] if predicate[1:] in _SWAPPED else predicate
            for test in (_Test(predicate, left, right, place), _Test(swapped, right, left, place)):
                if not test.subject.is_constant and len(tests) < _MOST_TESTS:
                    key = self._form(test.subject)[0]
                    tests = tests | {key: (*tests.get(key, ()), test)}
        return place if tests is place.tests else Place(tests)

    def _comparisons(self, condition: Value, holds: bool, depth: int) -> Iterator[tuple[str, Value, Value]]:
        if not isinstance(condition, Instruction) or condition.type is not I1 or not depth:
            return
        op, operands, parts = condition.op, condition.operands, list[tuple[Value, bool]]()
        if op is Op.ICMP and isinstance(operands[0].type, IntType):
            yield condition.predicate if holds else OPPOSITE[condition.predicate], operands[0], operands[1]
        elif op is (Op.AND if holds else Op.OR):
            parts = [(each, holds) for each in operands]
        elif op is Op.XOR and operands[1] is TRUE:
            parts = [(operands[0], not holds)]
        elif op is Op.PHI:  # as of `a && b`: only one way in can give this outcome
            ways = [(value, way) for value, way in condition.incoming if value is not (FALSE if holds else TRUE)]
            if len(ways) == 1 and not self.loops.dominators.dominates(condition.block, way := ways[0][1]):
                parts = [(ways[0][0], holds)]
                if len(before := way.predecessors) == 1 and len(set(before[0].successors)) == 2:
                    branch = before[0].terminator
                    parts += [(branch.operands[0], branch.operands[1] is way)] * (branch.op is Op.BR)
        for part, outcome in parts:
            yield from self._comparisons(part, outcome, depth // 2)

    def _allowed(self, value: Value, test: _Test, depth: int) -> Range | None:
        every, other = whole(value), self.at(test.other, test.before, depth)
        if not other:
            return None
        is_signed, relation = test.predicate[0] == "s", test.predicate[-2:]
        if relation == "eq":
            allowed = other
        elif relation in ("lt", "le") and (is_signed or other.low >= 0):
            allowed = Range(every.low if is_signed else 0, other.high - (relation == "lt"))
        elif relation in ("gt", "ge") and is_signed:
            allowed = Range(other.low + (relation == "gt"), every.high)
        else:
            allowed = every
        if allowed.low > allowed.high:
            return None
        own = _common(self.at(test.subject, test.before, depth), allowed)
        if own and relation == "ne" and other.low == other.high:
            own = Range(own.low + (own.low == other.low), own.high - (own.high == other.low))
        elif own and relation in ("gt", "ge") and min(own.low, other.low) >= 0:
            own = Range(max(own.low, other.low + (relation == "gt")), own.high)
        if not own or own.low > own.high:
            return None
        moved = own.plus(exactly(wrap(self._form(value)[1] - self._form(test.subject)[1], bit_width(value.type))))
        return moved if moved.within(every) else every

    # Values

    def at(self, value: Value, place: Place, depth: int = _MOST_DEPTH) -> Range | None:
        if isinstance(value, Integer):
            return exactly(value.signed)
        if not depth:
            return whole(value)
        if (value, place) not in self._known:
            found = self.unwrapped(value, place, depth - 1)
            found = found if not found or found.within(whole(value)) else whole(value)
            for test in place.tests.get(self._form(value)[0], ()):
                if test.subject.type is value.type:
                    found = _common(found, self._allowed(value, test, depth - 1))
            self._known[value, place] = found
        return self._known[value, place]

    def unwrapped(self, value: Value, place: Place, depth: int = _MOST_DEPTH) -> Range | None:
        """What its operation would give with unlimited bits."""
        if given := self._given(value):
            return given
        if not isinstance(value, Instruction):
            return whole(value)
        if value.op is Op.PHI:
            return _common(self._phis[value], self._by_iterations(value, place, depth))
        name = value.op.value if value.op is not Op.CALL else _operation_of(value)
        operands = value.arguments if value.op is Op.CALL else value.operands
        if value.op is Op.SELECT:
            sides = zip(operands[1:], (True, False), strict=True)
            return hull(self.at(each, self._given_that(place, operands[0], holds), depth // 2) for each, holds in sides)
        if name not in _FOLLOWED or not all(isinstance(each.type, IntType) for each in operands):
            return whole(value)
        ranges = [found for each in operands if (found := self.at(each, place, depth))]
        return _apply(name, operands[0], ranges) or whole(value) if len(ranges) == len(operands) else None

    # Loops

    def _settle(self) -> None:
        """Widens the phis' ranges until they hold, and then narrows them."""
        has_changed = True
        while has_changed:
            has_changed = False
            for phi, old in self._phis.items():
                new = hull((old, self._incoming(phi)))
                if old and new:
                    every = whole(phi)
                    new = Range(*(was if was == now else end for was, now, end in zip(old, new, every, strict=True)))
                has_changed |= self._update(phi, new)
        for _ in range(_NARROWING_ROUNDS):
            for phi, old in self._phis.items():
                self._update(phi, _common(_common(old, self._incoming(phi)), self._by_direction(phi)))

    def _update(self, phi: Instruction, new: Range | None) -> bool:
        if new == self._phis[phi]:
            return False
        self._phis[phi] = new
        self._known.clear()
        return True

    def _incoming(self, phi: Instruction) -> Range | None:
        return hull(self.at(value, self.edge(way, phi.block)) for value, way in phi.incoming if way in self._places)

    def progression(self, phi: Instruction) -> tuple[Value, Place, Instruction, Place] | None:
        """For a phi to which each iteration adds or subtracts: its start and that operation, each with its place."""
        loop = self.loops.innermost.get(phi.block)
        if not loop or loop.header is not phi.block or len(phi.operands) != 2 or len(loop.latches) != 1:
            return None
        (start, way), (later, latch) = sorted(phi.incoming, key=lambda each: each[1] is loop.latches[0])
        if isinstance(later, Instruction) and later.op in (Op.ADD, Op.SUB) and later.operands[0] is phi:
            return (
                (start, self.edge(way, phi.block), later, self.edge(latch, phi.block)) if way in self._places else None
            )
        return None

    def step(self, later: Instruction, place: Place) -> Range | None:
        found = self.at(later.operands[1], place)
        return found and found.times(exactly(1 if later.op is Op.ADD else -1))

    def _by_direction(self, phi: Instruction) -> Range:
        """A counter that does not wrap never goes back beyond its start."""
        every = whole(phi)
        if not (found := self.progression(phi)):
            return every
        start, step, later = self.at(*found[:2]), self.step(*found[2:]), self.unwrapped(*found[2:])
        if not (start and step and later):
            return every
        self._steps[phi] = start, step
        self._known.clear()
        rises, falls = step.low >= 0 and later.high <= every.high, step.high <= 0 and later.low >= every.low
        if step.low == step.high != 0 and (rises or falls):
            counters = self._counters.setdefault(self.loops.innermost[phi.block], [])
            counters[:] = [*(each for each in counters if each[0] is not phi), (phi, start, step.low)]
        return Range(start.low if rises else every.low, start.high if falls else every.high)

    def _by_iterations(self, phi: Instruction, place: Place, depth: int) -> Range:
        """What a loop adds to is bounded by the iterations that its counters allow."""
        found = whole(phi)
        if phi not in self._steps or depth < _MOST_DEPTH // 2:
            return found
        start, step = self._steps[phi]
        for counter, first, stride in self._counters.get(self.loops.innermost[phi.block], ()):
            if counter is not phi and (now := self.at(counter, place, _MOST_DEPTH // 2 - 1)):
                done = max(now.high - first.low if stride > 0 else first.high - now.low, 0) // abs(stride)
                if (reach := start.plus(step.times(Range(0, done)))).within(found):
                    found = reach
        return found


_FOLLOWED = frozenset(
    {"add", "sub", "mul", "shl", "lshr", "ashr", "sdiv", "udiv", "srem", "urem", "and", "or", "xor"}
    | {"trunc", "sext", "zext", "freeze", "smin", "smax", "umin", "umax", "sclamp", "uclamp"}
)


def _is_repeatable(instruction: Instruction) -> bool:
    op = instruction.op
    return (op in ARITHMETIC and op is not Op.FREEZE) or instruction.callee_name in intrinsics.QUERIES


def _operation_of(call: Instruction) -> str:
    if call.callee_name.startswith("llvm."):
        return call.callee_name.split(".")[1]
    overload = demangle(call.callee_name)
    if overload and overload.name in ("min", "max", "clamp") and isinstance(first := overload.parameters[0], Number):
        return ("u" if first.name.startswith("u") else "s") + overload.name
    return ""


def _apply(name: str, first: Value, ranges: list[Range]) -> Range | None:
    """None where it may be anything."""
    a, b = ranges[0], ranges[-1]
    if name[0] == "u" or name in ("zext", "lshr"):
        a, *rest = ranges = [_as_unsigned(each, first) for each in ranges]
        b = rest[-1] if rest else a
    if name in ("shl", "lshr", "ashr") and not b.within(Range(0, bit_width(first.type) - 1)):
        return None
    match name:
        case "trunc" | "sext" | "zext" | "freeze":
            return a
        case "add" | "sub":
            return a.plus(b if name == "add" else Range(-b.high, -b.low))
        case "mul" | "shl":
            return a.times(b if name == "mul" else Range(1 << b.low, 1 << b.high))
        case "lshr" | "ashr":
            return hull(exactly(x >> by) for x in a for by in b)
        case "sdiv" | "udiv" if b.low > 0:
            return hull(exactly(x // by if x >= 0 else -(-x // by)) for x in a for by in b)
        case "srem" | "urem" if b.low > 0:
            return Range(max(min(a.low, 0), 1 - b.high), min(max(a.high, 0), b.high - 1))
        case "and" if max(a.low, b.low) >= 0:
            return Range(0, min(each.high for each in (a, b) if each.low >= 0))
        case "or" | "xor" if min(a.low, b.low) >= 0:
            return Range(0, (1 << max(a.high, b.high).bit_length()) - 1)
        case "smin" | "umin":
            return Range(min(a.low, b.low), min(a.high, b.high))
        case "smax" | "umax":
            return Range(max(a.low, b.low), max(a.high, b.high))
        case "sclamp" | "uclamp" if ranges[1].high <= b.low:
            return Range(*(min(max(x, low), high) for x, low, high in zip(*ranges, strict=True)))
    return None
