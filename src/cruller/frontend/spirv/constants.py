"""Constants, and specialisation constants, which take their final value here."""

import re
import struct

from cruller.frontend import bitcode
from cruller.frontend.spirv.calls import call_function
from cruller.frontend.spirv.reader import (
    HANDLERS,
    Body,
    Declared,
    Decoration,
    Operand,
    Place,
    Reader,
    computes,
    reads,
)
from cruller.frontend.spirv.types import SAMPLER, sized
from cruller.frontend.spirv.words import Refusal, require
from cruller.ir import constants, types
from cruller.ir.builder import Builder
from cruller.ir.constants import Aggregate, Integer, Real, String, globals_in, integer, map_leaves
from cruller.ir.parser import parse_module
from cruller.ir.types import I1, I8, I32, FloatType, NumberType, Type, bit_width
from cruller.ir.values import Global, Module, Value, Variable

# Conversions, arithmetic, logic and comparisons, access chains, and the operations on composites.
_CONSTANT_OPERATIONS = {*range(109, 123), 124, *range(126, 142), *range(164, 180), *range(194, 201)}
_CONSTANT_OPERATIONS |= {65, 66, 67, 70, 79, 81, 82}


def from_bits(type: Type, bits: int) -> Value:
    """Keeps a NaN's payload, which a conversion by the processor would not."""
    if type is types.HALF:
        return Real(type, f"0xH{bits:04X}")
    if type is types.FLOAT and bits >> 23 & 0xFF == 0xFF:
        return Real(type, f"0x{bits >> 31 << 63 | 0x7FF << 52 | (bits & 0x7FFFFF) << 29:016X}")
    if type is types.FLOAT:
        return constants.real(type, struct.unpack("<f", struct.pack("<I", bits))[0])
    return Real(type, f"0x{bits:016X}") if isinstance(type, FloatType) else integer(type, bits)


def _specialized(reader: Reader, size: int, default: int) -> int:
    id = reader.decoration(Decoration.SPEC_ID) if reader.name.startswith("Spec") else None
    given = reader.specialization.get(id.word()) if id else None
    if given is None:
        return default
    require(len(given) == size, f"the specialisation constant has {size} bytes, but was given {len(given)}")
    return int.from_bytes(given, "little")


@computes(Place.MODULE, ConstantTrue=41, ConstantFalse=42, SpecConstantTrue=48, SpecConstantFalse=49)
def _boolean(reader: Reader, result: Declared) -> Value:
    return integer(I1, _specialized(reader, 1, reader.name.endswith("True")) != 0)


@computes(Place.MODULE, Constant=43, SpecConstant=50)
def _number(reader: Reader, result: Declared) -> Value:
    require(isinstance(result.ir, NumberType) and result.ir is not I1, "its type must be a number")
    default = reader.words.number(bit_width(result.ir))
    return from_bits(result.ir, _specialized(reader, result.ir.size, default))


@computes(Place.MODULE, ConstantComposite=44, SpecConstantComposite=51)
def _composite(reader: Reader, result: Declared) -> Value:
    type, count = sized(result).ir, reader.words.left
    require(isinstance(type, types.VectorType | types.ArrayType | types.StructType), "its type must be a composite")
    require(count == types.member_count(type), f"it needs {types.member_count(type)} members, not {count}")
    members = [reader.value(types.member_type(type, index)) for index in range(count)]
    if isinstance(type, types.ArrayType) and type.element is I8:
        data = bytes(member.value for member in members if isinstance(member, Integer))
        if len(data) == count:
            return String(data)
    return Aggregate(type, members) if members else constants.zero(type)


@computes(Place.MODULE, ConstantNull=46)
def _null(reader: Reader, result: Declared) -> Value:
    require(not re.search(r"spirv\.(Image|Sampler|Pipe)", result.ir.text), "this type has no null")
    return constants.zero(sized(result).ir)


@computes(Place.ANYWHERE, Undef=1)
def _undefined(reader: Reader, result: Declared) -> Value:
    return constants.undef(sized(result).ir)


@reads(Place.MODULE, ConstantSampler=45)
def _sampler(reader: Reader) -> None:
    result, id = reader.type(), reader.claim(reader.words.word())
    addressing, normalized, linear = (reader.words.word() for _ in range(3))
    linear = 0 if linear == 0xFFFFFFFF else linear  # llvm-spirv's word for a sampler that names no filter
    require(result.ir is SAMPLER and addressing <= 4 and normalized <= 1 and linear <= 1, "it is not a valid sampler")
    bits = integer(I32, normalized | addressing << 1 | 0x10 << linear)

    def make() -> Operand:
        require(reader.in_block, "a sampler can be used only in a block")
        return Operand(result, call_function(reader, "__translate_sampler_initializer", SAMPLER, bits))

    reader.made_on_use[id] = make


@reads(Place.MODULE, SpecConstantOp=52)
def _operation(reader: Reader) -> None:
    """Reads the operation into a function of its own, as if it stood in one."""
    words = reader.words
    result, reader.result_id, opcode = sized(reader.type()), words.word(), words.word()
    if opcode not in _CONSTANT_OPERATIONS or opcode not in HANDLERS:
        raise Refusal(f"opcode {opcode} cannot make a constant")
    handler = HANDLERS[opcode]
    assert handler.compute
    function = Module().declare("constant.value", result.ir, ())
    reader.name, reader.build = handler.name, Builder(function.add_block())
    reader.body = Body(function, 0, [])
    reader.begin_result()
    value = handler.compute(reader, result)
    reader.body = None
    if value.type is result.ir and not value.is_constant and not isinstance(value, Global):
        reader.build.ret(value)
        value = _folded(reader, function.module)
    reader.define(result, value)


def _folded(reader: Reader, scratch: Module) -> Value:
    operands = [operand for each in scratch.functions[0].instructions() for operand in each.operands]
    for named in {named for operand in operands for named in globals_in(operand)}:
        if isinstance(named, Variable):
            scratch.globals[named.name] = Variable(named.name, named.value_type, None, named.space)
        require(named.name in scratch.globals, "a constant cannot be saturated, or rounded in a chosen mode")
    scratch.triple, scratch.data_layout = reader.module.triple, reader.module.data_layout
    first = parse_module(bitcode.folded_text(str(scratch))).functions[0].entry.first
    if first is None or first.op != "ret":
        raise Refusal("its value cannot be worked out before the program runs")
    return map_leaves(first.operands[0], lambda leaf: reader.module.globals[leaf.name] if leaf.name else leaf)
