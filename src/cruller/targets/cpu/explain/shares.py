"""Estimates how a kernel's time is shared among its lines."""

from collections import Counter

from cruller.analysis.loops import UNKNOWN_ITERATIONS
from cruller.kernel.lines import Place, place_of
from cruller.passes.barriers.split import Region
from cruller.passes.vectorize.bundles import Tile
from cruller.targets.cpu.schedule.cost_model import CostModel
from cruller.targets.cpu.state import CpuKernel


def estimate_times(kernel: CpuKernel, one_by_one: bool) -> Counter[Place]:
    """By file and line, in cycles for one vector's items. The kernel must be planned in lanes."""
    times, width = Counter[Place](), kernel.layout.width
    for number, plan in enumerate(kernel.plans):
        tile = None if one_by_one else plan.tile
        accesses = kernel.analyse(plan.usual if tile else plan.anywhere, tile or Tile(width))
        rounds = UNKNOWN_ITERATIONS if _repeats(kernel.regions.regions, number) else 1
        for instruction, time in CostModel(accesses, kernel.processor, width).instruction_times(tile):
            if place := place_of(instruction):
                times[place] += rounds * time  # type: ignore[assignment]
    return times


def _repeats(regions: list[Region], number: int) -> bool:
    """Whether it lies in a loop with barriers."""
    reached = list(regions[number].successors)
    for each in reached:
        reached += [later for later in regions[each].successors if later not in reached] if each < len(regions) else []
    return number in reached
