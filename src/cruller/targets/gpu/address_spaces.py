"""Renumbers OpenCL's address spaces as NVPTX has them.

    ptr addrspace(2)  (constant)    =>    ptr addrspace(1): such buffers are ordinary ones, of any size
    ptr addrspace(4)  (generic)     =>    ptr, which is also how NVPTX points to private memory

It must run before any of LLVM's passes, which take space 4 for memory that never changes.
"""

import re
from functools import cache

from cruller.ir import types
from cruller.ir.constants import Aggregate, Expression, Undefined, Zero, zero
from cruller.ir.ops import Op
from cruller.ir.types import CONSTANT, GENERIC, GLOBAL, PRIVATE, Type
from cruller.ir.values import Function, Instruction, Module, Value

_SPACES = {CONSTANT: GLOBAL, GENERIC: PRIVATE}
_POINTER_IN_NAME = re.compile(r"(?<=\.p)\d\b")


def renumber_address_spaces(module: Module) -> None:
    for variable in module.variables:
        variable.space = _SPACES.get(variable.space, variable.space)
        variable.type, variable.value_type = _type(variable.type), _type(variable.value_type)
    for variable in module.variables:
        variable.initializer = variable.initializer and _constant(variable.initializer)
    for function in (*module.functions, *module.declarations):
        function.signature = _function_type(function.signature)
        for argument in function.arguments:
            argument.type, argument.by_value = _type(argument.type), argument.by_value and _type(argument.by_value)
        for instruction in function.instructions():
            _renumber_instruction(instruction)
        for cast in function.instructions(Op.ADDRSPACECAST):
            if (simpler := _needless_cast(cast.operands[0], cast.type)) is not None:
                cast.replace_with(simpler)
    for function in module.declarations:
        if function.name.startswith("llvm."):
            _rename_intrinsic(function)


def _renumber_instruction(instruction: Instruction) -> None:
    instruction.type = _type(instruction.type)
    if instruction.op in (Op.GEP, Op.ALLOCA, Op.CALL):
        instruction.element_type = _type(instruction.element_type)
    for index, operand in enumerate(instruction.operands):
        if operand.is_constant:
            instruction.operands[index] = operand = _constant(operand)
            if not operand.is_constant:
                operand.users[instruction] = operand.users.get(instruction, 0) + 1


def _needless_cast(pointer: Value, type: Type) -> Value | None:
    """The hardware's cast of a null `local` pointer is the start of the group's memory, so null is folded here."""
    return pointer if pointer.type is type else zero(type) if isinstance(pointer, Zero) else None


def _rename_intrinsic(function: Function) -> None:
    module = function.module
    name = _POINTER_IN_NAME.sub(lambda space: str(_SPACES.get(int(space[0]), space[0])), function.name)
    if name != function.name:
        function.replace_uses(module.declare(name, function.signature.result, function.signature.parameters))
        module.remove(function)


def _constant(value: Value) -> Value:
    if isinstance(value, Expression):
        operands, type = [_constant(operand) for operand in value.operands], _type(value.type)
        simpler = _needless_cast(operands[0], type) if value.op is Op.ADDRSPACECAST else None
        return simpler or Expression(value.op, type, operands, value.flags, _type(value.element_type))
    if isinstance(value, Aggregate):
        return Aggregate(_type(value.type), map(_constant, value.operands))
    if isinstance(value, Zero | Undefined):
        return value.__class__(_type(value.type), value.text)
    return value


def _function_type(type: types.FunctionType) -> types.FunctionType:
    return types.function_type(_type(type.result), map(_type, type.parameters), type.variadic)


@cache
def _type(type: Type) -> Type:
    match type:
        case types.PointerType():
            return types.pointer_type(_SPACES.get(type.space, type.space))
        case types.VectorType():
            return types.vector_type(_type(type.element), type.count)
        case types.ArrayType():
            return types.array_type(_type(type.element), type.count)
        case types.StructType():
            return types.struct_type(map(_type, type.fields), type.packed)
        case types.FunctionType():
            return _function_type(type)
    return type
