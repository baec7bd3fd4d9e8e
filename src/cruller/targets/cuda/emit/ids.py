"""Works out a thread's ids and sizes from the hardware's registers and the launch's records."""

import math

from cruller.ir.builder import Builder
from cruller.ir.constants import integer, undef
from cruller.ir.intrinsics import DEVICE_SCOPE
from cruller.ir.ops import Op
from cruller.ir.types import GLOBAL, I32, I64, LOCAL, VOID, Type, pointer_type
from cruller.ir.values import Value, Variable
from cruller.kernel import inputs
from cruller.opencl.abi import GridPart, Launch, VariantFlag
from cruller.targets.cuda.gpu import MAX_GRID
from cruller.targets.cuda.state import GpuKernel

# Their fields in `Launch`.
_SIZES = {
    inputs.EnqueuedLocalSize: "local_size",
    inputs.GlobalSize: "global_size",
    inputs.GlobalOffset: "global_offset",
    inputs.GroupCount: "group_count",
}


def return_if(build: Builder, condition: Value) -> None:
    with build.if_then(condition):
        build.ret()


class Ids:
    """Making it ends the threads that have no work-item."""

    def __init__(self, kernel: GpuKernel, build: Builder, launch: Value, part: Value) -> None:
        self.kernel, self.variant, self.build, self.launch, self.part = kernel, kernel.variant, build, launch, part
        self.type = I64 if kernel.is_wide else I32
        self.threads = [self._register("tid", dimension) for dimension in range(3)]  # within the block
        self.sizes = [self._block_size(dimension) for dimension in range(3)]  # likewise
        self.groups, self.firsts = self._in_a_row() if kernel.numbers_groups else self._in_a_grid()
        if not kernel.facts.can_see_groups:
            return_if(build, build.compare("uge", self._thread(0), self._thread_count(0)))

    def field(self, name: str, type: Type, dimension: int = 0) -> Value:
        record, layout = (self.part, GridPart) if hasattr(GridPart, name) else (self.launch, Launch)
        return self.build.load(type, self.build.offset(record, getattr(layout, name).offset + 8 * dimension))

    def answer(self, query: inputs.Query, type: Type) -> Value:
        """For the thread's first item."""
        build, dimension = self.build, query.dimension
        match query:
            case inputs.GlobalId():
                value = self._global_id(dimension)
            case inputs.LocalId():
                value = self._first_item(self.threads[dimension], dimension)
            case inputs.LocalSize():
                value = build.mul(self.sizes[dimension], self.kernel.counts[dimension], "nuw")
            case inputs.GroupId():
                value = self.groups[dimension]
            case _:
                return self.field(_SIZES[query.__class__], type, dimension)
        return build.resize(value, type)

    def _register(self, name: str, dimension: int) -> Value:
        register = self.build.call_named(f"llvm.nvvm.read.ptx.sreg.{name}.{'xyz'[dimension]}", I32)
        size, local = self.variant.global_size[dimension], self.kernel.local_size[dimension]
        if name == "ctaid" and size and local and not self.kernel.numbers_groups:
            register.result_attributes = (f"range(i32 0, {min(size // local, MAX_GRID[dimension])})",)
        elif name == "tid" and (block := self.kernel.block[dimension]):
            register.result_attributes = (f"range(i32 0, {block})",)
        return self.build.resize(register, self.type)

    def _block_size(self, dimension: int) -> Value:
        known = self.kernel.block[dimension]
        return integer(self.type, known) if known else self._register("ntid", dimension)

    def _start(self, name: str, dimension: int) -> Value:
        """A field of the GridPart, which is zero where the launch cannot be cut along this dimension."""
        size = self.variant.global_size[dimension]
        fits = 0 < size <= MAX_GRID[dimension] or (dimension == 0 and self.type is I32)
        is_even = self.kernel.block[dimension] or (not self.kernel.facts.can_see_groups and dimension == 0)
        return integer(self.type, 0) if fits and is_even else self.field(name, self.type, dimension)

    def _in_a_grid(self) -> tuple[list[Value], list[Value]]:
        """The block's number, and its first thread's, along each dimension."""
        build, groups, firsts = self.build, [], []
        for dimension, size in enumerate(self.sizes):
            block = self._register("ctaid", dimension)
            groups.append(build.add(block, self._start("first_group", dimension), "nuw"))
            firsts.append(
                build.add(build.mul(block, size, "nuw", "nsw"), self._start("first_thread", dimension), "nuw")
            )
        return groups, firsts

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

    def _split(self, number: Value, sizes: list[Value]) -> list[Value]:
        build, parts = self.build, []
        for size in sizes[:2]:
            parts.append(build.binary(Op.UREM, number, size))
            number = build.binary(Op.UDIV, number, size)
        return [*parts, number]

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

    def _thread(self, dimension: int) -> Value:
        return self.build.add(self.firsts[dimension], self.threads[dimension], "nuw", "nsw")

    def _thread_count(self, dimension: int) -> Value:
        if size := self.variant.global_size[dimension]:
            return integer(self.type, size // self.kernel.counts[dimension])
        return self.field("global_size", self.type, dimension)

    def _first_item(self, thread: Value, dimension: int) -> Value:
        are_adjacent = dimension or self.kernel.schedule.adjacent
        return self.build.mul(thread, self.kernel.counts[dimension], "nuw") if are_adjacent else thread

    def _global_id(self, dimension: int) -> Value:
        build = self.build
        if self.kernel.facts.can_see_groups:
            within = self._first_item(self.threads[dimension], dimension)
            first = build.mul(self.firsts[dimension], self.kernel.counts[dimension], "nuw", "nsw")
            index = build.add(first, within, "nuw", "nsw")
        else:
            index = self._first_item(self._thread(dimension), dimension)
        if not self.variant.flags & VariantFlag.NO_OFFSET:
            index = build.add(index, self.field("global_offset", self.type, dimension), "nuw")
        return index
