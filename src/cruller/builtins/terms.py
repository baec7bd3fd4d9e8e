"""Values with Python's operators, so that a rule reads like the formula that it emits.

A Python number takes the type of its partner. A result has the signedness of its left operand.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from cruller.ir.builder import Builder
from cruller.ir.constants import FALSE, Integer, constant
from cruller.ir.ops import Op
from cruller.ir.types import I1, FloatType, Type, bit_width, int_type, vector_type
from cruller.ir.values import Value


class Term:
    __slots__ = ("build", "signed", "value")

    def __init__(self, build: Builder, value: Value, signed: bool = False) -> None:
        self.build, self.value, self.signed = build, value, signed

    def __bool__(self) -> bool:
        raise TypeError("a term has no value until the kernel runs")

    @property
    def type(self) -> Type:
        return self.value.type

    @property
    def width(self) -> int:
        return bit_width(self.type)

    @property
    def is_float(self) -> bool:
        return isinstance(self.type.scalar, FloatType)

    @property
    def known(self) -> int | None:
        """The value of an integer constant."""
        return self.value.value if isinstance(self.value, Integer) else None

    def like(self, other: Operand | Value) -> Term:
        """Anything as a term with this one's signedness."""
        if isinstance(other, Term):
            other = other.value
        return Term(self.build, other if isinstance(other, Value) else constant(self.type, other), self.signed)

    def _choose(self, unsigned: str, signed: str, real: str) -> str:
        return real if self.is_float else signed if self.signed else unsigned

    def _binary(self, other: Operand, unsigned: str, signed: str = "", real: str = "") -> Term:
        op = Op(self._choose(unsigned, signed or unsigned, real))
        return self.like(self.build.binary(op, self.value, self.like(other).value))

    def _compare(self, other: Operand, unsigned: str, signed: str, real: str) -> Term:
        return self.compare(self._choose(unsigned, signed, real), other)

    def compare(self, predicate: str, other: Operand) -> Term:
        return Term(self.build, self.build.compare(predicate, self.value, self.like(other).value))

    def __add__(self, other: Operand) -> Term:
        return self._binary(other, "add", real="fadd")

    def __sub__(self, other: Operand) -> Term:
        return self._binary(other, "sub", real="fsub")

    def __rsub__(self, other: float) -> Term:
        return self.like(other) - self

    def __mul__(self, other: Operand) -> Term:
        return self._binary(other, "mul", real="fmul")

    def __truediv__(self, other: Operand) -> Term:
        return self._binary(other, "udiv", "sdiv", "fdiv")

    def __and__(self, other: Operand) -> Term:
        return self._binary(other, "and")

    def __or__(self, other: Operand) -> Term:
        return self._binary(other, "or")

    def __xor__(self, other: Operand) -> Term:
        return self._binary(other, "xor")

    def __lshift__(self, other: Operand) -> Term:
        return self._binary(other, "shl")

    def __rshift__(self, other: Operand) -> Term:
        return self._binary(other, "lshr", "ashr")

    def __invert__(self) -> Term:
        return self ^ -1

    def __neg__(self) -> Term:
        return self.like(self.build.emit(Op.FNEG, self.type, self.value)) if self.is_float else 0 - self

    def __abs__(self) -> Term:
        if self.is_float:
            return self.intrinsic("fabs")
        return self.intrinsic("abs", FALSE).unsigned if self.signed else self

    def __lt__(self, other: Operand) -> Term:
        return self._compare(other, "ult", "slt", "olt")

    def __le__(self, other: Operand) -> Term:
        return self._compare(other, "ule", "sle", "ole")

    def __gt__(self, other: Operand) -> Term:
        return self._compare(other, "ugt", "sgt", "ogt")

    def __ge__(self, other: Operand) -> Term:
        return self._compare(other, "uge", "sge", "oge")

    def equals(self, other: Operand) -> Term:
        return self._compare(other, "eq", "eq", "oeq")

    def differs(self, other: Operand) -> Term:
        return self._compare(other, "ne", "ne", "une")

    def intrinsic(self, name: str, *others: Operand | Value) -> Term:
        return self.like(self.build.intrinsic(name, self.value, *(self.like(other).value for other in others)))

    def at_most(self, limit: Operand) -> Term:
        """A NaN becomes the limit, here and in `at_least`."""
        if self.is_float:
            return where(self < limit, self, limit)
        return self.intrinsic("smin" if self.signed else "umin", limit)

    def at_least(self, limit: Operand) -> Term:
        if self.is_float:
            return where(self > limit, self, limit)
        return self.intrinsic("smax" if self.signed else "umax", limit)

    def clamp(self, low: Operand, high: Operand) -> Term:
        return self.at_least(low).at_most(high)

    def times_plus(self, factor: Operand, addend: Operand) -> Term:
        """Fused where the target can."""
        return self.intrinsic("fmuladd", factor, addend)

    @property
    def unsigned(self) -> Term:
        return Term(self.build, self.value)

    @property
    def as_signed(self) -> Term:
        return Term(self.build, self.value, True)

    @property
    def bits(self) -> Term:
        """The same bits as unsigned integers."""
        return self.reinterpret(int_type(self.width)).unsigned

    def reinterpret(self, scalar: Type) -> Term:
        return self.like(self.build.bitcast(self.value, self.type.with_scalar(scalar)))

    def to(self, scalar: Type, signed: bool | None = None) -> Term:
        """As a cast in C. Out of an integer's range, a floating-point number gives some value."""
        build, type = self.build, self.type.with_scalar(scalar)
        signed = self.signed if signed is None else signed
        if isinstance(scalar, FloatType):
            resize = "fptrunc" if scalar.bits < self.width else "fpext"
            value = build.cast(Op(self._choose("uitofp", "sitofp", resize)), self.value, type)
        elif self.is_float:
            value = build.freeze(build.cast(Op.FPTOSI if signed else Op.FPTOUI, self.value, type))
        else:
            value = build.resize(self.value, type, self.signed)
        return Term(build, value, signed)

    @property
    def is_negative(self) -> Term:
        """Whether the top bit is set."""
        return self.bits.as_signed < 0

    def __getitem__(self, index: int | Term) -> Term:
        if self.type.lanes == 1:
            return self
        return self.like(self.build.extract(self.value, index.value if isinstance(index, Term) else index))

    @property
    def components(self) -> list[Term]:
        return [self[index] for index in range(self.type.lanes)]

    def spread(self, lanes: int) -> Term:
        return self if self.type.lanes == lanes else self.like(self.build.splat(self.value, lanes))

    def at(self, offset: int | Term) -> Term:
        """The address that lies so many bytes on."""
        return self.like(self.build.offset(self.value, offset.value if isinstance(offset, Term) else offset))

    def element(self, type: Type, index: int | Term) -> Term:
        return self.like(self.build.gep(type, self.value, index.value if isinstance(index, Term) else index))

    def load(self, type: Type, alignment: int = 0) -> Term:
        return self.like(self.build.load(type, self.value, alignment))

    def store(self, value: Term, alignment: int = 0) -> None:
        self.build.store(value.value, self.value, alignment)


Operand = Term | int | float


def where(condition: Term, if_true: Operand, if_false: Operand) -> Term:
    model = if_true if isinstance(if_true, Term) else if_false
    assert isinstance(model, Term) and condition.type.scalar is I1
    return model.like(model.build.select(condition.value, model.like(if_true).value, model.like(if_false).value))


def vector(components: Sequence[Term]) -> Term:
    first = components[0]
    if len(components) == 1:
        return first
    type = vector_type(first.type, len(components))
    return first.like(first.build.compose(type, [each.value for each in components]))


def by_cases(selector: Term, cases: Sequence[tuple[Sequence[int], Callable[[], Sequence[Term]]]]) -> list[Term]:
    """Runs the case that lists the selector's value, or else the last one, and gives its results.

    The builder must stand at the end of a block.
    """
    build = selector.build
    blocks = [build.function.add_block() for _ in cases]
    listed = [(number, block) for (numbers, _), block in zip(cases[:-1], blocks, strict=False) for number in numbers]
    build.switch(selector.value, blocks[-1], listed)
    end, outcomes = build.function.add_block(), []
    for (_, emit), block in zip(cases, blocks, strict=True):
        build.move_to(block)
        outcomes.append((emit(), build.block))
        build.branch(end)
    build.move_to(end)
    return [
        first.like(build.phi(first.type, *((terms[index].value, block) for terms, block in outcomes)))
        for index, first in enumerate(outcomes[0][0])
    ]


def either(
    condition: Term, if_true: Callable[[], Sequence[Term]], if_false: Callable[[], Sequence[Term]]
) -> list[Term]:
    return by_cases(condition, [([1], if_true), ([], if_false)])
