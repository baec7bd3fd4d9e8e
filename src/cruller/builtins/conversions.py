"""`convert_T` with each rounding and saturation."""

from cruller.builtins.integers import limits
from cruller.builtins.rules import SCALARS, SIGNED, VECTOR_SUFFIXES, Call, rule
from cruller.builtins.terms import Term, where
from cruller.ir.constants import FALSE
from cruller.ir.types import DOUBLE, FLOAT, HALF, I32, FloatType, Type, bit_width

ROUNDINGS = ("", "_rte", "_rtz", "_rtp", "_rtn")
_SMALLEST_NORMAL_FLOAT = 2.0**-126
_DIGITS: dict[Type, int] = {HALF: 11, FLOAT: 24, DOUBLE: 53}
_TO_INTEGRAL = {"rte": "roundeven", "rtp": "ceil", "rtn": "floor"}


def rounding_of(name: str) -> str:
    return name[-3:] if name[-4:] in ROUNDINGS else ""


@rule(
    *(
        f"convert_{scalar}{lanes}{saturation}{rounding}"
        for scalar in SCALARS
        for lanes in ("", *VECTOR_SUFFIXES)
        for saturation in ("", "_sat")
        for rounding in ROUNDINGS
    )
)
def _convert(call: Call, x: Term) -> Term:
    scalar, rounding = call.result.scalar, rounding_of(call.name)
    if isinstance(scalar, FloatType):
        if x.is_float and scalar is FLOAT and x.width > FLOAT.bits and FLOAT.bits in call.traits.flushed_bits:
            rounded = to_float(x, scalar, rounding)  # which would step on from a result that was flushed
            return where(abs(x) < _SMALLEST_NORMAL_FLOAT, rounded * 0, rounded)
        return to_float(x, scalar, rounding) if x.is_float else _integer_to_float(x, scalar, rounding)
    signed = call.name.removeprefix("convert_").startswith(SIGNED)
    if x.is_float:
        x = x.to(FLOAT) if x.type.scalar is HALF else x
        x = x.intrinsic(_TO_INTEGRAL[rounding]) if rounding in _TO_INTEGRAL else x
    if "_sat" in call.name:
        return saturate(x, scalar, signed)
    # Through an int, a number a little out of range wraps as it does on other devices.
    return (x.to(I32, True) if x.is_float and bit_width(scalar) < 32 else x).to(scalar, signed)


def saturate(x: Term, scalar: Type, signed: bool) -> Term:
    """The nearest integer of a type. A fraction is cut off, and a NaN gives 0."""
    width = bit_width(scalar)
    least, most = limits(width, signed)
    if not x.is_float:
        own_least, own_most = limits(x.width, x.signed)
        x = x.at_least(least) if least > own_least else x
        return (x.at_most(most) if most < own_most else x).to(scalar, signed)
    # LLVM's own saturating conversions are not vectorised on x86.
    bounded = (where(x.equals(x), x, 0) if signed else x).at_least(least)
    if width < _DIGITS[x.type.scalar]:
        return bounded.at_most(most).to(I32, signed or width < 32).to(scalar, signed)
    return where(x >= most + 1, most, bounded.to(scalar, signed))


def to_float(x: Term, scalar: Type, rounding: str) -> Term:
    """Rounds to nearest, then steps to the neighbour if that went the wrong way."""
    if bit_width(scalar) >= x.width:
        return x.to(scalar)
    nearest = (_round_to_odd(x) if x.width == 64 and scalar is HALF else x).to(scalar)
    if rounding in ("", "rte"):
        return nearest
    back, bits = nearest.to(x.type.scalar), nearest.bits
    if rounding == "rtz":
        return where(abs(back) > abs(x), bits - 1, bits).reinterpret(scalar)
    upward = where(nearest.is_negative, bits.like(-1), 1)
    stepped = where(back < x, bits + upward, bits) if rounding == "rtp" else where(back > x, bits - upward, bits)
    return stepped.reinterpret(scalar)


def _round_to_odd(x: Term) -> Term:
    """A double as a float that rounds to the same half."""
    cut = to_float(x, FLOAT, "rtz")
    return (cut.bits | cut.to(DOUBLE).differs(x).to(I32)).reinterpret(FLOAT)


def _integer_to_float(x: Term, scalar: Type, rounding: str) -> Term:
    if scalar is HALF:
        # A float holds every integer up to far beyond the largest half.
        return to_float(x.to(FLOAT), HALF, rounding)
    digits = _DIGITS[scalar]
    if x.width <= digits or rounding in ("", "rte"):
        return x.to(scalar)
    magnitude = abs(x)
    dropped = magnitude & magnitude.like(-1) >> digits >> (magnitude | 1).intrinsic("ctlz", FALSE)
    bits = (magnitude - dropped).to(scalar).bits
    negative = x < 0
    if rounding != "rtz":
        bits += (dropped.differs(0) & (negative if rounding == "rtn" else ~negative)).to(bits.type.scalar)
    result = bits.reinterpret(scalar)
    return where(negative, -result, result)
