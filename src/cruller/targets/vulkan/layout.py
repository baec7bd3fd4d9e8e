"""Gives each variable its place. Every pointer is a 64-bit number, so casts and pointers in memory need no care.

A global pointer is a device address. A local or private one is an offset, under a tag that no address has.
"""

from cruller.analysis.shapes import gep_terms
from cruller.frontend.errors import BuildError
from cruller.ir.builder import Builder
from cruller.ir.constants import Aggregate, Expression, Integer, Real, String, globals_in, integer
from cruller.ir.ops import Op
from cruller.ir.types import GLOBAL, I32, I64, LOCAL, PRIVATE, StructType, member_type, pointer_type, round_up
from cruller.ir.values import Instruction, Value, Variable
from cruller.opencl.abi import ARENA_ALIGNMENT, ShaderRecord
from cruller.passes.lower.variables import lay_out, scratch_variables
from cruller.targets.vulkan import calls
from cruller.targets.vulkan.entry import GROUP_MEMORY
from cruller.targets.vulkan.spirv.module import bits_of
from cruller.targets.vulkan.state import VulkanKernel

TAGS = {LOCAL: 0x7A5A0003, PRIVATE: 0x7A5A0000}  # the upper 32 bits
_MOST_PRIVATE_BYTES = 256 << 10


class Layout:
    def __init__(self, kernel: VulkanKernel) -> None:
        self.kernel, module = kernel, kernel.module
        self.slots = list(kernel.function.instructions(Op.ALLOCA))
        self.offsets: dict[Value, int] = {}
        self.private_bytes = 0
        for slot in self.slots:
            self.offsets[slot] = round_up(self.private_bytes, max(slot.alignment, I32.size))
            self.private_bytes = self.offsets[slot] + slot_bytes(slot)
        if self.private_bytes > _MOST_PRIVATE_BYTES:
            needs = f"the kernel '{kernel.signature.name}' needs {self.private_bytes} bytes of private memory"
            raise BuildError(f"error: {needs}, and a work-item can have {_MOST_PRIVATE_BYTES}")
        scratch, size = lay_out(scratch_variables(module), I64.size)
        kernel.scratch_bytes = round_up(size, ARENA_ALIGNMENT)
        self.constants = [each for each in module.variables if each.space != LOCAL]
        constants, size = lay_out(self.constants, I32.size)
        named = scratch | constants | {GROUP_MEMORY: kernel.scratch_bytes}
        self.offsets |= {each: named[each.name] for each in module.variables}
        kernel.constants = bytearray(size)
        for each in self.constants:
            self._write(each.initializer, self.offsets[each])

    def _write(self, value: Value | None, offset: int) -> None:
        data = b""
        if isinstance(value, Aggregate):
            type = value.type
            for at, member in enumerate(value.operands):
                within = type.offsets[at] if isinstance(type, StructType) else at * member_type(type, at).size
                self._write(member, offset + within)
        elif isinstance(value, String):
            data = value.data
        elif isinstance(value, Integer | Real):
            data = bits_of(value).to_bytes(value.type.size, "little")
        elif isinstance(value, Expression | Variable):
            data = (self._evaluate(value) % (1 << I64.bits)).to_bytes(I64.size, "little")[: value.type.size]
            self.kernel.constant_pointers += [offset] * any(globals_in(value))
        self.kernel.constants[offset : offset + len(data)] = data

    def _evaluate(self, value: Value) -> int:
        if not isinstance(value, Expression):
            return value.value if isinstance(value, Integer) else self.offsets.get(value, 0)
        if value.op is Op.ADD:
            return sum(map(self._evaluate, value.operands))
        if value.op is not Op.GEP:
            return self._evaluate(value.operands[0])
        gep = Instruction(Op.GEP, value.type)
        gep.operands, gep.element_type = list(value.operands), value.element_type
        return self._evaluate(value.operands[0]) + gep_terms(gep)[1]

    def replace_by_numbers(self) -> None:
        """For all that is done with pointers other than going through them."""
        build = Builder.at_start(self.kernel.function.entry)
        build = Builder.before(build.freeze(integer(I32, 0)))  # the slots may be first
        for variable, offset in self.offsets.items():
            if variable in self.constants:
                base = calls.ask(build, calls.POINTER, ShaderRecord.constants.offset, pointer_type(GLOBAL))
                variable.replace_uses(build.cast(Op.ADDRSPACECAST, build.offset(base, offset), variable.type))
            else:
                tag = TAGS[LOCAL if isinstance(variable, Variable) else PRIVATE]
                variable.replace_uses(build.cast(Op.INTTOPTR, integer(I64, tag << I32.bits | offset), variable.type))
        for slot in self.slots:
            slot.erase()


def slot_bytes(slot: Instruction) -> int:
    count = slot.operands[0].value if slot.operands and isinstance(slot.operands[0], Integer) else 1
    return round_up(max(slot.element_type.size * count, 1), I32.size)
