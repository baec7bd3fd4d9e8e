"""Keeps a warp in lock-step where its lanes may also wait for each other, as docs/synchronising.md promises.

A lane that is held back could be the one that another waits for, so no fixed set of lanes will do. Instead all lanes
meet before each access, each with its place in the function, and those that are furthest behind go on. Every round in
which a waiting loop holds others back costs patience. Without any, all go on at each meeting, until the next barrier.
"""

from enum import IntEnum

from cruller.analysis.intervals import lock_step_accesses
from cruller.analysis.loops import Loop
from cruller.analysis.memory import pointers_written
from cruller.analysis.structure import Structure
from cruller.analysis.waiting import Wait
from cruller.ir import intrinsics
from cruller.ir.builder import Builder
from cruller.ir.constants import TRUE, integer
from cruller.ir.types import I32, struct_type
from cruller.ir.values import Function, Instruction, Module, Value
from cruller.passes.editing import calls_of
from cruller.targets.cuda import warps
from cruller.targets.cuda.back_off import NAP
from cruller.targets.cuda.lane_masks import takes_lock, vote

_PATIENCE = 1 << 20  # polls of global memory take about a microsecond each


class _Kind(IntEnum):
    """Of a meeting. It is the lowest bits of its place."""

    PLAIN = 0
    GLOBAL_WAIT = 1
    LOCAL_WAIT = 2
    SPIN = 3  # a loop that only reads local memory
    SUB_GROUP = 4  # from here on, lanes stay until they are furthest behind, with or without patience
    BARRIER = 5


_KIND_BITS = 3
_COSTS = {_Kind.GLOBAL_WAIT: 1, _Kind.LOCAL_WAIT: 4, _Kind.SPIN: _PATIENCE}


def hold_meetings(item: Function, waits: list[Wait]) -> None:
    """The function is reducible, and each loop has one latch."""
    structure, module = Structure(item), item.module
    kinds = dict.fromkeys(lock_step_accesses(item), _Kind.PLAIN)
    kinds |= dict.fromkeys(calls_of(module, intrinsics.SUB_GROUP_PREFIX), _Kind.SUB_GROUP)
    # The holder of a lock cannot stay until those who want it have come.
    impatient = warps.calls_of_some_lanes(module) if any(map(takes_lock, waits)) else []
    kinds |= dict.fromkeys(impatient, _Kind.PLAIN)
    kinds |= dict.fromkeys(calls_of(module, intrinsics.BARRIER), _Kind.BARRIER)
    kinds |= dict.fromkeys(calls_of(module, NAP), _Kind.GLOBAL_WAIT)
    # No lane starts its next iteration before the others have ended this one.
    ends = {loop: _Kind.PLAIN for each in kinds for loop in structure.loops.around(each.block)}
    for wait in waits:
        own, *outer = structure.loops.around(wait.loop.header)
        ends = dict.fromkeys(outer, _Kind.PLAIN) | ends | {own: _kind_of(wait)}
    meetings: list[tuple[Instruction, _Kind]] = []
    for node in structure.position:
        if isinstance(node, Loop):
            meetings += [(_way_back(node), ends[node])] if node in ends else []
        elif node:
            meetings += [(each, kinds[each]) for each in node.instructions() if each in kinds]
    meeting = _define_meeting(module, len(meetings).bit_length() + _KIND_BITS)
    build = Builder.at_start(item.entry)
    whole, slot = warps.whole_warp(build), build.alloca(I32)
    build.store(integer(I32, 0), slot)
    for number, (instruction, kind) in enumerate(meetings):
        build = Builder.before(instruction)
        outcome = build.call(meeting, whole, number << _KIND_BITS | kind, build.load(I32, slot))
        build.store(integer(I32, 0) if kind is _Kind.BARRIER else build.extract(outcome, 1), slot)
        if kind is _Kind.SUB_GROUP:
            warps.lower_call(instruction, build.extract(outcome, 0))
        elif instruction in impatient:
            is_lax, present = (
                build.compare("eq", build.extract(outcome, 1), _PATIENCE),
                build.call_named("llvm.nvvm.activemask", I32),
            )
            warps.lower_call(instruction, build.select(is_lax, present, build.extract(outcome, 0)))


def _kind_of(wait: Wait) -> _Kind:
    body = (each for block in wait.loop.blocks for each in block.instructions())
    if wait.polls_global_memory:
        return _Kind.GLOBAL_WAIT
    return _Kind.LOCAL_WAIT if wait.loop.header.phis or any(map(pointers_written, body)) else _Kind.SPIN


def _way_back(loop: Loop) -> Instruction:
    """A branch that only those take who go round again."""
    (latch,) = loop.latches
    branch = Builder(between := latch.function.add_block()).branch(loop.header)
    latch.terminator.replace_operand(loop.header, between)
    loop.header.rename_predecessor(latch, between)
    return branch


def _define_meeting(module: Module, place_bits: int) -> Function:
    """From the warp's lanes, the own place and the patience used, to the lanes at that place and the patience used.

    All lanes take part in every round, so all agree on the patience.
    """
    meeting = module.define("cruller.meeting", struct_type([I32, I32]), [I32] * 3)
    meeting.attributes = ["noinline", "convergent", "nounwind"]
    whole, place, used_before = meeting.arguments
    build, round, end = Builder(meeting.entry), meeting.add_block(), meeting.add_block()
    build.branch(round)
    build.move_to(round)
    used_so_far = build.phi(I32)
    warps.meet(build, whole)
    is_last, least = _furthest_behind(build, whole, place, place_bits)
    present, together = vote(build, whole, TRUE), vote(build, whole, is_last)
    cost: Value = integer(I32, 0)
    for kind, amount in _COSTS.items():
        cost = build.select(build.compare("eq", build.and_(least, (1 << _KIND_BITS) - 1), kind), amount, cost)
    spent = build.add(used_so_far, build.select(build.compare("eq", present, together), 0, cost))
    used = build.intrinsic("umin", spent, _PATIENCE)
    stays = build.compare("uge", build.and_(place, (1 << _KIND_BITS) - 1), _Kind.SUB_GROUP)
    all_stay = build.compare("eq", vote(build, whole, stays), present)
    is_lax = build.and_(build.compare("eq", used, _PATIENCE), build.not_(all_stay))
    used_so_far.set_incoming([(used_before, meeting.entry), (used, round)])
    build.branch_if(build.select(is_lax, build.not_(stays), is_last), end, round)
    build.move_to(end)
    build.ret(build.compose(meeting.signature.result, [together, used]))
    return meeting


def _furthest_behind(build: Builder, whole: Value, place: Value, bits: int) -> tuple[Value, Value]:
    """Whether this lane has the least place, and that place."""
    is_least: Value = TRUE
    least: Value = integer(I32, 0)
    for bit in reversed(range(bits)):
        lacks = build.is_zero(build.and_(place, 1 << bit))
        all_have = build.is_zero(vote(build, whole, build.and_(is_least, lacks)))
        is_least = build.and_(is_least, build.or_(lacks, all_have))
        least = build.or_(least, build.select(all_have, integer(I32, 1 << bit), 0))
    return is_least, least
