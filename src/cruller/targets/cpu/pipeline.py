"""The CPU's passes, in their order. Each says for itself when it runs."""

from cruller.kernel.prepare import preparation
from cruller.passes.runner import Pass
from cruller.targets.cpu import callees, item, regions
from cruller.targets.cpu.emit import passes as emit
from cruller.targets.cpu.own_loops import loop_lanes
from cruller.targets.cpu.schedule.effort import estimate_effort
from cruller.targets.cpu.schedule.layouts import choose_layout, choose_width
from cruller.targets.cpu.schedule.tiles import choose_tiles
from cruller.targets.cpu.state import CpuKernel

PIPELINE: list[Pass[CpuKernel]] = [
    *preparation(
        before_linking=[],
        adapt=[estimate_effort, item.adapt_to_cpu, item.mark_lock_step, item.mark_joins, item.merge_groups],
        optimize=[
            item.insert_yields,
            item.inline_barriers,
            item.keep_roots_conditional,
            item.drop_volatile_copies,
            item.optimize_item,
        ],
    ),
    item.take_members,
    item.place_scratch,
    item.lower_driver_calls,
    item.mark_unshared,
    item.lower_address_spaces,
    item.defer_atomics,
    choose_width,
    item.emulate_lock_step,
    # For lanes
    item.lower_for_lanes,
    item.select_elements,
    item.interleave_arrays,
    item.scalarize,
    item.narrow_addresses,
    item.share_subexpressions,
    choose_layout,
    callees.prepare_callees,
    item.flatten_ids,
    # For one item at a time
    item.emulate_sub_groups,
    item.place_arrays,
    # Regions
    regions.split_barriers,
    regions.tidy_regions,
    loop_lanes,
    regions.unroll_rows,
    regions.speculate,
    regions.peel_in_step,
    regions.merge_accesses,
    regions.unmark_lock_step,
    regions.order_by_chains,
    regions.pack_fields,
    choose_tiles,
    regions.cache_hints,
    regions.unmask_whole_vectors,
    regions.plan_bodies,
    regions.clip_to_guards,
    regions.unpack_short_rows,
    regions.tell_apart,
    # Code
    emit.emit_groups,
    callees.finish_callees,
    emit.lower_for_processor,
    emit.inline_small_functions,
    emit.bound_stack,
    emit.vectorize_loops,
    emit.widen_masks,
    emit.part_runs_of_loads,
    emit.cut_long_function,
]
PLANNING = PIPELINE[: PIPELINE.index(emit.emit_groups)]
