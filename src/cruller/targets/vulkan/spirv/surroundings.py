"""Writes the instructions by which a thread deals with memory, with its launch and with other threads."""

from functools import cache, cached_property

from cruller.ir import intrinsics
from cruller.ir.constants import Integer
from cruller.ir.ops import Op
from cruller.ir.types import I8, I16, I32, I64, PointerType, Type, bit_width
from cruller.ir.values import Instruction, Value
from cruller.opencl.abi import PUSHED_WORDS
from cruller.passes.editing import calls_of
from cruller.targets.vulkan import calls
from cruller.targets.vulkan.entry import field_offset
from cruller.targets.vulkan.spirv.arithmetic import Arithmetic
from cruller.targets.vulkan.spirv.module import Id, Module
from cruller.targets.vulkan.spirv.numbers import (
    Access,
    BuiltIn,
    Capability,
    Code,
    Decoration,
    Scope,
    Semantics,
    Storage,
)
from cruller.targets.vulkan.state import VulkanKernel

_UPDATES = {
    **{"add": Code.AtomicIAdd, "sub": Code.AtomicISub, "xchg": Code.AtomicExchange},
    **{"and": Code.AtomicAnd, "or": Code.AtomicOr, "xor": Code.AtomicXor},
    **{"min": Code.AtomicSMin, "max": Code.AtomicSMax, "umin": Code.AtomicUMin, "umax": Code.AtomicUMax},
}
_MEMBERS = {
    calls.PLAIN: (),
    calls.COHERENT: (Decoration.Coherent,),
    calls.READ_ONLY: (Decoration.NonWritable, Decoration.Restrict),
}
_NARROW: dict[Type, Capability] = {I8: Capability.StorageBuffer8BitAccess, I16: Capability.StorageBuffer16BitAccess}
_ALL_MEMORY = Semantics.AcquireRelease | Semantics.UniformMemory | Semantics.WorkgroupMemory
_GROUP_WORDS_ID = 3  # see ShaderHead
_ADDRESS_WORDS = 2
_WORK_DIM = field_offset("work_dim")


def _space(access: Instruction) -> int:
    assert isinstance(access.address.type, PointerType)
    return access.address.type.space


def _constant(call: Instruction) -> int:
    assert isinstance(call.operands[0], Integer)
    return call.operands[0].value


class Surroundings:
    def __init__(self, kernel: VulkanKernel, module: Module, arithmetic: Arithmetic, needs_zero: bool) -> None:
        self.kernel, self.module, self.arithmetic, self.value = kernel, module, arithmetic, arithmetic.value
        words = {_constant(call) for call in calls_of(kernel.module, calls.WORD)}
        words |= {_constant(call) + at for call in calls_of(kernel.module, calls.POINTER) for at in (0, I32.size)}
        words |= {_WORK_DIM} if needs_zero else set()
        self.offsets = sorted(words)  # in the record, of the words that the shader gets
        self._slots = {offset: slot for slot, offset in enumerate(self.offsets)}
        self.sizes = [self._specialised(each) for each in range(3)]
        size = module.declare(Code.SpecConstantComposite, module.type(Code.TypeVector, module.word, 3), *self.sizes)
        module.decorate(size, Decoration.BuiltIn, BuiltIn.WorkgroupSize)
        accesses = kernel.function.instructions(Op.LOAD, Op.STORE, Op.ATOMICRMW, Op.CMPXCHG)
        self._has_group_longs = any(
            _space(each) == calls.GROUP_WORDS and each.accessed_type is I64 for each in accesses
        )
        self._input, self._block = cache(self._new_input), cache(self._new_block)
        self._private, self._group = cache(self._new_private), cache(self._new_group)

    def _specialised(self, number: int) -> Id:
        return self.module.decorate(
            self.module.declare(Code.SpecConstant, self.module.word, 2), Decoration.SpecId, number
        )

    # Variables, each made at its first use

    def _new_input(self, built_in: BuiltIn, type: Id) -> Id:
        return self.module.decorate(self.module.variable(Storage.Input, type), Decoration.BuiltIn, built_in)

    def _new_block(self, type: Id, space: int) -> Id:
        return self.module.pointer(Storage.PhysicalStorageBuffer, self.module.block(type, *_MEMBERS[space]))

    def _new_private(self, array: int) -> Id:
        module = self.module
        type = module.type(Code.TypeArray, module.word, module.uint(self.kernel.private_words[array]))
        return module.variable(Storage.Function, type)

    @cached_property
    def _group_words(self) -> Id:
        return self._specialised(_GROUP_WORDS_ID)

    def _new_group(self, element: Id) -> Id:
        """The group's memory. To be both words and longs, it needs a layout."""
        module, count, is_long = self.module, self._group_words, element == self.module.long
        if not self._has_group_longs:
            return module.variable(Storage.Workgroup, module.type(Code.TypeArray, element, count))
        module.capabilities.add(Capability.WorkgroupMemoryExplicitLayoutKHR)
        module.extensions.add("SPV_KHR_workgroup_memory_explicit_layout")
        count = module.declare(Code.SpecConstantOp, module.word, Code.UDiv, count, module.uint(2)) if is_long else count
        array = module.decorate(module.new_type(Code.TypeArray, element, count), Decoration.ArrayStride, 4 << is_long)
        return module.decorate(module.variable(Storage.Workgroup, module.block(array)), Decoration.Aliased)

    @cached_property
    def _pushed(self) -> Id:
        module = self.module
        array = module.new_type(Code.TypeArray, module.word, module.uint(min(len(self.offsets), PUSHED_WORDS)))
        return module.variable(
            Storage.PushConstant, module.block(module.decorate(array, Decoration.ArrayStride, I32.size))
        )

    # Memory

    def _global(self, address: Id, type: Id, space: int) -> Id:
        module = self.module
        block = module.emit(Code.ConvertUToPtr, self._block(type, space), address)
        return module.emit(Code.AccessChain, module.pointer(Storage.PhysicalStorageBuffer, type), block, module.uint(0))

    def _pointer(self, access: Instruction, type: Id) -> Id:
        module, space, address = self.module, _space(access), access.address
        if space < calls.GROUP_WORDS:
            return self._global(self.value(address), type, space)
        assert isinstance(address, Instruction)
        index = self.value(address.operands[0])
        if space >= calls.PRIVATE_WORDS:
            array = self._private(space - calls.PRIVATE_WORDS)
            return module.emit(Code.AccessChain, module.pointer(Storage.Function, type), array, index)
        index = (
            module.emit(Code.ShiftRightLogical, module.word, index, module.uint(1)) if type == module.long else index
        )
        path = [module.uint(0)] * self._has_group_longs + [index]
        return module.emit(Code.AccessChain, module.pointer(Storage.Workgroup, type), self._group(type), *path)

    def access(self, access: Instruction) -> Id | None:
        if access.ordering:
            return self._atomic(access)
        module, moved = self.module, access.accessed_type
        type = module.integer(bit_width(moved)) if moved in _NARROW else self.arithmetic.type(moved)
        module.capabilities |= {_NARROW[moved]} if moved in _NARROW else set()
        pointer, is_global = self._pointer(access, type), _space(access) < calls.GROUP_WORDS
        flags = Access.Volatile * ("volatile" in access.flags) | Access.Aligned * is_global
        options = [flags, *[access.alignment] * is_global] if flags else []
        if access.op is Op.LOAD:
            loaded = module.emit(Code.Load, type, pointer, *options)
            return module.emit(Code.UConvert, module.word, loaded) if moved in _NARROW else loaded
        value = self.value(access.operands[0])
        module.body.put(
            Code.Store, pointer, module.emit(Code.UConvert, type, value) if moved in _NARROW else value, *options
        )
        return None

    def _atomic(self, access: Instruction) -> Id | None:
        """A relaxed one between fences."""
        module, type, orders = self.module, self.arithmetic.type(access.accessed_type), set(access.ordering.split())
        module.capabilities |= {Capability.Int64Atomics} if type == module.long else set()
        is_local, relaxed, result = _space(access) == calls.GROUP_WORDS, module.uint(0), None
        operands = [self._pointer(access, type), module.uint(Scope.Workgroup if is_local else Scope.Device), relaxed]
        if orders & {"release", "acq_rel", "seq_cst"}:
            self.fence(access.ordering)
        if access.op is Op.STORE:
            module.body.put(Code.AtomicStore, *operands, self.value(access.operands[0]))
        elif access.op is Op.CMPXCHG:
            expected, new = map(self.value, access.operands[1:])
            result = module.emit(Code.AtomicCompareExchange, type, *operands, relaxed, new, expected)
        else:
            code = Code.AtomicLoad if access.op is Op.LOAD else _UPDATES[access.predicate]
            result = module.emit(code, type, *operands, *map(self.value, access.operands[1:]))
        if orders & {"acquire", "acq_rel", "seq_cst"}:
            self.fence(access.ordering)
        return result

    def fence(self, ordering: str) -> None:
        is_near = ordering.startswith((intrinsics.GROUP_SCOPE, intrinsics.THREAD_SCOPE))
        scope = Scope.Workgroup if is_near else Scope.Device
        self.module.body.put(Code.MemoryBarrier, self.module.uint(scope), self.module.uint(_ALL_MEMORY))

    # The launch

    def _pushed_word(self, slot: int) -> Id:
        module = self.module
        type = module.pointer(Storage.PushConstant, module.word)
        return module.emit(
            Code.Load, module.word, module.emit(Code.AccessChain, type, self._pushed, *map(module.uint, (0, slot)))
        )

    def _joined(self, low: Id, high: Id) -> Id:
        module, long = self.module, self.module.long
        upper = module.emit(Code.ShiftLeftLogical, long, module.emit(Code.UConvert, long, high), module.uint(I32.bits))
        return module.emit(Code.BitwiseOr, long, module.emit(Code.UConvert, long, low), upper)

    def _word(self, offset: int) -> Id:
        module, slot = self.module, self._slots[offset]
        pushed = PUSHED_WORDS - _ADDRESS_WORDS * (len(self.offsets) > PUSHED_WORDS)
        if slot < pushed:
            return self._pushed_word(slot)
        rest = self._joined(self._pushed_word(pushed), self._pushed_word(pushed + 1))
        address = module.emit(Code.IAdd, module.long, rest, module.number(module.long, I32.size * (slot - pushed)))
        pointer = self._global(address, module.word, calls.READ_ONLY)
        return module.emit(Code.Load, module.word, pointer, Access.Aligned, I32.size)

    def hidden_zero(self) -> Id:
        """No compiler can work it out, nor copy it into the branches before it: the lanes must take part together."""
        module, word = self.module, self.module.word
        module.capabilities.add(Capability.GroupNonUniform)
        zero = module.emit(Code.ShiftRightLogical, word, self._word(_WORK_DIM), module.uint(2))
        is_first = module.emit(Code.GroupNonUniformElect, module.bool, module.uint(Scope.Subgroup))
        return module.emit(Code.Select, word, is_first, zero, module.uint(0))

    def takes(self, call: Instruction) -> bool:
        return call.callee_name.startswith(intrinsics.PREFIX) and calls.ESTIMATE_SUFFIX not in call.callee_name

    def call(self, call: Instruction) -> Id | None:
        module, name, word = self.module, call.callee_name, self.module.word
        match name:
            case calls.WORD:
                return self._word(_constant(call))
            case calls.POINTER:
                return self._joined(self._word(_constant(call)), self._word(_constant(call) + I32.size))
            case calls.BLOCK_SIZE:
                return self.sizes[_constant(call)]
            case calls.THREAD | calls.BLOCK:
                type = module.type(Code.TypeVector, word, 3)
                variable = self._input(BuiltIn.LocalInvocationId if name == calls.THREAD else BuiltIn.WorkgroupId, type)
                return module.emit(Code.CompositeExtract, word, module.emit(Code.Load, type, variable), _constant(call))
            case intrinsics.BARRIER:
                group = module.uint(Scope.Workgroup)
                module.body.put(Code.ControlBarrier, group, group, module.uint(_ALL_MEMORY))
            case calls.EXIT | intrinsics.SUB_GROUP_JOIN:  # the one ends its block, and the other has done its work
                pass
            case _:
                return self._sub_group_call(call)
        return None

    def _sub_group_call(self, call: Instruction) -> Id | None:
        module, name, word, scope = self.module, call.callee_name, self.module.word, self.module.uint(Scope.Subgroup)
        module.capabilities.add(Capability.GroupNonUniform)
        if name == calls.SUB_GROUP:
            built_in = (BuiltIn.SubgroupId, BuiltIn.SubgroupLocalInvocationId)[_constant(call)]
            return module.emit(Code.Load, word, self._input(built_in, word))
        if name == intrinsics.SUB_GROUP_BARRIER:
            module.body.put(Code.ControlBarrier, scope, scope, module.uint(_ALL_MEMORY))
            return None
        if name == intrinsics.SUB_GROUP_BALLOT:
            module.capabilities.add(Capability.GroupNonUniformBallot)
            type = module.type(Code.TypeVector, word, 4)
            votes = module.emit(Code.GroupNonUniformBallot, type, scope, self.value(call.operands[0]))
            return self._joined(*(module.emit(Code.CompositeExtract, word, votes, at) for at in range(2)))
        assert name.startswith(intrinsics.SUB_GROUP_SHUFFLE), name
        return self.arithmetic.from_bits(self._shuffle(*call.arguments), call.type)

    def _shuffle(self, value: Value, lane: Value) -> Id:
        module, word, scope = self.module, self.module.word, self.module.uint(Scope.Subgroup)
        module.capabilities.add(Capability.GroupNonUniformShuffle)
        low = module.emit(
            Code.GroupNonUniformShuffle, word, scope, self.arithmetic.unsigned(value, word), self.value(lane)
        )
        if bit_width(value.type) <= I32.bits:
            return low
        upper = module.emit(Code.ShiftRightLogical, module.long, self.arithmetic.unsigned(value), module.uint(I32.bits))
        high = module.emit(Code.UConvert, word, upper)
        return self._joined(low, module.emit(Code.GroupNonUniformShuffle, word, scope, high, self.value(lane)))
