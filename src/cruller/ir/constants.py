"""Constants. They never change, and any number of modules may share one."""

import struct
from collections.abc import Callable, Iterable, Iterator, Sequence

from cruller.ir.metadata import Metadata, escape
from cruller.ir.ops import Op
from cruller.ir.types import (
    DOUBLE,
    FLOAT,
    HALF,
    I1,
    I8,
    METADATA,
    POINTER,
    FloatType,
    IntType,
    PointerType,
    Type,
    VectorType,
    array_type,
    member_count,
    member_type,
)
from cruller.ir.values import Global, IRError, Value


class Constant(Value):
    """`text` is empty in a constant that has `operands`: the printer spells those."""

    is_constant = True
    operands: Sequence[Value] = ()
    users = {}  # noqa: RUF012 (always empty)

    def __init__(self, type: Type, text: str = "") -> None:
        self.type, self.text = type, text

    def __repr__(self) -> str:
        return f"{self.type} {self.text or self.operands}"


class Integer(Constant):
    """`value` is unsigned."""

    __match_args__ = ("signed",)

    def __init__(self, type: IntType, value: int) -> None:
        self.value = value
        self.signed = value - (1 << type.bits) if value >> (type.bits - 1) else value
        super().__init__(type, ("false", "true")[value] if type is I1 else str(self.signed))


class Real(Constant):
    __match_args__ = ("value",)

    @property
    def value(self) -> float:
        if self.text.startswith("0xH"):
            return float(struct.unpack(">e", bytes.fromhex(self.text[3:]))[0])
        if self.text.startswith("0x"):
            return float(struct.unpack(">d", bytes.fromhex(self.text[2:].zfill(16)))[0])
        return float(self.text)


class Zero(Constant):
    """A null pointer, or an aggregate or vector of zeros."""


class Undefined(Constant):
    """`undef` or `poison`."""


class String(Constant):
    def __init__(self, data: bytes) -> None:
        super().__init__(array_type(I8, len(data)), f'c"{escape(data)}"')
        self.data = data


class Aggregate(Constant):
    """A vector, an array or a struct."""

    def __init__(self, type: Type, elements: Iterable[Value]) -> None:
        super().__init__(type)
        self.operands = tuple(elements)


class Expression(Constant):
    """An operation on addresses that the linker works out."""

    def __init__(
        self, op: Op, type: Type, operands: Iterable[Value], flags: tuple[str, ...] = (), element_type: Type = I8
    ) -> None:
        super().__init__(type)
        self.op, self.operands, self.flags, self.element_type = op, tuple(operands), flags, element_type


class BlockAddress(Constant):
    """C's `&&label`. It knows the block by its name alone."""

    def __init__(self, function: Value, label: str) -> None:
        super().__init__(POINTER)
        self.operands, self.label = (function,), label


class MetadataOperand(Constant):
    def __init__(self, node: Metadata) -> None:
        super().__init__(METADATA)
        self.node = node


# Small integers are met in every module; the rest would only pile up in a long-lived process.
_SHARED_BELOW = 1025
_shared: dict[tuple[Type, int], Integer] = {}
_PACKING: dict[Type, str] = {HALF: ">e", FLOAT: ">f", DOUBLE: ">d"}


def integer(type: Type, value: int) -> Integer:
    found = _shared.get((type, value))
    if found is None:
        if not isinstance(type, IntType):
            raise IRError(f"{value} cannot be a constant of type {type}")
        found = Integer(type, value & ((1 << type.bits) - 1))
        if abs(found.signed) < _SHARED_BELOW and abs(value) < _SHARED_BELOW:
            found = _shared[type, value] = _shared.setdefault((type, found.signed), found)
    return found


def real(type: Type, value: float) -> Real:
    """The nearest number of that type."""
    if type not in _PACKING:
        raise IRError(f"{value} cannot be a constant of type {type}")
    try:
        packed = struct.pack(_PACKING[type], value)
    except OverflowError:
        packed = struct.pack(_PACKING[type], float("inf" if value > 0 else "-inf"))
    if type is HALF:
        return Real(type, f"0xH{packed.hex().upper()}")
    return Real(type, f"0x{struct.pack('>d', struct.unpack(_PACKING[type], packed)[0]).hex().upper()}")


def splat(type: Type, element: Value) -> Value:
    """`element` in every lane of a vector type; itself for a scalar type."""
    return Aggregate(type, [element] * type.count) if isinstance(type, VectorType) else element


def constant(type: Type, value: int | float) -> Value:
    """A number, or a vector with that number in every lane."""
    scalar = type.scalar
    if isinstance(value, int) and isinstance(scalar, IntType):
        return splat(type, integer(scalar, value))
    return splat(type, real(scalar, value))


def zero(type: Type) -> Constant:
    if isinstance(type, IntType):
        return integer(type, 0)
    if isinstance(type, FloatType) and type in _PACKING:
        return real(type, 0)
    return Zero(type, "null" if isinstance(type, PointerType) else "zeroinitializer")


def poison(type: Type) -> Undefined:
    return Undefined(type, "poison")


def undef(type: Type) -> Undefined:
    return Undefined(type, "undef")


def members(value: Constant) -> Sequence[Value]:
    """The elements or fields of a constant vector, array or struct."""
    if isinstance(value, Aggregate):
        return value.operands
    if isinstance(value, String):
        return [integer(I8, byte) for byte in value.data]
    types = [member_type(value.type, index) for index in range(member_count(value.type))]
    return [Undefined(type, value.text) if isinstance(value, Undefined) else zero(type) for type in types]


def globals_in(value: Value) -> Iterator[Global]:
    """The functions and variables that a value names, through any depth of constants."""
    pending = [value]
    while pending:
        value = pending.pop()
        if isinstance(value, Global):
            yield value
        elif isinstance(value, Constant):
            pending += value.operands


def map_leaves(value: Value, replace: Callable[[Value], Value]) -> Value:
    """A constant with `replace` applied to each of its innermost parts."""
    if not isinstance(value, Aggregate | Expression):
        return replace(value)
    operands = [map_leaves(operand, replace) for operand in value.operands]
    if all(new is old for new, old in zip(operands, value.operands, strict=True)):
        return value
    if isinstance(value, Aggregate):
        return Aggregate(value.type, operands)
    return Expression(value.op, value.type, operands, value.flags, value.element_type)


TRUE, FALSE = integer(I1, 1), integer(I1, 0)
