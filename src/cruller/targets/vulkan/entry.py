"""Builds the shader's function: it reads its ids and the launch's record, and calls the item function."""

import ctypes

from cruller.ir.builder import Builder
from cruller.ir.constants import integer
from cruller.ir.ops import Op
from cruller.ir.types import GLOBAL, I32, LOCAL, POINTER, VOID, IntType, PointerType, Type, array_type, pointer_type
from cruller.ir.values import Argument, Value, Variable
from cruller.kernel import inputs
from cruller.opencl.abi import (
    ARENA_ALIGNMENT,
    ENTRY_SYMBOL,
    GPU_WIDEST_ACCESS,
    ArgumentKind,
    GridPart,
    Launch,
    ShaderRecord,
    VariantFlag,
)
from cruller.passes.forms import Form
from cruller.passes.lower.scalarize import put_together, reinterpret
from cruller.passes.runner import as_pass
from cruller.targets.gpu.ids import GridIds, return_if
from cruller.targets.vulkan import calls
from cruller.targets.vulkan.calls import ask, read_record
from cruller.targets.vulkan.state import VulkanKernel

GROUP_MEMORY = "cruller.group_memory"
_FIELD_BYTES = 8


def field_offset(name: str) -> int:
    record, layout = (ShaderRecord.part, GridPart) if hasattr(GridPart, name) else (ShaderRecord.launch, Launch)
    return int(record.offset + getattr(layout, name).offset)


class _Ids(GridIds):
    """Making it ends the threads that have no work-item."""

    def __init__(self, kernel: VulkanKernel, build: Builder) -> None:
        super().__init__(kernel, build)
        self.sizes = [self._block_size(at, kernel.has_sub_groups) for at in range(3)]
        if kernel.has_sub_groups:  # Vulkan does not say which threads share a sub-group, so that decides their ids
            number, lane = (ask(build, calls.SUB_GROUP, each) for each in range(2))
            thread = build.add(build.mul(number, kernel.device.lanes), lane)
            self.threads = self._split(build.resize(thread, self.type), self.sizes)
        else:
            self.threads = [self._bounded_thread(ask(build, calls.THREAD, at), at) for at in range(3)]
        blocks = [self._bounded_block(ask(build, calls.BLOCK, at), at) for at in range(3)]
        self.groups, self.firsts = self._in_a_grid(blocks)
        for dimension in range(0 if kernel.facts.can_see_groups else 3):
            return_if(build, build.compare("uge", self._thread(dimension), self._thread_count(dimension)))

    def field(self, name: str, type: Type, dimension: int = 0) -> Value:
        offset = field_offset(name) + _FIELD_BYTES * dimension
        if isinstance(type, PointerType):
            return self.build.cast(Op.ADDRSPACECAST, ask(self.build, calls.POINTER, offset, pointer_type(GLOBAL)), type)
        return read_record(self.build, offset, type)

    def _block_size(self, dimension: int, is_in_a_row: bool) -> Value:
        if known := self.kernel.block[dimension]:
            return integer(self.type, known)
        if is_in_a_row:
            return read_record(self.build, ShaderRecord.block.offset + _FIELD_BYTES * dimension, self.type)
        return self.build.resize(ask(self.build, calls.BLOCK_SIZE, dimension), self.type)


@as_pass(requires=Form.INPUTS, breaks=~Form.LINKED)
def emit_entry(kernel: VulkanKernel) -> None:
    item = kernel.function
    if kernel.facts.shares_memory:
        for argument in item.arguments:
            argument.attributes = [word for word in argument.attributes if word != "noalias"]
    kernel.function = kernel.module.declare(ENTRY_SYMBOL, VOID, ())
    kernel.function.attributes = ["convergent", "nounwind"]
    entry = _Entry(kernel, Builder(kernel.function.add_block()))
    entry.build.call(item, *map(entry.input, item.arguments))
    entry.build.ret()


class _Entry:
    def __init__(self, kernel: VulkanKernel, build: Builder) -> None:
        self.kernel, self.build, self.ids = kernel, build, _Ids(kernel, build)
        self.group_memory = Variable(GROUP_MEMORY, array_type(I32, 0), None, LOCAL)
        self.group_memory.alignment = ARENA_ALIGNMENT
        kernel.module.add(self.group_memory)

    def input(self, wanted: Argument) -> Value:
        match wanted.input:
            case inputs.KernelArgument(index):
                return self._argument(index, wanted.type)
            case inputs.LocalVariable(offset):
                return self.build.offset(self.group_memory, offset)
            case inputs.ProgramVariable(offset):
                return self.build.offset(self.ids.field("variables", wanted.type), offset)
            case inputs.Query() as query:
                return self.ids.answer(query, wanted.type)
            case inputs.LaunchField() as field:
                return self.ids.field(field.value, wanted.type)
        raise LookupError(f"a GPU has no {wanted.input}")

    def _argument(self, index: int, type: Type) -> Value:
        build, kernel, parameter = self.build, self.kernel, self.kernel.signature.parameters[index]
        offset = ctypes.sizeof(ShaderRecord) + parameter.offset
        if parameter.kind is ArgumentKind.LOCAL:
            return build.offset(self.group_memory, build.and_(read_record(build, offset, I32), -ARENA_ALIGNMENT))
        if parameter.kind in (ArgumentKind.GLOBAL, ArgumentKind.CONSTANT):
            pointer = ask(build, calls.POINTER, offset, type)
            if kernel.variant.flags & VariantFlag.ALIGNED:
                pointer.result_attributes = (f"align {GPU_WIDEST_ACCESS}",)
            if kernel.buffers_are_apart and kernel.uses.unwritten_bits >> index & 1:
                kernel.read_only_offsets.add(offset)
            return pointer
        if isinstance(type, IntType) and type.bits <= 2 * I32.bits:
            return read_record(build, offset, type)
        words: list[Value] = [ask(build, calls.WORD, offset + at) for at in range(0, parameter.size, I32.size)]
        if type is not POINTER:
            return put_together(build, type, reinterpret(build, words, type))
        copy = build.alloca(array_type(I32, len(words)), ARENA_ALIGNMENT)
        for at, word in enumerate(words):
            build.store(word, build.offset(copy, I32.size * at))
        return copy
