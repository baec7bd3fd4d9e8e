"""Makes a kernel of each block that a program enqueues, and puts its number where the block's function was named.

    enqueue(..., @invoke, %literal)    =>    enqueue(..., 1, %literal)
                                             kernel @invoke.1(byval %captured, local ptr ...) { call @invoke(...) }

What the block has captured becomes a struct argument, and so is as fast as any other kernel's.
"""

from cruller.frontend import bitcode
from cruller.frontend.errors import BuildError
from cruller.frontend.signature import BLOCK
from cruller.ir.builder import Builder
from cruller.ir.constants import Aggregate, Expression, integer, zero
from cruller.ir.metadata import Metadata
from cruller.ir.ops import Op
from cruller.ir.parser import parse_module
from cruller.ir.types import I8, I64, POINTER, VOID, Type, array_type
from cruller.ir.values import Function, Instruction, Module, Value, Variable

TAKES_BLOCK = ("__enqueue_kernel_", "__get_kernel_")  # how the names of such builtins start


def with_block_kernels(module_bitcode: bytes) -> bytes:
    """Raises BuildError."""
    if not any(name.encode() in module_bitcode for name in TAKES_BLOCK):
        return module_bitcode
    module = parse_module(bitcode.plain_text(module_bitcode))
    numbers: dict[Function, int] = {}
    for call in module.instructions(Op.CALL):
        for index, argument in enumerate(call.arguments if call.callee_name.startswith(TAKES_BLOCK) else ()):
            if isinstance(invoke := _without_casts(argument), Function):
                if invoke not in numbers:
                    numbers[invoke] = len(numbers) + 1
                    _add_kernel(invoke, _captured_type(call, call.arguments[index + 1]), numbers[invoke])
                call.set_operand(index, Expression(Op.INTTOPTR, argument.type, [integer(I64, numbers[invoke])]))
    forget_block_functions(module)  # or a block that enqueues itself would be a recursion
    return bitcode.from_text(str(module))


def _without_casts(pointer: Value) -> Value:
    while isinstance(pointer, Instruction | Expression) and pointer.op is Op.ADDRSPACECAST:
        pointer = pointer.operands[0]
    return pointer


def _captured_type(call: Instruction, literal: Value) -> Type:
    start = _without_casts(literal)
    if isinstance(start, Variable):
        type = start.value_type
    elif isinstance(start, Instruction) and start.op is Op.ALLOCA:
        type = start.element_type
    else:
        raise BuildError(f"{call.position or ''}: error: it is not known which block this is")
    return array_type(I8, type.size) if "target(" in type.text else type


def _add_kernel(invoke: Function, captured: Type, number: int) -> None:
    name = invoke.name.removesuffix("_kernel").removeprefix("__")
    literal, *local = (each.type for each in invoke.arguments)
    kernel = invoke.module.declare(f"{name}.{number}", VOID, [POINTER, *local])
    kernel.convention, invoke.convention, invoke.linkage = "spir_kernel", "spir_func", "internal"
    kernel.attributes = ["convergent", "nounwind", '"uniform-work-group-size"="false"']
    kernel.arguments[0].by_value, kernel.arguments[0].attributes = captured, [f"align {I64.size}"]
    names = ["captured", *(f"local{index}" for index in range(len(local)))]
    for argument, each in zip(kernel.arguments, names, strict=True):
        argument.name = each
    count = len(names)
    columns = {
        "name": names,
        "type": ["block", *["void*"] * len(local)],
        "access_qual": ["none"] * count,
        "type_qual": [""] * count,
    }
    kernel.metadata = [
        *((f"kernel_arg_{kind}", _strings(items)) for kind, items in columns.items()),
        (BLOCK, Metadata.of(f"!{{i32 {number}}}")),
    ]
    build = Builder(kernel.add_block())
    build.call(invoke, build.cast(Op.ADDRSPACECAST, kernel.arguments[0], literal), *kernel.arguments[1:])
    build.ret()


def _strings(items: list[str]) -> Metadata:
    return Metadata.of("!{" + ", ".join(f'!"{item}"' for item in items) + "}")


def _is_block_function(value: Value) -> bool:
    return isinstance(value, Expression) and value.op is Op.ADDRSPACECAST and isinstance(value.operands[0], Function)


def forget_block_functions(module: Module) -> None:
    """Takes each block's function out of its literal, so that only calls name a function: clang calls it directly."""
    for variable in module.variables:
        if isinstance(literal := variable.initializer, Aggregate) and any(map(_is_block_function, literal.operands)):
            fields = [zero(each.type) if _is_block_function(each) else each for each in literal.operands]
            variable.initializer = Aggregate(literal.type, fields)
    for store in module.instructions(Op.STORE):
        if _is_block_function(value := store.operands[0]):
            store.set_operand(0, zero(value.type))
