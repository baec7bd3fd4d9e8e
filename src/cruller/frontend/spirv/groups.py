"""What the work-items of a work-group or a sub-group do together."""

from collections.abc import Callable

from cruller.frontend.spirv.atomics import group_prefix
from cruller.frontend.spirv.calls import call_builtin, pointer_to, unsigned
from cruller.frontend.spirv.composites import components, compose
from cruller.frontend.spirv.reader import Declared, Place, Reader, computes, expect_type, reads
from cruller.frontend.spirv.types import EVENT
from cruller.frontend.spirv.words import require
from cruller.ir import intrinsics
from cruller.ir.constants import FALSE, TRUE, integer
from cruller.ir.types import GLOBAL, I1, I32, I64, LOCAL, VOID, FloatType, IntType, NumberType, bit_width
from cruller.ir.values import Value

_OPERATIONS = {0: "reduce", 1: "scan_inclusive", 2: "scan_exclusive"}
_SHUFFLES = {"Shuffle": "shuffle", "ShuffleXor": "shuffle_xor", "ShuffleUp": "shuffle_up"}
_SHUFFLES |= {"ShuffleDown": "shuffle_down", "RotateKHR": "rotate"}


def _each_component(reader: Reader, value: Value, apply: Callable[[Value], Value]) -> Value:
    """OpenCL C's functions take scalar numbers."""
    build, scalar = reader.build, value.type.scalar
    require(isinstance(scalar, NumberType), "it works on numbers and booleans")
    if scalar is I1:
        results = [build.resize(apply(build.resize(each, I32)), I1) for each in components(reader, value)]
    else:
        results = [apply(each) for each in components(reader, value)]
    return compose(reader, value.type, results)


def _check_width(prefix: str, value: Value) -> None:
    narrow = isinstance(value.type.scalar, IntType) and bit_width(value.type) in (8, 16)
    require(prefix == "sub_group" or not narrow, "only sub-groups work on integers of 8 and 16 bits")


@computes(GroupAll=261, GroupAny=262)
def _vote(reader: Reader, result: Declared) -> Value:
    name = f"{group_prefix(reader)}_{reader.name[-3:].lower()}"
    return reader.build.compare("ne", call_builtin(reader, name, I32, reader.build.resize(reader.value(I1), I32)), 0)


@computes(GroupBroadcast=263)
def _broadcast(reader: Reader, result: Declared) -> Value:
    prefix, value, source = group_prefix(reader), reader.value(), reader.integers()
    _check_width(prefix, value)
    require(source.type.lanes <= (3 if prefix == "work_group" else 1), "its id has too many components")
    ids = [
        unsigned(reader.build.resize(id, I64 if prefix == "work_group" else I32)) for id in components(reader, source)
    ]
    return _each_component(reader, value, lambda x: call_builtin(reader, f"{prefix}_broadcast", x.type, x, *ids))


@computes(GroupIAdd=264, GroupFAdd=265, GroupFMin=266, GroupUMin=267, GroupSMin=268)
@computes(GroupFMax=269, GroupUMax=270, GroupSMax=271)
def _reduce_or_scan(reader: Reader, result: Declared) -> Value:
    prefix, kind = group_prefix(reader), reader.name[-4]
    name = f"{prefix}_{reader.choice(_OPERATIONS, 'group operation')}_{reader.name[-3:].lower()}"
    value = reader.value(expect_type(result.ir, FloatType if kind == "F" else IntType))
    _check_width(prefix, value)
    return _each_component(reader, value, lambda x: call_builtin(reader, name, x.type, unsigned(x, kind == "U")))


def _require_sub_group(reader: Reader) -> None:
    require(group_prefix(reader) == "sub_group", "its execution scope must be Subgroup")


@computes(GroupNonUniformShuffle=345, GroupNonUniformShuffleXor=346, GroupNonUniformShuffleUp=347)
@computes(GroupNonUniformShuffleDown=348, GroupNonUniformRotateKHR=4431)
def _shuffle(reader: Reader, result: Declared) -> Value:
    _require_sub_group(reader)
    kind, value = _SHUFFLES[reader.name.removeprefix("GroupNonUniform")], reader.value()
    arguments = [unsigned(reader.build.resize(reader.integers(1), I32), kind != "rotate")]
    if kind == "rotate" and reader.words.left:
        kind, arguments = "clustered_rotate", [*arguments, unsigned(integer(I32, reader.constant()))]
    return _each_component(reader, value, lambda x: call_builtin(reader, f"sub_group_{kind}", x.type, x, *arguments))


@computes(GroupNonUniformElect=333)
def _elect(reader: Reader, result: Declared) -> Value:
    _require_sub_group(reader)
    present = intrinsics.call_intrinsic(reader.build, intrinsics.SUB_GROUP_BALLOT, I32, TRUE)
    first = reader.build.intrinsic("cttz", present, FALSE)
    return reader.build.compare("eq", first, call_builtin(reader, "get_sub_group_local_id", I32))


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
