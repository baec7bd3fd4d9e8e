"""Chooses how threads share a multiprocessor: the shape of their blocks, and how many of those share its registers."""

import math

from cruller.passes.forms import Form
from cruller.passes.runner import as_pass
from cruller.records import replace
from cruller.targets.cuda.state import GpuKernel
from cruller.targets.gpu.schedule import ANY_BLOCK, MOST_RESIDENT
from cruller.targets.gpu.state import FEW_THREADS

_SHORT_KERNEL = 600  # instructions
_LONG_KERNEL_THREADS = FEW_THREADS // 4  # FEW_THREADS leave each only 64 registers


def takes_block(kernel: GpuKernel, rows: int) -> bool:
    """Threads past the launch's end are left idle only along dimension 0."""
    threads = kernel.global_size[1] // kernel.counts[1]
    return not kernel.facts.can_see_groups and (rows == 1 or (threads > 0 and threads % rows == 0))


@as_pass(requires=Form.INPUTS)
def shape_blocks(kernel: GpuKernel) -> bool:
    if kernel.asked.block in (None, ANY_BLOCK):
        return False
    if takes_block(kernel, kernel.asked.block_shape[1]):
        kernel.schedule = replace(kernel.schedule, block=kernel.asked.block)
    else:
        kernel.objections.append("it can see its groups, or the block's rows do not divide the launch's")
    return kernel.schedule.block != ANY_BLOCK


@as_pass(requires=Form.INPUTS, is_optional=True)
def free_registers(kernel: GpuKernel) -> bool:
    """NVIDIA's compiler saves registers for threads that a small launch does not have, and so issues loads late."""
    resident, block = kernel.asked.resident, kernel.block_threads
    if resident is None and block and all(kernel.global_size):
        threads = math.prod(kernel.global_size) / math.prod(kernel.counts)
        blocks = math.ceil(threads / block / kernel.gpu.multiprocessors)
        is_short = len(list(kernel.function.instructions())) <= _SHORT_KERNEL
        if blocks * block <= (FEW_THREADS if is_short else _LONG_KERNEL_THREADS) and blocks <= MOST_RESIDENT:
            resident = blocks
    kernel.schedule = replace(kernel.schedule, resident=resident or 0)
    return bool(resident)
