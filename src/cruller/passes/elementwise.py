"""Operations that apply to each lane of a vector as they do to a scalar."""

from collections.abc import Sequence

from cruller.ir import intrinsics
from cruller.ir.builder import Builder, type_suffix
from cruller.ir.ops import Op
from cruller.ir.types import Type
from cruller.ir.values import Instruction, Value

_BY_RESULT = frozenset(
    "fma fmuladd sqrt fabs copysign floor ceil trunc rint nearbyint round roundeven canonicalize "  # noqa: SIM905
    "minnum maxnum minimum maximum minimumnum maximumnum smin smax umin umax abs ctlz cttz ctpop bswap bitreverse "
    "fshl fshr sadd.sat ssub.sat uadd.sat usub.sat sshl.sat ushl.sat".split()
)
_BY_RESULT_AND_FIRST = frozenset({"fptosi.sat", "fptoui.sat", "scmp", "ucmp", "lrint", "llrint"})
_KNOWN = _BY_RESULT | _BY_RESULT_AND_FIRST | {"is.fpclass", "ldexp"}
# The last argument of these is a constant, and stays a scalar.
_WITH_OPTION = frozenset({"abs", "ctlz", "cttz", "is.fpclass"})
ESTIMATES = (intrinsics.RSQRT_ESTIMATE, intrinsics.RECIPROCAL_ESTIMATE)


def intrinsic_name(call: Instruction) -> str:
    """One of LLVM's without prefix and types, as in "sadd.sat"; else empty."""
    prefix, *words = call.callee_name.split(".")
    return ".".join(word for word in words if not word[-1:].isdigit()) if prefix == "llvm" else ""


def is_elementwise(call: Instruction) -> bool:
    return intrinsic_name(call) in _KNOWN or call.callee_name.startswith(ESTIMATES)


def has_option(call: Instruction) -> bool:
    return intrinsic_name(call) in _WITH_OPTION


def call_elementwise(build: Builder, call: Instruction, result: Type, arguments: Sequence[Value]) -> Value:
    """The same function at another width."""
    name = intrinsic_name(call)
    if not name:
        estimate = next(each for each in ESTIMATES if call.callee_name.startswith(each))
        return intrinsics.call_intrinsic(build, f"{estimate}.{type_suffix(result)}", result, *arguments)
    types = [arguments[0].type] if name == "is.fpclass" else [result]
    types += [arguments[0].type] if name in _BY_RESULT_AND_FIRST else [arguments[1].type] if name == "ldexp" else []
    twin = build.call_named(".".join(["llvm", name, *map(type_suffix, types)]), result, *arguments)
    twin.attributes = ("memory(none)",)
    return twin


_INTRINSICS = {"max": "smax", "min": "smin", "fmax": "maxnum", "fmin": "minnum", "fmaximum": "maximum"}


def combine(build: Builder, operation: str, old: Value, value: Value) -> Value:
    """What an atomic update or a reduction of that name makes of two values."""
    if operation == "xchg":
        return value
    if operation == "nand":
        return build.not_(build.and_(old, value))
    if operation in ("add", "sub", "mul", "and", "or", "xor", "fadd", "fsub", "fmul"):
        return build.binary(Op(operation), old, value)
    result = build.intrinsic(_INTRINSICS.get(operation, operation.replace("fmin", "min")), old, value)
    result.attributes = ("memory(none)",)  # type: ignore[attr-defined]
    return result
