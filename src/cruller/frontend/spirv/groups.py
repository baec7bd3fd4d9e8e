"""What the work-items of a work-group or a sub-group do together."""

import re
from collections.abc import Callable

from cruller.frontend.spirv.atomics import group_prefix
from cruller.frontend.spirv.calls import call_builtin, pointer_to, unsigned
from cruller.frontend.spirv.composites import components, compose
from cruller.frontend.spirv.reader import Declared, Place, Reader, computes, expect_type, reads
from cruller.frontend.spirv.types import EVENT
from cruller.frontend.spirv.words import require
from cruller.ir.constants import integer
from cruller.ir.types import GLOBAL, I1, I32, I64, LOCAL, VOID, FloatType, IntType, NumberType
from cruller.ir.values import Value

FORMS = {0: "reduce", 1: "scan_inclusive", 2: "scan_exclusive"}
_ARITHMETIC = re.compile(r"([ISUF]|Bitwise|Logical)(Add|Mul|Min|Max|And|Or|Xor)")


def each_component(reader: Reader, value: Value, apply: Callable[[Value], Value]) -> Value:
    """OpenCL C's functions take scalar numbers."""
    build, scalar = reader.build, value.type.scalar
    require(isinstance(scalar, NumberType), "it works on numbers and booleans")
    if scalar is I1:
        results = [build.resize(apply(build.resize(each, I32)), I1) for each in components(reader, value)]
    else:
        results = [apply(each) for each in components(reader, value)]
    return compose(reader, value.type, results)


@computes(GroupAll=261, GroupAny=262)
def _vote(reader: Reader, result: Declared) -> Value:
    name = f"{group_prefix(reader)}_{reader.name[-3:].lower()}"
    return reader.build.compare("ne", call_builtin(reader, name, I32, reader.build.resize(reader.value(I1), I32)), 0)


@computes(GroupBroadcast=263)
def _broadcast(reader: Reader, result: Declared) -> Value:
    prefix, value, source = group_prefix(reader), reader.value(), reader.integers()
    require(source.type.lanes <= (3 if prefix == "work_group" else 1), "its id has too many components")
    ids = [
        unsigned(reader.build.resize(id, I64 if prefix == "work_group" else I32)) for id in components(reader, source)
    ]
    return each_component(reader, value, lambda x: call_builtin(reader, f"{prefix}_broadcast", x.type, x, *ids))


def arithmetic(reader: Reader, result: Declared, prefix: str) -> Value:
    """Reads the value for an instruction such as OpGroupUMin, whose function's name starts with `prefix`."""
    (kind, operation), *_ = _ARITHMETIC.findall(reader.name)
    name = f"{prefix}_{'logical_' * (kind == 'Logical')}{operation.lower()}"
    if kind == "Logical":
        require(result.ir.scalar is I1, "it works on booleans")
    else:
        expect_type(result.ir, FloatType if kind == "F" else IntType)
    value = reader.value(result.ir)
    cluster = [unsigned(integer(I32, reader.constant()))] if "clustered" in prefix else []
    return each_component(
        reader, value, lambda x: call_builtin(reader, name, x.type, unsigned(x, kind == "U"), *cluster)
    )


@computes(GroupIAdd=264, GroupFAdd=265, GroupFMin=266, GroupUMin=267, GroupSMin=268)
@computes(GroupFMax=269, GroupUMax=270, GroupSMax=271, GroupIMulKHR=6401, GroupFMulKHR=6402)
@computes(GroupBitwiseAndKHR=6403, GroupBitwiseOrKHR=6404, GroupBitwiseXorKHR=6405)
@computes(GroupLogicalAndKHR=6406, GroupLogicalOrKHR=6407, GroupLogicalXorKHR=6408)
def _reduce_or_scan(reader: Reader, result: Declared) -> Value:
    return arithmetic(reader, result, f"{group_prefix(reader)}_{reader.choice(FORMS, 'group operation')}")


@computes(GroupAsyncCopy=259)
def _copy(reader: Reader, result: Declared) -> Value:
    require(group_prefix(reader) == "work_group", "its execution scope must be Workgroup")
    target, source = reader.pointer(), reader.pointer()
    type = target.pointee.ir
    require({target.space, source.space} == {GLOBAL, LOCAL}, "it copies between global and local memory")
    require(
        type is source.pointee.ir and isinstance(type.scalar, NumberType) and type.scalar is not I1, "it copies numbers"
    )
    count, stride = (reader.build.resize(reader.integers(1), I64) for _ in range(2))
    arguments = [pointer_to(target.value, type), pointer_to(source.value, type, const=True), unsigned(count)]
    if stride is integer(I64, 1):
        return call_builtin(reader, "async_work_group_copy", EVENT, *arguments, reader.value(EVENT))
    name = "async_work_group_strided_copy"
    return call_builtin(reader, name, EVENT, *arguments, unsigned(stride), reader.value(EVENT))


@reads(Place.BLOCK, GroupWaitEvents=260)
def _wait(reader: Reader) -> None:
    require(group_prefix(reader) == "work_group", "its execution scope must be Workgroup")
    count, events = reader.build.resize(reader.integers(1), I32), reader.pointer()
    call_builtin(reader, "wait_group_events", VOID, count, pointer_to(events.value, EVENT))
