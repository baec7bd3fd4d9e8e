"""Chooses how many work-items a thread runs.

A short kernel waits for memory, and a GPU cannot keep enough of its loads under way with one item a thread. Several
items side by side have their loads issued together; neighbours have them merged into one of up to 16 bytes. And what
all of a thread's items load, it loads once: that gives a matrix product its register blocking.
"""

import math

from cruller.ir.ops import Op
from cruller.opencl.abi import GPU_WIDEST_ACCESS, WARP_SIZE
from cruller.passes.forms import Form
from cruller.passes.optimize.interleave_items import find_serial_regions, give_one_return, interleave_items
from cruller.passes.runner import as_pass
from cruller.records import replace
from cruller.targets.gpu.schedule import ITEM_COUNTS
from cruller.targets.gpu.state import THREADS_PER_MULTIPROCESSOR, GridKernel
from cruller.targets.gpu.work import ids_along

_SHORT_KERNEL, _LONGEST_PRODUCT = 400, 1500  # instructions
_USUAL_ITEMS = 4  # along one dimension
_FILTER_LOADS = 16
_MOST_PRIVATE_BYTES = 64  # of one item: each has a copy, and the driver sets memory aside for every thread
_THREADS_FOR_A_PRODUCT = 512  # on a multiprocessor: each has many independent sums to hide latency with


@as_pass(requires=Form.INPUTS, is_optional=True)
def coarsen(kernel: GridKernel) -> bool:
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


def _interleave(kernel: GridKernel, dimension: int, count: int) -> None:
    item = kernel.function
    step = 1 if dimension or kernel.schedule.adjacent else _size(kernel)[0] // count
    if count > 1:
        interleave_items(item, ids_along(item, dimension), count, step)


def _size(kernel: GridKernel) -> tuple[int, ...]:
    """Of the range that a thread's items must share."""
    return kernel.local_size if kernel.facts.can_see_groups else kernel.global_size


def _obstacle(kernel: GridKernel) -> str:
    sharing, item = kernel.sharing, kernel.function
    if not all(_size(kernel)):
        return f"its {'local' if kernel.facts.can_see_groups else 'global'} size is not known"
    has_fences = any(item.instructions(Op.FENCE))
    if kernel.facts.has_sub_groups or sharing.may_wait or sharing.relies_on_lock_step or has_fences:
        return "its work-items deal with each other between barriers"
    if sum(each.element_type.size for each in item.instructions(Op.ALLOCA)) > _MOST_PRIVATE_BYTES:
        return "it has large private arrays"
    return "" if give_one_return(item) else "it has an endless loop"


def _most_items(kernel: GridKernel, dimension: int) -> int:
    most = math.gcd(_size(kernel)[dimension], max(ITEM_COUNTS))
    return most if most > 1 and find_serial_regions(kernel.function, ids_along(kernel.function, *range(3))) else 1


def _best_counts(kernel: GridKernel) -> tuple[tuple[int, int, int], bool]:
    """And whether those along dimension 0 should be neighbours."""
    work, (most_x, most_y, _) = kernel.work, kernel.most_counts
    is_product = all(work.reuses) and work.instructions <= _LONGEST_PRODUCT
    least_threads = _THREADS_FOR_A_PRODUCT if is_product else THREADS_PER_MULTIPROCESSOR
    room = math.prod(kernel.global_size) // (kernel.multiprocessors * least_threads)
    if kernel.facts.can_see_groups:  # a block keeps whole warps, and enough of them that blocks can fill the GPU
        threads = math.prod(kernel.local_size)
        room = min(room, math.gcd(threads // (WARP_SIZE if is_product else 2 * WARP_SIZE) or 1, max(ITEM_COUNTS)))
    room = 1 << max(room.bit_length() - 1, 0)
    if is_product and kernel.facts.can_see_groups:
        return (1, min(room, most_y), 1), False
    if is_product:
        rows = min(_USUAL_ITEMS, most_y, 1 << room.bit_length() // 2)
        return (min(_USUAL_ITEMS, most_x, room // rows), rows, 1), True
    if work.has_loops or work.instructions > _SHORT_KERNEL * (2 if most_y > 1 else 1):
        return (1, 1, 1), False
    if work.contiguous_size and most_x > 1:
        return (min(room, _USUAL_ITEMS, most_x, GPU_WIDEST_ACCESS // work.contiguous_size), 1, 1), True
    if most_y > 1:  # neighbouring rows of a filter read much the same
        return (1, min(room, most_y, 2 * _USUAL_ITEMS if work.loads >= _FILTER_LOADS else _USUAL_ITEMS), 1), False
    return (min(room, _USUAL_ITEMS, most_x), 1, 1), False
