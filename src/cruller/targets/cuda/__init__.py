"""PTX for NVIDIA's GPUs. NVIDIA's driver turns it into machine code when it is loaded."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from cruller.kernel.request import Code, Machine, Request
from cruller.passes import llvm
from cruller.passes.runner import Runner
from cruller.targets.cuda.emit.truncations import spell_out_truncations
from cruller.targets.cuda.pipeline import PIPELINE
from cruller.targets.cuda.schedule.candidates import candidates
from cruller.targets.cuda.schedule.schedule import Schedule
from cruller.targets.cuda.state import GpuKernel


def lower_kernel(request: Request, machine: Machine, runner: Runner) -> GpuKernel:
    with runner.timing("parse"):
        kernel = GpuKernel(request, machine)
    runner.run(PIPELINE, kernel)
    if not kernel.schedule.keeps(kernel.asked):
        kernel.objections.append(f"its parts contradict each other or a skipped pass, and give '{kernel.schedule}'")
    return kernel


def make_code(kernel: GpuKernel, runner: Runner) -> Code:
    return Code(emit_assembly(kernel, runner).encode(), kernel.info, (f"schedule: {kernel.schedule}",))


def emit_ir(kernel: GpuKernel, runner: Runner) -> str:
    with _finished(kernel, runner) as module:
        return str(module)


def emit_assembly(kernel: GpuKernel, runner: Runner) -> str:
    with _finished(kernel, runner) as module, runner.timing("llvm-generate"):
        return spell_out_truncations(kernel.gpu.target_machine.emit_assembly(module))


def list_schedules(request: Request, machine: Machine) -> list[Schedule]:
    return candidates(lower_kernel(request, machine, Runner()))


@contextmanager
def _finished(kernel: GpuKernel, runner: Runner) -> Iterator[Any]:
    with ExitStack() as stack:
        with runner.timing("llvm-optimize"):
            finishing = llvm.optimized(str(kernel.module), kernel.gpu.target_machine, ["O2-rolled"], kernel.tuning)
            module = stack.enter_context(finishing)
        yield module
