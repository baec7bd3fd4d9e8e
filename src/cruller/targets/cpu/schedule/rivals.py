"""The few schedules that a hot variant is timed against. Each changes one of its choices, and leaves the rest open."""

from collections.abc import Iterator
from math import inf, prod

from cruller.opencl.abi import SCHEDULE_BYTES, VECTOR_WIDTHS
from cruller.passes.vectorize.bundles import Tile
from cruller.records import replace
from cruller.targets.cpu.schedule.layouts import LEAST_WIDTH, can_merge_groups
from cruller.targets.cpu.schedule.schedule import Schedule, Step, TileSize
from cruller.targets.cpu.schedule.tiles import extent_by_layout
from cruller.targets.cpu.state import CpuKernel, RegionPlan

_MOST_RIVALS = 8
# These may cost more than they win, and only the data can tell.
_DOUBTFUL_STEPS = (
    Step.LOOP_LANES,
    Step.CACHE_HINTS,
    Step.SPECULATE,
    Step.ORDER_BY_CHAINS,
    Step.DEFER_ATOMICS,
    Step.UNROLL_ROWS,
    Step.SELECT_ELEMENTS,
)
_DOUBTFUL_GAIN = 3  # of vectors over single items: the cost model may be this far out
_NEAR = 1.4
_LEAST_VECTORS = 4  # that a launch must fill for lanes across its groups


def rivals(kernel: CpuKernel, changers: set[str]) -> list[Schedule]:
    """The likeliest to win come first. `changers` are the passes that took effect."""
    found = [*_other_ways(kernel), *_with_fewer_steps(kernel, changers)]
    fitting = (each for each in dict.fromkeys(found) if each != kernel.asked and len(str(each)) < SCHEDULE_BYTES)
    return list(fitting)[:_MOST_RIVALS]


def _other_ways(kernel: CpuKernel) -> Iterator[Schedule]:
    asked, layout = kernel.asked, kernel.layout
    if kernel.facts.has_sub_groups:
        return
    if not any(plan.tile for plan in kernel.plans):
        if asked.width is None and (kernel.extent != (1, 1, 1) or _has_groups_for_lanes(kernel)):
            yield Schedule(kernel.native_width)
        if kernel.in_lanes:
            yield Schedule(1)
        return
    if not kernel.fixed_width and _may_do_better_alone(kernel):
        yield Schedule(1)
    yield from (replace(asked, tiles=tiles) for tiles in _other_tiles(kernel))
    if kernel.fixed_width:
        return
    for dimension in (d for d in range(3) if d != layout.order[0] and kernel.extent[d] >= LEAST_WIDTH):
        yield replace(asked, dimension=dimension, tiles=())
    wider = layout.width * 2
    if asked.width is None and wider in VECTOR_WIDTHS and wider <= (kernel.extent[layout.order[0]] or wider):
        yield replace(asked, width=wider, tiles=())
    yield Schedule(1)


def _has_groups_for_lanes(kernel: CpuKernel) -> bool:
    return can_merge_groups(kernel) and not 0 < prod(kernel.global_size) < _LEAST_VECTORS * kernel.native_width


def _may_do_better_alone(kernel: CpuKernel) -> bool:
    found = [plan.estimates for plan in kernel.plans if plan.estimates]
    alone = sum(each.time for estimates in found for each in estimates if not each.tile)
    return alone <= _DOUBTFUL_GAIN * sum(estimates[0].time for estimates in found)


def _other_tiles(kernel: CpuKernel) -> Iterator[tuple[TileSize | None, ...]]:
    """Tiles of about half the size, of about twice the size, and single vectors."""
    own = [plan.tile for plan in kernel.plans]
    halves, doubles = ([_resized(kernel, plan, factor) for plan in kernel.plans] for factor in (1 / 2, 2))
    for tiles in (
        halves,
        doubles,
        [Tile(kernel.layout.width) if plan.estimates else plan.tile for plan in kernel.plans],
    ):
        if tiles != own:
            yield tuple(tile and TileSize(tile.columns, tile.rows) for tile in tiles)


def _resized(kernel: CpuKernel, plan: RegionPlan, factor: float) -> Tile | None:
    """The best by the cost model of about that size, or else the region's own."""
    if not plan.tile:
        return None
    wanted = plan.tile.columns * plan.tile.rows * factor
    across, down, _ = (length or inf for length in extent_by_layout(kernel))
    tiles = (each.tile for each in plan.estimates if each.tile and each.tile.span <= across and each.tile.rows <= down)
    return next((each for each in tiles if 1 / _NEAR < each.columns * each.rows / wanted < _NEAR), plan.tile)


def _with_fewer_steps(kernel: CpuKernel, changers: set[str]) -> Iterator[Schedule]:
    return (replace(kernel.asked, steps=kernel.steps - {step}) for step in _DOUBTFUL_STEPS if step in changers)
