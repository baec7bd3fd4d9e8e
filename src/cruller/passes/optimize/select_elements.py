"""Reaches a short private array by comparing, where each item has its own index: that is faster than a gather.

%x = load %a[%i]    =>    %x = %i == 2 ? load %a[2] : %i == 1 ? load %a[1] : load %a[0]
store %x, %a[%i]    =>    store (%i == 0 ? %x : load %a[0]), %a[0]; ...
"""

from collections.abc import Callable

from cruller.analysis.pointers import uses_of
from cruller.analysis.shapes import is_plain
from cruller.ir.builder import Builder
from cruller.ir.ops import Op
from cruller.ir.types import NumberType
from cruller.ir.values import Function, Instruction, Value
from cruller.passes.lower.narrow_addresses import Offsets, value_of

_MOST_ELEMENTS = 16
_MOST_ACCESSES = 64  # of one array


def select_elements(item: Function, is_uniform: Callable[[Value], bool]) -> bool:
    """Whether any access was changed."""
    has_changed = False
    offsets = Offsets(item)
    for slot in item.instructions(Op.ALLOCA):
        accesses = [each for each in uses_of(slot).accesses if each.op in (Op.LOAD, Op.STORE) and is_plain(each)]
        accesses = [each for each in accesses if offsets.root(each.address) is slot]
        accesses = [each for each in accesses if _varies(each.address, is_uniform)]
        for access in accesses if len(accesses) <= _MOST_ACCESSES and not slot.operands else ():
            type, offset = access.accessed_type, offsets.of(access.address)
            count = slot.element_type.size // type.size
            is_regular = isinstance(type, NumberType) and not (offset.factor | offset.constant) % type.size
            if is_regular and 0 < count <= _MOST_ELEMENTS:
                _select(access, slot, value_of(Builder.before(access), offset, type.size), count)
                has_changed = True
    return has_changed


def _varies(pointer: Value, is_uniform: Callable[[Value], bool]) -> bool:
    while isinstance(pointer, Instruction) and pointer.op is Op.GEP:
        if not all(map(is_uniform, pointer.operands[1:])):
            return True
        pointer = pointer.operands[0]
    return False


def _select(access: Instruction, slot: Instruction, index: Value, count: int) -> None:
    build, type = Builder.before(access), access.accessed_type
    alignment = min(access.alignment, type.size)
    result: Value | None = None
    for at in range(count):
        address, is_chosen = build.gep(type, slot, at), build.compare("eq", index, at)
        old = build.load(type, address, alignment)
        if access.op is Op.STORE:
            build.store(build.select(is_chosen, access.operands[0], old), address, alignment)
        else:
            result = build.select(is_chosen, old, result or old)
    access.replace_with(result) if result else access.erase()
