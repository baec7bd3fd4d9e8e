"""Builds instructions. Where an operand is a Python number, it takes the type of its partner."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from cruller.ir.constants import Aggregate, Constant, Integer, constant, integer, poison, splat, zero
from cruller.ir.metadata import Metadata
from cruller.ir.ops import Op
from cruller.ir.runs import settle_split
from cruller.ir.types import (
    I1,
    I8,
    I32,
    I64,
    POINTER,
    VOID,
    FloatType,
    PointerType,
    Type,
    VectorType,
    bit_width,
    member_type,
    struct_type,
    vector_type,
)
from cruller.ir.values import Block, Function, Instruction, IRError, Module, Value

Operand = Value | int | float

_LEADING = (Op.PHI, Op.LANDINGPAD)  # nothing else may come before these in a block
_FOLDS: dict[Op, Callable[[int, int], int]] = {
    Op.ADD: operator.add,
    Op.SUB: operator.sub,
    Op.MUL: operator.mul,
    Op.AND: operator.and_,
    Op.OR: operator.or_,
    Op.XOR: operator.xor,
}
_RIGHT_IDENTITY = {Op.MUL: 1, Op.UDIV: 1, Op.AND: -1} | dict.fromkeys(
    (Op.ADD, Op.SUB, Op.OR, Op.XOR, Op.SHL, Op.LSHR, Op.ASHR), 0
)


def type_suffix(type: Type) -> str:
    """How LLVM names a type in an overloaded intrinsic: `v4f32`, `i64`, `p1`."""
    if isinstance(type, VectorType):
        return f"v{type.count}{type_suffix(type.element)}"
    if isinstance(type, PointerType):
        return f"p{type.space}"
    return f"f{type.bits}" if isinstance(type, FloatType) else type.text


def split_block(instruction: Instruction, name: str = "") -> Block:
    """Moves an instruction and all that follows it to a new block, which the old one then branches to."""
    if instruction.op is Op.PHI:
        raise IRError("cannot split a block at a phi: split at the first instruction after its phis")
    if instruction.op is Op.LANDINGPAD:
        raise IRError("cannot split a block at its landing pad: split at the instruction after it")
    head = instruction.block
    tail = head.function.add_block(name)
    tail.first, tail.last, head.last = instruction, head.last, instruction.previous
    if instruction.previous:
        instruction.previous.next = None
    else:
        head.first = None
    instruction.previous = None
    settle_split(head, tail)
    for successor in dict.fromkeys(tail.successors):
        successor.rename_predecessor(head, tail)
    Builder(head, location=instruction.location).branch(tail)
    return tail


class Builder:
    """Inserts before `anchor`, or at the end of `block`. New instructions get the source `location`."""

    def __init__(self, block: Block, anchor: Instruction | None = None, location: Metadata | None = None) -> None:
        self._block, self.anchor, self.location = block, anchor, location

    @classmethod
    def before(cls, instruction: Instruction) -> Builder:
        return cls(instruction.block, instruction, instruction.location)

    @classmethod
    def after(cls, instruction: Instruction) -> Builder:
        """After a phi means after all the phis of its block, and after its landing pad."""
        following = instruction.next
        while following and following.op in _LEADING:
            following = following.next
        return cls(instruction.block, following, instruction.location)

    @classmethod
    def at_start(cls, block: Block) -> Builder:
        """After the block's phis and its landing pad."""
        first = block.first
        if first and first.op in _LEADING:
            return cls.after((block.phis or [first])[-1])
        return cls(block, first, first.location if first else None)

    @property
    def block(self) -> Block:
        return self.anchor.block if self.anchor else self._block

    @property
    def function(self) -> Function:
        return self.block.function

    @property
    def module(self) -> Module:
        return self.block.function.module

    def move_to(self, block: Block) -> None:
        """Goes on at the end of a block."""
        self._block, self.anchor = block, None

    def insert(self, instruction: Instruction) -> Instruction:
        if self.location:
            instruction.location = self.location
        anchor = self.anchor
        return (anchor.block if anchor else self._block).insert(instruction, anchor)

    def emit(self, op: Op, type: Type, *operands: Value) -> Instruction:
        return self.insert(Instruction(op, type, operands))

    @staticmethod
    def _number(type: Type, number: int | float) -> Value:
        return zero(type) if number == 0 and isinstance(type, PointerType) else constant(type, number)

    def _operand(self, type: Type, operand: Operand) -> Value:
        return operand if isinstance(operand, Value) else self._number(type, operand)

    def _pair(self, left: Operand, right: Operand) -> tuple[Value, Value]:
        if isinstance(left, Value):
            return left, right if isinstance(right, Value) else self._number(left.type, right)
        if isinstance(right, Value):
            return self._number(right.type, left), right
        raise IRError(f"the type of {left} and {right} is unknown: make one of them with constant(type, number)")

    # Arithmetic

    def binary(self, op: Op, left: Operand, right: Operand, *flags: str) -> Value:
        """Folds integer constants and identities, so the result need not be a new instruction."""
        a, b = self._pair(left, right)
        if isinstance(a, Integer) and op in _FOLDS and a.type is b.type:
            if isinstance(b, Integer):
                return integer(a.type, _FOLDS[op](a.value, b.value))
            if op is not Op.SUB:
                a, b = b, a
        if isinstance(b, Integer) and a.type is b.type:
            if op in _RIGHT_IDENTITY and b is integer(b.type, _RIGHT_IDENTITY[op]):
                return a
            if b.value == 0 and op in (Op.MUL, Op.AND):
                return b
        instruction = self.emit(op, a.type, a, b)
        if flags:
            instruction.flags = flags
        return instruction

    def _numeric(self, for_integers: Op, for_floats: Op, left: Operand, right: Operand, flags: Sequence[str]) -> Value:
        a, b = self._pair(left, right)
        return self.binary(for_floats if isinstance(a.type.scalar, FloatType) else for_integers, a, b, *flags)

    def add(self, left: Operand, right: Operand, *flags: str) -> Value:
        return self._numeric(Op.ADD, Op.FADD, left, right, flags)

    def sub(self, left: Operand, right: Operand, *flags: str) -> Value:
        return self._numeric(Op.SUB, Op.FSUB, left, right, flags)

    def mul(self, left: Operand, right: Operand, *flags: str) -> Value:
        return self._numeric(Op.MUL, Op.FMUL, left, right, flags)

    def and_(self, left: Operand, right: Operand) -> Value:
        return self.binary(Op.AND, left, right)

    def or_(self, left: Operand, right: Operand) -> Value:
        return self.binary(Op.OR, left, right)

    def xor(self, left: Operand, right: Operand) -> Value:
        return self.binary(Op.XOR, left, right)

    def not_(self, value: Value) -> Value:
        return self.binary(Op.XOR, value, -1)

    def compare(self, predicate: str, left: Operand, right: Operand) -> Value:
        """`icmp` or `fcmp`, by the operands' type."""
        a, b = self._pair(left, right)
        comparison = self.emit(
            Op.FCMP if isinstance(a.type.scalar, FloatType) else Op.ICMP, a.type.with_scalar(I1), a, b
        )
        comparison.predicate = predicate
        return comparison

    def is_zero(self, value: Value) -> Value:
        """Also tests a pointer for null."""
        return self.compare("oeq" if isinstance(value.type.scalar, FloatType) else "eq", value, zero(value.type))

    def select(self, condition: Value, if_true: Operand, if_false: Operand) -> Value:
        a, b = self._pair(if_true, if_false)
        if isinstance(condition, Integer):
            return a if condition.value else b
        return a if a is b else self.emit(Op.SELECT, a.type, condition, a, b)

    def freeze(self, value: Value) -> Instruction:
        return self.emit(Op.FREEZE, value.type, value)

    def cast(self, op: Op, value: Value, type: Type, *flags: str) -> Value:
        if value.type is type:
            return value
        if isinstance(value, Integer) and op in (Op.TRUNC, Op.ZEXT, Op.SEXT):
            return integer(type, value.signed if op is Op.SEXT else value.value)
        instruction = self.emit(op, type, value)
        if flags:
            instruction.flags = flags
        return instruction

    def resize(self, value: Value, type: Type, signed: bool = False) -> Value:
        """Truncates or extends an integer."""
        narrows = bit_width(type) < bit_width(value.type)
        return self.cast(Op.TRUNC if narrows else Op.SEXT if signed else Op.ZEXT, value, type)

    def bitcast(self, value: Value, type: Type) -> Value:
        return self.cast(Op.BITCAST, value, type)

    # Vectors and aggregates

    def extract(self, value: Value, index: Value | int) -> Value:
        """An element of a vector, or a member of an array or struct."""
        if isinstance(value, Aggregate) and isinstance(index, int):
            return value.operands[index]
        if isinstance(index, Value) or isinstance(value.type, VectorType):
            return self.emit(Op.EXTRACTELEMENT, value.type.scalar, value, self._index(index))
        instruction = self.emit(Op.EXTRACTVALUE, member_type(value.type, index), value)
        instruction.indices = (index,)
        return instruction

    def with_member(self, value: Value, index: Value | int, member: Value) -> Value:
        """A vector, array or struct with one member replaced."""
        if isinstance(index, Value) or isinstance(value.type, VectorType):
            return self.emit(Op.INSERTELEMENT, value.type, value, member, self._index(index))
        instruction = self.emit(Op.INSERTVALUE, value.type, value, member)
        instruction.indices = (index,)
        return instruction

    def compose(self, type: Type, members: Sequence[Value]) -> Value:
        if all(member.is_constant for member in members):
            return Aggregate(type, members)
        value: Value = poison(type)
        for index, member in enumerate(members):
            value = self.with_member(value, index, member)
        return value

    def shuffle(self, first: Value, second: Value | None, indices: Sequence[int | None]) -> Value:
        """None stands for a lane, or a second vector, whose contents do not matter."""
        lanes = Aggregate(
            vector_type(I32, len(indices)), [poison(I32) if i is None else integer(I32, i) for i in indices]
        )
        type = vector_type(first.type.scalar, len(indices))
        return self.emit(Op.SHUFFLEVECTOR, type, first, second or poison(first.type), lanes)

    def splat(self, value: Value, count: int) -> Value:
        type = vector_type(value.type, count)
        if isinstance(value, Constant):
            return splat(type, value)
        first = self.with_member(poison(type), 0, value)
        return self.emit(Op.SHUFFLEVECTOR, type, first, poison(type), zero(vector_type(I32, count)))

    def _index(self, index: Value | int, type: Type = I32) -> Value:
        return self._number(type, index) if isinstance(index, int) else index

    # Memory

    def alloca(self, type: Type, alignment: int = 0) -> Instruction:
        """A stack slot, made at the function's entry."""
        entry = self.function.entry
        slot = entry.insert(Instruction(Op.ALLOCA, POINTER), entry.first)
        slot.element_type, slot.alignment = type, alignment or type.alignment
        return slot

    def gep(self, element_type: Type, base: Value, *indices: Value | int) -> Value:
        operands = [self._index(index, I64 if at == 0 else I32) for at, index in enumerate(indices)]
        shape = next((value.type for value in (base, *operands) if isinstance(value.type, VectorType)), base.type)
        address = self.emit(Op.GEP, shape.with_scalar(base.type.scalar), base, *operands)
        address.element_type = element_type
        return address

    def offset(self, base: Value, byte_count: Value | int) -> Value:
        is_zero = byte_count == 0 or (isinstance(byte_count, Integer) and byte_count.value == 0)
        return base if is_zero else self.gep(I8, base, byte_count)

    def load(self, type: Type, address: Value, alignment: int = 0) -> Instruction:
        load = self.emit(Op.LOAD, type, address)
        load.alignment = alignment or type.alignment
        return load

    def store(self, value: Value, address: Value, alignment: int = 0) -> Instruction:
        store = self.emit(Op.STORE, VOID, value, address)
        store.alignment = alignment or value.type.alignment
        return store

    def atomic(self, operation: str, address: Value, value: Value, ordering: str = "monotonic") -> Instruction:
        """Applies "add", "xchg", "umax" and so on to memory, and gives the old value."""
        update = self.emit(Op.ATOMICRMW, value.type, address, value)
        update.predicate, update.ordering, update.alignment = operation, ordering, value.type.size
        return update

    def compare_exchange(
        self, address: Value, expected: Value, new: Value, ordering: str = "monotonic monotonic"
    ) -> Instruction:
        """Gives a struct: the old value, and whether it was replaced."""
        exchange = self.emit(Op.CMPXCHG, struct_type([new.type, I1]), address, expected, new)
        exchange.ordering, exchange.alignment = ordering, new.type.size
        return exchange

    # Calls

    def call(self, callee: Function, *arguments: Operand) -> Instruction:
        signature = callee.signature
        if len(arguments) < len(signature.parameters) or (
            arguments[len(signature.parameters) :] and not signature.variadic
        ):
            raise IRError(f"'{callee.name}' takes {len(signature.parameters)} arguments, not {len(arguments)}")
        types = [*signature.parameters, *[I32] * len(arguments)]
        values = [self._operand(type, argument) for argument, type in zip(arguments, types, strict=False)]
        call = self.emit(Op.CALL, signature.result, *values, callee)
        call.element_type, call.convention = signature, callee.convention
        if any(argument.by_value for argument in callee.arguments):
            call.argument_attributes = tuple((f"byval({a.by_value})",) if a.by_value else () for a in callee.arguments)
        return call

    def call_named(self, name: str, result: Type, *arguments: Value) -> Instruction:
        """Calls a function, declaring it from the arguments' types if need be."""
        return self.call(self.module.declare(name, result, [argument.type for argument in arguments]), *arguments)

    def intrinsic(self, name: str, first: Value, *others: Operand) -> Value:
        """Calls an LLVM intrinsic that gives the type of its first operand, such as `smax`, `fma` or `ctlz`."""
        values = [self._operand(first.type, other) for other in others]
        return self.call_named(f"llvm.{name}.{type_suffix(first.type)}", first.type, first, *values)

    # Control flow

    def phi(self, type: Type, *incoming: tuple[Value, Block]) -> Instruction:
        """Goes to the start of the block, wherever the builder stands in it."""
        phi = Instruction(Op.PHI, type, [value for value, _ in incoming])
        phi.incoming_blocks = tuple(block for _, block in incoming)
        return self.block.insert(phi, self.block.first)

    def branch(self, target: Block) -> Instruction:
        return self.emit(Op.BR, VOID, target)

    def branch_if(self, condition: Value, if_true: Block, if_false: Block) -> Instruction:
        return self.emit(Op.BR, VOID, condition, if_true, if_false)

    def switch(self, value: Value, default: Block, cases: Sequence[tuple[int, Block]]) -> Instruction:
        pairs = [part for number, block in cases for part in (integer(value.type, number), block)]
        return self.emit(Op.SWITCH, VOID, value, default, *pairs)

    def ret(self, value: Operand | None = None) -> Instruction:
        """A Python number takes the function's return type."""
        if value is None:
            return self.emit(Op.RET, VOID)
        result = self.function.signature.result
        if result is VOID and not isinstance(value, Value):
            raise IRError(f"'{self.function.name}' returns void: write ret() where `function.signature.result is VOID`")
        return self.emit(Op.RET, VOID, self._operand(result, value))

    def unreachable(self) -> Instruction:
        return self.emit(Op.UNREACHABLE, VOID)

    def _open_gap(self) -> tuple[Block, Instruction | None]:
        """Leaves the builder at the end of an unfinished block, and gives the place to go on at."""
        head, anchor = self.block, self.anchor
        if anchor is None:
            return self.function.add_block(), None
        rest = split_block(anchor)
        head.terminator.erase()
        self.move_to(head)
        return rest, anchor

    @contextmanager
    def if_then(self, condition: Value) -> Iterator[Block]:
        """What is built inside runs only if the condition holds. Gives the block that made the test, for phis."""
        rest, anchor = self._open_gap()
        head, then = self.block, self.function.add_block()
        self.branch_if(condition, then, rest)
        self.move_to(then)
        yield head
        last = self.block.last
        if last is None or last.op not in (Op.RET, Op.UNREACHABLE, Op.BR, Op.SWITCH):
            self.branch(rest)
        self._block, self.anchor = rest, anchor

    @contextmanager
    def loop(self, start: Operand, stop: Operand, step: Value | int = 1) -> Iterator[Instruction]:
        """What is built inside runs for each counter from `start` while it is below `stop`, unsigned."""
        first, end = self._pair(start, stop)
        rest, anchor = self._open_gap()
        entry, header, body = self.block, self.function.add_block(), self.function.add_block()
        self.branch(header)
        self.move_to(header)
        counter = self.phi(first.type, (first, entry))
        self.branch_if(self.compare("ult", counter, end), body, rest)
        self.move_to(body)
        yield counter
        counter.add_incoming(self.add(counter, step, "nuw"), self.block)
        self.branch(header)
        self._block, self.anchor = rest, anchor
