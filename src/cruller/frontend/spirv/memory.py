"""Variables, addresses, loads, stores and copies."""

from typing import NamedTuple

from cruller.frontend.spirv import work_items
from cruller.frontend.spirv.linkage import add_global, linkage_of
from cruller.frontend.spirv.reader import (
    Declared,
    Decoration,
    Place,
    Pointer,
    Reader,
    computes,
    describe,
    expect_type,
    pointee,
    reads,
)
from cruller.frontend.spirv.types import ADDRESS_SPACES, FUNCTION, INPUT, sized, space_of
from cruller.frontend.spirv.words import Refusal, require
from cruller.ir import types
from cruller.ir.builder import type_suffix
from cruller.ir.constants import FALSE, TRUE, Constant, Expression, Integer, Undefined, Zero, integer, undef, zero
from cruller.ir.ops import Op
from cruller.ir.types import I1, I8, I32, I64, VOID, ArrayType, IntType, StructType, VectorType
from cruller.ir.values import Global, Instruction, Value, Variable

_VOLATILE, _ALIGNED, _NONTEMPORAL = 1, 2, 4
_ALIAS_SCOPES = 0x30000  # two hints, each with an operand
_KNOWN_ACCESS_BITS = _VOLATILE | _ALIGNED | _NONTEMPORAL | _ALIAS_SCOPES
_MAX_ALIGNMENT = 1 << 16


class Access(NamedTuple):
    volatile: bool = False
    alignment: int = 0


def _alignment(number: int) -> int:
    require(number.bit_count() == 1, f"the alignment {number} is not a power of two")
    return min(number, _MAX_ALIGNMENT)


def declared_alignment(reader: Reader) -> int:
    """That of the current result, or 0."""
    if literal := reader.decoration(Decoration.ALIGNMENT):
        return _alignment(literal.word())
    if named := reader.decoration(Decoration.ALIGNMENT_ID):
        value = reader.look_up(reader.operands, "a constant", named.word()).value
        return _alignment(value.value if isinstance(value, Integer) else 0)
    return 0


def _access(reader: Reader) -> Access:
    bits = reader.words.optional()
    require(not bits & ~_KNOWN_ACCESS_BITS, f"the memory operands {bits:#x} are not supported")
    alignment = _alignment(reader.words.word()) if bits & _ALIGNED else 0
    for _ in range((bits & _ALIAS_SCOPES).bit_count()):
        reader.words.word()
    return Access(bool(bits & _VOLATILE), alignment)


def _qualified(instruction: Instruction, pointer: Pointer, access: Access) -> Instruction:
    instruction.alignment = access.alignment or min(pointer.alignment, pointer.pointee.ir.alignment)
    if access.volatile or pointer.volatile:
        instruction.flags = ("volatile",)
    return instruction


@reads(Place.ANYWHERE, Variable=59)
def _variable(reader: Reader) -> None:
    result, reader.result_id, storage = reader.type(), reader.words.word(), reader.words.word()
    reader.begin_result()
    type, space = sized(pointee(result)).ir, reader.choice(ADDRESS_SPACES, "storage class", storage)
    reader.spend(len(type.text))
    require(space == space_of(result) != types.GENERIC, "its storage class does not suit its type")
    require(reader.in_block if storage == FUNCTION else not reader.body, "its storage class does not suit its place")
    # Early versions of llvm-spirv put built-in variables among the constants.
    if storage == INPUT or (space == types.CONSTANT and reader.decoration(Decoration.BUILT_IN) is not None):
        work_items.declare(reader, result)
        return
    alignment = reader.result_alignment = declared_alignment(reader) or type.alignment
    if storage == FUNCTION:
        address: Value = reader.build.alloca(type, alignment)
        if reader.words.left:
            _store_operand(reader, Pointer(address, pointee(result), space, alignment, False))
    else:
        imported = linkage_of(reader, reader.result_id).imported
        initializer = reader.value(type) if reader.words.left else None
        zeroed = space == types.LOCAL and isinstance(initializer, Constant) and initializer.text == zero(type).text
        if space == types.LOCAL:
            require(zeroed or isinstance(initializer, Undefined | None), "a local variable's initialiser must be null")
            initializer = None
        require(space == types.LOCAL or "target(" not in type.text, "a variable of this type cannot be global")
        read_only = space == types.CONSTANT or (space == types.GLOBAL and bool(reader.decoration(Decoration.CONSTANT)))
        default = None if imported else undef(type) if space == types.LOCAL else zero(type)
        address = variable = Variable("", type, default if imported else initializer or default, space, read_only)
        variable.alignment = alignment
        add_global(reader, variable)
        if zeroed:
            reader.zeroed_locals.add(variable)
    reader.define(result, address)


@computes(Load=61)
def _load(reader: Reader, result: Declared) -> Value:
    if (id := reader.words.copy().word()) in reader.built_ins:
        return work_items.load(reader, id)
    pointer = reader.pointer()
    return _qualified(reader.build.load(sized(pointer.pointee).ir, pointer.value), pointer, _access(reader))


def _store_operand(reader: Reader, pointer: Pointer) -> None:
    type, stored = sized(pointer.pointee).ir, reader.operands.get(reader.words.copy().word())
    # LLVM would store a large constant one scalar at a time.
    if stored and stored.type.ir is type and stored.type.scalars > 16 and isinstance(stored.value, Zero):
        reader.words.word()
        _transfer(reader, "memset", pointer, integer(I8, 0), integer(I64, type.size), [_access(reader)])
    else:
        _qualified(reader.build.store(reader.value(type), pointer.value), pointer, _access(reader))


@reads(Place.BLOCK, Store=62)
def _store(reader: Reader) -> None:
    _store_operand(reader, reader.pointer())


def _transfer(
    reader: Reader, name: str, target: Pointer, source: Pointer | Value, size: Value, accesses: list[Access]
) -> None:
    pointers = [target, source] if isinstance(source, Pointer) else [target]
    suffixes = ".".join(type_suffix(pointer.value.type) for pointer in pointers)
    volatile = any(each.volatile for each in accesses) or any(each.volatile for each in pointers)
    operand = source.value if isinstance(source, Pointer) else source
    call = reader.build.call_named(
        f"llvm.{name}.{suffixes}.i64", VOID, target.value, operand, size, TRUE if volatile else FALSE
    )
    call.argument_attributes = tuple(
        (f"align {access.alignment or pointer.alignment}",) for pointer, access in zip(pointers, accesses, strict=True)
    )


def fill_with_zeros(reader: Reader, variable: Variable) -> None:
    type = variable.value_type
    target = Pointer(variable, Declared(type), variable.space, variable.alignment, False)
    _transfer(reader, "memset", target, integer(I8, 0), integer(I64, type.size), [Access()])


@reads(Place.BLOCK, CopyMemory=63, CopyMemorySized=64)
def _copy(reader: Reader) -> None:
    target, source = reader.pointer(), reader.pointer()
    if reader.name == "CopyMemory":
        require(sized(target.pointee).ir is source.pointee.ir, "its pointers must point to the same type")
        size: Value = integer(I64, target.pointee.ir.size)
    else:
        size = reader.build.resize(reader.integers(1), I64)
    first = _access(reader)
    accesses = [first, _access(reader) if reader.words.left else first]
    # Producers spell `memset` as a copy from a constant, which would hide from SROA what it writes.
    variable = source.value
    if isinstance(variable, Variable) and variable.read_only and isinstance(variable.initializer, Zero):
        _transfer(reader, "memset", target, integer(I8, 0), size, accesses[:1])
    else:
        _transfer(reader, "memcpy", target, source, size, accesses)


@computes(AccessChain=65, InBoundsAccessChain=66, PtrAccessChain=67, InBoundsPtrAccessChain=70)
def _access_chain(reader: Reader, result: Declared) -> Value:
    base = reader.pointer()
    type, alignment = sized(base.pointee).ir, base.alignment
    indices = [reader.integers(1) if "Ptr" in reader.name else integer(I64, 0)]
    steps = [type.size]
    while reader.words.left:
        index = reader.integers(1)
        if isinstance(type, StructType):
            if not isinstance(index, Integer) or index.value >= len(type.fields):
                raise Refusal("an index into a struct must be the constant number of one of its members")
            indices.append(integer(I32, index.value))
            steps.append(type.offsets[index.value])
            type = type.fields[index.value]
        elif isinstance(type, ArrayType | VectorType):
            require(type.scalar is not I1, "a component of a vector of booleans has no address: load the vector")
            indices.append(index)
            type = type.element
            steps.append(type.size)
        else:
            raise Refusal(f"it has an index into {describe(type)}, which is not a composite")
    require(pointee(result).ir is type, f"its result must point to {describe(type)}")
    # A member of a packed struct may be less aligned than its type.
    reader.result_alignment = min([alignment, *(step & -step for step in steps if step)])
    if all(isinstance(index, Integer) for index in indices):
        if not any(index.value for index in indices if isinstance(index, Integer)):
            return base.value
        if base.value.is_constant or isinstance(base.value, Global):
            return Expression(Op.GEP, base.value.type, [base.value, *indices], element_type=base.pointee.ir)
    return reader.build.gep(base.pointee.ir, base.value, *indices)


@computes(PtrEqual=401, PtrNotEqual=402)
def _compare_pointers(reader: Reader, result: Declared) -> Value:
    left = reader.pointer().value
    return reader.build.compare("eq" if reader.name == "PtrEqual" else "ne", left, reader.value(left.type))


@computes(PtrDiff=403)
def _pointer_difference(reader: Reader, result: Declared) -> Value:
    build, left = reader.build, reader.pointer()
    ends = [build.cast(Op.PTRTOINT, end, I64) for end in (left.value, reader.value(left.value.type))]
    count = build.binary(Op.SDIV, build.sub(ends[0], ends[1]), max(1, left.pointee.ir.size))
    return build.resize(count, expect_type(result.ir, IntType, 1))


@computes(Place.ANYWHERE, SizeOf=321)
def _size_of(reader: Reader, result: Declared) -> Value:
    return integer(I32, sized(reader.pointer().pointee).ir.size)


@reads(Place.BLOCK, LifetimeStart=256, LifetimeStop=257)
def _lifetime(reader: Reader) -> None:
    """Source is compiled without these marks too."""
    reader.pointer()
