"""Moves private arrays from the stack to the thread's arena, with a copy for each item that needs one at a time.

%a = alloca [9 x i32]; load %a[i]    =>    load %area[i * pitch + item]     interleaved: lanes are neighbours
                                     or    load (%area + item * 36)[i]      where pointers to it are not all known
"""

from cruller.analysis.pointers import Uses, is_memory_intrinsic, uses_of
from cruller.frontend.errors import BuildError
from cruller.ir.builder import Builder
from cruller.ir.constants import integer
from cruller.ir.ops import Op
from cruller.ir.types import I8, I32, I64, NumberType, PointerType, Type, int_type, round_up, vector_type
from cruller.ir.values import Function, Instruction, Value
from cruller.kernel.areas import Areas, start_of
from cruller.kernel.inputs import Area, Arena, Position, argument_for
from cruller.opencl.abi import ARENA_ALIGNMENT, NARROW_LIMIT
from cruller.passes.editing import calls_of
from cruller.passes.lower.narrow_addresses import Offsets, value_of
from cruller.records import dataclass

_MOST_PIECES = 64  # of one access


@dataclass(frozen=True)
class Copies:
    """How many items need their arrays at once. A `count` of 0 stands for a group of unknown size."""

    count: int
    index: Position | None  # the item's number among them, unless there is only one

    def area(self, areas: Areas, size: int, alignment: int) -> Area:
        if size * (self.count or ARENA_ALIGNMENT) >= NARROW_LIMIT:
            raise BuildError(f"error: a private variable of {size} bytes is too large")
        return areas.fixed(size * self.count) if self.count else areas.per_item(size, max(alignment // 16, 1))


def place_private_memory(item: Function, areas: Areas, copies: Copies, interleave: bool, stack_bytes: int = 0) -> None:
    """Up to `stack_bytes` stay on the stack."""
    for marker in calls_of(item.module, "llvm.lifetime."):
        marker.erase()
    slots = sorted(item.instructions(Op.ALLOCA), key=_size)
    offsets = Offsets(item) if interleave and slots else None
    for slot in slots:
        if (stack_bytes := stack_bytes - _size(slot)) >= 0:
            continue
        uses = uses_of(slot) if offsets else Uses()
        granule = _granule(slot, uses, offsets) if offsets else 0
        alignment = max(slot.alignment, granule, 1)
        size = round_up(_size(slot), alignment)
        if offsets and granule:
            area = start_of(copies.area(areas, size, alignment), item)
            for access in uses.accesses:
                _interleave(access, area, offsets, granule, copies)
            slot.replace_with(area)
            continue
        build = Builder.before(slot)
        start: Value = start_of(copies.area(areas, size + alignment * (alignment > ARENA_ALIGNMENT), alignment), item)
        if alignment > ARENA_ALIGNMENT:
            start = build.offset(start, build.and_(build.sub(0, build.cast(Op.PTRTOINT, start, I64)), alignment - 1))
        if copies.index:
            start = build.gep(I8, start, build.mul(build.resize(argument_for(item, copies.index), I64), size))
        slot.replace_with(start)


def _size(slot: Instruction) -> int:
    count = slot.operands[0] if slot.operands else integer(I32, 1)
    if not count.is_constant:
        raise BuildError("error: a private array's size must be a constant")
    return max(slot.element_type.size * int(count.value), 1)  # type: ignore[attr-defined]


def _granule(slot: Instruction, uses: Uses, offsets: Offsets) -> int:
    """The bytes that stay together if all accesses can be interleaved, else 0."""
    accesses = uses.accesses
    if uses.escapes or not accesses or any(offsets.root(pointer) is not slot for pointer in uses.derived):
        return 0
    if any(offsets.root(pointer) is not slot for test in uses.comparisons for pointer in test.operands):
        return 0
    if any(is_memory_intrinsic(each) or each.op not in (Op.LOAD, Op.STORE) for each in accesses):
        return 0
    types = [access.accessed_type for access in accesses]
    if not all(isinstance(type.scalar, NumberType | PointerType) and _is_dense(type.scalar) for type in types):
        return 0
    granule = min(8, *(type.scalar.size for type in types), *(access.alignment for access in accesses))
    fits = all(type.size <= granule * _MOST_PIECES for type in types)
    has_split_pointer = granule < 8 and any(isinstance(type.scalar, PointerType) for type in types)
    return granule if fits and not has_split_pointer else 0


def _is_dense(type: Type) -> bool:
    return not isinstance(type, NumberType) or type.bits == 8 * type.size


def _interleave(access: Instruction, area: Value, offsets: Offsets, granule: int, copies: Copies) -> None:
    build, type = Builder.before(access), access.accessed_type
    pitch = integer(I32, copies.count) if copies.count else argument_for(build.function, Arena.ITEM_PITCH)
    offset = offsets.of(access.address)
    if (offset.factor | offset.constant) % granule:
        first = build.binary(Op.LSHR, value_of(build, offset), granule.bit_length() - 1)
    else:
        first = value_of(build, offset, granule)
    piece = type.scalar if type.scalar.size == granule else int_type(8 * granule)
    count = type.lanes * type.scalar.size // granule
    whole = vector_type(piece, count) if count > 1 else piece
    assert copies.index
    own = argument_for(build.function, copies.index)
    addresses = [build.gep(piece, area, build.add(build.mul(build.add(first, at), pitch), own)) for at in range(count)]
    if access.op is Op.LOAD:
        pieces = [build.load(piece, address) for address in addresses]
        access.replace_with(build.bitcast(build.compose(whole, pieces) if count > 1 else pieces[0], type))
        return
    value = build.bitcast(access.operands[0], whole)
    for at, address in enumerate(addresses):
        build.store(build.extract(value, at) if count > 1 else value, address)
    access.erase()
