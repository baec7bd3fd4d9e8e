"""Numbers a group's items in one row, so that each sub-group is one vector whatever the group's shape.

%local_id.0    =>    %item % %local_size.0
%local_id.1    =>    %item / %local_size.0 % %local_size.1
"""

from cruller.ir.builder import Builder
from cruller.ir.constants import integer
from cruller.ir.ops import Op
from cruller.ir.types import I32
from cruller.ir.values import Function, Value
from cruller.passes.areas import place
from cruller.passes.editing import named_argument


def flatten_ids(item: Function, local_size: tuple[int, ...]) -> None:
    """`local_size` has zeros where it is not known."""
    build = Builder.at_start(item.entry)
    arguments = {argument.name: argument for argument in item.arguments}
    rest: Value = place(item, "item")
    for d, known in enumerate(local_size):
        size = integer(I32, known) if known else place(item, f"local_size.{d}")
        own = rest if d == 2 else build.binary(Op.UREM, rest, size)
        rest = build.binary(Op.UDIV, rest, size)
        if local := arguments.get(f"local_id.{d}"):
            local.replace_uses(own)
        if whole := arguments.get(f"global_id.{d}"):
            whole.replace_uses(
                build.add(named_argument(item, f"first_id.{d}", whole.type), build.resize(own, whole.type))
            )
