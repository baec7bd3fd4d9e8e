"""Splits vectors and structs into their components, so that lanes are free for work-items.

    %c = fadd <2 x float> %a, %b    =>    %c0 = fadd float %a0, %b0
                                          %c1 = fadd float %a1, %b1

Vectors are still loaded and stored whole, and calls keep their types: components are taken out right after such an
instruction, and put together right before it. A vector of up to four bytes moves as one integer.
"""

from functools import reduce

from cruller.analysis.calls import is_elementwise
from cruller.ir.builder import Builder
from cruller.ir.constants import FALSE, TRUE, Constant, Integer, Undefined, members, zero
from cruller.ir.dominators import reverse_postorder
from cruller.ir.ops import ARITHMETIC, Op
from cruller.ir.types import ArrayType, StructType, Type, VectorType, bit_width, int_type, member_count, member_type
from cruller.ir.values import Function, Instruction, Value
from cruller.passes.editing import remove_dead_code
from cruller.passes.elementwise import call_elementwise, combine

Parts = list[Value]  # the innermost components, in order


def is_composite(type: Type) -> bool:
    return isinstance(type, VectorType | StructType | ArrayType)


def member_types(type: Type) -> list[Type]:
    return [member_type(type, index) for index in range(member_count(type))]


def leaf_types(type: Type) -> list[Type]:
    return [leaf for member in member_types(type) for leaf in leaf_types(member)] if is_composite(type) else [type]


def take_apart(build: Builder, value: Value) -> Parts:
    if not is_composite(value.type):
        return [zero(value.type) if isinstance(value, Undefined) else value]
    count = member_count(value.type)
    each = members(value) if isinstance(value, Constant) else [build.extract(value, at) for at in range(count)]
    return [part for member in each for part in take_apart(build, member)]


def put_together(build: Builder, type: Type, parts: Parts) -> Value:
    remaining = iter(parts)

    def compose(type: Type) -> Value:
        return (
            build.compose(type, [compose(each) for each in member_types(type)])
            if is_composite(type)
            else next(remaining)
        )

    return compose(type)


def leaf_span(type: Type, indices: tuple[int, ...]) -> slice:
    """Where a member's components lie among those of the whole."""
    start = 0
    for index in indices:
        start += sum(len(leaf_types(member)) for member in member_types(type)[:index])
        type = member_type(type, index)
    return slice(start, start + len(leaf_types(type)))


def scalarize(function: Function) -> None:
    scalarizer = _Scalarizer()
    for block in reverse_postorder(function.entry):
        for instruction in block.instructions():
            if is_composite(instruction.type) or any(is_composite(each.type) for each in instruction.operands):
                scalarizer.visit(instruction)
    if scalarizer.finish():
        remove_dead_code(function)


class _Scalarizer:
    def __init__(self) -> None:
        self.known: dict[Value, Parts] = {}
        self.phis: list[Instruction] = []
        self.stale: list[Instruction] = []

    def parts(self, build: Builder, value: Value) -> Parts:
        if value in self.known:
            return self.known[value]
        if is_composite(value.type) and not value.is_constant:
            self.known[value] = take_apart(Builder.at_start(build.function.entry), value)
            return self.known[value]
        return take_apart(build, value)

    def visit(self, instruction: Instruction) -> None:
        build, op = Builder.before(instruction), instruction.op
        if op is Op.PHI:
            self.phis.append(instruction)
            result: Parts = [build.phi(type) for type in leaf_types(instruction.type)]
        elif op is Op.LOAD:
            result = self._load(build, instruction, instruction.type, instruction.address)
        elif op is Op.STORE:
            value, address = instruction.operands
            self._store(build, instruction, value.type, self.parts(build, value), address)
            result = []
        elif op in ARITHMETIC or is_elementwise(instruction) or ".vector.reduce." in instruction.callee_name:
            result = self._compute(build, instruction, [self.parts(build, each) for each in instruction.operands])
        else:
            whole = [put_together(build, each.type, self.parts(build, each)) for each in instruction.operands]
            instruction.set_operands(whole)
            self.known[instruction] = take_apart(Builder.after(instruction), instruction)
            return
        self.stale.append(instruction)
        if is_composite(instruction.type):
            self.known[instruction] = result
        elif result:
            instruction.replace_uses(result[0])

    def finish(self) -> bool:
        for phi in self.phis:
            for value, block in phi.incoming:
                for twin, part in zip(self.known[phi], self.parts(Builder(block), value), strict=True):
                    twin.add_incoming(part, block)  # type: ignore[attr-defined]
        for instruction in self.stale:
            instruction.set_operands(())
            instruction.detach()
        return bool(self.stale)

    def _load(self, build: Builder, load: Instruction, type: Type, address: Value) -> Parts:
        if isinstance(type, StructType | ArrayType):
            each = enumerate(member_types(type))
            return [p for at, member in each for p in self._load(build, load, member, build.gep(type, address, 0, at))]
        moved = _moved_type(type)
        twin = build.insert(load.copy([address], moved))
        twin.alignment = load.alignment if type is load.type else min(load.alignment, _least_alignment(load.type))
        return reinterpret(build, take_apart(build, twin), type)

    def _store(self, build: Builder, store: Instruction, type: Type, parts: Parts, address: Value) -> None:
        if isinstance(type, StructType | ArrayType):
            for at, member in enumerate(member_types(type)):
                self._store(build, store, member, parts[leaf_span(type, (at,))], build.gep(type, address, 0, at))
            return
        moved, whole = _moved_type(type), store.accessed_type
        twin = build.insert(store.copy([put_together(build, moved, reinterpret(build, parts, moved)), address]))
        twin.alignment = store.alignment if type is whole else min(store.alignment, _least_alignment(whole))

    def _compute(self, build: Builder, instruction: Instruction, operands: list[Parts]) -> Parts:
        op, first, types = instruction.op, operands[0], leaf_types(instruction.type)
        if op is Op.BITCAST:
            return reinterpret(build, first, instruction.type)
        if op is Op.SHUFFLEVECTOR:
            return [(first + operands[1])[lane.value] for lane in operands[2]]  # type: ignore[attr-defined]
        if op is Op.EXTRACTVALUE:
            return first[leaf_span(instruction.operands[0].type, instruction.indices)]
        if op is Op.INSERTVALUE:
            span = leaf_span(instruction.type, instruction.indices)
            return first[: span.start] + operands[1] + first[span.stop :]
        if op is Op.EXTRACTELEMENT:
            chosen = first[0]
            for at, part in enumerate(first[1:], 1):
                chosen = build.select(_equals(build, operands[1][0], at), part, chosen)
            return [chosen]
        if op is Op.INSERTELEMENT:
            return [build.select(_equals(build, operands[2][0], at), operands[1][0], p) for at, p in enumerate(first)]
        if ".vector.reduce." in (name := instruction.callee_name):
            every = [part for parts in operands[:-1] for part in parts]
            return [reduce(lambda a, b: combine(build, name.split(".")[3], a, b), every)]
        rows = [[parts[at] if len(parts) > 1 else parts[0] for parts in operands] for at in range(len(types))]
        if op is Op.CALL:
            return [call_elementwise(build, instruction, type, row[:-1]) for type, row in zip(types, rows, strict=True)]
        return [build.insert(instruction.copy(row, type)) for type, row in zip(types, rows, strict=True)]


def _equals(build: Builder, index: Value, number: int) -> Value:
    if isinstance(index, Integer):
        return TRUE if index.value == number else FALSE
    return build.compare("eq", index, number)


def _moved_type(type: Type) -> Type:
    bits = type.lanes * bit_width(type)
    return int_type(bits) if isinstance(type, VectorType) and (bits in (16, 32) or bit_width(type) < 8) else type


def _least_alignment(type: Type) -> int:
    """What holds for every member, if the whole is aligned as it should be."""
    if isinstance(type, StructType) and type.packed:
        return 1
    is_aggregate = isinstance(type, StructType | ArrayType)
    return min(map(_least_alignment, member_types(type)), default=1) if is_aggregate else type.alignment


def reinterpret(build: Builder, parts: Parts, type: Type) -> Parts:
    """The components of `type` that have the same bits, lowest first."""
    have, want = bit_width(parts[0].type), bit_width(type)
    if have == want:
        return [build.bitcast(part, type.scalar) for part in parts]
    words, word, result = [build.bitcast(part, int_type(have)) for part in parts], int_type(want), []
    for start in range(0, want * type.lanes, want):
        pieces = []
        for at in range(start // have, (start + want - 1) // have + 1):
            piece = build.resize(build.binary(Op.LSHR, words[at], max(start - at * have, 0)), word)
            pieces.append(build.binary(Op.SHL, piece, max(at * have - start, 0)))
        result.append(build.bitcast(reduce(build.or_, pieces), type.scalar))
    return result
