"""Keeps integer work on a float's bits exact, though Vulkan's float instructions may flush a number or change a NaN.

LLVM turns such work into `fabs`, `fneg` and comparisons. It is told not to make comparisons, and the others are turned
back wherever their bits may be looked at. As an operand of arithmetic they cost nothing, so there they stay.
"""

from cruller.analysis.calls import intrinsic_name
from cruller.ir.builder import Builder
from cruller.ir.ops import FLOAT_BINARY, Op
from cruller.ir.types import HALF, bit_width, int_type
from cruller.ir.values import Function, Instruction, Module

_ARITHMETIC = (*FLOAT_BINARY, Op.FCMP, Op.FPEXT, Op.FPTRUNC, Op.FPTOSI, Op.FPTOUI)
_CARRIERS = (Op.PHI, Op.SELECT)


def allow_for_flushing(module: Module) -> None:
    for function in module.functions:
        others = [word for word in function.attributes if not word.startswith('"denormal-fp-math')]
        function.attributes = [*others, '"denormal-fp-math"="dynamic,dynamic"']


def make_signs_exact(function: Function) -> None:
    """Its values must be scalars. A half is only ever its bits."""
    changes = list(filter(_changes_sign, function.instructions(Op.FNEG, Op.CALL)))
    for change in [each for each in changes if each.type is HALF or _is_seen_as_bits(each)]:
        build, bits = Builder.before(change), bit_width(change.type)
        x, sign = build.bitcast(change.operands[0], int_type(bits)), 1 << bits - 1
        changed = build.xor(x, sign) if change.op is Op.FNEG else build.and_(x, sign - 1)
        change.replace_with(build.bitcast(changed, change.type))


def _changes_sign(instruction: Instruction) -> bool:
    return instruction.op is Op.FNEG or intrinsic_name(instruction) == "fabs"


def _is_seen_as_bits(change: Instruction) -> bool:
    pending, met = [change], {change}
    while pending:
        for user in set(pending.pop().users) - met:
            met.add(user)
            if user.op in _CARRIERS or _changes_sign(user):
                pending.append(user)
            elif user.op not in _ARITHMETIC and user.op is not Op.CALL:
                return True
    return False
