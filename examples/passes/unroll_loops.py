"""Loop unrolling: the body of each innermost loop stands several times in a row.

    cruller opt program.c --load unroll_loops.py --passes mem2reg,unroll-loops:factor=4 --diff

Every copy keeps the loop's tests, so any loop can be unrolled, whatever its count and however it is left. Where the
count is a constant below the factor, `sccp,simplifycfg` then leave no loop at all.
"""

from cruller.opt import Copies, Function, Loop, Loops, Op, clone_loop, function_pass, redirect


def unroll(loop: Loop, factor: int) -> None:
    rounds = [Copies(), *(clone_loop(loop) for _ in range(factor - 1))]  # the first is the loop itself
    # Each round goes on to the next where it went back to its own start, and the last to the first.
    for this, following in zip(rounds, [*rounds[1:], rounds[0]], strict=True):
        for latch in loop.latches:
            values = {following[phi]: this[phi].value_from(this[latch]) for phi in loop.header.phis}
            redirect(this[latch], this[loop.header], following[loop.header], values)


@function_pass
def unroll_loops(function: Function, factor: int = 4, limit: int = 200) -> None:
    """Unroll the innermost loops that have at most `limit` instructions."""
    if factor < 1:
        raise ValueError("the factor must be at least 1")
    if function.instructions(Op.INDIRECTBR):  # a computed goto cannot be copied
        return
    for header in [loop.header for loop in Loops(function) if not loop.children]:
        loop = next(Loops(function).around(header))  # found again, since each unrolling changes the function
        if sum(len(list(block.instructions())) for block in loop.blocks) <= limit:
            unroll(loop, factor)
