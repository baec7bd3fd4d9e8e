"""The Vulkan target's passes, in their order."""

from cruller.ir.builder import Builder
from cruller.ir.ops import Op
from cruller.ir.types import I32
from cruller.kernel.prepare import preparation
from cruller.passes.editing import remove_dead_code, remove_unreachable_blocks
from cruller.passes.forms import Form
from cruller.passes.lower.scalarize import scalarize
from cruller.passes.runner import Pass, as_pass
from cruller.targets.gpu.approximations import hide_constant
from cruller.targets.gpu.item import SCHEDULING
from cruller.targets.vulkan import calls, item, memory
from cruller.targets.vulkan.copies import lower_copies
from cruller.targets.vulkan.entry import emit_entry, field_offset
from cruller.targets.vulkan.expansions import expand_intrinsics
from cruller.targets.vulkan.floats import make_floats_exact
from cruller.targets.vulkan.merging import merge_accesses
from cruller.targets.vulkan.signs import make_signs_exact
from cruller.targets.vulkan.state import VulkanKernel
from cruller.targets.vulkan.wide_integers import split_wide_integers


@as_pass()
def optimize_entry(kernel: VulkanKernel) -> None:
    """The last of LLVM's work. What follows only makes instructions simpler, and LLVM would undo that."""
    item.inline_everything(kernel)
    kernel.run_llvm_to_loops(["always_inliner", "O2-rolled"], ["lower_switch"])
    remove_unreachable_blocks(kernel.function)


@as_pass(breaks=Form.LINKED)
def lower_memory(kernel: VulkanKernel) -> None:
    lower_copies(kernel.function)
    scalarize(kernel.function)
    memory.lower_memory(kernel)


@as_pass()
def lower_arithmetic(kernel: VulkanKernel) -> None:
    function = kernel.function
    scalarize(function)
    expand_intrinsics(function)
    scalarize(function)
    make_signs_exact(function)
    split_wide_integers(function)
    for call in function.instructions(Op.CALL):
        is_worked_out = not call.callee_name.startswith(calls.MULTIPLY_ADD) or all(
            x.is_constant for x in call.arguments
        )
        if calls.ESTIMATE_SUFFIX in call.callee_name and is_worked_out:
            hide_constant(call, lambda: calls.read_record(Builder.before(call), field_offset("work_dim"), I32))  # noqa: B023
    remove_dead_code(function)


@as_pass(is_optional=True)
def merge_words(kernel: VulkanKernel) -> None:
    merge_accesses(kernel.function)
    remove_dead_code(kernel.function)


PIPELINE: list[Pass[VulkanKernel]] = [
    *preparation(
        before_linking=[item.adapt_calls],
        adapt=[item.adapt_to_vulkan],
        optimize=[item.keep_waits_whole, item.optimize_item],
    ),
    *SCHEDULING,
    make_floats_exact,
    emit_entry,
    optimize_entry,
    lower_memory,
    lower_arithmetic,
    merge_words,
]
