"""Builds operations that apply to each lane of a vector as they do to a scalar."""

from collections.abc import Callable, Sequence

from cruller.analysis.calls import BY_RESULT_AND_FIRST, ESTIMATES, intrinsic_name
from cruller.ir import intrinsics
from cruller.ir.builder import Builder, type_suffix
from cruller.ir.ops import Op
from cruller.ir.types import Type
from cruller.ir.values import Instruction, Value


def call_elementwise(build: Builder, call: Instruction, result: Type, arguments: Sequence[Value]) -> Value:
    """The same function at another width."""
    name = intrinsic_name(call)
    if not name:
        estimate = next(each for each in ESTIMATES if call.callee_name.startswith(each))
        return intrinsics.call_intrinsic(build, f"{estimate}.{type_suffix(result)}", result, *arguments)
    types = [arguments[0].type] if name == "is.fpclass" else [result]
    types += [arguments[0].type] if name in BY_RESULT_AND_FIRST else [arguments[1].type] if name == "ldexp" else []
    twin = build.call_named(".".join(["llvm", name, *map(type_suffix, types)]), result, *arguments)
    twin.attributes = ("memory(none)",)
    return twin


# For each atomic operation: how values combine, and the value that changes nothing, by its bits.
REDUCTIONS: dict[str, tuple[str, Callable[[int], int]]] = {
    **dict.fromkeys(("add", "sub"), ("add", lambda bits: 0)),
    "or": ("or", lambda bits: 0),
    "xor": ("xor", lambda bits: 0),
    "and": ("and", lambda bits: -1),
    "umax": ("umax", lambda bits: 0),
    "umin": ("umin", lambda bits: -1),
    "max": ("smax", lambda bits: 1 << bits - 1),
    "min": ("smin", lambda bits: (1 << bits - 1) - 1),
}
FLOAT_EXTREMES = {"fmin": "olt", "fmax": "ogt"}
_INTRINSICS = {"max": "smax", "min": "smin", "fmaximum": "maximum"}


def combine(build: Builder, operation: str, old: Value, value: Value) -> Value:
    """What an atomic update or a reduction of that name makes of two values."""
    if operation == "xchg":
        return value
    if operation == "nand":
        return build.not_(build.and_(old, value))
    if operation in ("add", "sub", "mul", "and", "or", "xor", "fadd", "fsub", "fmul"):
        return build.binary(Op(operation), old, value)
    if operation in FLOAT_EXTREMES:  # of two zeros, the old one stays
        is_beyond = build.compare(FLOAT_EXTREMES[operation], value, old)
        return build.select(build.or_(is_beyond, build.compare("uno", old, old)), value, old)
    result = build.intrinsic(_INTRINSICS.get(operation, operation.replace("fmin", "min")), old, value)
    result.attributes = ("memory(none)",)  # type: ignore[attr-defined]
    return result
