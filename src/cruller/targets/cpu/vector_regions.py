"""Prepares a work-item's function for vectors, and decides how each of its regions runs."""

from dataclasses import dataclass
from math import prod

from cruller.ir import intrinsics
from cruller.ir.builder import Builder
from cruller.ir.ops import Op
from cruller.ir.types import LOCAL, pointer_type
from cruller.ir.values import Argument, Function, Value, Variable
from cruller.opencl.abi import VariantFlag
from cruller.passes.areas import Areas
from cruller.passes.cache_hints import add_cache_hints, write_only_buffers
from cruller.passes.common_subexpressions import share_subexpressions
from cruller.passes.editing import calls_of, remove_dead_code
from cruller.passes.lower_idioms import lower_idioms
from cruller.passes.lower_memory_intrinsics import lower_memory_intrinsics
from cruller.passes.lower_odd_accesses import lower_odd_accesses
from cruller.passes.lower_unshared import lower_unshared
from cruller.passes.merge_accesses import mark_for_unrolling, merge_accesses
from cruller.passes.narrow_addresses import narrow_addresses
from cruller.passes.peel_in_step import peel_in_step
from cruller.passes.private_memory import Copies, place_private_memory
from cruller.passes.scalarize import scalarize
from cruller.passes.speculate import speculate
from cruller.passes.split_barriers import Regions, split_barriers
from cruller.passes.vectorize import analyse
from cruller.passes.vectorize.bundles import Tile
from cruller.passes.vectorize.moves import Moves
from cruller.targets.cpu.group_function import Group
from cruller.targets.cpu.item import TIDY, Item, through_llvm
from cruller.targets.cpu.item_loops import run_in_tiles, run_one_by_one
from cruller.targets.cpu.launch_values import known_pitch
from cruller.targets.cpu.plan import Body, Layout, Planner
from cruller.targets.cpu.processor import Processor


@dataclass
class RegionPlan:
    """With neither body, the region runs one item at a time."""

    function: Function
    tiled: Body | None = None
    single: Body | None = None

    def describe(self) -> str:
        if self.tiled:
            return f"tiles of {self.tiled.tile.columns} by {self.tiled.tile.rows} vectors"
        return "single vectors" if self.single else "single work-items, where gathers would cost more"

    def run(self, build: Builder, group: Group, width: int, processor: Processor) -> None:
        if self.tiled or self.single:
            moves = Moves(
                build, processor.least_masked_bytes, processor.least_scattered_bytes, not processor.has_avx512
            )
            run_in_tiles(moves, group, width, self.tiled, self.single)
        else:
            lower_unshared(self.function)
            run_one_by_one(build, group, self.function)


def make_scalar(item: Item, areas: Areas, planner: Planner) -> None:
    """Leaves only scalars, with 32-bit offsets where they suffice, and nothing on the stack."""
    function = item.function
    lower_memory_intrinsics(function)
    lower_odd_accesses(function)
    lower_idioms(function)
    if calls_of(function.module, intrinsics.BARRIER):
        copies = Copies(known_pitch(item.local_size), "item")
    else:
        copies = Copies(planner.items_with_arrays, "tile_item")
        if any(function.instructions(Op.ALLOCA)):
            planner.most_items = copies.count
    place_private_memory(function, areas, copies, interleave=True)
    scalarize(function)
    _narrow(function, planner.request.variant.flags)


def _narrow(function: Function, flags: int) -> None:
    def is_small(root: Value) -> bool:
        if isinstance(root, Argument) and root.name.startswith(("argument.", "variable.")):
            return not flags & VariantFlag.WIDE or root.type is pointer_type(LOCAL)
        return isinstance(root, Variable) or (isinstance(root, Argument) and root.name.startswith(("area.", "local.")))

    narrow_addresses(function, is_small)
    remove_dead_code(function)
    if flags & VariantFlag.HOT:
        share_subexpressions(function)


def _unrolled(functions: list[Function], layout: Layout, flags: int) -> list[Function]:
    if any([mark_for_unrolling(analyse(each, layout.order, Tile(layout.width))) for each in functions]):
        functions = through_llvm(functions, ["loop_unroll", *TIDY])
        for function in functions:
            _narrow(function, flags)
    return functions


def _merge(function: Function, layout: Layout, flags: int) -> None:
    def may_overlap(first: Value, second: Value) -> bool:
        names = [each.name for each in (first, second) if isinstance(each, Argument)]
        if first is second or len(names) < 2:
            return True
        return not flags & VariantFlag.DISJOINT and not any(name.startswith(("area.", "local.")) for name in names)

    if merge_accesses(function, analyse(function, layout.order, Tile(layout.width)), may_overlap):
        remove_dead_code(function)


def plan_regions(item: Item, areas: Areas, layout: Layout, planner: Planner) -> tuple[Regions, list[RegionPlan]]:
    flags = planner.request.variant.flags
    may_stream = planner.is_hot and flags & VariantFlag.DISJOINT and planner.processor.is_x86
    write_only = write_only_buffers(item.function) if may_stream else set()
    regions = split_barriers(item.function, areas, layout.order, sub_groups_too=False)
    functions = [region.function for region in regions.regions]
    planner.share_code_among(len(functions))
    if len(functions) > 1:
        functions = through_llvm(functions, TIDY)
    usual, periods = functions, [dict[int, int]() for _ in functions]
    if planner.is_hot:
        usual = functions = _unrolled(functions, layout, flags)
        guesses = [speculate(each, planner.request.variant.global_size, item.local_size) for each in functions]
        if any(guesses):
            periods = [guess.periods if guess else {} for guess in guesses]
            usual = [guess.function if guess else function for guess, function in zip(guesses, functions, strict=True)]
            functions, usual = _tidied(functions, usual)
            for function in (each for each in usual if each not in functions):
                _narrow(function, flags)
        if any([peel_in_step(each, analyse(each, layout.order, Tile(layout.width)).shapes) for each in usual]):
            functions, usual = _tidied(functions, usual)
        for function in dict.fromkeys([*functions, *usual]):
            _merge(function, layout, flags)
    for region, function in zip(regions.regions, functions, strict=True):
        region.function = function
    return regions, [_plan(*each, layout, planner, write_only) for each in zip(functions, usual, periods, strict=True)]


def _tidied(first: list[Function], second: list[Function]) -> tuple[list[Function], list[Function]]:
    both = through_llvm([*first, *second], TIDY)
    return both[: len(first)], both[len(first) :]


def _plan(
    function: Function, usual: Function, periods: dict[int, int], layout: Layout, planner: Planner, write_only: set[str]
) -> RegionPlan:
    one = Tile(layout.width)
    if not planner.is_hot:
        is_whole = layout.sizes[0] and layout.sizes[0] % layout.width == 0
        body = Body(one, analyse(function, layout.order, one))
        return RegionPlan(function, body, None) if is_whole else RegionPlan(function, None, body)
    tiled = planner.choose_tile(usual, layout, None if usual is function else periods)
    if not tiled:
        return RegionPlan(function)
    (across, down, _), d = layout.sizes, layout.order[0]
    onwards = {f"global_id.{d}": across or tiled.tile.span, f"group_id.{d}": 1}
    add_cache_hints(tiled.accesses, prod(planner.request.variant.global_size), write_only, onwards)
    tiled = Body(tiled.tile, analyse(usual, layout.order, tiled.tile, across))
    covers = across and across % tiled.tile.span == 0 and down % tiled.tile.rows == 0 and usual is function
    return RegionPlan(function, tiled, None if covers else Body(one, analyse(function, layout.order, one)))
