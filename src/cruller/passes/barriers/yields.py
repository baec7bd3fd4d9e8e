"""Makes an item that waits let the others of its group run, and tell the driver that it waits for another thread.

    while (atomic_xchg(lock, 1))    =>    while (atomic_xchg(lock, 1)) { pause(); yield(); }

`split_barriers` cuts the function at each yield. A loop that does more than poll yields only every so often. Yielding
breaks lock-step, so where that matters an item persists until the driver takes the loop for a wait within the group.

Each loop must have one latch and one way in, and LLVM must not have rotated it: that would hide where an attempt ends.
"""

from cruller.analysis.intervals import lock_step_accesses
from cruller.analysis.loops import Loop
from cruller.analysis.memory import is_careful, pointers_written
from cruller.analysis.waiting import Wait, find_waits
from cruller.ir import intrinsics
from cruller.ir.builder import Builder
from cruller.ir.constants import FALSE, TRUE, Integer, integer
from cruller.ir.ops import BINARY, Op
from cruller.ir.types import I32, POINTER, VOID, Type, function_type
from cruller.ir.values import Block, Function, Instruction, Value
from cruller.kernel.inputs import LaunchField, argument_for
from cruller.opencl.abi import ITERATIONS_A_TURN
from cruller.passes.editing import calls_of
from cruller.records import dataclass

_MOST_POLLING = 24  # instructions of a loop that counts as doing nothing else
_FEW_LOOPS = 4  # each region holds a copy of all that follows, so more loops also yield on their way in


@dataclass(frozen=True)
class _Manner:
    """How one loop yields."""

    at_once: bool  # and not once in a turn
    persists: bool
    contends: bool  # lanes would only spoil each other's attempts, for ever if they take a lock and give it back


def insert_yields(item: Function, relies_on_lock_step: bool) -> None:
    # The checker makes every loop long, and so hides which of them only poll.
    is_checked = bool(calls_of(item.module, intrinsics.CHECKER))
    in_step = lock_step_accesses(item) if relies_on_lock_step else set()
    waits = find_waits(item)
    yielding = {wait: _manner(wait, wait.poll in in_step, is_checked) for wait in waits if not wait.passes_barrier}
    ways_in = {wait: wait.loop.way_in for wait in yielding}
    for wait in waits:
        if wait.passes_barrier and wait.polls_global_memory:
            _call_driver(Builder.before(wait.poll), LaunchField.PAUSE, VOID)
    for number, (wait, manner) in enumerate(yielding.items()):
        _insert(wait, number, manner, ways_in[wait])
        is_inner = any(other is not wait and wait.loop.header in other.loop for other in yielding)
        if len(yielding) > _FEW_LOOPS and not (wait.poll in in_step or is_inner or wait.early_attempts):
            intrinsics.call_intrinsic(Builder.before(ways_in[wait]), intrinsics.YIELD, VOID, FALSE)


def _manner(wait: Wait, in_step: bool, is_checked: bool) -> _Manner:
    body = [each for block in wait.loop.blocks for each in block.instructions()]
    writes = [each for each in body if pointers_written(each) and not _only_reads(each)]
    is_plain_poll = len(body) <= _MOST_POLLING and all(map(is_careful, writes)) and not _computes(wait.loop)
    only_polls = is_checked or (is_plain_poll and wait.polls_one_place)
    takes_back = sum(map(is_careful, writes)) > 1
    if not in_step:
        return _Manner(only_polls, persists=False, contends=only_polls or takes_back)
    needs_others = not (writes or wait.loop.header.phis or wait.polls_global_memory)
    return _Manner(needs_others, persists=not needs_others, contends=takes_back)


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


def _insert(wait: Wait, number: int, manner: _Manner, way_in: Instruction) -> None:
    header = wait.loop.header
    count = integer(I32, 0) if manner.at_once else _iterations(header, way_in.block)
    # An attempt may hold something until it is taken back, as at a semaphore, so the item yields before making it.
    for place in wait.early_attempts or [_back_edge(header, way_in.block)]:
        build = Builder(place.block, place)  # on no line of the source
        with build.if_then(TRUE if manner.at_once else build.is_zero(build.and_(count, ITERATIONS_A_TURN - 1))):
            gives_way: Value = TRUE
            if manner.persists:
                loop = integer(I32, number), integer(I32, wait.polls_global_memory)
                gives_way = build.is_zero(_call_driver(build, LaunchField.PERSIST, I32, count, *loop))
            elif wait.polls_global_memory:
                _call_driver(build, LaunchField.PAUSE, VOID)
            with build.if_then(gives_way):
                intrinsics.call_intrinsic(build, intrinsics.YIELD, VOID, TRUE if manner.contends else FALSE)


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
    count = Builder(header).phi(I32, (integer(I32, 0), before))
    count.add_incoming(following := Builder.at_start(header).add(count, 1), _latch(header, before))
    return following


def _call_driver(build: Builder, function: LaunchField, result: Type, *arguments: Value) -> Value:
    call = build.emit(Op.CALL, result, *arguments, argument_for(build.function, function, POINTER))
    call.element_type = function_type(result, [each.type for each in arguments])
    return call
