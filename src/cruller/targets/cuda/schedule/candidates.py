"""The schedules that are worth trying beside the compiler's choice. Each differs from it in one respect."""

import math
from collections.abc import Iterator

from cruller.opencl.abi import WARP_SIZE
from cruller.records import replace
from cruller.targets.cuda.schedule.occupancy import takes_block
from cruller.targets.cuda.state import GpuKernel
from cruller.targets.gpu.schedule import ANY_BLOCK, MOST_RESIDENT, UNROLLINGS, Schedule
from cruller.targets.gpu.state import FEW_THREADS

_MOST_INSTRUCTIONS = 20_000  # of all the items of a thread
_MOST_ITEMS = 32


def candidates(kernel: GpuKernel) -> list[Schedule]:
    """The kernel's own comes first, then the likeliest to beat it."""
    others = (*_for_uneven_loops(kernel), *_other_counts(kernel), *_other_settings(kernel))
    return list(dict.fromkeys([kernel.schedule, *others]))


def _with_block(kernel: GpuKernel, columns: int, rows: int) -> Iterator[Schedule]:
    if takes_block(kernel, rows) and kernel.global_size[0] >= columns * kernel.counts[0]:
        yield replace(kernel.schedule, block=f"{columns}x{rows}", resident=0)


def _for_uneven_loops(kernel: GpuKernel) -> Iterator[Schedule]:
    # Fewer threads leave each more of the cache, and no lane waits for an unrolled round.
    if kernel.work.has_uneven_loads:
        yield from _with_block(kernel, WARP_SIZE, 1)
        yield replace(kernel.schedule, unroll=UNROLLINGS[0])
    if kernel.work.has_uneven_loops:  # the items of a square are more alike than those of a row
        yield from _with_block(kernel, 8, 16)


def _other_counts(kernel: GpuKernel) -> Iterator[Schedule]:
    chosen, items = kernel.schedule, math.prod(kernel.counts)
    threads = math.prod(kernel.block) if kernel.facts.can_see_groups else math.prod(kernel.global_size) // items
    least = WARP_SIZE * (1 if kernel.facts.can_see_groups else kernel.gpu.multiprocessors)
    may_grow = threads >= 2 * least and 2 * items <= min(_MOST_ITEMS, _MOST_INSTRUCTIONS // kernel.work.instructions)
    for is_more in (True, False):
        for dimension in (1, 0, 2):
            counts = list(kernel.counts)
            counts[dimension] = counts[dimension] * 2 if is_more else counts[dimension] // 2
            if 1 <= counts[dimension] <= kernel.most_counts[dimension] and (may_grow or not is_more):
                x, y, z = counts
                adjacent = int(x > 1 and bool(chosen.adjacent))
                yield replace(chosen, items=x, rows=y, layers=z, adjacent=adjacent, resident=0, block=ANY_BLOCK)
    if kernel.counts[0] > 1:
        yield replace(chosen, adjacent=int(not chosen.adjacent))


def _other_settings(kernel: GpuKernel) -> Iterator[Schedule]:
    chosen = kernel.schedule
    if kernel.block_threads and kernel.work.has_loops:
        for threads in (FEW_THREADS // 2, FEW_THREADS):
            yield replace(chosen, resident=min(max(threads // kernel.block_threads, 1), MOST_RESIDENT))
    yield replace(chosen, resident=0)
    if kernel.work.has_loops:
        yield from (replace(chosen, unroll=each) for each in UNROLLINGS[:0:-1])
    yield from _with_block(kernel, WARP_SIZE, 4)
