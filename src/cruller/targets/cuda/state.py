"""What the GPU's passes work on."""

import math

from cruller.builtins.traits import Traits
from cruller.kernel.prepare import Kernel
from cruller.kernel.request import Machine, Request
from cruller.opencl.abi import GPU_SIGNALLING_THREADS, WARP_SIZE, CodeFlag, CodeInfo, VariantFlag
from cruller.passes import llvm
from cruller.passes.llvm import Tuning
from cruller.passes.portable import FLATTEN
from cruller.targets.cuda.gpu import FEW_THREADS, TRIPLE, Gpu
from cruller.targets.cuda.schedule.schedule import Schedule, read_schedule

_ESTIMATE_BITS = 22
# The size up to which loops are unrolled, in LLVM's units: its own choice, ours for a kernel that proved hot, and
# ours for one whose few threads must hide latency by themselves.
_USUAL_UNROLLING, _HOT_UNROLLING, _DEEP_UNROLLING = 300, 1200, 3000


class GpuKernel(Kernel):
    cooperates: bool  # its optimised code still has barriers or sub-groups

    def __init__(self, request: Request, machine: Machine) -> None:
        self.gpu, variant = Gpu.of(machine, request.signature), request.variant
        traits = Traits(
            True, True, _ESTIMATE_BITS, WARP_SIZE, request.relaxed_math, bool(variant.flags & VariantFlag.WIDE)
        )
        size = _HOT_UNROLLING if variant.flags & VariantFlag.HOT else _USUAL_UNROLLING
        has_few_threads = 0 < math.prod(variant.global_size) <= FEW_THREADS * self.gpu.multiprocessors
        tuning = Tuning(size, _DEEP_UNROLLING if has_few_threads else size)
        super().__init__(request, traits, tuning, TRIPLE, str(self.gpu.target_machine.target_data))
        self.asked = read_schedule(request.schedule)
        self.items, self.are_adjacent, self.resident_groups = 1, False, 0

    def flatten(self) -> None:
        text = llvm.optimized_text(str(self.module), self.gpu.target_machine, FLATTEN, self.tuning)
        (self.function,) = llvm.reread([self.function], text)

    @property
    def schedule(self) -> Schedule:
        return Schedule(self.items, int(self.are_adjacent), self.resident_groups)

    @property
    def signals(self) -> bool:
        """A thread that returns early must end at once where others wait for it at a barrier."""
        return not self.cooperates and math.prod(self.global_size) <= GPU_SIGNALLING_THREADS

    @property
    def info(self) -> CodeInfo:
        flags = self.facts.code_flags | CodeFlag.OVERLAPS * self.gpu.overlaps_launches | CodeFlag.SIGNALS * self.signals
        return CodeInfo(flags=flags, unwritten_arguments=self.uses.unwritten_bits, step=(self.items, 1, 1))
