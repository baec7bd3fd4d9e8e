"""Builds the loop over vectors of iterations, ahead of the loop that then serves the rest."""

from cruller.analysis.accesses import Accesses
from cruller.ir.builder import Builder
from cruller.ir.constants import integer
from cruller.ir.ops import Op
from cruller.ir.types import I1, I32, POINTER, Type, bit_width, int_type
from cruller.ir.values import Argument, Block, Instruction, Value
from cruller.kernel.inputs import argument_for, input_of
from cruller.passes.loop_lanes.outline import Edge, Outlined, slot_type
from cruller.passes.loop_lanes.parts import MOST_COUNT, Parts
from cruller.passes.vectorize import vectorize
from cruller.passes.vectorize.bundles import Tile
from cruller.passes.vectorize.moves import Moves
from cruller.records import replace


def rewrite(parts: Parts, outlined: Outlined, accesses: Accesses, moves: Moves) -> None:
    """Values must leave the loop through phis."""
    loop, (counter, predicate, bound), width = parts.loop, parts.counter, accesses.width
    function, way_in, ((latch, after),) = loop.header.function, loop.way_in, loop.exits
    build = Builder(head := function.add_block(), location=counter.location)
    way_in.replace_operand(loop.header, head)
    starts = {phi: build.phi(phi.type, (phi.value_from(way_in.block), way_in.block)) for phi in loop.header.phis}
    for phi, start in starts.items():
        phi.set_incoming([(start, head), (phi.value_from(latch), latch)])

    first = starts[counter]
    has_enough = build.and_(
        build.compare("ult", first, MOST_COUNT), build.compare("uge", build.sub(bound, first), width)
    )
    build.branch_if(
        build.and_(has_enough, build.compare(predicate, first, bound)), body := function.add_block(), loop.header
    )
    build.move_to(body)

    def given(argument: Argument) -> Value:
        if argument is outlined.counter or argument is outlined.lane:
            return first if argument is outlined.counter else integer(I32, 0)
        return outlined.sources.get(argument) or argument_for(function, input_of(argument), POINTER)

    arguments = [given(each) for each in outlined.function.arguments]
    vectorize(replace(moves, build=build), accesses, Tile(width), lambda row: arguments, None)
    build.location = counter.location

    values: dict[Value, Value] = dict(starts.items())
    for lane in range(width):
        ends = _carry(build, parts, outlined, lane, values)
        values = {phi: ends.get(following := phi.value_from(latch), following) for phi in starts}
    values[counter] = build.add(first, width)
    for phi, start in starts.items():
        start.add_incoming(values[phi], build.block)
    for phi in after.phis:
        phi.add_incoming(ends.get(last := phi.value_from(latch), last), build.block)
    build.branch_if(build.compare(predicate, values[counter], bound), head, after)


def _carry(
    build: Builder, parts: Parts, outlined: Outlined, lane: int, starts: dict[Value, Value]
) -> dict[Value, Value]:
    """Runs what is carried for one iteration, without a branch. Gives its values, and those that were handed to it."""

    def kept(key: Instruction | Edge, type: Type) -> Value:
        stored, area = slot_type(type), argument_for(build.function, outlined.slots[key], POINTER)
        value: Value = build.freeze(build.load(stored, build.offset(area, lane * stored.size), 1))
        if stored.lanes > type.lanes:
            value = build.shuffle(value, None, range(type.lanes))
        return build.resize(value, type) if type.scalar is I1 else value

    values = starts | {each: kept(each, each.type) for each in parts.handed}
    for instruction in (each for each in parts.carried if each not in starts):
        operands = [values.get(each, each) for each in instruction.operands]
        if instruction.op is Op.PHI:
            ways: dict[Block, Value] = dict(zip(instruction.incoming_blocks, operands, strict=True))
            (_, chosen), *others = ways.items()
            for source, value in others:
                chosen = _blend(build, kept((source, instruction.block), I32), value, chosen)
            values[instruction] = chosen
        else:
            twin = values[instruction] = build.insert(instruction.copy(operands))
            # Its promises are void in an iteration that would not have run it.
            twin.flags, twin.name, twin.metadata = (), "", {}
            twin.result_attributes, twin.argument_attributes = (), ()
    return values


def _blend(build: Builder, mask: Value, if_set: Value, otherwise: Value) -> Value:
    """By bits: LLVM would make a branch of a choice between floats, which cannot be predicted."""
    type = if_set.type
    element = int_type(bit_width(type.scalar))
    mask = build.resize(mask, element, signed=True)
    mask = build.splat(mask, type.lanes) if type.lanes > 1 else mask
    first, second = (build.bitcast(build.freeze(each), mask.type) for each in (if_set, otherwise))
    return build.bitcast(build.or_(build.and_(first, mask), build.and_(second, build.not_(mask))), type)
