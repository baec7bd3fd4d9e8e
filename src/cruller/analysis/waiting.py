"""Finds the loops in which an item may wait for another item, another group or the host.

That is every loop whose exit depends on memory that others may change, unless `progress` proves that it ends without
their help. The function must be reducible, and each loop must have one latch.
"""

from dataclasses import dataclass

from cruller.analysis.loops import Loop, Loops
from cruller.analysis.memory import Objects, is_careful, pointers_read, pointers_written
from cruller.analysis.progress import Progress
from cruller.ir import intrinsics
from cruller.ir.ops import ATOMICS, Op
from cruller.ir.types import CONSTANT, GLOBAL, PRIVATE
from cruller.ir.values import Block, Function, Instruction, Value


@dataclass(frozen=True)
class Wait:
    loop: Loop
    poll: Instruction  # one of the reads that its exit depends on
    polls_global_memory: bool  # so it may wait for another group, or for the host
    passes_barrier: bool  # in every iteration
    early_attempt: Instruction | None  # where an iteration, after its last test, starts an update for the next to test


def find_waits(function: Function) -> list[Wait]:
    if not any(map(is_careful, function.instructions())):
        return []
    loops, objects, waits = Loops(function), Objects(function), []
    for loop in loops:
        body = [instruction for block in loop.blocks for instruction in block.instructions()]
        if not any(map(is_careful, body)):
            continue
        progress = Progress(loops, loop, objects, body)
        polls = _Slice(loops, loop, objects, body, progress.has_counted_exit).polls()
        if polls and not progress.is_proved(polls):
            is_global = any(objects.may_be_in(pointer, GLOBAL) for each in polls for pointer in pointers_read(each))
            has_barrier = any(each.callee_name == intrinsics.BARRIER and progress.always_runs(each) for each in body)
            updates = (each for each in body if each.op in ATOMICS and each.users and each in polls)
            exits = [source for source, _ in loop.exits]
            attempts = map(progress.place_before, updates)
            early = (each for each in attempts if not any(loops.dominators.dominates(each.block, b) for b in exits))
            waits.append(Wait(loop, polls[0], is_global, has_barrier, next(early, None)))
    return waits


class _Slice:
    """All in a loop that decides whether it is left: through values, through branches, and through memory."""

    def __init__(self, loops: Loops, loop: Loop, objects: Objects, body: list[Instruction], is_counted: bool) -> None:
        self.loop, self.objects, self.dominators, self.is_counted = loop, objects, loops.dominators, is_counted
        self.writes = [(each, pointer) for each in body for pointer in pointers_written(each)]
        self.has_fence = any(each.op is Op.FENCE for each in body)
        self.found: dict[Instruction, None] = {}
        self.pending: list[Instruction] = []

    def polls(self) -> list[Instruction]:
        """The reads among it that can see what others write."""
        for source, _ in self.loop.exits:
            self._add(source.terminator)
            self._add_conditions_of(source)
        while self.pending:
            self._follow(self.pending.pop())
        return [each for each in self.found if self._sees_others(each)]

    def _sees_others(self, instruction: Instruction) -> bool:
        is_shared = any(self.objects.space(each) not in (PRIVATE, CONSTANT) for each in pointers_read(instruction))
        return is_shared and (is_careful(instruction) or self.has_fence)

    def _add(self, value: Value) -> None:
        if isinstance(value, Instruction) and value.block in self.loop and value not in self.found:
            self.found[value] = None
            self.pending.append(value)

    def _follow(self, instruction: Instruction) -> None:
        for operand in instruction.operands:
            self._add(operand)
        if instruction.op is Op.PHI and instruction.block is not self.loop.header:
            self._add_branches_between(self.dominators.parent[instruction.block], instruction.block)
        for pointer in pointers_read(instruction):
            for write, target in self.writes:
                if write not in self.found and self._may_overlap(pointer, target):
                    self._add(write)
                    self._add_conditions_of(write.block)

    def _may_overlap(self, first: Value, second: Value) -> bool:
        """A counter ends its loop whatever its bound is, so there it does not matter that two buffers may be one."""
        both_are_global = self.objects.space(first) == self.objects.space(second) == GLOBAL
        return self.objects.may_share_root(first, second) or (both_are_global and not self.is_counted)

    def _add_conditions_of(self, block: Block) -> None:
        """Of its running in an iteration."""
        if not self.dominators.dominates(block, self.loop.latches[0]):
            self._add_branches_between(self.loop.header, block)

    def _add_branches_between(self, first: Block, last: Block) -> None:
        seen, pending = set[Block](), list(last.predecessors)
        while pending:
            if (block := pending.pop()) not in seen:
                seen.add(block)
                self._add(block.terminator)
                pending += block.predecessors if block is not first else ()
