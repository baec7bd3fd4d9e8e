"""Runs a region for a tile of work-items at once, with neighbouring items in the lanes of vectors.

    %i = add i32 %id, %n                %i = add i32 %first_id, %n          the same step in each lane: one scalar
    %x = load float, ptr %a[%i]    =>   %x = load <8 x float>, ptr %a[%i]
    %y = fmul float %x, %x              %y = fmul <8 x float> %x, %x

The region, and the callees that stay, must be in the forms LOOPS, SCALARS and NO_STACK.
"""

from collections.abc import Callable, Sequence
from functools import cache, partial

from cruller.analysis.accesses import Accesses
from cruller.analysis.ids import id_shapes
from cruller.analysis.shapes import UNIFORM, Shape, Shapes
from cruller.analysis.structure import Structure
from cruller.ir.builder import Builder
from cruller.ir.types import I1, I32, vector_type
from cruller.ir.values import Argument, Function, Value
from cruller.kernel.inputs import LocalId, Position
from cruller.passes.editing import remove_dead_code
from cruller.passes.lower.scalarize import leaf_types, take_apart
from cruller.passes.vectorize.bundles import Bundle, Bundles, Tile, numbers, uniform
from cruller.passes.vectorize.calls import Strides
from cruller.passes.vectorize.control import Linearizer
from cruller.passes.vectorize.instructions import Instructions
from cruller.passes.vectorize.masks import Mask
from cruller.passes.vectorize.moves import Moves
from cruller.records import replace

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
    _run(moves, bundles, accesses, lanes)
    build.location = None


def _run(moves: Moves, bundles: Bundles, accesses: Accesses, lanes: Bundle | None) -> list[Value]:
    """Gives the components of the function's result."""
    instructions = Instructions(bundles, accesses, moves, partial(_define_version, moves, bundles.tile.width))
    linearizer = Linearizer(instructions, accesses.shapes, Mask(bundles, lanes, False))
    linearizer.run()
    return [slot.read().values[0] for slot in linearizer.results]


def _define_version(moves: Moves, width: int, version: Function, callee: Function, strides: Strides) -> None:
    """It takes the mask as an integer, which is never 0, and then the components of each argument."""
    entry, build = Builder(version.add_block()), Builder(version.add_block())
    entry.branch(build.block)
    bundles, (mask, *components) = Bundles(build, Tile(width)), version.arguments
    remaining = iter(components)
    inputs: dict[Argument, Shape] = {each: (stride, 0) for each, stride in zip(callee.arguments, strides, strict=True)}
    for argument, shape in inputs.items():
        bundles.known[argument] = [Bundle(shape, [next(remaining)]) for _ in leaf_types(argument.type)]
    accesses = Accesses(Shapes(Structure(callee), inputs), inputs, width, frozenset())
    lanes = Bundle((None, 0), [build.bitcast(mask, vector_type(I1, width))])
    results = _run(replace(moves, build=build), bundles, accesses, lanes)
    build.ret(build.compose(version.signature.result, results) if results else None)
    remove_dead_code(version)
    for instruction in version.instructions():
        instruction.location = None  # a function's lines can belong to only one of its versions
