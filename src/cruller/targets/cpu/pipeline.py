"""The second half of the CPU's pipeline: from the function of one work-item to the one that runs groups."""

from dataclasses import dataclass, replace

from cruller.ir.builder import Builder
from cruller.ir.ops import Op
from cruller.ir.parser import ModuleSource, parse_module
from cruller.ir.types import LOCAL, VOID, round_up
from cruller.ir.values import Function, Module
from cruller.opencl.abi import CodeFlag, CodeInfo, VariantFlag
from cruller.passes import variables
from cruller.passes.areas import Areas
from cruller.passes.cache_hints import STREAMED
from cruller.passes.defer_atomics import Table, defer_atomics
from cruller.passes.editing import named_argument, remove_dead_code
from cruller.passes.flatten_ids import flatten_ids
from cruller.passes.lock_step import place_cuts
from cruller.passes.lower_address_spaces import lower_address_spaces
from cruller.passes.lower_sub_groups import lower_sub_groups
from cruller.passes.lower_unshared import mark_unshared
from cruller.passes.private_memory import Copies, place_private_memory
from cruller.passes.split_barriers import Regions, find_cuts
from cruller.passes.vectorize.bundles import Tile
from cruller.passes.widen_masks import widen_masks
from cruller.targets import llvm
from cruller.targets.cpu.estimates import lower_estimates
from cruller.targets.cpu.group_function import Group, build_entry
from cruller.targets.cpu.item import Item, make_item
from cruller.targets.cpu.launch_values import LaunchValues, known_pitch
from cruller.targets.cpu.line_tables import keep_lines
from cruller.targets.cpu.long_functions import shorten
from cruller.targets.cpu.permutes import lower_permutes
from cruller.targets.cpu.plan import Layout, Planner
from cruller.targets.cpu.processor import Processor
from cruller.targets.cpu.scalar_form import make_scalar
from cruller.targets.cpu.vector_regions import RegionPlan, plan_regions, split_item
from cruller.targets.portable import portable_optimizer
from cruller.targets.request import Request

_STACK_BYTES = 4096  # for private variables: a launch may run on its caller's stack
_GROUP_LENGTH, _GROUP_ROWS = 4096, 16  # that suit a kernel that cannot tell its groups apart
# InstCombine is left out: it takes longer than all these, and undoes the choice of shuffles and addresses.
_VECTOR_STEPS = ("sroa", "sccp", "simplify_cfg", "new_gvn", "aggressive_dce")


@dataclass
class Lowered:
    module: Module
    info: CodeInfo
    steps: tuple[str, ...]  # LLVM's, before it generates code
    remarks: tuple[str, ...]


@dataclass
class Plan:
    item: Item
    areas: Areas
    layout: Layout
    regions: Regions
    runs: list[RegionPlan]  # for each region
    tables: list[Table]


def plan_kernel(source: ModuleSource, request: Request, processor: Processor) -> Plan:
    item, areas = make_item(source, request, processor), Areas()
    _place_local_memory(item.function, areas)
    mark_unshared(item.function, keep_volatile=request.facts.relies_on_lock_step)
    asks_for_spaces = lower_address_spaces(item.function)
    planner = Planner(item, request, processor)
    flags = request.variant.flags & (VariantFlag.HOT | VariantFlag.DISJOINT | VariantFlag.WIDE)
    may_defer = flags == VariantFlag.HOT | VariantFlag.DISJOINT and not request.facts.may_wait
    tables = defer_atomics(item.function, areas) if may_defer else []
    if reason := planner.reason_against_vectors():
        regions = _split_singly(item, request, areas, 0 if asks_for_spaces else _STACK_BYTES)
        return Plan(
            item, areas, Layout(1, reason), regions, [RegionPlan(each.function) for each in regions.regions], tables
        )
    own_time = planner.time_in_own_vectors()
    make_scalar(item, areas, planner)
    layout = planner.choose_layout()
    if not planner.gains_from_lanes(layout, own_time):
        plan = plan_kernel(source, replace(request, width=1), processor)
        return replace(plan, layout=Layout(1, "the kernel's own vector types fill the registers at less cost"))
    if layout.is_flat:
        flatten_ids(item.function, item.local_size)
    return Plan(item, areas, layout, *plan_regions(item, areas, layout, planner), tables)


def lower_kernel(source: ModuleSource, request: Request, processor: Processor) -> Lowered:
    plan = plan_kernel(source, request, processor)

    def run_items(build: Builder, group: Group, number: int) -> None:
        plan.runs[number].run(build, group, processor)

    function = build_entry(plan.regions, run_items, request, plan.item.local_size, plan.layout, plan.areas, plan.tables)
    module = function.module
    for other in module.functions:
        if other.name.startswith("cruller."):
            module.remove(other)
    if any(STREAMED in store.metadata for store in function.instructions(Op.STORE)):
        for end in function.instructions(Op.RET):
            Builder.before(end).call_named("llvm.x86.sse.sfence", VOID)
    lower_estimates(module, processor)
    lower_permutes(module, processor)
    remove_dead_code(function)
    keep_lines(function)
    is_hot, info = bool(request.variant.flags & VariantFlag.HOT), _code_info(plan, request)
    steps: tuple[str, ...] = _VECTOR_STEPS
    if not any(run.usual for run in plan.runs):
        steps = ("sroa", "O2-vectorized" if is_hot else "O2")
    elif is_hot and not processor.has_avx512:
        module, steps = parse_module(llvm.optimized_text(str(module), portable_optimizer(), steps)), ("aggressive_dce",)
        widen_masks(module.function(function.name))
    module = shorten(module, info, is_hot, lambda build: LaunchValues(build, request, plan.item.local_size, plan.areas))
    return Lowered(module, info, steps, (describe(plan),))


def describe(plan: Plan) -> str:
    tiles = ", ".join(dict.fromkeys(run.describe() for run in plan.runs))
    if plan.layout.width == 1:
        return f"width 1, as {plan.layout.reason}"
    return f"width {plan.layout.width} along dimension {plan.layout.order[0]}, as {plan.layout.reason}; {tiles}"


def _place_local_memory(function: Function, areas: Areas) -> None:
    """The builtins' own `local` variables do not count against the kernel's."""
    for variable in function.module.variables:
        if variable.space == LOCAL and variable.name.startswith("cruller.scratch."):
            variable.replace_uses(named_argument(function, areas.fixed(variable.value_type.size).name, variable.type))
            function.module.remove(variable)
    variables.place_local_variables(function)


def _split_singly(item: Item, request: Request, areas: Areas, stack_bytes: int) -> Regions:
    function = item.function
    if item.has_sub_groups:
        lower_sub_groups(function, areas)
    if request.facts.relies_on_lock_step:
        place_cuts(function)
        mark_unshared(function)
    if find_cuts(function, one_by_one=True):
        place_private_memory(function, areas, Copies(known_pitch(item.local_size), "item"), interleave=False)
    else:
        place_private_memory(function, areas, Copies(1, "tile_item"), False, stack_bytes)
    return split_item(item, request, areas, (0, 1, 2), one_by_one=True)


def _code_info(plan: Plan, request: Request) -> CodeInfo:
    item, areas, (across, down, _) = plan.item, plan.areas, plan.layout.order
    tile = plan.runs[0].usual.tile if plan.runs[0].usual else Tile(1)
    step, most = [1, 1, 1], [1, 1, 1]
    step[across], step[down] = tile.span, tile.rows
    most[across] = round_up(_GROUP_LENGTH, tile.span)
    most[down] = round_up(_GROUP_ROWS, tile.rows)
    flags = CodeFlag.GROUPLESS * item.is_groupless | CodeFlag.PRINTS * item.prints
    flags |= CodeFlag.MAY_WAIT * request.facts.may_wait
    return CodeInfo(flags, areas.fixed_bytes, areas.bytes_per_item, item.unwritten_arguments, tuple(step), tuple(most))
