"""Makes a function of one iteration, without what is carried. It leaves what that needs in slots, one for each lane."""

from collections.abc import Callable
from typing import NamedTuple

from cruller.analysis.accesses import Accesses, indexed
from cruller.analysis.shapes import Shape, Shapes
from cruller.analysis.structure import Structure
from cruller.ir.builder import Builder
from cruller.ir.constants import integer, zero
from cruller.ir.ops import Op
from cruller.ir.types import I1, I32, POINTER, VOID, PointerType, Type, vector_type
from cruller.ir.values import Argument, Block, Function, Instruction, Value
from cruller.kernel.areas import Areas
from cruller.kernel.inputs import Area, argument_for
from cruller.passes.editing import copy_blocks, remove_dead_code
from cruller.passes.loop_lanes.parts import Parts

Edge = tuple[Block, Block]
_PADDED_LANES = {3: 4}


class Outlined(NamedTuple):
    function: Function
    counter: Argument
    lane: Argument
    sources: dict[Argument, Value]  # what the other arguments stand for in the loop's function, but for the slots
    slots: dict[Instruction | Edge, Area]  # for an edge, all ones where it was taken

    def analyse(self, width: int) -> Accesses:
        inputs: dict[Argument, Shape] = {self.counter: (1, 0), self.lane: (1, 0)}
        return Accesses(Shapes(Structure(self.function), inputs), inputs, width, frozenset())


def slot_type(type: Type) -> Type:
    element = I32 if type.scalar is I1 else type.scalar
    return vector_type(element, _PADDED_LANES.get(type.lanes, type.lanes)) if type.lanes > 1 else element


def outline(parts: Parts, areas: Areas, width: int) -> Outlined:
    loop = parts.loop
    module = loop.header.function.module
    function = module.declare(module.unused_name("cruller.iteration"), VOID, ())
    entry = Builder(function.add_block())
    outlined = Outlined(function, function.add_argument(parts.counter.phi.type), function.add_argument(I32), {}, {})
    twins: dict[Value, Value] = {}
    for instruction in (each for block in loop.blocks for each in block.contents()):
        for operand in instruction.operands:
            if isinstance(operand, Argument) or (isinstance(operand, Instruction) and operand.block not in loop):
                _take_in(operand, entry, outlined, twins)
    entry.branch(copy_blocks(loop.blocks, function, twins)[0])

    def twin_of(instruction: Instruction) -> Instruction:
        twin = twins[instruction]
        assert isinstance(twin, Instruction)
        return twin

    def keep(key: Instruction | Edge, value: Instruction) -> None:
        build, type = (
            Builder.at_start(value.block) if value.op is Op.PHI else Builder.after(value),
            slot_type(value.type),
        )
        area = outlined.slots[key] = areas.fixed(type.size * width)
        stored = build.resize(value, value.type.with_scalar(I32)) if value.type.scalar is I1 else value
        if type.lanes > value.type.lanes:
            stored = build.shuffle(stored, zero(stored.type), range(type.lanes))
        build.store(stored, build.gep(type, argument_for(function, area, POINTER), outlined.lane), 1)

    for value in parts.handed:
        keep(value, twin_of(value))
    for phi in (each for each in parts.carried if each.op is Op.PHI and each.block is not loop.header):
        ways = dict.fromkeys(block for _, block in phi.incoming)
        for source in (block for block in list(ways)[1:] if (block, phi.block) not in outlined.slots):
            copies = [(integer(I32, -(block is source)), twins[block]) for _, block in phi.incoming]
            keep((source, phi.block), Builder.before(twin_of(phi)).phi(I32, *copies))  # type: ignore[arg-type]

    latch = twin_of(loop.latches[0].terminator)
    Builder.before(latch).ret()
    latch.erase()
    twin_of(parts.counter.phi).replace_with(outlined.counter)
    for phi in (each for each in loop.header.phis if each is not parts.counter.phi):
        twin_of(phi).replace_with(zero(phi.type))
    remove_dead_code(function)
    return outlined


def _take_in(value: Value, entry: Builder, outlined: Outlined, twins: dict[Value, Value]) -> None:
    """An address is computed again from its base, so that its distance from others shows."""
    if value in twins or not isinstance(value, Argument | Instruction):
        return
    if isinstance(value, Instruction) and value.op is Op.GEP and isinstance(value.type, PointerType):
        for operand in value.operands:
            _take_in(operand, entry, outlined, twins)
        twins[value] = entry.insert(value.copy([twins.get(each, each) for each in value.operands]))
    else:
        argument = twins[value] = outlined.function.add_argument(value.type)
        argument.input, outlined.sources[argument] = value.input, value


def iterations_are_apart(
    accesses: Accesses, root_of: Callable[[Value], Value], may_overlap: Callable[[Value, Value], bool]
) -> bool:
    """Whether none writes what another reads or writes. The addresses must be narrow."""
    every = list(accesses.shapes.structure.function.instructions(Op.LOAD, Op.STORE))
    return all(
        _stay_in_one_record(store, other, accesses.shapes)
        for store in every
        if store.op is Op.STORE
        for other in every
        if may_overlap(root_of(store.address), root_of(other.address))
    )


def _stay_in_one_record(first: Instruction, second: Instruction, shapes: Shapes) -> bool:
    own, other, stride = indexed(first.address), indexed(second.address), shapes[first.address][0]
    if not own or not other or own[:3] != other[:3] or not stride:
        return False
    end = max(own[3] + first.accessed_type.size, other[3] + second.accessed_type.size)
    return end - min(own[3], other[3]) <= abs(stride)
