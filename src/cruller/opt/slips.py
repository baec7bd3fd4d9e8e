"""Uses of the interface that Python accepts, but that would not do what their author meant. See strict.py.

A rule takes the arguments of the call that it judges, and raises an IRError that says what to write instead.
"""

import math
from collections.abc import Callable
from typing import NoReturn

from cruller.ir.builder import Builder, Operand
from cruller.ir.constants import Constant, Integer, Real, real
from cruller.ir.ops import ACCESSES, CALLS, Op
from cruller.ir.types import DOUBLE, FLOAT, HALF, VOID, IntType, Type, bit_width, member_count
from cruller.ir.values import Argument, Function, Instruction, IRError, Value
from cruller.opt.llvm_text import is_opencl

_SHIFTS = (Op.SHL, Op.LSHR, Op.ASHR)


class NoSuchField(IRError, AttributeError):
    """An AttributeError too, so that a `match` pattern with that field merely fails."""


def _shown(value: Value) -> str:
    return f"the argument '{value.name}'" if isinstance(value, Argument) else f"`{value!r}`"


def truth(value: Value) -> None:
    """Blocks, functions, variables and instructions without a result can only be tested against None."""
    if value.type is VOID or not isinstance(value, Instruction | Argument | Constant):
        return
    advice = "test its `.value`" if isinstance(value, Integer | Real) else "write `with build.if_then(condition):`"
    raise IRError(
        f"{_shown(value)} is a value of the program, which Python's if, and, or, not and any() cannot test: {advice}. "
        "Conditions come from compare(), is_zero(), and_(), or_() and not_(). To test for None, write `is not None`"
    )


def equality(value: Value, other: object) -> None:
    if isinstance(other, int | float):
        raise IRError(
            f"{_shown(value)} never equals a Python number: write build.compare('eq', value, {other}) for a test in "
            f"the program, or `isinstance(value, Integer) and value.signed == {other}` to find a constant"
        )


def number_fits(type: Type, number: int | float) -> None:
    scalar = type.scalar
    if isinstance(scalar, IntType):
        if not isinstance(number, int):
            raise IRError(f"{number} cannot be a constant of type {type}: write an int, or constant(DOUBLE, {number})")
        if not -(1 << scalar.bits - 1) <= number < 1 << scalar.bits:
            raise IRError(f"{number} does not fit in {type}: use a wider type, with resize() or constant(I64, number)")
    elif scalar in (HALF, FLOAT, DOUBLE):
        if math.isfinite(number) and not math.isfinite(real(scalar, number).value):
            raise IRError(f"{number} does not fit in {type}: use a wider type, or write math.inf")
    else:
        raise IRError(f"{number} cannot be a constant of type {type}: write zero(type), or cast() an integer")


def _field_of(name: str, kinds: str, *ops: Op) -> Callable[[Instruction], None]:
    def rule(instruction: Instruction) -> None:
        if instruction.op not in ops:
            raise NoSuchField(f"`{instruction}` has no `{name}`, which is for {kinds}: test `op`, or use `operands`")

    return rule


def _changed_constant(constant: Constant, name: str, _: object) -> NoReturn:
    raise IRError(f"a constant's `{name}` cannot change: give set_operand() a new constant(type, number)")


def _replacement(old: Value, new: Value) -> None:
    if old.is_constant:
        raise IRError(f"a constant such as {_shown(old)} does not know its uses: call set_operand() on each of them")
    # The verifier finds every other user that is left with the wrong type, but a store takes any.
    if new.type is not old.type and any(user.op is Op.STORE and user.operands[0] is old for user in old.used_by):
        raise IRError(f"{_shown(old)} is stored as {old.type}, not as {new.type}: cast() or resize() it")


def _member(_: Builder, value: Value, index: Value | int, *__: Value) -> None:
    if isinstance(index, int) and not 0 <= index < member_count(value.type):
        raise IRError(f"{value.type} has no member {index}: write an index from 0 to below {member_count(value.type)}")


def _shift(_: Builder, op: Op, left: Operand, right: Operand, *__: str) -> None:
    if op in _SHIFTS and isinstance(left, Value) and isinstance(right, int) and not 0 <= right < bit_width(left.type):
        raise IRError(f"shifting {left.type} by {right} gives no defined result: resize() it first")


def _loop(_: Builder, start: Operand, stop: Operand, step: Value | int) -> None:
    if any(isinstance(each, int) and each < 0 for each in (start, stop)) or (isinstance(step, int) and step <= 0):
        raise IRError("loop() counts upwards, unsigned: count from 0, and compute other values from the counter")


def _after(_: type, instruction: Instruction) -> None:
    if instruction.op is Op.INVOKE:
        raise IRError(
            f"nothing can follow `{instruction}`, which ends its block: to build where it returns, write "
            "Builder.at_start(split_edge(invoke.block, invoke.block.successors[0]))"
        )


def _variadic_call(build: Builder, callee: Function, *arguments: Operand) -> None:
    for each in () if is_opencl(build.module) else arguments[len(callee.signature.parameters) :]:
        if isinstance(each, Value) and each.type in (HALF, FLOAT):
            raise IRError(f"'{callee.name}' reads a {each.type} as a double: write cast(Op.FPEXT, value, DOUBLE)")


RULES: dict[tuple[type, str], Callable[..., None]] = {
    (Value, "__bool__"): truth,
    (Value, "__eq__"): equality,
    (Value, "replace_uses"): _replacement,
    (Constant, "__setattr__"): _changed_constant,
    (Instruction, "replace_with"): _replacement,
    (Instruction, "address"): _field_of("address", "loads, stores and atomic operations", *ACCESSES),
    (Instruction, "accessed_type"): _field_of("accessed_type", "loads, stores and atomic operations", *ACCESSES),
    (Instruction, "arguments"): _field_of("arguments", "calls", *CALLS),
    (Instruction, "incoming"): _field_of("incoming", "phis", Op.PHI),
    (Instruction, "element_type"): _field_of("element_type", "GEPs and allocas", Op.GEP, Op.ALLOCA),
    (Builder, "after"): _after,
    (Builder, "extract"): _member,
    (Builder, "with_member"): _member,
    (Builder, "binary"): _shift,
    (Builder, "loop"): _loop,
    (Builder, "call"): _variadic_call,
}
