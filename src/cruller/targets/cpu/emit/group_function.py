"""Builds the function that runs a range of groups: for each its regions in turn, and for each region its items."""

from collections.abc import Callable, Sequence
from functools import reduce

from cruller.ir.builder import Builder
from cruller.ir.constants import FALSE, integer
from cruller.ir.ops import Op
from cruller.ir.types import I32, I64, POINTER, VOID, Type
from cruller.ir.values import Block, Function, Instruction, Value
from cruller.kernel.inputs import (
    EndItem,
    EnqueuedLocalSize,
    FirstId,
    FirstItem,
    GlobalId,
    GlobalOffset,
    GroupCount,
    GroupId,
    Input,
    Kept,
    KeptSlot,
    LocalId,
    LocalSize,
    Outcome,
    Position,
    input_of,
)
from cruller.opencl.abi import ENTRY_SYMBOL
from cruller.passes.barriers.split import Region
from cruller.passes.barriers.turns import LAP, NO_REGION
from cruller.targets.cpu.emit.launch_values import LaunchValues, converted
from cruller.targets.cpu.state import CpuKernel

_PARAMETERS = (POINTER, POINTER, I64, I64)


class Group:
    """What the items of the current group share."""

    def __init__(self, build: Builder, launch: LaunchValues, ids: Sequence[Value]) -> None:
        kernel = launch.kernel
        self.launch, self.order = launch, kernel.layout.order
        self.values: dict[Input, Value] = {}
        for d, own in enumerate(ids):
            size = launch.get(EnqueuedLocalSize(d))
            start, total = build.mul(own, size), kernel.global_size[d]
            if total != 1 and not kernel.keeps_groups:
                start = build.add(start, launch.get(FirstItem(d)))
            if total == 1:
                size = integer(I64, 1)
            elif not kernel.local_size[d]:
                size = build.intrinsic("umin", size, build.sub(launch.get(EndItem(d)), start))
            self.values[GroupId(d)], self.values[LocalSize(d)] = own, size
            self.values[FirstId(d)] = build.add(start, launch.get(GlobalOffset(d)))
        self.sizes = [self.values[LocalSize(d)] for d in self.order]  # from the lanes' dimension outwards
        if kernel.layout.is_flat:
            self.sizes = [reduce(build.mul, self.sizes), integer(I64, 1), integer(I64, 1)]

    def get(self, build: Builder, input: Input, type: Type) -> Value:
        return converted(build, self.values[input], type) if input in self.values else self.launch.get(input, type)

    def arguments(
        self, build: Builder, region: Function, ids: Sequence[Value], done: Value | None = None
    ) -> list[Value | None]:
        """For the item with these local ids, in the order of `sizes`. An argument that is not used is None."""
        own: dict[Input, Value] = {Outcome.DONE: done} if done else {}
        for d, local in zip(self.order, ids, strict=True):
            own[LocalId(d)] = local
            own[GlobalId(d)] = build.add(self.values[FirstId(d)], local)
        own[Position.ROW] = build.add(build.mul(ids[2], self.sizes[1]), ids[1])
        own[Position.ITEM] = build.add(build.mul(own[Position.ROW], self.sizes[0]), ids[0])
        own[Position.IN_TILE] = integer(I32, 0)

        def value_of(input: Input, type: Type) -> Value:
            return converted(build, own[input], type) if input in own else self.get(build, input, type)

        return [value_of(input_of(each), each.type) if each.users else None for each in region.arguments]


RunItems = Callable[[Builder, Group, int], None]  # builds the loops over the items of the region with that number


def build_entry(kernel: CpuKernel, run_items: RunItems) -> Function:
    """Gives the function that does the work. It bears the kernel's name, for profilers and debuggers."""
    module, tables = kernel.module, kernel.tables
    function = module.declare(module.unused_name(f"kernel.{kernel.signature.name}"), VOID, _PARAMETERS)
    function.linkage, function.attributes = "internal", ["noinline", "nounwind"]
    entry = Builder(function.add_block())
    build = Builder(function.add_block())
    launch = LaunchValues(Builder.before(entry.branch(build.block)), kernel)
    first, end = function.arguments[2:]
    counters = _first_ids(launch, first)
    for table in tables:
        table.clear(build, launch.get(table.area, POINTER))
    with build.loop(first, end):
        ids = [build.load(I64, slot) if slot else integer(I64, 0) for slot in counters]
        _run_regions(build, Group(build, launch, ids), kernel, run_items)
        _advance(build, launch, counters, ids)
    for table in tables:
        table.apply(build, launch.get(table.area, POINTER), launch.get(table.buffer, POINTER))
    build.ret()

    wrapper = module.declare(ENTRY_SYMBOL, VOID, _PARAMETERS)
    wrapper.attributes = ["nounwind"]
    build = Builder(wrapper.add_block())
    build.call(function, *wrapper.arguments)
    build.ret()
    return function


def _first_ids(launch: LaunchValues, number: Value) -> list[Instruction | None]:
    """A counter for each dimension in which there may be several groups."""
    build, counters = launch.build, list[Instruction | None]()
    for dimension in range(3):
        count = launch.get(GroupCount(dimension))
        counters.append(slot := None if count is integer(I64, 1) else build.alloca(I64))
        if slot:
            build.store(build.binary(Op.UREM, number, count) if dimension < 2 else number, slot)
            number = build.binary(Op.UDIV, number, count)
    return counters


def _advance(build: Builder, launch: LaunchValues, counters: list[Instruction | None], ids: Sequence[Value]) -> None:
    carry: Value = integer(I64, 1)
    for dimension, slot in enumerate(counters):
        if slot:
            following = build.add(ids[dimension], carry)
            wraps = build.compare("eq", following, launch.get(GroupCount(dimension)))
            build.store(build.select(wraps, 0, following), slot)
            carry = build.resize(wraps, I64)


def _run_regions(build: Builder, group: Group, kernel: CpuKernel, run_items: RunItems) -> None:
    regions = kernel.regions
    blocks = [build.function.add_block() for _ in range(len(regions.regions) + 1)]
    slots = {kept: build.alloca(type) for kept, type in regions.kept.items()}
    group.values |= {KeptSlot(kept.number): slot for kept, slot in slots.items()}
    following = group.values[Outcome.NEXT] = build.alloca(I32)
    build.branch(blocks[0])
    dispatch = Builder(build.function.add_block())
    dispatch.switch(dispatch.and_(dispatch.load(I32, following), LAP - 1), blocks[-1], list(enumerate(blocks))[1:-1])
    for number, region in enumerate(regions.regions):
        build.move_to(blocks[number])
        for argument in kernel.plans[number].anywhere.arguments:
            if isinstance(argument.input, Kept):
                group.values[argument.input] = build.load(argument.type, slots[argument.input])
        build.store(integer(I32, NO_REGION), following)
        run_items(build, group, number)
        _copy_rows(build, group, region)
        if regions.items_may_part:
            build.branch(dispatch.block)
        else:
            _branch(build, following, [(each, blocks[each]) for each in region.successors] or [(0, blocks[-1])])
    build.move_to(blocks[-1])


def _branch(build: Builder, following: Value, cases: list[tuple[int, Block]]) -> None:
    if len(cases) == 1:
        build.branch(cases[0][1])
    else:
        build.switch(build.load(I32, following), cases[0][1], cases[1:])


def _copy_rows(build: Builder, group: Group, region: Region) -> None:
    for target, source, size in region.row_copies:
        pointers = [group.get(build, area, POINTER) for area in (target, source)]
        count = build.mul(build.mul(group.sizes[1], group.sizes[2]), size)
        build.call_named("llvm.memcpy.p0.p0.i64", VOID, *pointers, count, FALSE)
