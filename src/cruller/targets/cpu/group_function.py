"""Builds the function that runs a range of groups: for each its regions in turn, and for each region its items."""

from collections.abc import Callable, Sequence
from functools import reduce

from cruller.ir.builder import Builder
from cruller.ir.constants import FALSE, integer
from cruller.ir.ops import Op
from cruller.ir.types import I32, I64, POINTER, VOID, Type
from cruller.ir.values import Block, Function, Instruction, Value
from cruller.opencl.abi import ENTRY_SYMBOL
from cruller.passes.areas import Areas
from cruller.passes.defer_atomics import Table
from cruller.passes.split_barriers import Region, Regions
from cruller.passes.turns import LAP, NEXT, NO_REGION
from cruller.targets.cpu.launch_values import LaunchValues, converted
from cruller.targets.cpu.plan import Layout
from cruller.targets.request import Request

_PARAMETERS = (POINTER, POINTER, I64, I64)


class Group:
    """What the items of the current group share."""

    def __init__(self, build: Builder, launch: LaunchValues, ids: Sequence[Value], layout: Layout) -> None:
        self.launch, self.order = launch, layout.order
        self.values: dict[str, Value] = {}
        for d, own in enumerate(ids):
            size = launch.get(f"enqueued_local_size.{d}")
            start, total = build.mul(own, size), launch.request.variant.global_size[d]
            if total == 1:
                size = integer(I64, 1)
            elif not launch.local_size[d]:
                size = build.intrinsic("umin", size, build.sub(launch.get(f"global_size.{d}"), start))
            self.values[f"group_id.{d}"], self.values[f"local_size.{d}"] = own, size
            self.values[f"first_id.{d}"] = build.add(start, launch.get(f"global_offset.{d}"))
        self.sizes = [self.values[f"local_size.{d}"] for d in self.order]  # from the lanes' dimension outwards
        if layout.is_flat:
            self.sizes = [reduce(build.mul, self.sizes), integer(I64, 1), integer(I64, 1)]

    def get(self, build: Builder, name: str, type: Type) -> Value:
        return converted(build, self.values[name], type) if name in self.values else self.launch.get(name, type)

    def arguments(self, build: Builder, region: Function, ids: Sequence[Value], **extra: Value) -> list[Value | None]:
        """For the item with these local ids, in the order of `sizes`. An argument that is not used is None."""
        own = dict(extra)
        for d, local in zip(self.order, ids, strict=True):
            own[f"local_id.{d}"] = local
            own[f"global_id.{d}"] = build.add(self.values[f"first_id.{d}"], local)
        own["row"] = build.add(build.mul(ids[2], self.sizes[1]), ids[1])
        own["item"] = build.add(build.mul(own["row"], self.sizes[0]), ids[0])
        own["tile_item"] = integer(I32, 0)
        return [
            (converted(build, own[a.name], a.type) if a.name in own else self.get(build, a.name, a.type))
            if a.users
            else None
            for a in region.arguments
        ]


RunItems = Callable[[Builder, Group, int], None]  # builds the loops over the items of the region with that number


def build_entry(
    regions: Regions,
    run_items: RunItems,
    request: Request,
    local_size: tuple[int, ...],
    layout: Layout,
    areas: Areas,
    tables: Sequence[Table],
) -> Function:
    """Gives the function that does the work. It bears the kernel's name, for profilers and debuggers."""
    module = regions.regions[0].function.module
    function = module.declare(module.unused_name(f"kernel.{request.signature.name}"), VOID, _PARAMETERS)
    function.linkage, function.attributes = "internal", ["noinline", "nounwind", "uwtable"]
    entry = Builder(function.add_block())
    build = Builder(function.add_block())
    launch = LaunchValues(Builder.before(entry.branch(build.block)), request, local_size, areas)
    first, end = function.arguments[2:]
    counters = _first_ids(launch, first)
    for table in tables:
        table.clear(build, launch.get(table.area.name, POINTER))
    with build.loop(first, end):
        ids = [build.load(I64, slot) if slot else integer(I64, 0) for slot in counters]
        _run_regions(build, Group(build, launch, ids, layout), regions, run_items)
        _advance(build, launch, counters, ids)
    for table in tables:
        table.apply(build, launch.get(table.area.name, POINTER), launch.get(table.argument, POINTER))
    build.ret()

    wrapper = module.declare(ENTRY_SYMBOL, VOID, _PARAMETERS)
    wrapper.attributes = ["nounwind", "uwtable"]
    build = Builder(wrapper.add_block())
    build.call(function, *wrapper.arguments)
    build.ret()
    return function


def _first_ids(launch: LaunchValues, number: Value) -> list[Instruction | None]:
    """A counter for each dimension in which there may be several groups."""
    build, counters = launch.build, list[Instruction | None]()
    for dimension in range(3):
        count = launch.get(f"group_count.{dimension}")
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
            wraps = build.compare("eq", following, launch.get(f"group_count.{dimension}"))
            build.store(build.select(wraps, 0, following), slot)
            carry = build.resize(wraps, I64)


def _run_regions(build: Builder, group: Group, regions: Regions, run_items: RunItems) -> None:
    blocks = [build.function.add_block() for _ in range(len(regions.regions) + 1)]
    slots = {name: build.alloca(type) for name, type in regions.kept.items()}
    group.values |= {f"keep.{name}": slot for name, slot in slots.items()}
    following = group.values[NEXT] = build.alloca(I32)
    build.branch(blocks[0])
    dispatch = Builder(build.function.add_block())
    dispatch.switch(dispatch.and_(dispatch.load(I32, following), LAP - 1), blocks[-1], list(enumerate(blocks))[1:-1])
    for number, region in enumerate(regions.regions):
        build.move_to(blocks[number])
        for argument in region.function.arguments:
            if argument.name.startswith("kept."):
                group.values[argument.name] = build.load(argument.type, slots[argument.name.removeprefix("kept.")])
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
        pointers = [group.get(build, area.name, POINTER) for area in (target, source)]
        count = build.mul(build.mul(group.sizes[1], group.sizes[2]), size)
        build.call_named("llvm.memcpy.p0.p0.i64", VOID, *pointers, count, FALSE)
