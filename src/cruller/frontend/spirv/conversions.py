"""Conversions between numbers and between pointers."""

from cruller.frontend.spirv.calls import call_builtin, call_function, pointer_to, unsigned
from cruller.frontend.spirv.reader import Declared, Decoration, Reader, computes, expect, expect_type
from cruller.frontend.spirv.types import space_of, type_name
from cruller.frontend.spirv.words import require
from cruller.ir import types
from cruller.ir.constants import Expression
from cruller.ir.ops import Op
from cruller.ir.types import GENERIC, I1, I32, I64, FloatType, IntType, NumberType, PointerType, Type, bit_width
from cruller.ir.values import Global, Value

ROUNDING_SUFFIXES = {0: "_rte", 1: "_rtz", 2: "_rtp", 3: "_rtn"}
# The kinds of operand and result: floating-point, signed or unsigned.
_KINDS = {"ConvertFToU": "FU", "ConvertFToS": "FS", "ConvertSToF": "SF", "ConvertUToF": "UF", "UConvert": "UU"}
_KINDS |= {"SConvert": "SS", "FConvert": "FF", "SatConvertSToU": "SU", "SatConvertUToS": "US"}
_CASTS = {"FU": Op.FPTOUI, "FS": Op.FPTOSI, "SF": Op.SITOFP, "UF": Op.UITOFP}
_CHECKED_CASTS = {types.GLOBAL: "__to_global", types.LOCAL: "__to_local", types.PRIVATE: "__to_private"}


@computes(ConvertFToU=109, ConvertFToS=110, ConvertSToF=111, ConvertUToF=112, UConvert=113, SConvert=114)
@computes(FConvert=115, SatConvertSToU=118, SatConvertUToS=119)
def _convert(reader: Reader, result: Declared) -> Value:
    build, kinds = reader.build, _KINDS[reader.name]
    type = expect_type(result.ir, FloatType if kinds[1] == "F" else IntType)
    value = expect(reader.value(), FloatType if kinds[0] == "F" else IntType, type.lanes)
    saturated = kinds[1] != "F" and (reader.name.startswith("Sat") or reader.decoration(Decoration.SATURATED))
    suffix = "_sat" if saturated else ""
    if "F" in kinds and (rounding := reader.decoration(Decoration.ROUNDING)):
        suffix += reader.choice(ROUNDING_SUFFIXES, "rounding mode", rounding.word())
    if suffix:
        name = f"convert_{'u' * (kinds[1] == 'U')}{type_name(type)}{suffix}"
        return call_builtin(reader, name, type, unsigned(value, kinds[0] == "U"))
    if kinds == "FF":
        return build.cast(Op.FPTRUNC if bit_width(type) < bit_width(value.type) else Op.FPEXT, value, type)
    return build.cast(_CASTS[kinds], value, type) if "F" in kinds else build.resize(value, type, kinds == "SS")


def _cast(reader: Reader, op: Op, value: Value, type: Type) -> Value:
    """A constant where the operand is one, so that it can be an initialiser."""
    if value.type is not type and (value.is_constant or isinstance(value, Global)):
        return Expression(op, type, [value])
    return reader.build.cast(op, value, type)


@computes(ConvertPtrToU=117)
def _pointer_to_integer(reader: Reader, result: Declared) -> Value:
    return _cast(reader, Op.PTRTOINT, reader.pointer().value, expect_type(result.ir, IntType, 1))


@computes(ConvertUToPtr=120)
def _integer_to_pointer(reader: Reader, result: Declared) -> Value:
    return _cast(reader, Op.INTTOPTR, reader.integers(1), types.pointer_type(space_of(result)))


@computes(PtrCastToGeneric=121, GenericCastToPtr=122)
def _change_space(reader: Reader, result: Declared) -> Value:
    pointer, space = reader.pointer(), space_of(result)
    require((space if reader.name == "PtrCastToGeneric" else pointer.space) == GENERIC, "it needs a generic pointer")
    reader.result_alignment = pointer.alignment
    return _cast(reader, Op.ADDRSPACECAST, pointer.value, result.ir)


@computes(GenericCastToPtrExplicit=123)
def _change_space_or_null(reader: Reader, result: Declared) -> Value:
    name = _CHECKED_CASTS.get(space_of(result))
    require(name, "its result must point to global, local or private memory")
    return call_function(reader, str(name), result.ir, reader.value(types.pointer_type(GENERIC)))


@computes(GenericPtrMemSemantics=69)
def _pointer_semantics(reader: Reader, result: Declared) -> Value:
    flags = call_builtin(reader, "get_fence", I32, pointer_to(reader.value(types.pointer_type(GENERIC)), types.VOID))
    return reader.build.binary(Op.SHL, flags, 8)


@computes(Bitcast=124)
def _bitcast(reader: Reader, result: Declared) -> Value:
    build, value, type = reader.build, reader.value(), result.ir
    for each in (value.type, type):
        require(
            isinstance(each.scalar, NumberType | PointerType) and each.scalar is not I1, "it casts numbers or pointers"
        )
    same_size = bit_width(value.type) * value.type.lanes == bit_width(type) * type.lanes
    require(same_size, "its operand and result must have the same number of bits")
    if isinstance(value.type, PointerType) and isinstance(type, PointerType):
        require(value.type is type, "it cannot change a pointer's storage class")
        return value
    if isinstance(value.type, PointerType):
        return build.bitcast(_cast(reader, Op.PTRTOINT, value, I64), type)
    if isinstance(type, PointerType):
        return _cast(reader, Op.INTTOPTR, build.bitcast(value, I64), type)
    return build.bitcast(value, type)
