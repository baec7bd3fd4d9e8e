"""Gives clang's opaque types a representation: an image is a pointer to an `abi.Image`, and a sampler its bits.
A pipe points to a `PipeHead`. Events, queues and reservations are 64 bits, which are 0 for none.

define void @k(target("spirv.Image", ...) %in, target("spirv.Sampler") %s)  =>  define void @k(ptr %in, i32 %s)
"""

from cruller.ir.constants import Aggregate, Constant, zero
from cruller.ir.types import (
    GLOBAL,
    I32,
    I64,
    POINTER,
    ArrayType,
    FunctionType,
    StructType,
    Type,
    array_type,
    function_type,
    pointer_type,
    struct_type,
)
from cruller.ir.values import Module, Value

_OPAQUE = "target("
_REPRESENTATIONS: dict[str, Type] = {"Sampler": I32, "Image": POINTER, "Pipe": pointer_type(GLOBAL)}


def _lowered(type: Type) -> Type:
    if _OPAQUE not in type.text:
        return type
    if isinstance(type, ArrayType):
        return array_type(_lowered(type.element), type.count)
    if isinstance(type, StructType):
        return struct_type(map(_lowered, type.fields), type.packed)
    if isinstance(type, FunctionType):
        return function_type(_lowered(type.result), map(_lowered, type.parameters), type.variadic)
    return next((lowered for word, lowered in _REPRESENTATIONS.items() if word in type.text), I64)


def _lowered_constant(value: Value) -> Value:
    if _OPAQUE not in value.type.text:
        return value
    if isinstance(value, Aggregate):
        return Aggregate(_lowered(value.type), map(_lowered_constant, value.operands))
    return zero(_lowered(value.type))


def lower_handles(module: Module) -> None:
    for variable in module.variables:
        variable.value_type = _lowered(variable.value_type)
        variable.initializer = variable.initializer and _lowered_constant(variable.initializer)
    for function in (*module.functions, *module.declarations):
        signature = _lowered(function.signature)
        assert isinstance(signature, FunctionType)
        function.signature = signature
        for argument in function.arguments:
            argument.type = _lowered(argument.type)
        for block in function.blocks:
            for instruction in block.contents():
                if _OPAQUE in instruction.type.text or _OPAQUE in instruction.element_type.text:
                    instruction.type = _lowered(instruction.type)
                    instruction.element_type = _lowered(instruction.element_type)
                for index, operand in enumerate(instruction.operands):
                    if _OPAQUE in operand.type.text and isinstance(operand, Constant):
                        instruction.set_operand(index, _lowered_constant(operand))
