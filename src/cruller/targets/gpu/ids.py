"""Works out a thread's ids and sizes from what the hardware tells it and from the launch's records."""

from abc import ABC, abstractmethod

from cruller.ir.builder import Builder
from cruller.ir.constants import integer
from cruller.ir.ops import Op
from cruller.ir.types import I32, I64, Type
from cruller.ir.values import Instruction, Value
from cruller.kernel import inputs
from cruller.opencl.abi import NARROW_LIMIT, VariantFlag
from cruller.targets.gpu.state import GridKernel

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


class GridIds(ABC):
    # Along each dimension:
    threads: list[Value]  # within the block
    sizes: list[Value]  # of the block
    groups: list[Value]  # the block's number
    firsts: list[Value]  # that of its first thread

    def __init__(self, kernel: GridKernel, build: Builder) -> None:
        self.kernel, self.variant, self.build = kernel, kernel.variant, build
        self.type = I64 if kernel.is_wide else I32

    @abstractmethod
    def field(self, name: str, type: Type, dimension: int = 0) -> Value:
        """Of the `Launch` or the `GridPart`."""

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

    def _bounded_thread(self, register: Instruction, dimension: int) -> Value:
        if block := self.kernel.block[dimension]:
            register.result_attributes = (f"range(i32 0, {block})",)
        return self.build.resize(register, self.type)

    def _bounded_block(self, register: Instruction, dimension: int) -> Value:
        size, local = self.variant.global_size[dimension], self.kernel.local_size[dimension]
        if size and local:
            register.result_attributes = (f"range(i32 0, {min(size // local, self.kernel.most_groups[dimension])})",)
        return self.build.resize(register, self.type)

    def _start(self, name: str, dimension: int) -> Value:
        """A field of the GridPart, which is zero where the launch cannot be cut along this dimension."""
        size = self.variant.global_size[dimension]
        most = self.kernel.most_groups[dimension]
        fits = 0 < size <= most or (self.type is I32 and most >= NARROW_LIMIT)
        is_even = self.kernel.block[dimension] or (not self.kernel.facts.can_see_groups and dimension == 0)
        return integer(self.type, 0) if fits and is_even else self.field(name, self.type, dimension)

    def _in_a_grid(self, blocks: list[Value]) -> tuple[list[Value], list[Value]]:
        """The block's number, and its first thread's, along each dimension."""
        build, groups, firsts = self.build, [], []
        for dimension, (block, size) in enumerate(zip(blocks, self.sizes, strict=True)):
            groups.append(build.add(block, self._start("first_group", dimension), "nuw"))
            firsts.append(
                build.add(build.mul(block, size, "nuw", "nsw"), self._start("first_thread", dimension), "nuw")
            )
        return groups, firsts

    def _split(self, number: Value, sizes: list[Value]) -> list[Value]:
        build, parts = self.build, []
        for size in sizes[:2]:
            parts.append(build.binary(Op.UREM, number, size))
            number = build.binary(Op.UDIV, number, size)
        return [*parts, number]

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
