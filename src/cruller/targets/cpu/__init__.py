"""The CPU target: from a kernel to a shared library."""

from cruller.kernel.request import Code, Machine, Request
from cruller.opencl.abi import CodeFlag
from cruller.passes.runner import Runner
from cruller.records import replace
from cruller.targets.cpu.emit.library import finished, make_library
from cruller.targets.cpu.pipeline import PIPELINE, PLANNING
from cruller.targets.cpu.schedule.candidates import candidates
from cruller.targets.cpu.schedule.rivals import rivals
from cruller.targets.cpu.schedule.schedule import Schedule, read_schedule
from cruller.targets.cpu.state import CpuKernel


def plan_kernel(request: Request, machine: Machine, runner: Runner) -> CpuKernel:
    """With all chosen, and no code yet."""
    runner.run(PLANNING, kernel := CpuKernel(request, machine, runner.skipped))
    return kernel


def lower_kernel(request: Request, machine: Machine, runner: Runner) -> CpuKernel:
    with runner.timing("parse"):
        kernel = CpuKernel(request, machine, runner.skipped)
    runner.run(PIPELINE, kernel)
    return kernel


def make_code(kernel: CpuKernel, runner: Runner) -> Code:
    remarks = () if kernel.is_quick else (describe(kernel), f"schedule: {kernel.schedule}")
    has_rivals = kernel.request.wants_rivals and not kernel.sharing.may_wait  # time spent waiting says little
    kernel.info.flags |= CodeFlag.HAS_RIVALS * has_rivals
    schedules = (kernel.schedule, *rivals(kernel, runner.changers)) if has_rivals and kernel.is_hot else ()
    return Code(make_library(kernel, runner), kernel.info, remarks, tuple(map(str, schedules)))


def emit_ir(kernel: CpuKernel, runner: Runner) -> str:
    with finished(kernel, runner) as module:
        return str(module)


def emit_final(kernel: CpuKernel, runner: Runner) -> str:
    with finished(kernel, runner) as module, runner.timing("llvm-generate"):
        return str(kernel.processor.generator().emit_assembly(module))


def list_schedules(request: Request, machine: Machine) -> list[Schedule]:
    def plan(schedule: Schedule) -> tuple[CpuKernel, set[str]]:
        runner = Runner()
        kernel = plan_kernel(replace(request, schedule=str(schedule)), machine, runner)
        return kernel, runner.changers | {each.name for each in PIPELINE[len(PLANNING) :] if each.when(kernel)}

    asked = read_schedule(request.schedule)
    return candidates(replace(asked, width=asked.width or request.width or None), plan)


def describe(kernel: CpuKernel) -> str:
    layout, ways = kernel.layout, dict[str, None]()
    if not kernel.in_lanes:
        return f"width 1, as {layout.reason}" + "; lanes along its own loops" * bool(kernel.loops_in_lanes)
    for plan in kernel.plans:
        if not plan.tile:
            ways[f"single work-items, {'as' if kernel.asked.tiles else 'where'} {plan.reason}"] = None
        else:
            _, columns, rows = plan.tile
            ways[f"tiles of {columns} by {rows} vectors" if columns * rows > 1 else "single vectors"] = None
    return f"width {layout.width} along dimension {layout.order[0]}, as {layout.reason}; {', '.join(ways)}"
