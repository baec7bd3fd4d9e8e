"""What operations cost on each kind of CPU, in cycles.

`tools/measure_costs.py` measures them on the one at hand. Some values differ from what it finds, because they were
fitted together with the weights: see docs/schedules.md.
"""

from cruller.records import dataclass, replace
from cruller.targets.cpu.processor import Processor

MIB = 1 << 20


@dataclass(frozen=True)
class Costs:
    """A cost is the time for which an operation keeps the CPU busy. Its latency is the time until its result."""

    scalar_operation: float = 0.3
    scalar_division: float = 4  # of floats, of integers by a variable, or a square root
    scalar_access: float = 0.4
    vector_operation: float = 0.5  # for each register, as are the next two
    vector_multiplication: float = 1  # of integers
    vector_access: float = 0.6
    division_of_a_byte: float = 1 / 6  # for each byte of a register
    gathered_element: float = 2
    atomic: float = 20
    unshared_atomic: float = 1.3  # as a load, the operation and a store

    # Of operations on vectors, but for the scalar load.
    integer_latency: float = 1
    float_latency: float = 4
    multiplication_latency: float = 6  # of integers
    division_latency: float = 18
    scalar_load_latency: float = 5
    vector_load_latency: float = 7
    gather_latency: float = 25

    memory_bytes_a_cycle: float = 6  # for one core, read and written together
    last_cache_bytes_a_cycle: float = 12
    own_cache_bytes: int = 2 * MIB  # past it, data come from the last level
    usual_cache_bytes: int = 32 * MIB  # of the last level, for a target that does not tell
    # The part of the last level that an output may take before it is better written past it. Inputs need room too,
    # and so do other programs.
    streamed_share: float = 3 / 8

    def least_streamed(self, processor: Processor) -> int:
        """Bytes."""
        share = (processor.machine.cache_bytes or self.usual_cache_bytes) * self.streamed_share
        return max(int(share), 2 * self.own_cache_bytes)


_GENERIC = Costs()
_INTEL_AVX2 = replace(_GENERIC, gathered_element=1)
TABLES = {
    "generic": _GENERIC,  # x86 without AVX2 or of no known vendor, and ARM64
    "amd": _GENERIC,
    "intel-avx2": _INTEL_AVX2,
    # Mostly servers, whose last level is large but shared by many cores.
    "intel-avx512": replace(_INTEL_AVX2, usual_cache_bytes=64 * MIB, streamed_share=3 / 16),
}


def kind_of(processor: Processor) -> str:
    if not processor.machine.vendor or "avx2" not in processor.machine.features:
        return "generic"
    if processor.machine.vendor == "amd":
        return "amd"
    return "intel-avx512" if processor.has_avx512 else "intel-avx2"
