"""Chooses how a kernel's items are laid over the lanes of vectors."""

from math import prod

from cruller.analysis.ids import shapes_in_any_layout
from cruller.analysis.loops import Loops
from cruller.analysis.own_loops import widest_element
from cruller.ir import intrinsics
from cruller.ir.constants import TRUE
from cruller.ir.ops import Op
from cruller.passes import llvm
from cruller.passes.editing import calls_of
from cruller.passes.forms import Form
from cruller.passes.runner import as_pass
from cruller.passes.vectorize import analyse
from cruller.passes.vectorize.bundles import Tile
from cruller.records import replace
from cruller.targets.cpu.schedule import weights
from cruller.targets.cpu.schedule.cost_model import CostModel
from cruller.targets.cpu.state import CpuKernel, Layout, OwnVectors

LEAST_WIDTH = 4
_LEAST_OWN_LANES = 4  # of a vector type that is worth keeping
_MANY_ITEMS = 512
_TRIED_COLUMNS = (1, 2, 4)
_ASKED = "that was asked for"


def can_merge_groups(kernel: CpuKernel) -> bool:
    """Whether lanes can lie across groups, and no row of a group would fill them."""
    facts, local = kernel.facts, kernel.local_size
    if not local[0] or facts.groups_share or kernel.has_huge_arrays or (facts.has_barriers and prod(local) > 1):
        return False
    return max(local) < kernel.native_width and not calls_of(kernel.module, intrinsics.CHECKER)


def should_merge_groups(kernel: CpuKernel) -> bool:
    """A few items with loops are each meant for a core."""
    if not can_merge_groups(kernel) or kernel.asked.width == 1:
        return False
    items = prod(kernel.global_size) or prod(kernel.variant.usual_size)
    return not kernel.asked.allows_width_1 or items >= _MANY_ITEMS or not kernel.signature.has_loops


@as_pass(requires=Form.INPUTS | Form.LOOPS)
def choose_width(kernel: CpuKernel) -> bool:
    """Whether the kernel can run in lanes at all, and in how many at most."""
    asked, fixed = kernel.asked.width, kernel.fixed_width
    if reason := _reason_against_lanes(kernel):
        kernel.layout = Layout(1, reason)
    elif fixed:
        why = "that is the size of its sub-groups" if kernel.facts.has_sub_groups else "it relies on lock-step"
        kernel.layout = Layout(fixed, why)
    else:
        native = f"this CPU's vectors hold {kernel.native_width} values of 32 bits"
        kernel.layout = Layout(asked or kernel.native_width, _ASKED if asked else native)
        kernel.own_vectors = _own_vectors(kernel) if kernel.asked.allows_width_1 else None
    lacks_lanes = not kernel.in_lanes and (kernel.asked.dimension is not None or kernel.asked.tiles)
    if asked not in (None, kernel.layout.width) or lacks_lanes:
        kernel.objections.append(f"its width is {kernel.layout.width}, as {kernel.layout.reason}")
    return False


def _reason_against_lanes(kernel: CpuKernel) -> str:
    if kernel.is_quick:
        return "it is quick code"
    if kernel.asked.width == 1:
        return _ASKED
    if kernel.has_huge_arrays and not kernel.fixed_width:
        return "its private memory is too large to copy for each lane"
    if _waits_rule_out_lanes(kernel):
        return "its work-items may wait for each other in a loop, as at a lock"
    return "its groups have one work-item" if kernel.extent == (1, 1, 1) and kernel.asked.allows_width_1 else ""


def _waits_rule_out_lanes(kernel: CpuKernel) -> bool:
    yields = calls_of(kernel.module, intrinsics.YIELD)
    if yields and kernel.facts.has_sub_groups:
        if kernel.sharing.relies_on_lock_step:
            return True
        # A sub-group stays whole only if all its items yield together.
        return not shapes_in_any_layout(kernel.function).partial_blocks().isdisjoint(call.block for call in yields)
    contends = any(call.operands[0] is TRUE for call in yields)
    return contends and not kernel.fixed_width and not kernel.facts.has_barriers and kernel.asked.allows_width_1


def _own_vectors(kernel: CpuKernel) -> OwnVectors | None:
    """None unless the kernel moves whole vectors, or has a loop that could."""
    function, width = kernel.function, kernel.layout.width
    if any(each.accessed_type.lanes >= _LEAST_OWN_LANES for each in function.instructions(Op.LOAD, Op.STORE)):
        reason = "the kernel's own vector types fill the registers at less cost"
    elif (kernel.is_hot or kernel.is_warm) and any(map(widest_element, Loops(function))):
        reason = "vectors along a work-item's own loops cost less"
    else:
        return None
    model = CostModel(analyse(function, (0, 1, 2), Tile(width)), kernel.processor, width, is_scalarized=False)
    return OwnVectors(str(kernel.module), replace(kernel.areas), kernel.forms, model.scalar_time(), reason)


@as_pass(requires=Form.SCALARS | Form.LOOPS, when=lambda kernel: kernel.in_lanes)
def choose_layout(kernel: CpuKernel) -> bool:
    layouts = possible_layouts(kernel)
    kernel.layout = layouts[0] if len(layouts) == 1 else min(layouts, key=lambda each: _time_of_item(kernel, each))
    if kernel.asked.dimension not in (None, kernel.layout.order[0]):
        kernel.objections.append(f"its lanes lie along dimension 0, as {kernel.layout.reason}")
    own = kernel.own_vectors
    if not own or _gains_from_lanes(kernel, own.time):
        return False
    (kernel.function,) = llvm.reread([kernel.function], own.text)
    kernel.areas, kernel.forms, kernel.array_copies = own.areas, own.forms, 0
    kernel.layout = Layout(1, own.reason)
    return True


def possible_layouts(kernel: CpuKernel) -> list[Layout]:
    local, extent, widest, asked = kernel.local_size, kernel.extent, kernel.layout, kernel.asked
    if kernel.fixed_width:
        has_whole_rows = bool(local[0]) and (local[0] % widest.width == 0 or local[1:] == (1, 1))
        return [replace(widest, sizes=local if has_whole_rows else (prod(local), 1, 1), is_flat=not has_whole_rows)]
    layouts = []
    for d in [d for d in range(3) if extent[d] > 1] if asked.dimension is None else [asked.dimension]:
        order = (d, *sorted((other for other in range(3) if other != d), key=lambda other: extent[other] == 1))
        fitting = max(LEAST_WIDTH, 1 << (extent[d] - 1).bit_length()) if extent[d] > 1 else widest.width
        width = asked.width or min(widest.width, fitting)
        why = widest.reason if width == widest.width else f"its rows have {extent[d]} work-items"
        layouts.append(Layout(width, why, order, tuple(local[each] for each in order)))
    return layouts or [replace(widest, sizes=local)]


def _model_of_item(kernel: CpuKernel, layout: Layout) -> CostModel:
    """Rough: regions are not told apart."""
    return CostModel(analyse(kernel.function, layout.order, Tile(layout.width)), kernel.processor, layout.width)


def _time_of_item(kernel: CpuKernel, layout: Layout) -> float:
    length, time = kernel.extent[layout.order[0]], _model_of_item(kernel, layout).time(Tile(layout.width))
    return time * -(-length // layout.width) / length * (weights.OTHER_DIMENSION if layout.order[0] else 1)


def _gains_from_lanes(kernel: CpuKernel, own_time: float) -> bool:
    layout = kernel.layout
    length, model = kernel.extent[layout.order[0]] or weights.UNKNOWN_SIZE, _model_of_item(kernel, layout)
    columns = [count for count in _TRIED_COLUMNS if count == 1 or (kernel.is_hot and count * layout.width <= length)]
    time = min(model.time(Tile(layout.width, count)) / count for count in columns)
    return time / min(length, layout.width) < weights.LANES_MUST_TAKE * own_time
