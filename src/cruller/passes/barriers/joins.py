"""Bounds how many regions hold a copy of one block, by starting a region where too many would join.

    if (a) barrier; if (b) barrier; rest    =>    if (a) barrier; if (b) barrier; barrier; rest

Where the whole group provably arrives, and no item waits for another, the cut is a barrier. Elsewhere it is a yield,
which holds nobody back.
"""

from collections.abc import Callable, Container, Mapping

from cruller.analysis.ids import id_shapes
from cruller.analysis.intervals import starts_reaching
from cruller.analysis.shapes import VARYING, Shapes
from cruller.analysis.structure import Structure
from cruller.ir import intrinsics
from cruller.ir.builder import Builder
from cruller.ir.constants import FALSE, TRUE, integer
from cruller.ir.dominators import reverse_postorder
from cruller.ir.types import I32, VOID
from cruller.ir.values import Block, Function, Instruction
from cruller.passes.barriers.turns import Cut


def copied_instructions(item: Function, cuts: Container[Instruction]) -> int:
    """What the regions would hold beyond one copy of each."""
    return sum(starts.bit_count() - 1 for starts in starts_reaching(item, cuts).values())


def cut_joins(
    item: Function, cuts: Mapping[Instruction, Cut], changing: set[Instruction], most_copies: int, keeps_step: bool
) -> None:
    """With `keeps_step`, neighbours must stay together, which a yield would not let them."""
    structure = Structure(item)
    yields = [call for call, kind in cuts.items() if kind is Cut.YIELD]
    partial = Shapes(structure, id_shapes(item, (0, 1, 2), (VARYING,) * 3), changing).partial_blocks()
    # Items that gave way in the midst of their attempts could spoil each other's for ever.
    contended = {structure.loops.innermost.get(call.block) for call in yields if call.operands[0] is TRUE}
    attempts = {block for loop in contended if loop for block in loop.blocks}
    may_part = bool(yields) or any(kind is Cut.BARRIER and call.block in partial for call, kind in cuts.items())

    def all_meet(block: Block) -> bool:
        return not may_part and block not in partial

    def may_cut(block: Block) -> bool:
        return all_meet(block) or not (keeps_step or block in attempts)

    for block in _crowded_blocks(item, {call.block for call in cuts}, most_copies, may_cut):
        if all_meet(block):
            intrinsics.call_intrinsic(Builder.at_start(block), intrinsics.BARRIER, VOID, integer(I32, 0))
        else:
            intrinsics.call_intrinsic(Builder.at_start(block), intrinsics.YIELD, VOID, FALSE)


def _crowded_blocks(item: Function, with_cuts: set[Block], most: int, may_cut: Callable[[Block], bool]) -> list[Block]:
    """Those to cut at, so that no more than `most` regions reach any other at which that is allowed."""
    order = reverse_postorder(item.entry)
    leaving, chosen = dict.fromkeys(order, 0), dict[Block, None]()  # a bit for each region that runs to its end
    has_changed = True
    while has_changed:
        has_changed = False
        for number, block in enumerate(order):
            regions = 0
            for predecessor in block.predecessors:
                regions |= leaving.get(predecessor, 0)
            if regions.bit_count() > most and may_cut(block):
                chosen[block] = None
            if block in chosen or block in with_cuts or block is item.entry:
                regions = 1 << number
            has_changed |= regions != leaving[block]
            leaving[block] = regions
    return list(chosen)
