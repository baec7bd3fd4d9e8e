"""Which values may differ between the items of a group, and which blocks only some of them may reach.

Unlike `shapes`, it takes a function as clang or a user's pass has left it.
"""

from collections.abc import Iterable

from cruller.analysis.loops import Loop, Loops
from cruller.ir.dominators import Dominators, PostDominators
from cruller.ir.ops import Op
from cruller.ir.values import Block, Function, Instruction, Value


class Divergence:
    """`sources` are the values that differ by themselves. All that is computed from one differs too."""

    def __init__(self, function: Function, sources: Iterable[Value]) -> None:
        self._dominators, self._joins = Dominators(function), PostDominators(function).parent
        self._loops, self._left = Loops(function), set[Loop]()
        self.varying: set[Value] = set()
        self.partial: set[Block] = set()
        self.by_control: set[Value] = set()  # those that differ with the path that an item has taken
        self.add(sources)

    def add(self, sources: Iterable[Value]) -> None:
        pending = list(sources)
        while pending:
            if (value := pending.pop()) in self.varying:
                continue
            self.varying.add(value)
            pending += value.used_by
            if isinstance(value, Instruction) and value.op in (Op.BR, Op.SWITCH):
                self.by_control.update(found := self._split(value.block))
                pending += found

    def _split(self, start: Block) -> list[Value]:
        """Notes the blocks between a branch and the join of its ways. Gives the values that it makes differ."""
        join, between, pending = self._joins.get(start), set[Block](), start.successors
        while pending:
            if (block := pending.pop()) is not join and block not in between:
                between.add(block)
                pending += block.successors
        self.partial |= between
        found = list[Value]()
        for block in (*between, *filter(None, [join])):
            if not self._heads_plain_loop(block):
                found += block.phis
        if start in between:  # items leave a loop in different iterations
            found += _users_outside(between)
        # They may meet after a loop before all their ways have joined, as when one of its exits returns.
        for loop in self._loops.around(start):
            if loop not in self._left and self._leaves_before_join(start, loop):
                self._left.add(loop)
                self.partial.update(loop.blocks)
                found += _users_outside(set(loop.blocks))
        return found

    def _leaves_before_join(self, start: Block, loop: Loop) -> bool:
        seen, pending = {self._joins.get(start)}, start.successors
        while pending:
            if (block := pending.pop()) not in loop:
                return True
            if block not in seen:
                seen.add(block)
                pending += block.successors
        return False

    def _heads_plain_loop(self, block: Block) -> bool:
        """With one way in and one way round, its phis are the same for the items that are in one iteration."""
        ways = block.predecessors
        return len(ways) == 2 and sum(self._dominators.dominates(block, way) for way in ways) == 1


def _users_outside(blocks: set[Block]) -> list[Value]:
    made = (each for block in blocks for each in block.instructions())
    return [user for each in made for user in each.used_by if user.block not in blocks]
