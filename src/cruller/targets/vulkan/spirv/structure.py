"""Arranges any reducible graph as nested loops and choices, with no block copied.

A thread notes the block that it is heading for. A block with one way in lies inside that branch. Any other follows the
block that dominates it, behind a test of that note where some threads may be heading elsewhere. So threads that have
parted meet again at the first block that they share, as barriers and sub-groups need.
"""

import heapq
from collections import defaultdict

from cruller.analysis.loops import Loops
from cruller.analysis.waiting import find_waits
from cruller.ir import intrinsics
from cruller.ir.builder import split_block
from cruller.ir.ops import Op
from cruller.ir.values import Block, Function, Instruction, Value
from cruller.passes.lower.loop_edges import join_loop_edges
from cruller.records import dataclass

_DEEPEST = 32  # beyond that, blocks follow each other behind tests. Lavapipe goes wrong from a depth of 80 on


@dataclass(frozen=True)
class Edge:
    """Sets the target's phis, and notes that the thread is heading for it."""

    source: Block
    target: Block


@dataclass(frozen=True)
class Choice:
    condition: Value
    if_true: "list[Step]"
    if_false: "list[Step]"


@dataclass(frozen=True)
class IfHeading:
    targets: list[Block]
    then: "list[Step]"
    otherwise: "list[Step]"


@dataclass(frozen=True)
class Repeat:
    """With a `header`, threads leave only at the body's end, by a test that the driver cannot see through.

    It would else move the release of a lock behind the loop, or take a loop without exits for unreachable.
    """

    body: "list[Step]"
    header: Block | None


class Break: ...


class Return: ...


Step = Block | Edge | Choice | IfHeading | Repeat | Break | Return
Region = Block | None  # a loop's header, or None for the function
_Scope = tuple[object, ...]  # the constructs around a step


def _is_for_all(instruction: Instruction) -> bool:
    return instruction.callee_name.startswith((intrinsics.BARRIER, intrinsics.SUB_GROUP_PREFIX))


def _only_returns(block: Block) -> bool:
    return block.first is block.last and not block.successors


class Structure:
    def __init__(self, function: Function, may_wait: bool) -> None:
        for each in function.instructions(Op.CALL, Op.RET, Op.UNREACHABLE) if may_wait else ():
            if each.op is not Op.CALL or _is_for_all(each):
                split_block(each)
        if may_wait:
            join_loop_edges(function)
        self._loops = loops = Loops(function)
        self.numbers = loops.dominators.index
        self._outer: dict[Block, Region] = {loop.header: loop.parent.header if loop.parent else None for loop in loops}
        self._regions: dict[Block, Region] = {block: loop.header for block, loop in loops.innermost.items()}
        waiting = [wait.loop.header for wait in find_waits(function) if not wait.passes_barrier] if may_wait else []
        self._waiting, self.hides_exits = set(waiting), False
        for header in reversed(waiting):
            self._take_in_what_follows(header)
        self._followers = self._find_followers()
        self._scopes: dict[Block, _Scope] = {}
        self._exits = defaultdict[Region, set[Block]](set)
        self.steps = self._sequence(function.entry, None, ())[0]

    def reaches(self, definition: Block, use: Block) -> bool:
        """Whether a value of the one can be named in the other, or must go through a variable."""
        outer = self._scopes[definition]
        return self._scopes[use][: len(outer)] == outer

    def _level(self, block: Block) -> Region:
        """The region in which it is a step of its own, or starts a loop."""
        return self._outer[block] if block in self._outer else self._regions.get(block)

    def _ways_in(self, block: Block) -> list[Block]:
        return [each for each in block.predecessors if self.numbers[each] < self.numbers[block]]

    def _lies_in(self, block: Block, header: Region) -> bool:
        region = self._regions.get(block)
        while region and region is not header:
            region = self._outer[region]
        return region is header

    def _take_in_what_follows(self, header: Block) -> None:
        """In lock-step, a thread that has got a lock would else be held at the loop's end by the others."""
        for block in self._loops.dominators.order[self.numbers[header] + 1 :]:
            level = self._level(block)
            if level is header or not self._lies_in(header, level) or block in self._waiting or _only_returns(block):
                continue
            own = [each for each in self.numbers if self._lies_in(each, block)] if block in self._outer else [block]
            is_free = not any(_is_for_all(call) for each in own for call in each.instructions(Op.CALL))
            if is_free and all(self._lies_in(each, header) for each in self._ways_in(block)):
                (self._outer if block in self._outer else self._regions)[block] = header

    def _find_followers(self) -> dict[tuple[Block, Region], list[Block]]:
        """For a block, or a loop by its header, those that it dominates within a region."""
        followers = defaultdict[tuple[Block, Region], list[Block]](list)
        for block, leader in self._loops.dominators.parent.items():
            level, region = self._level(block), self._regions.get(leader)
            while region and region is not level:
                leader, region = region, self._outer[region]
            if self._waiting or not _only_returns(block):
                followers[leader, level].append(block)
        return followers

    def _sequence(self, start: Block, region: Region, scope: _Scope) -> tuple[list[Step], set[Block]]:
        """The steps for all that `start` dominates in the region, and the blocks that threads then head for."""
        steps, heading, ahead = list[Step](), {start}, [(self.numbers[start], start)]
        while ahead:
            block = heapq.heappop(ahead)[1]
            others = heading - {block}
            if others and len(scope) < _DEEPEST:
                own, onward = self._sequence(block, region, (*scope, object()))
            else:
                own, onward, later = self._step(block, region, (*scope, object()) if others else scope)
                for each in later:
                    heapq.heappush(ahead, (self.numbers[each], each))
            steps += [IfHeading([block], own, [])] if others else own
            heading = others | onward
        return steps, heading

    def _step(self, block: Block, region: Region, scope: _Scope) -> tuple[list[Step], set[Block], list[Block]]:
        """Also gives the followers that are not among its steps."""
        later = list(self._followers[block, region])
        if block in self._outer and block is not region:
            return *self._loop(block, region, scope), later
        self._scopes[block] = scope
        if len(targets := block.successors) < 2:
            steps, heading = self._edge(block, targets[0], region) if targets else ([Return()], set())
            return [block, *steps], heading, later
        arms, heading = [], set()
        for target in targets:
            steps, onward = self._edge(block, target, region)
            if target in later and len(self._ways_in(target)) == 1 and len(scope) < _DEEPEST:
                later.remove(target)
                inner, onward = self._sequence(target, region, (*scope, object()))
                steps += inner
            arms.append(steps)
            heading |= onward
        return [block, Choice(block.terminator.operands[0], *arms)], heading, later

    def _edge(self, source: Block, target: Block, region: Region) -> tuple[list[Step], set[Block]]:
        if _only_returns(target) and not self._waiting:
            return [Return()], set()
        if self._lies_in(target, region):
            return [Edge(source, target)], {target}
        self._exits[region].add(target)
        return (
            ([Edge(source, target)], {target}) if region in self._waiting else ([Edge(source, target), Break()], set())
        )

    def _loop(self, header: Block, region: Region, scope: _Scope) -> tuple[list[Step], set[Block]]:
        body, exits = self._sequence(header, header, (*scope, object()))[0], self._exits[header]
        is_endless = not self._loops.innermost[header].exits  # `exits` lacks those that only return
        is_hidden = header in self._waiting or is_endless
        self.hides_exits |= is_hidden
        steps: list[Step] = [Repeat(body, header if is_hidden else None)]
        inside = {each for each in exits if self._lies_in(each, region)}
        self._exits[region] |= exits - inside
        if is_endless:
            return [*steps, Return()], set()
        if exits == inside or region in self._waiting:
            return steps, set(exits)
        leave = IfHeading(sorted(inside, key=self.numbers.__getitem__), [], [Break()]) if inside else Break()
        return [*steps, leave], inside
