"""Which values are still needed where."""

from collections.abc import Iterable

from cruller.ir.ops import Op
from cruller.ir.values import Block, Function, Instruction


def live_into(function: Function, blocks: Iterable[Block]) -> dict[Block, list[Instruction]]:
    """For each of the blocks, the instructions from before it whose values it or a later block may use."""
    live: dict[Block, list[Instruction]] = {block: [] for block in blocks}
    predecessors = {block: block.predecessors for block in function.blocks}
    for value in function.instructions():
        pending = [block for user in value.users for block in _using_blocks(user, value)]
        seen = {value.block}
        while pending:
            block = pending.pop()
            if block not in seen:
                seen.add(block)
                pending += predecessors[block]
                if block in live:
                    live[block].append(value)
    return live


def _using_blocks(user: Instruction, value: Instruction) -> list[Block]:
    return [block for operand, block in user.incoming if operand is value] if user.op is Op.PHI else [user.block]
