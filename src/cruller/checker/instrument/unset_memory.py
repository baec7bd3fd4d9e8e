"""Keeps the shadows of values in memory, bit for bit. A private variable is doubled: its second half is its shadow."""

from collections.abc import Sequence
from contextlib import nullcontext

from cruller.checker.instrument.access import Access
from cruller.checker.instrument.origins import Origins
from cruller.checker.instrument.runtime import GLOBAL_POINTER, Runtime, as_traced, rarely
from cruller.checker.instrument.segments import Origin, Segments
from cruller.checker.instrument.unset_values import Shadows, any_bit, filled, is_clear, shadow_type
from cruller.ir.builder import Builder
from cruller.ir.constants import FALSE, TRUE, integer, zero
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
from cruller.opencl.checking import ANY_OFFSET, SegmentKind, SiteKind


def is_always_set(origin: Origin) -> bool:
    return all(each.is_set for each in origin.usable)


def assume_inputs_set(segments: Segments, has_unset_variables: bool, buffers_are_apart: bool) -> None:
    """For a variant whose buffers are set at its start. They stay so, unless the kernel has unset values to store."""
    shared = [each for each in segments.all if each.kind in (SegmentKind.BUFFER, SegmentKind.PROGRAM_VARIABLE)]
    has_own = has_unset_variables or any(s.is_read and not s.is_set and s not in shared for s in segments.all)
    for segment in shared:
        segment.is_set = not has_own or (buffers_are_apart and not segment.is_written)


def double_private_variables(segments: Segments) -> None:
    for segment in segments.all:
        if segment.kind is SegmentKind.PRIVATE and isinstance(slot := segment.value, Instruction):
            fits_twice = segment.shadow_distance == segment.size
            slot.element_type = array_type(
                slot.element_type if fits_twice else array_type(I8, segment.shadow_distance), 2
            )


def _stored(access: Instruction) -> Value:
    return access.operands[0 if access.op is Op.STORE else -1]


def _alignment(access: Access) -> int:
    return min(max(access.instruction.alignment, 1), access.instruction.accessed_type.scalar.alignment, 8)


class UnsetMemory:
    def __init__(
        self, runtime: Runtime, segments: Segments, shadows: Shadows, origins: Origins, accesses: Sequence[Access]
    ) -> None:
        self._runtime, self._segments, self._shadows, self._origins = runtime, segments, shadows, origins
        writes = (each for each in accesses if each.writes and each.shared)
        self._may_unset_buffers = any(
            not is_clear(shadows[_stored(each.instruction)]) and any(s.space == GLOBAL for s in each.shared)
            for each in writes
        )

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
        return build.xor(shadow, filled(build, type, self._runtime.segment_field(build, origin.segment, "inversion")))

    def follow(self, build: Builder, access: Access, position: Value) -> Value | None:
        """Before the access, so that whoever sees a new value also sees its shadow. Gives the result's shadow."""
        instruction, origin = access.instruction, access.origin
        old: Value | None = None
        if instruction.op is not Op.STORE and not is_always_set(origin):
            address = self._address(build, access, position)
            old = build.load(shadow_type(instruction.accessed_type), address, _alignment(access))
            old = self._inverted(build, old, origin)
            self._origins.note_load(build, old, origin, position)
        if access.writes and any(each.kind is not SegmentKind.CONSTANT_VARIABLE for each in origin.usable):
            self._store(build, access, position, old)
        if old and instruction.op is Op.CMPXCHG:
            is_undecided = any_bit(build, build.or_(old, self._shadows[instruction.operands[1]]))
            return build.compose(shadow_type(instruction.type), [old, is_undecided])
        return old

    def _store(self, build: Builder, access: Access, position: Value, old: Value | None) -> None:
        instruction, origin, runtime = access.instruction, access.origin, self._runtime
        given, is_global = self._shadows[_stored(instruction)], origin.is_in(build, GLOBAL)
        replaces = instruction.op is Op.STORE or instruction.predicate == "xchg"
        new = given if old is None or replaces else build.or_(old, given)
        if replaces or not is_clear(given):
            may_skip = is_global is TRUE and not self._may_unset_buffers
            holds_unset = runtime.segment_field(build, origin.segment, "holds_unset") if may_skip else None
            with build.if_then(build.compare("ne", holds_unset, 0)) if holds_unset else nullcontext():
                address = self._address(build, access, position)
                build.store(self._inverted(build, new, origin), address, _alignment(access))
        if is_clear(new):
            return
        with rarely(build, any_bit(build, new)):
            cause = self._origins.of(build, _stored(instruction))
            if old:
                cause = build.select(any_bit(build, given), cause, as_traced(build, origin.segment, position))
            if is_global is FALSE or access.is_part_of_copy or access.is_asynchronous:
                build.store(cause, runtime.segment_address(build, origin.segment, "origin"))
            else:
                site = runtime.site(SiteKind.UNSET_STORE, instruction)
                runtime.call(build, site, as_traced(build, origin.segment, position), access.size, cause)

    def follow_private_fill(self, call: Instruction) -> None:
        """A memset or a memcpy."""
        build, (target, source, size) = Builder.before(call), call.operands[:3]
        shadow = self._private_shadow(build, target, self._segments[target])
        is_copy = isinstance(source.type, PointerType)
        if is_copy and not is_always_set(self._segments[source]):
            source_shadow = self._private_shadow(build, source, self._segments[source])
            build.insert(call.copy([shadow, source_shadow, *call.operands[2:]]))
            cause = as_traced(build, self._segments[source].segment, integer(I64, ANY_OFFSET))
            build.store(cause, self._runtime.segment_address(build, self._segments[target].segment, "origin"))
        else:
            byte = zero(I8) if is_copy else self._shadows[source]
            build.call_named("llvm.memset.p0.i64", VOID, shadow, byte, build.resize(size, I64), FALSE)
