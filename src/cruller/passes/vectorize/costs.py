"""Rough costs, in the time of one plain vector instruction."""

from cruller.analysis.calls import is_elementwise
from cruller.analysis.loops import Loop
from cruller.analysis.structure import END, Structure
from cruller.ir.ops import ACCESSES, DIVISIONS, Op
from cruller.ir.values import Block, Instruction
from cruller.passes.optimize.cache_hints import PREFETCH

_FREE = (Op.PHI, Op.BR, Op.RET, Op.FREEZE, Op.BITCAST, Op.GEP, Op.EXTRACTELEMENT, Op.INSERTELEMENT, Op.EXTRACTVALUE)
_WORTH_A_BRANCH, _WORTH_A_RARE_BRANCH = 16, 3
_LOOP = 1000


def weight(instruction: Instruction) -> int:
    op = instruction.op
    if op in _FREE or instruction.callee_name == PREFETCH:
        return 0
    if op in DIVISIONS or op is Op.FDIV or instruction.callee_name.startswith("llvm.sqrt"):
        return 16
    if op in ACCESSES or op is Op.FENCE:
        return 16
    if op is Op.CALL and not is_elementwise(instruction):
        return _LOOP
    return 1


def worth_skipping(structure: Structure) -> set[Block]:
    """The blocks that, with all that they dominate, cost more than a test for whether any item is there."""
    costs: dict[Block | Loop, int] = {}
    for node in reversed(structure.position):
        if node is not END:
            own = sum(map(weight, node.contents())) if isinstance(node, Block) else _LOOP
            loop = structure.loop_of_header.get(node) if isinstance(node, Block) else None
            costs[node] = own + sum(costs[child] for child in structure.children[node]) + (costs[loop] if loop else 0)
    # Beside a rare arm there is nearly always somebody; but a loop must never run for nobody.
    usual = {each for arm in structure.rare_arms for branch in arm.users for each in branch.block.successors}
    least = {arm: _WORTH_A_RARE_BRANCH if arm in structure.rare_arms else _LOOP for arm in usual}
    return {
        node for node, cost in costs.items() if isinstance(node, Block) and cost >= least.get(node, _WORTH_A_BRANCH)
    }
