"""Splits accesses to integers of odd sizes, which copies of small structs give. A vector of them has no padding.

load i24, ptr %p    =>    zext (load i16, ptr %p) | zext (load i8, ptr %p + 2) << 16
"""

from collections.abc import Iterator
from functools import reduce

from cruller.ir.builder import Builder
from cruller.ir.ops import Op
from cruller.ir.types import IntType, Type, int_type, round_up
from cruller.ir.values import Function


def padded(type: Type) -> Type:
    """The type that fills all of a value's place in memory."""
    return int_type(8 * type.size) if isinstance(type, IntType) else type


def lower_odd_accesses(function: Function) -> None:
    for access in function.instructions(Op.LOAD, Op.STORE):
        type, build = access.accessed_type, Builder.before(access)
        if not isinstance(type, IntType) or (whole := padded(type)) is type:
            continue
        places = [(piece, build.offset(access.address, at), 8 * at) for piece, at in _pieces(type)]
        if access.op is Op.LOAD:
            parts = [build.binary(Op.SHL, build.resize(build.load(t, at, 1), whole), shift) for t, at, shift in places]
            access.replace_with(build.resize(reduce(build.or_, parts), type))
            continue
        value = build.resize(access.operands[0], whole)
        for piece, address, shift in places:
            build.store(build.resize(build.binary(Op.LSHR, value, shift), piece), address, 1)
        access.erase()


def _pieces(type: IntType) -> Iterator[tuple[Type, int]]:
    """Each with its offset, the largest first."""
    size = round_up(type.bits, 8) // 8
    for power in reversed(range(size.bit_length())):
        if size >> power & 1:
            yield int_type(8 << power), size & -(2 << power)
