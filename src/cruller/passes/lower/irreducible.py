"""Gives every cycle one entry.

    A -> B, A -> C, B <-> C    =>    every edge to B or C notes its target, and goes to one block that switches on it

Values that cross blocks move to stack slots first; LLVM promotes them again.
"""

from collections.abc import Iterator

from cruller.analysis.loops import Loops
from cruller.ir.builder import Builder
from cruller.ir.constants import integer
from cruller.ir.ops import Op
from cruller.ir.types import I32
from cruller.ir.values import Block, Function
from cruller.passes.editing import demote_phi, remove_unreachable_blocks


def repair_irreducible(function: Function) -> bool:
    """Whether there was anything to repair."""
    if Loops(function).is_reducible:
        return False
    remove_unreachable_blocks(function)
    _demote_values(function)
    pending = [list(function.blocks)]
    while pending:
        for cycle in _cycles(pending.pop()):
            inside = set(cycle)
            entries = [block for block in cycle if not inside.issuperset(block.predecessors)]
            if len(entries) > 1:
                _dispatch(function, entries, inside)
                pending.append(cycle)
            else:
                pending.append([block for block in cycle if block is not entries[0]])
    return True


def _demote_values(function: Function) -> None:
    for phi in function.instructions(Op.PHI):
        demote_phi(phi)
    for value in function.instructions():
        far = [user for user in value.users if user.block is not value.block]
        if far and value.block is not function.entry:
            slot = Builder.before(value).alloca(value.type)
            Builder.after(value).store(value, slot)
            for user in far:
                user.replace_operand(value, Builder.before(user).load(value.type, slot))


def _dispatch(function: Function, entries: list[Block], cycle: set[Block]) -> None:
    hub = Builder(function.add_block())
    choice = hub.phi(I32)
    for number, entry in enumerate(entries):
        # Edges from inside and from outside note their target apart, or that block would be an entry again.
        for is_inside in (False, True):
            branches = [branch for branch in entry.users if (branch.block in cycle) == is_inside]
            note = Builder(function.add_block())
            for branch in branches:
                branch.replace_operand(entry, note.block)
            note.branch(hub.block)
            choice.add_incoming(integer(I32, number), note.block)
    hub.switch(choice, entries[0], list(enumerate(entries))[1:])


def _cycles(blocks: list[Block]) -> Iterator[list[Block]]:
    """The strongly connected parts of more than one block, after Kosaraju."""
    unseen, finished = set(blocks), []
    for start in blocks:
        if start in unseen:
            unseen.remove(start)
            stack = [(start, start.successors)]
            while stack:
                block, successors = stack[-1]
                if not successors:
                    finished.append(stack.pop()[0])
                elif (successor := successors.pop()) in unseen:
                    unseen.remove(successor)
                    stack.append((successor, successor.successors))
    unseen, parts = set(blocks), []
    for start in reversed(finished):
        if start in unseen:
            unseen.remove(start)
            parts.append(part := [start])
            for block in part:
                for predecessor in block.predecessors:
                    if predecessor in unseen:
                        unseen.remove(predecessor)
                        part.append(predecessor)
    return (part for part in parts if len(part) > 1)
