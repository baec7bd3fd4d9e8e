"""PTX for NVIDIA's GPUs. NVIDIA's driver turns it into machine code when it is loaded."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from cruller.kernel.request import Code, Machine, Request
from cruller.passes import llvm
from cruller.passes.runner import Runner
from cruller.targets.cuda.atomics import with_atomics_for_host
from cruller.targets.cuda.emit.line_tables import with_bare_lines
from cruller.targets.cuda.emit.signs import with_exact_signs
from cruller.targets.cuda.emit.truncations import spell_out_truncations
from cruller.targets.cuda.pipeline import PIPELINE
from cruller.targets.cuda.schedule.candidates import candidates
from cruller.targets.cuda.state import GpuKernel
from cruller.targets.gpu.schedule import Schedule
from cruller.targets.gpu.state import lower_on_grid

_LOADING_TIME = 500_000  # nanoseconds: all that a rival's code takes from the launches


def lower_kernel(request: Request, machine: Machine, runner: Runner) -> GpuKernel:
    return lower_on_grid(GpuKernel, PIPELINE, request, machine, runner)


def make_code(kernel: GpuKernel, runner: Runner) -> Code:
    info, has_rivals = kernel.info, kernel.request.wants_rivals and not kernel.sharing.waits_for_groups
    schedules = tuple(map(str, candidates(kernel))) if has_rivals and kernel.is_hot else ()
    info.next_build_time = _LOADING_TIME if schedules else 0
    return Code(emit_final(kernel, runner).encode(), info, (f"schedule: {kernel.schedule}",), schedules)


def emit_ir(kernel: GpuKernel, runner: Runner) -> str:
    with _finished(kernel, runner) as module:
        return str(module)


def emit_final(kernel: GpuKernel, runner: Runner) -> str:
    with _finished(kernel, runner) as module, runner.timing("llvm-generate"):
        ptx = with_exact_signs(spell_out_truncations(kernel.gpu.target_machine.emit_assembly(module)))
    return with_atomics_for_host(ptx) if kernel.sharing.signals_host else ptx


def list_schedules(request: Request, machine: Machine) -> list[Schedule]:
    own, *others = candidates(kernel := lower_kernel(request, machine, Runner()))
    return [own, *(each for each in others if each.keeps(kernel.asked))]


@contextmanager
def _finished(kernel: GpuKernel, runner: Runner) -> Iterator[Any]:
    with ExitStack() as stack:
        with runner.timing("llvm-optimize"):
            text = with_bare_lines(str(kernel.module))
            finishing = llvm.optimized(text, kernel.gpu.target_machine, ["O2-rolled"], kernel.tuning)
            module = stack.enter_context(finishing)
        yield module
