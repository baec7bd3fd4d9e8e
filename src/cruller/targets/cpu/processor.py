"""What follows from a CPU's feature bits."""

from typing import Any

from cruller.ir.builder import Builder
from cruller.kernel.request import Machine
from cruller.passes.llvm import target_machine
from cruller.passes.vectorize.moves import Moves
from cruller.records import dataclass

_AVX512 = frozenset({"avx512f", "avx512vl", "avx512bw", "avx512dq"})
_X86_TUNING = "+fast-gather,+fast-variable-crosslane-shuffle,+fast-variable-perlane-shuffle,-slow-3ops-lea,-slow-incdec"


@dataclass(frozen=True)
class Processor:
    machine: Machine

    @property
    def is_x86(self) -> bool:
        return self.machine.architecture == "x86_64"

    @property
    def has_avx512(self) -> bool:
        return self.machine.features >= _AVX512

    @property
    def has_fma(self) -> bool:
        return not self.is_x86 or "fma" in self.machine.features

    @property
    def vector_bytes(self) -> int:
        return 64 if self.has_avx512 else 32 if "avx2" in self.machine.features else 16

    @property
    def registers(self) -> int:
        return 32 if self.has_avx512 or not self.is_x86 else 16

    @property
    def least_masked_bytes(self) -> int:
        """The smallest element that can be loaded and stored under a mask."""
        return 1 if self.has_avx512 else 4 if "avx" in self.machine.features else 16

    @property
    def least_scattered_bytes(self) -> int:
        """The smallest element for which a scatter is faster than a store for each lane."""
        return 4 if self.has_avx512 and self.machine.vendor == "intel" else 16

    @property
    def estimate_bits(self) -> int:
        return 14 if self.has_avx512 else 11 if self.is_x86 else 0

    @property
    def triple(self) -> str:
        return f"{self.machine.architecture}-unknown-linux-gnu"

    def moves(self, build: Builder) -> Moves:
        """Before AVX-512, AMD's CPUs take about ten times as long for a masked store as for a plain one."""
        masks_are_slow = not self.has_avx512
        avoids_masks = masks_are_slow and self.machine.vendor == "amd"
        return Moves(build, self.least_masked_bytes, self.least_scattered_bytes, masks_are_slow, avoids_masks)

    def generator(self, level: int = 2, emits: bool = True) -> Any:
        """LLVM's target machine. It goes by features alone: a CPU's name that LLVM lacks ends the process."""
        features = [f"+{name}" for name in sorted(self.machine.features) if self.has_avx512 or "avx512" not in name]
        if self.is_x86:
            return target_machine(self.triple, "x86-64", ",".join([*features, _X86_TUNING]), level, emits)
        return target_machine(self.triple, "generic", ",".join(features), level, emits)
