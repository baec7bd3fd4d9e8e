"""Chooses how a kernel's items are laid over vectors."""

from dataclasses import dataclass
from math import hypot, inf, prod

from cruller.analysis.accesses import Accesses
from cruller.analysis.shapes import VARYING, Shapes
from cruller.analysis.structure import Structure
from cruller.ir import intrinsics
from cruller.ir.constants import TRUE
from cruller.ir.ops import Op
from cruller.ir.values import Function
from cruller.opencl.abi import CPU_SUB_GROUP_SIZE, LOCK_STEP_ITEMS, VariantFlag
from cruller.passes.editing import calls_of
from cruller.passes.split_barriers import id_shapes
from cruller.passes.vectorize import analyse
from cruller.passes.vectorize.bundles import Tile
from cruller.targets.cpu.cost_model import CostModel
from cruller.targets.cpu.item import Item
from cruller.targets.cpu.processor import Processor
from cruller.targets.request import Request

_COUNTS = (1, 2, 3, 4, 5, 6, 8, 16, 32)  # of a tile's columns, or of its rows
_MOST_IN_ALL = 24000  # instructions of a kernel's tiles
_LARGE = 1024  # stands for a size that is not known
_MOST_INSTRUCTIONS = 3000  # of one tile: more take too long to compile, and overflow the CPU's decoded cache


@dataclass(frozen=True)
class Layout:
    """What all regions of a kernel share."""

    width: int
    reason: str
    order: tuple[int, ...] = (0, 1, 2)  # the dimension of the lanes, that of the rows, and the third
    sizes: tuple[int, ...] = (0, 0, 0)  # a group's, in that order; zeros where they are not known
    is_flat: bool = False  # the group is one row


@dataclass(frozen=True)
class Body:
    """A region's code for one kind of tile."""

    tile: Tile
    accesses: Accesses


class Planner:
    def __init__(self, item: Item, request: Request, processor: Processor) -> None:
        self.item, self.request, self.processor = item, request, processor
        self.is_hot = bool(request.variant.flags & VariantFlag.HOT)
        # The items that must run together as one vector, if any must.
        in_step = LOCK_STEP_ITEMS if request.facts.relies_on_lock_step else 0
        self.fixed_width = CPU_SUB_GROUP_SIZE if item.has_sub_groups else in_step
        self.full_width = self.fixed_width or request.width or processor.vector_bytes // 4
        self.most_items = self.fixed_width or 512  # in a tile
        self.items_with_arrays = min(self.most_items, self.full_width * (1 + self.is_hot))
        self.most_instructions = _MOST_INSTRUCTIONS
        self.extent = item.local_size if any(item.local_size) else tuple(request.variant.global_size)

    def share_code_among(self, regions: int) -> None:
        self.most_instructions = min(_MOST_INSTRUCTIONS, _MOST_IN_ALL // regions)

    def reason_against_vectors(self) -> str:
        if self.request.width == 1:
            return "that was asked for"
        if self.item.has_sub_groups and self.request.facts.relies_on_lock_step:
            return "it has sub-groups, and relies on lock-step in longer runs"
        if self._waits_rule_out_vectors():
            return "its work-items may wait for each other in a loop, as at a lock"
        return "its groups have one work-item" if self.extent == (1, 1, 1) and not self.request.width else ""

    def _waits_rule_out_vectors(self) -> bool:
        function = self.item.function
        yields = calls_of(function.module, intrinsics.YIELD)
        if yields and self.item.has_sub_groups:
            # A sub-group stays whole only if all its items yield together.
            shapes = Shapes(Structure(function), id_shapes(function, (0, 1, 2), (VARYING,) * 3))
            return not shapes.partial_blocks().isdisjoint(call.block for call in yields)
        contends = any(call.operands[0] is TRUE for call in yields)
        return contends and not self.fixed_width and not calls_of(function.module, intrinsics.BARRIER)

    def time_in_own_vectors(self) -> float:
        """For an item that runs alone, before it is scalarized. Infinite unless it moves whole vectors."""
        function = self.item.function
        moves_vectors = any(each.accessed_type.lanes > 3 for each in function.instructions(Op.LOAD, Op.STORE))
        if not moves_vectors or self.fixed_width or self.request.width:
            return inf
        accesses = analyse(function, (0, 1, 2), Tile(self.full_width))
        return CostModel(accesses, self.processor, self.full_width, is_scalarized=False).scalar_time()

    def gains_from_lanes(self, layout: Layout, own_time: float) -> bool:
        """Roughly: regions are not told apart. In doubt it does not, as an item's own vectors compile sooner."""
        if own_time == inf:
            return True
        length, model = self.extent[layout.order[0]] or _LARGE, self._model_of_item(layout)
        columns = [count for count in (1, 2, 4) if count == 1 or (self.is_hot and count * layout.width <= length)]
        time = min(model.time(Tile(layout.width, count)) / count for count in columns)
        return time / min(length, layout.width) < 0.8 * own_time

    def choose_layout(self) -> Layout:
        local, full = self.item.local_size, self.full_width
        if self.fixed_width:
            has_whole_rows = bool(local[0]) and (local[0] % full == 0 or local[1:] == (1, 1))
            sizes = local if has_whole_rows else (prod(local), 1, 1)
            why = "that is the size of its sub-groups" if self.item.has_sub_groups else "it relies on lock-step"
            return Layout(full, why, sizes=sizes, is_flat=not has_whole_rows)
        reason = "that was asked for" if self.request.width else f"this CPU's vectors hold {full} values of 32 bits"
        layouts = []
        for d in (d for d in range(3) if self.extent[d] > 1):
            order = (d, *sorted((other for other in range(3) if other != d), key=lambda other: self.extent[other] == 1))
            width = self.request.width or min(full, max(4, 1 << (self.extent[d] - 1).bit_length()))
            why = reason if width == full else f"its rows have {self.extent[d]} work-items"
            layouts.append(Layout(width, why, order, tuple(local[each] for each in order)))
        if len(layouts) < 2:
            return layouts[0] if layouts else Layout(full, reason, sizes=local)
        return min(layouts, key=self._layout_cost)

    def _layout_cost(self, layout: Layout) -> float:
        """For each item. Dimension 0 is favoured: authors lay their data out for it."""
        length, one = self.extent[layout.order[0]], Tile(layout.width)
        time = self._model_of_item(layout).time(one)
        return time * -(-length // layout.width) / length * (1.3 if layout.order[0] else 1)

    def _model_of_item(self, layout: Layout) -> CostModel:
        return CostModel(analyse(self.item.function, layout.order, Tile(layout.width)), self.processor, layout.width)

    def choose_tile(self, region: Function, layout: Layout, periods: dict[int, int] | None) -> Tile | None:
        """None where the region runs faster one item at a time. `periods` are those of a `Guess`."""
        width, one = layout.width, Tile(layout.width)
        if self.fixed_width:
            return one
        across, down, _ = (self.extent[d] for d in layout.order)
        has_rows = down > 1 and (self.item.is_groupless or bool(layout.sizes[0]))
        model = CostModel(analyse(region, layout.order, Tile(width, 1, 1 + has_rows), across), self.processor, width)
        tiles = [Tile(width, columns, rows) for rows in (_COUNTS if has_rows else (1,)) for columns in _COUNTS]
        tiles = [t for t in tiles if t.span * t.rows <= self.most_items and model.size(t) <= self.most_instructions]
        whole_across, whole_down, _ = (self.request.variant.global_size[d] or _LARGE for d in layout.order)

        single_time = model.time(one)

        def cost(tile: Tile) -> float:
            """For each vector. What whole tiles leave over runs in single vectors."""
            covered = _share(across, tile.span) * _share(down, tile.rows)
            if periods is not None:
                for d, step in zip(layout.order, (tile.span, tile.rows), strict=False):
                    covered *= 1 if periods.get(d, step) % step == 0 else max(0, 1 - step / periods[d])
                covered *= max(0, 1 - tile.span / whole_across) * (1 - (tile.rows - 1) / whole_down)
            time = model.time(tile, layout.sizes[0] == tile.span) / (tile.columns * tile.rows)
            return covered * time + (1 - covered) * single_time * 1.3

        items = prod(self.request.variant.global_size)
        best = min(tiles, key=lambda tile: hypot(cost(tile), model.memory_time(tile, items)), default=one)
        # The driver shares a few items among its threads before it fills vectors.
        lanes = min(width, max(1, (across or _LARGE) // (4 if self.item.is_groupless and down == 1 else 1)))
        if not self.request.width and model.scalar_time() * lanes < cost(best):
            return None
        return best


def _share(length: int, step: int) -> float:
    """How much of a length whole steps cover."""
    length = length or _LARGE
    return (length - length % step) / length
