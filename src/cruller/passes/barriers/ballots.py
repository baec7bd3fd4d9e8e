"""Keeps a ballot in the loops that it was written in, as its result tells which items are there.

    do { if (c) { ballot(); done = true; } } while (!done)    =>    do { if (c) { ... } join(); } while (!done)

LLVM would send the `if` straight out of the loop, or peel a last iteration, and the ballot would run once for the items
of all iterations. So wherever items that have voted meet others, there is a call that it may not copy.
"""

from collections.abc import Iterator

from cruller.ir import intrinsics
from cruller.ir.builder import Builder
from cruller.ir.dominators import Dominators
from cruller.ir.types import VOID
from cruller.ir.values import Block, Function, Module
from cruller.passes.editing import calls_of


def mark_joins(module: Module) -> None:
    voting: dict[Function, list[Block]] = {}
    pending = calls_of(module, intrinsics.SUB_GROUP_BALLOT)
    while pending:
        call = pending.pop()
        if call.function not in voting:
            pending += call.function.users
        voting.setdefault(call.function, []).append(call.block)
    for function, blocks in voting.items():
        for join in dict.fromkeys(_joins_after(Dominators(function), blocks)):
            intrinsics.call_intrinsic(Builder.at_start(join), intrinsics.SUB_GROUP_JOIN, VOID)


def _joins_after(dominators: Dominators, blocks: list[Block]) -> Iterator[Block]:
    """A loop's header is none if every iteration passes the block."""
    seen, pending = set(blocks), list(blocks)
    while pending:
        block = pending.pop()
        for join in dominators.frontiers.get(block, ()):
            latches = [each for each in join.predecessors if dominators.dominates(join, each)]
            if not latches or not all(dominators.dominates(block, each) for each in latches):
                yield join
            if join not in seen:
                seen.add(join)
                pending.append(join)
