"""Loads and stores for a whole tile, each in the way that `Accesses` finds for it."""

from collections.abc import Callable, Iterator
from itertools import groupby

from cruller.analysis.accesses import Access, Accesses, indexed
from cruller.analysis.shapes import VARYING, Shape, dependence
from cruller.ir.constants import FALSE, TRUE, Aggregate, Integer, integer, zero
from cruller.ir.ops import Op
from cruller.ir.types import I8, I32, I64, LOCAL, Type, array_type, int_type, pointer_type, vector_type
from cruller.ir.values import Instruction, Value, Variable
from cruller.kernel.inputs import Area
from cruller.passes.lower.scalarize import take_apart
from cruller.passes.optimize.cache_hints import LINE, STREAMED
from cruller.passes.optimize.pack_fields import PACKED
from cruller.passes.vectorize.bundles import Bundle, Bundles, is_all, numbers
from cruller.passes.vectorize.masks import Mask, all_of, any_of, bits, either, mask_shape, negated
from cruller.passes.vectorize.moves import Moves, branches
from cruller.passes.vectorize.shuffles import lane_reader, permute, records_of, transpose
from cruller.records import replace

_ZEROS = "cruller.zeros"
_SPARE_BYTES = 128  # the largest vector of OpenCL


class Memory:
    def __init__(self, bundles: Bundles, accesses: Accesses, moves: Moves) -> None:
        self.bundles, self.accesses, self.moves = bundles, accesses, moves
        self.build, self.width = bundles.build, bundles.tile.width
        self._spare: Value | None = None

    def _or_spare(self, access: Instruction, address: Value, on: Value) -> Value:
        """An access that no item makes goes elsewhere: choosing an address is cheaper than branching.

        A load then gives zeros, since stray bits could be subnormal numbers, which are slow.
        """
        if is_all(on, 1):
            return address
        build, type = self.build, array_type(I8, max(_SPARE_BYTES, 8 * self.width))
        if access.op is Op.STORE:
            spare = self._spare = self._spare or build.alloca(type, 16)
        else:
            spare = build.module.globals.setdefault(_ZEROS, Variable(_ZEROS, type, zero(type), read_only=True))
        spare = build.cast(Op.ADDRSPACECAST, spare, address.type.scalar)
        return build.select(on, address, spare if address.type is spare.type else build.splat(spare, self.width))

    def _in_arena(self, moves: Moves, access: Instruction, start: Value, on: Value) -> tuple[Moves, Value]:
        """Does without a masked access where that is slow, or holds up a later load, and the memory allows it."""
        base = (indexed(access.address) or [access.address])[0]
        is_owned = base.type is pointer_type(LOCAL) or isinstance(base.input, Area)
        if not is_owned or is_all(on, 1):
            return moves, start
        if on.is_constant:
            return replace(moves, owns=True), start
        if access.accessed_type.size < moves.least_masked_bytes or (access.op is Op.STORE and moves.masks_are_slow):
            return replace(moves, owns=True), self._or_spare(access, start, any_of(self.build, on))
        return moves, start

    def load(self, load: Instruction, mask: Mask) -> list[Bundle]:
        if self._runs_down(load, mask):
            return [self._load_down(load, mask)]
        address, kind = self.bundles[load.address], self.accesses.kind(load)
        shape, parts = dependence(address.shape), []
        for row, column in self.bundles.tile.parts(shape):
            on = mask.serving(shape, row, column)
            if column is None:
                parts.append(self._load_one(load, self._or_spare(load, self.bundles.part(address, row, None), on)))
            else:
                parts.append(self._load_vector(load, kind, row, column, on))
        return [Bundle(shape, list(field)) for field in zip(*parts, strict=True)]

    def _load_one(self, load: Instruction, address: Value) -> list[Value]:
        element = load.type.scalar
        return [
            self.build.load(element, self.build.offset(address, at * element.size), 1) for at in range(load.type.lanes)
        ]

    def _load_vector(self, load: Instruction, kind: Access, row: int, column: int, on: Value) -> list[Value]:
        build, element, count = self.build, load.type.scalar, load.type.lanes
        type = vector_type(element, self.width)
        if is_all(on, 0):
            return [zero(type)] * count
        if kind in (Access.REVERSED, Access.EXCHANGED):
            start, lanes = self._window(load, kind, row, column)
            moves, start = self._in_arena(self.moves, load, start, on)
            return [permute(build, moves.load(type, start, permute(build, on, lanes)), lanes)]
        if kind is Access.GATHERED:
            return self._gather(load, row, column, on)

        def in_order(start: Value) -> list[Value]:
            start, starts = self._from_lowest(start, distances, element)
            if count == 1 and starts == list(range(self.width)):
                moves, start = self._in_arena(self.moves, load, start, on)
                return [moves.load(type, start, on)]
            if PACKED in load.metadata:
                return self.moves.load_chunks(element, count, starts, start, on)
            return self.moves.load_records(element, count, starts, start, on)

        address, distances = self.bundles[load.address], self._distances(load, kind)
        if address.shape[0] is not None:
            return in_order(self.bundles.first(address, row, column))
        start, holds = self._test(load, distances, row, column, on)
        slots = [build.alloca(type) for _ in range(count)]
        for as_hoped in branches(build, holds):
            if not as_hoped:
                fields = self._gather(load, row, column, on)
            elif any(distances):
                fields = in_order(start)
            else:
                fields = [
                    build.splat(each, self.width)
                    for each in self._load_one(load, self._or_spare(load, start, any_of(build, on)))
                ]
            for field, slot in zip(fields, slots, strict=True):
                build.store(field, slot)
        return [build.load(type, slot) for slot in slots]

    def store(self, store: Instruction, mask: Mask) -> None:
        if self._runs_down(store, mask):
            return self._store_down(store, mask)
        bundles, kind = self.bundles, self.accesses.kind(store)
        address, fields = bundles[store.address], bundles.components(store.operands[0])
        shape: Shape = mask_shape(address.shape, *(field.shape for field in fields))
        for row, parts in groupby(bundles.tile.parts(shape), key=lambda part: part[0]):
            columns = [column for _, column in parts]
            for moves in self._ways_to_store(store, mask, row, 0, bundles.tile.span):
                for column in columns:
                    values, on = [bundles.part(each, row, column) for each in fields], mask.serving(shape, row, column)
                    if is_all(on, 0):
                        continue
                    if kind is Access.UNIFORM:
                        self._store_one(store, values, bundles.part(address, row, None), on)
                    else:
                        assert column is not None
                        self._store_vector(moves, store, values, row, column, on)

    def _ways_to_store(self, store: Instruction, mask: Mask, row: int, column: int, run: int) -> Iterator[Moves]:
        """Builds a store twice if it may stream: that pays only where `run` neighbouring items fill whole lines."""
        if STREAMED not in store.metadata or not mask.is_full or run * store.accessed_type.size % LINE:
            yield self.moves
            return
        start = self.build.cast(Op.PTRTOINT, self.bundles.first(self.bundles[store.address], row, column), I64)
        for is_aligned in branches(self.build, self.build.is_zero(self.build.and_(start, LINE - 1))):
            yield replace(self.moves, streams=is_aligned)

    def prefetch(self, call: Instruction) -> None:
        """For each line of an address with constant strides."""
        address, tile = self.bundles[call.operands[0]], self.bundles.tile
        across, down = (stride or 0 for stride in address.shape)
        offsets = (row * down + item * across for row in range(tile.rows) for item in range(tile.span))
        for line in dict.fromkeys(offset // LINE for offset in offsets):
            self.build.insert(call.copy([self.build.offset(address.values[0], line * LINE), *call.operands[1:]]))

    def _store_one(self, store: Instruction, values: list[Value], address: Value, on: Value) -> None:
        """Of items that write to one place, the last wins."""
        build = self.build
        if on.type.lanes > 1:
            flags = build.resize(bits(build, on), I64)
            lane = (
                self.width - 1 if is_all(on, 1) else build.sub(63, build.intrinsic("ctlz", build.or_(flags, 1), TRUE))
            )
            values, on = [build.extract(value, lane) for value in values], any_of(build, on)
        address = self._or_spare(store, address, on)
        for at, value in enumerate(values):
            build.store(value, build.offset(address, at * value.type.size), 1)

    def _store_vector(
        self, moves: Moves, store: Instruction, values: list[Value], row: int, column: int, on: Value
    ) -> None:
        build, address = self.build, self.bundles[store.address]
        kind = self.accesses.kind(store)

        def in_order(start: Value) -> None:
            start, starts = self._from_lowest(start, self._distances(store, kind), values[0].type.scalar)
            if len(values) == 1 and starts == list(range(self.width)):
                way, start = self._in_arena(moves, store, start, on)
                way.store(values[0], start, on)
            else:
                moves.store_records(values, starts, start, on, PACKED in store.metadata)

        if kind in (Access.REVERSED, Access.EXCHANGED):
            start, lanes = self._window(store, kind, row, column)
            moves, start = self._in_arena(moves, store, start, on)
            moves.store(permute(build, values[0], lanes), start, permute(build, on, lanes))
        elif kind is Access.GATHERED or (kind is Access.RECORDS and moves.avoids_masks and self._has_gaps(store)):
            self._scatter(store, values, row, column, on)
        elif address.shape[0] is not None:
            in_order(self.bundles.first(address, row, column))
        else:
            start, holds = self._test(store, self._distances(store, kind), row, column, on)
            for as_hoped in branches(build, holds):
                if as_hoped:
                    in_order(start)
                else:
                    self._scatter(store, values, row, column, on)

    def _has_gaps(self, access: Instruction) -> bool:
        type = access.accessed_type
        return self.bundles[access.address].shape[0] != type.lanes * type.scalar.size

    def indexed(self, access: Instruction, row: int, column: int) -> tuple[Value, Value, int]:
        """A scalar base, a vector of indices and their unit; or a vector of addresses as the indices."""
        bundles, parts = self.bundles, indexed(access.address)
        if parts and bundles[parts[0]].shape[0] == 0:
            base, index, unit, displacement = parts
            start = self.build.offset(bundles.part(bundles[base], row, None), displacement)
            return start, bundles.part(bundles[index], row, column), unit
        addresses = bundles.part(bundles[access.address], row, column)
        return addresses, addresses, 0

    def _at(self, base: Value, index: Value, unit: int, displacement: int = 0) -> Value:
        if not unit:
            return self.build.offset(index, displacement)
        return self.build.gep(
            int_type(8 * unit) if unit in (1, 2, 4, 8) else array_type(I8, unit),
            self.build.offset(base, displacement),
            index,
        )

    def _window(self, access: Instruction, kind: Access, row: int, column: int) -> tuple[Value, Value]:
        """Where the elements start that the lanes share out, and which each takes. That order is its own inverse."""
        build, bundles, last = self.build, self.bundles, self.width - 1
        if kind is Access.REVERSED:
            first = bundles.first(bundles[access.address], row, column)
            return build.offset(first, -last * access.accessed_type.size), numbers(I32, range(last, -1, -1))
        exchanged = self.accesses.exchange(access)
        assert exchanged
        distance = build.and_(bundles.part(bundles[exchanged], row, None), last)
        if isinstance(distance, Integer):
            lanes = numbers(I32, [lane ^ distance.value for lane in range(self.width)])
        else:
            lanes = build.xor(build.splat(distance, self.width), numbers(I32, range(self.width)))
        (base, _, unit), parts = self.indexed(access, row, column), indexed(access.address)
        assert parts
        return self._at(base, build.sub(self._first_index(parts[1], row, column), distance), unit), lanes

    def _first_index(self, index: Value, row: int, column: int) -> Value:
        """Lane 0 of an exchanged index, worked out in scalars."""
        bundle = self.bundles[index]
        if bundle.shape[0] is not None:
            return self.bundles.first(bundle, row, column)
        assert isinstance(index, Instruction)
        left, right = (self._first_index(operand, row, column) for operand in index.operands)
        return self.build.binary(index.op, left, right)

    def _distances(self, access: Instruction, kind: Access) -> list[int]:
        """How many bytes from lane 0's address each lane's is, or is hoped to be."""
        if kind is Access.LIKELY_NEAR:
            return self.accesses.pattern(access) or []
        stride = self.bundles[access.address].shape[0]
        stride = access.accessed_type.size * (kind is Access.LIKELY_CONTIGUOUS) if stride is None else stride
        return [lane * stride for lane in range(self.width)]

    def _from_lowest(self, first: Value, distances: list[int], element: Type) -> tuple[Value, list[int]]:
        lowest = min(distances)
        return self.build.offset(first, lowest), [(each - lowest) // element.size for each in distances]

    def _test(self, access: Instruction, distances: list[int], row: int, column: int, on: Value) -> tuple[Value, Value]:
        """Lane 0's address, and whether the lanes that are on lie at these distances from it."""
        build = self.build
        base, indices, unit = self.indexed(access, row, column)
        if unit and any(distance % unit for distance in distances):
            base = indices = self._at(base, indices, unit)
            unit = 0
        if isinstance(indices, Aggregate):
            known = [each.signed for each in indices.operands if isinstance(each, Integer)]
            holds = [(each - known[0]) * unit for each in known] == distances
            return self._at(base, indices.operands[0], unit), TRUE if holds else FALSE
        indices = build.freeze(indices)
        first = build.extract(indices, 0)
        if unit:
            hoped = build.add(build.splat(first, self.width), numbers(I32, [each // unit for each in distances]))
        else:
            hoped = build.gep(I8, first, numbers(I64, distances))
        agrees = build.compare("eq", indices, hoped)
        holds_for_all = all_of(build, agrees if is_all(on, 1) else either(build, agrees, negated(build, on)))
        return self._at(base, first, unit), holds_for_all

    def _lane_addresses(self, access: Instruction, row: int, column: int, on: Value) -> Callable[[int], Value]:
        build, address = self.build, self.bundles[access.address]
        if address.shape[0] is not None and is_all(on, 1):
            first, stride = self.bundles.first(address, row, column), address.shape[0]
            return lambda lane: build.offset(first, lane * stride)
        base, indices, unit = self.indexed(access, row, column)
        if not is_all(on, 1):
            indices, unit = self._or_spare(access, self._at(base, indices, unit), on), 0
        read = lane_reader(build, indices, by_stack=True)
        return lambda lane: self._at(base, read(integer(I64, lane)), unit)

    def _gather(self, load: Instruction, row: int, column: int, on: Value) -> list[Value]:
        build, element, count = self.build, load.type.scalar, load.type.lanes
        type = vector_type(element, self.width)
        if count < 3 and element.size >= 4:
            base, indices, unit = self.indexed(load, row, column)
            return [self.moves.load(type, self._at(base, indices, unit, at * element.size), on) for at in range(count)]
        address = self._lane_addresses(load, row, column, on)
        records = [build.load(load.type, address(lane), 1) for lane in range(self.width)]
        return transpose(build, records) if count > 1 else [build.compose(type, records)]

    def _scatter(self, store: Instruction, values: list[Value], row: int, column: int, on: Value) -> None:
        build, type = self.build, store.accessed_type
        if len(values) < 3 and type.scalar.size >= max(4, self.moves.least_scattered_bytes):
            base, indices, unit = self.indexed(store, row, column)
            for at, value in enumerate(values):
                self.moves.store(value, self._at(base, indices, unit, at * type.scalar.size), on)
            return
        address = self._lane_addresses(store, row, column, on)
        records = records_of(build, values) if len(values) > 1 else take_apart(build, values[0])
        for lane, record in enumerate(records):
            build.store(record, address(lane), 1)

    def _runs_down(self, access: Instruction, mask: Mask) -> bool:
        """Whether one lane's elements in all rows can move as one record."""
        return self.accesses.runs_down(access, self.bundles.tile.rows) and mask.bundle.shape[1] == 0

    def _load_down(self, load: Instruction, mask: Mask) -> Bundle:
        tile, columns = self.bundles.tile, []
        for column in range(tile.columns):
            address, type = self._lane_addresses(load, 0, column, mask.of(0, column)), vector_type(load.type, tile.rows)
            columns.append(
                transpose(self.build, [self.build.load(type, address(lane), 1) for lane in range(tile.width)])
            )
        return Bundle(VARYING, [rows[row] for row in range(tile.rows) for rows in columns])

    def _store_down(self, store: Instruction, mask: Mask) -> None:
        bundles = self.bundles
        for column in range(bundles.tile.columns):
            rows = [bundles.part(bundles[store.operands[0]], row, column) for row in range(bundles.tile.rows)]
            address = self._lane_addresses(store, 0, column, mask.of(0, column))
            records = records_of(self.build, rows)
            for moves in self._ways_to_store(store, mask, 0, column, len(rows)):
                for lane, record in enumerate(records):
                    moves.store_whole(record, address(lane))
