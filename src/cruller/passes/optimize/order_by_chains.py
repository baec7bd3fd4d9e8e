"""Finishes a few sums before it starts the next, where an unrolled loop takes turns among more than fit in registers.

    a1 = a0 + x0 * u;  ...  z1 = z0 + x0 * v;            a1 = a0 + x0 * u;  a2 = a1 + x1 * w;  ...
    a2 = a1 + x1 * w;  ...  z2 = z1 + x1 * y;  ...   =>  z1 = z0 + x0 * v;  z2 = z1 + x1 * y;  ...

A sum that has no register is stored and loaded at every step. An input that has none is only loaded.
Nothing moves past an instruction that has an effect.
"""

from collections.abc import Iterator
from itertools import groupby, pairwise

from cruller.analysis.calls import is_elementwise
from cruller.analysis.shapes import Shapes, is_plain
from cruller.ir.ops import ARITHMETIC, Op
from cruller.ir.values import Instruction

_CHAINS = 4  # that take turns, so that none waits for its own last step
_LEAST_SPILLS = 48
_LEAST_GAIN = 3


def order_by_chains(shapes: Shapes, registers: int) -> bool:
    """Whether it changed any block. `registers` are those that are free for vectors."""
    has_changed = False
    for block in shapes.structure.function.blocks:
        for run, following in pairwise(list(run) for _, run in groupby(block.contents(), _can_move)):
            if not _can_move(run[0]) or (spills := _long_lived(run, shapes, registers)) < _LEAST_SPILLS:
                continue
            chains = list(_by_chains(run, shapes))
            if _long_lived(chains, shapes, registers) * _LEAST_GAIN <= spills:
                has_changed = True
                for instruction in chains:
                    instruction.detach()
                    block.insert(instruction, following[0])
    return has_changed


def _can_move(instruction: Instruction) -> bool:
    op = instruction.op
    return op in ARITHMETIC or (op is Op.LOAD and is_plain(instruction)) or is_elementwise(instruction)


def _long_lived(run: list[Instruction], shapes: Shapes, registers: int) -> int:
    """The vectors that must wait for a use while more others are made than there are registers."""
    made, count = dict[Instruction, int](), 0
    for each in run:
        made[each] = count = count + (shapes[each][0] is None and each.op is not Op.EXTRACTELEMENT)
    vectors = (each for each in run if shapes[each][0] is None)
    return sum(any(made.get(user, count) - made[each] > registers for user in each.users) for each in vectors)


def _by_chains(run: list[Instruction], shapes: Shapes) -> Iterator[Instruction]:
    """A few results at a time, each time with all that they still lack in its old order."""
    place = {each: at for at, each in enumerate(run)}
    results = [each for each in run if not any(user in place for user in each.users)]
    results.sort(key=lambda each: shapes[each][0] is not None)
    left = set(run)
    for start in range(0, len(results), _CHAINS):
        needed = results[start : start + _CHAINS]
        for each in needed:
            lacking = left.intersection(each.operands)
            left -= lacking
            needed += lacking
        yield from sorted(needed, key=place.__getitem__)
