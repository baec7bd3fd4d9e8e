"""Makes the passes that a schedule turns on and off."""

from collections.abc import Callable

from cruller.passes.forms import Form
from cruller.passes.runner import Pass, Run
from cruller.targets.cpu.schedule.schedule import Step
from cruller.targets.cpu.state import CpuKernel


def as_step(
    requires: Form = Form.NONE,
    when: Callable[[CpuKernel], object] = lambda kernel: kernel.in_lanes,
    breaks: Form = Form.NONE,
) -> Callable[[Run[CpuKernel]], Pass[CpuKernel]]:
    """Like `as_pass`, for the function that is named after a `Step`."""

    def make(run: Run[CpuKernel]) -> Pass[CpuKernel]:
        step = Step[run.__name__.upper()]
        return Pass(
            step,
            run,
            requires,
            breaks=breaks,
            when=lambda kernel: step in kernel.steps and when(kernel),
            is_optional=True,
        )

    return make
