"""Takes a block's function out of its literal, so that only calls name a function. Clang calls a block directly.

store ptr addrspace(4) addrspacecast (ptr @k_block_invoke to ptr addrspace(4)), ptr %invoke    =>    store null
"""

from cruller.ir.constants import Aggregate, Expression, zero
from cruller.ir.ops import Op
from cruller.ir.values import Function, Module, Value


def _is_block_function(value: Value) -> bool:
    return isinstance(value, Expression) and value.op is Op.ADDRSPACECAST and isinstance(value.operands[0], Function)


def forget_block_functions(module: Module) -> None:
    for variable in module.variables:
        if isinstance(literal := variable.initializer, Aggregate) and any(map(_is_block_function, literal.operands)):
            fields = [zero(each.type) if _is_block_function(each) else each for each in literal.operands]
            variable.initializer = Aggregate(literal.type, fields)
    for store in module.instructions(Op.STORE):
        if _is_block_function(value := store.operands[0]):
            store.set_operand(0, zero(value.type))
