"""Maths overloads of every width and address space, as calls of the scalar functions in maths/."""

import math

from cruller.builtins import library
from cruller.builtins.rules import Call, componentwise, rule
from cruller.builtins.terms import Term, vector, where
from cruller.ir.builder import type_suffix
from cruller.ir.constants import Aggregate, Integer, Real, members, zero
from cruller.ir.types import DOUBLE, FLOAT, HALF, PointerType, Type
from cruller.ir.values import Function

_ACCURATE = """
    acos acosh acospi asin asinh asinpi atan atan2 atanh atanpi atan2pi cbrt cos cosh cospi erf erfc exp exp2 exp10
    expm1 fdim fmod fract frexp hypot ilogb ldexp lgamma lgamma_r log log2 log10 log1p logb maxmag minmag modf nan
    nextafter powr remainder remquo rootn round rsqrt sin sincos sinh sinpi tan tanh tanpi tgamma
"""
_ROUGH = "cos divide exp exp2 exp10 log log2 log10 powr recip rsqrt sin sqrt tan"
_EXPONENT_MASKS = {32: 0xFF << 23, 64: 0x7FF << 52}
_SMALL_EXPONENTS = range(1, 9)  # a product of n factors errs by less than n ulp
# Each is one of LLVM's intrinsics, so that a kernel with only these reads no library.
_INTRINSICS = {
    **{"fabs": "fabs", "copysign": "copysign", "fmin": "minnum", "fmax": "maxnum", "mad": "fmuladd"},
    **{"floor": "floor", "ceil": "ceil", "trunc": "trunc", "rint": "roundeven"},
}


@rule(*_INTRINSICS, spreads=True, in_place=True)
def _intrinsic(call: Call, x: Term, *others: Term) -> Term:
    # LLVM would call a function for each half.
    type = FLOAT if x.type.scalar is HALF and call.name in ("fmin", "fmax") else x.type.scalar
    return x.to(type).intrinsic(_INTRINSICS[call.name], *(each.to(type) for each in others)).to(x.type.scalar)


@componentwise("sqrt", "fma")
def _usually_intrinsic(call: Call, x: Term, *others: Term) -> Term:
    if x.type.scalar is HALF or (call.name == "sqrt" and call.traits.relaxed_math):
        return _by_component(call, x, *others)
    return x.intrinsic(call.name, *others)


def _function(call: Call, type: Type) -> Function:
    """Halves use the function for floats, unless they have their own."""
    source = library.source(library.edition(64 if type.scalar is DOUBLE else 32, call.traits))
    prefixes = ("relaxed_", "") if call.traits.relaxed_math and type is FLOAT else ("",)
    types = (type, type.with_scalar(FLOAT)) if type.scalar is HALF else (type,)
    names = [f"library.{prefix}{call.name}_{type_suffix(each)}" for prefix in prefixes for each in types]
    return library.load(call.build.module, source, [name for name in names if name in source.defined][0])  # noqa: RUF015


def _flushed(call: Call, x: Term) -> Term:
    """A function must not find a number subnormal by its bits, and zero by its arithmetic."""
    if x.width not in call.traits.flushed_bits or call.name == "nextafter":  # which goes by bits alone
        return x
    is_tiny = (x.bits & _EXPONENT_MASKS[x.width]).equals(0)
    return where(is_tiny, x.like(zero(x.type)).intrinsic("copysign", x), x)


def _apply(call: Call, function: Function, arguments: list[Term]) -> Term:
    types = function.signature.parameters
    values = [_flushed(call, x).to(type.scalar) if x.is_float else x for x, type in zip(arguments, types, strict=True)]
    return Term(call.build, call.build.call(function, *(each.value for each in values))).to(call.result.scalar)


@componentwise(*_ACCURATE.split(), *(f"{prefix}_{name}" for prefix in ("native", "half") for name in _ROUGH.split()))
def _by_component(call: Call, *arguments: Term) -> Term:
    function = _function(call, (arguments[0].type if arguments[0].is_float else call.result).scalar)
    *inputs, output = arguments
    if not isinstance(output.type, PointerType):
        return vector([_apply(call, function, [x[lane] for x in arguments]) for lane in range(call.result.lanes)])
    # The second result passes through a private variable, whatever its address space.
    stored = call.pointee(-1).scalar
    computed = function.signature.result if stored is HALF else stored
    slot = Term(call.build, call.build.alloca(computed))
    results, seconds = [], []
    for lane in range(call.result.lanes):
        results.append(_apply(call, function, [*(x[lane] for x in inputs), slot]))
        seconds.append(slot.load(computed).to(stored))
    output.store(vector(seconds), stored.alignment)
    return vector(results)


def _literal(x: Term) -> float | None:
    """The number in all components of a constant."""
    parts = members(x.value) if isinstance(x.value, Aggregate) else [x.value]
    values = {
        each.signed if isinstance(each, Integer) else each.value if isinstance(each, Real) else None for each in parts
    }
    return values.pop() if len(values) == 1 else None


def _product(x: Term, count: int) -> Term:
    if count == 1:
        return x
    root = _product(x, count // 2)
    return root * root * x if count % 2 else root * root


@rule("pow", "pown", in_place=True)
def _power(call: Call, x: Term, y: Term) -> Term:
    """Only a literal exponent takes a short cut, so that a variant that learns one later still gives the same bits."""
    exponent, base = _literal(y), x.to(FLOAT) if x.type.scalar is HALF else x
    if exponent and exponent in _SMALL_EXPONENTS:
        return _product(base, int(exponent)).to(x.type.scalar)
    if exponent == 0.5:
        return where(x.equals(-math.inf), math.inf, (base.intrinsic("sqrt") + 0).to(x.type.scalar))
    return _by_component(call, x, y)


@rule(*(prefix + name for prefix in ("", "fast_") for name in ("length", "distance", "normalize")))
def _geometric(call: Call, *arguments: Term) -> Term:
    return _apply(call, _function(call, arguments[0].type), list(arguments))
