"""Runs a region for a tile of work-items at once, with neighbouring items in the lanes of vectors.

    %i = add i32 %id, %n                %i = add i32 %first_id, %n          the same step in each lane: one scalar
    %x = load float, ptr %a[%i]    =>   %x = load <8 x float>, ptr %a[%i]
    %y = fmul float %x, %x              %y = fmul <8 x float> %x, %x

The region must be in the forms LOOPS, SCALARS and NO_STACK.
"""

from collections.abc import Callable, Sequence
from functools import cache

from cruller.analysis.accesses import Accesses
from cruller.analysis.ids import id_shapes
from cruller.analysis.shapes import UNIFORM, Shapes
from cruller.analysis.structure import Structure
from cruller.ir.builder import Builder
from cruller.ir.types import I32
from cruller.ir.values import Function, Value
from cruller.kernel.inputs import LocalId, Position
from cruller.passes.lower.scalarize import take_apart
from cruller.passes.vectorize.bundles import Bundle, Bundles, Tile, numbers, uniform
from cruller.passes.vectorize.control import Linearizer
from cruller.passes.vectorize.instructions import Instructions
from cruller.passes.vectorize.masks import Mask
from cruller.passes.vectorize.moves import Moves

RowArguments = Callable[[int], Sequence[Value | None]]  # those of the first item in that row of a tile


def analyse(region: Function, order: tuple[int, ...], tile: Tile, row_length: int = 0) -> Accesses:
    """`order` has the dimensions of the lanes and of the rows first. `row_length` is the group's, if it is known."""
    down = int(tile.rows > 1)
    item = (1, (row_length or None) if down else 0)
    positions = {Position.ROW: (0, down), Position.ITEM: item, Position.IN_TILE: (1, tile.span * down)}
    inputs = id_shapes(region, order, ((1, 0), (0, down), UNIFORM), positions)
    aligned = frozenset[Value](argument for argument in inputs if argument.input == LocalId(order[0]))
    return Accesses(Shapes(Structure(region), inputs), inputs, tile.width, aligned)


def vectorize(moves: Moves, accesses: Accesses, tile: Tile, arguments_of: RowArguments, count: Value | None) -> None:
    """With `count`, only so many lanes of the tile's one vector are on."""
    build: Builder = moves.build
    bundles, shapes = Bundles(build, tile), accesses.shapes
    of_row = cache(arguments_of)
    for place, argument in enumerate(shapes.structure.function.arguments):
        # Only a value without a constant step from row to row is needed for the further rows.
        values = [of_row(row)[place] for row, _ in tile.parts(shapes[argument])]
        if parts := [take_apart(build, value) for value in values if value]:
            bundles.known[argument] = [Bundle(shapes[argument], list(each)) for each in zip(*parts, strict=True)]
    lanes = None
    if count:
        on = build.compare("ult", numbers(I32, range(tile.width)), bundles.part(uniform(count), 0, 0))
        lanes = Bundle((None, 0), [on])
    Linearizer(Instructions(bundles, accesses, moves), shapes, Mask(bundles, lanes, False)).run()
    build.location = None
