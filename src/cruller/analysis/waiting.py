"""Finds the loops in which an item may wait for another item, another group or the host.

That is every loop whose exit depends on memory that others may change, unless `progress` proves that it ends without
their help. The function must be reducible, and each loop must have one latch.
"""

from collections.abc import Iterable

from cruller.analysis.loops import Loop, Loops
from cruller.analysis.memory import Objects, is_careful, pointers_read, pointers_written
from cruller.analysis.progress import Progress
from cruller.ir import intrinsics
from cruller.ir.ops import ATOMICS, Op
from cruller.ir.types import CONSTANT, GLOBAL, PRIVATE
from cruller.ir.values import Block, Function, Instruction, Value
from cruller.records import dataclass


@dataclass(frozen=True, eq=False)
class Wait:
    loop: Loop
    poll: Instruction  # one of the reads that its exit depends on
    polls_one_place: bool  # in every iteration, unlike a search of a shared table
    polls_global_memory: bool  # so it may wait for another group, or for the host
    spins: bool  # it polls by a volatile or atomic access
    reaches_other_groups: bool  # it polls that in a way that passes a GPU's own caches
    is_released: bool  # the kernel writes what it polls at another place, as it would to release a lock
    passes_barrier: bool  # in every iteration
    # Where an iteration, after its last test, starts to take something for the next one: a lock, or a semaphore.
    early_attempts: list[Instruction]


def find_waits(function: Function) -> list[Wait]:
    """Those of outer loops first."""
    if not any(map(is_careful, function.instructions())):
        return []
    loops, objects, waits = Loops(function), Objects(function), list[Wait]()
    writes = [(each, pointer) for each in function.instructions() for pointer in pointers_written(each)]
    written = [pointer for _, pointer in writes]
    for loop in reversed(list(loops)):
        body = [instruction for block in loop.blocks for instruction in block.instructions()]
        if not any(map(is_careful, body)):
            continue
        progress, inner = (
            Progress(loops, loop, objects, body),
            [each.loop for each in waits if each.loop.header in loop],
        )
        deciding = _Slice(loops, loop, objects, body, progress.has_counted_exit).instructions()
        watch = _Watch(objects, body, bool(inner), written if progress.has_counted_exit else None)
        polls = [each for each in deciding if watch.sees_others(each)]
        if polls and not progress.is_proved(polls):
            addresses = [pointer for each in polls for pointer in pointers_read(each)]
            is_global = any(objects.may_be_in(each, GLOBAL) for each in addresses)
            has_barrier = any(each.callee_name == intrinsics.BARRIER and progress.always_runs(each) for each in body)
            own = [each for each in body if each in polls and not any(each.block in other for other in inner)]
            early = _early_attempts(loops, loop, progress, own, inner)
            is_wide = is_global and any(_reaches_past_group(each, objects) for each in body)
            others = {pointer for each, pointer in writes if each is not polls[0]}
            is_released = any(objects.may_share_root(each, other) for each in addresses for other in others)
            is_stable, spins = all(map(progress.is_stable, addresses)), any(map(is_careful, polls))
            waits.append(Wait(loop, polls[0], is_stable, is_global, spins, is_wide, is_released, has_barrier, early))
    return waits[::-1]


def _reaches_past_group(instruction: Instruction, objects: Objects) -> bool:
    if instruction.op is Op.FENCE:
        return not instruction.ordering.startswith((intrinsics.GROUP_SCOPE, intrinsics.THREAD_SCOPE))
    is_read = is_careful(instruction) and bool(instruction.users)
    return is_read and any(objects.may_be_in(each, GLOBAL) for each in pointers_read(instruction))


def _early_attempts(
    loops: Loops, loop: Loop, progress: Progress, polls: list[Instruction], inner: list[Loop]
) -> list[Instruction]:
    """Before the first update that it polls by, and before each inner wait: one of those may follow a release."""

    def early(attempts: Iterable[Instruction]) -> list[Instruction]:
        places = dict.fromkeys(map(progress.place_before, attempts))
        return [at for at in places if not any(loops.dominators.dominates(at.block, end) for end, _ in loop.exits)]

    return early(each for each in polls if each.op in ATOMICS and each.users)[:1] + early(each.way_in for each in inner)


class _Watch:
    """Tells which of a loop's reads can see what others write while it runs.

    For a loop that a counter ends, `written` has the pointers that the kernel writes through. Other plain memory is
    taken not to change there: that loop ends anyway.
    """

    def __init__(self, objects: Objects, body: list[Instruction], has_waits: bool, written: list[Value] | None) -> None:
        self.objects, self.written = objects, written
        self.has_fence = any(each.op is Op.FENCE for each in body)
        orderings = " ".join(each.ordering for each in body if each.users)
        self.acquires = has_waits or "acq" in orderings or "seq_cst" in orderings

    def sees_others(self, instruction: Instruction) -> bool:
        shared = [each for each in pointers_read(instruction) if self.objects.space(each) not in (PRIVATE, CONSTANT)]
        if is_careful(instruction) or self.has_fence:
            return bool(shared)
        return self.acquires and any(map(self._may_change, shared))

    def _may_change(self, pointer: Value) -> bool:
        return self.written is None or any(self.objects.may_share_root(pointer, each) for each in self.written)


class _Slice:
    """All in a loop that decides whether it is left: through values, through branches, and through memory."""

    def __init__(self, loops: Loops, loop: Loop, objects: Objects, body: list[Instruction], is_counted: bool) -> None:
        self.loop, self.objects, self.dominators, self.is_counted = loop, objects, loops.dominators, is_counted
        self.writes = [(each, pointer) for each in body for pointer in pointers_written(each)]
        self.found: dict[Instruction, None] = {}
        self.pending: list[Instruction] = []

    def instructions(self) -> list[Instruction]:
        for source, _ in self.loop.exits:
            self._add(source.terminator)
            self._add_conditions_of(source)
        while self.pending:
            self._follow(self.pending.pop())
        return list(self.found)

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
