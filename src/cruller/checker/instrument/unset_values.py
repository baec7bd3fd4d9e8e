"""Follows which bits of each value were never set. A value's shadow is an integer of its shape with those bits on.

    %c = add i32 %a, %b    =>    %c.shadow = or i32 %a.shadow, %b.shadow

Only values that an unset variable or a load can reach get a shadow. Copying and computing with unset bits is no fault.
"""

import re
from collections.abc import Iterable, Mapping

from cruller.checker.instrument.flatten import builtin_name
from cruller.checker.instrument.segments import UNSET
from cruller.ir.builder import Builder
from cruller.ir.constants import Aggregate, Integer, Zero, constant, zero
from cruller.ir.ops import ARITHMETIC, DIVISIONS, Op
from cruller.ir.types import (
    I1,
    I32,
    VOID,
    ArrayType,
    IntType,
    StructType,
    Type,
    array_type,
    bit_width,
    int_type,
    member_count,
    member_type,
    struct_type,
)
from cruller.ir.values import Instruction, Value
from cruller.opencl.mangling import Number, mangle

_SHIFTS = (Op.SHL, Op.LSHR, Op.ASHR)
_SAME_ON_SHADOWS = (Op.TRUNC, Op.ZEXT, Op.SEXT, Op.BITCAST)
_UNCHANGED = (Op.FNEG, Op.FREEZE, Op.ADDRSPACECAST)
_FROM_ANOTHER_ITEM = ("_broadcast", "_shuffle", "_rotate")
_COLLECTIVE = re.compile(r"((?:work|sub)_group)_(?:all|any|(reduce|scan_..clusive)_...)")


def shadow_type(type: Type) -> Type:
    if isinstance(type, StructType):
        return struct_type(map(shadow_type, type.fields), type.packed)
    if isinstance(type, ArrayType):
        return array_type(shadow_type(type.element), type.count)
    return type.with_scalar(int_type(bit_width(type)))


def all_unset(type: Type) -> Value:
    if isinstance(type, StructType | ArrayType):
        return Aggregate(type, [all_unset(member_type(type, index)) for index in range(member_count(type))])
    return constant(type, -1)


def is_clear(shadow: Value) -> bool:
    return isinstance(shadow, Zero) or (isinstance(shadow, Integer) and not shadow.value)


def filled(build: Builder, type: Type, word: Value) -> Value:
    """A value of a shadow's type with the word's low bits in each part. All of the word's bytes are equal."""
    if isinstance(type, StructType | ArrayType):
        return build.compose(type, [filled(build, member_type(type, at), word) for at in range(member_count(type))])
    part = build.resize(word, type.scalar, signed=True)
    if bit_width(type) > bit_width(word.type):
        part = build.or_(build.binary(Op.SHL, part, bit_width(word.type)), build.resize(word, type.scalar))
    return build.splat(part, type.lanes) if type is not type.scalar else part


def any_bit(build: Builder, value: Value) -> Value:
    """Whether an integer, or a vector or an aggregate of them, has a bit on."""
    if is_clear(value):
        return zero(I1)
    if isinstance(value.type, StructType | ArrayType):
        return _union(build, (any_bit(build, build.extract(value, i)) for i in range(member_count(value.type))), I1)
    if value.type is not value.type.scalar:
        value = _union(build, (build.extract(value, lane) for lane in range(value.type.lanes)), value.type.scalar)
    return value if value.type is I1 else build.compare("ne", value, 0)


def _union(build: Builder, shadows: Iterable[Value], type: Type) -> Value:
    total: Value = zero(type)
    for shadow in shadows:
        total = shadow if is_clear(total) else total if is_clear(shadow) else build.or_(total, shadow)
    return total


def _smeared(build: Builder, shadow: Value, type: Type) -> Value:
    """All of a component is unset where any of it is. Between vectors of different lengths, all of the vector."""
    if is_clear(shadow):
        return zero(type)
    if type.lanes > 1 and shadow.type.lanes == type.lanes:
        return build.cast(Op.SEXT, build.compare("ne", shadow, 0), type)
    return build.select(any_bit(build, shadow), all_unset(type), zero(type))


class Shadows:
    def __init__(self, loaded: Iterable[Instruction], second_results: Mapping[Instruction, Instruction]) -> None:
        """Each of `loaded` gets a placeholder, whose operand is set when the access is instrumented."""
        self._second_results = second_results
        self.placeholders = {value: Builder.after(value).freeze(zero(shadow_type(value.type))) for value in loaded}
        self._shadows: dict[Value, Value] = dict(self.placeholders.items())

    def __getitem__(self, value: Value) -> Value:
        return self._shadows.get(value) or zero(shadow_type(value.type))

    def inputs(self, instruction: Instruction) -> list[Value]:
        """The values whose shadows make that of a derived one."""
        call = self._second_results.get(instruction)
        return [call] if call else instruction.operands

    def propagate(self, instructions: list[Instruction]) -> None:
        """`instructions` are the user's, with each value before its uses."""
        sources = [each for each in instructions if each.callee_name.startswith(UNSET)]
        self._shadows |= {source: all_unset(shadow_type(source.type)) for source in sources}
        reached = self._reached(set(instructions))
        derived = self.derived = [each for each in instructions if each in reached and each not in self._shadows]
        for instruction in derived:
            self._shadows[instruction] = self._derive(Builder.after(instruction), instruction)
        for phi in derived:
            if phi.op is Op.PHI and isinstance(shadow := self[phi], Instruction):
                shadow.set_incoming([(self[value], block) for value, block in phi.incoming])

    def _reached(self, instructions: set[Instruction]) -> set[Value]:
        reached, pending = set(self._shadows), list(self._shadows)
        loads = {call: load for load, call in self._second_results.items()}
        while pending:
            for user in pending.pop().users:
                passes_on = user.op in ARITHMETIC or user.op in (Op.PHI, Op.CALL)
                if passes_on and user in instructions and user not in reached and user.type is not VOID:
                    found = [user, loads[user]] if user in loads else [user]
                    reached.update(found)
                    pending += found
        return reached

    def _derive(self, build: Builder, instruction: Instruction) -> Value:
        op, operands, type = instruction.op, instruction.operands, shadow_type(instruction.type)
        if op is Op.PHI:
            return build.phi(type)
        if op is Op.LOAD:
            return _smeared(build, self[self._second_results[instruction]], type)
        if op is Op.CALL:
            return self._of_call(build, instruction, type)
        shadows = [self[operand] for operand in operands]
        if op in _UNCHANGED:
            return shadows[0]
        if op in _SAME_ON_SHADOWS:
            return build.cast(op, shadows[0], type)
        if op in (Op.PTRTOINT, Op.INTTOPTR):
            return build.resize(shadows[0], type)
        if op in (Op.AND, Op.OR):
            return _of_mask(build, instruction, *shadows)
        if op in (Op.ADD, Op.SUB, Op.XOR, Op.FADD, Op.FSUB, Op.FMUL, Op.FDIV, Op.FREM):
            return _union(build, shadows, type)
        if op is Op.MUL:  # only the bits below the lowest unset one are known
            either = _union(build, shadows, type)
            return build.or_(either, build.sub(0, either))
        if op in _SHIFTS:
            return _union(build, [build.binary(op, shadows[0], operands[1]), _smeared(build, shadows[1], type)], type)
        if op in (Op.ICMP, Op.FCMP):
            return build.compare("ne", _union(build, shadows, shadows[0].type), 0)
        if op is Op.SELECT:
            chosen = build.select(operands[0], shadows[1], shadows[2])
            if is_clear(shadows[0]):
                return chosen
            is_integer = isinstance(instruction.type.scalar, IntType)  # SPIR-V widens a bool with a select
            differing = build.xor(operands[1], operands[2]) if is_integer else all_unset(type)
            return build.select(shadows[0], _union(build, [differing, *shadows[1:]], type), chosen)
        if op in (Op.EXTRACTVALUE, Op.INSERTVALUE):
            return build.insert(instruction.copy(shadows, type))
        if op in (Op.EXTRACTELEMENT, Op.INSERTELEMENT, Op.SHUFFLEVECTOR):
            moved = build.insert(instruction.copy([*shadows[:-1], operands[-1]], type))
            return _union(build, [_without_poison(build, instruction, moved), _smeared(build, shadows[-1], type)], type)
        assert op in ARITHMETIC or op in DIVISIONS
        return _union(build, (_smeared(build, shadow, type) for shadow in shadows), type)

    def _of_call(self, build: Builder, call: Instruction, type: Type) -> Value:
        name, shadows = builtin_name(call.callee_name), [self[argument] for argument in call.arguments]
        if name.startswith(("cruller.", "read_image")) or name == "printf":
            return zero(type)
        if "_group_" in name and any(word in name for word in _FROM_ANOTHER_ITEM) and call.callee:
            same = build.call(call.callee, build.bitcast(shadows[0], call.type), *call.arguments[1:])
            return build.bitcast(same, type)
        if collective := _COLLECTIVE.fullmatch(name):  # unset where any item that contributes is
            widest = mangle(f"{collective[1]}_{collective[2] or 'reduce'}_max", [Number("uint")])
            return _smeared(build, build.call_named(widest, I32, build.resize(any_bit(build, shadows[0]), I32)), type)
        if name == "cross":
            return _of_cross(build, _union(build, shadows, type))
        if name.endswith("normalize"):
            return _smeared(build, any_bit(build, shadows[0]), type)
        if isinstance(type, StructType):  # a result and its overflow, or the two of `frexp`
            return _smeared(build, _union(build, (any_bit(build, shadow) for shadow in shadows), I1), type)
        if name.startswith("llvm.fmuladd"):
            return _union(build, shadows, type)
        return _union(build, (_smeared(build, shadow, type) for shadow in shadows), type)


def _of_cross(build: Builder, either: Value) -> Value:
    """Each of the first three components comes of the other two, and a fourth is 0."""
    result: Value = zero(either.type)
    for lane in range(3):
        others = build.or_(*(build.extract(either, (lane + step) % 3) for step in (1, 2)))
        result = build.with_member(result, lane, others)
    return _smeared(build, result, either.type)


def _of_mask(build: Builder, instruction: Instruction, left: Value, right: Value) -> Value:
    """A bit that is surely 0 decides an `and`, and one that is surely 1 an `or`."""
    open_bits = [each if instruction.op is Op.AND else build.not_(each) for each in instruction.operands]
    parts = [(left, right), (left, open_bits[1]), (open_bits[0], right)]
    return _union(build, (build.and_(a, b) for a, b in parts if not is_clear(a) and not is_clear(b)), left.type)


def _without_poison(build: Builder, original: Instruction, shadow: Instruction) -> Value:
    """The components that a shuffle leaves open, such as the fourth of a `float3` that is stored, count as set."""
    lanes = original.operands[-1]
    if original.op is not Op.SHUFFLEVECTOR or not isinstance(lanes, Aggregate):
        return shadow
    kept = [constant(shadow.type.scalar, -isinstance(lane, Integer)) for lane in lanes.operands]
    return build.and_(build.freeze(shadow), Aggregate(shadow.type, kept)) if any(map(is_clear, kept)) else shadow
