"""Makes an item that waits let the others of its group run, and tell the driver that it waits for another thread.

    while (atomic_xchg(lock, 1))    =>    while (atomic_xchg(lock, 1)) { pause(); yield(); }

`split_barriers` cuts the function at each yield. A loop that does more than poll yields only every so often.
Each loop must have one latch and one way in, and LLVM must not have rotated it: that would hide where an attempt ends.
"""

from cruller.analysis.loops import Loop
from cruller.analysis.memory import is_careful, pointers_written
from cruller.analysis.waiting import Wait, find_waits
from cruller.ir import intrinsics
from cruller.ir.builder import Builder
from cruller.ir.constants import FALSE, TRUE, Integer, integer
from cruller.ir.ops import BINARY, Op
from cruller.ir.types import I32, POINTER, VOID, function_type
from cruller.ir.values import Block, Function, Instruction, Value
from cruller.kernel.inputs import LaunchField, argument_for
from cruller.passes.editing import calls_of

_MOST_POLLING = 24  # instructions of a loop that counts as doing nothing else
_ITERATIONS_A_TURN = 64  # of any other loop
_FEW_LOOPS = 4  # each region holds a copy of all that follows, so more loops also yield on their way in
_NONE = integer(I32, 0)


def insert_yields(item: Function, in_lock_step: bool) -> None:
    # The checker makes every loop long, and so hides which of them only poll.
    is_checked = bool(calls_of(item.module, intrinsics.CHECKER))
    waits = find_waits(item)
    yielding = [wait for wait in waits if not wait.passes_barrier]
    bodies = [[each for block in wait.loop.blocks for each in block.instructions()] for wait in waits]
    ways_in = [_way_in(wait.loop) for wait in waits]
    for wait, body, way_in in zip(waits, bodies, ways_in, strict=True):
        if wait.passes_barrier:  # which lets the others run
            if wait.polls_global_memory:
                _pause(Builder.before(wait.poll), _NONE)
            continue
        _insert(wait, body, way_in, in_lock_step, is_checked)
        is_inner = any(other is not wait and wait.loop.header in other.loop for other in yielding)
        if len(yielding) > _FEW_LOOPS and not (in_lock_step or is_inner or wait.early_attempt):
            intrinsics.call_intrinsic(Builder.before(way_in), intrinsics.YIELD, VOID, FALSE)


def _way_in(loop: Loop) -> Instruction:
    (before,) = (block for block in loop.header.predecessors if block not in loop)
    return before.terminator


def _insert(wait: Wait, body: list[Instruction], way_in: Instruction, in_lock_step: bool, is_checked: bool) -> None:
    header, writes = wait.loop.header, [each for each in body if pointers_written(each)]
    only_polls = is_checked or (
        len(body) <= _MOST_POLLING and all(map(is_careful, writes)) and not _computes(wait.loop)
    )
    changes = [each for each in writes if is_careful(each) and not _only_reads(each)]
    # Yielding breaks lock-step. It is put off while the lanes may settle it among themselves, or another group may.
    yields_at_once = only_polls and not (in_lock_step and changes)
    is_patient = in_lock_step and yields_at_once and wait.polls_global_memory
    count = _iterations(header, way_in.block) if is_patient or not yields_at_once else _NONE
    # An attempt may hold something until it is taken back, as at a semaphore, so the item yields before making it.
    place = wait.early_attempt or _back_edge(header, way_in.block)
    build = Builder(place.block, place)  # on no line of the source
    with build.if_then(TRUE if yields_at_once else build.is_zero(build.and_(count, _ITERATIONS_A_TURN - 1))):
        goes_on = _pause(build, count if is_patient else _NONE) if wait.polls_global_memory else FALSE
        with build.if_then(build.not_(goes_on) if is_patient else TRUE):
            # Lanes only spoil each other's attempts, for ever if they take a lock and give it back.
            contends = len(changes) > 1 or (only_polls and not in_lock_step)
            intrinsics.call_intrinsic(build, intrinsics.YIELD, VOID, TRUE if contends else FALSE)


def _computes(loop: Loop) -> bool:
    """Whether it works something out from one iteration to the next, beyond counting them."""
    carried = (each for phi in loop.header.phis for each in phi.operands if isinstance(each, Instruction))
    return bool(loop.children) or any(
        each.block in loop and each.op in BINARY and not each.operands[1].is_constant for each in carried
    )


def _only_reads(access: Instruction) -> bool:
    """As in `atomic_add(p, 0)`, the atomic load of OpenCL 1.2."""
    if access.op is Op.CMPXCHG:
        return access.operands[1] is access.operands[2]
    amount = access.operands[1] if access.op is Op.ATOMICRMW else None
    return isinstance(amount, Integer) and not amount.value and access.predicate in ("add", "sub", "or", "xor")


def _latch(header: Block, before: Block) -> Block:
    (latch,) = {block for block in header.predecessors if block is not before}
    return latch


def _back_edge(header: Block, before: Block) -> Instruction:
    """The branch of a new block on it."""
    latch, edge = _latch(header, before), header.function.add_block()
    latch.terminator.replace_operand(header, edge)
    latch.terminator.metadata = {}
    header.rename_predecessor(latch, edge)
    return Builder(edge).branch(header)


def _iterations(header: Block, before: Block) -> Value:
    """Counts from 1."""
    count = Builder(header).phi(I32, (_NONE, before))
    count.add_incoming(following := Builder.at_start(header).add(count, 1), _latch(header, before))
    return following


def _pause(build: Builder, patient_polls: Value) -> Value:
    call = build.emit(Op.CALL, I32, patient_polls, argument_for(build.function, LaunchField.PAUSE, POINTER))
    call.element_type = function_type(I32, [I32])
    return build.compare("ne", call, 0)
