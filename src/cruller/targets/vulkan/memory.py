"""Makes every access one that Vulkan has. Local and private memory are arrays of 32-bit words, whatever lies in them.

load <2 x double>, local    =>    four loads of words
store i8, local             =>    a compare-exchange on its word, whose other bytes may be other threads'
load float, generic         =>    one for each space that the pointer may lead to, chosen by its tag
"""

from collections.abc import Callable

from cruller.analysis.pointers import find_roots, pointer_origins
from cruller.analysis.shapes import gep_terms
from cruller.frontend.errors import BuildError
from cruller.ir import intrinsics
from cruller.ir.builder import Builder, split_block
from cruller.ir.constants import Integer, Undefined, Zero, integer
from cruller.ir.ops import ACCESSES, Op
from cruller.ir.types import (
    GLOBAL,
    I8,
    I16,
    I32,
    I64,
    LOCAL,
    PRIVATE,
    VOID,
    IntType,
    PointerType,
    Type,
    bit_width,
    int_type,
    pointer_type,
    round_up,
    vector_type,
)
from cruller.ir.values import Instruction, Value, Variable
from cruller.passes.editing import calls_of
from cruller.passes.elementwise import combine
from cruller.passes.lower.scalarize import put_together, reinterpret, take_apart
from cruller.targets.gpu.retrying import retry
from cruller.targets.vulkan import calls
from cruller.targets.vulkan.entry import field_offset
from cruller.targets.vulkan.layout import TAGS, Layout, slot_bytes
from cruller.targets.vulkan.state import VulkanKernel

_FEATURES: dict[Type, str] = {I8: "bytes", I16: "shorts"}
_MOST_PRINTED = 1 << 30  # bytes that are counted, so that 32 bits never wrap
_Change = Callable[[Builder, Value], Value]


def lower_memory(kernel: VulkanKernel) -> None:
    layout, function = Layout(kernel), kernel.function
    roots = find_roots(function)
    origins = {
        access: {roots[access.address]} if access.address in roots else pointer_origins([access.address])
        for access in function.instructions(*ACCESSES)
    }
    spaces = {access: _spaces(access.address, found) for access, found in origins.items()}
    # Drivers keep small arrays in registers, so each is an array of its own if no pointer can lead to several.
    are_apart = all(len(origins[each]) == len(spaces[each]) == 1 for each in spaces if PRIVATE in spaces[each])
    sizes = list(map(slot_bytes, layout.slots)) if are_apart else [max(layout.private_bytes, I32.size)]
    kernel.private_words = [size // I32.size for size in sizes]
    arrays: dict[Value | None, tuple[int, int]] = {
        slot: (at, layout.offsets[slot]) for at, slot in enumerate(layout.slots) if are_apart
    }
    for access, found in origins.items():
        root = next(iter(found)) if len(found) == 1 else None
        for twin, space in _one_for_each_space(access, spaces[access]):
            _Access(kernel, layout, twin, space, root, *arrays.get(root, (0, 0))).lower()
    for call in calls_of(kernel.module, intrinsics.ADDRESS_SPACE):
        build = Builder.before(call)
        is_local, is_private = (_lies_in(build, call.operands[0], each) for each in (LOCAL, PRIVATE))
        call.replace_with(build.select(is_local, LOCAL, build.select(is_private, PRIVATE, integer(I32, GLOBAL))))
    layout.replace_by_numbers()


def _spaces(pointer: Value, origins: set[Value]) -> list[int]:
    found = set[int]()
    for each in {pointer} if pointer.type is not pointer_type(PRIVATE) else origins:
        assert isinstance(each.type, PointerType)
        if each.type.space != PRIVATE or isinstance(each, Variable):
            found.add(LOCAL if each.type.space == LOCAL else GLOBAL)
        elif isinstance(each, Instruction) and each.op is Op.ALLOCA:
            found.add(PRIVATE)
        elif not isinstance(each, Zero | Undefined):
            found |= {PRIVATE, LOCAL, GLOBAL}
    return [space for space in (PRIVATE, LOCAL, GLOBAL) if space in found] or [GLOBAL]


def _lies_in(build: Builder, pointer: Value, space: int) -> Value:
    upper = build.binary(Op.LSHR, build.cast(Op.PTRTOINT, pointer, I64), I32.bits)
    return build.compare("eq", build.resize(upper, I32), TAGS[space])


def _one_for_each_space(access: Instruction, spaces: list[int]) -> list[tuple[Instruction, int]]:
    if len(spaces) == 1:
        return [(access, spaces[0])]
    build, twins = Builder(access.block), []
    rest = split_block(access)
    build.block.terminator.erase()
    for space in spaces:
        arm = Builder(build.block if space == spaces[-1] else build.function.add_block())
        if space != spaces[-1]:
            build.branch_if(_lies_in(build, access.address, space), arm.block, otherwise := build.function.add_block())
            build.move_to(otherwise)
        twins.append((arm.insert(access.copy()), space))
        arm.branch(rest)
    if access.type is not VOID:
        access.replace_uses(Builder(rest).phi(access.type, *((twin, twin.block) for twin, _ in twins)))
    access.erase()
    return twins


def _as_integers(build: Builder, value: Value) -> Value:
    """Of the same size in memory."""
    scalar = value.type.scalar
    whole = value.type.with_scalar(int_type(round_up(bit_width(scalar), 8)))
    op = Op.PTRTOINT if isinstance(scalar, PointerType) else Op.ZEXT if isinstance(scalar, IntType) else Op.BITCAST
    return build.cast(op, value, whole)


def _from_integers(build: Builder, value: Value, type: Type) -> Value:
    scalar = type.scalar
    op = Op.INTTOPTR if isinstance(scalar, PointerType) else Op.TRUNC if isinstance(scalar, IntType) else Op.BITCAST
    return build.cast(op, value, type)


class _Access:
    def __init__(
        self,
        kernel: VulkanKernel,
        layout: Layout,
        access: Instruction,
        space: int,
        root: Value | None,
        array: int,
        array_start: int,
    ) -> None:
        self.kernel, self.access, self.space, self.build = kernel, access, space, Builder.before(access)
        is_from_record = isinstance(root, Instruction) and root.callee_name == calls.POINTER
        self.record_offset = root.operands[0].value if is_from_record else None  # type: ignore[union-attr]
        if space != GLOBAL:
            self.kind = calls.GROUP_WORDS if space == LOCAL else calls.PRIVATE_WORDS + array
            self._split_offset(layout, array_start)
        elif isinstance(root, Variable) or self.record_offset in kernel.read_only_offsets:
            self.kind = calls.READ_ONLY
        else:
            self.kind = calls.COHERENT if kernel.facts.shares_memory else calls.PLAIN

    def _split_offset(self, layout: Layout, array_start: int) -> None:
        """It is `bytes + 4 * words + constant`, so that drivers see the same sums as the kernel has."""
        build, pointer = self.build, self.access.address
        self.bytes: Value = integer(I32, 0)
        self.words: Value = integer(I32, 0)
        self.constant = -array_start
        while isinstance(pointer, Instruction) and pointer.op in (Op.GEP, Op.ADDRSPACECAST):
            terms, constant = gep_terms(pointer)
            self.constant += constant
            for index, unit in terms:
                narrow = build.resize(index, I32, signed=True)
                if unit % I32.size:
                    self.bytes = build.add(self.bytes, build.mul(narrow, unit))
                else:
                    self.words = build.add(self.words, build.mul(narrow, unit // I32.size))
            pointer = pointer.operands[0]
        if pointer in layout.offsets:
            self.constant += layout.offsets[pointer]
        else:
            self.bytes = build.add(self.bytes, build.resize(build.cast(Op.PTRTOINT, pointer, I64), I32))

    def _address(self, offset: int) -> Value:
        """Of the word that holds this byte, unless the memory is global."""
        build, type = self.build, pointer_type(self.kind)
        if self.space == GLOBAL:
            return build.cast(Op.ADDRSPACECAST, build.offset(self.access.address, offset), type)
        whole, rest = divmod(self.constant + offset, I32.size)
        carried = 0 if isinstance(self.bytes, Integer) else build.binary(Op.ASHR, build.add(self.bytes, rest), 2)
        return build.cast(Op.INTTOPTR, build.add(build.add(self.words, carried), whole), type)

    def _word_around(self, offset: int) -> tuple[Value, Value]:
        """Its address, and the bit at which this byte starts in it."""
        build, address = self.build, self._address(offset)
        if self.space == GLOBAL:
            number = build.cast(Op.PTRTOINT, address, I64)
            address, byte = build.cast(Op.INTTOPTR, build.and_(number, -I32.size), address.type), number
        else:
            byte = build.add(self.bytes, self.constant + offset)
        return address, build.mul(build.and_(build.resize(byte, I32), I32.size - 1), 8)

    def _is_native(self, type: Type) -> bool:
        is_plain_global = self.space == GLOBAL and not self.access.ordering
        return type.size >= I32.size or (is_plain_global and self.kernel.has(_FEATURES[type]))

    def _like_access(self, twin: Instruction, offset: int = 0) -> Instruction:
        alignment = self.access.alignment | offset
        twin.alignment = max(alignment & -alignment, twin.accessed_type.size)
        if self.space != PRIVATE:
            twin.flags, twin.ordering = self.access.flags, self.access.ordering
        return twin

    def _load(self, type: Type, offset: int) -> Value:
        build = self.build
        if self._is_native(type):
            return self._like_access(build.load(type, self._address(offset)), offset)
        address, shift = self._word_around(offset)
        word = self._like_access(build.load(I32, address), 1)
        return build.resize(build.binary(Op.LSHR, word, shift), type)

    def _store(self, value: Value, offset: int) -> None:
        if self._is_native(value.type):
            self._like_access(self.build.store(value, self._address(offset)), offset)
        else:
            self._change_part(value.type, offset, lambda build, old: value)

    def _change_part(self, type: Type, offset: int, change: _Change) -> Value:
        """Of a word. Gives its old value."""
        address, shift = self._word_around(offset)

        def part_of(build: Builder, word: Value) -> Value:
            return build.resize(build.binary(Op.LSHR, word, shift), type)

        def change_word(build: Builder, word: Value) -> Value:
            others = build.and_(word, build.not_(build.binary(Op.SHL, integer(I32, (1 << 8 * type.size) - 1), shift)))
            return build.or_(
                others, build.binary(Op.SHL, build.resize(change(build, part_of(build, word)), I32), shift)
            )

        if self.space == PRIVATE:
            self.build.store(change_word(self.build, old := self.build.load(I32, address)), address)
            return part_of(self.build, old)
        ordering = self.access.ordering.rsplit(" ", self.access.op is Op.CMPXCHG)[0] or "monotonic"
        return part_of(self.build, retry(self.build, I32, address, change_word, ordering))

    def _read(self, type: Type) -> Value:
        unit, count = self._units(type)
        parts = [self._load(unit, at * unit.size) for at in range(count)]
        return put_together(self.build, type, reinterpret(self.build, parts, type))

    def _write(self, value: Value) -> None:
        unit, count = self._units(value.type)
        for at, part in enumerate(reinterpret(self.build, take_apart(self.build, value), vector_type(unit, count))):
            self._store(part, at * unit.size)

    def _units(self, type: Type) -> tuple[Type, int]:
        size = type.lanes * bit_width(type) // 8
        is_long_atomic = self.access.ordering and type is I64 and self.space != PRIVATE
        bits = size | self.access.alignment | (I64.size if is_long_atomic else I32.size)
        return int_type(8 * (bits & -bits)), size // (bits & -bits)

    def lower(self) -> None:
        access, build, type = self.access, self.build, self.access.accessed_type
        whole = type.with_scalar(int_type(round_up(bit_width(type), 8)))
        given = access.operands[:1] if access.op is Op.STORE else access.operands[1:]
        operands = [_as_integers(build, each) for each in given]
        if whole is I64 and access.ordering and self.space != PRIVATE and not self.kernel.has("long_atomics"):
            access.replace_with(self._count_printed(*operands))
        elif access.op is Op.STORE:
            self._write(*operands)
            access.erase()
        elif access.op is Op.LOAD:
            access.replace_with(_from_integers(build, self._read(whole), type))
        elif access.op is Op.ATOMICRMW:
            access.replace_with(_from_integers(build, self._update(operands), type))
        else:
            old = self._update(operands)
            pair = [_from_integers(build, old, type), build.compare("eq", old, operands[0])]
            access.replace_with(build.compose(access.type, pair))

    def _update(self, operands: list[Value]) -> Value:
        access, build, type = self.access, self.build, operands[0].type

        def change(build: Builder, old: Value) -> Value:
            if access.op is Op.CMPXCHG:
                return build.select(build.compare("eq", old, operands[0]), operands[1], old)
            return combine(build, access.predicate, old, *operands)

        if type.size < I32.size:
            return self._change_part(type, 0, change)
        if self.space == PRIVATE:
            self._write(change(build, old := self._read(type)))
            return old
        if access.op is Op.ATOMICRMW:
            return build.atomic(access.predicate, self._address(0), operands[0], access.ordering)
        return build.extract(build.compare_exchange(self._address(0), operands[0], operands[1], access.ordering), 0)

    def _count_printed(self, *operands: Value) -> Value:
        build = self.build
        if self.record_offset != field_offset("print_buffer"):
            name = self.kernel.signature.name
            raise BuildError(f"error: the kernel '{name}' has 64-bit atomic operations, and this device has none")
        old = build.atomic("add", address := self._address(0), build.resize(operands[0], I32), self.access.ordering)
        build.atomic("umin", address, integer(I32, _MOST_PRINTED))
        return build.resize(old, I64)
