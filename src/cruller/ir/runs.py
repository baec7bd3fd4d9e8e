"""Lets a split take the time of its shorter part, so that cutting a long block up from the front is not quadratic.

An instruction usually holds its block. Those of a long block that has lost its front share a `Run`, which holds the
block for them all, and which the next split hands on.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from cruller.records import dataclass

if TYPE_CHECKING:
    from cruller.ir.values import Block, Instruction

_LEAST_LEAD = 32  # instructions by which the tail must be the longer part


@dataclass
class Run:
    block: Block


class BlockOfRun:
    """Python asks this only for an instruction that has no `block` of its own."""

    def __get__(self, instruction: Instruction, owner: type) -> Block:
        try:
            return instruction.run.block
        except AttributeError:
            raise AttributeError("the instruction is in no block") from None


def settle_split(head: Block, tail: Block) -> None:
    """Tells the instructions that have moved from `head` to the new `tail` where they are."""
    if not _is_much_longer(tail, head):
        _hold_directly(tail, had_run=head.run is not None)
    elif head.run:
        head.run.block, tail.run, head.run = tail, head.run, None
        _hold_directly(head, had_run=True)
    else:
        tail.run = Run(tail)
        for instruction in tail.contents():
            del instruction.block
            instruction.run = tail.run


def _is_much_longer(block: Block, other: Block) -> bool:
    own, rival, lead = block.first, other.first, 0
    while own and lead < _LEAST_LEAD:
        own = own.next
        if rival:
            rival = rival.next
        else:
            lead += 1
    return own is not None


def _hold_directly(block: Block, had_run: bool) -> None:
    for instruction in block.contents():
        if had_run:
            del instruction.run
        instruction.block = block
