"""Finds loops in which an item may wait for another. Items that run in step would wait there for ever."""

from cruller.analysis.loops import Loop, Loops
from cruller.analysis.shapes import is_plain
from cruller.ir.ops import ACCESSES, ARITHMETIC, Op
from cruller.ir.values import Instruction, Value

_COUNTING = ("add", "sub")
_COPIES = (Op.PHI, Op.BITCAST, Op.EXTRACTVALUE, Op.FREEZE)


def waiting_access(loops: Loops) -> Instruction | None:
    """An atomic or volatile read of one address that a loop repeats, as a spin lock does."""
    for loop in loops:
        careful = [each for block in loop.blocks for each in block.instructions(*ACCESSES) if not is_plain(each)]
        careful = [each for each in careful if not _changes(each.address, loop)]
        retried = {each.address for each in careful if each.op is Op.CMPXCHG and _is_retry(each, loops)}
        for access in careful:
            is_used = any(user.op is not Op.ICMP and user.block in loop for user in access.users)
            takes_tickets = access.predicate in _COUNTING and len(careful) == 1 and is_used
            if access.users and access.address not in retried and not takes_tickets:
                return access
    return None


def _is_retry(exchange: Instruction, loops: Loops) -> bool:
    """A loop that tries in every turn, with the very value that it has last seen, waits for nobody."""
    if not all(loops.dominators.dominates(exchange.block, latch) for latch in loops.innermost[exchange.block].latches):
        return False
    seen, pending, is_fresh = {exchange.operands[1]}, [exchange.operands[1]], False
    while pending:
        value = pending.pop()
        if isinstance(value, Instruction) and value.op in _COPIES:
            pending += set(value.operands) - seen
            seen.update(value.operands)
        elif isinstance(value, Instruction) and value.block in loops.innermost[exchange.block]:
            if value.op not in ACCESSES:
                return False
            is_fresh = True
    return is_fresh


def _changes(value: Value, loop: Loop) -> bool:
    seen, pending = {value}, [value]
    while pending:
        if isinstance(value := pending.pop(), Instruction) and value.block in loop:
            if value.op not in ARITHMETIC:
                return True
            pending += set(value.operands) - seen
            seen.update(value.operands)
    return False
