"""Reads the inputs that hold for a whole launch out of the launch record."""

from cruller.ir.builder import Builder
from cruller.ir.constants import FALSE, integer
from cruller.ir.ops import Op
from cruller.ir.types import I8, I64, POINTER, VOID, PointerType, Type, array_type
from cruller.ir.values import Value
from cruller.kernel import inputs
from cruller.kernel.areas import PITCH_MULTIPLE, known_pitch
from cruller.kernel.inputs import Arena, Input, LaunchField
from cruller.opencl.abi import ARENA_ALIGNMENT, ArgumentKind, Launch, VariantFlag
from cruller.targets.cpu.state import CpuKernel


class LaunchValues:
    """Each is made once, by `build`, which stands in the function's entry."""

    def __init__(self, build: Builder, kernel: CpuKernel) -> None:
        self.build, self.kernel = build, kernel
        self.launch, self.arena = build.function.arguments[:2]
        self._made: dict[tuple[Input, Type], Value] = {}

    def get(self, input: Input, type: Type = I64) -> Value:
        if (input, type) not in self._made:
            self._made[input, type] = converted(self.build, self._read(input, type), type)
        return self._made[input, type]

    def _read(self, input: Input, type: Type) -> Value:
        build, areas = self.build, self.kernel.areas
        match input:
            case inputs.Query():
                return self._size(input)
            case inputs.KernelArgument():
                return self._argument(input, type)
            case inputs.Member(index, offset):
                return build.load(type, self._in_arguments(index, offset), 1)
            case inputs.ProgramVariable(offset):
                return build.offset(self.get(LaunchField.VARIABLES, POINTER), offset)
            case inputs.LocalVariable(offset):
                return build.offset(self.arena, offset)
            case inputs.Area(offset, per_item=per_item):
                place = (areas.fixed_bytes, offset) if per_item else (offset, 0)
                return build.offset(self.arena, self._private_offset(*place))
            case LaunchField():
                return self._field(input.offset, type if isinstance(type, PointerType) else I64)
            case Arena.START:
                return self.arena
            case Arena.BYTES:
                return self._private_offset(areas.fixed_bytes, areas.bytes_per_item)
            case Arena.ITEM_PITCH:
                return self._item_pitch()
        raise LookupError(f"{input} does not hold for a whole launch")

    def _field(self, offset: int, type: Type) -> Value:
        return self.build.load(type, self.build.offset(self.launch, offset))

    def _size(self, query: inputs.Query) -> Value:
        size, local = self.kernel.global_size[query.dimension], self.kernel.local_size[query.dimension]
        match query:
            case inputs.EnqueuedLocalSize():
                field, known = Launch.local_size, local or None
            case inputs.GlobalSize():
                field, known = Launch.global_size, size or None
            case inputs.FirstItem():
                field, known = Launch.first_item, None
            case inputs.EndItem():
                field, known = Launch.end_item, size if size and self.kernel.keeps_groups else None
            case inputs.GroupCount():
                field, known = Launch.group_count, -(-size // (local or 1)) if size == 1 or (size and local) else None
            case inputs.GlobalOffset():
                field, known = Launch.global_offset, 0 if self.kernel.variant.flags & VariantFlag.NO_OFFSET else None
            case _:
                raise LookupError(f"{query} does not hold for a whole launch")
        return self._field(field.offset + I64.size * query.dimension, I64) if known is None else integer(I64, known)

    def _in_arguments(self, index: int, offset: int = 0) -> Value:
        start = self.kernel.signature.slots[index].offset
        return self.build.offset(self.get(LaunchField.ARGUMENTS, POINTER), start + offset)

    def _argument(self, argument: inputs.KernelArgument, type: Type) -> Value:
        build, address = self.build, self._in_arguments(argument.index)
        if isinstance(argument, inputs.LocalArgument):
            return build.offset(self.arena, build.load(I64, address, 1))
        if isinstance(argument, inputs.BufferArgument) or not isinstance(type, PointerType):
            return build.load(type, address, 1)
        parameter = self.kernel.signature.parameters[argument.index]
        if parameter.kind is ArgumentKind.IMAGE and self.kernel.signature.enqueues:
            return address  # a block may capture it, and the launch outlives its children
        size = parameter.size
        copy = build.alloca(array_type(I8, size), ARENA_ALIGNMENT)
        build.call_named("llvm.memcpy.p0.p0.i64", VOID, copy, address, integer(I64, size), FALSE)
        return copy

    def _item_pitch(self) -> Value:
        if known := known_pitch(self.kernel.local_size):
            return integer(I64, known)
        x, y, z = (self.get(inputs.EnqueuedLocalSize(dimension)) for dimension in range(3))
        build = self.build
        return build.and_(build.add(build.mul(build.mul(x, y), z), PITCH_MULTIPLE - 1), -PITCH_MULTIPLE)

    def _private_offset(self, fixed: int, per_item: int) -> Value:
        build, start = self.build, self.get(LaunchField.LOCAL_BYTES)
        return build.add(start, build.add(build.mul(self.get(Arena.ITEM_PITCH), per_item), fixed))


def converted(build: Builder, value: Value, type: Type) -> Value:
    """A pointer in another address space, or an integer of another size."""
    if value.type is type:
        return value
    return build.cast(Op.ADDRSPACECAST, value, type) if isinstance(type, PointerType) else build.resize(value, type)
