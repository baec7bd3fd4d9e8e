"""Loop-invariant code motion: what gives the same value in every iteration is computed once, before the loop.

    cruller opt program.c --load hoist_invariants.py --passes mem2reg,hoist-invariants --diff

After LLVM's `loop-rotate` more loads can move, since a loop's body then starts in its header.
"""

from cruller.opt import (
    Function,
    Instruction,
    Loop,
    Loops,
    Op,
    Value,
    can_speculate,
    function_pass,
    has_effects,
    preheader,
)


def is_invariant(value: Value, loop: Loop) -> bool:
    return not isinstance(value, Instruction) or value.block not in loop


@function_pass
def hoist_invariants(function: Function) -> None:
    """Move what does not change in a loop to the block before it."""
    for loop in Loops(function):
        preheader(loop)
    # Found again, so that an inner loop's preheader is a part of the outer loop. Inner loops come first.
    for loop in reversed(list(Loops(function))):
        if (before := preheader(loop)) is None:
            continue
        instructions = [each for block in loop.blocks for each in block.instructions()]
        memory_stays = not any(map(has_effects, instructions))
        for each in instructions:
            # A load may fault, so it must be one that runs whenever the loop is entered.
            is_steady_load = each.op is Op.LOAD and memory_stays and each.block is loop.header
            if (can_speculate(each) or is_steady_load) and all(is_invariant(value, loop) for value in each.operands):
                each.move_before(before.terminator)
