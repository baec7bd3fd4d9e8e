"""Spells out those of LLVM's intrinsics that SPIR-V has no instruction for. The function's values must be scalars."""

from collections.abc import Callable
from functools import reduce

from cruller.analysis.calls import intrinsic_name
from cruller.ir.builder import Builder
from cruller.ir.constants import FALSE, TRUE, Integer, constant
from cruller.ir.ops import Op
from cruller.ir.types import DOUBLE, FLOAT, HALF, I32, I64, Type, bit_width, int_type
from cruller.ir.values import Function, Instruction, Value
from cruller.targets.vulkan import calls

_HINTS = ("assume", "lifetime", "experimental.noalias", "prefetch", "sideeffect", "donothing", "invariant", "dbg")
_EXTREMES = {"smin": "slt", "smax": "sgt", "umin": "ult", "umax": "ugt"}
_FRACTION_BITS: dict[Type, int] = {HALF: 10, FLOAT: 23, DOUBLE: 52}
_WORD = I32.bits

Expansion = Callable[..., Value | None]  # takes a builder, the call and its arguments. None leaves the call
_EXPANSIONS: dict[str, Expansion] = {}


def _expands(*names: str) -> Callable[[Expansion], Expansion]:
    def register(expansion: Expansion) -> Expansion:
        _EXPANSIONS.update(dict.fromkeys(names, expansion))
        return expansion

    return register


def expand_intrinsics(function: Function) -> None:
    for each in function.instructions(Op.CALL, Op.FCMP):
        build, name = Builder.before(each), intrinsic_name(each)
        if name.startswith(_HINTS) or each.callee_name in (calls.TOUCH, calls.KEEP):
            each.replace_with(each.arguments[-1]) if each.users else each.erase()
        elif name in _EXPANSIONS and (value := _EXPANSIONS[name](build, each, *each.arguments)):
            each.replace_with(value)
        elif each.op is Op.FCMP and each.operands[0].type is HALF:
            each.replace_with(_compare_halves(build, each.predicate, *each.operands))


def _bits(build: Builder, x: Value) -> Value:
    return build.bitcast(x, x.type.with_scalar(int_type(bit_width(x.type))))


def _sign(type: Type) -> int:
    return 1 << bit_width(type) - 1


def _infinity(type: Type) -> int:
    return _sign(type) - (1 << _FRACTION_BITS[type])


def _any(build: Builder, conditions: list[Value]) -> Value:
    return reduce(build.or_, [FALSE, *conditions])


# Integers


@_expands(*_EXTREMES)
def _extreme(build: Builder, call: Instruction, x: Value, y: Value) -> Value:
    return build.select(build.compare(_EXTREMES[intrinsic_name(call)], x, y), x, y)


@_expands("abs")
def _size(build: Builder, call: Instruction, x: Value, _: Value) -> Value:
    return build.select(build.compare("slt", x, 0), build.sub(0, x), x)


@_expands("scmp", "ucmp")
def _order(build: Builder, call: Instruction, x: Value, y: Value) -> Value:
    above, below = (build.compare(f"{intrinsic_name(call)[0]}{each}", x, y) for each in ("gt", "lt"))
    return build.sub(build.resize(above, call.type), build.resize(below, call.type))


def _words(build: Builder, x: Value) -> list[Value]:
    return [build.resize(build.binary(Op.LSHR, x, at), I32) for at in range(0, bit_width(x.type), _WORD)]


@_expands("ctpop", "ctlz", "cttz")
def _count(build: Builder, call: Instruction, x: Value, *_: Value) -> Value | None:
    name, bits = intrinsic_name(call), bit_width(x.type)
    if bits == _WORD:
        return None
    words = _words(build, x)
    counts = [build.intrinsic(name, word, *[FALSE] * (name != "ctpop")) for word in words]
    if name == "ctpop":
        return build.resize(reduce(build.add, counts), x.type)
    pairs = list(zip(words, counts, strict=True))[:: 1 if name == "ctlz" else -1]
    total = pairs[0][1]
    for word, count in pairs[1:]:
        total = build.select(build.is_zero(word), build.add(total, _WORD), count)
    if name == "ctlz":
        return build.resize(build.sub(total, -bits % _WORD), x.type)
    return build.resize(build.select(build.compare("ugt", total, bits), bits, total), x.type)


@_expands("bitreverse")
def _reverse_bits(build: Builder, call: Instruction, x: Value) -> Value | None:
    if x.type is I32:
        return None
    words = [build.intrinsic("bitreverse", word) for word in _words(build, x)][::-1]
    whole = int_type(_WORD * len(words))
    placed = [build.binary(Op.SHL, build.resize(word, whole), _WORD * at) for at, word in enumerate(words)]
    return build.resize(build.binary(Op.LSHR, reduce(build.or_, placed), -bit_width(x.type) % _WORD), x.type)


@_expands("bswap")
def _reverse_bytes(build: Builder, call: Instruction, x: Value) -> Value:
    places = range(0, bit_width(x.type), 8)
    each = (build.and_(build.binary(Op.LSHR, x, at), 0xFF) for at in places)
    return reduce(build.or_, (build.binary(Op.SHL, byte, to) for byte, to in zip(each, places[::-1], strict=True)))


@_expands("fshl", "fshr")
def _funnel(build: Builder, call: Instruction, high: Value, low: Value, count: Value) -> Value:
    bits, is_left = bit_width(high.type), intrinsic_name(call) == "fshl"
    if isinstance(count, Integer):
        if not (left := (count.value if is_left else -count.value) % bits):
            return high if is_left else low
        return build.or_(build.binary(Op.SHL, high, left), build.binary(Op.LSHR, low, bits - left))
    count = build.binary(Op.UREM, count, bits) if bits & bits - 1 else build.and_(count, bits - 1)
    rest = build.sub(bits - 1, count)  # in two steps, as no shift may be by all bits
    if is_left:
        return build.or_(build.binary(Op.SHL, high, count), build.binary(Op.LSHR, build.binary(Op.LSHR, low, 1), rest))
    return build.or_(build.binary(Op.SHL, build.binary(Op.SHL, high, 1), rest), build.binary(Op.LSHR, low, count))


def _overflow(build: Builder, name: str, x: Value, y: Value) -> tuple[Value, Value]:
    """The wrapped result of an operation such as "sadd", and whether it has wrapped."""
    is_signed, op = name[0] == "s", Op(name[1:])
    result = build.binary(op, x, y)
    if op is Op.SHL:
        return result, build.compare("ne", build.binary(Op.ASHR if is_signed else Op.LSHR, result, y), x)
    if op is Op.MUL:
        double = x.type.with_scalar(int_type(2 * bit_width(x.type)))
        exact = build.mul(build.resize(x, double, is_signed), build.resize(y, double, is_signed))
        return result, build.compare("ne", exact, build.resize(result, double, is_signed))
    if not is_signed:
        return result, build.compare("ult", result, x) if op is Op.ADD else build.compare("ult", x, y)
    other = build.xor(result, y) if op is Op.ADD else build.xor(x, y)
    return result, build.compare("slt", build.and_(build.xor(result, x), other), 0)


@_expands(*(f"{sign}{op}.with.overflow" for sign in "su" for op in ("add", "sub", "mul")))
def _with_overflow(build: Builder, call: Instruction, x: Value, y: Value) -> Value:
    return build.compose(call.type, _overflow(build, intrinsic_name(call).partition(".")[0], x, y))


@_expands(*(f"{sign}{op}.sat" for sign in "su" for op in ("add", "sub", "shl")))
def _saturating(build: Builder, call: Instruction, x: Value, y: Value) -> Value:
    name = intrinsic_name(call).partition(".")[0]
    result, has_wrapped = _overflow(build, name, x, y)
    if name[0] == "u":
        return build.select(has_wrapped, 0 if name == "usub" else -1, result)
    limit = build.xor(build.binary(Op.ASHR, x, bit_width(x.type) - 1), _sign(x.type) - 1)
    return build.select(has_wrapped, limit, result)


@_expands("ptrmask")
def _mask(build: Builder, call: Instruction, pointer: Value, mask: Value) -> Value:
    return build.offset(pointer, build.sub(0, build.and_(build.cast(Op.PTRTOINT, pointer, I64), build.not_(mask))))


# Floats


@_expands("copysign")
def _with_sign(build: Builder, call: Instruction, x: Value, y: Value) -> Value:
    sign = _sign(x.type)
    return build.bitcast(build.or_(build.and_(_bits(build, x), sign - 1), build.and_(_bits(build, y), sign)), x.type)


@_expands("rint", "nearbyint")
def _nearest(build: Builder, call: Instruction, x: Value) -> Value:
    return build.intrinsic("roundeven", x)


@_expands("round")
def _round_away(build: Builder, call: Instruction, x: Value) -> Value:
    whole = build.intrinsic("trunc", x)
    is_far = build.compare("oge", build.intrinsic("fabs", build.sub(x, whole)), 0.5)
    step = build.select(build.compare("olt", x, 0.0), constant(x.type, -1.0), 1.0)
    return build.select(is_far, build.add(whole, step), whole)


@_expands("canonicalize")
def _canonical(build: Builder, call: Instruction, x: Value) -> Value:
    return build.mul(x, 1.0)


@_expands("minimum", "maximum", "minimumnum", "maximumnum")
def _ordered_extreme(build: Builder, call: Instruction, x: Value, y: Value) -> Value:
    name = intrinsic_name(call)
    joined = (build.or_ if name.startswith("min") else build.and_)(_bits(build, x), _bits(build, y))  # of two zeros
    result = build.intrinsic(f"{name[:3]}num", x, y)
    result = build.select(build.compare("oeq", x, y), build.bitcast(joined, x.type), result)
    return result if name.endswith("num") else build.select(build.compare("uno", x, y), build.add(x, y), result)


@_expands("fptosi.sat", "fptoui.sat")
def _saturating_conversion(build: Builder, call: Instruction, x: Value) -> Value:
    is_signed = intrinsic_name(call) == "fptosi.sat"
    end = _sign(call.type) << (not is_signed)
    least = -end * is_signed
    result = build.cast(Op.FPTOSI if is_signed else Op.FPTOUI, x, call.type)
    result = build.select(build.compare("ole", x, float(least)), least, result)
    result = build.select(build.compare("oge", x, float(end)), end - 1, result)
    return build.select(build.compare("uno", x, x), 0, result)


@_expands("is.fpclass")
def _classify(build: Builder, call: Instruction, x: Value, classes: Integer) -> Value:
    """Each class is a range of bit patterns. LLVM's order is: two of NaNs, then from minus to plus infinity."""
    bits, sign, infinity, normal = _bits(build, x), _sign(x.type), _infinity(x.type), 1 << _FRACTION_BITS[x.type]
    quiet, size = infinity + normal // 2, build.and_(_bits(build, x), sign - 1)
    positive = [(0, 1), (1, normal), (normal, infinity), (infinity, infinity + 1)]
    ranges = [(size, infinity + 1, quiet), (size, quiet, sign)]
    ranges += [(bits, start + sign, end + sign) for start, end in positive[::-1]] + [(bits, *each) for each in positive]
    wanted = (each for at, each in enumerate(ranges) if classes.value >> at & 1)
    return _any(build, [build.compare("ult", build.sub(value, start), end - start) for value, start, end in wanted])


def _compare_halves(build: Builder, predicate: str, x: Value, y: Value) -> Value:
    if predicate in ("true", "false"):
        return TRUE if predicate == "true" else FALSE
    patterns = [_bits(build, each) for each in (x, y)]
    sizes = [build.and_(each, _sign(HALF) - 1) for each in patterns]
    has_nan = _any(build, [build.compare("ugt", size, _infinity(HALF)) for size in sizes])
    if predicate in ("ord", "uno"):
        return has_nan if predicate == "uno" else build.not_(has_nan)
    pairs = zip(patterns, sizes, strict=True)
    first, second = (build.select(build.compare("slt", each, 0), build.sub(0, size), size) for each, size in pairs)
    holds = build.compare(predicate[1:] if predicate[1:] in ("eq", "ne") else f"s{predicate[1:]}", first, second)
    return build.or_(has_nan, holds) if predicate[0] == "u" else build.and_(build.not_(has_nan), holds)
