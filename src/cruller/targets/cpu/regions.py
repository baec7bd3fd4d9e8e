"""The CPU's passes over a kernel's regions."""

from math import prod

from cruller.analysis.accesses import Access, Accesses
from cruller.analysis.guards import find_guards
from cruller.analysis.intervals import changing_loads
from cruller.ir.ops import Op
from cruller.ir.values import Function, Instruction, Value
from cruller.kernel.inputs import Area, BufferArgument, GlobalId, GroupId, LocalVariable
from cruller.passes.barriers import joins, lock_step, split
from cruller.passes.editing import advise, remove_dead_code
from cruller.passes.forms import Form
from cruller.passes.lower.unshared import mark_unshared
from cruller.passes.optimize.cache_hints import Traffic, add_cache_hints
from cruller.passes.optimize.common_subexpressions import share_subexpressions
from cruller.passes.optimize.merge_accesses import mark_for_unrolling
from cruller.passes.optimize.merge_accesses import merge_accesses as join_neighbours
from cruller.passes.optimize.order_by_chains import order_by_chains as finish_chains_first
from cruller.passes.optimize.pack_fields import pack_fields as keep_records
from cruller.passes.optimize.peel_in_step import peel_in_step as peel
from cruller.passes.optimize.speculate import speculate as copy_for_usual_tiles
from cruller.passes.optimize.tell_apart import tell_apart as tag_by_objects
from cruller.passes.portable import TIDY, through_llvm
from cruller.passes.runner import as_pass
from cruller.passes.vectorize import analyse
from cruller.passes.vectorize.bundles import Tile
from cruller.records import replace
from cruller.targets.cpu.item import narrow_function
from cruller.targets.cpu.optional import as_step
from cruller.targets.cpu.schedule.costs import TABLES, kind_of
from cruller.targets.cpu.schedule.schedule import Step
from cruller.targets.cpu.state import Body, CpuKernel, RegionPlan

VECTORIZABLE = Form.REGIONS | Form.LOOPS | Form.SCALARS | Form.NO_STACK
_FREELY_COPIED = 1000  # instructions, up to which regions are cut only where they must be
_SPARE_REGISTERS = 2  # for the inputs of a sum
_MOST_COPIES = 4  # of one block, beyond that


@as_pass(requires=Form.INPUTS | Form.LOOPS, gives=Form.REGIONS, breaks=Form.LOOPS | Form.NO_STACK)
def split_barriers(kernel: CpuKernel) -> bool:
    item = kernel.function
    has_cuts = bool(split.find_cuts(item, kernel.cuts))
    if has_cuts:
        changing = changing_loads(item, kernel.sharing.synchronises, kernel.buffers_are_apart)
        _bound_copies(kernel, changing)
        order, size = kernel.layout.order, kernel.traits.sub_group_size
        kernel.regions = split.split_barriers(item, kernel.areas, order, changing, kernel.cuts, size)
    else:
        kernel.regions = split.Regions([split.Region(item, [1])])
    kernel.plans = [RegionPlan(each.function, each.function) for each in kernel.regions.regions]
    kernel.function = kernel.functions[0]
    return has_cuts


def _bound_copies(kernel: CpuKernel, changing: set[Instruction]) -> None:
    item, is_forced = kernel.function, kernel.request.few_copies
    cuts = split.find_cuts(item, kernel.cuts)
    if is_forced or joins.copied_instructions(item, cuts) > _FREELY_COPIED:
        joins.cut_joins(item, cuts, changing, 1 if is_forced else _MOST_COPIES, keeps_step=bool(kernel.fixed_width))


@as_pass(Form.REGIONS, Form.LOOPS | Form.NO_STACK, when=lambda kernel: kernel.in_lanes and len(kernel.plans) > 1)
def tidy_regions(kernel: CpuKernel) -> None:
    _tidy(kernel)
    for function in kernel.functions:
        split.remove_idle_saves(function)
        remove_dead_code(function)


def _tidy(kernel: CpuKernel, *first_passes: str) -> None:
    kernel.set_regions(through_llvm(kernel.functions, [*first_passes, *TIDY], kernel.tuning))


def _narrow_again(kernel: CpuKernel, function: Function) -> None:
    narrow_function(kernel, function)
    if Step.SHARE_SUBEXPRESSIONS in kernel.steps:
        share_subexpressions(function)


def _in_one_vector(kernel: CpuKernel, function: Function) -> Accesses:
    return analyse(function, kernel.layout.order, Tile(kernel.layout.width))


@as_step(VECTORIZABLE)
def unroll_rows(kernel: CpuKernel) -> bool:
    """Unrolls the loops that walk along neighbouring elements, for `merge_accesses`."""
    if not any([mark_for_unrolling(_in_one_vector(kernel, each)) for each in kernel.functions]):
        return False
    _tidy(kernel, "loop_unroll")
    for function in kernel.functions:
        _narrow_again(kernel, function)
    return True


@as_step(VECTORIZABLE)
def speculate(kernel: CpuKernel) -> bool:
    for plan in kernel.plans:
        if speculation := copy_for_usual_tiles(plan.anywhere, kernel.global_size, kernel.local_size):
            plan.usual, plan.periods = speculation.function, speculation.periods
    if not any(plan.declines for plan in kernel.plans):
        return False
    _tidy(kernel)
    for plan in (each for each in kernel.plans if each.declines):
        _narrow_again(kernel, plan.usual)
    return True


@as_step(VECTORIZABLE)
def peel_in_step(kernel: CpuKernel) -> bool:
    if not any([peel(plan.usual, _in_one_vector(kernel, plan.usual).shapes) for plan in kernel.plans]):
        return False
    _tidy(kernel)
    return True


@as_step(VECTORIZABLE)
def merge_accesses(kernel: CpuKernel) -> bool:
    def may_overlap(first: Value, second: Value) -> bool:
        if first is second or first.input is None or second.input is None:
            return True
        is_own = any(isinstance(each.input, Area | LocalVariable) for each in (first, second))
        return not kernel.buffers_are_apart and not is_own

    merged = [each for each in kernel.functions if join_neighbours(each, _in_one_vector(kernel, each), may_overlap)]
    for function in merged:
        remove_dead_code(function)
    return bool(merged)


@as_pass(VECTORIZABLE, when=lambda kernel: kernel.sharing.relies_on_lock_step and not kernel.emulates_lock_step)
def unmark_lock_step(kernel: CpuKernel) -> None:
    """From here on nothing reorders an item's accesses, and a vector is in step by itself."""
    for function in kernel.functions:
        lock_step.unmark_lock_step(function)
        mark_unshared(function)


@as_step(VECTORIZABLE)
def order_by_chains(kernel: CpuKernel) -> bool:
    free = kernel.processor.registers - _SPARE_REGISTERS
    if not any([finish_chains_first(_in_one_vector(kernel, each).shapes, free) for each in kernel.functions]):
        return False
    kernel.tuning = replace(kernel.tuning, reorders=False)  # LLVM would let the chains take turns again
    return True


@as_step(VECTORIZABLE)
def pack_fields(kernel: CpuKernel) -> bool:
    def has_records(function: Function) -> bool:
        return any(load.type.lanes > 1 for load in function.instructions(Op.LOAD))

    two_rows = Tile(kernel.layout.width, 1, 2)
    return any([keep_records(kernel.analyse(each, two_rows)) for each in kernel.functions if has_records(each)])


@as_step(VECTORIZABLE)
def cache_hints(kernel: CpuKernel) -> bool:
    # Streamed stores are not ordered with atomics, by which items may signal each other.
    may_stream = kernel.buffers_are_apart and kernel.processor.is_x86 and not kernel.facts.has_atomics
    write_only = {BufferArgument(index) for index in kernel.uses.unread if may_stream}
    costs, d, has_changed = TABLES[kind_of(kernel.processor)], kernel.layout.order[0], False
    least = (0, 0) if kernel.request.is_large else (costs.least_streamed(kernel.processor), costs.own_cache_bytes)
    traffic = Traffic(prod(kernel.global_size), write_only, *least)
    for plan in kernel.plans:
        if plan.tile:
            onwards: dict[object, int] = {GlobalId(d): kernel.layout.sizes[0] or plan.tile.span, GroupId(d): 1}
            has_changed |= add_cache_hints(kernel.analyse(plan.usual, plan.tile), traffic, onwards)
    return has_changed


@as_step(VECTORIZABLE)
def unmask_whole_vectors(kernel: CpuKernel) -> bool:
    """Where a row may end within a vector, only that last vector runs under a mask."""
    plans = [plan for plan in kernel.plans if _is_one_masked_vector(kernel, plan)]
    for plan in plans:
        plan.unmasks_whole_vectors = True
    return bool(plans)


def _is_one_masked_vector(kernel: CpuKernel, plan: RegionPlan) -> bool:
    width, across = kernel.layout.width, kernel.layout.sizes[0]
    return plan.tile == Tile(width) and not plan.declines and not (across and across % width == 0)


@as_pass(VECTORIZABLE, when=lambda kernel: kernel.in_lanes)
def plan_bodies(kernel: CpuKernel) -> None:
    """Decides which copies of each region there are."""
    (across, down, _), one = kernel.layout.sizes, Tile(kernel.layout.width)

    def body(function: Function, tile: Tile) -> Body:
        return Body(tile, kernel.analyse(function, tile))

    for plan in kernel.plans:
        if not (tile := plan.tile):
            # Where each item's data tell when a loop ends, unrolling adds a second branch that cannot be predicted.
            for loop in body(plan.anywhere, one).accesses.shapes.divergent_loops:
                advise(loop, '!"llvm.loop.unroll.runtime.disable"')
            continue
        if plan.unmasks_whole_vectors or not _is_one_masked_vector(kernel, plan):
            plan.tiled = [body(plan.usual, tile)]
        # At the edges, loops still gain from a tile.
        if plan.declines and tile != one and any(plan.tiled[0].accesses.shapes.structure.loops):
            plan.tiled.append(body(plan.anywhere, tile))
        covers = across and across % tile.span == 0 and down % tile.rows == 0 and len(plan.tiled) > plan.declines
        plan.single = None if covers else body(plan.anywhere, one)


@as_step(Form.REGIONS, lambda kernel: not kernel.regions.items_may_part and not kernel.fixed_width)
def clip_to_guards(kernel: CpuKernel) -> bool:
    """A launch, or a step of a reduction, may have far more items than pass its test of their ids."""
    for plan in kernel.plans:
        plan.guards = find_guards(plan.anywhere)
    return any(plan.guards for plan in kernel.plans)


@as_step(VECTORIZABLE, lambda kernel: kernel.in_lanes and not kernel.fixed_width)
def unpack_short_rows(kernel: CpuKernel) -> bool:
    """Kernels written for CPUs give each core one item with a long loop, and a gather costs as much for one lane."""
    for plan in kernel.plans:
        if plan.single and not plan.tiled:
            accesses = plan.single.accesses
            loops = accesses.shapes.structure.loops
            repeated = (each for each in plan.anywhere.instructions(Op.LOAD, Op.STORE) if loops.depth(each.block))
            plan.unpacks_short_rows = any(accesses.kind(each) is Access.GATHERED for each in repeated)
    return any(plan.unpacks_short_rows for plan in kernel.plans)


@as_step(Form.REGIONS, lambda kernel: not any(plan.tile for plan in kernel.plans))
def tell_apart(kernel: CpuKernel) -> None:
    tag_by_objects(kernel.functions, kernel.buffers_are_apart)
