"""A SPIR-V module while it is written: ids, types, constants, and the sections in their order."""

import struct
from array import array

from cruller.ir.constants import Integer, Real
from cruller.ir.types import FLOAT, HALF
from cruller.targets.vulkan.spirv import numbers
from cruller.targets.vulkan.spirv.numbers import Capability, Code, Decoration, Glsl, Storage

Id = int
_WORD_BITS = 32
_DOUBLE_FRACTION, _FLOAT_FRACTION = 52, 23


def bits_of(number: Integer | Real) -> int:
    if isinstance(number, Integer):
        return number.value
    if number.type is HALF:
        return int(number.text.removeprefix("0xH"), 16)
    bits = int(number.text, 16) if number.text.startswith("0x") else int.from_bytes(struct.pack(">d", number.value))
    if number.type is not FLOAT:
        return bits
    if number.value == number.value:
        return int.from_bytes(struct.pack(">f", number.value))
    payload = (
        bits % (1 << _DOUBLE_FRACTION) >> _DOUBLE_FRACTION - _FLOAT_FRACTION
    )  # which a conversion would make quiet
    return bits >> 63 << 31 | 0x7F800000 | payload


def words_of(text: str) -> list[int]:
    data = text.encode()
    return array("I", data + b"\0" * (4 - len(data) % 4)).tolist()


class Section(list[int]):
    def put(self, code: Code, *operands: int) -> None:
        self.append(len(operands) + 1 << 16 | code)
        self.extend(operands)


class Module:
    def __init__(self) -> None:
        self._last_id = 0
        self._declared: dict[tuple[int, ...], Id] = {}
        self.capabilities = {Capability.Shader, Capability.Int64, Capability.PhysicalStorageBufferAddresses}
        self.extensions: set[str] = set()
        self.interface: list[Id] = []
        self.modes, self.decorations, self.declarations, self.variables, self.body = (Section() for _ in range(5))
        self.main, self._glsl = self.new_id(), self.new_id()
        self.bool, self.word, self.long = self.type(Code.TypeBool), self.integer(32), self.integer(64)

    def new_id(self) -> Id:
        self._last_id += 1
        return self._last_id

    def type(self, code: Code, *operands: int) -> Id:
        key = (code, *operands)
        if key not in self._declared:
            self._declared[key] = self.new_type(code, *operands)
        return self._declared[key]

    def new_type(self, code: Code, *operands: int) -> Id:
        """For one that gets decorations."""
        self.declarations.put(code, type := self.new_id(), *operands)
        return type

    def integer(self, bits: int) -> Id:
        return self.type(Code.TypeInt, bits, 0)

    def pointer(self, storage: Storage, type: Id) -> Id:
        return self.type(Code.TypePointer, storage, type)

    def declare(self, code: Code, type: Id, *operands: int) -> Id:
        self.declarations.put(code, type, value := self.new_id(), *operands)
        return value

    def constant(self, code: Code, type: Id, *operands: int) -> Id:
        key = (code, type, *operands)
        if key not in self._declared:
            self._declared[key] = self.declare(code, type, *operands)
        return self._declared[key]

    def number(self, type: Id, bits: int, is_long: bool = False) -> Id:
        words = divmod(bits, 1 << _WORD_BITS)[::-1] if is_long or type == self.long else (bits,)
        return self.constant(Code.Constant, type, *words)

    def uint(self, number: int) -> Id:
        return self.number(self.word, number)

    def decorate(self, target: Id, decoration: Decoration, *operands: int) -> Id:
        self.decorations.put(Code.Decorate, target, decoration, *operands)
        return target

    def block(self, member: Id, *decorations: Decoration) -> Id:
        """A struct with one member."""
        type = self.decorate(self.new_type(Code.TypeStruct, member), Decoration.Block)
        self.decorations.put(Code.MemberDecorate, type, 0, Decoration.Offset, 0)
        for each in decorations:
            self.decorations.put(Code.MemberDecorate, type, 0, each)
        return type

    def variable(self, storage: Storage, type: Id) -> Id:
        if storage is Storage.Function:
            self.variables.put(Code.Variable, self.pointer(storage, type), variable := self.new_id(), storage)
            return variable
        self.interface.append(self.declare(Code.Variable, self.pointer(storage, type), storage))
        return self.interface[-1]

    def emit(self, code: Code, type: Id, *operands: int) -> Id:
        self.body.put(code, type, result := self.new_id(), *operands)
        return result

    def glsl(self, function: Glsl, type: Id, *operands: Id) -> Id:
        return self.emit(Code.ExtInst, type, self._glsl, function, *operands)

    def finish(self) -> bytes:
        void = self.type(Code.TypeVoid)
        signature, entry = self.type(Code.TypeFunction, void), self.new_id()
        whole = Section([numbers.MAGIC, numbers.VERSION, 0, self._last_id + 1, 0])
        for capability in sorted(self.capabilities):
            whole.put(Code.Capability, capability)
        for extension in sorted(self.extensions):
            whole.put(Code.Extension, *words_of(extension))
        whole.put(Code.ExtInstImport, self._glsl, *words_of("GLSL.std.450"))
        whole.put(Code.MemoryModel, numbers.PHYSICAL_STORAGE_BUFFER_64, numbers.GLSL_450)
        whole.put(Code.EntryPoint, numbers.GL_COMPUTE, self.main, *words_of("main"), *self.interface)
        whole += self.modes + self.decorations + self.declarations
        whole.put(Code.Function, void, self.main, 0, signature)
        whole.put(Code.Label, entry)
        whole += self.variables + self.body
        whole.put(Code.FunctionEnd)
        return array("I", whole).tobytes()
