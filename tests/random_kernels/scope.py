"""What the generator may use at one point of a kernel."""

from dataclasses import dataclass, field, replace
from enum import IntEnum

from random_kernels.datatypes import Type
from random_kernels.syntax import Expression


class Level(IntEnum):
    """Among which work-items a value is the same, or control runs in step."""

    GROUP = 0
    SUB_GROUP = 1
    ITEM = 2


@dataclass(frozen=True)
class Known:
    value: Expression
    level: Level
    is_index: bool = False  # small enough to go into an address
    is_variable: bool = False  # may be assigned


@dataclass(frozen=True)
class PrivateArray:
    name: str
    type: Type
    length: int


@dataclass(frozen=True)
class Scope:
    level: Level
    known: tuple
    depth: int = 0
    # Where control may jump. A jump is allowed from a scope whose level is no higher than its target's.
    jumps: dict = field(default_factory=dict)  # by "break", "continue", "return" or a label's name
    unplaced_labels: list = field(default_factory=list)
    in_exchange: bool = False  # the arrays that a group shares are being written

    def nested(self, level, **changes):
        return replace(self, level=max(self.level, level), depth=self.depth + 1, **changes)

    def knowing(self, value, level):
        """A fresh index is named three times, to be chosen more often."""
        return replace(self, known=self.known + (Known(value, level, is_index=True),) * 3)
