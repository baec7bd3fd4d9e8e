"""Keeps the shadows of values in memory, bit for bit. A private variable is doubled: its second half is its shadow."""

from cruller.check.instrument.access import Access
from cruller.check.instrument.runtime import GLOBAL_POINTER, Runtime, rarely
from cruller.check.instrument.segments import Origin, Segments
from cruller.check.instrument.unset_values import Shadows, any_bit, is_clear, shadow_type
from cruller.ir.builder import Builder
from cruller.ir.constants import FALSE, TRUE, zero
from cruller.ir.ops import Op
from cruller.ir.types import (
    GENERIC,
    GLOBAL,
    I8,
    I64,
    PRIVATE,
    VOID,
    ArrayType,
    PointerType,
    StructType,
    array_type,
    member_count,
    pointer_type,
)
from cruller.ir.values import Instruction, Value
from cruller.opencl.checking import SegmentKind, SiteKind


def is_always_set(origin: Origin) -> bool:
    return all(each.kind is SegmentKind.CONSTANT_VARIABLE for each in origin.usable)


def double_private_variables(segments: Segments) -> None:
    for segment in segments.all:
        if segment.kind is SegmentKind.PRIVATE and isinstance(slot := segment.value, Instruction):
            fits_twice = segment.shadow_distance == segment.size
            slot.element_type = array_type(
                slot.element_type if fits_twice else array_type(I8, segment.shadow_distance), 2
            )


class UnsetMemory:
    def __init__(self, runtime: Runtime, segments: Segments, shadows: Shadows) -> None:
        self._runtime, self._segments, self._shadows = runtime, segments, shadows

    def _private_shadow(self, build: Builder, pointer: Value, origin: Origin) -> Value:
        if len(origin.usable) == 1:
            return build.offset(pointer, origin.usable[0].shadow_distance)
        return build.offset(pointer, self._runtime.segment_field(build, origin.segment, "unset"))

    def _address(self, build: Builder, access: Access, position: Value) -> Value:
        origin, pointer = access.origin, access.instruction.address
        is_private = origin.is_in(build, PRIVATE)
        if is_private is TRUE:
            return self._private_shadow(build, pointer, origin)
        shared = build.offset(
            self._runtime.segment_field(build, origin.segment, "unset", type=GLOBAL_POINTER), position
        )
        if is_private is FALSE:
            return shared
        both = (self._private_shadow(build, pointer, origin), shared)
        return build.select(is_private, *(build.cast(Op.ADDRSPACECAST, each, pointer_type(GENERIC)) for each in both))

    def _inverted(self, build: Builder, shadow: Value, origin: Origin) -> Value:
        if not any(each.kind in (SegmentKind.BUFFER, SegmentKind.NOWHERE) for each in origin.usable):
            return shadow
        type = shadow.type
        if isinstance(type, StructType | ArrayType):
            parts = [self._inverted(build, build.extract(shadow, at), origin) for at in range(member_count(type))]
            return build.compose(type, parts)
        inversion = build.resize(
            self._runtime.segment_field(build, origin.segment, "inversion"), type.scalar, signed=True
        )
        return build.xor(shadow, build.splat(inversion, type.lanes) if type is not type.scalar else inversion)

    def follow(self, build: Builder, access: Access, position: Value) -> Value | None:
        """Before the access, so that whoever sees a new value also sees its shadow. Gives the result's shadow."""
        instruction, origin = access.instruction, access.origin
        if is_always_set(origin):
            return None
        address = self._address(build, access, position)
        alignment = min(access.alignment, instruction.accessed_type.scalar.alignment, 8)
        old: Value | None = None
        if instruction.op is not Op.STORE:
            old = build.load(shadow_type(instruction.accessed_type), address, alignment)
            old = self._inverted(build, old, origin)
            if instruction.op is Op.LOAD:
                return old
        given = self._shadows[instruction.operands[0 if instruction.op is Op.STORE else -1]]
        replaces = instruction.op is Op.STORE or instruction.predicate == "xchg"
        new = given if old is None or replaces else build.or_(old, given)
        if replaces or not is_clear(given):
            build.store(self._inverted(build, new, origin), address, alignment)
        is_global = origin.is_in(build, GLOBAL)
        if not is_clear(new) and is_global is not FALSE and not (access.is_part_of_copy or access.is_asynchronous):
            with rarely(build, build.and_(any_bit(build, new), is_global)):
                site = self._runtime.site(SiteKind.UNSET_STORE, instruction)
                self._runtime.call(build, site, origin.segment, position, access.size)
        if old and instruction.op is Op.CMPXCHG:
            is_undecided = any_bit(build, build.or_(old, self._shadows[instruction.operands[1]]))
            return build.compose(shadow_type(instruction.type), [old, is_undecided])
        return old

    def follow_private_fill(self, call: Instruction) -> None:
        """A memset or a memcpy."""
        build, (target, source, size) = Builder.before(call), call.operands[:3]
        shadow = self._private_shadow(build, target, self._segments[target])
        is_copy = isinstance(source.type, PointerType)
        if is_copy and not is_always_set(self._segments[source]):
            source_shadow = self._private_shadow(build, source, self._segments[source])
            build.insert(call.copy([shadow, source_shadow, *call.operands[2:]]))
        else:
            byte = zero(I8) if is_copy else self._shadows[source]
            build.call_named("llvm.memset.p0.i64", VOID, shadow, byte, build.resize(size, I64), FALSE)
