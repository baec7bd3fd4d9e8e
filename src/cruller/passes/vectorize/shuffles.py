"""Moves elements between lanes and vectors."""

from collections.abc import Callable, Sequence
from functools import cache

from cruller.ir.builder import Builder, type_suffix
from cruller.ir.constants import Aggregate, Integer, zero
from cruller.ir.intrinsics import PERMUTE, call_intrinsic
from cruller.ir.ops import Op
from cruller.ir.types import I1, I32, PointerType, array_type, bit_width, int_type, vector_type
from cruller.ir.values import Value
from cruller.passes.lower.odd_accesses import padded
from cruller.passes.vectorize.bundles import is_all


def pick(build: Builder, vectors: Sequence[Value], indices: Sequence[int | None]) -> Value:
    """Elements of vectors of one length, numbered through them all. None stands for any element."""
    lanes = vectors[0].type.lanes
    used = list(dict.fromkeys(index // lanes for index in indices if index is not None))
    if len(used) <= 2:
        first, second, *_ = [*(vectors[at] for at in used), None]
        assert first
        places = [None if i is None else used.index(i // lanes) * lanes + i % lanes for i in indices]
        return build.shuffle(first, second, places)
    early = set(used[: (len(used) + 1) // 2])
    sides = [None if index is None else index // lanes in early for index in indices]
    first, second = (
        pick(build, vectors, [index if side is wanted else None for index, side in zip(indices, sides, strict=True)])
        for wanted in (True, False)
    )
    count = len(indices)
    return build.shuffle(
        first, second, [None if side is None else at + count * (not side) for at, side in enumerate(sides)]
    )


def unzip(build: Builder, vectors: Sequence[Value]) -> list[Value]:
    """Deals the elements of 2^k vectors out to as many, in turn. That takes k shuffles for each; `pick` takes 2^k."""
    rows, width = list(vectors), vectors[0].type.lanes
    for _ in range(len(rows).bit_length() - 1):
        pairs = list(zip(rows[::2], rows[1::2], strict=True))
        rows = [build.shuffle(a, b, range(odd, 2 * width, 2)) for odd in (0, 1) for a, b in pairs]
    return rows


def zip_up(build: Builder, vectors: Sequence[Value]) -> list[Value]:
    """The inverse of `unzip`."""
    return _zip_runs(build, list(vectors), vectors[0].type.lanes)


def permute(build: Builder, vector: Value, lanes: Value) -> Value:
    """`lanes` is a vector of i32, each in range."""
    count = vector.type.lanes
    if vector.type.scalar is I1 and is_all(vector, 1):
        return vector
    if isinstance(lanes, Aggregate) and isinstance(vector, Aggregate):
        return Aggregate(vector.type, [vector.operands[at.value] for at in lanes.operands if isinstance(at, Integer)])
    if isinstance(lanes, Aggregate):
        return build.shuffle(vector, None, [each.value for each in lanes.operands if isinstance(each, Integer)])
    if vector.type.scalar is I1:
        return build.compare("slt", permute(build, build.resize(vector, vector_type(I32, count), True), lanes), 0)
    if vector.type is lanes.type:
        return call_intrinsic(build, f"{PERMUTE}.{type_suffix(lanes.type)}", lanes.type, vector, lanes)
    # All else moves as words of 32 bits.
    bits, is_pointer = bit_width(vector.type), isinstance(vector.type.scalar, PointerType)
    whole = build.cast(Op.PTRTOINT if is_pointer else Op.BITCAST, vector, vector_type(int_type(bits), count))
    moved: Value = zero(whole.type)
    for shift in range(0, bits, 32):
        word = permute(build, build.resize(build.binary(Op.LSHR, whole, shift), lanes.type), lanes)
        moved = build.or_(moved, build.binary(Op.SHL, build.resize(word, whole.type), shift))
    return build.cast(Op.INTTOPTR if is_pointer else Op.BITCAST, moved, vector.type)


def transpose(build: Builder, records: Sequence[Value]) -> list[Value]:
    """From a short vector for each lane to a vector for each field."""
    width, count = len(records), records[0].type.lanes
    padded = 1 << (count - 1).bit_length()
    if padded != count:
        records = [build.shuffle(each, None, [*range(count), *[None] * (padded - count)]) for each in records]
    if padded > width:
        return [pick(build, records, range(field, padded * width, padded)) for field in range(count)]
    return _transpose_runs(build, [_concatenate(build, records[row::padded]) for row in range(padded)])[:count]


def records_of(build: Builder, fields: Sequence[Value]) -> list[Value]:
    """The inverse of `transpose`."""
    width, count = fields[0].type.lanes, len(fields)
    padded = 1 << (count - 1).bit_length()
    if padded > width:
        return [pick(build, fields, range(lane, count * width, width)) for lane in range(width)]
    rows = _transpose_runs(build, [*fields, *fields[: padded - count]])
    starts = [(rows[lane % padded], lane - lane % padded) for lane in range(width)]
    return [build.shuffle(row, None, range(start, start + count)) for row, start in starts]


def _transpose_runs(build: Builder, rows: list[Value]) -> list[Value]:
    """Transposes each of the squares that lie side by side in the vectors."""
    return _zip_runs(build, rows, len(rows))


def _zip_runs(build: Builder, rows: list[Value], run: int) -> list[Value]:
    count, width = len(rows), rows[0].type.lanes
    for _ in range(count.bit_length() - 1):
        pairs = zip(rows[: count // 2], rows[count // 2 :], strict=True)
        rows = [build.shuffle(a, b, _zipped(width, run, half)) for a, b in pairs for half in (0, run // 2)]
    return rows


def _concatenate(build: Builder, vectors: Sequence[Value]) -> Value:
    while len(vectors) > 1:
        pairs = zip(vectors[::2], vectors[1::2], strict=True)
        vectors = [build.shuffle(first, second, range(2 * first.type.lanes)) for first, second in pairs]
    return vectors[0]


def _zipped(width: int, run: int, start: int) -> list[int]:
    """Takes elements of two vectors in turns, from `start` within each run."""
    return [at - at % run + start + at % run // 2 + width * (at % 2) for at in range(width)]


def lane_reader(build: Builder, vector: Value, by_stack: bool = False) -> Callable[[Value], Value]:
    """Gives a vector's elements by number. A constant one is extracted, unless `by_stack`."""
    element, here = padded(vector.type.scalar), Builder.before(build.freeze(vector))

    @cache
    def slot() -> Value:
        lanes = vector.type.lanes
        stored, place = (
            here.cast(Op.ZEXT, vector, vector_type(element, lanes)),
            here.alloca(array_type(element, lanes), 32),
        )
        # Intel's CPUs do not forward the upper half of a larger store at all.
        for start in range(0, lanes, step := min(lanes, 32 // element.size)):
            piece = here.shuffle(stored, None, range(start, start + step))
            here.store(piece, here.gep(element, place, start), element.size).flags = ("volatile",)
        return place

    def read(index: Value) -> Value:
        if index.is_constant and not by_stack:
            return build.extract(vector, index)
        return build.cast(Op.TRUNC, build.load(element, build.gep(element, slot(), index)), vector.type.scalar)

    return read
