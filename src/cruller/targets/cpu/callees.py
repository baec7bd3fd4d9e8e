"""The CPU's passes over the functions that stay calls."""

from cruller.analysis.callees import STAYS
from cruller.kernel.inputs import Position
from cruller.passes.forms import Form
from cruller.passes.lower import calls
from cruller.passes.lower.private_memory import Copies, place_private_memory
from cruller.passes.lower.scalarize import scalarize
from cruller.passes.lower.unshared import lower_unshared
from cruller.passes.runner import as_pass
from cruller.targets.cpu.item import lower_function_for_lanes, narrow_function
from cruller.targets.cpu.state import CpuKernel

_STACK_BYTES = 32 << 10  # for the private variables of them all: a launch may run on its caller's stack


@as_pass(requires=Form.INPUTS, when=lambda kernel: kernel.callees)
def prepare_callees(kernel: CpuKernel) -> None:
    """A call ends before the next one starts, so its arrays need copies only for the items of one vector."""
    share = 0 if kernel.needs_arena else _STACK_BYTES // len(kernel.callees)
    for callee in kernel.callees:
        for call in callee.users:
            # LLVM's mark promises that no argument lies on the stack, where a struct argument is yet to be copied.
            call.flags = tuple(flag for flag in call.flags if "tail" not in flag)
        is_optimized = STAYS in callee.attributes and not kernel.is_quick
        if is_optimized and kernel.in_lanes:
            lower_function_for_lanes(callee)
            place_private_memory(callee, kernel.areas, Copies(kernel.layout.width, Position.IN_TILE), interleave=True)
            scalarize(callee)
            narrow_function(kernel, callee)
        else:
            # On the stack, LLVM would know that they are unset, and drop the code after a branch on them.
            stack_bytes = 0 if is_optimized else share
            place_private_memory(callee, kernel.areas, Copies(1, None), interleave=False, stack_bytes=stack_bytes)
    calls.hand_inputs_down(kernel.module)


@as_pass(when=lambda kernel: any(STAYS in each.attributes for each in kernel.callees))
def finish_callees(kernel: CpuKernel) -> None:
    """Once their versions for vectors are made, they serve only items that run alone."""
    for callee in reversed(calls.callees_first(kernel.module)):
        if STAYS in callee.attributes:
            lower_unshared(callee) if callee.users else kernel.module.remove(callee)
