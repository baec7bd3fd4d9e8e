"""What a work-item's function takes. Each of its arguments stands for one of these, as `argument.input` tells.

An input's text only names its argument where IR is printed.
"""

from enum import Enum

from cruller.ir.types import I32, Type
from cruller.ir.values import Argument, Function, Value
from cruller.opencl.abi import Launch
from cruller.records import astuple, dataclass


@dataclass(frozen=True)
class _Record:
    def __str__(self) -> str:
        return ".".join([type(self).__name__, *map(str, astuple(self))])


# The kernel's arguments


@dataclass(frozen=True)
class KernelArgument(_Record):
    index: int


class BufferArgument(KernelArgument):
    """A `global` or `constant` pointer."""


class LocalArgument(KernelArgument):
    """A `local` pointer."""


class ValueArgument(KernelArgument):
    """A number, a vector or a sampler; or the address of a struct or of an image's record."""


@dataclass(frozen=True)
class Member(_Record):
    """An integer in a struct argument, or in an image's record."""

    index: int
    offset: int
    bits: int


# Variables, and the thread's own memory


@dataclass(frozen=True)
class ProgramVariable(_Record):
    offset: int  # in the program's block of variables


@dataclass(frozen=True)
class LocalVariable(_Record):
    offset: int  # in the group's local memory


@dataclass(frozen=True)
class Area(_Record):
    """A part of the arena. It takes `size` bytes from `offset`; if `per_item`, both count for each item."""

    offset: int
    size: int
    per_item: bool


# Ids and sizes


@dataclass(frozen=True)
class Query(_Record):
    dimension: int


class GlobalId(Query): ...


class LocalId(Query): ...


class GroupId(Query): ...


class FirstId(Query):
    """The global id of the group's first item."""


class FirstItem(Query):
    """Where the part of the range starts that the groups cover, without the offset."""


class EndItem(Query):
    """Where it ends."""


class GlobalSize(Query): ...


class GlobalOffset(Query): ...


class LocalSize(Query):
    """Of this group. The last of a dimension may be smaller than the others."""


class EnqueuedLocalSize(Query): ...


class GroupCount(Query): ...


class LaunchField(Enum):
    """By its name in `abi.Launch`."""

    WORK_DIM = "work_dim"
    LOCAL_BYTES = "local_bytes"
    ARGUMENTS = "arguments"
    VARIABLES = "variables"
    PRINT_BUFFER = "print_buffer"
    CHECKER = "checker"
    PAUSE = "pause"
    PERSIST = "persist"
    ASK_DRIVER = "ask_driver"
    COMMAND = "command"

    @property
    def offset(self) -> int:
        return int(getattr(Launch, self.value).offset)


# What only a CPU's code takes


class Arena(Enum):
    START = "where the thread's arena starts"
    BYTES = "the size of all that lies in it"
    ITEM_PITCH = "the number of items that an area has room for: at least the group's"


class Position(Enum):
    """An item's number, by which it finds its part of an area."""

    ITEM = "in its group, counted in the order that items run"
    ROW = "that of its row: a run of items that differ only along the dimension of the lanes"
    IN_TILE = "among the items that run together"


@dataclass(frozen=True)
class Kept(_Record):
    """A value that is kept once for the group across a barrier, as it was when the region began."""

    number: int


@dataclass(frozen=True)
class KeptSlot(_Record):
    """Where a region writes that value for the next one."""

    number: int


class Outcome(Enum):
    """The addresses through which a region tells how it has ended."""

    NEXT = "the number of the region that is to run next"
    DONE = "false if it has declined its tile"


Input = _Record | LaunchField | Arena | Position | Outcome


def find_argument(function: Function, input: Input) -> Argument | None:
    return next((each for each in function.arguments if each.input == input), None)


def argument_for(function: Function, input: Input, type: Type = I32) -> Argument:
    """It is added if there is none."""
    argument = find_argument(function, input)
    if argument is None:
        argument = function.add_argument(type, str(input))
        argument.input = input
    return argument


def input_of(argument: Value) -> Input:
    assert isinstance(argument.input, Input), f"%{argument.name} stands for no input"
    return argument.input
