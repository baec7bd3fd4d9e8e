"""How values and control differ between work-items that run together.

A shape holds, for each of two directions, what a value gains from one item to the next, modulo its type's
size; or None where that is no constant. A pointer's gain is in bytes. Items that are idle at an instruction
do not count. The function must be reducible, and values must leave loops through phis.
"""

import heapq
from collections.abc import Mapping, Set

from cruller.analysis.calls import is_elementwise
from cruller.analysis.loops import Loop
from cruller.analysis.structure import END, Structure, Target
from cruller.ir import intrinsics
from cruller.ir.constants import Integer, Undefined
from cruller.ir.ops import ATOMICS, Op
from cruller.ir.types import IntType, PointerType, StructType, Type, bit_width, member_type
from cruller.ir.values import Argument, Block, Instruction, Value

Shape = tuple[int | None, int | None]
UNIFORM: Shape = (0, 0)
VARYING: Shape = (None, None)
# Strides, in bytes, at which a 32-bit index does not wrap even for the idle items of a tile: see NARROW_LIMIT.
_MOST_ACROSS, _MOST_DOWN = 1 << 14, 1 << 17


def wrap(number: int, bits: int) -> int:
    """The signed number of that width with the same low bits."""
    return ((number + (1 << bits - 1)) & ((1 << bits) - 1)) - (1 << bits - 1)


def gep_terms(gep: Instruction) -> tuple[list[tuple[Value, int]], int]:
    """Each variable index with the bytes that it counts in, and the constant rest."""
    terms, constant, type = [], 0, gep.element_type
    for depth, index in enumerate(gep.operands[1:]):
        if depth and isinstance(type, StructType):
            assert isinstance(index, Integer)
            constant, type = constant + type.offsets[index.value], type.fields[index.value]
            continue
        type = member_type(type, 0) if depth else type
        if isinstance(index, Integer):
            constant += index.signed * type.size
        else:
            terms.append((index, type.size))
    return terms, constant


def is_addition(instruction: Instruction) -> bool:
    return instruction.op is Op.ADD or (instruction.op is Op.OR and "disjoint" in instruction.flags)


def linear_terms(instruction: Instruction) -> list[tuple[Value, int]] | None:
    """The operands and factors of an integer that is, but for a constant, their sum modulo its size."""
    if not isinstance(instruction.type, IntType):
        return None
    op, operands = instruction.op, instruction.operands
    if op is Op.SUB or is_addition(instruction):
        return [(operands[0], 1), (operands[1], -1 if op is Op.SUB else 1)]
    if op is Op.TRUNC:
        return [(operands[0], 1)]
    if op in (Op.MUL, Op.SHL, Op.XOR) and isinstance(number := operands[1], Integer):
        if op is Op.XOR:
            return [(operands[0], -1)] if number.signed == -1 else None
        return [(operands[0], number.signed if op is Op.MUL else 1 << min(number.value, instruction.type.bits))]
    return None


def has_effects(call: Instruction) -> bool:
    """Whether a call may do more than compute its result from its arguments."""
    callee = call.callee
    return "memory(none)" not in call.attributes and not (callee and "memory(none)" in callee.attributes)


def is_plain(access: Instruction) -> bool:
    """Whether a load or a store is neither atomic nor volatile."""
    return not access.ordering and "volatile" not in access.flags


def join(first: Shape | None, second: Shape) -> Shape:
    if first is None:
        return second
    return first[0] if first[0] == second[0] else None, first[1] if first[1] == second[1] else None


def _at_most(stride: int | None, limit: int) -> int | None:
    return stride if stride is not None and abs(stride) <= limit else None


def dependence(shape: Shape) -> Shape:
    """The shape of an arbitrary function of a value."""
    return 0 if shape[0] == 0 else None, 0 if shape[1] == 0 else None


class Shapes:
    """`inputs` has the arguments that are not uniform. An integer among them never wraps from item to item.

    With `changing`, the items are a group's and not those of one vector. They then run at different times, and
    those loads may find another value for each.
    """

    def __init__(
        self, structure: Structure, inputs: Mapping[Argument, Shape], changing: Set[Instruction] | None = None
    ) -> None:
        self.structure, self._changing = structure, changing
        self._shapes: dict[Value, Shape] = dict(inputs.items())
        self.joins: dict[Block, Shape] = {}  # blocks that items reach by different edges, or at different times
        self.divergent_loops: set[Loop] = set()
        self._split: set[Block] = set()
        self.branches: dict[Block, Shape] = {}  # the blocks whose branch may send items different ways
        self._left: set[tuple[Loop, Shape]] = set()
        blocks = structure.loops.dominators.order
        self._pending = [i for block in reversed(blocks) for i in reversed(block.contents())]
        self._unknown: set[Value] = set(self._pending)
        self._queued = set(self._pending)
        while self._pending:
            instruction = self._pending.pop()
            self._queued.remove(instruction)
            self._update(instruction)

    def __getitem__(self, value: Value) -> Shape:
        return self._shapes.get(value, UNIFORM)

    def is_uniform(self, value: Value) -> bool:
        return self._shapes.get(value, UNIFORM) == UNIFORM

    def partial_blocks(self) -> set[Block]:
        """The blocks that some items may run without the others."""
        structure, partial = self.structure, set(self._split)
        for node in structure.position:
            if node is not END and (node.header if isinstance(node, Loop) else node) in partial:
                partial.update(structure.children[node])
        return partial.union(*(loop.blocks for loop in self.divergent_loops))

    def _revisit(self, instructions: Mapping[Instruction, int] | list[Instruction]) -> None:
        fresh = [instruction for instruction in instructions if instruction not in self._queued]
        self._queued.update(fresh)
        self._pending += fresh

    def _update(self, instruction: Instruction) -> None:
        if instruction.op in (Op.BR, Op.SWITCH):
            shape = dependence(self[instruction.operands[0]])
            if shape != self.branches.get(instruction.block, UNIFORM):
                self.branches[instruction.block] = shape
                self._diverge(instruction.block, shape)
            return
        shape = self._phi(instruction) if instruction.op is Op.PHI else self._operation(instruction)
        if instruction in self._unknown:
            self._unknown.remove(instruction)
        elif (shape := join(self[instruction], shape)) == self[instruction]:
            return
        self._shapes[instruction] = shape
        self._revisit(instruction.users)

    def _phi(self, phi: Instruction) -> Shape:
        values = [value for value in dict.fromkeys(phi.operands) if not isinstance(value, Undefined)]
        shape = None
        for value in values:
            if value not in self._unknown:
                shape = join(shape, self[value])
        across, down = shape or UNIFORM
        mixed = self.joins.get(phi.block, UNIFORM)
        return across if mixed[0] == 0 else None, down if mixed[1] == 0 else None

    def _operation(self, instruction: Instruction) -> Shape:
        op, operands = instruction.op, instruction.operands
        if op is Op.CALL:
            name = instruction.callee_name
            if self._changing is not None and has_effects(instruction):
                return VARYING
            if name.startswith((intrinsics.SUB_GROUP_BALLOT, intrinsics.ALL_ITEMS, intrinsics.FIRST_ITEM)):
                return UNIFORM
            if name.startswith(intrinsics.SUB_GROUP_SHUFFLE):
                return UNIFORM if self.is_uniform(operands[0]) or self.is_uniform(operands[1]) else VARYING
            if name.startswith((intrinsics.ZIP, intrinsics.UNZIP)):
                return None, dependence(self[operands[0]])[1]
            if has_effects(instruction):
                return VARYING
        elif op in ATOMICS or op is Op.ALLOCA or (op is Op.LOAD and self._may_change(instruction)):
            return VARYING
        shapes = [shape for value in operands if (shape := self._shapes.get(value, UNIFORM)) != UNIFORM]
        if not shapes:
            return UNIFORM
        if op is Op.CALL and not is_elementwise(instruction):
            return VARYING
        if (terms := self._terms(instruction)) is not None:
            across, down = self._sum(terms, instruction.type)
            if op is Op.GEP and any(bit_width(index.type) < 64 for index, _ in terms):
                return _at_most(across, _MOST_ACROSS), _at_most(down, _MOST_DOWN)
            return across, down
        if instruction.predicate in ("eq", "ne") and isinstance(operands[0].type, IntType):
            return dependence(self._sum([(operands[0], 1), (operands[1], -1)], operands[0].type))
        if op is Op.SELECT and self.is_uniform(operands[0]):
            return join(self[operands[1]], self[operands[2]])
        return tuple(0 if all(shape[d] == 0 for shape in shapes) else None for d in (0, 1))  # type: ignore[return-value]

    def _may_change(self, load: Instruction) -> bool:
        return not is_plain(load) if self._changing is None else load in self._changing

    def _terms(self, instruction: Instruction) -> list[tuple[Value, int]] | None:
        op, first = instruction.op, instruction.operands[0]
        if op is Op.GEP and isinstance(instruction.type, PointerType):
            return [(first, 1), *gep_terms(instruction)[0]]
        if op is Op.ADDRSPACECAST or (op in (Op.ZEXT, Op.SEXT) and isinstance(first, Argument)):
            return [(first, 1)]
        return linear_terms(instruction)

    def _sum(self, terms: list[tuple[Value, int]], type: Type) -> Shape:
        across: int | None = 0
        down: int | None = 0
        bits = bit_width(type)
        for value, factor in terms:
            x, y = self[value]
            across = None if across is None or x is None else wrap(across + x * factor, bits)
            down = None if down is None or y is None else wrap(down + y * factor, bits)
        return across, down

    def _mark_join(self, target: Target, shape: Shape) -> None:
        block = target.header if isinstance(target, Loop) else target
        if block and (joined := join(self.joins.get(block, UNIFORM), shape)) != self.joins.get(block):
            self.joins[block] = joined
            self._revisit(block.phis)

    def _diverge(self, source: Block, shape: Shape) -> None:
        """Follows the parties of a divergent branch, each under its own label, until they are together again."""
        structure = self.structure
        labels: dict[Target, object] = {}
        queue: list[tuple[int, Target]] = []

        def reach(target: Target, label: object) -> None:
            if target not in labels:
                labels[target] = label
                heapq.heappush(queue, (structure.position[target], target))
            elif labels[target] is not label:
                labels[target] = object()
                self._mark_join(target, shape)

        for successor in dict.fromkeys(source.successors):
            reach(structure.target(source, successor), successor)
        while len(queue) > 1:
            target = heapq.heappop(queue)[1]
            if isinstance(target, Loop):
                if (target, shape) in self._left:
                    return
                self._left.add((target, shape))
                self.divergent_loops.add(target)
                for way_out in structure.leaves_to[target]:
                    self._mark_join(way_out, shape)
                    reach(way_out, object())
            elif target is not END:
                self._split.add(target)
                for way_out in structure.leaves_to[target]:
                    reach(way_out, labels[target])
