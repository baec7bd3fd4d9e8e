"""Proofs that a loop ends although it looks at memory that others change. Each holds for items in lanes too."""

from collections.abc import Iterator
from functools import cached_property

from cruller.analysis.evaluation import OPPOSITE
from cruller.analysis.loops import Loop, Loops
from cruller.analysis.memory import Objects, is_careful, pointers_written
from cruller.analysis.retries import is_retried
from cruller.analysis.shapes import gep_terms, has_effects, linear_terms
from cruller.ir.constants import FALSE, TRUE, Integer
from cruller.ir.ops import ACCESSES, ARITHMETIC, Op
from cruller.ir.types import GLOBAL, I1, IntType, bit_width
from cruller.ir.values import Instruction, Value

_MOST_DEPTH = 24  # of an expression that is looked into
_LEAST_INDEX_BITS = 32  # a narrower index comes round again within a buffer
_EXTENSIONS = (Op.ZEXT, Op.SEXT)


class Progress:
    """`body` has the loop's instructions. The loop must have one latch."""

    def __init__(self, loops: Loops, loop: Loop, objects: Objects, body: list[Instruction]) -> None:
        self._loops, self._loop, self._objects, self._body = loops, loop, objects, body
        (self._latch,) = loop.latches
        self._writes = [(each, pointer) for each in body for pointer in pointers_written(each)]
        self._stable: dict[Value, bool] = {}

    def is_proved(self, polls: list[Instruction]) -> bool:
        """`polls` has the reads that the exit depends on."""
        return any(map(self._is_retry, polls)) or self._takes_tickets(polls) or self._walks(polls)

    def always_runs(self, instruction: Instruction) -> bool:
        return self._loops.dominators.dominates(instruction.block, self._latch)

    def place_before(self, instruction: Instruction) -> Instruction:
        """The last that every iteration passes once on its way there."""
        while not self._runs_once(instruction):
            instruction = self._loops.dominators.parent[instruction.block].terminator
        return instruction

    @cached_property
    def has_counted_exit(self) -> bool:
        return any(self._is_counter(side) for _, *sides in self._conditions() for side in sides)

    def _is_retry(self, access: Instruction) -> bool:
        """It fails only where another item has succeeded."""
        if access.op is not Op.CMPXCHG or not self._runs_once(access) or not self.is_stable(access.address):
            return False
        loads = (each for each in self._body if each.op is Op.LOAD and each.type.size == access.accessed_type.size)
        return is_retried(access, self._loop, {each for each in loads if self._are_same(each.address, access.address)})

    def _takes_tickets(self, polls: list[Instruction]) -> bool:
        """Each iteration moves a counter towards the bound that ends the loop. Beside a poll, it is a timeout."""
        for predicate, left, right in self._conditions() if sum(map(is_careful, polls)) == 1 else ():
            for ticket, bound, towards in ((left, right, "l"), (right, left, "g")):
                step = self._ticket_step(ticket)
                if step and len(predicate) == 3 and (predicate[1] == towards) == (step > 0) and self.is_stable(bound):
                    return True
        return False

    def _walks(self, polls: list[Instruction]) -> bool:
        """Each iteration moves on through a buffer, which has an end."""
        accesses = (each for each in (self._body if self.has_counted_exit else polls) if each.op in ACCESSES)
        return any(self.always_runs(each) and self._step(each.address) for each in accesses)

    def _runs_once(self, instruction: Instruction) -> bool:
        return self.always_runs(instruction) and self._loops.innermost.get(instruction.block) is self._loop

    def _conditions(self) -> Iterator[tuple[str, Value, Value]]:
        """Comparisons that all hold whenever the loop goes round."""
        branches = [source.terminator for source, _ in self._loop.exits if source.terminator.op is Op.BR]
        pending = [(b.operands[0], b.block.successors[0] in self._loop) for b in branches if self._runs_once(b)]
        while pending:
            test, holds = pending.pop()
            if not isinstance(test, Instruction) or test.type is not I1:
                continue
            if test.op is Op.ICMP:
                yield test.predicate if holds else OPPOSITE[test.predicate], test.operands[0], test.operands[1]
            elif test.op is (Op.AND if holds else Op.OR):
                pending += [(each, holds) for each in test.operands]
            elif test.op is Op.SELECT and test.operands[1 + holds] is (FALSE if holds else TRUE):
                pending += [(test.operands[0], holds), (test.operands[2 - holds], holds)]

    def _ticket_step(self, value: Value) -> int:
        """0 unless it is what an atomic addition of a constant has just given."""
        while isinstance(value, Instruction) and value.op in _EXTENSIONS:
            value = value.operands[0]
        if self._is_carried(value):
            value = value.value_from(self._latch)  # type: ignore[attr-defined]
        if not isinstance(value, Instruction) or value.op is not Op.ATOMICRMW or not self._runs_once(value):
            return 0
        address, amount = value.operands
        others = (pointer for each, pointer in self._writes if each is not value and is_careful(each))
        if not self.is_stable(address) or any(self._objects.may_share_root(address, each) for each in others):
            return 0
        return {"add": 1, "sub": -1}.get(value.predicate, 0) * amount.signed if isinstance(amount, Integer) else 0

    def _is_carried(self, value: Value) -> bool:
        return isinstance(value, Instruction) and value.op is Op.PHI and value.block is self._loop.header

    def _is_counter(self, value: Value) -> bool:
        """Whether each iteration adds the same to it."""
        while isinstance(value, Instruction) and value.op in (*_EXTENSIONS, Op.TRUNC):
            value = value.operands[0]
        for phi in self._loop.header.phis:
            following = phi.value_from(self._latch)
            if value in (phi, following) and isinstance(following, Instruction) and following.op in (Op.ADD, Op.SUB):
                return any(phi is own and self.is_stable(step) for own, step in _both_ways(following.operands))
        return False

    def _step(self, value: Value, depth: int = _MOST_DEPTH) -> int | None:
        """What it gains in each iteration, if that is a constant."""
        if self.is_stable(value):
            return 0
        if not isinstance(value, Instruction) or not depth:
            return None
        if self._is_carried(value):
            return _constant_gain(value, value.value_from(self._latch))
        if isinstance(value.type, IntType) and value.type.bits < _LEAST_INDEX_BITS:
            return None
        if value.op is Op.GEP:
            terms: list[tuple[Value, int]] | None = [(value.operands[0], 1), *gep_terms(value)[0]]
        else:
            terms = [(value.operands[0], 1)] if value.op in (*_EXTENSIONS, Op.ADDRSPACECAST) else linear_terms(value)
        total = 0
        for term, factor in terms or ():
            if (step := self._step(term, depth - 1)) is None:
                return None
            total += step * factor
        return total % (1 << _LEAST_INDEX_BITS) if terms else None

    def is_stable(self, value: Value, depth: int = _MOST_DEPTH) -> bool:
        """Whether it is the same in every iteration, as long as no other item does anything."""
        if not isinstance(value, Instruction) or value.block not in self._loop:
            return True
        if value not in self._stable:
            is_pure = value.op in ARITHMETIC or (value.op is Op.CALL and not has_effects(value))
            self._stable[value] = (
                bool(depth)
                and (is_pure or (value.op is Op.LOAD and not is_careful(value) and not self._is_written(value.address)))
                and all(self.is_stable(each, depth - 1) for each in value.operands)
            )
        return self._stable[value]

    def _is_written(self, address: Value) -> bool:
        """Through another buffer argument too, unless by an atomic operation: a plain load would race with those."""
        objects = self._objects
        return any(
            objects.may_share_root(address, pointer)
            or (objects.space(address) == objects.space(pointer) == GLOBAL and not write.ordering)
            for write, pointer in self._writes
        )

    def _are_same(self, first: Value, second: Value, depth: int = _MOST_DEPTH) -> bool:
        """`second` must be stable."""
        if isinstance(first, Integer) and isinstance(second, Integer):
            return first.value == second.value
        if first is second or not (isinstance(first, Instruction) and isinstance(second, Instruction)):
            return first is second
        alike = ("op", "type", "element_type", "predicate", "indices")
        return (
            bool(depth)
            and first.block in self._loop
            and second.block in self._loop
            and self.is_stable(first)
            and all(getattr(first, name) == getattr(second, name) for name in alike)
            and len(first.operands) == len(second.operands)
            and all(self._are_same(a, b, depth - 1) for a, b in zip(first.operands, second.operands, strict=True))
        )


def _both_ways(pair: list[Value]) -> tuple[list[Value], list[Value]]:
    return pair, pair[::-1]


def _constant_gain(phi: Instruction, following: Value) -> int | None:
    if not isinstance(following, Instruction) or not following.operands or following.operands[0] is not phi:
        return None
    if following.op is Op.GEP:
        terms, constant = gep_terms(following)
        return None if terms else constant
    is_count = following.op is Op.ADD and bit_width(phi.type) >= _LEAST_INDEX_BITS
    return following.operands[1].signed if is_count and isinstance(following.operands[1], Integer) else None
