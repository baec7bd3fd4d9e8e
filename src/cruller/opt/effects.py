"""What a pass must know of an instruction before it moves it."""

from cruller.analysis import shapes
from cruller.ir.constants import Integer
from cruller.ir.ops import ARITHMETIC, CALLS, DIVISIONS, Op
from cruller.ir.values import Instruction
from cruller.opencl.mangling import demangle
from cruller.opt.llvm_text import is_opencl

_COLLECTIVE = ("work_group_", "sub_group_", "intel_sub_group_")
_WITHOUT_EFFECT = ARITHMETIC | {Op.PHI, Op.ALLOCA, Op.BR, Op.SWITCH, Op.INDIRECTBR}


def can_speculate(instruction: Instruction) -> bool:
    """Whether its result depends on its operands alone, and it does no harm where the program would not have run it."""
    if instruction.op in DIVISIONS:
        divisor = instruction.operands[1]
        trapping = (0, -1) if instruction.op in (Op.SDIV, Op.SREM) else (0,)
        return isinstance(divisor, Integer) and divisor.signed not in trapping
    if instruction.op is Op.CALL and (callee := instruction.callee) and not shapes.has_effects(instruction):
        is_harmless = "speculatable" in callee.attributes or _is_solitary_builtin(instruction)
        return is_harmless and not _rejects_poison(instruction)
    return instruction.op in ARITHMETIC


def _rejects_poison(call: Instruction) -> bool:
    """With `noundef`, an argument or a result that would only be poison makes the whole run undefined."""
    return any("noundef" in words for words in (call.result_attributes, *call.argument_attributes))


def _is_solitary_builtin(call: Instruction) -> bool:
    """One of OpenCL's in which no other work-item takes part."""
    overload = demangle(call.callee_name) if call.callee and call.callee.is_declaration else None
    return bool(overload and is_opencl(call.function.module) and not overload.name.startswith(_COLLECTIVE))


def has_effects(instruction: Instruction) -> bool:
    """Whether it may write memory, wait for others, or leave the function."""
    if instruction.op in CALLS:
        return not can_speculate(instruction)
    if instruction.op is Op.LOAD:
        return not shapes.is_plain(instruction)
    return instruction.op not in _WITHOUT_EFFECT
