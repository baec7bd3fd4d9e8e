"""Counters and records, which a running program hands back to Python. See pass_results.py.

Each becomes a line that describes itself, so nothing has to last from the build to the run. A record is printed at
once. Counters are the program's variables, and are printed when a launch or a C program ends.
"""

import json
import struct

from cruller.ir.builder import Builder
from cruller.ir.constants import constant
from cruller.ir.ops import Op
from cruller.ir.types import DOUBLE, I1, I32, I64, POINTER, VOID, FloatType, IntType, PointerType
from cruller.ir.values import Function, IRError, Module, Value
from cruller.opencl.results import REAL_BITS, RESULT_PREFIX, ResultKind
from cruller.opt.helpers import helper
from cruller.opt.inlining import inline_call
from cruller.opt.instrumenting import call_printf, string
from cruller.opt.llvm_text import is_opencl
from cruller.opt.measuring_code import C_WRITER, counters_source
from cruller.opt.slips import number_fits

Label = str | int | float | None

_ADD = "cruller.count"  # stands for the function that adds to a counter, until their number is known
_labels: dict[str, int] = {}  # each with its counter's index; they outlast the modules that LLVM's passes replace


def _spelled(label: Label) -> str:
    if isinstance(label, float):
        return json.dumps({REAL_BITS: int.from_bytes(struct.pack("<d", label), "little")})
    return json.dumps(label)


def _placeholder(module: Module) -> Function:
    function = module.declare(_ADD, VOID, [I32, I64])
    function.attributes = ["nounwind"]
    return function


def count(build: Builder, name: str, *key: Label, amount: Value | int = 1) -> None:
    """Makes the program add to the counter that has this name and key."""
    if isinstance(amount, int):
        number_fits(I64, amount)
        amount = constant(I64, amount)
    if not isinstance(amount.type, IntType) or amount.type.bits > I64.bits:
        raise IRError(f"a counter adds integers of up to 64 bits, not {amount.type}: cast() it, or record() it")
    index = _labels.setdefault(",".join(map(_spelled, (ResultKind.COUNTER, name, *key))), len(_labels))
    build.call(_placeholder(build.module), index, build.resize(amount, I64, signed=amount.type is not I1))


def record(build: Builder, name: str, *fields: Value | Label) -> None:
    """Makes the program hand back one tuple."""
    parts, values, module = [], list[Value](), build.module
    for each in (ResultKind.RECORD, name, *fields):
        if isinstance(each, Value):
            conversion, word = _as_word(build, each)
            parts.append(conversion)
            values.append(word)
        else:
            parts.append(_spelled(each).replace("%", "%%"))
    format = f"[{','.join(parts)}]\n"
    if is_opencl(module):
        call_printf(build, "printf", [string(module, RESULT_PREFIX + format)], values)
    else:
        build.call(_c_writer(module), string(module, format), *values)


def _c_writer(module: Module) -> Function:
    return helper(module, C_WRITER, "hand_back")


def _as_word(build: Builder, value: Value) -> tuple[str, Value]:
    """How to print it, and its 64 bits."""
    type = value.type
    if isinstance(type, PointerType):
        return "%lu", build.cast(Op.PTRTOINT, value, I64)
    if isinstance(type, IntType) and type.bits <= I64.bits:
        return "%ld", build.resize(value, I64, signed=type is not I1)
    if isinstance(type, FloatType) and type.bits <= DOUBLE.bits:
        return f'{{"{REAL_BITS}":%lu}}', build.bitcast(build.cast(Op.FPEXT, value, DOUBLE), I64)
    raise IRError(f"a record holds pointers and numbers of up to 64 bits, not {type}: extract() or cast() it")


def _define_c_printer(module: Module) -> Function:
    printer = module.define(module.unused_name("cruller.print_counter"), VOID, [POINTER, I64])
    build = Builder(printer.entry)
    build.call(_c_writer(module), string(module, "[%s,%ld]\n"), *printer.arguments)
    build.ret()
    return printer


def has_counters() -> bool:
    return bool(_labels)


def define_counters(module: Module) -> None:
    """Gives the module the counters that the passes have asked for."""
    source = counters_source(list(_labels), "" if is_opencl(module) else _define_c_printer(module).name)
    _labels.clear()
    placeholder, add = _placeholder(module), helper(module, source, "add")
    for call in list(placeholder.users):
        call.replace_with(Builder.before(call).call(add, *call.arguments))
    module.remove(placeholder)
    kernels = [function for function in module.functions if function.is_kernel]
    for kernel in kernels:  # the end of one that is called is not the end of a work-item
        for call in [each for each in kernel.users if each.callee is kernel]:
            inline_call(call)
    for kernel in kernels:
        Builder.at_start(kernel.entry).call(helper(module, source, "start_item"))
    for end in (each for kernel in kernels for each in kernel.instructions(Op.RET)):
        Builder.before(end).call(helper(module, source, "finish_item"))
