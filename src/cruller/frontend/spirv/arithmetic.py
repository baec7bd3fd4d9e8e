"""Arithmetic, logic and comparisons."""

from functools import reduce

from cruller.frontend.spirv.calls import call_builtin, unsigned
from cruller.frontend.spirv.composites import components
from cruller.frontend.spirv.reader import Declared, Decoration, Place, Reader, computes, expect_type, reads
from cruller.frontend.spirv.words import require
from cruller.ir.constants import zero
from cruller.ir.metadata import Metadata
from cruller.ir.ops import Op
from cruller.ir.types import (
    DOUBLE,
    FLOAT,
    HALF,
    I1,
    I8,
    I32,
    FloatType,
    IntType,
    Type,
    VectorType,
    bit_width,
    int_type,
    struct_type,
    vector_type,
)
from cruller.ir.values import Instruction, Value

_INTEGER = {"IAdd": Op.ADD, "ISub": Op.SUB, "IMul": Op.MUL, "UDiv": Op.UDIV, "SDiv": Op.SDIV, "UMod": Op.UREM}
_INTEGER |= {"SRem": Op.SREM, "BitwiseOr": Op.OR, "BitwiseXor": Op.XOR, "BitwiseAnd": Op.AND}
_SHIFTS = {"ShiftRightLogical": Op.LSHR, "ShiftRightArithmetic": Op.ASHR, "ShiftLeftLogical": Op.SHL}
_FLOAT = {"FAdd": Op.FADD, "FSub": Op.FSUB, "FMul": Op.FMUL, "FDiv": Op.FDIV}
_RELATIONS = {"Equal": "eq", "NotEqual": "ne", "LessThan": "lt", "GreaterThan": "gt"}
_RELATIONS |= {"LessThanEqual": "le", "GreaterThanEqual": "ge"}
_PREDICATES = {
    kind + relation: prefix + predicate
    for kind, prefix in {"I": "", "S": "s", "U": "u", "FOrd": "o", "FUnord": "u"}.items()
    for relation, predicate in _RELATIONS.items()
} | {"LessOrGreater": "one", "Ordered": "ord", "Unordered": "uno"}

_FAST_MATH_BITS = {1: "nnan", 2: "ninf", 4: "nsz", 8: "arcp", 0x10: "fast"}
_FAST_MATH_OPTIONS = {
    "-cl-fast-relaxed-math": ("fast",),
    "-cl-unsafe-math-optimizations": ("reassoc", "nsz", "arcp", "contract", "afn"),
    "-cl-finite-math-only": ("nnan", "ninf"),
    "-cl-no-signed-zeros": ("nsz",),
}
_DIVISION_ULPS = Metadata.of("!{float 2.500000e+00}")
_LEAST_NORMAL: dict[Type, float] = {HALF: 2.0**-14, FLOAT: 2.0**-126, DOUBLE: 2.0**-1022}
_INFINITY = float("inf")


def relaxed(reader: Reader, value: Value) -> Value:
    """Gives a new floating-point instruction the liberties that its decoration and the build options allow."""
    flags = [flag for option in reader.options.clang for flag in _FAST_MATH_OPTIONS.get(option, ())]
    if decoration := reader.decoration(Decoration.FAST_MATH):
        bits = decoration.word()
        flags += [flag for bit, flag in _FAST_MATH_BITS.items() if bits & bit]
    if flags and isinstance(value, Instruction) and not reader.decoration(Decoration.NO_CONTRACTION):
        value.flags = ("fast",) if "fast" in flags else tuple(dict.fromkeys(flags))
    return value


def _wrap_flags(reader: Reader, op: Op) -> list[str]:
    kinds = {"nuw": Decoration.NO_UNSIGNED_WRAP, "nsw": Decoration.NO_SIGNED_WRAP}
    return [flag for flag, kind in kinds.items() if op in (Op.ADD, Op.SUB, Op.MUL, Op.SHL) and reader.decoration(kind)]


@computes(IAdd=128, ISub=130, IMul=132, UDiv=134, SDiv=135, UMod=137, SRem=138)
@computes(BitwiseOr=197, BitwiseXor=198, BitwiseAnd=199)
def _integer_binary(reader: Reader, result: Declared) -> Value:
    type, op = result.ir, _INTEGER[reader.name]
    require(isinstance(type.scalar, IntType), "its result must be an integer")
    return reader.build.binary(op, reader.value(type), reader.value(type), *_wrap_flags(reader, op))


@computes(ShiftRightLogical=194, ShiftRightArithmetic=195, ShiftLeftLogical=196)
def _shift(reader: Reader, result: Declared) -> Value:
    build, type, op = reader.build, expect_type(result.ir, IntType), _SHIFTS[reader.name]
    base, count = reader.value(type), build.resize(reader.integers(type.lanes), type)
    # Too large a count gives some value in SPIR-V, and poison in LLVM.
    return build.binary(op, base, build.and_(count, bit_width(type) - 1), *_wrap_flags(reader, op))


@computes(SNegate=126)
def _negate(reader: Reader, result: Declared) -> Value:
    return reader.build.sub(0, reader.value(expect_type(result.ir, IntType)), *_wrap_flags(reader, Op.SUB))


@computes(Not=200, LogicalNot=168)
def _not(reader: Reader, result: Declared) -> Value:
    require(isinstance(result.ir.scalar, IntType), "its result must be an integer or a boolean")
    return reader.build.not_(reader.value(result.ir))


@computes(SMod=139)
def _signed_modulo(reader: Reader, result: Declared) -> Value:
    build, type = reader.build, expect_type(result.ir, IntType)
    dividend, divisor = reader.value(type), reader.value(type)
    remainder = build.binary(Op.SREM, dividend, divisor)
    wrong_sign = build.and_(build.compare("slt", build.xor(remainder, divisor), 0), build.compare("ne", remainder, 0))
    return build.select(wrong_sign, build.add(remainder, divisor), remainder)


@computes(IAddCarry=149, ISubBorrow=150, UMulExtended=151, SMulExtended=152)
def _extended(reader: Reader, result: Declared) -> Value:
    build, left = reader.build, reader.integers()
    type, right = left.type, reader.value(left.type)
    if reader.name == "IAddCarry":
        low = build.add(left, right)
        high = build.resize(build.compare("ult", low, left), type)
    elif reader.name == "ISubBorrow":
        low, high = build.sub(left, right), build.resize(build.compare("ult", left, right), type)
    else:
        factors = [unsigned(factor, reader.name[0] == "U") for factor in (left, right)]
        low, high = build.mul(left, right), call_builtin(reader, "mul_hi", type, *factors)
    return build.compose(struct_type([type, type]), [low, high])


@computes(FAdd=129, FSub=131, FMul=133, FDiv=136)
def _float_binary(reader: Reader, result: Declared) -> Value:
    type, op = expect_type(result.ir, FloatType), _FLOAT[reader.name]
    instruction = reader.build.emit(op, type, reader.value(type), reader.value(type))
    if op is Op.FDIV and type.scalar is FLOAT and "-cl-fp32-correctly-rounded-divide-sqrt" not in reader.options.clang:
        instruction.metadata = {"fpmath": _DIVISION_ULPS}
    return relaxed(reader, instruction)


@computes(FNegate=127)
def _float_negate(reader: Reader, result: Declared) -> Value:
    return relaxed(reader, reader.build.emit(Op.FNEG, result.ir, reader.value(expect_type(result.ir, FloatType))))


@computes(FRem=140, FMod=141)
def _float_remainder(reader: Reader, result: Declared) -> Value:
    build, type = reader.build, expect_type(result.ir, FloatType)
    dividend, divisor = reader.value(type), reader.value(type)
    if reader.in_block:
        remainder: Value = call_builtin(reader, "fmod", type, dividend, divisor)
    else:  # LLVM can fold this one into a constant
        remainder = build.binary(Op.FREM, dividend, divisor)
    if reader.name == "FRem":
        return remainder
    signs_differ = build.xor(build.compare("olt", remainder, 0), build.compare("olt", divisor, 0))
    wraps = build.and_(signs_differ, build.compare("one", remainder, 0))
    return build.intrinsic("copysign", build.select(wraps, build.add(remainder, divisor), remainder), divisor)


@computes(VectorTimesScalar=142)
def _scale(reader: Reader, result: Declared) -> Value:
    type = expect_type(result.ir, FloatType)
    require(type.lanes > 1, "its result must be a vector")
    vector, factor = reader.value(type), reader.build.splat(reader.value(type.scalar), type.lanes)
    return relaxed(reader, reader.build.mul(vector, factor))


@computes(Dot=148)
def _dot(reader: Reader, result: Declared) -> Value:
    left = reader.floats()
    right = reader.value(left.type)
    if left.type.lanes <= 4:
        return call_builtin(reader, "dot", left.type.scalar, left, right)
    return reduce(reader.build.add, components(reader, reader.build.mul(left, right)))


@computes(SDot=4450, UDot=4451, SUDot=4452, SDotAccSat=4453, UDotAccSat=4454, SUDotAccSat=4455)
def _integer_dot(reader: Reader, result: Declared) -> Value:
    type, left = expect_type(result.ir, IntType, 1), reader.value()
    require(left.type in (I32, vector_type(I8, 4)), "it takes vectors of four 8-bit integers, packed or not")
    right, signs = reader.value(left.type), "su" if reader.name.startswith("SU") else reader.name[0].lower() * 2
    if left.type is I32:
        name = f"dot_4x8packed_{signs}_{'uint' if signs == 'uu' else 'int'}"
        product = call_builtin(reader, name, I32, unsigned(left), unsigned(right))
    else:
        product = call_builtin(reader, "dot", I32, unsigned(left, signs[0] == "u"), unsigned(right, signs[1] == "u"))
    total = reader.build.resize(product, type, signed=signs != "uu")
    if not reader.name.endswith("AccSat"):
        return total
    return call_builtin(reader, "add_sat", type, *(unsigned(v, signs == "uu") for v in (total, reader.value(type))))


@computes(BitFieldInsert=201, BitFieldSExtract=202, BitFieldUExtract=203)
def _bit_field(reader: Reader, result: Declared) -> Value:
    type = expect_type(result.ir, IntType)
    name = {"I": "insert", "S": "extract_signed", "U": "extract_unsigned"}[reader.name.removeprefix("BitField")[0]]
    values = [reader.value(type) for _ in range(2 if name == "insert" else 1)]
    place = [unsigned(reader.build.resize(reader.integers(1), I32)) for _ in ("offset", "count")]
    return call_builtin(reader, f"bitfield_{name}", type, *values, *place)


@computes(BitReverse=204)
def _bit_reverse(reader: Reader, result: Declared) -> Value:
    return call_builtin(reader, "bit_reverse", result.ir, reader.integers())


@computes(BitCount=205)
def _bit_count(reader: Reader, result: Declared) -> Value:
    value = reader.integers(expect_type(result.ir, IntType).lanes)
    return reader.build.resize(call_builtin(reader, "popcount", value.type, value), result.ir)


@computes(IEqual=170, INotEqual=171, UGreaterThan=172, SGreaterThan=173, UGreaterThanEqual=174)
@computes(SGreaterThanEqual=175, ULessThan=176, SLessThan=177, ULessThanEqual=178, SLessThanEqual=179)
def _compare_integers(reader: Reader, result: Declared) -> Value:
    left = reader.value()
    require(isinstance(left.type.scalar, IntType), "it compares integers")
    return reader.build.compare(_PREDICATES[reader.name], left, reader.value(left.type))


@computes(LessOrGreater=161, Ordered=162, Unordered=163, FOrdEqual=180, FUnordEqual=181, FOrdNotEqual=182)
@computes(FUnordNotEqual=183, FOrdLessThan=184, FUnordLessThan=185, FOrdGreaterThan=186, FUnordGreaterThan=187)
@computes(FOrdLessThanEqual=188, FUnordLessThanEqual=189, FOrdGreaterThanEqual=190, FUnordGreaterThanEqual=191)
def _compare_floats(reader: Reader, result: Declared) -> Value:
    left = reader.floats()
    return reader.build.compare(_PREDICATES[reader.name], left, reader.value(left.type))


@computes(IsNan=156, IsInf=157, IsFinite=158, IsNormal=159, SignBitSet=160)
def _classify(reader: Reader, result: Declared) -> Value:
    build, value = reader.build, reader.floats()
    if reader.name == "IsNan":
        return build.compare("uno", value, zero(value.type))
    if reader.name == "SignBitSet":
        return build.compare("slt", build.bitcast(value, value.type.with_scalar(int_type(bit_width(value.type)))), 0)
    magnitude = build.intrinsic("fabs", value)
    if reader.name == "IsInf":
        return build.compare("oeq", magnitude, _INFINITY)
    finite = build.compare("olt", magnitude, _INFINITY)
    if reader.name == "IsFinite":
        return finite
    return build.and_(finite, build.compare("oge", magnitude, _LEAST_NORMAL[value.type.scalar]))


@computes(LogicalEqual=164, LogicalNotEqual=165, LogicalOr=166, LogicalAnd=167)
def _logical(reader: Reader, result: Declared) -> Value:
    type = result.ir.with_scalar(I1)
    left, right = reader.value(type), reader.value(type)
    if reader.name == "LogicalEqual":
        return reader.build.compare("eq", left, right)
    op = {"LogicalNotEqual": Op.XOR, "LogicalOr": Op.OR, "LogicalAnd": Op.AND}[reader.name]
    return reader.build.binary(op, left, right)


@computes(Any=154, All=155)
def _any_or_all(reader: Reader, result: Declared) -> Value:
    value = reader.value()
    require(value.type.scalar is I1, "it takes a vector of booleans")
    return reduce(reader.build.or_ if reader.name == "Any" else reader.build.and_, components(reader, value))


@computes(Select=169)
def _select(reader: Reader, result: Declared) -> Value:
    condition = reader.value()
    fits = condition.type is I1 or (isinstance(result.ir, VectorType) and condition.type is result.ir.with_scalar(I1))
    require(fits, "its condition must be a boolean, or one for each component")
    chosen = reader.operand(), reader.operand()
    require(all(each.value.type is result.ir for each in chosen), "both choices must have its result's type")
    reader.result_alignment = min((each.alignment for each in chosen if each.alignment), default=0)
    return reader.build.select(condition, chosen[0].value, chosen[1].value)


@reads(Place.BLOCK, AssumeTrueKHR=5630)
def _assume(reader: Reader) -> None:
    reader.value(I1)


@computes(ExpectKHR=5631)
def _expect(reader: Reader, result: Declared) -> Value:
    return reader.value()
