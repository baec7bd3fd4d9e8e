"""Building vectors, arrays and structs, and taking them apart."""

from collections.abc import Sequence

from cruller.frontend.spirv.reader import Declared, Reader, computes
from cruller.frontend.spirv.types import sized
from cruller.frontend.spirv.words import require
from cruller.ir.constants import integer, poison
from cruller.ir.types import I32, NumberType, Type, VectorType, member_count, member_type
from cruller.ir.values import Instruction, Value

_ANY_LANE = 0xFFFFFFFF


def member(reader: Reader, composite: Value, index: int) -> Value:
    require(index < member_count(composite.type), f"the index {index} is outside its composite")
    known = reader.function_body.members.get(composite)
    if known:
        return known[index]
    reader.spend(len(composite.type.text))
    return reader.build.extract(composite, index)


def components(reader: Reader, value: Value) -> list[Value]:
    """Those of a vector, or a scalar alone."""
    return [member(reader, value, lane) for lane in range(value.type.lanes)] if value.type.lanes > 1 else [value]


def compose(reader: Reader, type: Type, members: Sequence[Value]) -> Value:
    """A composite that leaves no trace if only its members come to be used."""
    if isinstance(type, NumberType):
        return members[0]
    body, value = reader.function_body, poison(type)
    if all(each.is_constant for each in members):
        return reader.build.compose(type, members)
    whole: Value = value
    for index, each in enumerate(members):
        reader.spend(len(type.text))
        whole = reader.build.with_member(whole, index, each)
        assert isinstance(whole, Instruction)
        body.optional.append(whole)
    body.members[whole] = list(members)
    return whole


def _vector(reader: Reader) -> Value:
    value = reader.value()
    require(isinstance(value.type, VectorType), "an operand must be a vector")
    return value


@computes(CompositeConstruct=80)
def _construct(reader: Reader, result: Declared) -> Value:
    type, members = sized(result).ir, [reader.value() for _ in range(reader.words.left)]
    if isinstance(type, VectorType):
        members = [component for each in members[: type.count + 1] for component in components(reader, each)]
    require(members and len(members) == member_count(type), f"it needs {member_count(type)} members")
    require(all(each.type is member_type(type, at) for at, each in enumerate(members)), "a member has the wrong type")
    return compose(reader, type, members)


@computes(CompositeExtract=81)
def _extract(reader: Reader, result: Declared) -> Value:
    value = reader.value()
    for index in reader.words.rest():
        if index >= value.type.lanes > 1 and value in reader.function_body.queries:
            value = _query(reader, value, integer(I32, index))
        else:
            value = member(reader, value, index)
    return value


def _query(reader: Reader, vector: Value, index: Value) -> Value:
    """Producers spell `get_global_size(d)` as a component, and in OpenCL C that has a value for any `d`."""
    build, call = reader.build, reader.function_body.queries[vector]
    return build.resize(build.insert(call.copy([build.resize(index, I32), call.operands[-1]])), vector.type.scalar)


@computes(CompositeInsert=82)
def _insert(reader: Reader, result: Declared) -> Value:
    value, levels, indices = reader.value(), [reader.value()], reader.words.rest()
    require(indices, "an index is missing")
    for index in indices[:-1]:
        levels.append(member(reader, levels[-1], index))
    require(indices[-1] < member_count(levels[-1].type), f"the index {indices[-1]} is outside its composite")
    require(value.type is member_type(levels[-1].type, indices[-1]), "the new member has the wrong type")
    for composite, index in zip(levels[::-1], indices[::-1], strict=True):
        value = reader.build.with_member(composite, index, value)
    return value


@computes(VectorExtractDynamic=77)
def _extract_dynamic(reader: Reader, result: Declared) -> Value:
    vector, index = _vector(reader), reader.integers(1)
    if vector in reader.function_body.queries:
        return _query(reader, vector, index)
    return reader.build.extract(vector, index)


@computes(VectorInsertDynamic=78)
def _insert_dynamic(reader: Reader, result: Declared) -> Value:
    vector = _vector(reader)
    component = reader.value(vector.type.scalar)
    return reader.build.with_member(vector, reader.integers(1), component)


@computes(VectorShuffle=79)
def _shuffle(reader: Reader, result: Declared) -> Value:
    build, first, second, lanes = reader.build, _vector(reader), _vector(reader), reader.words.rest()
    counts = first.type.lanes, second.type.lanes
    require(first.type.scalar is second.type.scalar, "its vectors must have the same component type")
    require(len(lanes) == result.ir.lanes > 1, "it needs one index for each component of its result")
    require(all(lane < sum(counts) or lane == _ANY_LANE for lane in lanes), "an index is outside both vectors")
    width = max(counts)
    first, second = (
        vector if count == width else build.shuffle(vector, None, [*range(count), *[None] * (width - count)])
        for vector, count in zip((first, second), counts, strict=True)
    )
    indices = [None if lane == _ANY_LANE else lane if lane < counts[0] else lane - counts[0] + width for lane in lanes]
    return build.shuffle(first, second, indices)


@computes(CopyObject=83)
def _copy(reader: Reader, result: Declared) -> Value:
    original = reader.operand()
    reader.result_alignment = original.alignment
    return original.value


@computes(CopyLogical=400)
def _copy_logical(reader: Reader, result: Declared) -> Value:
    return _repacked(reader, reader.value(), result.ir)


def _repacked(reader: Reader, value: Value, type: Type) -> Value:
    """Types that match logically differ at most in their packing. The recursion is as deep as they nest."""
    if value.type is type:
        return value
    count = member_count(type)
    require(count and count == member_count(value.type), "its operand and result do not match logically")
    members = [_repacked(reader, member(reader, value, at), member_type(type, at)) for at in range(count)]
    return compose(reader, type, members)
