"""Numbers a group's items in one row, so that each sub-group is one vector whatever the group's shape.

%local_id.0    =>    %item % %local_size.0
%local_id.1    =>    %item / %local_size.0 % %local_size.1
"""

from cruller.ir.builder import Builder
from cruller.ir.constants import integer
from cruller.ir.ops import Op
from cruller.ir.types import I32
from cruller.ir.values import Function, Value
from cruller.kernel.inputs import FirstId, GlobalId, LocalId, LocalSize, Position, argument_for, find_argument


def flatten_ids(item: Function, local_size: tuple[int, ...]) -> None:
    """`local_size` has zeros where it is not known."""
    build = Builder.at_start(item.entry)
    rest: Value = argument_for(item, Position.ITEM)
    for d, known in enumerate(local_size):
        size = integer(I32, known) if known else argument_for(item, LocalSize(d))
        own = rest if d == 2 else build.binary(Op.UREM, rest, size)
        rest = build.binary(Op.UDIV, rest, size)
        if local := find_argument(item, LocalId(d)):
            local.replace_uses(own)
        if whole := find_argument(item, GlobalId(d)):
            whole.replace_uses(build.add(argument_for(item, FirstId(d), whole.type), build.resize(own, whole.type)))
