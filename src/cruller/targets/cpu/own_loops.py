"""The CPU's pass that puts lanes along the loops of a work-item that runs alone."""

from cruller.analysis.accesses import Accesses
from cruller.analysis.loops import Loop, Loops
from cruller.analysis.own_loops import widest_element
from cruller.analysis.pointers import find_roots
from cruller.analysis.steps import iterations_of
from cruller.ir.builder import Builder
from cruller.ir.values import Value
from cruller.kernel.areas import Areas
from cruller.passes.editing import remove_dead_code
from cruller.passes.forms import Form
from cruller.passes.loop_lanes.outline import Outlined, iterations_are_apart, outline
from cruller.passes.loop_lanes.parts import Parts, find_parts
from cruller.passes.loop_lanes.rewrite import rewrite
from cruller.passes.lower.narrow_addresses import narrow_addresses
from cruller.passes.lower.scalarize import scalarize
from cruller.passes.optimize.common_subexpressions import share_subexpressions
from cruller.passes.optimize.merge_accesses import merge_accesses
from cruller.passes.optimize.tell_apart import are_apart
from cruller.passes.vectorize.bundles import Tile
from cruller.records import replace
from cruller.targets.cpu.item import is_small, lower_function_for_lanes
from cruller.targets.cpu.optional import as_step
from cruller.targets.cpu.schedule import weights
from cruller.targets.cpu.schedule.cost_model import CostModel
from cruller.targets.cpu.state import CpuKernel

_SIZES = range(24, 600)  # of a loop, in instructions: a smaller one has little to gain, and a larger compiles slowly
_MOST_LOOPS = 8


def _has_own_loops(kernel: CpuKernel) -> bool:
    is_one_region = len(kernel.plans) == 1 and Form.LOOPS in kernel.forms
    return not kernel.in_lanes and is_one_region and not kernel.sharing.synchronises


@as_step(Form.REGIONS, _has_own_loops, breaks=Form.LOOPS | Form.NO_STACK)
def loop_lanes(kernel: CpuKernel) -> bool:
    loops = sorted(
        (each for each in Loops(kernel.function) if _is_worth_a_look(kernel, each)), key=lambda it: -it.depth
    )
    found = [parts for parts in map(find_parts, loops) if parts][:_MOST_LOOPS]
    roots = find_roots(kernel.function) if found else {}
    kernel.loops_in_lanes = sum(_try_lanes(kernel, parts, roots) for parts in found)
    return bool(kernel.loops_in_lanes)


def _is_worth_a_look(kernel: CpuKernel, loop: Loop) -> bool:
    """LLVM vectorises the plainest loops by itself."""
    if sum(len(block.contents()) for block in loop.blocks) not in _SIZES or widest_element(loop):
        return False
    return (iterations_of(loop) or kernel.native_width) >= kernel.native_width


def _try_lanes(kernel: CpuKernel, parts: Parts, roots: dict[Value, Value]) -> bool:
    areas: Areas = replace(kernel.areas)
    outlined = outline(parts, areas, kernel.native_width)
    accesses = _prepare(kernel, outlined, roots)
    is_taken = accesses is not None and _gains(kernel, parts, accesses)
    if accesses and is_taken:
        kernel.areas = areas
        rewrite(parts, outlined, accesses, kernel.processor.moves(Builder(kernel.function.entry)))
    kernel.module.remove(outlined.function)
    return is_taken


def _prepare(kernel: CpuKernel, outlined: Outlined, outer_roots: dict[Value, Value]) -> Accesses | None:
    """None if its iterations may depend on each other."""
    function, width = outlined.function, kernel.native_width

    def outer(root: Value) -> Value:
        source = outlined.sources.get(root, root)  # type: ignore[call-overload]
        return outer_roots.get(source, source)

    def may_overlap(first: Value, second: Value) -> bool:
        return not are_apart(outer(first), outer(second), kernel.buffers_are_apart)

    lower_function_for_lanes(function)
    scalarize(function)
    narrow_addresses(function, lambda root: is_small(kernel, outer(root)))
    remove_dead_code(function)
    share_subexpressions(function)
    roots, accesses = find_roots(function), outlined.analyse(width)
    if not iterations_are_apart(accesses, lambda address: roots.get(address, address), may_overlap):
        return None
    merge_accesses(function, accesses, may_overlap)
    remove_dead_code(function)
    return outlined.analyse(width)


def _gains(kernel: CpuKernel, parts: Parts, accesses: Accesses) -> bool:
    model, width = CostModel(accesses, kernel.processor, accesses.width), accesses.width
    carrying = (len(parts.carried) + len(parts.handed)) * model.costs.scalar_operation
    mispredicted = weights.MISPREDICTED_BRANCH * bool(accesses.shapes.branches)
    return model.time(Tile(width)) / width + carrying < weights.LANES_MUST_TAKE * (model.scalar_time() + mispredicted)
