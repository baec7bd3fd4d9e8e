"""Takes pointers and integers out of struct arguments, which is how SYCL passes them.

    %p = load ptr addrspace(4), ptr %record+8    =>    %p = addrspacecast ptr addrspace(1) %BufferArgument.3
    %n = load i32, ptr %record+16                =>    400, where the variant fixes it

The struct still holds them all, so any load that is left alone gives the same value.
"""

from collections.abc import Iterator, Mapping

from cruller.frontend.signature import Signature
from cruller.ir.builder import Builder
from cruller.ir.constants import Integer, integer
from cruller.ir.ops import Op
from cruller.ir.types import CONSTANT, GENERIC, GLOBAL, I8, I32, I64, IntType, PointerType, Type, pointer_type
from cruller.ir.values import Function, Instruction, Value
from cruller.kernel.inputs import BufferArgument, Member, ValueArgument, argument_for
from cruller.opencl.abi import ArgumentKind

_SPACES = {ArgumentKind.GLOBAL: (GLOBAL, GENERIC), ArgumentKind.CONSTANT: (CONSTANT,)}


def _loads_of_records(item: Function, signature: Signature) -> Iterator[tuple[Instruction, int, int]]:
    """Those at known places in a struct or in an image's record, each with its argument's index and its offset."""
    for record in list(item.arguments):
        if not (isinstance(record.input, ValueArgument) and isinstance(record.type, PointerType)):
            continue
        index, size = record.input.index, signature.parameters[record.input.index].size
        pending: list[tuple[Value, int]] = [(record, 0)]
        while pending:
            pointer, offset = pending.pop()
            for user in list(pointer.users):
                if user.op is Op.GEP and user.element_type is I8 and isinstance(step := user.operands[1], Integer):
                    pending.append((user, offset + step.signed))
                elif user.op is Op.ADDRSPACECAST:
                    pending.append((user, offset))
                elif user.op is Op.LOAD and 0 <= offset <= size - user.type.size:
                    yield user, index, offset


def _loads_at(item: Function, signature: Signature) -> Iterator[tuple[Instruction, int]]:
    """Each with its offset in the argument block."""
    for load, index, offset in _loads_of_records(item, signature):
        yield load, signature.parameters[index].offset + offset


def fix_integers(item: Function, signature: Signature, values: Mapping[int, bytes]) -> None:
    """`values` has the bytes of members by their offset in the argument block."""
    for load, offset in _loads_at(item, signature):
        if isinstance(load.type, IntType) and load.type.bits == 8 * len(values.get(offset, b"")):
            load.replace_with(integer(load.type, int.from_bytes(values[offset], "little")))


def lift_pointers(item: Function, signature: Signature) -> None:
    """Each becomes a buffer argument, with its slot's index."""
    lifted = {
        slot.offset: (argument_for(item, BufferArgument(index), pointer_type(spaces[0])), spaces)
        for index, slot in enumerate(signature.members, len(signature.parameters))
        if (spaces := _SPACES.get(slot.kind))
    }
    for load, offset in _loads_at(item, signature):
        if offset not in lifted:
            continue
        pointer, spaces = lifted[offset]
        # A struct may have been copied as integers.
        copies = [user for user in load.users if user.op is Op.INTTOPTR] if load.type is I64 else [load]
        for copy in copies:
            if _is_in(copy.type, spaces):
                copy.replace_with(Builder.before(copy).cast(Op.ADDRSPACECAST, pointer, copy.type))


def _is_in(type: Type, spaces: tuple[int, ...]) -> bool:
    return isinstance(type, PointerType) and type.space in spaces


def take_integers_as_arguments(item: Function, signature: Signature) -> None:
    """An image's size, or an integer in a struct, becomes a bound like any other."""
    for load, index, offset in _loads_of_records(item, signature):
        if load.type in (I32, I64):
            load.replace_with(argument_for(item, Member(index, offset, 8 * load.type.size), load.type))
