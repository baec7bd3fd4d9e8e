"""What clang's `__builtin_` functions would need from the C library, in terms of OpenCL C's builtins.

Some become calls of that library at once, such as `cbrtf`. Others become intrinsics, such as `llvm.sin.f32`, for which
LLVM would call it later, or on a GPU give up.
"""

import re
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from cruller.builtins.rules import RULES, Call, Rule
from cruller.builtins.terms import Term, where
from cruller.ir.builder import Builder, type_suffix
from cruller.ir.ops import Op
from cruller.ir.types import I8, I32, FloatType, member_type
from cruller.ir.values import Module
from cruller.opencl.mangling import Number, Pointer

_INTRINSIC = re.compile(r"llvm\.([a-z0-9]+)\.(?:v?\d*i\d+\.)?v?\d*f(?:16|32|64)(?:\.v?\d*i32)?")
_REMAINDER = "frem"
_POINTER = r"ptr(?: addrspace\(\d\))?"
_SUFFIXES = {"f": "float", "": "double", "l": "double"}


class Routine(NamedTuple):
    rule: Rule
    signature: str = ".*"  # a pattern for its type


def _builtin(name: str, call: Call, *arguments: Term) -> Term:
    result = RULES[name].emit(call._replace(name=name), *arguments)
    assert result is not None
    return result


def _pair(call: Call, first: Term, second: Term) -> Term:
    return first.like(call.build.compose(call.result, [first.value, second.value]))


def _two_results(name: str, call: Call, x: Term) -> Term:
    """The builtin's last argument points to the second."""
    second = member_type(call.result, 1)
    slot = Term(call.build, call.build.alloca(second))
    pointee = Number(second.scalar.text if isinstance(second.scalar, FloatType) else "int", second.lanes)
    first = _builtin(name, call._replace(parameters=(Pointer(pointee),), result=x.type), x, slot)
    return _pair(call, first, slot.load(second))


def _sine_and_cosine_of_pi(call: Call, x: Term) -> Term:
    return _pair(call, *(_builtin(name, call._replace(result=x.type), x) for name in ("sinpi", "cospi")))


def _to_integer(rounding: str, call: Call, x: Term) -> Term:
    return _builtin(rounding, call._replace(result=x.type), x).to(call.result.scalar, signed=True)


def _compare_bytes(call: Call, left: Term, right: Term, count: Term) -> Term:
    first_difference = Term(call.build, call.build.alloca(I32))
    first_difference.store(call.number(I32, 0))
    with call.build.loop(0, count.value) as counter:
        x, y = (each.at(count.like(counter)).load(I8).to(I32) for each in (left, right))
        earlier = first_difference.load(I32)
        first_difference.store(where(earlier.equals(0), x - y, earlier))
    return first_difference.load(I32)


def _same(names: str) -> dict[str, Callable[..., Term]]:
    return {name: partial(_builtin, name) for name in names.split()}


_INTRINSICS: dict[str, Callable[..., Term]] = {
    **_same("sin cos tan asin acos atan atan2 sinh cosh tanh exp exp2 exp10 log log2 log10 pow ldexp round"),
    **{name: partial(_two_results, name) for name in ("frexp", "modf", "sincos")},
    **{prefix + name: partial(_to_integer, name) for prefix in ("l", "ll") for name in ("round", "rint")},
    "powi": partial(_builtin, "pown"),
    "canonicalize": lambda call, x: x * 1,
    "sincospi": _sine_and_cosine_of_pi,
    _REMAINDER: partial(_builtin, "fmod"),
}
# By their types, where R is the floating-point type that the name's suffix gives.
_MATHS: dict[str, dict[str, Callable[..., Term]]] = {
    r"R \(R\)": _same("acosh asinh atanh cbrt erf erfc expm1 lgamma log1p logb tgamma"),
    r"R \(R, R\)": _same("fdim hypot nextafter remainder"),
    r"i32 \(R\)": _same("ilogb"),
    r"R \(R, i32\)": {"scalbn": partial(_builtin, "ldexp")},
}
_FUNCTIONS = {
    **{
        name + suffix: Routine(Rule(emit, spreads=False, in_place=False), signature.replace("R", real))
        for signature, functions in _MATHS.items()
        for name, emit in functions.items()
        for suffix, real in _SUFFIXES.items()
    },
    # Emitted at each call, as clang passes pointers of any address space to one declaration.
    **dict.fromkeys(
        ("memcmp", "bcmp"),
        Routine(Rule(_compare_bytes, spreads=False, in_place=True), rf"i32 \({_POINTER}, {_POINTER}, i64\)"),
    ),
}


def find_routine(symbol: str) -> Routine | None:
    if (intrinsic := _INTRINSIC.fullmatch(symbol)) and (emit := _INTRINSICS.get(intrinsic[1])):
        return Routine(Rule(emit, spreads=True, in_place=False))
    return _FUNCTIONS.get(symbol)


def call_for_remainders(module: Module) -> None:
    """Makes each `frem` a call of a routine. NVPTX's own is inexact, and the CPUs have none."""
    for remainder in module.instructions(Op.FREM):
        name = f"llvm.{_REMAINDER}.{type_suffix(remainder.type)}"
        remainder.replace_with(Builder.before(remainder).call_named(name, remainder.type, *remainder.operands))
