"""What the builtin library must know about its target."""

from typing import NamedTuple


class Traits(NamedTuple):
    has_fma: bool
    gpu: bool = False
    estimate_bits: int = 0  # how many bits of RSQRT_ESTIMATE are right
    sub_group_size: int = 16  # a power of two, at most 64
    relaxed_math: bool = False
    wide: bool = False  # an image may be too large for 32-bit offsets
    is_vulkan: bool = False  # a GPU of any maker, which may have no doubles
    flushed_bits: tuple[int, ...] = ()  # of the types whose subnormal numbers the device may take for zero
    orders_exchanges: bool = True  # those of OpenCL 1, which the specification leaves relaxed
