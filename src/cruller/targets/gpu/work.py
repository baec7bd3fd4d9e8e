"""What a kernel spends its time on, as far as the choice of a schedule needs to know."""

from cruller.analysis.accesses import LikelyShapes
from cruller.analysis.divergence import Divergence
from cruller.analysis.loops import Loops
from cruller.analysis.shapes import Shape, Shapes
from cruller.analysis.structure import Structure
from cruller.ir.ops import ACCESSES, Op
from cruller.ir.values import Argument, Function
from cruller.kernel.inputs import GlobalId, LocalId
from cruller.opencl.abi import GPU_WIDEST_ACCESS
from cruller.records import dataclass


@dataclass(frozen=True)
class Work:
    instructions: int
    loads: int
    has_loops: bool
    has_uneven_loops: bool  # which items leave after different counts
    has_uneven_loads: bool  # in such a loop
    # For dimensions 0 and 1: whether a loop loads something that is the same along it, but not along the other.
    reuses: tuple[bool, bool]
    contiguous_size: int | None  # of the largest access, if neighbouring items make all to places that could be merged


def ids_along(item: Function, *dimensions: int) -> list[Argument]:
    wanted = [kind(dimension) for kind in (GlobalId, LocalId) for dimension in dimensions]
    return [each for each in item.arguments if each.input in wanted]


def measure_work(item: Function) -> Work:
    loops, loads = Loops(item), list(item.instructions(Op.LOAD))
    across, down = (Divergence(item, ids_along(item, dimension)).varying for dimension in range(2))
    uneven = [
        loop for loop in loops if any(end.terminator in across or end.terminator in down for end, _ in loop.exits)
    ]
    uneven_loads = {each for each in loads if any(loop in uneven for loop in loops.around(each.block))}
    repeated = {each for each in loads if loops.depth(each.block)} - uneven_loads
    has_loops = any(loops) or not loops.is_reducible
    is_straight = not has_loops and all(len(block.successors) < 2 for block in item.blocks)
    return Work(
        len(list(item.instructions())),
        len(loads),
        has_loops,
        bool(uneven),
        bool(uneven_loads),
        (bool((repeated & down) - across), bool((repeated & across) - down)),
        _contiguous_size(item) if is_straight else None,
    )


def _contiguous_size(item: Function) -> int | None:
    inputs: dict[Argument, Shape] = dict.fromkeys(ids_along(item, 0), (1, 0))
    shapes = LikelyShapes(Shapes(Structure(item), inputs), inputs)
    strides = {each: stride for each in item.instructions(*ACCESSES) if (stride := shapes[each.address][0]) != 0}
    if all(stride == each.accessed_type.size <= GPU_WIDEST_ACCESS // 2 for each, stride in strides.items()):
        return max((each.accessed_type.size for each in strides), default=1)
    return None
