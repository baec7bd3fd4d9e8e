"""Calls the routines of wide_integers.cl where a CPU's code generator would by itself, and NVPTX's cannot.

%q = sdiv i128 %x, %y          =>    %q = call i128 @__divti3(i128 %x, i128 %y)
%f = uitofp i100 %x to float   =>    %f = call float @__floatuntisf(i128 zext %x)
"""

from cruller.builtins import library
from cruller.builtins.terms import Term, vector
from cruller.ir.builder import Builder
from cruller.ir.ops import Op
from cruller.ir.types import DOUBLE, FLOAT, HALF, IntType, Type, int_type
from cruller.ir.values import Instruction, Module

_WIDE = int_type(128)
_NATIVE_BITS = 64
# The names are libgcc's, with a place for the floating-point type's letter.
_ROUTINES = {
    **{Op.UDIV: "__udivti3", Op.UREM: "__umodti3", Op.FPTOUI: "__fixuns{}fti", Op.UITOFP: "__floatunti{}f"},
    **{Op.SDIV: "__divti3", Op.SREM: "__modti3", Op.FPTOSI: "__fix{}fti", Op.SITOFP: "__floatti{}f"},
}
_SIGNED = (Op.SDIV, Op.SREM, Op.FPTOSI, Op.SITOFP)
_LETTERS: dict[Type, str] = {HALF: "h", FLOAT: "s", DOUBLE: "d"}


def call_wide_routines(module: Module) -> None:
    """LLVM expands operations on still wider integers into loops."""
    for instruction in module.instructions(*_ROUTINES):
        types = (instruction.type.scalar, instruction.operands[0].type.scalar)
        if any(isinstance(type, IntType) and _NATIVE_BITS < type.bits <= _WIDE.bits for type in types):
            letter = "".join(_LETTERS.get(type, "") for type in types)
            _call(instruction, _ROUTINES[instruction.op].format(letter))


def _call(instruction: Instruction, name: str) -> None:
    build = Builder.before(instruction)
    routine = library.load(build.module, library.source(library.RUNTIME), name)
    operands = [Term(build, operand, instruction.op in _SIGNED) for operand in instruction.operands]
    operands = [each if each.is_float else each.to(_WIDE) for each in operands]
    lanes = range(instruction.type.lanes)
    results = [Term(build, build.call(routine, *(each[lane].value for each in operands))) for lane in lanes]
    instruction.replace_with(vector([each.to(instruction.type.scalar) for each in results]).value)
