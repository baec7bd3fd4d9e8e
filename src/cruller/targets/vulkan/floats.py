"""Gives floating-point operations the accuracy that Vulkan's instructions do not promise, by the routines of exact.cl.

%q = fdiv float %x, %y    =>    call @library.exact_fdiv_f32
%s = fadd half %a, %b     =>    the sum of floats, rounded to a half: that is the same for +, -, *, / and sqrt
"""

from cruller.analysis.calls import intrinsic_name, is_elementwise
from cruller.builtins.library import RUNTIME, load, source
from cruller.ir.builder import Builder, type_suffix
from cruller.ir.ops import FLOAT_BINARY, Op
from cruller.ir.types import DOUBLE, FLOAT, HALF, I16, Type
from cruller.ir.values import Instruction, Value
from cruller.passes.elementwise import call_elementwise
from cruller.passes.forms import Form
from cruller.passes.lower.scalarize import scalarize
from cruller.passes.runner import as_pass
from cruller.targets.gpu.retrying import update_by_retrying
from cruller.targets.vulkan.state import VulkanKernel

_BY_BITS = ("fabs", "copysign", "is.fpclass")
_NATIVE_UPDATES = ("add", "sub", "and", "or", "xor", "xchg", "min", "max", "umin", "umax")
_CONVERSIONS = (Op.FPEXT, Op.FPTRUNC, Op.FPTOSI, Op.FPTOUI, Op.SITOFP, Op.UITOFP)


@as_pass(requires=Form.INPUTS, breaks=Form.INLINED)
def make_floats_exact(kernel: VulkanKernel) -> None:
    item = kernel.function
    scalarize(item)
    for update in item.instructions(Op.ATOMICRMW):
        if update.predicate not in _NATIVE_UPDATES:
            update.replace_with(update_by_retrying(Builder.before(update), update))
    for instruction in item.instructions(*FLOAT_BINARY, *_CONVERSIONS, Op.CALL):
        is_arithmetic = instruction.op is not Op.CALL or is_elementwise(instruction)
        has_half = any(each.type is HALF for each in (instruction, *instruction.operands))
        if is_arithmetic and has_half and intrinsic_name(instruction) not in _BY_BITS:
            instruction.replace_with(_through_floats(Builder.before(instruction), instruction))
    for instruction in item.instructions(Op.FDIV, Op.FPEXT, Op.CALL):
        if routine := _routine(kernel, instruction):
            operands = instruction.arguments if instruction.op is Op.CALL else instruction.operands
            instruction.replace_with(_call(Builder.before(instruction), routine, instruction.type, *operands))


def _routine(kernel: VulkanKernel, instruction: Instruction) -> str:
    name = intrinsic_name(instruction) or instruction.op
    if name == Op.FPEXT:  # without doubles, that is an argument of printf
        return "" if kernel.has("double") else "library.double_of_float"
    if name == "fma" and instruction.type is DOUBLE and not kernel.traits.has_fma:
        return "fma"
    is_inexact = name in (Op.FDIV, "sqrt") or (name == "fma" and not kernel.traits.has_fma)
    return f"library.exact_{name}_{type_suffix(instruction.type)}" if is_inexact else ""


def _call(build: Builder, name: str, result: Type, *arguments: Value) -> Value:
    return build.bitcast(build.call(load(build.module, source(RUNTIME), name), *arguments), result)


def _through_floats(build: Builder, instruction: Instruction) -> Value:
    op = instruction.op
    operands = [
        _call(build, "library.float_of_half", FLOAT, build.bitcast(each, I16)) if each.type is HALF else each
        for each in instruction.operands
    ]
    type = FLOAT if instruction.type is HALF else instruction.type
    if op is Op.FPTRUNC:
        result = operands[0]
    elif op is Op.CALL:
        result = call_elementwise(build, instruction, type, operands[:-1])
    else:
        result = build.cast(op, operands[0], type) if op in _CONVERSIONS else build.emit(op, type, *operands)
    return _call(build, f"library.half_of_{result.type}", HALF, result) if instruction.type is HALF else result
