"""Gives each pointer its origin: the segment that it was derived from, and how far it has moved since.

    %q = getelementptr float, ptr %p, i64 %i    =>    %q.offset = add %p.offset, (mul %i, 4)

Through selects and phis the segment's number becomes a value too. A pointer that passes through memory, or through
integers in a way that is not followed here, is noted by the driver on its way in and traced on its way out.
"""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from cruller.analysis.pointers import pointer_sources
from cruller.analysis.shapes import gep_terms
from cruller.checker.instrument.runtime import Runtime, as_number
from cruller.checker.instrument.spelling import ROW
from cruller.frontend.signature import Parameter
from cruller.ir.builder import Builder
from cruller.ir.constants import FALSE, TRUE, Integer, Zero, integer
from cruller.ir.metadata import Metadata
from cruller.ir.ops import Op
from cruller.ir.types import (
    CONSTANT,
    GENERIC,
    GLOBAL,
    I8,
    I64,
    LOCAL,
    PRIVATE,
    ArrayType,
    PointerType,
    StructType,
    Type,
    member_type,
    round_up,
)
from cruller.ir.values import Instruction, Value
from cruller.opencl.abi import ArgumentKind
from cruller.opencl.checking import NULL_SEGMENT, TRACED_OFFSET_BITS, Extent, SegmentKind, SiteKind
from cruller.records import dataclass

UNSET = "cruller.checker.unset."  # T (i32 variable), with T's name at its end: a value that was never set
_VARIABLE_KINDS = {
    LOCAL: SegmentKind.LOCAL_VARIABLE,
    GLOBAL: SegmentKind.PROGRAM_VARIABLE,
    CONSTANT: SegmentKind.CONSTANT_VARIABLE,
    PRIVATE: SegmentKind.CONSTANT_VARIABLE,
}
_SPACE_NAMES = {PRIVATE: "private", GLOBAL: "global", CONSTANT: "constant", LOCAL: "local"}
_DECORATION = re.compile(r"(\.i\d*|\.copy|\.addr|\.\d+)+$")
_ADDRESS_ARITHMETIC = (Op.ADD, Op.SUB, Op.AND, Op.OR, Op.XOR)


def stored_size(type: Type) -> int:
    """The bytes that a load or a store touches: a vector of three has no padding, and one of booleans has bits."""
    return min(type.size, type.lanes * type.scalar.size)


class Declaration(NamedTuple):
    """A private variable, as clang made it."""

    name: str
    first_use: Metadata | None


class MemberArray(NamedTuple):
    offset: int
    size: int


def _is_padding(fields: Sequence[Type]) -> bool:
    """Clang ends a struct that has an alignment attribute with bytes of its own."""
    return not fields or (len(fields) == 1 and isinstance(fields[0], ArrayType) and fields[0].element is I8)


def member_array(gep: Instruction) -> MemberArray | None:
    """The array in a struct that a getelementptr leads to, unless it is a last one that stands for any length.
    Or the row that it is a subscript of."""
    if ROW in gep.metadata:
        return MemberArray(0, gep.element_type.size)
    type, offset, found = gep.element_type, 0, None
    for depth, index in enumerate(gep.operands[1:]):
        if not isinstance(index, Integer):
            break
        if depth and isinstance(type, StructType):
            is_last = _is_padding(type.fields[index.value + 1 :])
            offset, type = offset + type.offsets[index.value], type.fields[index.value]
            if isinstance(type, ArrayType) and type.count > is_last:
                found = MemberArray(offset, type.size)
        else:
            type = member_type(type, 0) if depth else type
            offset += index.signed * type.size
    return found


@dataclass(eq=False)
class Segment:
    number: int
    kind: SegmentKind
    space: int
    facts: dict[str, Any]  # for reports
    value: Value | None = None
    size: int | None = None  # where the launch does not decide it
    argument: int = 0
    shadow_distance: int = 0
    element_size: int = 0
    extent: Extent | None = None  # where the variant promises it
    planes: int = 0
    marks: int = 0
    is_read: bool = False
    is_written: bool = False
    is_set: bool = False  # all of it, whenever it is read

    def room(self, reads: bool, writes: bool) -> int | None:
        """The bytes that such an access may reach, if they are known."""
        if extent := self.extent:
            return 0 if (reads and not extent.is_readable) or (writes and not extent.is_writable) else int(extent.size)
        return 0 if writes and self.kind is SegmentKind.CONSTANT_VARIABLE else self.size


class Member(NamedTuple):
    name: str
    within: Value  # the pointer's offset in it
    size: int
    row_length: int = 0  # for a row of an array


@dataclass(frozen=True)
class Origin:
    candidates: tuple[Segment, ...]
    segment: Value
    offset: Value
    members: tuple[Member, ...] = ()  # arrays in structs, and rows, that it must also stay within

    @property
    def usable(self) -> list[Segment]:
        return [each for each in self.candidates if each.number != NULL_SEGMENT]

    def is_in(self, build: Builder, space: int) -> Value:
        real = self.usable
        inside = [each for each in real if each.space == space]
        if len(inside) in (0, len(real)):
            return TRUE if inside else FALSE
        answer = build.compare("eq", self.segment, inside[0].number)
        for each in inside[1:]:
            answer = build.or_(answer, build.compare("eq", self.segment, each.number))
        return answer


def _packed(build: Builder, segment: Value, offset: Value) -> Value:
    """As a traced pointer. An offset that is too large stays far outside."""
    most = (1 << TRACED_OFFSET_BITS - 1) - 1
    near = build.intrinsic("smax", build.intrinsic("smin", offset, most), -most)
    return build.or_(build.binary(Op.SHL, segment, TRACED_OFFSET_BITS), build.and_(near, 2 * most + 1))


def _is_load(value: Value) -> bool:
    return isinstance(value, Instruction) and value.op is Op.LOAD


def _element_size(type: Type) -> int:
    while isinstance(type, ArrayType):
        type = type.element
    return type.size


def _stride(pointer: Value) -> int:
    """The size of what the kernel takes an argument to point to, or 0."""
    types = (user.element_type for user in pointer.users if user.op is Op.GEP and user.operands[0] is pointer)
    return max((type.size for type in types), default=0)


class Segments:
    def __init__(self, runtime: Runtime, parameters: Sequence[Parameter], instructions: list[Instruction]) -> None:
        """`instructions` are the user's, with each value before its uses."""
        self._runtime, self._kernel, self._instructions = runtime, runtime.kernel, instructions
        self.all: list[Segment] = []
        self._own: dict[Value, Segment] = {}
        self._null, self.wild = (self._add(SegmentKind.NOWHERE, GLOBAL, None, "") for _ in range(2))
        self._find_segments(parameters)
        self._origins: dict[Value, Origin] = {}
        self._addresses: dict[Value, Instruction] = {}  # the ptrtoint that an integer is derived from
        self._candidates: dict[Value, set[Segment]] = {}
        self.traces = False

    def _add(self, kind: SegmentKind, space: int, value: Value | None, name: str, type: Type | None = None) -> Segment:
        facts: dict[str, Any] = {"name": name, "space": _SPACE_NAMES[space], "kind": kind.name}
        segment = Segment(len(self.all), kind, space, facts, value, type.size if type else None)
        segment.is_set = kind is SegmentKind.CONSTANT_VARIABLE
        if isinstance(type, ArrayType):
            facts["element_size"] = _element_size(type)
        self.all.append(segment)
        if value:
            self._own[value] = segment
        return segment

    def _find_segments(self, parameters: Sequence[Parameter]) -> None:
        without_typedefs = self._kernel.attached("kernel_arg_base_type")
        types = without_typedefs.elements if without_typedefs else [each.type_name for each in parameters]
        for index, (argument, parameter) in enumerate(zip(self._kernel.arguments, parameters, strict=True)):
            if argument.by_value:
                self._add(SegmentKind.CONSTANT_VARIABLE, CONSTANT, argument, parameter.name, argument.by_value)
            elif parameter.kind in (ArgumentKind.GLOBAL, ArgumentKind.CONSTANT, ArgumentKind.LOCAL):
                assert isinstance(argument.type, PointerType)
                kind = SegmentKind.LOCAL_ARGUMENT if parameter.kind is ArgumentKind.LOCAL else SegmentKind.BUFFER
                segment = self._add(kind, argument.type.space, argument, parameter.name)
                segment.argument, segment.facts["type"] = index, str(types[index]).removesuffix("*").strip()
                segment.element_size = segment.facts["element_size"] = _stride(argument)
                segment.extent = self._runtime.promises.extents.get(argument)
        for variable in self._kernel.module.variables:
            kind = _VARIABLE_KINDS[variable.space]
            name = _DECORATION.sub("", variable.name).rpartition(".")[2]
            self._add(kind, variable.space or CONSTANT, variable, name, variable.value_type)
        for slot in self._kernel.instructions(Op.ALLOCA):
            segment = self._add(SegmentKind.PRIVATE, PRIVATE, slot, _DECORATION.sub("", slot.name), slot.element_type)
            segment.shadow_distance = round_up(slot.element_type.size, max(slot.alignment, 1))

    def add_value(self) -> Segment:
        """For a private variable that is not in memory. No pointer leads to it."""
        return self._add(SegmentKind.PRIVATE, PRIVATE, None, "")

    def __getitem__(self, pointer: Value) -> Origin:
        if pointer not in self._origins:
            (segment,) = self._candidates_of(pointer)
            self._origins[pointer] = Origin((segment,), integer(I64, segment.number), integer(I64, 0))
        return self._origins[pointer]

    def follow_pointers(self) -> None:
        pointers = []
        for instruction in self._instructions:
            self._follow_integer(instruction)
            if isinstance(instruction.type, PointerType) and instruction not in self._own and not _is_load(instruction):
                pointers.append(instruction)
        self._find_candidates(pointers)
        for pointer in pointers:
            self._origins[pointer] = self._derive(pointer)
        for phi in pointers:
            if phi.op is Op.PHI:
                self._complete(phi)
        for instruction in self._instructions if self.traces else ():
            if instruction.op in (Op.STORE, Op.PTRTOINT) and isinstance(instruction.operands[0].type, PointerType):
                self._note(instruction)

    def _follow_integer(self, instruction: Instruction) -> None:
        if instruction.op is Op.PTRTOINT and instruction.type is I64:
            self._addresses[instruction] = instruction
        elif instruction.op in _ADDRESS_ARITHMETIC:
            left, right = (self._addresses.get(operand) for operand in instruction.operands)
            if (left is None) != (right is None) and (address := left or (instruction.op is not Op.SUB and right)):
                self._addresses[instruction] = address

    def _sources(self, pointer: Instruction) -> list[Value] | None:
        if pointer.op is Op.INTTOPTR and (address := self._addresses.get(pointer.operands[0])):
            return [address.operands[0]]
        is_stand_in = pointer.op is Op.FREEZE and _is_load(pointer.operands[0])
        return None if is_stand_in else pointer_sources(pointer)

    def _candidates_of(self, pointer: Value) -> set[Segment]:
        if pointer in self._candidates:
            return self._candidates[pointer]
        return {self._own.get(pointer) or (self._null if isinstance(pointer, Zero) else self.wild)}

    def _find_candidates(self, pointers: list[Instruction]) -> None:
        for pointer in pointers:
            assert isinstance(pointer.type, PointerType)
            space = pointer.type.space
            if self._sources(pointer) is not None:
                self._candidates[pointer] = set()
            elif not pointer.callee_name.startswith(UNSET):
                spaces = (PRIVATE, GLOBAL, LOCAL) if space == GENERIC else (space,)
                self._candidates[pointer] = {self._null, self.wild, *(r for r in self.all if r.space in spaces)}
        changed = True
        while changed:
            changed = False
            for pointer in pointers:
                for source in self._sources(pointer) or ():
                    if not self._candidates[pointer] >= self._candidates_of(source):
                        self._candidates[pointer] |= self._candidates_of(source)
                        changed = True

    def _derive(self, pointer: Instruction) -> Origin:
        build, sources = Builder.after(pointer), self._sources(pointer)
        candidates = tuple(sorted(self._candidates_of(pointer), key=lambda each: each.number))
        only = integer(I64, candidates[0].number) if len(candidates) == 1 else None
        if pointer.op is Op.PHI:
            return Origin(candidates, only or build.phi(I64), build.phi(I64))
        if sources is None:
            return self[pointer] if only else self._trace(build, pointer, candidates)
        first, last = self[sources[0]], self[sources[-1]]
        if pointer.op is Op.SELECT:
            segment = only or build.select(pointer.operands[0], first.segment, last.segment)
            return Origin(candidates, segment, build.select(pointer.operands[0], first.offset, last.offset))
        if pointer.op is Op.INTTOPTR:
            distance = build.sub(pointer.operands[0], self._addresses[pointer.operands[0]])
            return Origin(candidates, first.segment, build.add(first.offset, distance))
        return self._index(build, pointer, first) if pointer.op is Op.GEP else first

    def _index(self, build: Builder, gep: Instruction, base: Origin) -> Origin:
        terms, constant = gep_terms(gep)
        step: Value = integer(I64, constant)
        for index, size in terms:
            step = build.add(step, build.mul(build.resize(index, I64, signed=True), size))
        members = tuple(each._replace(within=build.add(each.within, step)) for each in base.members)
        if member := member_array(gep):
            name = _DECORATION.sub("", gep.name).rstrip("0123456789")
            length = gep.element_type.count if ROW in gep.metadata and isinstance(gep.element_type, ArrayType) else 0
            members += (Member(name, build.sub(step, member.offset), member.size, length),)
        return Origin(base.candidates, base.segment, build.add(base.offset, step), members)

    def _complete(self, phi: Instruction) -> None:
        origin = self._origins[phi]
        assert isinstance(origin.offset, Instruction)
        origin.offset.set_incoming([(self[value].offset, block) for value, block in phi.incoming])
        if isinstance(origin.segment, Instruction):
            origin.segment.set_incoming([(self[value].segment, block) for value, block in phi.incoming])

    def _trace(self, build: Builder, pointer: Instruction, candidates: tuple[Segment, ...]) -> Origin:
        assert isinstance(pointer.type, PointerType)
        self.traces, runtime = True, self._runtime
        load = pointer.operands[0] if pointer.op is Op.FREEZE else None
        slot = load.address if isinstance(load, Instruction) else 0
        site = runtime.site(SiteKind.TRACE_POINTER, pointer)
        traced = runtime.call(build, site, slot, pointer, pointer.type.space)
        rest = 64 - TRACED_OFFSET_BITS
        offset = build.binary(Op.ASHR, build.binary(Op.SHL, traced, rest), rest)
        return Origin(candidates, build.binary(Op.LSHR, traced, TRACED_OFFSET_BITS), offset)

    def _note(self, instruction: Instruction) -> None:
        build, pointer = Builder.before(instruction), instruction.operands[0]
        slot = as_number(build, instruction.address) if instruction.op is Op.STORE else 0
        site, origin = self._runtime.site(SiteKind.KEEP_POINTER, instruction), self[pointer]
        self._runtime.call(build, site, slot, pointer, _packed(build, origin.segment, origin.offset))
