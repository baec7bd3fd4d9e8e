"""What the passes of any GPU work on."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, TypeVar

from cruller.builtins.traits import Traits
from cruller.kernel.prepare import Kernel
from cruller.kernel.request import Machine, Request
from cruller.opencl.abi import VariantFlag
from cruller.passes import llvm
from cruller.passes.llvm import Tuning
from cruller.passes.lower.irreducible import repair_irreducible
from cruller.passes.lower.variables import expand_constant_expressions
from cruller.passes.portable import FLATTEN, LOOP_FORM
from cruller.passes.runner import Pass, Runner
from cruller.targets.gpu.schedule import ANY_BLOCK, Schedule, read_schedule
from cruller.targets.gpu.work import Work, measure_work

TRIPLE = "nvptx64-nvidia-cuda"  # by it LLVM knows that branches diverge, and that vectors gain nothing
THREADS_PER_MULTIPROCESSOR = 2048
FEW_THREADS = 1024  # on one multiprocessor: every GPU holds this many, but they cannot hide all latency
# By a schedule's `unroll`: the sizes up to which loops are unrolled wholly and partly, in LLVM's units.
_UNROLLINGS = (Tuning(300, 100), Tuning(300, 300), Tuning(1200, 1200), Tuning(1200, 3000))
# LLVM's own choice, ours for a kernel that proved hot, and ours for one whose few threads must hide latency.
_USUAL_UNROLLING, _HOT_UNROLLING, _DEEP_UNROLLING = 1, 2, 3


class GridKernel(Kernel):
    most_groups: tuple[int, ...]  # that the driver starts at once, along each dimension

    def __init__(self, request: Request, traits: Traits, multiprocessors: int, target_machine: Any) -> None:
        self.multiprocessors, self.target_machine = multiprocessors, target_machine
        self.asked, variant = read_schedule(request.schedule), request.variant
        has_few_threads = 0 < math.prod(variant.global_size) <= FEW_THREADS * multiprocessors
        usual = _HOT_UNROLLING if variant.flags & VariantFlag.HOT else _USUAL_UNROLLING
        own = _DEEP_UNROLLING if has_few_threads else usual
        unroll = own if self.asked.unroll is None else self.asked.unroll
        super().__init__(request, traits, _UNROLLINGS[unroll], TRIPLE, str(target_machine.target_data))
        self.schedule = Schedule(1, 1, 1, 0, 0, unroll, ANY_BLOCK)
        self.most_counts: tuple[int, ...] = (1, 1, 1)  # of the items that a thread could run

    def relax_exchanges(self) -> None:
        """Unless they may be a lock's. A fence costs much on a GPU."""
        self.traits = self.traits._replace(orders_exchanges=self.sharing.may_lock)

    def flatten(self) -> None:
        self.run_llvm(FLATTEN)

    def run_llvm(self, steps: Sequence[str]) -> None:
        text = llvm.optimized_text(str(self.module), self.target_machine, steps, self.tuning)
        (self.function,) = llvm.reread([self.function], text)

    def run_llvm_to_loops(self, steps: Sequence[str], loop_form: Sequence[str] = LOOP_FORM) -> None:
        """Then each cycle is a loop, and each address that a constant works out is an instruction."""
        self.run_llvm([*steps, *loop_form])
        while repair_irreducible(self.function):
            self.run_llvm(["sroa", *loop_form])
        expand_constant_expressions(self.function)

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


_Kernel = TypeVar("_Kernel", bound=GridKernel)


def lower_on_grid(
    make: Callable[[Request, Machine], _Kernel],
    pipeline: Sequence[Pass[_Kernel]],
    request: Request,
    machine: Machine,
    runner: Runner,
) -> _Kernel:
    with runner.timing("parse"):
        kernel = make(request, machine)
    runner.run(pipeline, kernel)
    if not kernel.schedule.keeps(kernel.asked):
        kernel.objections.append(f"its parts contradict each other or a skipped pass, and give '{kernel.schedule}'")
    return kernel
