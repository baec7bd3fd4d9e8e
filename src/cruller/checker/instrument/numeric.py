"""Finds the operation that first makes a NaN or an infinity, a signed overflow, and a conversion out of range."""

import re
from collections.abc import Iterator
from functools import reduce
from math import inf
from typing import NamedTuple

from cruller.checker.instrument.flatten import builtin_name
from cruller.checker.instrument.unset_values import any_bit
from cruller.ir.builder import Builder
from cruller.ir.constants import FALSE
from cruller.ir.ops import Op
from cruller.ir.types import FLOAT, HALF, I64, FloatType, IntType, bit_width
from cruller.ir.values import Instruction, Value
from cruller.opencl.mangling import Number, mangle

_OPERATIONS = {
    **dict.fromkeys((Op.ADD, Op.FADD), "addition"),
    **dict.fromkeys((Op.SUB, Op.FSUB), "subtraction"),
    **dict.fromkeys((Op.MUL, Op.FMUL), "multiplication"),
    **dict.fromkeys((Op.SDIV, Op.FDIV), "division"),
    **dict.fromkeys((Op.SREM, Op.FREM), "remainder"),
    **dict.fromkeys((Op.FPTRUNC, Op.SITOFP, Op.UITOFP), "conversion"),
}
# Their results come from elsewhere, or are meant.
_NOT_ARITHMETIC = re.compile(r"nan|read_image.*|.*_group_.*|cruller\..*")
_CONVERSION = re.compile(r"convert_(u?)(?:char|short|int|long)\d*(?:_rt(.))?")
_ROUNDINGS = {"e": "roundeven", "p": "ceil", "n": "floor", "z": "trunc", None: "trunc"}


class Fault(NamedTuple):
    happens: Value
    kind: str
    message: str


def numeric_faults(build: Builder, instruction: Instruction) -> Iterator[Fault]:
    """The builder stands after the instruction."""
    op, type = instruction.op, instruction.type.scalar
    name = builtin_name(instruction.callee_name)
    operands = instruction.arguments if op is Op.CALL else instruction.operands
    if isinstance(type, FloatType) and (op in _OPERATIONS or (name and not _NOT_ARITHMETIC.fullmatch(name))):
        yield from _non_finite(build, instruction, operands, _OPERATIONS.get(op) or _described_call(name))
    elif isinstance(type, IntType) and op in _OPERATIONS and ("nsw" in instruction.flags or op in (Op.SDIV, Op.SREM)):
        instruction.flags = ()
        message = f"this {_OPERATIONS[op]} overflows a signed integer of {type.bits} bits"
        yield Fault(any_bit(build, _overflows(build, instruction)), "overflow", message)
    elif op in (Op.FPTOSI, Op.FPTOUI):
        yield _out_of_range(build, instruction, op is Op.FPTOSI, "trunc")
    elif (match := _CONVERSION.fullmatch(name)) and isinstance(operands[0].type.scalar, FloatType):
        yield _out_of_range(build, instruction, not match[1], _ROUNDINGS[match[2]])


def _described_call(name: str) -> str:
    if name.startswith("llvm.fmuladd"):
        return "multiplication and addition"
    return f"call of {name.split('.')[1] if name.startswith('llvm.') else name}"


def _is_finite(build: Builder, value: Value) -> Value:
    return build.compare("olt", build.intrinsic("fabs", value), inf)


def _non_finite(build: Builder, result: Instruction, operands: list[Value], what: str) -> Iterator[Fault]:
    finite = [_is_finite(build, each) for each in operands if isinstance(each.type.scalar, FloatType)]
    finite = [
        each if each.type.lanes == result.type.lanes else build.not_(any_bit(build, build.not_(each)))
        for each in finite
    ]
    by_lane, as_whole = ([each for each in finite if (each.type.lanes > 1) == is_vector] for is_vector in (True, False))
    is_infinite = build.compare("oeq", build.intrinsic("fabs", result), inf)
    for test, product in ((build.compare("uno", result, result), "a NaN"), (is_infinite, "an infinity")):
        happens = reduce(build.and_, as_whole, any_bit(build, reduce(build.and_, by_lane, test)))
        yield Fault(happens, "nan", f"this {what} makes {product} from finite values")


def _overflows(build: Builder, operation: Instruction) -> Value:
    (a, b), op, bits = operation.operands, operation.op, bit_width(operation.type)
    if op in (Op.SDIV, Op.SREM):
        return build.and_(build.compare("eq", a, 1 << bits - 1), build.compare("eq", b, -1))
    if op is not Op.MUL:
        other = build.xor(b, operation) if op is Op.ADD else build.xor(a, b)
        return build.compare("slt", build.and_(build.xor(a, operation), other), 0)
    if bits < I64.bits:
        x, y, product = (build.resize(each, each.type.with_scalar(I64), signed=True) for each in (a, b, operation))
        return build.compare("ne", build.mul(x, y), product)
    if bits > I64.bits:
        return FALSE
    high = build.call_named(mangle("mul_hi", [Number("long", a.type.lanes)] * 2), a.type, a, b)
    return build.compare("ne", high, build.binary(Op.ASHR, operation, bits - 1))


def _out_of_range(build: Builder, conversion: Instruction, is_signed: bool, rounding: str) -> Fault:
    value, bits = conversion.operands[0], bit_width(conversion.type)
    if value.type.scalar is HALF:
        value = build.cast(Op.FPEXT, value, value.type.with_scalar(FLOAT))
    whole, low = build.intrinsic(rounding, value), -(2.0 ** (bits - 1)) * is_signed
    is_outside = build.or_(
        build.compare("olt", whole, low), build.compare("oge", whole, min(low + 2.0**bits, 2.0**127))
    )
    message = (
        f"this value does not fit the {'signed' if is_signed else 'unsigned'} integer of {bits} bits that it becomes"
    )
    return Fault(any_bit(build, build.and_(is_outside, _is_finite(build, value))), "overflow", message)
