"""Follows the lanes of a warp through a function's branches, with a vote at each that may part them."""

from collections.abc import Iterator

from cruller.analysis.divergence import Divergence
from cruller.analysis.loops import Loop, Loops
from cruller.analysis.memory import is_careful
from cruller.analysis.shapes import has_effects
from cruller.analysis.waiting import Wait, find_waits
from cruller.ir.builder import Builder, split_block
from cruller.ir.intrinsics import BARRIER
from cruller.ir.ops import ATOMICS, Op
from cruller.ir.types import I32
from cruller.ir.values import Block, Function, Instruction, Value
from cruller.kernel.inputs import GlobalId, LocalId
from cruller.passes.editing import calls_of
from cruller.passes.lower.item_function import asks_for_id
from cruller.passes.lower.loop_edges import join_loop_edges


def vote(build: Builder, lanes: Value, condition: Value) -> Value:
    return build.call_named("llvm.nvvm.vote.ballot.sync", I32, lanes, condition)


class LaneMasks:
    """The lanes that come to a block together: those that have taken the same ways, in the same iterations.

    After a waiting loop, the others may still be waiting for this lane. So no vote is taken there, and after one that
    takes a lock no lane is waited for at all.
    """

    def __init__(self, item: Function, whole: Value, may_wait: bool) -> None:
        if may_wait:
            join_loop_edges(item)
        waits = find_waits(item) if may_wait else []
        for barrier in calls_of(item.module, BARRIER) if waits else ():
            split_block(barrier)
        self.loops, self.whole = Loops(item), whole
        self.after_wait = _following([self.loops.innermost[each.loop.header] for each in waits])
        self.after_lock = _following([self.loops.innermost[each.loop.header] for each in waits if takes_lock(each)])
        ids = (each for each in item.arguments if isinstance(each.input, LocalId | GlobalId))
        unknown = (each for each in item.instructions() if _may_differ(each))
        self.divergence = Divergence(item, [*ids, *unknown])
        self.masks: dict[Block, Value] = {}

    def find(self, wanted: list[Block]) -> dict[Block, Value]:
        sources: dict[Block, list[tuple[Block, bool]]] = {}
        while wanted:
            if (block := wanted.pop()) not in sources:
                found = list(self._sources(block)) if block in self.divergence.partial else []
                is_voted = any(by_branch and source in self.after_wait for source, by_branch in found)
                sources[block] = [] if is_voted or block in self.after_lock else found
                wanted += [source for source, _ in sources[block]]
        phis = {}
        for block in (each for each in self.loops.dominators.order if each in sources):
            if block not in self.divergence.partial and block not in self.after_lock:
                self.masks[block] = self.whole
            elif len(sources[block]) == 1:
                self.masks[block] = self._along(*sources[block][0], block)
            elif sources[block]:
                self.masks[block] = phis[block] = block.insert(Instruction(Op.PHI, I32), block.first)
            else:  # ways meet here that not all lanes take, and those that arrive apart stay apart
                self.masks[block] = Builder.at_start(block).call_named("llvm.nvvm.activemask", I32)
        for block, phi in phis.items():
            phi.set_incoming([(self._along(source, True, block), source) for source, _ in sources[block]])
        return self.masks

    def _sources(self, block: Block) -> Iterator[tuple[Block, bool]]:
        """The blocks that its lanes are told from, and whether that is by their branch to it."""
        loop, ways = self.loops.innermost.get(block), block.predecessors
        if not self.loops.is_reducible:
            return
        if not (loop and loop.header is block):
            earlier = self.loops.dominators.parent[block]
            while self.loops.innermost.get(earlier) is not loop:
                earlier = self.loops.dominators.parent[earlier]
            if _always_leads(earlier, block, loop):
                yield earlier, False
                return
        is_header = loop and loop.header is block and len(ways) == 2 and len(loop.latches) == 1
        if (len(ways) == 1 or is_header) and all(way.terminator.op is Op.BR for way in ways):
            yield from ((way, True) for way in ways)

    def _along(self, source: Block, by_branch: bool, block: Block) -> Value:
        branch = source.terminator
        if not by_branch or branch not in self.divergence.varying:
            return self.masks[source]
        build, condition = Builder.before(branch), branch.operands[0]
        return vote(build, self.masks[source], condition if source.successors[0] is block else build.not_(condition))


def takes_lock(wait: Wait) -> bool:
    return wait.is_released and wait.poll.op in ATOMICS


def _following(loops: list[Loop]) -> set[Block]:
    """The blocks between their ends and the next barrier."""
    found, pending = set[Block](), [target for loop in loops for _, target in loop.exits]
    while pending:
        if (block := pending.pop()) not in found and not (block.first and block.first.callee_name == BARRIER):
            found.add(block)
            pending += block.successors
    return found


def _may_differ(instruction: Instruction) -> bool:
    """Between lanes, whatever its operands are."""
    if instruction.op is Op.CALL:
        return has_effects(instruction) or not instruction.callee or asks_for_id(instruction)
    return instruction.op in (Op.LOAD, Op.ALLOCA) or is_careful(instruction)


def _always_leads(start: Block, goal: Block, loop: Loop | None) -> bool:
    """Within one iteration of the loop, or one run of the function."""
    seen, pending = {goal}, [start]
    while pending:
        if not (following := pending.pop().successors):
            return False
        for block in (each for each in following if each not in seen):
            if loop and (block is loop.header or block not in loop):
                return False
            seen.add(block)
            pending.append(block)
    return True
