"""The shuffles of cl_intel_subgroups, and its reads and writes of blocks."""

from functools import reduce

from cruller.builtins.collectives import from_lane
from cruller.builtins.pixels import field
from cruller.builtins.rules import VECTOR_SUFFIXES, Call, rule
from cruller.builtins.terms import Term, either, vector, where
from cruller.builtins.work_items import max_sub_group_size, sub_group_local_id
from cruller.ir.types import I8, I64, Type

_COUNTS = ("", *VECTOR_SUFFIXES)


@rule("intel_sub_group_shuffle", "intel_sub_group_shuffle_xor")
def _shuffle(call: Call, x: Term, lane: Term) -> Term:
    return from_lane(call, x, sub_group_local_id(call) ^ lane if call.name.endswith("xor") else lane)


@rule("intel_sub_group_shuffle_down", "intel_sub_group_shuffle_up")
def _shift(call: Call, first: Term, second: Term, delta: Term) -> Term:
    """The two values of all items lie in one row, with all first ones before all second ones."""
    lane, size = sub_group_local_id(call), max_sub_group_size(call)
    place = lane + delta if call.name.endswith("down") else lane + size - delta
    source = where(place < size, place, place - size)
    return where(place < size, from_lane(call, first, source), from_lane(call, second, source))


def _in_buffer(call: Call, pointer: Term, type: Type) -> list[Term]:
    lane, size = sub_group_local_id(call), max_sub_group_size(call)
    return [pointer.element(type.scalar, (lane + size * at).to(I64)) for at in range(type.lanes)]


def _own_column(call: Call, corner: Term, type: Type) -> Term:
    """In bytes, like the corner's."""
    return corner[0] + sub_group_local_id(call) * type.scalar.size


def _row(image: Term, y: Term) -> Term:
    return field(image, "data").at(y.to(I64) * field(image, "row_pitch"))


def _row_bytes(image: Term) -> Term:
    return (field(image, "width") * field(image, "pixel_bytes")).as_signed


def _read_from_row(image: Term, row: Term, x: Term, scalar: Type) -> Term:
    """Past an edge, the row goes on with its last pixel."""
    pixel, width = field(image, "pixel_bytes"), _row_bytes(image)

    def byte_by_byte() -> list[Term]:
        places = [x + at for at in range(scalar.size)]
        clamped = [(each & -pixel).clamp(0, width - pixel) + (each & pixel - 1) for each in places]
        parts = [row.at(each.to(I64)).load(I8).unsigned.to(scalar) << 8 * at for at, each in enumerate(clamped)]
        return [reduce(Term.__or__, parts)]

    is_inside = (x >= 0) & (x <= width - scalar.size)
    return either(is_inside, lambda: [row.at(x.to(I64)).load(scalar, 1)], byte_by_byte)[0]


@rule(*(f"intel_sub_group_block_read{count}" for count in _COUNTS))
def _read(call: Call, source: Term, corner: Term | None = None) -> Term:
    type = call.result
    if corner is None:
        return vector([address.load(type.scalar) for address in _in_buffer(call, source, type)])
    x, last_row = _own_column(call, corner, type), field(source, "height") - 1
    rows = [_row(source, (corner[1] + at).clamp(0, last_row)) for at in range(type.lanes)]
    return vector([_read_from_row(source, row, x, type.scalar) for row in rows])


@rule(*(f"intel_sub_group_block_write{count}" for count in _COUNTS))
def _write(call: Call, target: Term, *rest: Term) -> None:
    *corner, data = rest
    if not corner:
        for address, part in zip(_in_buffer(call, target, data.type), data.components, strict=True):
            address.store(part)
        return
    x, width = _own_column(call, corner[0], data.type), _row_bytes(target)
    for at, part in enumerate(data.components):
        y, size = corner[0][1] + at, part.type.size
        with call.build.if_then(((y.unsigned < field(target, "height")) & (x.unsigned < width)).value):
            address = _row(target, y).at(x.to(I64))
            with call.build.if_then((x <= width - size).value):
                address.store(part, 1)
            with call.build.if_then((x > width - size).value), call.build.loop(0, (width - x).to(I64).value) as index:
                byte = x.like(index)
                address.at(byte).store((part >> byte.to(part.type) * 8).to(I8))
