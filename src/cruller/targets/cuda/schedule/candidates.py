"""Chooses how many work-items a thread runs, and how many registers it may have.

A short kernel waits for memory, and a GPU cannot keep enough of its loads under way with one item a thread. Several
items in a straight line have their loads issued together; neighbours have them merged into one of up to 16 bytes.
"""

import math

from cruller.analysis.accesses import LikelyShapes
from cruller.analysis.loops import Loops
from cruller.analysis.shapes import Shape, Shapes, is_plain
from cruller.analysis.structure import Structure
from cruller.ir.ops import ACCESSES
from cruller.ir.values import Argument, Function
from cruller.kernel.inputs import GlobalId
from cruller.opencl.abi import GPU_GROUPLESS_THREADS
from cruller.passes.forms import Form
from cruller.passes.runner import as_pass
from cruller.records import replace
from cruller.targets.cuda.gpu import FEW_THREADS, THREADS_PER_MULTIPROCESSOR
from cruller.targets.cuda.schedule.schedule import ITEM_COUNTS, MOST_RESIDENT, Schedule
from cruller.targets.cuda.state import GpuKernel

_MOST_INSTRUCTIONS = 250
_MOST_ITEMS = 4
_WIDEST_ACCESS = 16
_SHORT_KERNEL = 600  # instructions
_LONG_KERNEL_THREADS = FEW_THREADS // 4  # FEW_THREADS leave each only 64 registers


@as_pass(requires=Form.INPUTS, is_optional=True)
def coarsen(kernel: GpuKernel) -> bool:
    asked = kernel.asked
    obstacle = _obstacle(kernel, asked.least_items)
    if obstacle and asked.least_items > 1:
        kernel.objections.append(f"each thread runs one work-item, as {obstacle}")
    if not obstacle:
        count, are_adjacent = _best_items(kernel)
        kernel.items = asked.items or max(count, asked.least_items)
        kernel.are_adjacent = kernel.items > 1 and (are_adjacent if asked.adjacent is None else bool(asked.adjacent))
    return kernel.items > 1


def _obstacle(kernel: GpuKernel, count: int) -> str:
    """To giving each thread so many items."""
    if kernel.facts.can_see_groups:
        return "it can see its groups"
    if not all(kernel.global_size):
        return "its global size is not known"
    return f"{count} does not divide its global size" if kernel.global_size[0] % count else ""


def _best_items(kernel: GpuKernel) -> tuple[int, bool]:
    """And whether they should be neighbours."""
    item = kernel.function
    is_short = len(list(item.instructions())) <= _MOST_INSTRUCTIONS
    if not (is_short and kernel.buffers_are_apart and all(map(is_plain, item.instructions(*ACCESSES)))):
        return 1, False
    if any(loops := Loops(item)) or not loops.is_reducible:
        return 1, False
    waves = math.prod(kernel.global_size) // (kernel.gpu.multiprocessors * THREADS_PER_MULTIPROCESSOR)
    count = math.gcd(_MOST_ITEMS, kernel.global_size[0], 1 << max(waves.bit_length() - 1, 0))
    # Spread out, a test such as `i < n` folds for all but a thread's last item.
    size = _contiguous_size(item) if len(item.blocks) == 1 else None
    return (count, False) if size is None else (min(count, _WIDEST_ACCESS // size), True)


def _contiguous_size(item: Function) -> int | None:
    """The largest access, if neighbouring items make all to neighbouring places that could be merged."""
    inputs: dict[Argument, Shape] = {each: (1, 0) for each in item.arguments if each.input == GlobalId(0)}
    shapes = LikelyShapes(Shapes(Structure(item), inputs), inputs)
    strides = {each: stride for each in item.instructions(*ACCESSES) if (stride := shapes[each.address][0]) != 0}
    if all(stride == each.accessed_type.size <= _WIDEST_ACCESS // 2 for each, stride in strides.items()):
        return max((each.accessed_type.size for each in strides), default=1)
    return None


@as_pass(requires=Form.INPUTS, is_optional=True)
def free_registers(kernel: GpuKernel) -> bool:
    """NVIDIA's compiler saves registers for threads that a small launch does not have, and so issues loads late."""
    group = math.prod(kernel.local_size) if kernel.facts.can_see_groups else GPU_GROUPLESS_THREADS
    if kernel.asked.resident is not None:
        kernel.resident_groups = kernel.asked.resident
    elif group and all(kernel.global_size):
        groups = math.ceil(math.prod(kernel.global_size) / kernel.items / group / kernel.gpu.multiprocessors)
        is_short = len(list(kernel.function.instructions())) <= _SHORT_KERNEL
        if groups * group <= (FEW_THREADS if is_short else _LONG_KERNEL_THREADS) and groups <= MOST_RESIDENT:
            kernel.resident_groups = groups
    return bool(kernel.resident_groups)


def candidates(kernel: GpuKernel) -> list[Schedule]:
    """They keep what was asked for. The compiler's own choice comes first, then those that differ least from it."""
    asked, chosen = kernel.asked, kernel.schedule
    counts = [count for count in ITEM_COUNTS if count == 1 or not _obstacle(kernel, count)]
    counts = [count for count in counts if count >= asked.least_items]
    counts.sort(key=lambda count: abs(count.bit_length() - kernel.items.bit_length()))
    found = [
        replace(chosen, items=count, adjacent=adjacent, resident=resident)
        for count in (counts if asked.items is None else [chosen.items])
        for adjacent in ((0,) if count == 1 else (0, 1) if asked.adjacent is None else (asked.adjacent,))
        for resident in ((chosen.resident, 0) if asked.resident is None else (asked.resident,))
        if count == chosen.items or resident == (asked.resident or 0)
    ]
    return list(dict.fromkeys([chosen, *found]))
