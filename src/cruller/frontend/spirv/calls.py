"""Calls of OpenCL C's builtin functions, under the names that clang would give them."""

from typing import NamedTuple

from cruller.frontend.spirv.reader import Reader
from cruller.frontend.spirv.types import DEVICE_EVENT, EVENT, IMAGES, QUEUE, RESERVATION, SAMPLER, type_name
from cruller.frontend.spirv.words import require
from cruller.ir.ops import Op
from cruller.ir.types import CONSTANT, GENERIC, IntType, PointerType, Type, pointer_type
from cruller.ir.values import Instruction, Value
from cruller.opencl.mangling import Named, Number, Parameter, Pointer, mangle

CONVENTION = "spir_func"
FUNCTION_ATTRIBUTES = ("convergent", "nounwind")
_ACCESSES = {"read_only": "ro", "write_only": "wo", "read_write": "rw"}
_NAMED: dict[Type, Named] = {type: Named(f"ocl_{kind}_{_ACCESSES[access]}") for type, (kind, access) in IMAGES.items()}
_NAMED |= {SAMPLER: Named("ocl_sampler"), EVENT: Named("ocl_event")}
_NAMED |= {DEVICE_EVENT: Named("ocl_clkevent"), RESERVATION: Named("ocl_reserveid"), QUEUE: Named("ocl_queue")}


class Argument(NamedTuple):
    """A value with its type in OpenCL C, where the IR's type does not tell that."""

    value: Value
    parameter: Parameter


def _plain(type: Type, is_unsigned: bool = False) -> Number | Named:
    prefix = "u" if is_unsigned and isinstance(type.scalar, IntType) else ""
    return _NAMED.get(type) or Number(prefix + type_name(type.scalar), type.lanes)


def unsigned(value: Value, holds: bool = True) -> Argument:
    return Argument(value, _plain(value.type, holds))


def enumerator(value: Value, enumeration: str) -> Argument:
    return Argument(value, Named(enumeration))


def pointer_to(
    value: Value, pointee: Type, is_unsigned: bool = False, const: bool = False, atomic: bool = False
) -> Argument:
    assert isinstance(value.type, PointerType)
    return Argument(value, Pointer(_plain(pointee, is_unsigned), value.type.space, const, atomic, atomic))


def generic(reader: Reader) -> Value:
    """Reads a pointer."""
    pointer = reader.pointer()
    require(pointer.space != CONSTANT, "it takes no pointer to constant memory")
    return reader.build.cast(Op.ADDRSPACECAST, pointer.value, pointer_type(GENERIC))


def call_function(reader: Reader, name: str, result: Type, *arguments: Value) -> Instruction:
    function = reader.module.declare(name, result, [argument.type for argument in arguments])
    if not function.convention:
        function.convention, function.attributes = CONVENTION, list(FUNCTION_ATTRIBUTES)
    return reader.build.call(function, *arguments)


def call_builtin(
    reader: Reader, name: str, result: Type, *arguments: Value | Argument, reads_nothing: bool = False
) -> Instruction:
    """A plain integer value counts as signed."""
    typed = [each if isinstance(each, Argument) else Argument(each, _plain(each.type)) for each in arguments]
    symbol = mangle(name, [each.parameter for each in typed])
    call = call_function(reader, symbol, result, *(each.value for each in typed))
    if reads_nothing:
        call.attributes = ("willreturn", "memory(none)")
    return call
