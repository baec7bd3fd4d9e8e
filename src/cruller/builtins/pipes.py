"""Pipes, as `PipeHead` describes them. A reservation is its first packet's index plus 1, with its count above."""

import ctypes

from cruller.builtins.atomics import GLOBAL_FENCE
from cruller.builtins.collectives import from_item, from_lane
from cruller.builtins.rules import Call, rule
from cruller.builtins.terms import Term, either, where
from cruller.builtins.work_items import barrier, local_linear_id, sub_group_local_id
from cruller.ir import intrinsics
from cruller.ir.builder import type_suffix
from cruller.ir.constants import FALSE
from cruller.ir.types import I1, I32, I64, VOID, Type, int_type
from cruller.opencl.device_side import PacketState, PipeHead

_FAILED = -1
_COUNT_SHIFT = 32
_RELAXED, _ACQUIRE, _RELEASE = (f"{intrinsics.DEVICE_SCOPE} {order}" for order in ("monotonic", "acquire", "release"))


def _names(*patterns: str) -> list[str]:
    return [pattern.format(side) for pattern in patterns for side in ("read", "write")]


def _setting(pipe: Term, name: str) -> Term:
    field = getattr(PipeHead, name)
    return pipe.at(field.offset).load(int_type(8 * field.size)).to(I64)


def _load_shared(address: Term, type: Type, ordering: str) -> Term:
    load = address.build.load(type, address.value)
    load.ordering = ordering
    return address.like(load)


def _state(pipe: Term, position: Term) -> Term:
    return pipe.at(ctypes.sizeof(PipeHead)).element(I32, _wrapped(pipe, position))


def _wrapped(pipe: Term, position: Term) -> Term:
    capacity = _setting(pipe, "capacity")
    return position - position / capacity * capacity


def _are_ready(call: Call, pipe: Term, position: Term, count: Term) -> Term:
    """Whether the other side has reserved these packets, and committed them."""
    build, writes = call.build, "write" in call.name
    others = _load_shared(pipe.at((PipeHead.read if writes else PipeHead.written).offset), I64, _ACQUIRE)
    fits = position + count <= (others + _setting(pipe, "capacity") if writes else others)
    ready = Term(build, build.alloca(I1))
    ready.store(fits)
    with build.loop(0, where(fits, count, 0).value) as index:
        state = _load_shared(_state(pipe, position + position.like(index)), I32, _ACQUIRE)
        ready.store(ready.load(I1) & state.equals(PacketState.EMPTY if writes else PacketState.FULL))
    return ready.load(I1)


@rule(*_names("__reserve_{}_pipe"))
def _reserve(call: Call, pipe: Term, count: Term, size: Term, alignment: Term) -> Term:
    build, count = call.build, count.to(I64)
    own = pipe.at((PipeHead.written if "write" in call.name else PipeHead.read).offset)
    first, before = _load_shared(own, I64, _RELAXED), build.block
    attempt, done = build.function.add_block(), build.function.add_block()
    build.branch(attempt)
    build.move_to(attempt)
    position = build.phi(I64, (first.value, before))
    start = own.like(position)
    succeeds = _are_ready(call, pipe, start, count) & (size.to(I64) <= _setting(pipe, "packet_bytes"))
    # A failure is confirmed too, as it may only mean that another item was first.
    end = where(succeeds, start + count, start)
    outcome = build.compare_exchange(own.value, position, end.value, f"{intrinsics.DEVICE_SCOPE} acq_rel monotonic")
    position.add_incoming(build.extract(outcome, 0), build.block)
    build.branch_if(build.extract(outcome, 1), done, attempt)
    build.move_to(done)
    return where(succeeds, _wrapped(pipe, start) + 1 | count << _COUNT_SHIFT, 0)


def _parts(pipe: Term, reservation: Term) -> tuple[Term, Term]:
    """Its first position and its count."""
    return reservation.to(I32).to(I64) - 1, (reservation >> _COUNT_SHIFT).at_most(_setting(pipe, "capacity"))


@rule(*_names("__commit_{}_pipe"))
def _commit(call: Call, pipe: Term, reservation: Term, size: Term, alignment: Term) -> None:
    first, count = _parts(pipe, reservation)
    state = call.number(I32, PacketState.FULL if "write" in call.name else PacketState.EMPTY)
    with call.build.loop(0, count.value) as index:
        call.build.store(state.value, _state(pipe, first + first.like(index)).value).ordering = _RELEASE


@rule(*_names("__{}_pipe_4"))
def _move(call: Call, pipe: Term, reservation: Term, index: Term, own: Term, size: Term, alignment: Term) -> Term:
    first, count = _parts(pipe, reservation)

    def move() -> list[Term]:
        offset = _wrapped(pipe, first + index.to(I64)) * _setting(pipe, "packet_bytes")
        packet = pipe.at(_setting(pipe, "packets") + offset)
        target, source = (packet, own) if "write" in call.name else (own, packet)
        name = f"llvm.memcpy.{type_suffix(target.type)}.{type_suffix(source.type)}.i64"
        call.build.call_named(name, VOID, target.value, source.value, size.to(I64).value, FALSE)
        return [call.number(I32, 0)]

    return either(index.to(I64) < count, move, lambda: [call.number(I32, _FAILED)])[0]


@rule(*_names("__{}_pipe_2"))
def _move_next(call: Call, pipe: Term, own: Term, *packet: Term) -> Term:
    reservation = _reserve(call, pipe, call.number(I32, 1), *packet)
    status = _move(call, pipe, reservation, call.number(I32, 0), own, *packet)
    _commit(call, pipe, reservation, *packet)
    return status


def _own_id(call: Call) -> Term:
    return local_linear_id(call) if "work_group" in call.name else sub_group_local_id(call)


@rule(*_names("__work_group_reserve_{}_pipe", "__sub_group_reserve_{}_pipe"))
def _reserve_together(call: Call, *arguments: Term) -> Term:
    is_first = _own_id(call).equals(0)
    (own,) = either(is_first, lambda: [_reserve(call, *arguments)], lambda: [call.number(I64, 0)])
    return from_item(call, own, is_first) if "work_group" in call.name else from_lane(call, own, call.number(I32, 0))


@rule(*_names("__work_group_commit_{}_pipe", "__sub_group_commit_{}_pipe"))
def _commit_together(call: Call, *arguments: Term) -> None:
    if "work_group" in call.name:
        barrier(call, GLOBAL_FENCE)
    else:
        call.intrinsic(intrinsics.SUB_GROUP_BARRIER, VOID)
    with call.build.if_then(_own_id(call).equals(0).value):
        _commit(call, *arguments)


@rule("__get_pipe_num_packets_ro", "__get_pipe_num_packets_wo")
def _count(call: Call, pipe: Term, size: Term, alignment: Term) -> Term:
    read, written = (_load_shared(pipe.at(each.offset), I64, _ACQUIRE) for each in (PipeHead.read, PipeHead.written))
    return (written - read).at_most(_setting(pipe, "capacity")).to(I32)


@rule("__get_pipe_max_packets_ro", "__get_pipe_max_packets_wo")
def _capacity(call: Call, pipe: Term, size: Term, alignment: Term) -> Term:
    return _setting(pipe, "capacity").to(I32)


@rule("is_valid_reserve_id")
def _is_valid(call: Call, reservation: Term) -> Term:
    return reservation.differs(0)


@rule("__null_reserve_id", "__null_event", in_place=True)
def _null(call: Call) -> Term:
    return call.number(I64, 0)
