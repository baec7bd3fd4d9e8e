"""Tells, for each line of a kernel, what its plan makes of it."""

from collections.abc import Iterator

from cruller.analysis.accesses import Access, Accesses, indexed
from cruller.analysis.pointers import find_roots
from cruller.frontend.signature import Signature
from cruller.ir.ops import ACCESSES, Op
from cruller.ir.values import Instruction
from cruller.kernel.inputs import KeptSlot, LaunchField, Outcome, Position
from cruller.kernel.lines import Behaviour, Line, Lines, name_access, place_of
from cruller.passes.vectorize import analyse
from cruller.passes.vectorize.bundles import Tile
from cruller.passes.vectorize.lane_by_lane import can_combine
from cruller.targets.cpu.explain.hints import access_hints, arithmetic_hints
from cruller.targets.cpu.state import CpuKernel


def explain_kernel(kernel: CpuKernel, one_by_one: bool, lines: Lines) -> None:
    """Adds to `lines`. The kernel must be planned in lanes, and have line tables.

    With `one_by_one` it really runs at width 1, and the plan shows what keeps it from gaining by lanes.
    """
    order, width = kernel.layout.order, kernel.layout.width
    for plan in kernel.plans:
        tile = None if one_by_one else plan.tile
        # Two rows show what a swap of dimensions would give.
        functions = plan.anywhere, plan.usual if tile else plan.anywhere
        edges, usual = (analyse(each, order, Tile(width, 1, 2)) for each in functions)
        rows = tile.rows if tile else 1
        _Explainer(usual, kernel.signature, rows, order[0], lines).explain_work(singly=not tile)
        _Explainer(edges, kernel.signature, rows, order[0], lines).explain_control(singly=not tile)


class _Explainer:
    def __init__(self, accesses: Accesses, signature: Signature, rows: int, dimension: int, lines: Lines) -> None:
        self.accesses, self.shapes, self.structure = accesses, accesses.shapes, accesses.shapes.structure
        self.signature, self.rows, self.dimension, self.lines = signature, rows, dimension, lines

    def _each_line(self) -> Iterator[tuple[Instruction, Line]]:
        rare = self.structure.rare_blocks()
        for instruction in self.structure.function.instructions():
            if (place := place_of(instruction)) and instruction.block not in rare and not _is_bookkeeping(instruction):
                yield instruction, self.lines[place]

    def explain_control(self, singly: bool) -> None:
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
            if decides and loop and not singly and any(each not in loop for each in instruction.block.successors):
                line.notes["loop: a vector goes on until its last work-item is done"] = None

    def explain_work(self, singly: bool) -> None:
        roots = find_roots(self.structure.function)
        for instruction, line in self._each_line():
            if instruction.op in ACCESSES:
                root = roots.get(instruction.address, instruction.address)
                if root.input is LaunchField.PRINT_BUFFER:
                    continue
                manner = Access.ONE_BY_ONE.value if singly else self._manner(instruction)
                line.notes[f"{name_access(instruction, root, self.signature)}: {manner}"] = None
                if not self.accesses.runs_down(instruction, self.rows):
                    line.hints |= dict.fromkeys(
                        access_hints(self.accesses, instruction, root, self.signature, self.dimension)
                    )
            elif self.shapes[instruction][0] is None:
                line.hints |= dict.fromkeys(arithmetic_hints(instruction))

    def _manner(self, access: Instruction) -> str:
        if self.accesses.runs_down(access, self.rows):
            return "transposed in registers"
        if can_combine(access, self.shapes[access.address][0]):
            return "once for each vector"
        kind = self.accesses.kind(access)
        return kind.value.replace("gathered", "scattered") if access.op is Op.STORE else kind.value


def _is_bookkeeping(instruction: Instruction) -> bool:
    """What carries values across a barrier, and the branches that only join blocks."""
    if instruction.op in ACCESSES:
        parts = indexed(instruction.address)
        is_saved = bool(parts and parts[1].input in (Position.ITEM, Position.ROW))
        return is_saved or isinstance(instruction.address.input, KeptSlot | Outcome)
    return instruction.op in (Op.PHI, Op.RET) or (instruction.op is Op.BR and len(instruction.operands) == 1)
