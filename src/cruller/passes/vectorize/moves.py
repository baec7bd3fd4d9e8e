"""Loads and stores of one vector of items. A lane that is off touches nothing."""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import groupby

from cruller.ir.builder import Builder, type_suffix
from cruller.ir.constants import FALSE, TRUE, Aggregate, constant, zero
from cruller.ir.metadata import Metadata
from cruller.ir.types import FLOAT, VOID, FloatType, IntType, Type, VectorType, vector_type
from cruller.ir.values import Value
from cruller.passes.optimize.cache_hints import LINE, STREAMED
from cruller.passes.vectorize.bundles import is_all
from cruller.passes.vectorize.masks import all_of
from cruller.passes.vectorize.shuffles import pick, unzip, zip_up
from cruller.records import dataclass

LIKELY = Metadata.of('!{!"branch_weights", i32 30, i32 1}')
RARELY = Metadata.of('!{!"branch_weights", i32 1, i32 2000}')


@dataclass(frozen=True)
class Moves:
    build: Builder
    least_masked_bytes: int  # the CPU has no masked access to smaller elements
    least_scattered_bytes: int
    masks_are_slow: bool  # in stores
    avoids_masks: bool  # they are so slow there that it pays to test whether all lanes are on
    owns: bool = False  # the memory is the thread's own, and some lane is on: idle lanes may rewrite what is there
    streams: bool = False  # whole vectors are aligned, and go past the cache

    def load(self, type: Type, address: Value, on: Value) -> Value:
        """Neighbouring elements from one address, or one from each of a vector of addresses."""
        build = self.build
        if is_all(on, 0):
            return zero(type)
        if isinstance(address.type, VectorType):
            return self._masked("gather", type, type, address, on, zero(type))
        if is_all(on, 1) or (self.owns and not isinstance(type.scalar, FloatType)):
            return build.load(type, address, 1)
        if self.owns:
            return build.select(on, build.load(type, address, 1), zero(type))
        if type.scalar.size >= self.least_masked_bytes or on.is_constant:
            return self._masked("load", type, type, address, on, zero(type))
        slot = build.alloca(type)
        for every in branches(build, all_of(build, on)):
            build.store(
                build.load(type, address, 1) if every else self._masked("load", type, type, address, on, zero(type)),
                slot,
            )
        return build.load(type, slot)

    def store(self, value: Value, address: Value, on: Value) -> None:
        build = self.build
        if is_all(on, 0):
            return
        if isinstance(address.type, VectorType):
            self._masked("scatter", VOID, value.type, value, address, on)
        elif is_all(on, 1):
            self.store_whole(value, address)
        elif self.owns:
            self.store_whole(build.select(on, value, build.load(value.type, address, 1)), address)
        elif self.avoids_masks and isinstance(on, Aggregate):
            self._store_runs(value, address, [lane is TRUE for lane in on.operands])
        elif (value.type.scalar.size >= self.least_masked_bytes and not self.avoids_masks) or on.is_constant:
            self._masked("store", VOID, value.type, self._apart_from_truncation(value), address, on)
        else:
            for every in branches(build, all_of(build, on)):
                self.store(value, address, constant(on.type, 1)) if every else self._masked(
                    "store", VOID, value.type, value, address, on
                )

    def _store_runs(self, value: Value, address: Value, lanes: list[bool]) -> None:
        build = self.build
        for run in (list(run) for is_on, run in groupby(range(len(lanes)), lanes.__getitem__) if is_on):
            part = build.shuffle(value, None, run) if len(run) > 1 else build.extract(value, run[0])
            build.store(part, build.offset(address, run[0] * value.type.scalar.size), 1)

    def _apart_from_truncation(self, value: Value) -> Value:
        """For AVX-512, LLVM 22 folds a truncation into a masked store. If it then finds that only one lane is on, it
        stores that lane at its old size. A fence, which costs nothing, hides where the value comes from."""
        type, build = value.type, self.build
        words = type.lanes * type.scalar.size // 4
        if self.least_masked_bytes > 1 or not isinstance(type.scalar, IntType) or type.scalar.size > 4 or not words:
            return value
        floats = build.bitcast(value, vector_type(FLOAT, words) if words > 1 else FLOAT)
        return build.bitcast(build.intrinsic("arithmetic.fence", floats), type)

    def store_whole(self, value: Value, address: Value) -> None:
        store = self.build.store(value, address, min(value.type.size, LINE) if self.streams else 1)
        store.metadata = {STREAMED: Metadata.of("!{i32 1}")} if self.streams else {}

    def _masked(self, name: str, result: Type, type: Type, *arguments: Value) -> Value:
        at = int(result is VOID)
        call = self.build.call_named(
            f"llvm.masked.{name}.{type_suffix(type)}.{type_suffix(arguments[at].type)}", result, *arguments
        )
        call.argument_attributes = (*[()] * at, ("align 1",))
        return call

    def load_chunks(self, element: Type, count: int, starts: Sequence[int], address: Value, on: Value) -> list[Value]:
        """The vectors that hold `count` fields for each lane, from where its record starts, in elements after the
        address."""
        width, users, chunks = on.type.lanes, _users(starts, count), []
        type, end = vector_type(element, width), max(users) + 1
        for start in range(0, end, width):
            # What lies between two records that are read is there to be read.
            chunk_on = on if is_all(on, 1) and start + width <= end else self._chunk_mask(on, start, users)
            chunks.append(self.load(type, self.build.offset(address, start * element.size), chunk_on))
        return chunks

    def load_records(self, element: Type, count: int, starts: Sequence[int], address: Value, on: Value) -> list[Value]:
        """A vector for each of those fields."""
        chunks = self.load_chunks(element, count, starts, address, on)
        if _is_dense(starts, count):
            return unzip(self.build, chunks)
        return [pick(self.build, chunks, [start + field for start in starts]) for field in range(count)]

    def store_records(
        self, fields: Sequence[Value], starts: Sequence[int], address: Value, on: Value, are_packed: bool
    ) -> None:
        width, size, users = on.type.lanes, fields[0].type.scalar.size, _users(starts, len(fields))
        dense = fields if are_packed else zip_up(self.build, fields) if _is_dense(starts, len(fields)) else []
        for start in range(0, max(users) + 1, width):
            lanes = [users[at][0] if at in users else None for at in range(start, start + width)]
            indices = [None if n is None else (start + at - starts[n]) * width + n for at, n in enumerate(lanes)]
            if any(index is not None for index in indices):
                chunk = dense[start // width] if dense else pick(self.build, fields, indices)
                self.store(chunk, self.build.offset(address, start * size), self._chunk_mask(on, start, users))

    def _chunk_mask(self, on: Value, start: int, users: dict[int, list[int]]) -> Value:
        """An element is needed if any lane is on that uses it."""
        width = on.type.lanes
        lanes = [users.get(at, [width]) for at in range(start, start + width)]
        if isinstance(on, Aggregate):
            flags = [*on.operands, FALSE]
            return Aggregate(on.type, [TRUE if any(flags[n] is TRUE for n in each) else FALSE for each in lanes])
        layers = ([each[min(depth, len(each) - 1)] for each in lanes] for depth in range(max(map(len, lanes))))
        return reduce(self.build.or_, [self.build.shuffle(on, zero(on.type), layer) for layer in layers])


def _is_dense(starts: Sequence[int], count: int) -> bool:
    """Whether records of 4, 8 or 16 fields lie one after another."""
    return count in (4, 8, 16) and list(starts) == list(range(0, count * len(starts), count))


def _users(starts: Sequence[int], count: int) -> dict[int, list[int]]:
    """For each element, the lanes whose records hold it."""
    users: dict[int, list[int]] = {}
    for lane, start in enumerate(starts):
        for at in range(start, start + count):
            users.setdefault(at, []).append(lane)
    return users


def branches(build: Builder, condition: Value) -> Iterator[bool]:
    """Builds the two sides of a test, whose first is the likely one: the body of a loop over this fills each."""
    if condition.is_constant:
        yield condition is TRUE
        return
    sides, after = [build.function.add_block() for _ in range(2)], build.function.add_block()
    build.branch_if(condition, *sides).metadata = {"prof": LIKELY}
    for side in sides:
        build.move_to(side)
        yield side is sides[0]
        build.branch(after)
    build.move_to(after)
