"""Spells Cruller's intrinsics, and the operations that a GPU does its own way, as NVPTX's.

call @cruller.barrier                     =>    bar.sync
fdiv float %x, %y, !fpmath                =>    div.full, whose 2 ulp are within OpenCL's 2.5
"""

import re

from cruller.ir import intrinsics
from cruller.ir.builder import Builder
from cruller.ir.constants import Aggregate, Constant, Real, integer, members
from cruller.ir.ops import Op
from cruller.ir.types import (
    FLOAT,
    GLOBAL,
    I1,
    I32,
    LOCAL,
    POINTER,
    PRIVATE,
    VOID,
    bit_width,
    function_type,
    int_type,
)
from cruller.ir.values import Function, Instruction, Module, Value
from cruller.kernel.inputs import LaunchField, argument_for
from cruller.passes.editing import calls_of
from cruller.passes.lower.make_safe import UNSET

_ESTIMATES = {intrinsics.RSQRT_ESTIMATE: "rsqrt.approx.f", intrinsics.RECIPROCAL_ESTIMATE: "rcp.approx.ftz.f"}
_WIDENED_OUTPUT = re.compile(r"(?<=[hlfd])r")
_APPROXIMATION = re.compile(r"llvm\.nvvm\.\w+\.(approx|full)")


def _nvvm(build: Builder, name: str, *arguments: Value) -> Value:
    """An intrinsic that gives the type of its first argument."""
    return build.call_named(f"llvm.nvvm.{name}", arguments[0].type, *arguments)


def use_approximations(module: Module, relaxed_math: bool) -> None:
    """For the user's own code, before builtins are linked: clang marks each operation that may be inexact."""
    for function in module.functions:
        for instruction in function.instructions(Op.FDIV, Op.CALL):
            if "fpmath" not in instruction.metadata or instruction.type.scalar is not FLOAT:
                continue
            if instruction.op is Op.FDIV and (inverse := _inverse(instruction.operands[1])):
                instruction.replace_with(Builder.before(instruction).mul(instruction.operands[0], inverse))
            elif instruction.op is Op.FDIV:
                _replace_by_lanes(instruction, "div.approx.f" if relaxed_math else "div.full", instruction.operands)
            elif instruction.callee_name.startswith("_Z4sqrt") and not instruction.operands[-1].blocks:  # type: ignore[attr-defined]
                _replace_by_lanes(instruction, "sqrt.approx.f", instruction.arguments)


def _inverse(divisor: Value) -> float | None:
    """Of a literal, where that is a normal number: the product is then within 1.5 ulp of the quotient."""
    first, *others = members(divisor) if isinstance(divisor, Aggregate) else [divisor]
    if isinstance(first, Real) and all(isinstance(each, Real) and each.value == first.value for each in others):
        return 1 / first.value if 2**-126 <= abs(first.value) <= 2**126 else None
    return None


def _replace_by_lanes(instruction: Instruction, name: str, operands: list[Value]) -> None:
    build, type = Builder.before(instruction), instruction.type
    if type is FLOAT:
        instruction.replace_with(_nvvm(build, name, *operands))
    else:
        lanes = [_nvvm(build, name, *(build.extract(each, lane) for each in operands)) for lane in range(type.lanes)]
        instruction.replace_with(build.compose(type, lanes))


def restore_output_constraints(module: Module) -> None:
    """See frontend/ptx_outputs.py."""
    for call in module.instructions(Op.CALL):
        if isinstance(callee := call.operands[-1], Constant) and callee.text.startswith("asm "):
            head, constraints = callee.text.rsplit(', "', 1)
            call.set_operand(-1, Constant(callee.type, f'{head}, "{_WIDENED_OUTPUT.sub("", constraints)}'))


def lower_pure_intrinsics(module: Module) -> None:
    """Early, so that LLVM can fold them."""
    for name, instruction in _ESTIMATES.items():
        for call in calls_of(module, name):
            call.replace_with(_nvvm(Builder.before(call), instruction, *call.arguments))
    for call in calls_of(module, intrinsics.ADDRESS_SPACE):
        build, space = Builder.before(call), integer(I32, PRIVATE)
        is_global, is_local = (
            build.call_named(f"llvm.nvvm.isspacep.{name}", I1, *call.arguments) for name in ("global", "shared")
        )
        call.replace_with(build.select(is_local, LOCAL, build.select(is_global, GLOBAL, space)))


def hide_unset_memory(module: Module) -> None:
    """Empty assembly stands in for the fills, so that LLVM's last passes do not take the memory for undefined."""
    for byte in calls_of(module, UNSET):
        for fill in [user for user in byte.users if user.callee_name.startswith("llvm.memset")]:
            call = Builder.before(fill).emit(Op.CALL, VOID, fill.operands[0], Constant(POINTER, 'asm "", "l"'))
            call.element_type = function_type(VOID, [POINTER])
            call.attributes, call.argument_attributes = ("nounwind", "memory(argmem: write)"), (("captures(none)",),)


def hide_constants_from_approximations(item: Function) -> None:
    """NVIDIA's compiler would work them out exactly, and so a variant that fixes an argument would give other bits."""
    for call in item.instructions(Op.CALL):
        if _APPROXIMATION.match(call.callee_name) and isinstance(last := call.arguments[-1], Real):
            build, bits = Builder.before(call), int_type(bit_width(last.type))
            zero = build.resize(build.binary(Op.LSHR, argument_for(item, LaunchField.WORK_DIM), 2), bits)
            call.set_operand(
                len(call.arguments) - 1, build.bitcast(build.or_(build.bitcast(last, bits), zero), last.type)
            )


def lower_barriers(module: Module) -> None:
    for call in calls_of(module, intrinsics.BARRIER):
        Builder.before(call).call_named("llvm.nvvm.barrier.cta.sync.aligned.all", VOID, integer(I32, 0))
        call.erase()
