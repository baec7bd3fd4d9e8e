"""The GPU's passes, in their order."""

from cruller.kernel.prepare import preparation
from cruller.passes.runner import Pass
from cruller.targets.cuda import item
from cruller.targets.cuda.emit.entry import emit_entry
from cruller.targets.cuda.schedule.candidates import coarsen, free_registers
from cruller.targets.cuda.state import GpuKernel

PIPELINE: list[Pass[GpuKernel]] = [
    *preparation(before_linking=[item.adapt_calls], adapt=[item.adapt_to_gpu], optimize=[item.optimize_item]),
    item.lower_for_gpu,
    item.narrow_addresses,
    coarsen,
    free_registers,
    emit_entry,
]
