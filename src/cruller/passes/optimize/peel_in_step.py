"""Runs a loop without masks for as long as all items go on, where its end differs only by their ids.

    do body while (i < n)    =>    do body while (all_items(i < n))
                                   while (i < n) body

Afterwards values no longer leave loops through phis, until LLVM has tidied the function.
"""

from cruller.analysis.evaluation import OPPOSITE
from cruller.analysis.loops import Loop
from cruller.analysis.shapes import Shapes
from cruller.ir import intrinsics
from cruller.ir.builder import Builder
from cruller.ir.ops import Op
from cruller.ir.types import I1
from cruller.ir.values import Block, Function, Instruction, Value
from cruller.passes.editing import copy_blocks

_MOST_INSTRUCTIONS = 400


def peel_in_step(function: Function, shapes: Shapes) -> bool:
    """Whether any loop was peeled."""
    chosen = [loop for loop in shapes.structure.loops if loop in shapes.divergent_loops and ends_by_id(loop, shapes)]
    chosen = [loop for loop in chosen if not any(other is not loop and other.header in loop for other in chosen)]
    for loop in chosen:
        _peel(function, loop)
    return bool(chosen)


def ends_by_id(loop: Loop, shapes: Shapes) -> bool:
    if [source for source, _ in loop.exits] != loop.latches or len(loop.latches) != 1:
        return False
    test = loop.latches[0].terminator.operands[0]
    is_small = sum(len(block.contents()) for block in loop.blocks) <= _MOST_INSTRUCTIONS
    is_comparison = isinstance(test, Instruction) and test.op is Op.ICMP
    return is_small and is_comparison and all(shapes[each][0] is not None for each in test.operands)  # type: ignore[attr-defined]


def _peel(function: Function, loop: Loop) -> None:
    (latch, after), header = loop.exits[0], loop.header
    (before,) = (block for block in header.predecessors if block not in loop)
    twins: dict[Value, Value] = {}
    copies = copy_blocks(loop.blocks, function, twins)
    before.terminator.replace_operand(header, copies[0])
    rest = Builder(function.add_block())
    for phi in header.phis:
        going_round = phi.value_from(latch)
        phi.set_incoming([(twins.get(going_round, going_round), rest.block), (going_round, latch)])
    for phi in after.phis:
        phi.add_incoming(twins.get(phi.value_from(latch), phi.value_from(latch)), rest.block)
    last, test = twins[latch], latch.terminator.operands[0]
    assert isinstance(last, Block) and isinstance(test, Instruction)
    build, predicate = Builder.before(branch := last.terminator), test.predicate
    operands = [twins.get(operand, operand) for operand in test.operands]
    goes_on = build.compare(predicate if latch.successors[0] is header else OPPOSITE[predicate], *operands)
    build.branch_if(intrinsics.call_intrinsic(build, intrinsics.ALL_ITEMS, I1, goes_on), copies[0], rest.block)
    branch.erase()
    rest.branch_if(goes_on, header, after)
