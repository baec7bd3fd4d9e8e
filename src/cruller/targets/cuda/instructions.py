"""Spells Cruller's intrinsics, and the operations that a GPU does its own way, as NVPTX's.

call @cruller.barrier                     =>    bar.sync
fdiv float %x, %y, !fpmath                =>    div.full, whose 2 ulp are within OpenCL's 2.5
"""

import re

from cruller.ir import intrinsics
from cruller.ir.builder import Builder
from cruller.ir.constants import Constant, integer
from cruller.ir.ops import Op
from cruller.ir.types import (
    GLOBAL,
    I1,
    I32,
    LOCAL,
    POINTER,
    PRIVATE,
    VOID,
    function_type,
)
from cruller.ir.values import Function, Module, Value
from cruller.kernel.inputs import LaunchField, argument_for
from cruller.passes.editing import calls_of
from cruller.passes.lower.make_safe import unset_fills
from cruller.targets.gpu import approximations

_ESTIMATES = {intrinsics.RSQRT_ESTIMATE: "rsqrt.approx.f", intrinsics.RECIPROCAL_ESTIMATE: "rcp.approx.ftz.f"}
_WIDENED_OUTPUT = re.compile(r"(?<=[hlfd])r")
_APPROXIMATION = re.compile(r"llvm\.nvvm\.\w+\.(approx|full)")


def _nvvm(build: Builder, name: str, *arguments: Value) -> Value:
    """An intrinsic that gives the type of its first argument."""
    return build.call_named(f"llvm.nvvm.{name}", arguments[0].type, *arguments)


def use_approximations(module: Module, relaxed_math: bool) -> None:
    division = "div.approx.f" if relaxed_math else "div.full"
    approximations.use_approximations(
        module, lambda build, x, y: _nvvm(build, division, x, y), lambda build, x: _nvvm(build, "sqrt.approx.f", x)
    )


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
    for fill in unset_fills(module):
        call = Builder.before(fill).emit(Op.CALL, VOID, fill.operands[0], Constant(POINTER, 'asm "", "l"'))
        call.element_type = function_type(VOID, [POINTER])
        call.attributes, call.argument_attributes = ("nounwind", "memory(argmem: write)"), (("captures(none)",),)


def hide_constants_from_approximations(item: Function) -> None:
    for call in item.instructions(Op.CALL):
        if _APPROXIMATION.match(call.callee_name):
            approximations.hide_constant(call, lambda: argument_for(item, LaunchField.WORK_DIM))


def lower_barriers(module: Module) -> None:
    for call in calls_of(module, intrinsics.BARRIER):
        Builder.before(call).call_named("llvm.nvvm.barrier.cta.sync.aligned.all", VOID, integer(I32, 0))
        call.erase()
