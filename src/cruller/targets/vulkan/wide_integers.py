"""Splits integers of more than 64 bits into limbs of 64. The bits above an integer's own are zero in its last limb.

%c = add i128 %a, %b    =>    %c0 = add i64 %a0, %b0;  %c1 = %a1 + %b1 + (%c0 < %a0)
"""

from functools import reduce

from cruller.frontend.errors import BuildError
from cruller.ir.builder import Builder
from cruller.ir.constants import FALSE, Constant, Integer, integer
from cruller.ir.dominators import reverse_postorder
from cruller.ir.ops import Op
from cruller.ir.types import I32, I64, IntType, Type, bit_width, int_type
from cruller.ir.values import Function, Instruction, Value

Limbs = list[Value]  # the lowest first
_BITS, _HALF = I64.bits, I32.bits
_ZERO = integer(I64, 0)


def _is_wide(type: Type) -> bool:
    return isinstance(type, IntType) and type.bits > _BITS


def _count(type: Type) -> int:
    return -(-bit_width(type) // _BITS)


def split_wide_integers(function: Function) -> None:
    splitter, stale = _Splitter(), []
    for block in reverse_postorder(function.entry):
        for instruction in block.instructions():
            if any(_is_wide(each.type) for each in (instruction, *instruction.operands)):
                splitter.visit(instruction)
                stale.append(instruction)
    for phi in (each for each in stale if each.op is Op.PHI):
        for value, block in phi.incoming:
            for twin, limb in zip(splitter.known[phi], splitter.limbs(value), strict=True):
                twin.add_incoming(limb, block)  # type: ignore[attr-defined]
    for instruction in stale:
        instruction.set_operands(())
        instruction.detach()


class _Splitter:
    build: Builder

    def __init__(self) -> None:
        self.known: dict[Value, Limbs] = {}

    def limbs(self, value: Value) -> Limbs:
        if not isinstance(value, Constant):
            return self.known[value] if _is_wide(value.type) else [self.build.resize(value, I64)]
        number = value.value if isinstance(value, Integer) else 0
        return [integer(I64, number >> _BITS * at) for at in range(_count(value.type))]

    def visit(self, instruction: Instruction) -> None:
        self.build = build = Builder.before(instruction)
        op, type, operands = instruction.op, instruction.type, instruction.operands
        if op is Op.PHI:
            self.known[instruction] = [build.phi(I64) for _ in range(_count(type))]
        elif op is Op.ICMP:
            instruction.replace_uses(self._compare(instruction.predicate, *operands))
        elif op is Op.SELECT:
            pairs = zip(self.limbs(operands[1]), self.limbs(operands[2]), strict=True)
            self.known[instruction] = [build.select(operands[0], x, y) for x, y in pairs]
        elif not _is_wide(type):
            if op not in (Op.TRUNC, Op.INTTOPTR):
                raise _refusal(instruction)
            instruction.replace_uses(build.cast(op, self.limbs(operands[0])[0], type))
        else:
            *lower, top = self._compute(instruction)[: _count(type)]
            self.known[instruction] = [*lower, build.and_(top, (1 << (bit_width(type) - 1) % _BITS + 1) - 1)]

    def _signed(self, value: Value, count: int) -> Limbs:
        build, (*lower, top) = self.build, self.limbs(value)
        top = build.resize(build.resize(top, int_type((bit_width(value.type) - 1) % _BITS + 1)), I64, signed=True)
        return [*lower, top, *[build.binary(Op.ASHR, top, _BITS - 1)] * (count - len(lower) - 1)]

    def _compare(self, predicate: str, x: Value, y: Value) -> Value:
        build = self.build
        first, second = (self._signed(each, 0) if predicate[0] == "s" else self.limbs(each) for each in (x, y))
        pairs = list(zip(first, second, strict=True))
        if predicate in ("eq", "ne"):
            return build.compare(predicate, reduce(build.or_, (build.xor(*pair) for pair in pairs)), 0)
        result = build.compare(f"u{predicate[1:]}", *pairs[0])
        for at, pair in enumerate(pairs[1:], 2):
            own = build.compare(predicate if at == len(pairs) else f"u{predicate[1:]}", *pair)
            result = build.select(build.compare("eq", *pair), result, own)
        return result

    def _compute(self, instruction: Instruction) -> Limbs:
        build, op, count, x = self.build, instruction.op, _count(instruction.type), instruction.operands[0]
        if op in (Op.ZEXT, Op.TRUNC, Op.FREEZE, Op.PTRTOINT):
            return [*([build.cast(op, x, I64)] if op is Op.PTRTOINT else self.limbs(x)), *[_ZERO] * count]
        if op is Op.SEXT:
            return self._signed(x, count)
        if op in (Op.SHL, Op.LSHR, Op.ASHR):
            limbs = self._signed(x, count + 1) if op is Op.ASHR else [*self.limbs(x), _ZERO]
            return self._shift(limbs[:-1], limbs[-1], self.limbs(instruction.operands[1])[0], op is Op.SHL)
        if op not in (Op.AND, Op.OR, Op.XOR, Op.ADD, Op.SUB, Op.MUL):
            raise _refusal(instruction)
        first, second = map(self.limbs, instruction.operands)
        if op is Op.MUL:
            return self._product(first, second)
        if op in (Op.ADD, Op.SUB):
            return self._sum(op, first, second)
        return [build.binary(op, a, b) for a, b in zip(first, second, strict=True)]

    def _sum(self, op: Op, first: Limbs, second: Limbs) -> Limbs:
        build, result, carry = self.build, [], FALSE
        for a, b in zip(first, second, strict=True):
            partial = build.binary(op, a, b)
            result.append(total := build.binary(op, partial, build.resize(carry, I64)))
            wraps = "ult" if op is Op.ADD else "ugt"
            carry = build.or_(build.compare(wraps, partial, a), build.compare(wraps, total, partial))  # type: ignore[assignment]
        return result

    def _product(self, first: Limbs, second: Limbs) -> Limbs:
        """In digits of 32 bits, of which a product and two more fit in a limb."""
        build, mask = self.build, (1 << _HALF) - 1
        a, b = (
            [half for limb in each for half in (build.and_(limb, mask), self._down(limb))] for each in (first, second)
        )
        digits: Limbs = [_ZERO] * len(a)
        for row, factor in enumerate(a):
            carry: Value = _ZERO
            for at in range(row, len(a)):
                total = build.add(build.add(build.mul(factor, b[at - row]), digits[at]), carry)
                digits[at], carry = build.and_(total, mask), self._down(total)
        pairs = zip(digits[::2], digits[1::2], strict=True)
        return [build.or_(low, build.mul(high, 1 << _HALF)) for low, high in pairs]

    def _down(self, limb: Value) -> Value:
        return (
            integer(I64, limb.value >> _HALF) if isinstance(limb, Integer) else self.build.binary(Op.LSHR, limb, _HALF)
        )

    def _shift(self, limbs: Limbs, fill: Value, count: Value, is_left: bool) -> Limbs:
        """To the left is to the right with the limbs in reverse."""
        build, limbs = self.build, limbs[::-1] if is_left else limbs
        for bit in range((len(limbs) - 1).bit_length()):
            moves = build.and_(count, _BITS << bit)
            moves = (
                integer(FALSE.type, bool(moves.value)) if isinstance(moves, Integer) else build.compare("ne", moves, 0)
            )
            moved = [*limbs[1 << bit :], *[fill] * (1 << bit)]
            limbs = [build.select(moves, new, old) for new, old in zip(moved, limbs, strict=True)]
        along, back = (Op.SHL, Op.LSHR) if is_left else (Op.LSHR, Op.SHL)
        rest = build.and_(count, _BITS - 1)
        if rest is not _ZERO:  # in two steps, as no shift may be by all bits
            taken = [
                build.binary(back, build.binary(back, each, 1), build.sub(_BITS - 1, rest))
                for each in (*limbs[1:], fill)
            ]
            limbs = [build.or_(build.binary(along, own, rest), more) for own, more in zip(limbs, taken, strict=True)]
        return limbs[::-1] if is_left else limbs


def _refusal(instruction: Instruction) -> BuildError:
    return BuildError(f"error: a Vulkan device has no '{instruction.op}' for integers of more than 128 bits")
