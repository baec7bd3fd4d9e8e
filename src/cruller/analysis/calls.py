"""The functions that apply to each lane of a vector as they do to a scalar."""

from cruller.ir import intrinsics
from cruller.ir.values import Instruction

# By the types that their names end in.
_BY_RESULT = frozenset(
    "fma fmuladd sqrt fabs copysign floor ceil trunc rint nearbyint round roundeven canonicalize "  # noqa: SIM905
    "minnum maxnum minimum maximum minimumnum maximumnum smin smax umin umax abs ctlz cttz ctpop bswap bitreverse "
    "fshl fshr sadd.sat ssub.sat uadd.sat usub.sat sshl.sat ushl.sat".split()
)
BY_RESULT_AND_FIRST = frozenset({"fptosi.sat", "fptoui.sat", "scmp", "ucmp", "lrint", "llrint"})
_KNOWN = _BY_RESULT | BY_RESULT_AND_FIRST | {"is.fpclass", "ldexp"}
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
