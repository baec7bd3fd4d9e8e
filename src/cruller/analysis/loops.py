"""Natural loops. They describe the function as it was when they were found."""

from __future__ import annotations

from collections.abc import Iterator

from cruller.ir.dominators import Dominators
from cruller.ir.values import Block, Function, Instruction

UNKNOWN_ITERATIONS = 16  # what estimates assume of a loop whose count is not known


class Loop:
    """`blocks` starts with the header, and includes those of inner loops. `depth` is 1 for an outermost loop."""

    def __init__(self, header: Block, latches: list[Block]) -> None:
        self.header, self.latches = header, latches
        self.parent: Loop | None = None
        self.children: list[Loop] = []
        self.blocks: dict[Block, None] = {}
        self.depth = 1

    def __contains__(self, block: Block) -> bool:
        return block in self.blocks

    @property
    def way_in(self) -> Instruction:
        """The branch that enters a loop which only one does."""
        (before,) = {block for block in self.header.predecessors if block not in self.blocks}
        return before.terminator

    @property
    def exits(self) -> list[tuple[Block, Block]]:
        """The edges that leave the loop."""
        return [(block, target) for block in self.blocks for target in block.successors if target not in self.blocks]


class Loops:
    """Iterating gives each loop before those inside it. A cycle with several entries is not a loop."""

    def __init__(self, function: Function) -> None:
        self.dominators = dominators = Dominators(function)
        self.innermost: dict[Block, Loop] = {}
        self.is_reducible = True
        self._loops: list[Loop] = []
        index = dominators.index
        for header in reversed(dominators.order):
            later = [block for block in dict.fromkeys(header.predecessors) if index.get(block, -1) >= index[header]]
            latches = [block for block in later if dominators.dominates(header, block)]
            self.is_reducible &= len(latches) == len(later)
            if latches:
                self._claim_blocks(Loop(header, latches))
        self._loops.reverse()
        for loop in self._loops:
            if loop.parent:
                loop.depth = loop.parent.depth + 1
                loop.parent.children.append(loop)
        for block in dominators.order:
            for loop in self.around(block):
                loop.blocks[block] = None

    def _claim_blocks(self, loop: Loop) -> None:
        self._loops.append(loop)
        self.innermost[loop.header] = loop
        pending = list(loop.latches)
        while pending:
            block = pending.pop()
            inner = self.innermost.get(block)
            if inner is None:
                if block in self.dominators.index:
                    self.innermost[block] = loop
                    pending += block.predecessors
                continue
            while inner.parent:
                inner = inner.parent
            if inner is not loop:
                inner.parent = loop
                pending += inner.header.predecessors

    def __iter__(self) -> Iterator[Loop]:
        return iter(self._loops)

    def around(self, block: Block) -> Iterator[Loop]:
        """The loops that hold a block, from the innermost outwards."""
        loop = self.innermost.get(block)
        while loop:
            yield loop
            loop = loop.parent

    def depth(self, block: Block) -> int:
        loop = self.innermost.get(block)
        return loop.depth if loop else 0
