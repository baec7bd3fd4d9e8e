"""The OpenCL.std instructions, which become calls of the OpenCL C functions of the same names."""

from typing import NamedTuple

from cruller.frontend.spirv.arithmetic import relaxed
from cruller.frontend.spirv.calls import CONVENTION, Argument, call_builtin, pointer_to, unsigned
from cruller.frontend.spirv.conversions import ROUNDING_SUFFIXES
from cruller.frontend.spirv.reader import Declared, Place, Pointer, Reader, describe, expect_type, reads
from cruller.frontend.spirv.words import Refusal, require
from cruller.ir import types
from cruller.ir.ops import Op
from cruller.ir.types import HALF, I1, I32, I64, VOID, FloatType, IntType, NumberType, Type, bit_width, int_type
from cruller.ir.values import Value

_DEBUG_SOURCE, _CHECKSUM_ONLY = 35, b"//__CSK_"
_LIKE_WIDTH: dict[int, Type] = {16: HALF, 32: types.FLOAT, 64: types.DOUBLE}

# In the order of their numbers. After a colon come the result and the operands, where they are not "TT":
#   T  the type that it works on          s  that type's scalar             w  integers twice as wide
#   i  as many 32-bit integers            m  integers as wide               f  floating-point numbers as wide
#   u  T, always unsigned                 P  a pointer to T                 Q  a pointer to i
_MATHS = """
    acos acosh acospi asin asinh asinpi atan atan2:TTT atanh atanpi atan2pi:TTT cbrt ceil copysign:TTT cos cosh cospi
    erfc erf exp exp2 exp10 expm1 fabs fdim:TTT floor fma:TTTT fmax:TTT fmin:TTT fmod:TTT fract:TTP frexp:TTQ hypot:TTT
    ilogb:iT ldexp:TTi lgamma lgamma_r:TTQ log log2 log10 log1p logb mad:TTTT maxmag:TTT minmag:TTT modf:TTP u_nan:fT
    nextafter:TTT pow:TTT pown:TTi powr:TTT remainder:TTT remquo:TTTQ rint rootn:TTi round rsqrt sin sincos:TTP sinh
    sinpi sqrt tan tanh tanpi tgamma trunc
    half_cos half_divide:TTT half_exp half_exp2 half_exp10 half_log half_log2 half_log10 half_powr:TTT half_recip
    half_rsqrt half_sin half_sqrt half_tan
    native_cos native_divide:TTT native_exp native_exp2 native_exp10 native_log native_log2 native_log10
    native_powr:TTT native_recip native_rsqrt native_sin native_sqrt native_tan
    clamp:TTTT degrees max:TTT min:TTT mix:TTTT radians step:TTT smoothstep:TTTT sign
    cross:TTT distance:sTT length:sT normalize fast_distance:sTT fast_length:sT fast_normalize
"""
# Names that start with s_ and u_ work on signed and unsigned integers, and with n_ on any numbers.
_INTEGERS = """
    s_abs s_abs_diff:TTT s_add_sat:TTT u_add_sat:TTT s_hadd:TTT u_hadd:TTT s_rhadd:TTT u_rhadd:TTT s_clamp:TTTT
    u_clamp:TTTT s_clz s_ctz s_mad_hi:TTTT u_mad_sat:TTTT s_mad_sat:TTTT s_max:TTT u_max:TTT s_min:TTT u_min:TTT
    s_mul_hi:TTT s_rotate:TTT s_sub_sat:TTT u_sub_sat:TTT u_upsample:wTu s_upsample:wTu s_popcount
    s_mad24:TTTT u_mad24:TTTT s_mul24:TTT u_mul24:TTT
"""
_RUNS = {
    0: _MATHS,
    141: _INTEGERS,
    186: "n_bitselect:TTTT n_select:TTTm",
    201: "u_abs u_abs_diff:TTT u_mul_hi:TTT u_mad_hi:TTTT",
}
_LOADS = {171: "vload", 173: "vload_half", 174: "vload_half", 179: "vloada_half"}
_STORES = {172: "vstore", **dict.fromkeys(range(175, 179), "vstore_half"), 180: "vstorea_half", 181: "vstorea_half"}
_ROUNDED_STORES = (176, 178, 181)
_SHUFFLE, _SHUFFLE2, _PRINTF, _PREFETCH = 182, 183, 184, 185


class _Function(NamedTuple):
    name: str
    kind: str  # "f", "s", "u" or "n"
    shape: str


def _function(entry: str) -> _Function:
    name, _, shape = entry.partition(":")
    kind, name = (name[0], name[2:]) if name[1] == "_" else ("f", name)
    return _Function(name, kind, shape or "TT")


_FUNCTIONS = {first + at: _function(entry) for first, run in _RUNS.items() for at, entry in enumerate(run.split())}


@reads(Place.ANYWHERE, ExtInst=12)
def _extended(reader: Reader) -> None:
    result, reader.result_id = reader.type(), reader.words.word()
    instruction_set, number = reader.look_up(reader.instruction_sets, "an instruction set"), reader.words.word()
    if instruction_set == "OpenCL.std":
        require(reader.in_block, "it may stand only in a block of a function")
        reader.begin_result()
        reader.define(result, _standard(reader, number, result))
        return
    reader.claim(reader.result_id)
    if instruction_set == "OpenCL.DebugInfo.100" and number == _DEBUG_SOURCE:
        file, text = (reader.strings.get(reader.words.optional()) for _ in range(2))
        if file and text and not text.startswith(_CHECKSUM_ONLY) and file not in reader.lines.sources:
            reader.spend(len(text))
            reader.lines.sources[file] = bytearray(text)


def _standard(reader: Reader, number: int, result: Declared) -> Value:
    if number in _LOADS:
        return _load(reader, _LOADS[number], result.ir)
    if number in _STORES:
        return _store(reader, _STORES[number], number in _ROUNDED_STORES)
    if number in (_SHUFFLE, _SHUFFLE2):
        return _shuffle(reader, 1 + (number == _SHUFFLE2))
    if number == _PRINTF:
        return _printf(reader)
    if number == _PREFETCH:
        reader.pointer()
        return Value(VOID)
    return _regular(reader, reader.choice(_FUNCTIONS, "OpenCL.std instruction", number), result.ir)


def _numbers(type: Type) -> Type:
    require(isinstance(type.scalar, NumberType) and type.scalar is not I1, f"it works on numbers, not {describe(type)}")
    return type


def _derived(letter: str, type: Type) -> Type:
    bits = bit_width(type)
    scalar = {"i": I32, "Q": I32, "m": int_type(bits), "w": int_type(2 * bits), "f": _LIKE_WIDTH.get(bits, VOID)}
    return type.scalar if letter == "s" else type.with_scalar(scalar[letter]) if letter in scalar else type


def _regular(reader: Reader, function: _Function, result: Type) -> Value:
    name, kind, shape = function
    words = reader.words.copy()
    type = _numbers(result if shape[0] == "T" else reader.value().type)
    reader.words = words
    if kind != "n":
        expect_type(type, FloatType if kind == "f" else IntType)
    require(_has_overload(name, type), f"{name} does not work on {describe(type)}")
    require(words.left == len(shape) - 1, f"{name} takes {len(shape) - 1} operands")
    arguments = [_argument(reader, letter, _derived(letter, type), kind == "u") for letter in shape[1:]]
    if name == "mad":  # what a compiler makes of `a * b + c`
        return relaxed(reader, reader.build.intrinsic("fmuladd", *(argument.value for argument in arguments)))
    return call_builtin(reader, name, _derived(shape[0], type), *arguments)


def _has_overload(name: str, type: Type) -> bool:
    if name.startswith(("half_", "native_", "fast_")) and type.scalar is not types.FLOAT:
        return False
    if name.endswith(("distance", "length", "normalize", "cross")):
        return type.lanes in ((3, 4) if name == "cross" else (1, 2, 3, 4))
    limits = {"mad24": (32,), "mul24": (32,), "upsample": (8, 16, 32), "nan": (16, 32, 64)}
    return name not in limits or bit_width(type) in limits[name]


def _argument(reader: Reader, letter: str, type: Type, is_unsigned: bool) -> Argument:
    if letter in "PQ":
        return pointer_to(_pointer(reader, type, writes=True).value, type)
    value = reader.value()
    if value.type is type.scalar and type.lanes > 1:  # llvm-spirv leaves some of OpenCL C's scalar operands
        value = reader.build.splat(value, type.lanes)
    if value.type is not type:
        raise Refusal(f"an operand has the type {describe(value.type)}, not {describe(type)}")
    return unsigned(value, is_unsigned or letter == "u")


def _pointer(reader: Reader, pointee: Type, writes: bool) -> Pointer:
    pointer = reader.pointer()
    require(pointer.pointee.ir is pointee, f"it needs a pointer to {describe(pointee)}")
    require(not writes or pointer.space != types.CONSTANT, "constant memory cannot be written")
    return pointer


def _offset(reader: Reader) -> Argument:
    return unsigned(reader.build.resize(reader.integers(1), I64))


def _counted(name: str, type: Type) -> str:
    require(type.lanes > 1 or "_half" in name, "it moves a vector")
    return name + str(type.lanes) if type.lanes > 1 else name.replace("a_half", "_half")


def _load(reader: Reader, name: str, type: Type) -> Value:
    stored = HALF if "_half" in name else _numbers(type).scalar
    require(stored is type.scalar if name == "vload" else type.scalar is types.FLOAT, "its result must be of floats")
    offset, pointer = _offset(reader), _pointer(reader, stored, writes=False)
    return call_builtin(reader, _counted(name, type), type, offset, pointer_to(pointer.value, stored, const=True))


def _store(reader: Reader, name: str, rounded: bool) -> Value:
    data = reader.value()
    stored = HALF if "_half" in name else _numbers(data.type).scalar
    require(name == "vstore" or data.type.scalar in (types.FLOAT, types.DOUBLE), "it stores floats or doubles")
    offset, pointer = _offset(reader), _pointer(reader, stored, writes=True)
    name = _counted(name, data.type) + (reader.choice(ROUNDING_SUFFIXES, "rounding mode") if rounded else "")
    return call_builtin(reader, name, VOID, data, offset, pointer_to(pointer.value, stored))


def _shuffle(reader: Reader, count: int) -> Value:
    vectors = [reader.value()]
    type = _numbers(vectors[0].type)
    vectors += [reader.value(type) for _ in range(count - 1)]
    mask = reader.integers()
    fits = {type.lanes, mask.type.lanes} <= {2, 4, 8, 16} and bit_width(mask.type) == bit_width(type)
    require(fits, "it takes vectors of 2, 4, 8 or 16 components of one width")
    name = "shuffle" if count == 1 else "shuffle2"
    return call_builtin(reader, name, mask.type.with_scalar(type.scalar), *vectors, unsigned(mask))


def _printf(reader: Reader) -> Value:
    build, text = reader.build, types.pointer_type(types.CONSTANT)
    arguments = [reader.value(text)]
    while reader.words.left:
        value = reader.value()
        require(isinstance(value.type.scalar, NumberType | types.PointerType), "printf takes numbers and pointers")
        # C's promotions, which SPIR-V leaves open.
        if isinstance(value.type, FloatType):
            value = build.cast(Op.FPEXT, value, types.DOUBLE)
        elif isinstance(value.type, IntType) and value.type.bits < 32:
            value = build.resize(value, I32)
        arguments.append(value)
    printf = reader.module.declare("printf", I32, [text], variadic=True)
    printf.convention = CONVENTION
    return build.call(printf, *arguments)
