"""Makes a walk over blocks, and over the instructions of each, as safe as `Function.instructions`."""

from collections.abc import Iterator

from cruller.ir.values import Block


class SteadyBlocks(list[Block]):
    """A function's blocks while a user's pass runs.

    A loop over them meets the blocks that were there when it began. While it stands at one, `instructions()` of
    that block gives what the block held then, wherever a split has since moved it.
    """

    def __iter__(self) -> Iterator[Block]:
        for block, contents in [(block, block.contents()) for block in self[:]]:
            outer, block.walked = block.walked, contents
            try:
                yield block
            finally:
                block.walked = outer
