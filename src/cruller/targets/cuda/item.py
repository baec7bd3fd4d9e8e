"""The GPU's passes over the function of one work-item."""

from cruller.analysis.waiting import find_waits
from cruller.ir import intrinsics
from cruller.ir.constants import undef
from cruller.passes.editing import calls_of
from cruller.passes.forms import Form
from cruller.passes.lower.print_before_trap import exit_instead_of_traps
from cruller.passes.lower.variables import scratch_variables
from cruller.passes.portable import FLATTEN, LOOP_FORM
from cruller.passes.runner import as_pass
from cruller.targets.cuda import atomics, instructions, warps
from cruller.targets.cuda.back_off import back_off
from cruller.targets.cuda.meetings import hold_meetings
from cruller.targets.cuda.private_exchanges import lower_private_exchanges
from cruller.targets.cuda.state import GpuKernel
from cruller.targets.gpu.address_spaces import renumber_address_spaces


@as_pass()
def adapt_calls(kernel: GpuKernel) -> None:
    """Those of builtins, while they can still be told from what the builtins do."""
    instructions.use_approximations(kernel.module, kernel.request.relaxed_math)
    kernel.relax_exchanges()


@as_pass(requires=Form.LINKED)
def adapt_to_gpu(kernel: GpuKernel) -> None:
    exit_instead_of_traps(kernel.module)
    warps.mark_whole_warps(kernel.module)
    renumber_address_spaces(kernel.module)
    instructions.restore_output_constraints(kernel.module)
    instructions.lower_pure_intrinsics(kernel.module)


@as_pass(when=lambda kernel: warps.calls_of_some_lanes(kernel.module) and not kernel.holds_meetings)
def follow_lanes(kernel: GpuKernel) -> None:
    kernel.run_llvm(["always_inliner", "sroa", *LOOP_FORM])
    warps.lower_calls_of_some_lanes(kernel.function, kernel.sharing.may_wait)


@as_pass(when=lambda kernel: kernel.sharing.spins)
def pace_waits(kernel: GpuKernel) -> None:
    kernel.run_llvm_to_loops(FLATTEN)
    back_off(find_waits(kernel.function))
    if kernel.holds_meetings:
        hold_meetings(kernel.function, find_waits(kernel.function))


@as_pass(gives=Form.INLINED)
def optimize_item(kernel: GpuKernel) -> None:
    kernel.run_llvm(["always_inliner", "sroa", "O3"])
    instructions.hide_unset_memory(kernel.module)


@as_pass(requires=Form.INPUTS)
def lower_for_gpu(kernel: GpuKernel) -> None:
    module = kernel.module
    has_barriers = bool(calls_of(module, intrinsics.BARRIER))
    kernel.cooperates = warps.lower_warps(kernel) or has_barriers or kernel.sharing.has_opaque_assembly
    for variable in scratch_variables(module):  # they are static, beside the launch's dynamic memory
        variable.initializer, variable.linkage = undef(variable.value_type), "internal"
    instructions.hide_constants_from_approximations(kernel.function)
    instructions.lower_barriers(module)
    lower_private_exchanges(kernel.function)
    atomics.lower_memory_order(module)
    atomics.keep_subnormal_sums(module)
    if kernel.facts.shares_memory:
        for argument in kernel.function.arguments:
            argument.attributes = [word for word in argument.attributes if word != "noalias"]
