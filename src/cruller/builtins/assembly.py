"""Gives empty inline assembly its meaning. Programs use it to keep a compiler from moving or folding something.

    %y = call i32 asm "", "=r,0"(i32 %x)    =>    %x
    call void asm "", "~{memory}"()         =>    fence syncscope("singlethread") seq_cst

All other assembly is PTX, which stays as it is.
"""

from cruller.analysis.assembly import assembly_of, is_blank
from cruller.ir.builder import Builder
from cruller.ir.constants import zero
from cruller.ir.intrinsics import THREAD_SCOPE
from cruller.ir.ops import Op
from cruller.ir.types import VOID, StructType
from cruller.ir.values import Instruction, Module, Value


def lower_empty_assembly(module: Module) -> None:
    for call in module.instructions(Op.CALL):
        if (found := assembly_of(call)) and is_blank(found[0]):
            _lower(call, found[1])


def _lower(call: Instruction, constraints: list[str]) -> None:
    build = Builder.before(call)
    if "~{memory}" in constraints:
        build.emit(Op.FENCE, VOID).ordering = f"{THREAD_SCOPE} seq_cst"
    if call.type is VOID:
        call.erase()
        return
    # An output is a result unless it lies in memory. An input that shares an output's place has its number.
    results = [str(number) for number, each in enumerate(constraints) if each.startswith("=") and "*" not in each]
    passed = [each for number, each in enumerate(constraints) if str(number) not in results]
    inputs = dict(zip(passed, call.arguments, strict=False))
    types = call.type.fields if len(results) > 1 and isinstance(call.type, StructType) else (call.type,)
    values: list[Value] = [inputs.get(number, zero(type)) for number, type in zip(results, types, strict=True)]
    call.replace_with(build.compose(call.type, values) if len(values) > 1 else values[0])
