"""How a function's inputs differ from one work-item to the next."""

from collections.abc import Mapping

from cruller.analysis.shapes import VARYING, Shape, Shapes
from cruller.analysis.structure import Structure
from cruller.ir.values import Argument, Function
from cruller.kernel.inputs import GlobalId, LocalId, Position


def id_shapes(
    function: Function, order: tuple[int, ...], shapes: tuple[Shape, ...], known: Mapping[Position, Shape] = {}
) -> dict[Argument, Shape]:
    """The shape of each argument that tells items apart, given those of the ids along `order`'s dimensions.

    `known` has what the caller knows better of an item's position.
    """
    along = (shapes[0][0], None)
    by_input: dict[object, Shape] = {Position.ITEM: along, Position.IN_TILE: along, Position.ROW: (0, None)}
    by_input.update(known.items())
    by_input |= {kind(d): shape for kind in (LocalId, GlobalId) for d, shape in zip(order, shapes, strict=True)}
    return {argument: by_input[argument.input] for argument in function.arguments if argument.input in by_input}


def shapes_in_any_layout(function: Function) -> Shapes:
    """What is uniform in these is so whichever items run together."""
    return Shapes(Structure(function), id_shapes(function, (0, 1, 2), (VARYING,) * 3))
