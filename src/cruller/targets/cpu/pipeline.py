"""The second half of the CPU's pipeline: from the function of one work-item to the one that runs groups."""

from dataclasses import dataclass

from cruller.ir import intrinsics
from cruller.ir.parser import ModuleSource
from cruller.ir.types import LOCAL
from cruller.ir.values import Function, Module
from cruller.opencl.abi import CodeFlag, CodeInfo
from cruller.passes import variables
from cruller.passes.areas import Areas
from cruller.passes.editing import calls_of, named_argument
from cruller.passes.lower_address_spaces import lower_address_spaces
from cruller.passes.lower_sub_groups import lower_sub_groups
from cruller.passes.lower_unshared import lower_unshared, mark_unshared
from cruller.passes.private_memory import Copies, place_private_memory
from cruller.passes.split_barriers import Regions, split_barriers
from cruller.targets.cpu.estimates import lower_estimates
from cruller.targets.cpu.group_function import RunItems, build_entry
from cruller.targets.cpu.item import Item, make_item
from cruller.targets.cpu.item_loops import run_one_by_one
from cruller.targets.cpu.launch_values import known_pitch
from cruller.targets.cpu.line_tables import keep_lines
from cruller.targets.cpu.processor import Processor
from cruller.targets.request import Request

_STACK_BYTES = 4096  # for private variables: a launch may run on its caller's stack


@dataclass
class Lowered:
    module: Module
    info: CodeInfo
    steps: tuple[str, ...]  # LLVM's, before it generates code
    remarks: tuple[str, ...] = ()


def lower_kernel(source: ModuleSource, request: Request, processor: Processor) -> Lowered:
    item, areas = make_item(source, request, processor), Areas()
    _place_local_memory(item.function, areas)
    mark_unshared(item.function)
    asks_for_spaces = lower_address_spaces(item.function)
    return _lower_singly(item, areas, asks_for_spaces, request, processor)


def _place_local_memory(function: Function, areas: Areas) -> None:
    """The builtins' own `local` variables do not count against the kernel's."""
    for variable in function.module.variables:
        if variable.space == LOCAL and variable.name.startswith("cruller.scratch."):
            variable.replace_uses(named_argument(function, areas.fixed(variable.value_type.size).name, variable.type))
            function.module.remove(variable)
    variables.place_local_variables(function)


def _lower_singly(item: Item, areas: Areas, asks_for_spaces: bool, request: Request, processor: Processor) -> Lowered:
    function, order = item.function, (0, 1, 2)
    if item.has_sub_groups:
        lower_sub_groups(function, areas)
    if item.has_sub_groups or calls_of(function.module, intrinsics.BARRIER):
        place_private_memory(function, areas, Copies(known_pitch(item.local_size), "item"), interleave=False)
    else:
        place_private_memory(function, areas, Copies(1, "tile_item"), False, 0 if asks_for_spaces else _STACK_BYTES)
    regions = split_barriers(function, areas, order, sub_groups_too=True)
    for region in regions.regions:
        lower_unshared(region.function)
    module = _assemble(
        item,
        regions,
        lambda build, group, at: run_one_by_one(build, group, regions.regions[at].function),
        order,
        areas,
        request,
        processor,
    )
    return Lowered(module, _code_info(item, areas, (1, 1, 1)), ("sroa", "O2"))


def _assemble(
    item: Item,
    regions: Regions,
    run: RunItems,
    order: tuple[int, ...],
    areas: Areas,
    request: Request,
    processor: Processor,
) -> Module:
    function = build_entry(regions, run, request, item.local_size, order, areas)
    module = function.module
    for other in module.functions:
        if other.name.startswith("cruller."):
            module.remove(other)
    lower_estimates(module, processor)
    keep_lines(function)
    return module


def _code_info(item: Item, areas: Areas, step: tuple[int, ...]) -> CodeInfo:
    flags = CodeFlag.GROUPLESS * item.is_groupless | CodeFlag.PRINTS * item.prints
    return CodeInfo(flags, areas.fixed_bytes, areas.bytes_per_item, item.unwritten_arguments, step, (4096, 16, 1))
