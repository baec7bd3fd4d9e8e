"""Device-side enqueue. The driver does the work, and `frontend/blocks.py` has put numbers in place of blocks' kernels.

All that a call reads or writes for the kernel, the kernel's own code touches too, so that the checker sees it.
"""

import ctypes
from functools import reduce

from cruller.builtins.rules import Call, rule
from cruller.builtins.terms import Term, where
from cruller.ir import intrinsics
from cruller.ir.ops import Op
from cruller.ir.types import I1, I8, I32, I64, IntType, PointerType, array_type
from cruller.opencl.abi import CPU_SUB_GROUP_SIZE
from cruller.opencl.device_side import ChildRequest, DriverCall, EnqueueStatus, NdRange

_AXES = 3
_SIZES = (NdRange.offset, NdRange.global_size, NdRange.local_size)
_EVENT_CALLS = {
    "retain_event": DriverCall.RETAIN_EVENT,
    "release_event": DriverCall.RELEASE_EVENT,
    "set_user_event_status": DriverCall.SET_STATUS,
}


def _word(x: Term) -> Term:
    is_pointer = isinstance(x.type, PointerType)
    return Term(x.build, x.build.cast(Op.PTRTOINT, x.value, I64)) if is_pointer else x.to(I64)


def _ask(call: Call, request: DriverCall, *operands: Term) -> Term:
    words = [*map(_word, operands), call.number(I64, 0), call.number(I64, 0)][:2]
    return call.intrinsic(intrinsics.ASK_DRIVER, I64, call.number(I32, request), *words)


@rule("get_default_queue", "create_user_event")
def _give_handle(call: Call) -> Term:
    return _ask(call, DriverCall.DEFAULT_QUEUE if "queue" in call.name else DriverCall.CREATE_EVENT)


@rule(*_EVENT_CALLS)
def _change_event(call: Call, *operands: Term) -> None:
    _ask(call, _EVENT_CALLS[call.name], *operands)


@rule("is_valid_event")
def _is_event(call: Call, event: Term) -> Term:
    return _ask(call, DriverCall.IS_EVENT, event).differs(0)


@rule("capture_event_profiling_info")
def _capture(call: Call, event: Term, name: Term, times: Term) -> None:
    for index in range(2):
        times.element(I64, index).store(call.number(I64, 0))
    _ask(call, DriverCall.CAPTURE_TIMES, event, times)


@rule("ndrange_1D", "ndrange_2D", "ndrange_3D")
def _make_range(call: Call, range_: Term, *given: Term) -> None:
    """It is given the global size; that and the local size; or the offset and both."""
    dimensions = int(call.name[-2])
    range_.store(call.number(I32, dimensions))
    for field, sizes in zip(_SIZES, given if len(given) == len(_SIZES) else (None, *given, None), strict=False):
        for axis in range(_AXES):
            size = call.number(I64, 0)
            if sizes is not None and axis < dimensions:
                size = sizes if isinstance(sizes.type, IntType) else sizes.element(I64, axis).load(I64)
            range_.at(field.offset + axis * I64.size).store(size)


def _are_events(call: Call, count: Term, events: Term) -> Term:
    build = call.build
    valid = Term(build, build.alloca(I1))
    valid.store(_word(events).differs(0).equals(count.differs(0)))
    with build.loop(0, where(valid.load(I1), count.to(I64), 0).value) as index:
        valid.store(valid.load(I1) & _is_event(call, events.element(I64, count.like(index)).load(I64)))
    return valid.load(I1)


def _enqueue(call: Call, range_: Term | None, waits: tuple[Term, ...], **fields: Term) -> Term:
    """`waits` is empty, or has the count, the list and the place for the event."""
    build, nothing = call.build, call.number(I64, 0)
    request = Term(build, build.alloca(array_type(I8, ctypes.sizeof(ChildRequest)), I64.size))
    if range_ is not None:
        request.store(range_.load(I32))
        for offset in range(NdRange.offset.offset, ctypes.sizeof(NdRange), I64.size):
            request.at(offset).store(range_.at(offset).load(I64))
    if waits:
        count, events, event = waits
        # The driver refuses a count without a list.
        fields["waits"] = where(_are_events(call, count, events), _word(events), 0)
        fields["wait_count"] = where(_word(events).differs(0), count.at_least(1), count)
        fields["wants_event"] = _word(event).differs(0)
    for name, *_ in ChildRequest._fields_[1:]:
        field = getattr(ChildRequest, name)
        request.at(field.offset).store(_word(fields.get(name, nothing)).to(I64 if field.size == I64.size else I32))
    answer = _ask(call, DriverCall.ENQUEUE, request).as_signed
    if waits:
        with build.if_then((answer > 0).value):
            waits[2].store(answer)
    return answer.at_most(EnqueueStatus.SUCCESS).to(I32)


@rule("__enqueue_kernel_basic", "__enqueue_kernel_varargs")
@rule("__enqueue_kernel_basic_events", "__enqueue_kernel_events_varargs")
def _enqueue_block(call: Call, queue: Term, flags: Term, range_: Term, *rest: Term) -> Term:
    """A child starts once its parent's items have all ended, which is right whatever the flags."""
    waits, (block, literal, *sizes) = (rest[:3], rest[3:]) if "events" in call.name else ((), rest)
    local = {"local_sizes": sizes[1]} if sizes else {}
    return _enqueue(call, range_, waits, queue=queue, block=block, literal=literal, **local)


@rule("enqueue_marker")
def _enqueue_marker(call: Call, queue: Term, *waits: Term) -> Term:
    return _enqueue(call, None, waits, queue=queue)


@rule("__get_kernel_work_group_size_impl")
def _group_limit(call: Call, block: Term, literal: Term) -> Term:
    return _ask(call, DriverCall.GROUP_LIMIT, block).to(I32)


@rule("__get_kernel_preferred_work_group_size_multiple_impl")
def _preferred_multiple(call: Call, block: Term, literal: Term) -> Term:
    return _group_limit(call, block, literal).at_most(CPU_SUB_GROUP_SIZE)


@rule("__get_kernel_sub_group_count_for_ndrange_impl", "__get_kernel_max_sub_group_size_for_ndrange_impl")
def _sub_groups_of_range(call: Call, range_: Term, block: Term, literal: Term) -> Term:
    sizes = (range_.at(NdRange.local_size.offset).element(I64, axis).load(I64).at_least(1) for axis in range(_AXES))
    items = reduce(Term.__mul__, sizes).to(I32)
    return (
        items.at_most(CPU_SUB_GROUP_SIZE)
        if "max" in call.name
        else (items + (CPU_SUB_GROUP_SIZE - 1)) / CPU_SUB_GROUP_SIZE
    )
