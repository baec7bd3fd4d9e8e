"""Hands out the memory in a thread's arena that holds what is private to work-items.

A function reaches an area through an argument "area.N", and finds its item's place with these, all i32:

    item         its number in the group, counted in the order that items run
    row          the number of its row, a run of items that differ only along the dimension of the lanes
    tile_item    its number among the items that run together
    item_pitch   at least the group's number of items
"""

from dataclasses import dataclass, field

from cruller.ir.types import I32, POINTER, round_up
from cruller.ir.values import Argument, Function
from cruller.opencl.abi import ARENA_ALIGNMENT
from cruller.passes.editing import named_argument


@dataclass(frozen=True)
class Area:
    """It takes `size` bytes from `offset`; if `per_item`, both count for each of `item_pitch` items."""

    name: str
    offset: int
    size: int
    per_item: bool

    def pointer(self, function: Function) -> Argument:
        return named_argument(function, self.name, POINTER)


@dataclass
class Areas:
    """Fixed areas come first in the arena."""

    fixed_bytes: int = 0
    bytes_per_item: int = 0
    by_name: dict[str, Area] = field(default_factory=dict)

    def fixed(self, size: int) -> Area:
        area = self._add(self.fixed_bytes, size, False)
        self.fixed_bytes += round_up(size, ARENA_ALIGNMENT)
        return area

    def per_item(self, size: int, alignment: int = 1) -> Area:
        area = self._add(round_up(self.bytes_per_item, alignment), size, True)
        self.bytes_per_item = area.offset + size
        return area

    def _add(self, offset: int, size: int, per_item: bool) -> Area:
        area = Area(f"area.{len(self.by_name)}", offset, size, per_item)
        self.by_name[area.name] = area
        return area


def place(function: Function, name: str) -> Argument:
    """One of the numbers that this module's heading lists."""
    return named_argument(function, name, I32)
