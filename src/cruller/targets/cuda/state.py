"""What the GPU's passes work on."""

import math
from collections.abc import Sequence
from functools import cached_property

from cruller.builtins.traits import Traits
from cruller.kernel.prepare import Kernel
from cruller.kernel.request import Machine, Request
from cruller.opencl.abi import (
    GPU_GROUPLESS_THREADS,
    GPU_SIGNALLING_THREADS,
    WARP_SIZE,
    CodeFlag,
    CodeInfo,
    VariantFlag,
)
from cruller.passes import llvm
from cruller.passes.llvm import Tuning
from cruller.passes.portable import FLATTEN
from cruller.targets.cuda.gpu import FEW_THREADS, TRIPLE, Gpu
from cruller.targets.cuda.schedule.schedule import ANY_BLOCK, Schedule, read_schedule
from cruller.targets.cuda.schedule.work import Work, measure_work

_ESTIMATE_BITS = 22
# By a schedule's `unroll`: the sizes up to which loops are unrolled wholly and partly, in LLVM's units.
_UNROLLINGS = (Tuning(300, 100), Tuning(300, 300), Tuning(1200, 1200), Tuning(1200, 3000))
# LLVM's own choice, ours for a kernel that proved hot, and ours for one whose few threads must hide latency.
_USUAL_UNROLLING, _HOT_UNROLLING, _DEEP_UNROLLING = 1, 2, 3


class GpuKernel(Kernel):
    cooperates: bool  # its optimised code still has barriers or sub-groups

    def __init__(self, request: Request, machine: Machine) -> None:
        self.machine = machine
        self.gpu, variant = Gpu.of(machine, request.signature), request.variant
        is_wide = bool(variant.flags & VariantFlag.WIDE)
        traits = Traits(True, True, _ESTIMATE_BITS, WARP_SIZE, request.relaxed_math, is_wide)
        self.asked = read_schedule(request.schedule)
        has_few_threads = 0 < math.prod(variant.global_size) <= FEW_THREADS * self.gpu.multiprocessors
        usual = _HOT_UNROLLING if variant.flags & VariantFlag.HOT else _USUAL_UNROLLING
        own = _DEEP_UNROLLING if has_few_threads else usual
        unroll = own if self.asked.unroll is None else self.asked.unroll
        super().__init__(request, traits, _UNROLLINGS[unroll], TRIPLE, str(self.gpu.target_machine.target_data))
        self.schedule = Schedule(1, 1, 1, 0, 0, unroll, ANY_BLOCK)
        self.most_counts: tuple[int, ...] = (1, 1, 1)  # of the items that a thread could run

    def flatten(self) -> None:
        self.run_llvm(FLATTEN)

    def run_llvm(self, steps: Sequence[str]) -> None:
        text = llvm.optimized_text(str(self.module), self.gpu.target_machine, steps, self.tuning)
        (self.function,) = llvm.reread([self.function], text)

    @cached_property
    def work(self) -> Work:
        """Of one item, so it must first be asked for before a thread gets several."""
        return measure_work(self.function)

    @property
    def counts(self) -> tuple[int, ...]:
        """Of the items that a thread runs."""
        return tuple(count or 1 for count in self.schedule.counts)

    @property
    def block(self) -> tuple[int, ...]:
        """The threads of a block, or zeros where they are not known."""
        if not self.facts.can_see_groups:
            return self.schedule.block_shape
        return tuple(size // count for size, count in zip(self.local_size, self.counts, strict=True))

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
