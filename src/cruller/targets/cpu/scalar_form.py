"""Brings a work-item's function into the form that the vectoriser takes."""

from cruller.ir.ops import Op
from cruller.ir.types import LOCAL, pointer_type
from cruller.ir.values import Argument, Function, Value, Variable
from cruller.opencl.abi import VariantFlag
from cruller.passes.areas import Areas
from cruller.passes.common_subexpressions import share_subexpressions
from cruller.passes.editing import remove_dead_code
from cruller.passes.lower_idioms import lower_idioms
from cruller.passes.lower_memory_intrinsics import lower_memory_intrinsics
from cruller.passes.lower_odd_accesses import lower_odd_accesses
from cruller.passes.narrow_addresses import narrow_addresses
from cruller.passes.private_memory import Copies, place_private_memory
from cruller.passes.scalarize import scalarize
from cruller.passes.select_elements import select_elements
from cruller.passes.split_barriers import find_cuts
from cruller.targets.cpu.item import Item
from cruller.targets.cpu.launch_values import known_pitch
from cruller.targets.cpu.plan import Planner


def make_scalar(item: Item, areas: Areas, planner: Planner) -> None:
    """Leaves only scalars, with 32-bit offsets where they suffice, and nothing on the stack."""
    function = item.function
    lower_memory_intrinsics(function)
    lower_idioms(function)
    lower_odd_accesses(function)
    has_arrays = any(function.instructions(Op.ALLOCA))
    if has_arrays and planner.is_hot:
        select_elements(function)
    if find_cuts(function, one_by_one=False):
        copies = Copies(known_pitch(item.local_size), "item")
    else:
        copies = Copies(planner.items_with_arrays, "tile_item")
        planner.most_items = copies.count if has_arrays else planner.most_items
    place_private_memory(function, areas, copies, interleave=True)
    scalarize(function)
    narrow(function, planner.request.variant.flags)


def narrow(function: Function, flags: int) -> None:
    def is_small(root: Value) -> bool:
        if isinstance(root, Argument) and root.name.startswith(("argument.", "variable.")):
            return not flags & VariantFlag.WIDE or root.type is pointer_type(LOCAL)
        return isinstance(root, Variable) or (isinstance(root, Argument) and root.name.startswith(("area.", "local.")))

    narrow_addresses(function, is_small)
    remove_dead_code(function)
    if flags & VariantFlag.HOT:
        share_subexpressions(function)
