"""What the GPU's passes work on."""

import math

from cruller.builtins.traits import Traits
from cruller.kernel.request import Machine, Request
from cruller.opencl.abi import (
    GPU_GROUPLESS_THREADS,
    GPU_SIGNALLING_THREADS,
    WARP_SIZE,
    CodeFlag,
    CodeInfo,
    VariantFlag,
)
from cruller.targets.cuda.gpu import MAX_GRID, Gpu
from cruller.targets.gpu.state import GridKernel

_ESTIMATE_BITS = 22


class GpuKernel(GridKernel):
    cooperates: bool  # its optimised code still has barriers or sub-groups
    most_groups = MAX_GRID

    def __init__(self, request: Request, machine: Machine) -> None:
        self.machine, self.gpu = machine, Gpu.of(machine, request.signature)
        is_wide = bool(request.variant.flags & VariantFlag.WIDE)
        traits = Traits(True, True, _ESTIMATE_BITS, WARP_SIZE, request.relaxed_math, is_wide)
        super().__init__(request, traits, self.gpu.multiprocessors, self.gpu.target_machine)

    @property
    def block_threads(self) -> int:
        """At most, or 0."""
        return math.prod(self.block) or (0 if self.facts.can_see_groups else GPU_GROUPLESS_THREADS)

    @property
    def signals(self) -> bool:
        """A thread that returns early must end at once where others wait for it."""
        return not (self.cooperates or self.numbers_groups) and math.prod(self.global_size) <= GPU_SIGNALLING_THREADS

    @property
    def holds_meetings(self) -> bool:
        return self.sharing.spins and self.sharing.relies_on_lock_step

    @property
    def numbers_groups(self) -> bool:
        """Assembly may read the hardware's own numbers."""
        return self.sharing.waits_for_groups and not self.sharing.has_opaque_assembly

    @property
    def info(self) -> CodeInfo:
        flags = self.facts.code_flags | CodeFlag.OVERLAPS * self.gpu.overlaps_launches | CodeFlag.SIGNALS * self.signals
        flags |= CodeFlag.NUMBERS_GROUPS * self.numbers_groups
        shape = self.schedule.block_shape
        return CodeInfo(
            flags=flags, unwritten_arguments=self.uses.unwritten_bits, step=self.counts, largest_group=shape
        )
