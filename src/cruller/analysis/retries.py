"""Tells a compare-exchange that is retried from one that waits, by following the loop after each outcome.

do old = *p; while (cmpxchg(p, old, old + x) != old)     a retry: it leaves on success, and else expects what it saw
while (cmpxchg(p, 0, 1) != 0)                            a lock: it goes on expecting 0
"""

from collections.abc import Collection, Iterator

from cruller.analysis.evaluation import evaluate, operation_name
from cruller.analysis.loops import Loop
from cruller.ir.constants import Integer
from cruller.ir.ops import Op
from cruller.ir.types import I1
from cruller.ir.values import Block, Instruction, Value

_MOST_STATES = 2000
_COPIES = (Op.BITCAST, Op.FREEZE, Op.PTRTOINT, Op.INTTOPTR)
_FOLDED = (Op.ICMP, Op.AND, Op.OR, Op.XOR, Op.ZEXT, Op.SEXT, Op.TRUNC)
_SEEN = -1  # stands for what the exchange found in memory. Known integers are unsigned
_OUTCOME = -2  # for the pair that it gave, which LLVM may carry round the loop whole
_Known = dict[Value, int]


def is_retried(exchange: Instruction, loop: Loop, reloads: Collection[Instruction]) -> bool:
    """`reloads` has the loop's loads from the same address."""
    expected = exchange.operands[1]
    after_success = _Walk(exchange, loop, (), succeeded=True).returns({_original(expected): _SEEN})
    after_failure = _Walk(exchange, loop, reloads, succeeded=False).returns({})
    return not any(True for _ in after_success) and all(_value(known, expected) == _SEEN for known in after_failure)


def _original(value: Value) -> Value:
    while isinstance(value, Instruction) and value.op in _COPIES and value.type.size == value.operands[0].type.size:
        value = value.operands[0]
    return value


def _value(known: _Known, value: Value) -> int | None:
    value = _original(value)
    return value.value if isinstance(value, Integer) else known.get(value)


class _Walk:
    def __init__(self, exchange: Instruction, loop: Loop, reloads: Collection[Instruction], succeeded: bool) -> None:
        self.exchange, self.loop, self.reloads, self.succeeded = exchange, loop, reloads, succeeded

    def returns(self, known: _Known) -> Iterator[_Known]:
        """What is known on each path that comes back to the exchange: nothing, if there are too many paths."""
        states: set[tuple[Block, frozenset[tuple[Value, int]]]] = set()
        pending = [(self.exchange.next, known | {self.exchange: _OUTCOME})]
        while pending and len(states) < _MOST_STATES:
            instruction, known = pending.pop()
            while instruction and instruction.next and instruction is not self.exchange:
                if instruction.op is not Op.PHI:
                    _note(known, instruction, self._result(instruction, known))
                instruction = instruction.next
            assert instruction
            if instruction is self.exchange:
                yield known
                continue
            for block in self._successors(instruction, known):
                entered = dict(known)
                for phi in block.phis:
                    _note(entered, phi, _value(known, phi.value_from(instruction.block)))
                if (state := (block, frozenset(entered.items()))) not in states:
                    states.add(state)
                    pending.append((block.first, entered))
        if pending:
            yield {}

    def _successors(self, branch: Instruction, known: _Known) -> list[Block]:
        blocks = branch.block.successors
        if branch.op is Op.BR and len(blocks) == 2 and (holds := _value(known, branch.operands[0])) is not None:
            blocks = [blocks[not holds]]
        return [block for block in blocks if block in self.loop]

    def _result(self, instruction: Instruction, known: _Known) -> int | None:
        op = instruction.op
        if op is Op.EXTRACTVALUE and _value(known, instruction.operands[0]) == _OUTCOME:
            return int(self.succeeded) if instruction.indices[0] else _SEEN
        if instruction in self.reloads:
            return _SEEN
        values = [_value(known, operand) for operand in instruction.operands]
        if op is Op.SELECT:
            return values[2 - values[0]] if values[0] in (0, 1) else values[1] if values[1] == values[2] else None
        if op in (Op.ICMP, Op.FCMP) and values == [_SEEN, _SEEN] and instruction.type is I1:
            # A NaN differs from itself, but no other item could end that loop either.
            return {"eq": 1, "ne": 0}.get(instruction.predicate[-2:])
        if instruction.type is I1 and op in (Op.AND, Op.OR) and (decisive := int(op is Op.OR)) in values:
            return decisive
        numbers = [each for each in values if each is not None and each >= 0]
        if op in _FOLDED and len(numbers) == len(values) and instruction.type.lanes == 1:
            return evaluate(operation_name(instruction), instruction.operands[0].type, instruction.type, numbers)
        return None


def _note(known: _Known, instruction: Instruction, value: int | None) -> None:
    if value is None:
        known.pop(instruction, None)
    else:
        known[instruction] = value
