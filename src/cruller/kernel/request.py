"""What a target is asked for, and what it gives back."""

from cruller.frontend.signature import Signature
from cruller.ir.parser import ModuleSource
from cruller.kernel.sharing import Sharing
from cruller.opencl.abi import CodeInfo, Variant
from cruller.records import dataclass, field


@dataclass(frozen=True)
class Machine:
    """A device as its target's words describe it."""

    architecture: str  # "x86_64", "aarch64", "cuda" or "vulkan"
    features: frozenset[str]  # in LLVM's spelling: "avx2", "fma", "avx512f", ...
    # These steer tuning, never results.
    vendor: str = ""  # "amd" or "intel"
    cache_bytes: int = 0  # of a CPU's last level, or 0 where that is not known


@dataclass(frozen=True)
class Request:
    source: ModuleSource
    signature: Signature
    variant: Variant = field(default_factory=Variant)
    arguments: bytes = b""  # the argument block of `Variant.fixed_arguments`
    schedule: str = ""  # in the target's text form. The target chooses what this leaves open
    width: int = 0  # on a CPU, the width for a schedule that names none
    relaxed_math: bool = False  # built with -cl-fast-relaxed-math or -cl-unsafe-math-optimizations
    sharing: Sharing | None = None  # that of the kernel as written, where `source` has been instrumented
    few_copies: bool = False  # for tests: keeps calls and cuts joins, as if the kernel were huge
    is_large: bool = False  # for tests: streams and prefetches, as if the launch were huge
    wants_rivals: bool = False  # the driver may try other schedules


@dataclass(frozen=True)
class Code:
    image: bytes  # a shared library, PTX, or what a ShaderHead starts
    info: CodeInfo
    remarks: tuple[str, ...] = ()  # for CRULLER_LOG
    schedules: tuple[str, ...] = ()  # its own and then its rivals, if it can have trials
