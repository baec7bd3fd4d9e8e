"""Hands out the memory in a thread's arena that holds what is private to work-items."""

from cruller.ir.types import POINTER, round_up
from cruller.ir.values import Argument, Function
from cruller.kernel.inputs import Area, argument_for
from cruller.opencl.abi import ARENA_ALIGNMENT
from cruller.records import dataclass

PITCH_MULTIPLE = 16


@dataclass
class Areas:
    """Fixed areas come first in the arena."""

    fixed_bytes: int = 0
    bytes_per_item: int = 0

    def fixed(self, size: int) -> Area:
        area = Area(self.fixed_bytes, size, False)
        self.fixed_bytes += round_up(size, ARENA_ALIGNMENT)
        return area

    def per_item(self, size: int, alignment: int = 1) -> Area:
        area = Area(round_up(self.bytes_per_item, alignment), size, True)
        self.bytes_per_item = area.offset + size
        return area


def start_of(area: Area, function: Function) -> Argument:
    return argument_for(function, area, POINTER)


def known_pitch(local_size: tuple[int, ...]) -> int:
    """The items that an area has room for; 0 for a group of unknown size."""
    return round_up(local_size[0] * local_size[1] * local_size[2], PITCH_MULTIPLE)
