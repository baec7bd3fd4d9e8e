"""Reads what a region's arguments name out of the launch record."""

from collections.abc import Callable

from cruller.ir.builder import Builder
from cruller.ir.constants import FALSE, integer
from cruller.ir.ops import Op
from cruller.ir.types import I8, I64, POINTER, VOID, PointerType, Type, array_type, round_up
from cruller.ir.values import Value
from cruller.opencl.abi import ARENA_ALIGNMENT, ArgumentKind, Launch, VariantFlag
from cruller.passes.areas import Areas
from cruller.targets.request import Request

_PITCH_MULTIPLE = 16


def known_pitch(local_size: tuple[int, ...]) -> int:
    """0 for a group of unknown size."""
    return round_up(local_size[0] * local_size[1] * local_size[2], _PITCH_MULTIPLE)


class LaunchValues:
    """The values that hold for a whole launch. Each is made once, by `build`, which stands in the function's entry."""

    def __init__(self, build: Builder, request: Request, local_size: tuple[int, ...], areas: Areas) -> None:
        self.build, self.request, self.local_size, self.areas = build, request, local_size, areas
        self.launch, self.arena = build.function.arguments[:2]
        self._made: dict[tuple[str, Type], Value] = {}

    def get(self, name: str, type: Type = I64) -> Value:
        if (name, type) not in self._made:
            kind, _, suffix = name.partition(".")
            read: Callable[[str, Type], Value] | None = getattr(self, f"_{kind}", None)
            value = read(suffix, type) if read else self._field(kind, suffix, type)
            self._made[name, type] = converted(self.build, value, type)
        return self._made[name, type]

    def _field(self, name: str, index: str, type: Type) -> Value:
        address = self.build.offset(self.launch, getattr(Launch, name).offset + 8 * int(index or 0))
        return self.build.load(type if isinstance(type, PointerType) else I64, address)

    def _enqueued_local_size(self, dimension: str, type: Type) -> Value:
        known = self.local_size[int(dimension)]
        return integer(I64, known) if known else self._field("local_size", dimension, I64)

    def _global_size(self, dimension: str, type: Type) -> Value:
        known = self.request.variant.global_size[int(dimension)]
        return integer(I64, known) if known else self._field("global_size", dimension, I64)

    def _group_count(self, dimension: str, type: Type) -> Value:
        size, local = self.request.variant.global_size[int(dimension)], self.local_size[int(dimension)]
        if size == 1 or (size and local):
            return integer(I64, -(-size // (local or 1)))
        return self._field("group_count", dimension, I64)

    def _global_offset(self, dimension: str, type: Type) -> Value:
        is_zero = self.request.variant.flags & VariantFlag.NO_OFFSET
        return integer(I64, 0) if is_zero else self._field("global_offset", dimension, I64)

    def _argument(self, index: str, type: Type) -> Value:
        build, parameter = self.build, self.request.signature.parameters[int(index)]
        address = build.offset(self.get("arguments", POINTER), parameter.offset)
        if parameter.kind is ArgumentKind.LOCAL:
            return build.offset(self.arena, build.load(I64, address, 1))
        if parameter.kind in (ArgumentKind.GLOBAL, ArgumentKind.CONSTANT) or not isinstance(type, PointerType):
            return build.load(type, address, 1)
        copy = build.alloca(array_type(I8, parameter.size), ARENA_ALIGNMENT)
        build.call_named("llvm.memcpy.p0.p0.i64", VOID, copy, address, integer(I64, parameter.size), FALSE)
        return copy

    def _member(self, place: str, type: Type) -> Value:
        index, offset, _ = place.split(".")
        start = self.request.signature.parameters[int(index)].offset
        return self.build.load(type, self.build.offset(self.get("arguments", POINTER), start + int(offset)), 1)

    def _variable(self, offset: str, type: Type) -> Value:
        return self.build.offset(self.get("variables", POINTER), int(offset))

    def _local(self, offset: str, type: Type) -> Value:
        return self.build.offset(self.arena, int(offset))

    def _arena(self, suffix: str, type: Type) -> Value:
        return self.arena

    def _item_pitch(self, suffix: str, type: Type) -> Value:
        if known := known_pitch(self.local_size):
            return integer(I64, known)
        x, y, z = (self.get(f"enqueued_local_size.{dimension}") for dimension in range(3))
        build = self.build
        return build.and_(build.add(build.mul(build.mul(x, y), z), _PITCH_MULTIPLE - 1), -_PITCH_MULTIPLE)

    def _private_offset(self, fixed: int, per_item: int) -> Value:
        build = self.build
        return build.add(self.get("local_bytes"), build.add(build.mul(self.get("item_pitch"), per_item), fixed))

    def _arena_bytes(self, suffix: str, type: Type) -> Value:
        return self._private_offset(self.areas.fixed_bytes, self.areas.bytes_per_item)

    def _area(self, number: str, type: Type) -> Value:
        area = self.areas.by_name[f"area.{number}"]
        place = (self.areas.fixed_bytes, area.offset) if area.per_item else (area.offset, 0)
        return self.build.offset(self.arena, self._private_offset(*place))


def converted(build: Builder, value: Value, type: Type) -> Value:
    """A pointer in another address space, or an integer of another size."""
    if value.type is type:
        return value
    return build.cast(Op.ADDRSPACECAST, value, type) if isinstance(type, PointerType) else build.resize(value, type)
