"""Chooses each region's tile."""

from math import hypot, prod

from cruller.analysis.accesses import Access
from cruller.ir.ops import Op
from cruller.ir.types import I64
from cruller.opencl.checking import Check
from cruller.passes.forms import Form
from cruller.passes.lower.unshared import is_unshared
from cruller.passes.runner import as_pass
from cruller.passes.vectorize import analyse
from cruller.passes.vectorize.bundles import Tile
from cruller.targets.cpu.schedule import weights
from cruller.targets.cpu.schedule.cost_model import CostModel
from cruller.targets.cpu.state import CpuKernel, Estimate, RegionPlan

MOST_ITEMS = 512  # in a tile
_COUNTS = (1, 2, 3, 4, 5, 6, 8, 16, 32)  # of a tile's columns, or of its rows
_MOST_INSTRUCTIONS = 3000  # of one tile: more take too long to compile, and overflow the CPU's decoded cache
_MOST_IN_ALL = 24000  # instructions of a kernel's tiles
_MOST_IF_WARM, _MOST_IN_ALL_IF_WARM = 150, 600
_WARM_TILE_MUST_TAKE = 0.6  # of the time of single vectors: it is a second copy of its region


@as_pass(requires=Form.REGIONS | Form.SCALARS | Form.LOOPS, when=lambda kernel: kernel.in_lanes)
def choose_tiles(kernel: CpuKernel) -> bool:
    for number, (region, plan) in enumerate(zip(kernel.regions.regions, kernel.plans, strict=True)):
        if region.contends and not kernel.facts.has_sub_groups:
            plan.tile, plan.reason = None, "they may wait for each other"
            if kernel.asked.tiles and kernel.asked.tile_of(number):
                kernel.objections.append(f"region {number + 1} runs work-items one at a time, as {plan.reason}")
        elif kernel.asked.tiles and _takes_asked_tile(kernel, number, plan):
            plan.reason = "that was asked for"
            plan.estimates = estimates(kernel, plan) if kernel.request.wants_rivals else []
        elif (kernel.is_hot or kernel.is_warm) and _exchanges_alone(kernel, plan):
            plan.tile, plan.reason = None, "their exchanges on local memory then succeed at once"
        elif (kernel.is_hot or kernel.is_warm) and _scatters_stamps(kernel, plan):
            plan.tile, plan.reason = None, "the checker would gather what it has just scattered"
        elif (kernel.is_hot or kernel.is_warm) and not kernel.facts.has_sub_groups:
            plan.estimates = estimates(kernel, plan)
            plan.tile, plan.reason = _best(kernel, plan.estimates), "gathers would cost more"
        else:
            plan.tile = Tile(kernel.layout.width)
    return False


def _exchanges_alone(kernel: CpuKernel, plan: RegionPlan) -> bool:
    """Lanes spoil each other's attempts, and each attempt needs code for every lane."""
    exchanges = filter(is_unshared, plan.anywhere.instructions(Op.CMPXCHG))
    return not kernel.fixed_width and not kernel.asked.width and any(each.users for each in exchanges)


def _scatters_stamps(kernel: CpuKernel, plan: RegionPlan) -> bool:
    """A gather waits until all those stores have reached the cache, while a single load is served from its store."""
    if not kernel.variant.checks & Check.RACE or kernel.fixed_width or kernel.asked.width:
        return False
    accesses = kernel.analyse(plan.usual, Tile(kernel.layout.width))
    stamps = (each for each in plan.usual.instructions(Op.STORE) if each.accessed_type is I64)
    return any(accesses.kind(each) is Access.GATHERED for each in stamps)


def _takes_asked_tile(kernel: CpuKernel, number: int, plan: RegionPlan) -> bool:
    size, width = kernel.asked.tile_of(number), kernel.layout.width
    tile = size and Tile(width, *size)
    if kernel.facts.has_sub_groups and tile != Tile(width):
        kernel.objections.append("its tiles are single vectors, as it has sub-groups")
    elif kernel.fixed_width and not tile:
        kernel.objections.append("its work-items run in vectors, as it relies on lock-step")
    elif tile and tile.span * tile.rows > MOST_ITEMS:
        kernel.objections.append(f"a tile has at most {MOST_ITEMS} work-items")
    else:
        plan.tile = tile
        return True
    return False


def _best(kernel: CpuKernel, found: list[Estimate]) -> Tile | None:
    """A width that was asked for is used."""
    return next(each.tile for each in found if each.tile or not kernel.asked.width)


def estimates(kernel: CpuKernel, plan: RegionPlan) -> list[Estimate]:
    """Of the ways in which a region can run, the best first."""
    layout, one = kernel.layout, Tile(kernel.layout.width)
    across, down, _ = extent_by_layout(kernel)
    has_rows = down > 1 and (not kernel.keeps_groups or bool(layout.sizes[0]))
    accesses = analyse(plan.usual, layout.order, Tile(one.width, 1, 1 + has_rows), across)
    model, items = CostModel(accesses, kernel.processor, one.width), prod(kernel.global_size)
    single_time = model.time(one)

    def compute_time(tile: Tile) -> float:
        covered = _covered_share(kernel, plan, tile)
        time = model.time(tile, layout.sizes[0] == tile.span) / (tile.columns * tile.rows)
        return covered * time + (1 - covered) * single_time * model.tile_weights.leftover_vectors

    most_items = one.width if kernel.facts.has_sub_groups else kernel.array_copies or MOST_ITEMS
    in_one, in_all = (_MOST_IF_WARM, _MOST_IN_ALL_IF_WARM) if kernel.is_warm else (_MOST_INSTRUCTIONS, _MOST_IN_ALL)
    most_instructions = min(in_one, in_all // len(kernel.plans))
    tiles = [Tile(one.width, columns, rows) for rows in (_COUNTS if has_rows else (1,)) for columns in _COUNTS]
    tiles = [t for t in tiles if t.span * t.rows <= most_items and model.size(t) <= most_instructions] or [one]
    times = {tile: compute_time(tile) for tile in tiles}
    if kernel.is_warm and one in times:
        tiles = [tile for tile in tiles if tile == one or times[tile] < times[one] * _WARM_TILE_MUST_TAKE]
    found = sorted(
        (Estimate(t, hypot(times[t], model.memory_time(t, items))) for t in tiles), key=lambda each: each.time
    )
    if kernel.fixed_width:
        return found
    is_one_row = not kernel.keeps_groups and down == 1
    lanes = (across or weights.UNKNOWN_SIZE) // (weights.THREADS_BEFORE_LANES if is_one_row else 1)
    alone = model.scalar_time() * min(one.width, max(1, lanes))
    # Memory is no faster for single items, so only the work counts here.
    place = sum(times[each.tile] <= alone for each in found if each.tile) if times[found[0].tile or one] <= alone else 0
    found.insert(place, Estimate(None, hypot(alone, model.memory_time(one, items))))
    return found


def extent_by_layout(kernel: CpuKernel) -> tuple[int, ...]:
    """In the layout's order."""
    return kernel.layout.sizes if kernel.layout.is_flat else tuple(kernel.extent[d] for d in kernel.layout.order)


def _covered_share(kernel: CpuKernel, plan: RegionPlan, tile: Tile) -> float:
    """Of the items, by whole tiles that do not decline. The others run in single vectors."""
    order, steps = kernel.layout.order, (tile.span, tile.rows)
    lengths = (length or weights.UNKNOWN_SIZE for length in extent_by_layout(kernel))
    covered = prod((length - length % step) / length for length, step in zip(lengths, steps, strict=False))
    if plan.declines:
        for d, step in zip(order, steps, strict=False):
            covered *= 1 if plan.periods.get(d, step) % step == 0 else max(0, 1 - step / plan.periods[d])
        across, down, _ = (kernel.global_size[d] or weights.UNKNOWN_SIZE for d in order)
        covered *= max(0, 1 - tile.span / across) * (1 - (tile.rows - 1) / down)
    return covered
