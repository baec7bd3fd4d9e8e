"""Splits a work-item's function into regions, and decides how each of them runs."""

from dataclasses import dataclass, field
from math import prod

from cruller.analysis.accesses import Access
from cruller.analysis.intervals import changing_loads
from cruller.ir import intrinsics
from cruller.ir.builder import Builder
from cruller.ir.constants import FALSE, TRUE
from cruller.ir.ops import Op
from cruller.ir.values import Function
from cruller.opencl.abi import VariantFlag
from cruller.passes.areas import Areas
from cruller.passes.cache_hints import add_cache_hints, write_only_buffers
from cruller.passes.editing import advise, remove_dead_code
from cruller.passes.lock_step import remove_steps
from cruller.passes.lower_unshared import lower_unshared, mark_unshared
from cruller.passes.split_barriers import Region, Regions, find_cuts, remove_idle_saves, split_barriers
from cruller.passes.vectorize import analyse
from cruller.passes.vectorize.bundles import Tile
from cruller.passes.vectorize.moves import Moves, branches
from cruller.targets.cpu.group_function import Group
from cruller.targets.cpu.hot_regions import Versions, optimize_regions
from cruller.targets.cpu.item import Item
from cruller.targets.cpu.item_loops import run_in_tiles, run_one_by_one
from cruller.targets.cpu.plan import Body, Layout, Planner
from cruller.targets.cpu.processor import Processor
from cruller.targets.portable import TIDY, through_llvm
from cruller.targets.request import Request

_FEW = 3


@dataclass
class RegionPlan:
    """With no body at all, the region runs one item at a time."""

    function: Function
    tiled: list[Body] = field(default_factory=list)  # for whole tiles of one kind: each is tried if the last declines
    single: Body | None = None  # for what they leave
    spares_few: bool = False  # a row of very few items runs one at a time
    contends: bool = False

    @property
    def usual(self) -> Body | None:
        return self.tiled[0] if self.tiled else self.single

    def describe(self) -> str:
        if not self.usual:
            why = "they may wait for each other" if self.contends else "gathers would cost more"
            return f"single work-items, where {why}"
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


def split_item(item: Item, request: Request, areas: Areas, order: tuple[int, ...], one_by_one: bool) -> Regions:
    function, is_disjoint = item.function, bool(request.variant.flags & VariantFlag.DISJOINT)
    if not find_cuts(function, one_by_one):
        return Regions([Region(function, [1])])
    changing = changing_loads(function, request.facts.synchronises, is_disjoint)
    return split_barriers(function, areas, order, changing, one_by_one)


def plan_regions(item: Item, areas: Areas, layout: Layout, planner: Planner) -> tuple[Regions, list[RegionPlan]]:
    may_stream = planner.is_hot and planner.request.variant.flags & VariantFlag.DISJOINT and planner.processor.is_x86
    write_only = write_only_buffers(item.function) if may_stream else set()
    regions = split_item(item, planner.request, areas, layout.order, one_by_one=False)
    functions = [region.function for region in regions.regions]
    planner.share_code_among(len(functions))
    if len(functions) > 1:
        functions = through_llvm(functions, TIDY)
        for function in functions:
            remove_idle_saves(function)
            remove_dead_code(function)
    versions = optimize_regions(functions, layout, planner) if planner.is_hot else [Versions(f, f) for f in functions]
    if planner.request.facts.relies_on_lock_step:
        for function in dict.fromkeys(each for version in versions for each in (version.anywhere, version.usual)):
            remove_steps(function)
            mark_unshared(function)
    plans = []
    for region, version in zip(regions.regions, versions, strict=True):
        if region.contends and not item.has_sub_groups:
            plans.append(RegionPlan(version.anywhere, contends=True))
        elif planner.is_hot:
            plans.append(_hot_plan(version, layout, planner, write_only))
        else:
            plans.append(_plain_plan(version.anywhere, layout, not planner.fixed_width and not planner.request.width))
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
