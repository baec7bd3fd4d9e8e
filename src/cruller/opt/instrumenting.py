"""What passes that watch a running program have in common. Each works in C and in OpenCL C."""

import hashlib
import re
from collections.abc import Sequence
from functools import partial

from cruller.ir.builder import Builder, split_block
from cruller.ir.constants import String, zero
from cruller.ir.ops import TERMINATORS, Op
from cruller.ir.types import CONSTANT, I32, POINTER, VOID, function_type
from cruller.ir.values import Instruction, IRError, Module, Value, Variable
from cruller.opt.formats import Printable, printf_arguments
from cruller.opt.helpers import make_way
from cruller.opt.llvm_text import is_opencl


def string(module: Module, text: str) -> Variable:
    """A pointer to the text, with a zero at its end. In OpenCL it points to `constant` memory."""
    data = String(text.encode(errors="surrogateescape") + b"\0")
    name = "text." + re.sub(r"[^a-zA-Z0-9]+", "_", text)[:40]
    for each in (name, f"{name}.{hashlib.sha256(data.data).hexdigest()[:16]}"):
        found = module.globals.get(each)
        if (
            isinstance(found, Variable)
            and isinstance(found.initializer, String)
            and found.initializer.data == data.data
        ):
            return found
        if not found:
            break
    variable = Variable(each, data.type, data, CONSTANT if is_opencl(module) else 0, read_only=True)
    variable.linkage, variable.alignment = "private unnamed_addr", 1
    module.add(variable)
    return variable


def report(build: Builder, format: str, *values: Printable) -> None:
    """Makes the program print to stderr, with printf's format."""
    module = build.module
    arguments = printf_arguments(build, format, values, partial(string, module))
    if is_opencl(module):
        name, fixed = "printf", list[Value]([string(module, f"stderr:{format}")])
    else:
        make_way(module, ["fprintf", "stderr"])
        stream = module.globals.setdefault("stderr", Variable("stderr", POINTER, None))
        name, fixed = "fprintf", [build.load(POINTER, stream), string(module, format)]
    call_printf(build, name, fixed, arguments)


def call_printf(build: Builder, name: str, fixed: Sequence[Value], arguments: Sequence[Value]) -> None:
    """Of printf or one of its kind, whose `fixed` arguments end with the format."""
    module = build.module
    signature = function_type(I32, [value.type for value in fixed], variadic=True)
    if name not in module.globals:  # a program may have declared it without its parameters
        module.declare(name, I32, signature.parameters, True).convention = "spir_func" * is_opencl(module)
    call = build.emit(Op.CALL, I32, *fixed, *arguments, module.function(name))
    call.element_type, call.convention = signature, module.function(name).convention


def skip_if(condition: Value, instruction: Instruction) -> Builder:
    """Where the condition holds, the instruction does not run and gives zero. The builder builds what runs instead."""
    if instruction.op in TERMINATORS or instruction.op in (Op.PHI, Op.LANDINGPAD) or instruction.next is None:
        raise IRError(f"`{instruction}` cannot be skipped: it is a phi or a landing pad, or ends its block")
    head, following = instruction.block, instruction.next
    normal = split_block(instruction)
    instead, rest = head.function.add_block(), split_block(following)
    head.terminator.erase()
    Builder(head, location=instruction.location).branch_if(condition, instead, normal)
    leave = Builder(instead, location=instruction.location).branch(rest)
    if instruction.type is not VOID and instruction.users:
        result = Builder(rest).phi(instruction.type, (instruction, normal), (zero(instruction.type), instead))
        instruction.replace_uses(result)
    return Builder.before(leave)
