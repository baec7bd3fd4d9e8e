"""What `cruller explain` gathers about each line of a program, whatever the target."""

from collections import defaultdict
from enum import IntEnum

from cruller.frontend.signature import Signature
from cruller.ir.ops import ATOMICS, Op
from cruller.ir.types import LOCAL, pointer_type
from cruller.ir.values import Instruction, Value, Variable
from cruller.kernel.inputs import Area, KernelArgument, ProgramVariable
from cruller.records import dataclass, field

Place = tuple[str, int]  # a file and a line


class Behaviour(IntEnum):
    UNIFORM = 1  # the same for all the items that run together
    VARYING = 2  # done by all, each with values of its own
    DIVERGENT = 3  # done by some, or deciding which go on


@dataclass
class Line:
    behaviour: Behaviour = Behaviour.UNIFORM
    share: float = 0  # of the time
    notes: dict[str, None] = field(default_factory=dict)
    hints: dict[str, None] = field(default_factory=dict)


Lines = defaultdict[Place, Line]


def place_of(instruction: Instruction) -> Place | None:
    position = instruction.position
    return (position.file, position.line) if position and position.line else None


def name_access(access: Instruction, root: Value, signature: Signature) -> str:
    """Such as "read of 'table'". `root` starts the object that its address lies in."""
    verb = "atomic on" if access.op in ATOMICS else "read of" if access.op is Op.LOAD else "write to"
    return f"{verb} {_name_object(root, signature)}"


def is_private(root: Value) -> bool:
    return isinstance(root.input, Area) or (isinstance(root, Instruction) and root.op is Op.ALLOCA)


def _name_object(root: Value, signature: Signature) -> str:
    if isinstance(root.input, KernelArgument):
        return f"'{signature.parameters[root.input.index].name}'"
    if root.type is pointer_type(LOCAL):
        return "local memory"
    if isinstance(root, Variable) or isinstance(root.input, ProgramVariable):
        return "a variable of the program"
    return "a private array" if is_private(root) else "memory"
