"""Device-side enqueue, as calls of the functions that clang makes of OpenCL C's."""

import ctypes

from cruller.frontend.spirv.calls import call_builtin, call_function, generic, pointer_to, unsigned
from cruller.frontend.spirv.composites import member
from cruller.frontend.spirv.reader import Declared, Place, Reader, computes, reads
from cruller.frontend.spirv.types import DEVICE_EVENT, QUEUE
from cruller.frontend.spirv.words import require
from cruller.ir.constants import FALSE, Expression, integer, zero
from cruller.ir.ops import Op
from cruller.ir.types import (
    GENERIC,
    GLOBAL,
    I1,
    I8,
    I32,
    I64,
    LOCAL,
    VOID,
    ArrayType,
    IntType,
    PointerType,
    array_type,
    pointer_type,
)
from cruller.ir.values import Value
from cruller.opencl.device_side import NdRange

_MOST_CAPTURED_BYTES = 1 << 16
_GENERIC = pointer_type(GENERIC)
_QUERIES = {
    "GetKernelWorkGroupSize": "work_group_size",
    "GetKernelPreferredWorkGroupSizeMultiple": "preferred_work_group_size_multiple",
    "GetKernelNDrangeSubGroupCount": "sub_group_count_for_ndrange",
    "GetKernelNDrangeMaxSubGroupSize": "max_sub_group_size_for_ndrange",
}


def _word(reader: Reader) -> Value:
    return reader.build.resize(reader.integers(1), I32)


@computes(BuildNDRange=304)
def _make_range(reader: Reader, result: Declared) -> Value:
    build = reader.build
    require(result.ir.size == ctypes.sizeof(NdRange), "its result must be OpenCL C's ndrange_t")
    slot = build.alloca(result.ir, I64.size)
    build.store(zero(result.ir), slot)
    for field in (NdRange.global_size, NdRange.local_size, NdRange.offset):
        given = reader.value()
        count = given.type.count if isinstance(given.type, ArrayType) else 0
        require(count <= 3, "a range has at most three dimensions")
        sizes = [member(reader, given, axis) for axis in range(count)] or [given]
        for axis, size in enumerate(sizes):
            require(isinstance(size.type, IntType), "its sizes must be integers")
            build.store(build.resize(size, I64), build.offset(slot, field.offset + axis * I64.size))
    build.store(integer(I32, len(sizes)), slot)
    return build.load(result.ir, slot)


def _range(reader: Reader) -> Value:
    """Producers give it as a value, or as a pointer to that."""
    build, given = reader.build, reader.operand()
    is_pointer = isinstance(given.type.ir, PointerType) and bool(given.type.parts)
    type = given.type.parts[0].ir if is_pointer else given.type.ir
    require(type.size == ctypes.sizeof(NdRange), "an operand must be OpenCL C's ndrange_t")
    slot = build.alloca(type, I64.size)
    build.store(build.load(type, given.value) if is_pointer else given.value, slot)
    return slot


def _block(reader: Reader) -> tuple[Value, Value, int]:
    """Its function, a copy of what it has captured, and the number of its local arguments."""
    build, function = reader.build, reader.look_up(reader.functions, "a function")[0]
    captured, size, _ = generic(reader), reader.constant(), reader.constant()
    literal, *local = [each.type for each in function.arguments] or [VOID]
    is_block = function.signature.result is VOID and literal is _GENERIC and set(local) <= {pointer_type(LOCAL)}
    require(is_block, "a block takes a generic pointer and local pointers, and returns nothing")
    require(0 < size <= _MOST_CAPTURED_BYTES, f"a block captures 1 to {_MOST_CAPTURED_BYTES} bytes")
    copy = build.alloca(array_type(I8, size), I64.size)
    build.call_named("llvm.memcpy.p0.p4.i64", VOID, copy, captured, integer(I64, size), FALSE)
    reader.enqueues = True
    return Expression(Op.ADDRSPACECAST, _GENERIC, [function]), build.cast(Op.ADDRSPACECAST, copy, _GENERIC), len(local)


def _local_size(reader: Reader) -> Value:
    """llvm-spirv gives a pointer to it."""
    given = reader.operand()
    if isinstance(given.type.ir, PointerType):
        return reader.build.load(I64, given.value)
    require(isinstance(given.type.ir, IntType), "a local size must be an integer")
    return reader.build.resize(given.value, I64)


@computes(EnqueueKernel=292)
def _enqueue(reader: Reader, result: Declared) -> Value:
    build = reader.build
    head = [reader.value(QUEUE), _word(reader), _range(reader), _word(reader), generic(reader), generic(reader)]
    *block, count = _block(reader)
    require(reader.words.left == count, f"the block takes {count} local sizes")
    sizes = build.alloca(array_type(I64, max(count, 1)))
    for index in range(count):
        build.store(_local_size(reader), build.offset(sizes, index * I64.size))
    return call_function(reader, "__enqueue_kernel_events_varargs", I32, *head, *block, integer(I32, count), sizes)


@computes(EnqueueMarker=291)
def _enqueue_marker(reader: Reader, result: Declared) -> Value:
    queue, count = reader.value(QUEUE), unsigned(_word(reader))
    waits, event = (pointer_to(generic(reader), DEVICE_EVENT, const=is_list) for is_list in (True, False))
    return call_builtin(reader, "enqueue_marker", I32, queue, count, waits, event)


@computes(GetKernelNDrangeSubGroupCount=293, GetKernelNDrangeMaxSubGroupSize=294)
@computes(GetKernelWorkGroupSize=295, GetKernelPreferredWorkGroupSizeMultiple=296)
def _query(reader: Reader, result: Declared) -> Value:
    range_ = [_range(reader)] if "NDrange" in reader.name else []
    return call_function(reader, f"__get_kernel_{_QUERIES[reader.name]}_impl", I32, *range_, *_block(reader)[:2])


@computes(GetDefaultQueue=303)
def _default_queue(reader: Reader, result: Declared) -> Value:
    return call_builtin(reader, "get_default_queue", QUEUE)


@computes(CreateUserEvent=299)
def _create_event(reader: Reader, result: Declared) -> Value:
    return call_builtin(reader, "create_user_event", DEVICE_EVENT)


@computes(IsValidEvent=300)
def _is_event(reader: Reader, result: Declared) -> Value:
    return call_builtin(reader, "is_valid_event", I1, reader.value(DEVICE_EVENT))


@reads(Place.BLOCK, RetainEvent=297, ReleaseEvent=298)
def _count_reference(reader: Reader) -> None:
    call_builtin(reader, f"{reader.name.removesuffix('Event').lower()}_event", VOID, reader.value(DEVICE_EVENT))


@reads(Place.BLOCK, SetUserEventStatus=301)
def _set_status(reader: Reader) -> None:
    call_builtin(reader, "set_user_event_status", VOID, reader.value(DEVICE_EVENT), _word(reader))


@reads(Place.BLOCK, CaptureEventProfilingInfo=302)
def _capture(reader: Reader) -> None:
    event, name, times = reader.value(DEVICE_EVENT), _word(reader), reader.pointer()
    require(times.space == GLOBAL, "the times go to global memory")
    call_builtin(reader, "capture_event_profiling_info", VOID, event, name, pointer_to(times.value, I64))
