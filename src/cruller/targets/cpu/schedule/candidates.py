"""The schedules that are worth trying for a kernel."""

from collections.abc import Callable, Iterator

from cruller.records import replace
from cruller.targets.cpu.schedule import weights
from cruller.targets.cpu.schedule.layouts import LEAST_WIDTH
from cruller.targets.cpu.schedule.schedule import Schedule, Step, TileSize
from cruller.targets.cpu.schedule.tiles import estimates
from cruller.targets.cpu.state import CpuKernel, Estimate

_TILINGS = 4  # for the chosen layout
_OTHER_TILINGS = 2  # for each other one
Plan = Callable[[Schedule], tuple[CpuKernel, set[str]]]  # fills in a schedule; also gives the passes that took effect


def candidates(asked: Schedule, plan: Plan) -> list[Schedule]:
    """They keep what is `asked`. The compiler's own choice comes first, then other layouts and tiles by their
    estimated time, and then its choice without each step that took effect: those have no estimate."""
    chosen, changers = plan(asked)
    asked = replace(asked, steps=chosen.steps)
    in_lanes = [chosen] if chosen.in_lanes else []
    in_lanes += (plan(each)[0] for each in _other_layouts(chosen, asked) if each.width != 1)
    times: dict[Schedule, float] = {}
    for kernel in (each for each in in_lanes if each.in_lanes and (each is chosen or not each.objections)):
        times |= _tilings(kernel, asked, _TILINGS if kernel is chosen else _OTHER_TILINGS)
    if asked.allows_width_1:
        alone = min((time for each, time in times.items() if not any(each.tiles)), default=float("inf"))
        times = {each: time for each, time in times.items() if any(each.tiles)} | {replace(asked, width=1): alone}
    steps = chosen.steps if chosen.asked.steps is None else ()
    fewer = (
        replace(chosen.schedule, steps=chosen.steps - {step}) for step in Step if step in steps and step in changers
    )
    return list(dict.fromkeys([chosen.schedule, *sorted(times, key=times.__getitem__), *fewer]))


def _other_layouts(chosen: CpuKernel, asked: Schedule) -> Iterator[Schedule]:
    width = chosen.fixed_width or (chosen.layout.width if chosen.in_lanes else chosen.native_width)
    widths = [width] if chosen.fixed_width else [each for each in (width, width // 2) if each >= LEAST_WIDTH]
    dimensions = [d for d in range(3) if chosen.extent[d] > 1 and not chosen.fixed_width] or [0]
    for each in [asked.width] if asked.width else widths:
        for d in dimensions if asked.dimension is None else [asked.dimension]:
            if (each, d) != (chosen.layout.width, chosen.layout.order[0]):
                yield replace(asked, width=each, dimension=d)


def _tilings(kernel: CpuKernel, asked: Schedule, count: int) -> dict[Schedule, float]:
    """Each region's best tile, each one's second best, and so on, with the time for an item; and no tiles at all."""
    layout = kernel.layout
    found = [estimates(kernel, plan) for plan in kernel.plans]
    length = kernel.extent[layout.order[0]] or weights.UNKNOWN_SIZE
    for_an_item = -(-length // layout.width) / length * (weights.OTHER_DIMENSION if layout.order[0] else 1)
    if asked.tiles:
        return {kernel.schedule: sum(each[0].time for each in found) * for_an_item}
    choices = [[each[min(rank, len(each) - 1)] for each in found] for rank in range(count)]
    if not kernel.fixed_width:
        choices.append([next(way for way in each if not way.tile) for each in found])
    return {_with_tiles(kernel, ways): sum(way.time for way in ways) * for_an_item for ways in choices}


def _with_tiles(kernel: CpuKernel, ways: list[Estimate]) -> Schedule:
    regions = zip(kernel.regions.regions, ways, strict=True)
    tiles = (None if region.contends and not kernel.facts.has_sub_groups else way.tile for region, way in regions)
    return replace(kernel.schedule, tiles=tuple(tile and TileSize(tile.columns, tile.rows) for tile in tiles))
