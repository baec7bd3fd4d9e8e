"""What stands for one work-item's value when a tile of items runs together."""

from collections.abc import Callable
from typing import NamedTuple

from cruller.analysis.shapes import UNIFORM, Shape
from cruller.ir.builder import Builder
from cruller.ir.constants import Aggregate, Constant, Integer, Undefined, integer, zero
from cruller.ir.types import I8, I64, PointerType, Type, vector_type
from cruller.ir.values import Instruction, Value
from cruller.passes.lower.scalarize import take_apart
from cruller.records import dataclass

Part = tuple[int, int | None]  # a row, and a column of vectors; None stands for the row's first item alone


class Tile(NamedTuple):
    """`rows` rows, each of `columns` vectors of `width` neighbouring items."""

    width: int
    columns: int = 1
    rows: int = 1

    @property
    def span(self) -> int:
        return self.width * self.columns

    def parts(self, shape: Shape) -> list[Part]:
        """Those that a value of this shape needs. The others follow from them."""
        across, down = shape
        if across is not None:
            return [(row, None) for row in range(self.rows if down is None else 1)]
        return [(row, column) for row in range(1 if down == 0 else self.rows) for column in range(self.columns)]


@dataclass(slots=True)
class Bundle:
    shape: Shape
    values: list[Value]  # for `Tile.parts(shape)`

    @property
    def type(self) -> Type:
        return self.values[0].type.scalar


def uniform(value: Value) -> Bundle:
    return Bundle(UNIFORM, [value])


def numbers(type: Type, values: range | list[int]) -> Value:
    return Aggregate(vector_type(type, len(values)), [integer(type, value) for value in values])


class Bundles:
    """The bundles of a function's values. A vector or a struct has one for each of its innermost components."""

    def __init__(self, build: Builder, tile: Tile) -> None:
        self.build, self.tile = build, tile
        self.known: dict[Value, list[Bundle]] = {}
        self._derived: dict[tuple[object, ...], Value] = {}

    def components(self, value: Value) -> list[Bundle]:
        found = self.known.get(value)
        return found if found is not None else [uniform(part) for part in take_apart(self.build, value)]

    def __getitem__(self, value: Value) -> Bundle:
        found = self.known.get(value)
        return found[0] if found else uniform(zero(value.type) if isinstance(value, Undefined) else value)

    def make(self, shape: Shape, compute: Callable[[int, int | None], Value]) -> Bundle:
        return Bundle(shape, [compute(*part) for part in self.tile.parts(shape)])

    def part(self, bundle: Bundle, row: int, column: int | None) -> Value:
        across, down = bundle.shape
        if across is None:
            assert column is not None
            return bundle.values[column if down == 0 else row * self.tile.columns + column]
        if column is None:
            return bundle.values[row] if down is None else self.shifted(bundle.values[0], row * down)
        first, start = (bundle.values[row], 0) if down is None else (bundle.values[0], row * down)
        return self._spread(first, start + column * self.tile.width * across, across)

    def first(self, bundle: Bundle, row: int, column: int) -> Value:
        """Lane 0 of one vector."""
        across, down = bundle.shape
        if across is None:
            return self.build.extract(self.part(bundle, row, column), 0)
        first, start = (bundle.values[row], 0) if down is None else (bundle.values[0], row * down)
        return self.shifted(first, start + column * self.tile.width * across)

    def shifted(self, value: Value, amount: int) -> Value:
        if not amount:
            return value
        return (
            self.build.offset(value, amount) if isinstance(value.type, PointerType) else self.build.add(value, amount)
        )

    def _spread(self, first: Value, start: int, stride: int) -> Value:
        """The vector of `first + start + lane * stride`. It is made where `first` is, so outside inner loops."""
        width = self.tile.width
        steps = [start + lane * stride for lane in range(width)]
        if isinstance(first, Integer):
            if not start and not stride:
                return Aggregate(vector_type(first.type, width), [first] * width)
            return numbers(first.type, [first.value + step for step in steps])
        if (key := (first, start, stride)) not in self._derived:
            source = self._spread(first, 0, 0) if start or stride else first
            build = Builder.after(source) if isinstance(source, Instruction) else self._at_entry()
            if source is first:
                self._derived[key] = build.splat(first, width)
            elif isinstance(first.type, PointerType):
                self._derived[key] = build.gep(I8, source, numbers(I64, steps))
            else:
                self._derived[key] = build.add(source, numbers(first.type, steps))
        return self._derived[key]

    def _at_entry(self) -> Builder:
        return Builder.before(self.build.function.entry.terminator)


def is_all(value: Value, bit: int) -> bool:
    """Whether a boolean, or each of a vector's, is known to be `bit`."""
    parts = value.operands if isinstance(value, Aggregate) else [value]
    return isinstance(value, Constant) and all(isinstance(part, Integer) and part.value == bit for part in parts)
