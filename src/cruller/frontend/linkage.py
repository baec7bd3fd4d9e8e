"""Joins compiled units into one module, in which each call has the type of the function that it calls."""

from collections.abc import Sequence

from cruller.frontend import bitcode
from cruller.frontend.errors import BuildError
from cruller.frontend.joining import join
from cruller.ir.builder import Builder
from cruller.ir.ops import Op
from cruller.ir.parser import parse_module
from cruller.ir.types import GENERIC, PointerType, Type
from cruller.ir.values import Function, Instruction, Value


def link_units(units: Sequence[bytes]) -> bytes:
    """Raises BuildError."""
    linked, types_agree = join(units)
    if types_agree:
        return linked
    module = parse_module(bitcode.plain_text(linked))
    for call in module.instructions(Op.CALL):
        if (callee := call.callee) and callee.blocks and call.element_type is not callee.signature:
            _adapt(call, callee)
    return bitcode.from_text(str(module))


def _adapt(call: Instruction, callee: Function) -> None:
    """A plain pointer is private in one unit's version of the language, and may be generic in another's."""
    wanted, build = callee.signature, Builder.before(call)
    pairs = [(argument.type, type) for argument, type in zip(call.arguments, wanted.parameters, strict=False)]
    pairs += [(wanted.result, call.type)] if call.users else []
    if len(call.arguments) != len(wanted.parameters) or not all(_converts(*pair) for pair in pairs):
        place = f"{call.position}: " if call.position else ""
        raise BuildError(f"{place}error: '{callee.name}' is declared as {call.element_type}, but defined as {wanted}")
    arguments = [_cast(build, *pair) for pair in zip(call.arguments, wanted.parameters, strict=True)]
    adapted = build.call(callee, *arguments)
    if call.users:
        call.replace_uses(_cast(build, adapted, call.type))
    call.erase()


def _converts(source: Type, target: Type) -> bool:
    if isinstance(source, PointerType) and isinstance(target, PointerType):
        return source is target or GENERIC in (source.space, target.space)
    return source is target


def _cast(build: Builder, value: Value, type: Type) -> Value:
    return build.cast(Op.ADDRSPACECAST, value, type)
