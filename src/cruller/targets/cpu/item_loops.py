"""The loops over a group's items."""

from collections.abc import Iterator
from contextlib import contextmanager

from cruller.ir.builder import Builder
from cruller.ir.constants import Integer, integer
from cruller.ir.ops import Op
from cruller.ir.types import I64
from cruller.ir.values import Function, Value
from cruller.passes.editing import copy_blocks
from cruller.targets.cpu.group_function import Group

_ZERO = integer(I64, 0)


@contextmanager
def counting(build: Builder, start: Value, stop: Value, step: int) -> Iterator[Value]:
    """A loop that runs at least once."""
    if isinstance(start, Integer) and isinstance(stop, Integer) and start.value + step >= stop.value:
        yield start
        return
    before, header = build.block, build.function.add_block()
    build.branch(header)
    build.move_to(header)
    counter = build.phi(I64, (start, before))
    yield counter
    following, after = build.add(counter, step, "nuw"), build.function.add_block()
    counter.add_incoming(following, build.block)
    build.branch_if(build.compare("ult", following, stop), header, after)
    build.move_to(after)


def run_one_by_one(build: Builder, group: Group, region: Function) -> None:
    across, down, deep = group.sizes
    with (
        counting(build, _ZERO, deep, 1) as z,
        counting(build, _ZERO, down, 1) as y,
        counting(build, _ZERO, across, 1) as x,
    ):
        values = group.arguments(build, region, (x, y, z))
        twins: dict[Value, Value] = {
            argument: value for argument, value in zip(region.arguments, values, strict=True) if value
        }
        copies = copy_blocks(region.blocks, build.function, twins)
        build.branch(copies[0])
        build.move_to(build.function.add_block())
        for block in copies:
            for slot in block.instructions(Op.ALLOCA):
                slot.replace_with(build.alloca(slot.element_type, slot.alignment))
            if block.terminator.op in (Op.RET, Op.UNREACHABLE):
                Builder.before(block.terminator).branch(build.block)
                block.terminator.erase()
