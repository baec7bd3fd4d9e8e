"""The passes from a kernel's planned regions to the module that LLVM generates code for."""

from cruller.ir import intrinsics
from cruller.ir.builder import Builder
from cruller.ir.constants import FALSE, TRUE
from cruller.ir.ops import Op
from cruller.ir.types import VOID, round_up
from cruller.opencl.abi import CALLERS_STACK_BYTES, THREAD_STACK_BYTES, CodeFlag, CodeInfo
from cruller.passes import llvm
from cruller.passes.editing import remove_dead_code
from cruller.passes.forms import Form
from cruller.passes.lower import calls
from cruller.passes.lower.extremes import lower_atomic_extremes
from cruller.passes.lower.unshared import lower_unshared
from cruller.passes.optimize.cache_hints import STREAMED
from cruller.passes.optimize.pack_fields import is_conversion
from cruller.passes.optimize.widen_masks import widen_masks as carry_masks_wide
from cruller.passes.portable import portable_optimizer
from cruller.passes.runner import as_pass
from cruller.passes.vectorize.bundles import Tile
from cruller.passes.vectorize.moves import branches
from cruller.targets.cpu.emit import long_functions
from cruller.targets.cpu.emit.estimates import lower_estimates
from cruller.targets.cpu.emit.group_function import Group, build_entry
from cruller.targets.cpu.emit.item_loops import run_in_tiles, run_one_by_one
from cruller.targets.cpu.emit.line_tables import keep_lines
from cruller.targets.cpu.emit.permutes import lower_permutes
from cruller.targets.cpu.optional import as_step
from cruller.targets.cpu.schedule.effort import next_build_time
from cruller.targets.cpu.state import CpuKernel

_SHORT_ROW = 3  # items
_SLOTS_FOR_A_VALUE, _LEAST_SLOT_BYTES = 2, 8  # the second is for what the value is made from
_SPARE_STACK_BYTES = 64 << 10  # for the driver, and for signal handlers
_QUICK_GROWTH = 100  # instructions that inlining one function may add to quick code
_QUICK_GROUP_LENGTH = 256  # a group that has started cannot change to better code
_GROUP_LENGTH, _GROUP_ROWS = 4096, 16  # that suit a kernel that cannot tell its groups apart
# InstCombine is left out: it takes longer than all these, and undoes the choice of shuffles and addresses.
_AFTER_VECTORS = ("sroa", "sccp", "simplify_cfg", "new_gvn", "simplify_cfg", "aggressive_dce")
_MOST_STORES_FOR_SINKING = 500  # it compares each load with each store
_MOST_UNROLLED_REGIONS = 16  # where items take turns: LLVM would unroll each one's loops over the group


@as_pass(requires=Form.REGIONS | Form.INPUTS, breaks=~Form.LINKED)
def emit_groups(kernel: CpuKernel) -> None:
    """Builds the function that runs groups. This is where regions become vector code."""
    regions = kernel.functions
    kernel.function = build_entry(kernel, lambda build, group, number: _run_items(kernel, build, group, number))
    kernel.is_emitted = True
    for function in regions:
        kernel.module.remove(function)
    kernel.info = _code_info(kernel)
    kernel.llvm_passes = _last_llvm_passes(kernel)


def _last_llvm_passes(kernel: CpuKernel) -> tuple[str, ...]:
    if kernel.is_quick:
        # Programs read through a pointer before they test it, and get away with it where the read moves to its use.
        sinks = sum(each.op is Op.STORE for each in kernel.module.instructions()) <= _MOST_STORES_FOR_SINKING
        return "always_inliner", "dead_code_elimination", *["sinking"] * sinks
    if _has_vectors(kernel) or kernel.is_warm:
        return _AFTER_VECTORS
    return "sroa", "O2" if _may_unroll(kernel) else "O2-rolled"


def _has_vectors(kernel: CpuKernel) -> bool:
    return any(plan.tile for plan in kernel.plans)


def _may_unroll(kernel: CpuKernel) -> bool:
    return not kernel.regions.items_may_part or len(kernel.plans) <= _MOST_UNROLLED_REGIONS


def _run_items(kernel: CpuKernel, build: Builder, group: Group, number: int) -> None:
    plan, moves = kernel.plans[number], kernel.processor.moves(build)
    choice = (
        build.compare("ugt", group.sizes[0], _SHORT_ROW) if plan.unpacks_short_rows else TRUE if plan.tile else FALSE
    )
    for in_vectors in branches(build, choice):
        if in_vectors:
            run_in_tiles(moves, group, plan)
            continue
        lower_unshared(plan.anywhere)
        for call in plan.anywhere.instructions(Op.CALL):
            if call.callee_name == intrinsics.ALL_ITEMS or is_conversion(call):
                call.replace_with(call.operands[0])
        run_one_by_one(build, group, plan)


def _code_info(kernel: CpuKernel) -> CodeInfo:
    (across, down, _), tile = kernel.layout.order, kernel.plans[0].tile or Tile(1)
    step, largest = [1, 1, 1], [1, 1, 1]
    step[across], step[down] = tile.span, tile.rows
    largest[across], largest[down] = round_up(_GROUP_LENGTH, tile.span), round_up(_GROUP_ROWS, tile.rows)
    if kernel.is_quick:
        largest = [_QUICK_GROUP_LENGTH, 1, 1]
    arena = kernel.areas.fixed_bytes, kernel.areas.bytes_per_item
    flags = (
        kernel.facts.code_flags | CodeFlag.QUICK * kernel.is_quick | CodeFlag.OPEN_LOOPS * kernel.effort.has_open_loops
    )
    flags |= CodeFlag.MERGES_GROUPS * kernel.merges_groups
    return CodeInfo(flags, *arena, kernel.uses.unwritten_bits, tuple(step), tuple(largest), next_build_time(kernel))


@as_pass()
def lower_for_processor(kernel: CpuKernel) -> None:
    function = kernel.function
    if any(STREAMED in store.metadata for store in function.instructions(Op.STORE)):
        for end in function.instructions(Op.RET):
            Builder.before(end).call_named("llvm.x86.sse.sfence", VOID)
    lower_estimates(kernel.module, kernel.processor)
    lower_permutes(kernel.module, kernel.processor)
    lower_atomic_extremes(kernel.module)
    remove_dead_code(function)
    keep_lines(function)


@as_pass(when=lambda kernel: kernel.is_quick)
def inline_small_functions(kernel: CpuKernel) -> None:
    """Most are builtins of a few instructions, for which a call takes longer to compile and to run."""
    staying = calls.inlined_sizes(kernel.module, calls.Budget(_QUICK_GROWTH))[1]
    for callee in kernel.callees:
        if callee not in staying:
            callee.attributes = ["alwaysinline" if word == "noinline" else word for word in callee.attributes]


@as_pass(when=lambda kernel: kernel.is_quick)
def bound_stack(kernel: CpuKernel) -> bool:
    """Without optimisation, LLVM may give each value a place of its own on the stack."""
    values = (each.element_type if each.op is Op.ALLOCA else each.type for each in kernel.module.instructions())
    most = _SLOTS_FOR_A_VALUE * sum(max(type.size, _LEAST_SLOT_BYTES) for type in values if type is not VOID)
    if most > THREAD_STACK_BYTES - _SPARE_STACK_BYTES:
        raise OverflowError("quick code might not fit on the stack")  # it is tried again, optimised at width 1
    kernel.info.flags |= CodeFlag.DEEP_STACK * (most > CALLERS_STACK_BYTES - _SPARE_STACK_BYTES)
    return False


@as_step(when=lambda kernel: not _has_vectors(kernel) and _may_unroll(kernel))
def vectorize_loops(kernel: CpuKernel) -> None:
    """Where items run one at a time, LLVM's own vectorisers get their turn."""
    kernel.llvm_passes = ("sroa", "O2-vectorized")


@as_step(when=lambda kernel: _has_vectors(kernel) and not kernel.processor.has_avx512)
def widen_masks(kernel: CpuKernel) -> None:
    text = llvm.optimized_text(str(kernel.module), portable_optimizer(), kernel.llvm_passes, kernel.tuning)
    (kernel.function,), kernel.llvm_passes = llvm.reread([kernel.function], text), ("aggressive_dce",)
    carry_masks_wide(kernel.function)


@as_pass(when=_has_vectors)
def part_runs_of_loads(kernel: CpuKernel) -> bool:
    return long_functions.part_runs_of_loads(kernel.function)


@as_pass()
def cut_long_function(kernel: CpuKernel) -> bool:
    return not kernel.is_quick and long_functions.shorten(kernel)
