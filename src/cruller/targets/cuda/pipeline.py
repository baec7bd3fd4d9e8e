"""The GPU's passes, in their order."""

from cruller.kernel.prepare import preparation
from cruller.passes.runner import Pass
from cruller.targets.cuda import item
from cruller.targets.cuda.emit.entry import emit_entry
from cruller.targets.cuda.schedule.occupancy import free_registers, shape_blocks
from cruller.targets.cuda.state import GpuKernel
from cruller.targets.gpu.item import SCHEDULING

PREPARATION: list[Pass[GpuKernel]] = preparation(
    before_linking=[item.adapt_calls],
    adapt=[item.adapt_to_gpu],
    optimize=[item.follow_lanes, item.pace_waits, item.optimize_item],
)
PIPELINE: list[Pass[GpuKernel]] = [
    *PREPARATION,
    *SCHEDULING,
    item.lower_for_gpu,
    shape_blocks,
    free_registers,
    emit_entry,
]
