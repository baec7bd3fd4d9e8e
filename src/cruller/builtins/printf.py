"""printf. The format is read here, and the kernel only appends a record to `abi.PrintBuffer`, in a function of its own.

printf("%v2hld %s", v, s)    =>    the record "%lld,%lld %s", v.x, v.y, and the text of s
"""

import ctypes
import re
from collections.abc import Iterator, Sequence
from functools import partial

from cruller.builtins.rules import Call, rule
from cruller.builtins.terms import Term, either
from cruller.ir import intrinsics
from cruller.ir.builder import Builder, split_block, type_suffix
from cruller.ir.constants import FALSE, Expression, Integer, String, Zero, constant
from cruller.ir.ops import Op
from cruller.ir.types import CONSTANT, DOUBLE, I8, I32, I64, VOID, NumberType, PointerType, int_type, round_up
from cruller.ir.values import Instruction, Module, Value, Variable
from cruller.opencl.abi import PrintBuffer

_CONVERSION = (
    rb"%%|%(?P<style>[-+ #0]*\d*(?:\.\d*)?)(?:v(?P<lanes>2|3|4|8|16))?(?P<size>hh|hl|h|ll|l|[ztjL]|)"
    rb"(?P<kind>[diouxXfFeEgGaAcsp])|%"
)
_INTEGER_BITS = {b"hh": 8, b"h": 16, b"hl": 32, b"": 32}
_WORD = 8


def _text_at(pointer: Value) -> bytes | None:
    """The string that a constant address holds."""
    if isinstance(pointer, Expression | Instruction) and pointer.op is Op.GEP:
        base, *leading, last = pointer.operands
        text = _text_at(base)
        by_bytes = all(isinstance(each, Integer) and not each.value for each in leading)
        if text is not None and by_bytes and isinstance(last, Integer) and (leading or pointer.element_type is I8):
            return text[last.value :]
    if isinstance(pointer, Variable) and pointer.read_only and getattr(pointer.value_type, "element", None) is I8:
        if isinstance(pointer.initializer, String):
            return pointer.initializer.data
        if isinstance(pointer.initializer, Zero):
            return b""
    return None


def _word(x: Term, kind: bytes, size: bytes) -> Term:
    """A value as the record holds it. One of the wrong type is converted."""
    if isinstance(x.type, PointerType):
        x = x.like(x.build.cast(Op.PTRTOINT, x.value, I64))
    if kind in b"fFeEgGaA":
        return x.as_signed.to(DOUBLE).bits
    bits = 64 if kind == b"p" else _INTEGER_BITS.get(size, 64)
    return x.as_signed.to(int_type(bits), signed=kind in b"di").to(I64)


def _translate(text: bytes, arguments: Sequence[Term]) -> tuple[bytes, list[Term]]:
    """Gives the record's format, and its words and strings. What is no conversion, or lacks a value, stays text."""
    remaining, values = iter(arguments), list[Term]()

    def spell(conversion: re.Match[bytes]) -> bytes:
        kind = conversion["kind"]
        x = next(remaining, None) if kind else None
        is_pointer = x is not None and isinstance(x.type, PointerType)
        if x is None or not (is_pointer or (kind != b"s" and isinstance(x.type.scalar, NumberType))):
            return b"%%" + conversion[0].lstrip(b"%")
        parts = x.components[: int(conversion["lanes"] or 1)]
        values.extend(part if kind == b"s" else _word(part, kind, conversion["size"]) for part in parts)
        return b",".join([b"%" + conversion["style"] + b"ll" * (kind in b"diouxX") + kind] * len(parts))

    return re.sub(_CONVERSION, spell, text.partition(b"\0")[0]), values


def _string_length(string: Term) -> Term:
    """A null pointer counts as an empty string."""
    build = string.build
    entry, loop, end = build.block, build.function.add_block(), build.function.add_block()
    start = constant(I64, 0)
    build.branch_if(build.is_zero(string.value), end, loop)
    build.move_to(loop)
    length = build.phi(I64, (start, entry))
    length.add_incoming(build.add(length, 1), loop)
    # Volatile, or LLVM would call the C library's strlen.
    character = build.load(I8, build.offset(string.value, length))
    character.flags = ("volatile",)
    build.branch_if(build.is_zero(character), end, loop)
    build.move_to(end)
    return string.like(build.phi(I64, (start, entry), (length, loop)))


def _copy(target: Term, source: Value, size: Term) -> None:
    name = f"llvm.memcpy.{type_suffix(target.type)}.{type_suffix(source.type)}.i64"
    target.build.call_named(name, VOID, target.value, source, size.value, FALSE)


def _mark_written(buffer: Term, size: Term) -> None:
    buffer.build.atomic("add", buffer.at(PrintBuffer.written.offset).value, size.value, "release")


def _append(call: Call, text: bytes, buffer: Term, values: Sequence[Term]) -> None:
    build, null = call.build, call.number(I64, 0)
    padded = String(text.ljust(round_up(len(text) + 1, _WORD), b"\0"))
    build.module.add(format := Variable("cruller.format", padded.type, padded, CONSTANT, read_only=True))
    format.alignment = _WORD
    lengths = [_string_length(each) if isinstance(each.type, PointerType) else null for each in values]
    size = sum((length & -_WORD for length in lengths), null + _WORD * (1 + len(values)) + len(padded.data))

    start = buffer.like(build.atomic("add", buffer.at(PrintBuffer.used.offset).value, size.value))
    capacity, record = buffer.at(PrintBuffer.capacity.offset).load(I64), buffer.at(start + ctypes.sizeof(PrintBuffer))
    with build.if_then((start + size > capacity).value):
        with build.if_then((start + _WORD <= capacity).value):
            record.store(null)
            _mark_written(buffer, capacity - start)
        build.ret(constant(I32, -1))
    record.store(size)
    _copy(record.at(_WORD), format, null + len(padded.data))
    place = record.at(_WORD + len(padded.data))
    for value, length in zip(values, lengths, strict=True):
        last_word = place.at(length & -_WORD)
        last_word.store(value if length is null else null)
        if length is not null:
            _copy(place, value.value, length)
        place = last_word.at(_WORD)
    _mark_written(buffer, size)
    build.ret(constant(I32, 0))


def _print(call: Call, text: bytes, arguments: Sequence[Term]) -> list[Term]:
    module = call.build.module
    text, values = _translate(text, arguments)
    operands = [intrinsics.launch_pointer(call.build, intrinsics.PRINT_BUFFER), *(each.value for each in values)]
    writer = module.declare(module.unused_name("cruller.print"), I32, [each.type for each in operands])
    writer.linkage, writer.attributes = "internal", ["noinline", "cold", "nounwind"]
    build = Builder(writer.add_block())
    buffer, *parameters = (Term(build, argument) for argument in writer.arguments)
    _append(call._replace(build=build), text, buffer, parameters)
    return [Term(call.build, call.build.call(writer, *operands))]


def _strings(module: Module) -> Iterator[tuple[Variable, bytes]]:
    for variable in module.variables:
        text = _text_at(variable)
        if text is not None and variable.space == CONSTANT and not variable.name.startswith(intrinsics.PREFIX):
            yield variable, text


@rule("printf", in_place=True)
def _printf(call: Call, format: Term, *arguments: Term) -> Term:
    text, build = _text_at(format.value), call.build
    if text is not None:
        return _print(call, text, arguments)[0]
    # A format that is chosen as the kernel runs, or passed to a function, is one of the program's strings.
    site = build.anchor
    assert site
    head, rest = site.block, split_block(site)
    head.terminator.erase()
    build.move_to(head)
    status = [call.number(I32, -1)]
    for variable, text in list(_strings(build.module)):
        is_it = format.equals(format.like(variable))
        status = either(is_it, partial(_print, call, text, arguments), status.copy)
    build.branch(rest)
    return status[0]
