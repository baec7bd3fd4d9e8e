"""Matches the format of a `report` with its values, since printf would take a mismatch on trust and crash."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from cruller.ir.builder import Builder
from cruller.ir.constants import integer, real
from cruller.ir.ops import Op
from cruller.ir.types import DOUBLE, I1, I32, I64, FloatType, IntType, PointerType, VectorType, bit_width
from cruller.ir.values import IRError, Value
from cruller.opt.llvm_text import is_opencl

Printable = Value | int | float | str

_CONVERSION = re.compile(
    r"%%|%[-+ #0]*(?:\*|\d*)(?:\.(?:\*|\d*))?(?:v(?P<lanes>\d+))?(?P<length>hh|hl|ll|[hlztjL]|)(?P<letter>.?)",
    re.DOTALL,
)
_SIGNED, _UNSIGNED, _REAL = set("dic"), set("ouxX"), set("fFeEgGaA")
_LONG = {"l", "ll", "z", "t", "j"}
_LENGTHS = {
    **{letter: {"", "hh", "h", "hl", *_LONG} for letter in _SIGNED | _UNSIGNED},
    **{letter: {"", "h", "hl", "l", "L"} for letter in _REAL},
    **{letter: {""} for letter in "csp"},
}


@dataclass(frozen=True)
class _Conversion:
    text: str
    letter: str
    length: str = ""
    lanes: int = 1

    @property
    def integer_type(self) -> IntType:
        return I64 if self.length in _LONG else I32


def printf_arguments(
    build: Builder, format: str, values: Sequence[Printable], string: Callable[[str], Value]
) -> list[Value]:
    """The values as printf takes them for this format."""
    conversions = list(_conversions(format, is_opencl(build.module)))
    if len(conversions) != len(values):
        raise IRError(
            f"the format {format!r} takes {len(conversions)} values, not {len(values)}: "
            "write one conversion, such as %d or %s, for each value, and %% for a percent sign"
        )
    arguments = []
    for conversion, value in zip(conversions, values, strict=True):
        given = string(value) if isinstance(value, str) and conversion.letter == "s" else value
        argument = _of_value(build, conversion, given) if isinstance(given, Value) else _of_number(conversion, given)
        if argument is None:
            shown = f"a value of type {value.type}" if isinstance(value, Value) else repr(value)
            raise IRError(f"'{conversion.text}' in the format {format!r} cannot print {shown}: {_advice(value)}")
        arguments.append(argument)
    return arguments


def _conversions(format: str, in_opencl: bool) -> Iterator[_Conversion]:
    if "\0" in format:
        raise IRError(f"the format {format!r} would end at its NUL: print that with %c")
    for found in _CONVERSION.finditer(format):
        text, letter, length = found[0], found["letter"], found["length"]
        if text == "%%":
            continue
        is_vector_only = length == "hl" or (length == "h" and letter in _REAL)
        if length not in _LENGTHS.get(letter, ()) or (is_vector_only and not found["lanes"]):
            raise IRError(f"{text!r} in the format {format!r} is no conversion: write %% for a percent sign")
        if found["lanes"] and not in_opencl:
            raise IRError(f"C has no '{text}': extract() each element, and print it by itself")
        if "*" in text and in_opencl:
            raise IRError(f"OpenCL C has no '{text}': write the number in the format")
        yield from [_Conversion("*", "d")] * text.count("*")
        yield _Conversion(text, letter, length, int(found["lanes"] or 1))


def _of_number(conversion: _Conversion, number: int | float | str) -> Value | None:
    if isinstance(number, str) or conversion.lanes > 1 or conversion.length == "L":
        return None
    if conversion.letter in _REAL:
        return real(DOUBLE, number)
    half = 1 << conversion.integer_type.bits - 1
    end = half if conversion.letter in _SIGNED else 2 * half
    fits = conversion.letter in _SIGNED | _UNSIGNED and isinstance(number, int) and -half <= number < end
    return integer(conversion.integer_type, int(number)) if fits else None


def _of_value(build: Builder, conversion: _Conversion, value: Value) -> Value | None:
    type, is_vector, wide = value.type.scalar, isinstance(value.type, VectorType), conversion.integer_type
    if value.type.lanes != conversion.lanes or is_vector != (conversion.lanes > 1):
        return None
    if conversion.letter in "sp":
        return value if isinstance(value.type, PointerType) else None
    if conversion.letter in _REAL:
        if not isinstance(type, FloatType) or (type.bits > DOUBLE.bits) != (conversion.length == "L"):
            return None
        return value if is_vector or type.bits > DOUBLE.bits else build.cast(Op.FPEXT, value, DOUBLE)
    if isinstance(value.type, PointerType) and wide is I64:
        return build.cast(Op.PTRTOINT, value, I64)
    if not isinstance(type, IntType) or type.bits > wide.bits:
        return None
    return value if is_vector else build.resize(value, wide, signed=conversion.letter in _SIGNED and type is not I1)


def _advice(value: Printable) -> str:
    if isinstance(value, str):
        return "write %s"
    if isinstance(value, float):
        return "write %g"
    if isinstance(value, int):
        return "write %d, or %ld or %lu for more than 32 bits"
    type, bits = value.type, bit_width(value.type)
    if isinstance(type, PointerType):
        return "write %p, or %s if it points to text"
    if isinstance(type, FloatType):
        return "write %Lg" if bits > DOUBLE.bits else "write %g"
    if isinstance(type, IntType):
        return "resize() it to I64" if bits > I64.bits else "write %ld" if bits > I32.bits else "write %d"
    return "print numbers and pointers, and extract() those of a vector or a struct"
