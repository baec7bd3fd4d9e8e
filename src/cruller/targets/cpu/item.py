"""The CPU's passes over the function of one work-item, until it is split into regions."""

from cruller.analysis.callees import STAYS
from cruller.analysis.ids import shapes_in_any_layout
from cruller.analysis.loops import Loops
from cruller.ir.ops import Op
from cruller.ir.types import LOCAL, pointer_type
from cruller.ir.values import Function, Instruction, Value, Variable
from cruller.kernel import inputs
from cruller.kernel.areas import known_pitch
from cruller.kernel.inputs import Position
from cruller.passes import editing, portable
from cruller.passes.barriers import ballots, lock_step, sub_groups, yields
from cruller.passes.barriers.split import find_cuts
from cruller.passes.forms import Form
from cruller.passes.lower import (
    address_spaces,
    calls,
    driver_calls,
    extremes,
    idioms,
    members,
    memory_intrinsics,
    odd_accesses,
    scopes,
    unshared,
    variables,
)
from cruller.passes.lower.flatten_ids import flatten_ids as number_in_one_row
from cruller.passes.lower.narrow_addresses import narrow_addresses as narrow
from cruller.passes.lower.print_before_trap import flush_before_traps
from cruller.passes.lower.private_memory import Copies, place_private_memory
from cruller.passes.lower.relax_alignment import relax_alignment
from cruller.passes.lower.scalarize import scalarize as make_scalar
from cruller.passes.optimize import common_subexpressions, keep_conditional, plain_copies
from cruller.passes.optimize.defer_atomics import defer_atomics as collect_in_tables
from cruller.passes.optimize.merge_groups import merge_groups as answer_from_global_ids
from cruller.passes.optimize.select_elements import select_elements as select_by_comparing
from cruller.passes.runner import as_pass
from cruller.records import replace
from cruller.targets.cpu.emit.long_functions import item_optimizations
from cruller.targets.cpu.optional import as_step
from cruller.targets.cpu.schedule.layouts import should_merge_groups
from cruller.targets.cpu.schedule.tiles import MOST_ITEMS
from cruller.targets.cpu.state import CpuKernel

_HINTS = ("llvm.assume", "llvm.experimental.noalias.scope.decl", "llvm.prefetch", "llvm.sideeffect")
_STACK_BYTES = 4096  # for private variables: a launch may run on its caller's stack
_HOT_ARRAY_VECTORS = 2  # in a tile of a kernel that has private arrays
_TOO_MANY_CARRIED = 32
_ITEM = Form.INPUTS | Form.LOOPS


def _in_lanes(kernel: CpuKernel) -> bool:
    return kernel.in_lanes


def _one_by_one(kernel: CpuKernel) -> bool:
    return not kernel.in_lanes


# While it is prepared


@as_pass(requires=Form.LINKED)
def adapt_to_cpu(kernel: CpuKernel) -> None:
    flush_before_traps(kernel.module)
    relax_alignment(kernel.module)
    scopes.lower_scopes(kernel.module)
    if kernel.processor.is_x86:
        extremes.lower_extremes(kernel.module)


@as_pass(requires=Form.LINKED, when=lambda kernel: kernel.sharing.relies_on_lock_step)
def mark_lock_step(kernel: CpuKernel) -> None:
    lock_step.mark_lock_step(kernel.module)


@as_pass(requires=Form.LINKED, when=lambda kernel: kernel.facts.has_sub_groups)
def mark_joins(kernel: CpuKernel) -> None:
    ballots.mark_joins(kernel.module)


@as_step(Form.LINKED, should_merge_groups)
def merge_groups(kernel: CpuKernel) -> None:
    answer_from_global_ids(kernel.module, kernel.local_size)
    kernel.merges_groups = True


@as_pass(gives=Form.INLINED, when=lambda kernel: kernel.sharing.may_wait)
def insert_yields(kernel: CpuKernel) -> None:
    (kernel.function,) = portable.through_llvm([kernel.function], portable.FLATTEN, kernel.tuning)
    variables.expand_constant_expressions(kernel.function)
    yields.insert_yields(kernel.function, kernel.sharing.relies_on_lock_step)


@as_pass(is_optional=True, when=lambda kernel: not kernel.is_quick)
def keep_roots_conditional(kernel: CpuKernel) -> bool:
    return keep_conditional.hide_costly_calls(kernel.module)


@as_pass(is_optional=True, when=lambda kernel: not kernel.is_quick)
def drop_volatile_copies(kernel: CpuKernel) -> bool:
    return plain_copies.drop_volatile_copies(kernel.module)


@as_pass(gives=Form.INLINED | Form.LOOPS, when=lambda kernel: kernel.is_quick)
def inline_barriers(kernel: CpuKernel) -> bool:
    """Most kernels have none, and then their item is one call."""
    if not any("alwaysinline" in each.attributes for each in kernel.callees):
        return False
    (kernel.function,) = portable.through_llvm([kernel.function], ["always_inliner", "sroa"], kernel.tuning)
    return True


@as_pass(gives=Form.INLINED | Form.LOOPS, when=lambda kernel: not kernel.is_quick)
def optimize_item(kernel: CpuKernel) -> None:
    item = kernel.function
    for function in (item, *(each for each in kernel.callees if STAYS in each.attributes)):
        function.attributes.append('"no-builtins"')  # a loop that fills or copies must stay one, to run in vectors
    steps = ["always_inliner", "sroa", *item_optimizations(item)]
    (kernel.function,) = portable.through_llvm([item], steps, kernel.tuning)
    if (carried := _carried_beside_stores(kernel.function)) >= _TOO_MANY_CARRIED:
        tuning = replace(kernel.tuning, forwards_stores=False)
        (other,) = portable.through_llvm([item], steps, tuning)
        if _carried_beside_stores(other) < carried // 2:
            kernel.function, kernel.tuning = other, tuning
    keep_conditional.show_costly_calls(kernel.module)
    for hint in (call for name in _HINTS for call in editing.calls_of(kernel.module, name)):
        hint.erase()


def _carried_beside_stores(function: Function) -> int:
    """The most values that a loop both stores and carries round. LLVM may carry a whole table that the loop seldom
    changes, and then each iteration spends its time moving those between registers and the stack."""
    counts = (
        min(len(loop.header.phis), sum(each.op is Op.STORE for block in loop.blocks for each in block.contents()))
        for loop in Loops(function)
    )
    return max(counts, default=0)


# At any width


@as_pass(requires=Form.INPUTS)
def take_members(kernel: CpuKernel) -> None:
    members.take_integers_as_arguments(kernel.function, kernel.signature)
    for argument in kernel.function.arguments:
        argument.attributes = []


@as_pass(requires=Form.INPUTS)
def place_scratch(kernel: CpuKernel) -> bool:
    scratch = variables.scratch_variables(kernel.module)
    for variable in scratch:
        variables.replace_by_input(kernel.module, variable, kernel.areas.fixed(variable.value_type.size))
    calls.hand_inputs_down(kernel.module)
    return bool(scratch)


@as_pass(requires=Form.INPUTS, when=lambda kernel: kernel.signature.enqueues)
def lower_driver_calls(kernel: CpuKernel) -> None:
    driver_calls.lower_driver_calls(kernel.module)
    calls.hand_inputs_down(kernel.module)


@as_pass(requires=Form.INPUTS, when=lambda kernel: kernel.facts.has_atomics)
def mark_unshared(kernel: CpuKernel) -> None:
    unshared.mark_unshared(kernel.function, keep_volatile=kernel.sharing.relies_on_lock_step)
    for callee in kernel.callees:
        unshared.mark_unshared(callee)


@as_pass(requires=Form.INPUTS)
def lower_address_spaces(kernel: CpuKernel) -> None:
    kernel.needs_arena = address_spaces.lower_address_spaces(kernel.module)
    calls.hand_inputs_down(kernel.module)


@as_step(Form.INPUTS, lambda kernel: kernel.buffers_are_apart and not kernel.is_wide and not kernel.sharing.may_wait)
def defer_atomics(kernel: CpuKernel) -> bool:
    kernel.tables = collect_in_tables(kernel.function, kernel.areas)
    return bool(kernel.tables)


@as_pass(requires=_ITEM, when=lambda kernel: kernel.emulates_lock_step)
def emulate_lock_step(kernel: CpuKernel) -> None:
    memory_intrinsics.lower_memory_intrinsics(kernel.function)
    lock_step.place_cuts(kernel.function, kernel.in_lanes)
    unshared.mark_unshared(kernel.function)


# For lanes


@as_pass(requires=_ITEM, when=_in_lanes)
def lower_for_lanes(kernel: CpuKernel) -> None:
    lower_function_for_lanes(kernel.function)


def lower_function_for_lanes(function: Function) -> None:
    """What has no form in vectors."""
    memory_intrinsics.lower_memory_intrinsics(function)
    idioms.lower_idioms(function)
    odd_accesses.lower_odd_accesses(function)


@as_step(_ITEM, lambda kernel: kernel.in_lanes and _has_arrays(kernel))
def select_elements(kernel: CpuKernel) -> bool:
    return select_by_comparing(kernel.function, shapes_in_any_layout(kernel.function).is_uniform)


@as_pass(requires=_ITEM, gives=Form.NO_STACK, when=_in_lanes)
def interleave_arrays(kernel: CpuKernel) -> None:
    if find_cuts(kernel.function, kernel.cuts):
        copies = Copies(known_pitch(kernel.local_size), Position.ITEM)
    else:
        copies = Copies(_items_with_arrays(kernel), Position.IN_TILE)
        kernel.array_copies = copies.count if _has_arrays(kernel) else 0
    place_private_memory(kernel.function, kernel.areas, copies, interleave=True)


def _has_arrays(kernel: CpuKernel) -> bool:
    return any(kernel.function.instructions(Op.ALLOCA))


def _items_with_arrays(kernel: CpuKernel) -> int:
    """Few, so that their arrays stay in the cache; but enough for any tile that was asked for."""
    width = kernel.layout.width
    usual = max(width, kernel.native_width) * (
        _HOT_ARRAY_VECTORS if kernel.is_hot and not kernel.has_huge_arrays else 1
    )
    asked = (width * tile.columns * tile.rows for tile in kernel.asked.tiles if tile)
    if kernel.facts.has_sub_groups:
        return width
    return min(max([usual, *asked]), MOST_ITEMS)


@as_pass(requires=_ITEM | Form.NO_STACK, gives=Form.SCALARS, when=_in_lanes)
def scalarize(kernel: CpuKernel) -> None:
    make_scalar(kernel.function)


@as_pass(requires=_ITEM | Form.SCALARS, when=_in_lanes)
def narrow_addresses(kernel: CpuKernel) -> None:
    narrow_function(kernel, kernel.function)


def is_small(kernel: CpuKernel, root: Value) -> bool:
    """Whether offsets into this object fit in 32 bits."""
    if isinstance(root.input, inputs.KernelArgument | inputs.ProgramVariable):
        return not kernel.is_wide or root.type is pointer_type(LOCAL)
    is_on_stack = isinstance(root, Instruction) and root.op is Op.ALLOCA
    return is_on_stack or isinstance(root, Variable) or isinstance(root.input, inputs.Area | inputs.LocalVariable)


def narrow_function(kernel: CpuKernel, function: Function) -> None:
    narrow(function, lambda root: is_small(kernel, root))
    editing.remove_dead_code(function)


@as_step(_ITEM)
def share_subexpressions(kernel: CpuKernel) -> bool:
    return common_subexpressions.share_subexpressions(kernel.function)


@as_pass(requires=_ITEM, when=lambda kernel: kernel.layout.is_flat)
def flatten_ids(kernel: CpuKernel) -> None:
    number_in_one_row(kernel.function, kernel.local_size)


# For one item at a time


@as_pass(requires=_ITEM, when=lambda kernel: not kernel.in_lanes and kernel.facts.has_sub_groups)
def emulate_sub_groups(kernel: CpuKernel) -> None:
    sub_groups.lower_sub_groups(kernel.function, kernel.areas, kernel.traits.sub_group_size)


@as_pass(requires=_ITEM, when=_one_by_one)
def place_arrays(kernel: CpuKernel) -> None:
    if find_cuts(kernel.function, kernel.cuts):
        copies, stack_bytes = Copies(known_pitch(kernel.local_size), Position.ITEM), 0
    else:
        copies, stack_bytes = Copies(1, Position.IN_TILE), 0 if kernel.needs_arena else _STACK_BYTES
    place_private_memory(kernel.function, kernel.areas, copies, interleave=False, stack_bytes=stack_bytes)
