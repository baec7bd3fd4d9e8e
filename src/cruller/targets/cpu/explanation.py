"""Tells, for each line of a kernel, what its plan makes of it."""

from collections import defaultdict
from collections.abc import Iterator
from enum import IntEnum

from cruller.analysis.accesses import Access, Accesses, indexed
from cruller.analysis.pointers import find_roots
from cruller.frontend.signature import Signature
from cruller.ir.ops import ACCESSES, ATOMICS, DIVISIONS, Op
from cruller.ir.types import DOUBLE, FLOAT, LOCAL, pointer_type
from cruller.ir.values import Instruction, Value, Variable
from cruller.kernel.inputs import Area, KeptSlot, KernelArgument, Outcome, Position, ProgramVariable
from cruller.passes.lower.unshared import is_unshared
from cruller.passes.vectorize import analyse
from cruller.passes.vectorize.bundles import Tile
from cruller.passes.vectorize.lane_by_lane import can_combine
from cruller.records import dataclass, field
from cruller.targets.cpu.state import CpuKernel


class Behaviour(IntEnum):
    UNIFORM = 1  # done once for all the items of a vector
    VARYING = 2  # done by all, each with values of its own
    DIVERGENT = 3  # done by some, or deciding which go on


@dataclass
class Line:
    behaviour: Behaviour = Behaviour.UNIFORM
    notes: dict[str, None] = field(default_factory=dict)
    hints: dict[str, None] = field(default_factory=dict)


Lines = defaultdict[tuple[str, int], Line]  # by file and number


def explain_kernel(kernel: CpuKernel, lines: Lines) -> None:
    """Adds to `lines`. The kernel must be planned, and have line tables."""
    order, width = kernel.layout.order, kernel.layout.width
    for plan in kernel.plans if kernel.in_lanes else ():
        # Two rows show what a swap of dimensions would give.
        functions = plan.anywhere, plan.usual if plan.tile else plan.anywhere
        edges, usual = (analyse(each, order, Tile(width, 1, 2)) for each in functions)
        rows = plan.tile.rows if plan.tile else 1
        _Explainer(usual, kernel.signature, rows, order[0], lines).explain_work(singly=not plan.tile)
        _Explainer(edges, kernel.signature, rows, order[0], lines).explain_control()


class _Explainer:
    def __init__(self, accesses: Accesses, signature: Signature, rows: int, dimension: int, lines: Lines) -> None:
        self.accesses, self.shapes, self.structure = accesses, accesses.shapes, accesses.shapes.structure
        self.signature, self.rows, self.dimension, self.lines = signature, rows, dimension, lines

    def _each_line(self) -> Iterator[tuple[Instruction, Line]]:
        rare = self.structure.rare_blocks()
        for instruction in self.structure.function.instructions():
            position = instruction.position
            if position and position.line and instruction.block not in rare and not _is_bookkeeping(instruction):
                yield instruction, self.lines[position.file, position.line]

    def explain_control(self) -> None:
        shapes, rare = self.shapes, self.structure.rare_arms
        splits = {b for b, shape in shapes.branches.items() if shape[0] is None and rare.isdisjoint(b.successors)}
        partial = shapes.partial_blocks() if splits else set()
        partial -= {
            arm for block in shapes.branches.keys() - splits for arm in block.successors if block not in partial
        }
        for instruction, line in self._each_line():
            decides = instruction.op is Op.BR and instruction.block in splits
            varies = any(shapes[each][0] != 0 for each in (instruction, *instruction.operands))
            if decides or (instruction.block in partial and (varies or instruction.op is Op.STORE)):
                line.behaviour = Behaviour.DIVERGENT
            elif varies:
                line.behaviour = max(line.behaviour, Behaviour.VARYING)
            loop = self.structure.loops.innermost.get(instruction.block)
            if decides and loop and any(each not in loop for each in instruction.block.successors):
                line.notes["loop: a vector goes on until its last work-item is done"] = None

    def explain_work(self, singly: bool) -> None:
        roots = find_roots(self.structure.function)
        for instruction, line in self._each_line():
            if instruction.op in ACCESSES:
                root = roots.get(instruction.address, instruction.address)
                verb = (
                    "atomic on" if instruction.op in ATOMICS else "read of" if instruction.op is Op.LOAD else "write to"
                )
                manner = Access.ONE_BY_ONE.value if singly else self._manner(instruction)
                line.notes[f"{verb} {self._name(root)}: {manner}"] = None
                line.hints |= dict.fromkeys(self._access_hints(instruction, root))
            elif self.shapes[instruction][0] is None:
                line.hints |= dict.fromkeys(self._arithmetic_hints(instruction))

    def _name(self, root: Value) -> str:
        if isinstance(root.input, KernelArgument):
            return f"'{self.signature.parameters[root.input.index].name}'"
        if root.type is pointer_type(LOCAL):
            return "local memory"
        if isinstance(root, Variable) or isinstance(root.input, ProgramVariable):
            return "a variable of the program"
        return "a private array" if isinstance(root.input, Area) else "memory"

    def _manner(self, access: Instruction) -> str:
        if self.accesses.runs_down(access, self.rows):
            return "transposed in registers"
        if can_combine(access, self.shapes[access.address][0]):
            return "once for each vector"
        kind = self.accesses.kind(access)
        return kind.value.replace("gathered", "scattered") if access.op is Op.STORE else kind.value

    def _access_hints(self, access: Instruction, root: Value) -> Iterator[str]:
        kind, (across, down) = self.accesses.kind(access), self.shapes[access.address]
        in_loop, size = self.structure.loops.depth(access.block), access.accessed_type.size
        if access.op in ATOMICS and in_loop and not is_unshared(access):
            yield "gather the result in private or local memory, and update global memory once"
        elif kind is Access.RECORDS and across != size:
            yield "an array for each field would make this contiguous"
        elif kind is Access.GATHERED and not self.accesses.runs_down(access, self.rows):
            if isinstance(root.input, Area):
                yield "an index that is the same for all work-items would make this contiguous"
            elif down == size:
                yield f"this is contiguous along another dimension than {self.dimension}: try swapping the two"
            elif self.accesses.is_affine(access.address):
                yield "store the array transposed, so that neighbouring work-items take neighbouring elements"

    def _arithmetic_hints(self, instruction: Instruction) -> Iterator[str]:
        if instruction.op in DIVISIONS and not instruction.operands[1].is_constant and instruction.type.size == 8:
            yield "64-bit division runs one work-item at a time: 32 bits, or a constant divisor, run in vectors"
        widens = instruction.op is Op.FPEXT and instruction.operands[0].type is FLOAT and instruction.type is DOUBLE
        if widens and any(each.is_constant for user in instruction.users for each in user.operands):
            yield "a constant makes this double, at half the speed: write 0.1f for 0.1 if float is enough"


def _is_bookkeeping(instruction: Instruction) -> bool:
    """What carries values across a barrier, and the branches that only join blocks."""
    if instruction.op in ACCESSES:
        parts = indexed(instruction.address)
        is_saved = bool(parts and parts[1].input in (Position.ITEM, Position.ROW))
        return is_saved or isinstance(instruction.address.input, KeptSlot | Outcome)
    return instruction.op in (Op.PHI, Op.RET) or (instruction.op is Op.BR and len(instruction.operands) == 1)
