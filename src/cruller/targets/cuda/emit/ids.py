"""Reads a thread's ids from the hardware's registers."""

import math

from cruller.ir.builder import Builder
from cruller.ir.constants import integer, undef
from cruller.ir.intrinsics import DEVICE_SCOPE
from cruller.ir.types import GLOBAL, I32, LOCAL, VOID, Type, pointer_type
from cruller.ir.values import Instruction, Value, Variable
from cruller.opencl.abi import GridPart, Launch
from cruller.targets.cuda.state import GpuKernel
from cruller.targets.gpu.ids import GridIds, return_if


def _register(build: Builder, name: str, dimension: int) -> Instruction:
    return build.call_named(f"llvm.nvvm.read.ptx.sreg.{name}.{'xyz'[dimension]}", I32)


class Ids(GridIds):
    """Making it ends the threads that have no work-item."""

    def __init__(self, kernel: GpuKernel, build: Builder, launch: Value, part: Value) -> None:
        super().__init__(kernel, build)
        self.launch, self.part = launch, part
        self.threads = [self._bounded_thread(_register(build, "tid", at), at) for at in range(3)]
        self.sizes = [self._block_size(dimension) for dimension in range(3)]
        if kernel.numbers_groups:
            self.groups, self.firsts = self._in_a_row()
        else:
            blocks = [self._bounded_block(_register(build, "ctaid", at), at) for at in range(3)]
            self.groups, self.firsts = self._in_a_grid(blocks)
        if not kernel.facts.can_see_groups:
            return_if(build, build.compare("uge", self._thread(0), self._thread_count(0)))

    def field(self, name: str, type: Type, dimension: int = 0) -> Value:
        record, layout = (self.part, GridPart) if hasattr(GridPart, name) else (self.launch, Launch)
        return self.build.load(type, self.build.offset(record, getattr(layout, name).offset + 8 * dimension))

    def _block_size(self, dimension: int) -> Value:
        known = self.kernel.block[dimension]
        return (
            integer(self.type, known)
            if known
            else self.build.resize(_register(self.build, "ntid", dimension), self.type)
        )

    def _in_a_row(self) -> tuple[list[Value], list[Value]]:
        """The same under CodeFlag.NUMBERS_GROUPS."""
        build = self.build
        x, y, z = self.threads
        thread = build.add(x, build.mul(self.sizes[0], build.add(y, build.mul(self.sizes[1], z))))
        number = build.add(build.resize(self._block_number(thread), self.type), self.field("first_group", self.type))
        groups = self._split(number, [self.field("group_count", self.type, dimension) for dimension in range(3)])
        firsts = [build.mul(group, size, "nuw") for group, size in zip(groups, self.sizes, strict=True)]
        if not math.prod(self.kernel.block):  # a last group may be smaller, and then has the first of the threads
            left = [build.sub(self.field("global_size", self.type, at), first) for at, first in enumerate(firsts)]
            self.sizes = [build.intrinsic("umin", size, most) for size, most in zip(self.sizes, left, strict=True)]
            self.threads = self._split(thread, self.sizes)
            return_if(build, build.compare("uge", self.threads[2], self.sizes[2]))
        return groups, firsts

    def _block_number(self, thread: Value) -> Value:
        """CUDA promises no order among blocks, so each takes the next number as it starts."""
        build, counter = self.build, self.field("next_group", pointer_type(GLOBAL))
        build.module.add(slot := Variable("cruller_block_number", I32, undef(I32), LOCAL))
        slot.alignment = I32.size
        with build.if_then(build.is_zero(thread)):
            build.store(build.call_named("llvm.nvvm.read.ptx.sreg.ctaid.x", I32), slot)
            with build.if_then(build.not_(build.is_zero(counter))):
                last = build.sub(build.call_named("llvm.nvvm.read.ptx.sreg.nctaid.x", I32), 1)
                build.store(build.atomic("uinc_wrap", counter, last, f"{DEVICE_SCOPE} monotonic"), slot)
        build.call_named("llvm.nvvm.barrier.cta.sync.aligned.all", VOID, integer(I32, 0))
        return build.load(I32, slot)
