"""Notes on instructions what the source's spelling demands, before inlining hides it.

t[y][x]                 the subscript must stay inside its row
*(int *)(bytes + i)     it must be aligned as an `int`, though clang knows better than to assume that
"""

import re
from collections.abc import Iterable

from cruller.ir.constants import Expression, Integer
from cruller.ir.metadata import Metadata
from cruller.ir.ops import Op
from cruller.ir.types import ArrayType, StructType, Type
from cruller.ir.values import Function, Instruction, Value, Variable

ROW, _ALIGNED = "cruller.row", "cruller.aligned"
_ALIGNED_ATTRIBUTE = re.compile(rb"aligned_*\s*\(")
_NOTE = Metadata.of("!{}")


def may_lower_alignment(sources: Iterable[bytes]) -> bool:
    """A type may then be less aligned on purpose, and the IR does not tell an access through it from a cast."""
    return any(map(_ALIGNED_ATTRIBUTE.search, sources))


def note_spelling(function: Function, checks_casts: bool) -> None:
    """Only for what clang has made: an optimiser spells other accesses in these ways."""
    for each in function.instructions(Op.GEP, Op.LOAD, Op.STORE):
        if each.op is Op.GEP and _is_subscript_of_row(each) and _is_only_accessed(each):
            each.metadata = {**each.metadata, ROW: _NOTE}
        elif checks_casts and each.op is not Op.GEP and _is_cast_of_array(each):
            require_alignment(each, each.accessed_type.alignment)


def require_alignment(access: Instruction, alignment: int) -> None:
    """Only the check goes by it. The access keeps the one that LLVM may rely on."""
    if alignment > access.alignment:
        access.metadata = {**access.metadata, _ALIGNED: Metadata.of(f'!{{!"{alignment}"}}')}


def required_alignment(access: Instruction) -> int:
    note = access.metadata.get(_ALIGNED)
    return int(str(note.elements[0])) if note else max(access.alignment, 1)


def _variable_type(value: Value) -> Type | None:
    if isinstance(value, Variable):
        return value.value_type
    return value.element_type if isinstance(value, Instruction) and value.op is Op.ALLOCA else None


def _is_subscript_of_row(gep: Instruction) -> bool:
    """A whole variable and a struct's member have checks of their own."""
    type, (base, *indices) = gep.element_type, gep.operands
    if not (isinstance(type, ArrayType) and type.count > 1 and len(indices) == 2):
        return False
    is_step = isinstance(base, Instruction | Expression) and base.op is Op.GEP
    outer = base.element_type if is_step else _variable_type(base)  # type: ignore[attr-defined]
    is_member = isinstance(outer, StructType) or (not is_step and outer is type)
    return isinstance(indices[0], Integer) and not indices[0].value and not is_member


def _is_only_accessed(pointer: Instruction) -> bool:
    """`&t[0][0]` is how programs get a pointer to the whole array."""
    return all(
        (user.op in (Op.LOAD, Op.STORE) and user.address is pointer)
        or (user.op is Op.GEP and user.operands[2:] and _is_only_accessed(user))
        for user in pointer.used_by
    )


def _is_cast_of_array(access: Instruction) -> bool:
    """A struct may be packed, and an array's own elements may have a low alignment on purpose."""
    pointer = access.address
    while isinstance(pointer, Instruction | Expression) and pointer.op in (Op.GEP, Op.ADDRSPACECAST):
        if pointer.op is Op.GEP and isinstance(pointer.element_type, StructType):
            return False
        pointer = pointer.operands[0]
    if not isinstance(type := _variable_type(pointer), ArrayType):
        return False
    while isinstance(type, ArrayType):
        type = type.element
    return type is not access.accessed_type and not isinstance(type, StructType)
