"""What a call that stays may do to memory. Analyses take it to read and write through its pointer arguments."""

from collections.abc import Callable, Iterable

from cruller.analysis.memory import is_careful, pointers_read, pointers_written
from cruller.analysis.pointers import pointer_origins
from cruller.ir.ops import Op
from cruller.ir.values import Argument, Function, Instruction, Value, Variable

# The attribute of a function that stays for its size. It is vectorised, unlike a slow path.
STAYS = '"cruller-stays"'


def staying_callee(instruction: Instruction) -> Function | None:
    callee = instruction.callee
    return callee if callee and STAYS in callee.attributes else None


def with_callers(functions: Iterable[Function]) -> set[Function]:
    """And all that call them, directly or not."""
    found = set(functions)
    pending = list(found)
    while pending:
        callers = {call.function for call in pending.pop().users} - found
        found |= callers
        pending += callers
    return found


def hiding_accesses(functions: Iterable[Function]) -> set[Function]:
    """Those that do more than plainly read and write through their arguments, with their callers."""
    return with_callers(each for each in functions if _hides(each, lambda i: pointers_read(i) + pointers_written(i)))


def hiding_writes(functions: Iterable[Function]) -> set[Function]:
    """Likewise, but they may plainly read anything."""
    return with_callers(each for each in functions if _hides(each, pointers_written))


def _hides(function: Function, pointers_of: Callable[[Instruction], list[Value]]) -> bool:
    body = list(function.instructions())
    if any(is_careful(each) or (each.op is Op.CALL and not each.callee) for each in body):
        return True
    return not all(map(_is_in_sight, pointer_origins([pointer for each in body for pointer in pointers_of(each)])))


def _is_in_sight(origin: Value) -> bool:
    if isinstance(origin, Instruction):
        return origin.op is Op.ALLOCA
    return isinstance(origin, Argument) or (isinstance(origin, Variable) and origin.read_only)
