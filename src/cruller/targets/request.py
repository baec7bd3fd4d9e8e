"""What a target is asked for, and what it gives back."""

from dataclasses import dataclass, field

from cruller.frontend.signature import Signature
from cruller.opencl.abi import CodeInfo, Variant
from cruller.targets.facts import Facts


@dataclass(frozen=True)
class Machine:
    """A CPU as its feature bits describe it."""

    architecture: str  # "x86_64" or "aarch64"
    features: frozenset[str]  # in LLVM's spelling: "avx2", "fma", "avx512f", ...
    vendor: str = ""  # "amd" or "intel": it steers tuning, never results


@dataclass(frozen=True)
class Request:
    signature: Signature
    facts: Facts
    variant: Variant = field(default_factory=Variant)
    arguments: bytes = b""  # the argument block of `Variant.fixed_arguments`
    width: int = 0  # work-items in a vector; 0 lets the target choose
    debug: bool = False  # built with -g: the code keeps its line tables
    relaxed_math: bool = False  # built with -cl-fast-relaxed-math or -cl-unsafe-math-optimizations


@dataclass(frozen=True)
class Code:
    image: bytes  # a shared library, or PTX
    info: CodeInfo
    remarks: tuple[str, ...] = ()  # for CRULLER_LOG
