"""The optimisations that only a hot variant's regions are worth."""

from dataclasses import dataclass, field

from cruller.analysis.accesses import Accesses
from cruller.ir.values import Argument, Function, Value
from cruller.opencl.abi import VariantFlag
from cruller.passes.editing import remove_dead_code
from cruller.passes.merge_accesses import mark_for_unrolling, merge_accesses
from cruller.passes.peel_in_step import peel_in_step
from cruller.passes.speculate import speculate
from cruller.passes.vectorize import analyse
from cruller.passes.vectorize.bundles import Tile
from cruller.targets.cpu.plan import Layout, Planner
from cruller.targets.cpu.scalar_form import narrow
from cruller.targets.portable import TIDY, through_llvm


@dataclass
class Versions:
    """Of one region."""

    anywhere: Function
    usual: Function  # the same function, or one that may decline a tile
    periods: dict[int, int] = field(default_factory=dict)  # as in a `Guess`

    @property
    def declines(self) -> bool:
        return self.usual is not self.anywhere


def optimize_regions(functions: list[Function], layout: Layout, planner: Planner) -> list[Versions]:
    flags = planner.request.variant.flags

    def accesses(function: Function) -> Accesses:
        return analyse(function, layout.order, Tile(layout.width))

    def may_overlap(first: Value, second: Value) -> bool:
        names = [each.name for each in (first, second) if isinstance(each, Argument)]
        if first is second or len(names) < 2:
            return True
        return not flags & VariantFlag.DISJOINT and not any(name.startswith(("area.", "local.")) for name in names)

    if any([mark_for_unrolling(accesses(each)) for each in functions]):
        functions = through_llvm(functions, ["loop_unroll", *TIDY])
        for function in functions:
            narrow(function, flags)
    regions = []
    for function in functions:
        guess = speculate(function, planner.request.variant.global_size, planner.item.local_size)
        regions.append(Versions(function, guess.function, guess.periods) if guess else Versions(function, function))
    if any(region.declines for region in regions):
        _tidy(regions)
        for region in (each for each in regions if each.declines):
            narrow(region.usual, flags)
    if any([peel_in_step(region.usual, accesses(region.usual).shapes) for region in regions]):
        _tidy(regions)
    for function in dict.fromkeys(each for region in regions for each in (region.anywhere, region.usual)):
        if merge_accesses(function, accesses(function), may_overlap):
            remove_dead_code(function)
    return regions


def _tidy(regions: list[Versions]) -> None:
    tidied = iter(through_llvm([each for region in regions for each in (region.anywhere, region.usual)], TIDY))
    for region in regions:
        region.anywhere, region.usual = next(tidied), next(tidied)
