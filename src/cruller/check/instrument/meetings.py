"""Finds barriers, collective functions and asynchronous copies that a group's items do not all meet alike.

Each item counts the meetings that it has been to. The first to arrive at the next one notes which it is, and with what
arguments; the others compare. The kernel's end is a meeting too.
"""

import re
from collections.abc import Iterable, Sequence

from cruller.analysis.divergence import Divergence
from cruller.check.instrument.flatten import builtin_name
from cruller.check.instrument.lowering import AWAIT_EVENT, END_WAIT, START_COPY, digest_of
from cruller.check.instrument.runtime import Runtime, group_size, local_item, rarely
from cruller.ir import intrinsics
from cruller.ir.builder import Builder
from cruller.ir.constants import TRUE, integer, zero
from cruller.ir.ops import ACCESSES, Op
from cruller.ir.types import I32, I64
from cruller.ir.values import Function, Instruction, Value
from cruller.opencl.checking import ARGUMENTS_SHIFT, MEETING_SHIFT, Check, SiteKind

_KIND = "barrier-divergence"
_OF_WHOLE_SUB_GROUP = re.compile(r"sub_group_(all|any|broadcast|(reduce|scan_..clusive)_(add|min|max))")
_EVENT_BITS = 64
_SAME_FOR_A_GROUP = frozenset(intrinsics.QUERIES) - {intrinsics.GLOBAL_ID, intrinsics.LOCAL_ID}
_PLAIN_ARITHMETIC = re.compile(r"(llvm\.[su])?(min|max).*|clamp|mul24|mad24")


def is_group_meeting(call: Instruction) -> bool:
    return call.callee_name == intrinsics.BARRIER or builtin_name(call.callee_name).startswith("work_group_")


def all_meet(kernel: Function, instructions: Sequence[Instruction]) -> bool:
    """Whether all items of a group surely reach each of its meetings, with the same arguments."""
    if any(each.callee_name in (START_COPY, END_WAIT) for each in instructions):
        return False
    divergence = Divergence(kernel, [each for each in instructions if _may_differ(each)])
    for call in filter(is_group_meeting, instructions):
        shared = call.arguments[call.callee_name != intrinsics.BARRIER :]
        if call.block in divergence.partial or not divergence.varying.isdisjoint(shared):
            return False
    return True


def _may_differ(instruction: Instruction) -> bool:
    if instruction.op is not Op.CALL:
        return instruction.op in ACCESSES or instruction.op is Op.ALLOCA
    name = builtin_name(instruction.callee_name)
    return name not in _SAME_FOR_A_GROUP and not _PLAIN_ARITHMETIC.fullmatch(name)


class Meetings:
    def __init__(self, runtime: Runtime, sub_group_size: int, all_meet: bool) -> None:
        self._sub_group_size, self._all_meet = sub_group_size, all_meet
        self._runtime, self._enabled = runtime, Check.BARRIER in runtime.checks
        self._count, self._issued, self._pending, self._awaited, self._copy_site = (
            runtime.variable(zero(I64)) for _ in range(5)
        )

    def check(self, instructions: Iterable[Instruction], own_barriers: set[Instruction], has_meetings: bool) -> None:
        for instruction in instructions:
            symbol, build = instruction.callee_name, Builder.before(instruction)
            name = builtin_name(symbol)
            if symbol == START_COPY:
                self._start_copy(build, instruction)
            elif symbol == AWAIT_EVENT:
                self._await(build, instruction)
            elif symbol == END_WAIT:
                self._end_wait(build, instruction)
            elif not self._enabled or instruction in own_barriers or self._is_sure_to_meet(instruction):
                continue
            elif symbol == intrinsics.BARRIER:
                self._arrive(build, instruction, "barrier", build.resize(instruction.arguments[0], I64))
            elif name.startswith("work_group_"):
                self._arrive(build, instruction, name, digest_of(build, instruction.arguments[1:]))
                intrinsics.barrier(build, integer(I32, 0))
            elif symbol == intrinsics.SUB_GROUP_BARRIER or _OF_WHOLE_SUB_GROUP.fullmatch(name):
                self._count_sub_group(build, instruction, name.removeprefix(intrinsics.PREFIX))
            elif instruction.op is Op.RET and has_meetings:
                self._depart(build, instruction)

    def _arrive(self, build: Builder, at: Instruction, name: str, arguments: Value) -> None:
        runtime = self._runtime
        site, address = runtime.site(SiteKind.ARRIVAL, at, meeting=name), runtime.state_address(build, "arrival")
        count = build.add(build.load(I64, self._count), 1 << MEETING_SHIFT)
        build.store(count, self._count)
        digest = build.binary(Op.LSHR, build.mul(arguments, 0x9E3779B97F4A7C15), 64 - MEETING_SHIFT + ARGUMENTS_SHIFT)
        own = build.add(build.add(count, build.binary(Op.SHL, digest, ARGUMENTS_SHIFT)), site)
        latest = build.load(I64, runtime.disguised(build, address))
        with build.if_then(build.compare("uge", build.xor(latest, own), 1 << MEETING_SHIFT)):
            build.store(own, address)
        first = build.load(I64, runtime.disguised(build, address))
        with rarely(build, build.compare("ne", first, own)):
            runtime.call(build, site, first, own)

    def _depart(self, build: Builder, ret: Instruction) -> None:
        self._arrive(build, ret, "end", zero(I64))
        with rarely(build, build.compare("ne", build.load(I64, self._pending), 0)):
            self._runtime.call(build, build.load(I64, self._copy_site))

    def _count_sub_group(self, build: Builder, at: Instruction, name: str) -> None:
        present = intrinsics.call_intrinsic(build, intrinsics.SUB_GROUP_BALLOT, I64, TRUE)
        rest = build.sub(group_size(build), build.and_(local_item(build), -self._sub_group_size))
        size = build.intrinsic("umin", rest, self._sub_group_size)
        is_partial = build.compare("ne", build.intrinsic("ctpop", present), size)
        self._runtime.report_if(build, is_partial, at, _KIND, f"only some work-items of a sub-group reach this {name}")

    # An event is a bit, and so a wait can tell which copies it ends.

    def _start_copy(self, build: Builder, call: Instruction) -> None:
        given, digest = call.arguments
        issued = build.load(I64, self._issued)
        fresh = build.binary(Op.SHL, 1, build.and_(issued, _EVENT_BITS - 1))
        event = build.select(build.is_zero(given), fresh, given)
        if self._enabled:
            build.store(build.add(issued, 1), self._issued)
            build.store(build.or_(build.load(I64, self._pending), event), self._pending)
            message = "the kernel ends without waiting for this asynchronous copy"
            site = self._runtime.site(SiteKind.PLAIN, call, kind=_KIND, message=message)
            build.store(integer(I64, site), self._copy_site)
            self._arrive(build, call, "asynchronous copy", build.add(digest, given))
        call.replace_with(event)

    def _is_sure_to_meet(self, instruction: Instruction) -> bool:
        return self._all_meet and (instruction.op is Op.RET or is_group_meeting(instruction))

    def _await(self, build: Builder, call: Instruction) -> None:
        if self._enabled:
            event = call.arguments[0]
            message = "wait_group_events is given an event that no asynchronous copy returned"
            self._runtime.report_if(build, build.is_zero(event), call, _KIND, message)
            build.store(build.or_(build.load(I64, self._awaited), event), self._awaited)
        call.erase()

    def _end_wait(self, build: Builder, call: Instruction) -> None:
        if self._enabled:
            awaited = build.load(I64, self._awaited)
            build.store(zero(I64), self._awaited)
            build.store(build.and_(build.load(I64, self._pending), build.not_(awaited)), self._pending)
            self._arrive(build, call, "wait_group_events", awaited)
        call.erase()
