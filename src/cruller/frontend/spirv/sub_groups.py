"""What only sub-groups do: the instructions for items that need not all be there, and Intel's."""

from cruller.frontend.spirv.atomics import group_prefix
from cruller.frontend.spirv.calls import Argument, call_builtin, pointer_to, unsigned
from cruller.frontend.spirv.composites import components
from cruller.frontend.spirv.groups import FORMS, arithmetic, each_component
from cruller.frontend.spirv.reader import Declared, Place, Reader, computes, expect_type, reads
from cruller.frontend.spirv.types import BALLOT, IMAGES
from cruller.frontend.spirv.words import require
from cruller.ir.constants import TRUE, integer
from cruller.ir.types import CONSTANT, I1, I32, VOID, IntType, NumberType, Type, vector_type
from cruller.ir.values import Value

_FROM_LANES = {"Shuffle": "shuffle", "ShuffleXor": "shuffle_xor", "ShuffleUp": "shuffle_up"}
_FROM_LANES |= {"ShuffleDown": "shuffle_down", "RotateKHR": "rotate", "Broadcast": "non_uniform_broadcast"}
_COUNTS = {0: "bit_count", 1: "inclusive_scan", 2: "exclusive_scan"}


def _kind(reader: Reader) -> str:
    """Reads the execution scope, and gives the end of the instruction's name."""
    require(group_prefix(reader) == "sub_group", "its execution scope must be Subgroup")
    return reader.name.removeprefix("GroupNonUniform")


def _lane(reader: Reader) -> Argument:
    return unsigned(reader.build.resize(reader.integers(1), I32))


def _holds(reader: Reader, name: str, *arguments: Value | Argument) -> Value:
    return reader.build.compare("ne", call_builtin(reader, f"sub_group_{name}", I32, *arguments), 0)


def _predicate(reader: Reader) -> Value:
    return reader.build.resize(reader.value(I1), I32)


@computes(GroupNonUniformShuffle=345, GroupNonUniformShuffleXor=346, GroupNonUniformShuffleUp=347)
@computes(GroupNonUniformShuffleDown=348, GroupNonUniformRotateKHR=4431, GroupNonUniformBroadcast=337)
def _from_lane(reader: Reader, result: Declared) -> Value:
    kind, value, lane = _FROM_LANES[_kind(reader)], reader.value(), _lane(reader)
    arguments = [unsigned(lane.value, kind != "rotate")]
    if kind == "rotate" and reader.words.left:
        kind, arguments = "clustered_rotate", [*arguments, unsigned(integer(I32, reader.constant()))]
    return each_component(reader, value, lambda x: call_builtin(reader, f"sub_group_{kind}", x.type, x, *arguments))


@computes(GroupNonUniformBroadcastFirst=338)
def _from_first(reader: Reader, result: Declared) -> Value:
    _kind(reader)
    return each_component(
        reader, reader.value(), lambda x: call_builtin(reader, "sub_group_broadcast_first", x.type, x)
    )


@computes(GroupNonUniformElect=333, GroupNonUniformAll=334, GroupNonUniformAny=335)
def _vote(reader: Reader, result: Declared) -> Value:
    kind = _kind(reader).lower()
    return _holds(reader, kind) if kind == "elect" else _holds(reader, f"non_uniform_{kind}", _predicate(reader))


@computes(GroupNonUniformAllEqual=336)
def _all_equal(reader: Reader, result: Declared) -> Value:
    _kind(reader)
    build, value = reader.build, reader.value()
    require(isinstance(value.type.scalar, NumberType), "it works on numbers and booleans")
    equal: Value = TRUE
    for each in components(reader, value):
        number = build.resize(each, I32) if each.type is I1 else each
        equal = build.and_(_holds(reader, "non_uniform_all_equal", number), equal)
    return equal


@computes(GroupNonUniformBallot=339)
def _ballot(reader: Reader, result: Declared) -> Value:
    _kind(reader)
    return call_builtin(reader, "sub_group_ballot", BALLOT, _predicate(reader))


@computes(GroupNonUniformInverseBallot=340, GroupNonUniformBallotBitExtract=341)
def _bit_of_ballot(reader: Reader, result: Declared) -> Value:
    kind, ballot = _kind(reader), unsigned(reader.value(BALLOT))
    if kind == "InverseBallot":
        return _holds(reader, "inverse_ballot", ballot)
    return _holds(reader, "ballot_bit_extract", ballot, _lane(reader))


@computes(GroupNonUniformBallotBitCount=342, GroupNonUniformBallotFindLSB=343, GroupNonUniformBallotFindMSB=344)
def _search_ballot(reader: Reader, result: Declared) -> Value:
    kind = _kind(reader)
    name = reader.choice(_COUNTS, "group operation") if kind.endswith("Count") else f"find_{kind[-3:].lower()}"
    found = call_builtin(reader, f"sub_group_ballot_{name}", I32, unsigned(reader.value(BALLOT)))
    return reader.build.resize(found, expect_type(result.ir, IntType, 1))


@computes(GroupNonUniformIAdd=349, GroupNonUniformFAdd=350, GroupNonUniformIMul=351, GroupNonUniformFMul=352)
@computes(GroupNonUniformSMin=353, GroupNonUniformUMin=354, GroupNonUniformFMin=355, GroupNonUniformSMax=356)
@computes(GroupNonUniformUMax=357, GroupNonUniformFMax=358, GroupNonUniformBitwiseAnd=359, GroupNonUniformBitwiseOr=360)
@computes(GroupNonUniformBitwiseXor=361, GroupNonUniformLogicalAnd=362, GroupNonUniformLogicalOr=363)
@computes(GroupNonUniformLogicalXor=364)
def _reduce_or_scan(reader: Reader, result: Declared) -> Value:
    _kind(reader)
    forms = {number: f"non_uniform_{form}" for number, form in FORMS.items()} | {3: "clustered_reduce"}
    return arithmetic(reader, result, f"sub_group_{reader.choice(forms, 'group operation')}")


@computes(SubgroupShuffleINTEL=5571, SubgroupShuffleDownINTEL=5572, SubgroupShuffleUpINTEL=5573)
@computes(SubgroupShuffleXorINTEL=5574)
def _intel_shuffle(reader: Reader, result: Declared) -> Value:
    kind = _FROM_LANES[reader.name.removeprefix("Subgroup").removesuffix("INTEL")]
    build, type = reader.build, result.ir
    require(isinstance(type.scalar, NumberType), "it works on numbers and booleans")
    values = [reader.value(type) for _ in range(2 if kind.endswith(("up", "down")) else 1)]
    values = [build.resize(each, type.with_scalar(I32)) if type.scalar is I1 else each for each in values]
    moved = call_builtin(reader, f"intel_sub_group_{kind}", values[0].type, *values, _lane(reader))
    return build.resize(moved, type) if type.scalar is I1 else moved


def _block(reader: Reader, forbidden_access: str) -> list[Value | Argument]:
    """Reads where it lies."""
    if "Image" in reader.name:
        image = reader.value()
        kind, access = IMAGES.get(image.type, ("", ""))
        require(kind == "image2d" and access != forbidden_access, "it needs a 2D image that allows the access")
        return [image, reader.value(vector_type(I32, 2))]
    pointer = reader.pointer()
    require(pointer.space != CONSTANT or forbidden_access == "write_only", "constant memory cannot be written")
    return [pointer_to(pointer.value, expect_type(pointer.pointee.ir, IntType, 1), is_unsigned=True)]


def _block_function(verb: str, type: Type) -> str:
    return f"intel_sub_group_block_{verb}{type.lanes if type.lanes > 1 else ''}"


@computes(SubgroupBlockReadINTEL=5575, SubgroupImageBlockReadINTEL=5577)
def _read_block(reader: Reader, result: Declared) -> Value:
    type = expect_type(result.ir, IntType)
    return call_builtin(reader, _block_function("read", type), type, *_block(reader, "write_only"))


@reads(Place.BLOCK, SubgroupBlockWriteINTEL=5576, SubgroupImageBlockWriteINTEL=5578)
def _write_block(reader: Reader) -> None:
    place, data = _block(reader, "read_only"), reader.integers()
    call_builtin(reader, _block_function("write", data.type), VOID, *place, unsigned(data))
