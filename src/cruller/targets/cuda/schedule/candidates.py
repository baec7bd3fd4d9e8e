"""The schedules that are worth trying beside the compiler's choice."""

from cruller.targets.cuda.schedule.schedule import Schedule
from cruller.targets.cuda.state import GpuKernel


def candidates(kernel: GpuKernel) -> list[Schedule]:
    return [kernel.schedule]
