"""The IR's types. They are interned, so `is` compares them. Structs have no names: equal fields make one type."""

from collections.abc import Iterable
from functools import cache


class Type:
    """`size` and `alignment` are in bytes, as on every 64-bit target of Cruller. `text` is LLVM's spelling."""

    def __init__(self, text: str, size: int = 0, alignment: int = 1) -> None:
        self.text, self.size, self.alignment = text, size, alignment

    def __repr__(self) -> str:
        return self.text

    @property
    def scalar(self) -> "Type":
        """A vector's element type; any other type itself."""
        return self

    @property
    def lanes(self) -> int:
        """A vector's length; 1 for any other type."""
        return 1

    def with_scalar(self, scalar: "Type") -> "Type":
        """A type of this shape whose elements are `scalar`."""
        return scalar


class NumberType(Type):
    def __init__(self, text: str, bits: int) -> None:
        size = _power_of_two((bits + 7) // 8)
        super().__init__(text, size, min(size, 16))
        self.bits = bits


class IntType(NumberType):
    pass


class FloatType(NumberType):
    pass


class PointerType(Type):
    def __init__(self, space: int) -> None:
        super().__init__(f"ptr addrspace({space})" if space else "ptr", 8, 8)
        self.space = space


class VectorType(Type):
    def __init__(self, element: Type, count: int) -> None:
        bits = element.bits if isinstance(element, NumberType) else 64
        size = _power_of_two((bits * count + 7) // 8)
        super().__init__(f"<{count} x {element.text}>", size, size)
        self.element, self.count = element, count

    @property
    def scalar(self) -> Type:
        return self.element

    @property
    def lanes(self) -> int:
        return self.count

    def with_scalar(self, scalar: Type) -> Type:
        return vector_type(scalar, self.count)


class ArrayType(Type):
    def __init__(self, element: Type, count: int) -> None:
        super().__init__(f"[{count} x {element.text}]", element.size * count, element.alignment)
        self.element, self.count = element, count


class StructType(Type):
    def __init__(self, fields: tuple[Type, ...], packed: bool) -> None:
        offsets, end = [], 0
        for field in fields:
            offsets.append(end if packed else round_up(end, field.alignment))
            end = offsets[-1] + field.size
        alignment = 1 if packed else max((field.alignment for field in fields), default=1)
        text = "{ " + ", ".join(field.text for field in fields) + " }"
        super().__init__(f"<{text}>" if packed else text, round_up(end, alignment), alignment)
        self.fields, self.offsets, self.packed = fields, tuple(offsets), packed


class FunctionType(Type):
    def __init__(self, result: Type, parameters: tuple[Type, ...], variadic: bool) -> None:
        super().__init__(f"{result.text} ({', '.join([p.text for p in parameters] + ['...'] * variadic)})")
        self.result, self.parameters, self.variadic = result, parameters, variadic


class OpaqueType(Type):
    """A `target("...")` type: an image, a sampler or an event."""


def round_up(value: int, multiple: int) -> int:
    return -(-value // multiple) * multiple


def _power_of_two(at_least: int) -> int:
    return 1 << (at_least - 1).bit_length()


@cache
def int_type(bits: int, /) -> IntType:
    return IntType(f"i{bits}", bits)


@cache
def pointer_type(space: int, /) -> PointerType:
    return PointerType(space)


@cache
def vector_type(element: Type, count: int, /) -> VectorType:
    return VectorType(element, count)


@cache
def array_type(element: Type, count: int, /) -> ArrayType:
    return ArrayType(element, count)


@cache
def opaque_type(text: str, /) -> OpaqueType:
    return OpaqueType(text, 8, 8)


_struct_type, _function_type = cache(StructType), cache(FunctionType)


def struct_type(fields: Iterable[Type], packed: bool = False) -> StructType:
    return _struct_type(tuple(fields), packed)


def function_type(result: Type, parameters: Iterable[Type], variadic: bool = False) -> FunctionType:
    return _function_type(result, tuple(parameters), variadic)


def member_type(aggregate: Type, index: int) -> Type:
    if isinstance(aggregate, StructType):
        return aggregate.fields[index]
    if isinstance(aggregate, ArrayType | VectorType):
        return aggregate.element
    raise TypeError(f"{aggregate} has no members")


def member_count(aggregate: Type) -> int:
    if isinstance(aggregate, StructType):
        return len(aggregate.fields)
    return aggregate.count if isinstance(aggregate, ArrayType | VectorType) else 0


def bit_width(type: Type) -> int:
    """The bits of a number or a pointer, or of each element of a vector."""
    scalar = type.scalar
    return scalar.bits if isinstance(scalar, NumberType) else 64


VOID, LABEL, METADATA = Type("void"), Type("label"), Type("metadata")
I1, I8, I16, I32, I64 = int_type(1), int_type(8), int_type(16), int_type(32), int_type(64)
HALF, FLOAT, DOUBLE = FloatType("half", 16), FloatType("float", 32), FloatType("double", 64)
OTHER_FLOATS = FloatType("bfloat", 16), FloatType("x86_fp80", 80), FloatType("fp128", 128)
PRIVATE, GLOBAL, CONSTANT, LOCAL, GENERIC = range(5)  # the address spaces of OpenCL
POINTER = pointer_type(PRIVATE)
