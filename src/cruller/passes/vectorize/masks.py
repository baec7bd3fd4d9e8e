"""Which items of a tile are on."""

from functools import reduce

from cruller.analysis.shapes import UNIFORM, Shape, dependence, join
from cruller.ir.builder import Builder
from cruller.ir.constants import FALSE, TRUE, Aggregate, constant
from cruller.ir.types import VectorType, int_type
from cruller.ir.values import Value
from cruller.passes.vectorize.bundles import Bundle, Bundles, is_all, uniform


def bits(build: Builder, booleans: Value) -> Value:
    return build.bitcast(booleans, int_type(booleans.type.lanes))


def any_of(build: Builder, booleans: Value) -> Value:
    if is_all(booleans, 1) or is_all(booleans, 0):
        return TRUE if is_all(booleans, 1) else FALSE
    return build.compare("ne", bits(build, booleans), 0) if isinstance(booleans.type, VectorType) else booleans


def all_of(build: Builder, booleans: Value) -> Value:
    return build.compare("eq", bits(build, booleans), -1) if isinstance(booleans.type, VectorType) else booleans


def both(build: Builder, on: Value, condition: Value) -> Value:
    """A `select`, as the condition may be poison in a lane that is off."""
    if is_all(on, 1) or is_all(condition, 0):
        return condition
    return on if is_all(condition, 1) or is_all(on, 0) else build.select(on, condition, constant(on.type, 0))


def negated(build: Builder, booleans: Value) -> Value:
    if isinstance(booleans, Aggregate):
        return Aggregate(booleans.type, [FALSE if lane is TRUE else TRUE for lane in booleans.operands])
    return build.not_(booleans)


def either(build: Builder, first: Value, second: Value) -> Value:
    if is_all(first, 0) or is_all(second, 1):
        return second
    return first if is_all(second, 0) or is_all(first, 1) else build.or_(first, second)


class Mask:
    """What is derived from a mask is made where the mask was, so outside inner loops."""

    def __init__(self, bundles: Bundles, bundle: Bundle | None, may_be_empty: bool) -> None:
        self.bundles, self.bundle, self.may_be_empty = bundles, bundle or uniform(TRUE), may_be_empty
        self.is_full = bundle is None
        self._home = Builder.before(bundles.build.freeze(TRUE)) if bundle else bundles.build
        self._derived: dict[tuple[int | None, int | None], Value] = {}

    def known_not_empty(self) -> "Mask":
        return Mask(self.bundles, self.bundle, False) if self.may_be_empty else self

    def of(self, row: int | None, column: int | None) -> Value:
        """The lanes that are on in one vector. For None, whether any is on in all the rows, or along one."""
        across, down = self.bundle.shape
        key = (0 if down == 0 else row), (0 if across == 0 and column else column)
        if key not in self._derived:
            self._derived[key] = self._derive(*key)
        return self._derived[key]

    def _derive(self, row: int | None, column: int | None) -> Value:
        (across, down), tile, build = self.bundle.shape, self.bundles.tile, self._home
        if column is None and (row is None or down == 0) and not self.may_be_empty:
            return TRUE
        rows = range(tile.rows) if row is None else [row]
        columns = [column] if column is not None or across == 0 else range(tile.columns)
        parts = [self.bundles.part(self.bundle, each, other) for each in rows for other in columns]
        merged = reduce(lambda first, second: either(build, first, second), parts)
        return any_of(build, merged) if column is None else merged

    def serving(self, shape: Shape, row: int, column: int | None) -> Value:
        """For a part of a value of that shape: where rows follow from each other, any may stand for all."""
        return self.of(row if shape[1] is None else None, column)

    def where(self, condition: Bundle, holds: bool) -> "Mask":
        bundles = self.bundles
        build = bundles.build

        def compute(row: int, column: int | None) -> Value:
            part = bundles.part(condition, row, column)
            return both(build, bundles.part(self.bundle, row, column), part if holds else negated(build, part))

        return Mask(bundles, bundles.make(mask_shape(self.bundle.shape, condition.shape), compute), True)


def mask_shape(*shapes: Shape) -> Shape:
    return reduce(lambda total, shape: join(total, dependence(shape)), shapes, UNIFORM)
