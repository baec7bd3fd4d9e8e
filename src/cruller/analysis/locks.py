"""Finds loops in which an item may wait for another. Items that run in step would wait there for ever."""

from cruller.analysis.loops import Loop, Loops
from cruller.analysis.shapes import is_plain
from cruller.ir.ops import ACCESSES, ARITHMETIC, Op
from cruller.ir.values import Instruction, Value

_COUNTING = ("add", "sub")


def waiting_access(loops: Loops) -> Instruction | None:
    """An atomic or volatile read of one address that a loop repeats, as a spin lock does."""
    for loop in loops:
        careful = [each for block in loop.blocks for each in block.instructions(*ACCESSES) if not is_plain(each)]
        careful = [each for each in careful if not _changes(each.address, loop)]
        # A loop that retries with what it has last seen waits for nobody: some item always gets through.
        retried = {each.address for each in careful if each.op is Op.CMPXCHG and _changes(each.operands[1], loop)}
        for access in careful:
            takes_tickets = access.predicate in _COUNTING and len(careful) == 1
            if access.users and access.address not in retried and not takes_tickets:
                return access
    return None


def _changes(value: Value, loop: Loop) -> bool:
    seen, pending = {value}, [value]
    while pending:
        if isinstance(value := pending.pop(), Instruction) and value.block in loop:
            if value.op not in ARITHMETIC:
                return True
            pending += set(value.operands) - seen
            seen.update(value.operands)
    return False
