"""Works out addresses in 32 bits, where the object is known to be smaller than NARROW_LIMIT.

    %w = zext i32 (%i + 2) to i64                  %p = getelementptr float, ptr %a, i32 %i
    %p = getelementptr float, ptr %a, i64 %w  =>   %q = getelementptr i8, ptr %p, i64 8

An access lies inside its object, so its offset is right even if it is computed modulo 2^32. That makes every
extension vanish, whatever its sign. Hence an i32 index is a promise: it does not wrap between neighbouring items.
"""

from collections.abc import Callable
from typing import NamedTuple

from cruller.analysis.pointers import find_roots, pointer_sources
from cruller.analysis.shapes import gep_terms, is_addition, wrap
from cruller.ir.builder import Builder
from cruller.ir.constants import Integer, Undefined, integer
from cruller.ir.dominators import reverse_postorder
from cruller.ir.ops import ACCESSES, Op
from cruller.ir.types import I8, I32, IntType, bit_width, int_type
from cruller.ir.values import Function, Instruction, Value

_MOST_DISPLACEMENT = 1 << 22  # well within the room that NARROW_LIMIT leaves
_ZERO = integer(I32, 0)


class Sum(NamedTuple):
    """`x * factor + constant` in 64 bits, where `variable` holds the low 32 bits of x."""

    variable: Value
    factor: int
    constant: int


def _number(constant: int) -> Sum:
    return Sum(_ZERO, 0, wrap(constant, 64))


def _times(term: Sum, factor: int) -> Sum:
    return Sum(term.variable, wrap(term.factor * factor, 64), wrap(term.constant * factor, 64))


def _low_bit(number: int) -> int:
    return number & -number


def value_of(build: Builder, term: Sum, unit: int = 1) -> Value:
    """The sum, divided by a `unit` that divides its factor and its constant."""
    return build.add(build.mul(term.variable, term.factor // unit), term.constant // unit)


class Offsets:
    """Gives pointers' offsets from their roots. The code for a value's narrow form stands right after it."""

    def __init__(self, function: Function) -> None:
        self.roots = find_roots(function)
        self._sums: dict[Value, Sum] = {}
        self._unit_of: dict[Value, int] = {}
        self._open_phis: list[tuple[Instruction, Instruction]] = []

    def root(self, pointer: Value) -> Value | None:
        return self.roots.get(pointer) if pointer_sources(pointer) else pointer

    def of(self, pointer: Value) -> Sum:
        """In bytes. The pointer must have a root."""
        self._visit(pointer)
        while self._open_phis:
            phi, twin = self._open_phis.pop()
            edges: dict[Value, Value] = {}
            for value, block in phi.incoming:
                if block not in edges:
                    self._visit(value)
                    edges[block] = value_of(Builder.before(block.terminator), self._sums[value], self._sums[phi].factor)
                twin.add_incoming(edges[block], block)
        return self._sums[pointer]

    def _visit(self, start: Value) -> None:
        pending = [start]
        while pending:
            value = pending[-1]
            missing = [] if value in self._sums else [each for each in self._sources(value) if each not in self._sums]
            if missing:
                pending += missing
            elif pending.pop() not in self._sums:
                self._sums[value] = self._narrow(value)

    def _sources(self, value: Value) -> list[Value]:
        if not isinstance(value, Instruction) or value.op is Op.PHI:
            return []
        if value.op is Op.GEP:
            return [value.operands[0], *(index for index, _ in gep_terms(value)[0])]
        if not isinstance(value.type, IntType):
            return pointer_sources(value) or []
        return value.operands if _is_modular(value) else []

    def _narrow(self, value: Value) -> Sum:
        if isinstance(value, Integer):
            return _number(value.signed)
        is_integer = isinstance(value.type, IntType)
        if isinstance(value, Undefined) or not (is_integer or pointer_sources(value)):
            return _number(0)
        if not isinstance(value, Instruction):
            return Sum(Builder.at_start(value.function.entry).resize(value, I32, True), 1, 0)  # type: ignore[attr-defined]
        build = Builder.after(value)
        if value.op is Op.PHI and (not is_integer or _is_wide_counter(value)):
            self._open_phis.append((value, twin := build.phi(I32)))
            return Sum(twin, 1 if is_integer else self._unit(value), 0)
        if not is_integer:
            return self._narrow_pointer(build, value)
        return self._narrow_integer(build, value) if _is_modular(value) else Sum(build.resize(value, I32, True), 1, 0)

    def _unit(self, phi: Instruction) -> int:
        """A power of two that divides the offsets of all pointers that lead to this one."""
        if phi not in self._unit_of:
            seen: dict[Value, None] = {phi: None}
            bits, pending = 8, list(seen)
            while pending:
                pointer = pending.pop()
                if isinstance(pointer, Instruction) and pointer.op is Op.GEP:
                    terms, constant = gep_terms(pointer)
                    for number in (constant, *(size for _, size in terms)):
                        bits |= number
                bits |= self._unit_of.get(pointer, 0)
                fresh = [each for each in pointer_sources(pointer) or () if each not in seen]
                seen |= dict.fromkeys(fresh)
                pending += [] if pointer in self._unit_of else fresh
            for pointer in seen:
                self._unit_of.setdefault(pointer, _low_bit(bits))
        return self._unit_of[phi]

    def _narrow_pointer(self, build: Builder, pointer: Instruction) -> Sum:
        if pointer.op is Op.SELECT:
            first, second = (self._sums[operand] for operand in pointer.operands[1:])
            unit = _low_bit(first.factor | first.constant | second.factor | second.constant | 8)
            choice = build.select(pointer.operands[0], value_of(build, first, unit), value_of(build, second, unit))
            return Sum(choice, unit, 0)
        total = self._sums[pointer.operands[0]]
        if pointer.op is Op.GEP:
            terms, constant = gep_terms(pointer)
            for term in (_number(constant), *(_times(self._sums[index], size) for index, size in terms)):
                total = _plus(build, total, term)
        return total

    def _narrow_integer(self, build: Builder, value: Instruction) -> Sum:
        terms = [self._sums[operand] for operand in value.operands]
        if value.type is not I32:
            return _combined(build, value, terms)
        if terms == [(each, 1, 0) for each in value.operands] or (
            terms[0] == (value.operands[0], 1, 0) and not is_addition(value) and value.op is not Op.SUB
        ):
            return Sum(value, 1, 0)
        # A product in 32 bits may have lost its top bits, so its factor cannot be divided out again.
        total = _combined(build, value, terms)
        return Sum(build.mul(total.variable, total.factor), int(bool(total.factor)), wrap(total.constant, 32))


def _combined(build: Builder, value: Instruction, terms: list[Sum]) -> Sum:
    op, first, second = value.op, terms[0], terms[-1]
    if len(terms) == 1:
        return first
    if is_addition(value) or op is Op.SUB:
        return _plus(build, first, _times(second, -1 if op is Op.SUB else 1))
    if op is Op.SHL:
        return _times(first, 1 << (second.constant & 63))
    if op is Op.MUL and isinstance(value.operands[1], Integer):
        return _times(first, second.constant)
    return Sum(value if value.type is I32 else build.binary(op, value_of(build, first), value_of(build, second)), 1, 0)


def _is_modular(value: Instruction) -> bool:
    """Whether an integer's low 32 bits depend only on those of its operands."""
    if bit_width(value.type) < 32:
        return False
    if value.op in (Op.ZEXT, Op.SEXT, Op.TRUNC):
        return bit_width(value.operands[0].type) >= 32
    if value.op is Op.SHL:
        return isinstance(value.operands[1], Integer)
    return value.op in (Op.ADD, Op.SUB, Op.MUL, Op.AND, Op.OR, Op.XOR)


def _is_wide_counter(phi: Instruction) -> bool:
    return bit_width(phi.type) > 32


def _plus(build: Builder, first: Sum, second: Sum) -> Sum:
    constant = wrap(first.constant + second.constant, 64)
    if not first.factor or not second.factor:
        return Sum((first if first.factor else second).variable, wrap(first.factor + second.factor, 64), constant)
    unit = _low_bit(first.factor | second.factor)
    left, right = (build.mul(term.variable, term.factor // unit) for term in (first, second))
    return Sum(build.add(left, right), unit, constant)


def address_at(build: Builder, root: Value, offset: Sum) -> Value:
    """The form that the vectoriser knows: an i32 index in units of up to 8 bytes, then a constant."""
    near = offset.constant if abs(offset.constant) < _MOST_DISPLACEMENT or not offset.factor else 0
    if offset.factor:
        far = Sum(offset.variable, offset.factor, offset.constant - near)
        unit = _low_bit(far.factor | far.constant | 8)
        root = build.gep(I8 if unit == 1 else int_type(8 * unit), root, value_of(build, far, unit))
    return build.offset(root, near)


def narrow_addresses(function: Function, is_small: Callable[[Value], bool]) -> None:
    """`is_small` says whether a pointer is the start of a small object."""
    offsets = Offsets(function)
    for block in reverse_postorder(function.entry):
        for access in block.instructions(*ACCESSES):
            root = offsets.root(access.address)
            if root and root is not access.address and is_small(root):
                address = address_at(Builder.before(access), root, offsets.of(access.address))
                access.set_operand(int(access.op is Op.STORE), address)
