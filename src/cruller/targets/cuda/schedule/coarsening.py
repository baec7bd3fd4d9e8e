"""Chooses how many work-items a thread runs.

A short kernel waits for memory, and a GPU cannot keep enough of its loads under way with one item a thread. Several
items side by side have their loads issued together; neighbours have them merged into one of up to 16 bytes. And what
all of a thread's items load, it loads once: that gives a matrix product its register blocking.
"""

import math

from cruller.analysis.accesses import LikelyShapes
from cruller.analysis.loops import Loops
from cruller.analysis.shapes import Shape, Shapes
from cruller.analysis.structure import Structure
from cruller.ir.ops import ACCESSES, Op
from cruller.ir.values import Argument, Function
from cruller.kernel.inputs import GlobalId, LocalId
from cruller.opencl.abi import GPU_WIDEST_ACCESS
from cruller.passes.forms import Form
from cruller.passes.optimize.interleave_items import find_serial_regions, give_one_return, interleave_items
from cruller.passes.runner import as_pass
from cruller.records import replace
from cruller.targets.cuda.gpu import THREADS_PER_MULTIPROCESSOR
from cruller.targets.cuda.schedule.schedule import ITEM_COUNTS
from cruller.targets.cuda.state import GpuKernel

MOST_INSTRUCTIONS = 40_000  # of all the items of a thread
_SHORT_KERNEL = 250
_MOST_ITEMS = 4


@as_pass(requires=Form.INPUTS, is_optional=True)
def coarsen(kernel: GpuKernel) -> bool:
    asked, obstacle = kernel.asked, _obstacle(kernel)
    least = (asked.items or 1 + bool(asked.adjacent), asked.rows or 1, asked.layers or 1)
    if obstacle:
        kernel.objections += [f"each thread runs one work-item, as {obstacle}"] * (math.prod(least) > 1)
        return False
    kernel.most_counts = tuple(_most_items(kernel, dimension) for dimension in range(3))
    if any(count > most for count, most in zip(least, kernel.most_counts, strict=True)):
        kernel.objections.append("its size is no multiple of so many items, or they would part ways around a barrier")
    best, are_adjacent = _best_counts(kernel)
    wanted = (count or max(own, fewest) for count, own, fewest in zip(asked.counts, best, least, strict=True))
    x, y, z = map(min, wanted, kernel.most_counts)
    adjacent = int(x > 1 and (are_adjacent if asked.adjacent is None else asked.adjacent))
    kernel.schedule = replace(kernel.schedule, items=x, rows=y, layers=z, adjacent=adjacent)
    for dimension, count in enumerate(kernel.counts):
        _interleave(kernel, dimension, count)
    return x * y * z > 1


def _ids(item: Function, dimension: int) -> list[Argument]:
    return [each for each in item.arguments if each.input in (GlobalId(dimension), LocalId(dimension))]


def _interleave(kernel: GpuKernel, dimension: int, count: int) -> None:
    item = kernel.function
    step = 1 if dimension or kernel.schedule.adjacent else _size(kernel)[0] // count
    if count > 1:
        interleave_items(item, _ids(item, dimension), count, step)


def _size(kernel: GpuKernel) -> tuple[int, ...]:
    """Of the range that a thread's items must share."""
    return kernel.local_size if kernel.facts.can_see_groups else kernel.global_size


def _obstacle(kernel: GpuKernel) -> str:
    sharing, item = kernel.sharing, kernel.function
    if not all(_size(kernel)):
        return f"its {'local' if kernel.facts.can_see_groups else 'global'} size is not known"
    has_fences = any(item.instructions(Op.FENCE))
    if kernel.facts.has_sub_groups or sharing.may_wait or sharing.relies_on_lock_step or has_fences:
        return "its work-items deal with each other between barriers"
    return "" if give_one_return(item) else "it has an endless loop"


def _most_items(kernel: GpuKernel, dimension: int) -> int:
    most = math.gcd(_size(kernel)[dimension], max(ITEM_COUNTS))
    ids = [each for at in range(3) for each in _ids(kernel.function, at)]
    return most if most > 1 and find_serial_regions(kernel.function, ids) else 1


def _best_counts(kernel: GpuKernel) -> tuple[tuple[int, int, int], bool]:
    """And whether they should be neighbours."""
    item = kernel.function
    is_short = len(list(item.instructions())) <= _SHORT_KERNEL
    if kernel.facts.can_see_groups or not is_short or any(loops := Loops(item)) or not loops.is_reducible:
        return (1, 1, 1), False
    waves = math.prod(kernel.global_size) // (kernel.gpu.multiprocessors * THREADS_PER_MULTIPROCESSOR)
    count = math.gcd(_MOST_ITEMS, kernel.global_size[0], 1 << max(waves.bit_length() - 1, 0))
    size = _contiguous_size(item) if len(item.blocks) == 2 else None
    return ((count, 1, 1), False) if size is None else ((min(count, GPU_WIDEST_ACCESS // size), 1, 1), True)


def _contiguous_size(item: Function) -> int | None:
    """The largest access, if neighbouring items make all to neighbouring places that could be merged."""
    inputs: dict[Argument, Shape] = dict.fromkeys(_ids(item, 0), (1, 0))
    shapes = LikelyShapes(Shapes(Structure(item), inputs), inputs)
    strides = {each: stride for each in item.instructions(*ACCESSES) if (stride := shapes[each.address][0]) != 0}
    if all(stride == each.accessed_type.size <= GPU_WIDEST_ACCESS // 2 for each, stride in strides.items()):
        return max((each.accessed_type.size for each in strides), default=1)
    return None
