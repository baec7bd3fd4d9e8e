"""Splits a work-item's function into regions, and decides how each of them runs."""

from dataclasses import dataclass, field
from math import prod

from cruller.analysis.accesses import Access
from cruller.ir import intrinsics
from cruller.ir.builder import Builder
from cruller.ir.constants import FALSE, TRUE
from cruller.ir.ops import Op
from cruller.ir.values import Function
from cruller.opencl.abi import VariantFlag
from cruller.passes.areas import Areas
from cruller.passes.cache_hints import add_cache_hints, write_only_buffers
from cruller.passes.editing import advise, remove_dead_code
from cruller.passes.lower_unshared import lower_unshared
from cruller.passes.split_barriers import Regions, remove_idle_saves, split_barriers
from cruller.passes.vectorize import analyse
from cruller.passes.vectorize.bundles import Tile
from cruller.passes.vectorize.moves import Moves, branches
from cruller.targets.cpu.group_function import Group
from cruller.targets.cpu.hot_regions import Versions, optimize_regions
from cruller.targets.cpu.item import TIDY, Item, through_llvm
from cruller.targets.cpu.item_loops import run_in_tiles, run_one_by_one
from cruller.targets.cpu.plan import Body, Layout, Planner
from cruller.targets.cpu.processor import Processor

_FEW = 3


@dataclass
class RegionPlan:
    """With no body at all, the region runs one item at a time."""

    function: Function
    tiled: list[Body] = field(default_factory=list)  # for whole tiles of one kind: each is tried if the last declines
    single: Body | None = None  # for what they leave
    spares_few: bool = False  # a row of very few items runs one at a time

    @property
    def usual(self) -> Body | None:
        return self.tiled[0] if self.tiled else self.single

    def describe(self) -> str:
        if not self.usual:
            return "single work-items, where gathers would cost more"
        _, columns, rows = self.usual.tile
        return f"tiles of {columns} by {rows} vectors" if columns * rows > 1 else "single vectors"

    def run(self, build: Builder, group: Group, processor: Processor) -> None:
        sizes = processor.least_masked_bytes, processor.least_scattered_bytes
        moves = Moves(build, *sizes, masks_are_slow=not processor.has_avx512)
        choice = build.compare("ugt", group.sizes[0], _FEW) if self.spares_few else TRUE if self.usual else FALSE
        for in_vectors in branches(build, choice):
            run_in_tiles(moves, group, self.tiled, self.single) if in_vectors else self._run_singly(build, group)

    def _run_singly(self, build: Builder, group: Group) -> None:
        lower_unshared(self.function)
        for call in self.function.instructions(Op.CALL):
            if call.callee_name == intrinsics.ALL_ITEMS:
                call.replace_with(call.operands[0])
        run_one_by_one(build, group, self.function)


def plan_regions(item: Item, areas: Areas, layout: Layout, planner: Planner) -> tuple[Regions, list[RegionPlan]]:
    may_stream = planner.is_hot and planner.request.variant.flags & VariantFlag.DISJOINT and planner.processor.is_x86
    write_only = write_only_buffers(item.function) if may_stream else set()
    regions = split_barriers(item.function, areas, layout.order, sub_groups_too=False)
    functions = [region.function for region in regions.regions]
    planner.share_code_among(len(functions))
    if len(functions) > 1:
        functions = through_llvm(functions, TIDY)
        for function in functions:
            remove_idle_saves(function)
            remove_dead_code(function)
    if planner.is_hot:
        plans = [_hot_plan(each, layout, planner, write_only) for each in optimize_regions(functions, layout, planner)]
    else:
        plans = [
            _plain_plan(each, layout, may_run_singly=not item.has_sub_groups and not planner.request.width)
            for each in functions
        ]
    for region, plan in zip(regions.regions, plans, strict=True):
        region.function = plan.function
    return regions, plans


def _body(function: Function, tile: Tile, layout: Layout) -> Body:
    return Body(tile, analyse(function, layout.order, tile, layout.sizes[0]))


def _plain_plan(function: Function, layout: Layout, may_run_singly: bool) -> RegionPlan:
    body = _body(function, Tile(layout.width), layout)
    if layout.sizes[0] and layout.sizes[0] % layout.width == 0:
        return RegionPlan(function, [body])
    # Kernels written for CPUs give each core one item with a long loop, and a gather costs as much for one lane.
    loops = body.accesses.shapes.structure.loops
    repeated = (each for each in function.instructions(Op.LOAD, Op.STORE) if loops.depth(each.block))
    gathers = any(body.accesses.kind(each) is Access.GATHERED for each in repeated)
    return RegionPlan(function, [], body, spares_few=may_run_singly and gathers)


def _hot_plan(region: Versions, layout: Layout, planner: Planner, write_only: set[str]) -> RegionPlan:
    tile = planner.choose_tile(region.usual, layout, region.periods if region.declines else None)
    if not tile:
        # Where each item's data tell when a loop ends, unrolling adds a second branch that cannot be predicted.
        for loop in _body(region.anywhere, Tile(layout.width), layout).accesses.shapes.divergent_loops:
            advise(loop, '!"llvm.loop.unroll.runtime.disable"')
        return RegionPlan(region.anywhere)
    (across, down, _), d = layout.sizes, layout.order[0]
    onwards = {f"global_id.{d}": across or tile.span, f"group_id.{d}": 1}
    items = prod(planner.request.variant.global_size)
    add_cache_hints(_body(region.usual, tile, layout).accesses, items, write_only, onwards)
    tiled = [_body(region.usual, tile, layout)]
    # At the edges, loops still gain from a tile.
    if region.declines and tile != Tile(tile.width) and any(tiled[0].accesses.shapes.structure.loops):
        tiled.append(_body(region.anywhere, tile, layout))
    covers = across and across % tile.span == 0 and down % tile.rows == 0 and len(tiled) > region.declines
    return RegionPlan(region.anywhere, tiled, None if covers else _body(region.anywhere, Tile(tile.width), layout))
