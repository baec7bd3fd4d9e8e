"""Gives a GPU's fast instructions the divisions and roots that OpenCL allows to be inexact."""

from collections.abc import Callable

from cruller.ir.builder import Builder
from cruller.ir.constants import Aggregate, Real, members
from cruller.ir.ops import Op
from cruller.ir.types import FLOAT, bit_width, int_type
from cruller.ir.values import Instruction, Module, Value

Approximation = Callable[..., Value]  # takes a builder and scalar operands


def use_approximations(module: Module, divide: Approximation, root: Approximation) -> None:
    """For the user's own code, before builtins are linked: clang marks each operation that may be inexact."""
    for instruction in module.instructions(Op.FDIV, Op.CALL):
        if "fpmath" not in instruction.metadata or instruction.type.scalar is not FLOAT:
            continue
        if instruction.op is Op.FDIV and (inverse := _inverse(instruction.operands[1])):
            instruction.replace_with(Builder.before(instruction).mul(instruction.operands[0], inverse))
        elif instruction.op is Op.FDIV:
            replace_by_lanes(instruction, divide, instruction.operands)
        elif instruction.callee_name.startswith("_Z4sqrt") and not instruction.operands[-1].blocks:  # type: ignore[attr-defined]
            replace_by_lanes(instruction, root, instruction.arguments)


def _inverse(divisor: Value) -> float | None:
    """Of a literal, where that is a normal number: the product is then within 1.5 ulp of the quotient."""
    first, *others = members(divisor) if isinstance(divisor, Aggregate) else [divisor]
    if isinstance(first, Real) and all(isinstance(each, Real) and each.value == first.value for each in others):
        return 1 / first.value if 2**-126 <= abs(first.value) <= 2**126 else None
    return None


def replace_by_lanes(instruction: Instruction, emit: Approximation, operands: list[Value]) -> None:
    build, type = Builder.before(instruction), instruction.type
    if type is type.scalar:
        instruction.replace_with(emit(build, *operands))
    else:
        lanes = [emit(build, *(build.extract(each, lane) for each in operands)) for lane in range(type.lanes)]
        instruction.replace_with(build.compose(type, lanes))


def hide_constant(call: Instruction, work_dim: Callable[[], Value]) -> None:
    """The driver's compiler would work it out exactly, so a variant that fixes an argument would give other bits."""
    if isinstance(last := call.arguments[-1], Real):
        build, bits = Builder.before(call), int_type(bit_width(last.type))
        zero = build.resize(build.binary(Op.LSHR, work_dim(), 2), bits)
        call.set_operand(len(call.arguments) - 1, build.bitcast(build.or_(build.bitcast(last, bits), zero), last.type))
