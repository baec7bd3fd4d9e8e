"""Block order and dominance. They describe the function as it was when they were made."""

from collections.abc import Callable
from functools import cached_property
from operator import attrgetter

from cruller.ir.values import Block, Function


def reverse_postorder(
    entry: Block, following: Callable[[Block], list[Block]] = attrgetter("successors")
) -> list[Block]:
    """The blocks that `entry` reaches, each before its successors except along back edges."""
    order, seen, stack = [], {entry}, [(entry, following(entry))]
    while stack:
        block, successors = stack[-1]
        if not successors:
            order.append(block)
            stack.pop()
        elif (successor := successors.pop()) not in seen:
            seen.add(successor)
            stack.append((successor, following(successor)))
    return order[::-1]


def _immediate_dominators(predecessors: list[list[int]]) -> list[int]:
    """After Cooper, Harvey and Kennedy. The nodes are numbered in reverse postorder."""
    parents, changed = [0] + [-1] * (len(predecessors) - 1), True
    while changed:
        changed = False
        for at in range(1, len(predecessors)):
            common = -1
            for other in predecessors[at]:
                if parents[other] < 0:
                    continue
                while common >= 0 and common != other:
                    common, other = (parents[common], other) if common > other else (common, parents[other])
                common = other
            if parents[at] != common:
                parents[at], changed = common, True
    return parents


class Dominators:
    """`parent` gives each reachable block's immediate dominator."""

    def __init__(self, function: Function) -> None:
        self.order = order = reverse_postorder(function.entry)
        self.index = index = {block: at for at, block in enumerate(order)}
        self._predecessors = [sorted((index[p] for p in b.predecessors if p in index), reverse=True) for b in order]
        parents = _immediate_dominators(self._predecessors)
        self.parent = {block: order[parents[at]] for at, block in enumerate(order) if at}
        self.children: dict[Block, list[Block]] = {block: [] for block in order}
        for block, parent in self.parent.items():
            self.children[parent].append(block)

    @cached_property
    def _spans(self) -> dict[Block, range]:
        sizes = dict.fromkeys(self.order, 1)
        for block in self.order[:0:-1]:
            sizes[self.parent[block]] += sizes[block]
        spans = {self.order[0]: range(len(self.order))}
        for block in self.order:
            start = spans[block].start + 1
            for child in self.children[block]:
                spans[child] = range(start, start := start + sizes[child])
        return spans

    def dominates(self, first: Block, second: Block) -> bool:
        """Whether every path to `second` passes `first`. A block dominates itself, and any unreachable one."""
        spans = self._spans
        return second not in spans or (first in spans and spans[second].start in spans[first])

    @cached_property
    def frontiers(self) -> dict[Block, list[Block]]:
        """For each block, where its dominance ends."""
        found: dict[Block, list[Block]] = {block: [] for block in self.order}
        for block, predecessors in zip(self.order[1:], self._predecessors[1:], strict=True):
            for at in predecessors:
                runner = self.order[at]
                while runner is not self.parent[block] and block not in found[runner][-1:]:
                    found[runner].append(block)
                    runner = self.parent[runner]
        return found


class PostDominators:
    """`parent` gives each block's immediate post-dominator, or None where paths meet only as they leave the function.

    It lacks the blocks from which no path leaves, as in an endless loop.
    """

    def __init__(self, function: Function) -> None:
        end, last = Block(function), [block for block in function.blocks if not block.successors]
        order = reverse_postorder(end, lambda block: list(last) if block is end else block.predecessors)
        index = {block: at for at, block in enumerate(order)}
        later = [sorted((index[s] for s in block.successors or [end] if s in index), reverse=True) for block in order]
        parents = _immediate_dominators(later)
        self.parent = {block: order[parents[at]] if parents[at] else None for at, block in enumerate(order) if at}

    def post_dominates(self, first: Block, second: Block) -> bool:
        """Whether every path from `second` out of the function passes `first`. A block post-dominates itself."""
        block: Block | None = second
        while block and block is not first:
            block = self.parent.get(block)
        return block is first
