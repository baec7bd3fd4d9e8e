"""Integer functions, with the extended bit operations and the packed dot products."""

from functools import reduce

from cruller.builtins.rules import Call, componentwise, rule
from cruller.builtins.terms import Term, where
from cruller.ir.constants import FALSE
from cruller.ir.types import I8, I32, int_type


def limits(width: int, signed: bool) -> tuple[int, int]:
    return (-(1 << width - 1), (1 << width - 1) - 1) if signed else (0, (1 << width) - 1)


def _widened(x: Term) -> Term:
    return x.to(int_type(2 * x.width))


@componentwise("abs")
def _abs(call: Call, x: Term) -> Term:
    return abs(x)


@componentwise("abs_diff")
def _abs_diff(call: Call, x: Term, y: Term) -> Term:
    return x.at_least(y) - x.at_most(y)


@componentwise("add_sat", "sub_sat")
def _saturating(call: Call, x: Term, y: Term) -> Term:
    return x.intrinsic(f"{'s' if x.signed else 'u'}{call.name[:3]}.sat", y)


@componentwise("hadd")
def _hadd(call: Call, x: Term, y: Term) -> Term:
    return (x & y) + ((x ^ y) >> 1)


@componentwise("rhadd")
def _rhadd(call: Call, x: Term, y: Term) -> Term:
    return (x | y) - ((x ^ y) >> 1)


@componentwise("clz", "ctz")
def _count_zeros(call: Call, x: Term) -> Term:
    return x.intrinsic("ctlz" if call.name == "clz" else "cttz", FALSE)


@componentwise("popcount")
def _popcount(call: Call, x: Term) -> Term:
    return x.intrinsic("ctpop")


@componentwise("rotate")
def _rotate(call: Call, x: Term, count: Term) -> Term:
    return x.intrinsic("fshl", x, count)


@componentwise("upsample")
def _upsample(call: Call, high: Term, low: Term) -> Term:
    return _widened(high) << high.width | _widened(low)


@componentwise("mul_hi")
def _mul_hi(call: Call, x: Term, y: Term) -> Term:
    if x.width < 64 or call.traits.gpu:
        return (_widened(x) * _widened(y) >> x.width).to(x.type.scalar)
    # No CPU has this for vectors, but each multiplies their 32-bit halves.
    mask = 0xFFFFFFFF
    x_low, y_low, x_high, y_high = x.unsigned & mask, y.unsigned & mask, x.unsigned >> 32, y.unsigned >> 32
    middle = x_high * y_low + (x_low * y_low >> 32)
    high = x.like(x_high * y_high + (middle >> 32) + (x_low * y_high + (middle & mask) >> 32))
    return high - (x >> 63 & y) - (y >> 63 & x) if x.signed else high


@componentwise("mad_hi")
def _mad_hi(call: Call, x: Term, y: Term, z: Term) -> Term:
    return _mul_hi(call, x, y) + z


@componentwise("mad_sat")
def _mad_sat(call: Call, x: Term, y: Term, z: Term) -> Term:
    least, most = limits(x.width, x.signed)
    if x.width < 64:
        return (_widened(x) * _widened(y) + _widened(z)).clamp(least, most).to(x.type.scalar)
    low = x * y + z
    high = _mul_hi(call, x, y) + (low.unsigned < z).to(x.type.scalar)
    if not x.signed:
        return where(high.equals(0), low, most)
    high += z >> 63
    return where(high.equals(low >> 63), low, high >> 63 ^ most)


@componentwise("mul24")
def _mul24(call: Call, x: Term, y: Term) -> Term:
    return x * y


@componentwise("mad24")
def _mad24(call: Call, x: Term, y: Term, z: Term) -> Term:
    return x * y + z


@componentwise("bit_reverse")
def _bit_reverse(call: Call, x: Term) -> Term:
    return x.intrinsic("bitreverse")


def _shift_count(x: Term, count: Term) -> Term:
    """A field of no bits may start at the very end, and a shift that far would be poison."""
    return count.to(x.type.scalar) & x.width - 1


@componentwise("bitfield_insert")
def _bitfield_insert(call: Call, base: Term, field: Term, offset: Term, count: Term) -> Term:
    start = _shift_count(base, offset)
    mask = base.unsigned.like(-1) >> _shift_count(base, -count) << start
    return where(count.equals(0), base, base & ~mask | field << start & mask)


@componentwise("bitfield_extract_signed", "bitfield_extract_unsigned")
def _bitfield_extract(call: Call, base: Term, offset: Term, count: Term) -> Term:
    base = base.unsigned if call.name.endswith("unsigned") else base.as_signed
    return where(count.equals(0), 0, base << _shift_count(base, -(offset + count)) >> _shift_count(base, -count))


def _sum_of_products(left: list[Term], right: list[Term], total: Term | None) -> Term:
    """Four products of bytes cannot overflow, so only the last addition saturates."""
    product = reduce(Term.__add__, (x.to(I32) * y.to(I32) for x, y in zip(left, right, strict=True)))
    return product if total is None else total.intrinsic("sadd.sat" if total.signed else "uadd.sat", product)


@rule("dot_acc_sat")
def integer_dot(call: Call, x: Term, y: Term, total: Term | None = None) -> Term:
    return _sum_of_products(x.components, y.components, total)


_PACKED = ("uu_uint", "ss_int", "us_int", "su_int")


@rule(*(f"dot{accumulates}_4x8packed_{signs}" for accumulates in ("", "_acc_sat") for signs in _PACKED))
def _packed_dot(call: Call, x: Term, y: Term, total: Term | None = None) -> Term:
    left, right = (
        [(word >> shift).to(I8, sign == "s") for shift in range(0, 32, 8)]
        for word, sign in zip((x, y), call.name.split("_")[-2], strict=True)
    )
    return _sum_of_products(left, right, total)
