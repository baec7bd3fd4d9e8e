"""Common, geometric and relational functions. Lengths and directions are with the maths."""

import math
from functools import reduce

from cruller.builtins.integers import integer_dot
from cruller.builtins.rules import Call, componentwise, rule
from cruller.builtins.terms import Term, vector, where
from cruller.ir.types import DOUBLE, FLOAT, HALF, I32, Type

_SMALLEST_NORMAL: dict[Type, float] = {HALF: 2.0**-14, FLOAT: 2.0**-126, DOUBLE: 2.0**-1022}
_PREDICATES = {
    **{"isequal": "oeq", "isnotequal": "une", "isgreater": "ogt", "isgreaterequal": "oge", "isless": "olt"},
    **{"islessequal": "ole", "islessgreater": "one", "isordered": "ord", "isunordered": "uno"},
}


def _in_float(x: Term) -> Term:
    """Halves are worked on as floats, and rounded once."""
    return x.to(FLOAT) if x.type.scalar is HALF else x


@componentwise("min", "max")
def _extreme(call: Call, x: Term, y: Term) -> Term:
    if x.is_float and call.traits.gpu:
        return x.intrinsic(f"{call.name}num", y)
    if x.is_float:
        return where(y < x if call.name == "min" else y > x, y, x)
    return x.at_most(y) if call.name == "min" else x.at_least(y)


@componentwise("clamp")
def _clamp(call: Call, x: Term, low: Term, high: Term) -> Term:
    return (
        x.intrinsic("maxnum", low).intrinsic("minnum", high) if x.is_float and call.traits.gpu else x.clamp(low, high)
    )


@componentwise("degrees", "radians")
def _change_unit(call: Call, x: Term) -> Term:
    return (_in_float(x) * (180 / math.pi if call.name == "degrees" else math.pi / 180)).to(x.type.scalar)


@componentwise("mix")
def _mix(call: Call, x: Term, y: Term, share: Term) -> Term:
    start = _in_float(x)
    return (_in_float(y) - start).times_plus(_in_float(share), start).to(x.type.scalar)


@componentwise("step")
def _step(call: Call, edge: Term, x: Term) -> Term:
    return where(x < edge, x.like(0), 1)


@componentwise("smoothstep")
def _smoothstep(call: Call, low: Term, high: Term, x: Term) -> Term:
    start = _in_float(low)
    t = ((_in_float(x) - start) / (_in_float(high) - start)).clamp(0, 1)
    return (t * t * t.times_plus(-2, 3)).to(x.type.scalar)


@componentwise("sign")
def _sign(call: Call, x: Term) -> Term:
    return where(abs(x) > 0, x.like(1).intrinsic("copysign", x), where(x.equals(0), x, 0))


@rule("dot")
def _dot(call: Call, x: Term, y: Term) -> Term:
    if not x.is_float:
        return integer_dot(call, x, y)
    (a, b), *others = zip(_in_float(x).components, _in_float(y).components, strict=True)
    return reduce(lambda total, pair: pair[0].times_plus(pair[1], total), others, a * b).to(call.result)


@rule("cross")
def _cross(call: Call, x: Term, y: Term) -> Term:
    # Unfused, so that a vector crossed with itself is zero.
    a, b = _in_float(x).components, _in_float(y).components
    product = [a[i] * b[j] - a[j] * b[i] for i, j in ((1, 2), (2, 0), (0, 1))]
    return vector([*product, a[0].like(0)][: len(a)]).to(x.type.scalar)


def _truth(call: Call, condition: Term) -> Term:
    """True is 1 in a scalar, and -1 in a vector."""
    return (condition if call.result.lanes == 1 else condition.as_signed).to(call.result.scalar)


@componentwise(*_PREDICATES)
def _comparison(call: Call, x: Term, y: Term) -> Term:
    return _truth(call, x.compare(_PREDICATES[call.name], y))


@componentwise("isfinite", "isinf")
def _against_infinity(call: Call, x: Term) -> Term:
    return _truth(call, abs(x).compare("olt" if call.name == "isfinite" else "oeq", math.inf))


@componentwise("isnan")
def _isnan(call: Call, x: Term) -> Term:
    return _truth(call, x.compare("uno", x))


@componentwise("isnormal")
def _isnormal(call: Call, x: Term) -> Term:
    return _truth(call, (abs(x) >= _SMALLEST_NORMAL[x.type.scalar]) & (abs(x) < math.inf))


@componentwise("signbit")
def _signbit(call: Call, x: Term) -> Term:
    return _truth(call, x.is_negative)


@rule("any", "all")
def _top_bits(call: Call, x: Term) -> Term:
    return reduce(Term.__or__ if call.name == "any" else Term.__and__, x.components).is_negative.to(I32)


@componentwise("bitselect")
def _bitselect(call: Call, x: Term, y: Term, mask: Term) -> Term:
    return (x.bits & ~mask.bits | y.bits & mask.bits).reinterpret(x.type.scalar)


@rule("select")
def _select(call: Call, x: Term, y: Term, choice: Term) -> Term:
    return where(choice.differs(0) if x.type.lanes == 1 else choice.is_negative, y, x)


@rule("shuffle", "shuffle2")
def _shuffle(call: Call, *arguments: Term) -> Term:
    # A tree of selects: it folds for a constant mask, and needs no memory for one that differs between items.
    *sources, mask = arguments
    choices, bit = [each.spread(mask.type.lanes) for source in sources for each in source.components], 1
    while len(choices) > 1:
        is_odd = (mask & bit).differs(0)
        choices = [where(is_odd, odd, even) for even, odd in zip(choices[::2], choices[1::2], strict=True)]
        bit *= 2
    return choices[0]
