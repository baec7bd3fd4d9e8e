"""Partial linearisation, after Moll and Hack: uniform branches stay, and the sides of the others run in turn.

Blocks run in the order of `Structure`. Items that have branched ahead are pending at their target: control goes to
the earliest place where any may be. Masks and phis pass through stack slots, which LLVM turns into registers.
"""

from cruller.analysis.loops import Loop
from cruller.analysis.shapes import VARYING, Shape, Shapes
from cruller.analysis.structure import END, Target
from cruller.ir.constants import Undefined, zero
from cruller.ir.ops import Op
from cruller.ir.types import I1, Type, vector_type
from cruller.ir.values import Block, Instruction
from cruller.passes.vectorize.bundles import Bundle, Bundles
from cruller.passes.vectorize.calls import result_types
from cruller.passes.vectorize.costs import worth_skipping
from cruller.passes.vectorize.instructions import Instructions
from cruller.passes.vectorize.masks import Mask, either, mask_shape
from cruller.passes.vectorize.moves import RARELY


class Slot:
    """A variable that holds a bundle."""

    def __init__(self, bundles: Bundles, shape: Shape, type: Type) -> None:
        self.bundles, self.shape, self.parts = bundles, shape, bundles.tile.parts(shape)
        self.type = type if shape[0] is not None else vector_type(type, bundles.tile.width)
        self.places = [bundles.build.alloca(self.type) for _ in self.parts]

    def clear(self) -> None:
        for place in self.places:
            self.bundles.build.store(zero(self.type), place)

    def read(self) -> Bundle:
        return Bundle(self.shape, [self.bundles.build.load(self.type, place) for place in self.places])

    def write(self, bundle: Bundle, only: Mask | None = None) -> None:
        build = self.bundles.build
        for part, place in zip(self.parts, self.places, strict=True):
            value = self.bundles.part(bundle, *part)
            if only:
                value = build.select(only.serving(self.shape, *part), value, build.load(self.type, place))
            build.store(value, place)

    def add(self, mask: Mask) -> None:
        build = self.bundles.build
        for part, place in zip(self.parts, self.places, strict=True):
            build.store(either(build, build.load(self.type, place), self.bundles.part(mask.bundle, *part)), place)


class Linearizer:
    def __init__(self, instructions: Instructions, shapes: Shapes, entry_mask: Mask) -> None:
        self.instructions, self.shapes, self.structure = instructions, shapes, shapes.structure
        self.bundles, self.build, self.entry_mask = instructions.bundles, instructions.bundles.build, entry_mask
        self.partial = shapes.partial_blocks()
        self.costly = worth_skipping(self.structure) if self.partial else set()
        self.mask_shape = mask_shape(entry_mask.bundle.shape, *shapes.branches.values())
        self.starts = {node: self.build.function.add_block() for node in self.structure.position}
        self.heads: dict[Loop, Block] = {}  # where an iteration starts
        self.pending: dict[Target, set[Target]] = {self.structure.function.entry: set()}  # beside the node itself
        self.masks: dict[Target, Mask] = {self.structure.function.entry: entry_mask}  # known without a slot
        self.mask_slots: dict[Target, Slot] = {}
        self.phi_slots: dict[Instruction, Slot] = {}
        self.results = [Slot(self.bundles, VARYING, type) for type in result_types(self.structure.function)]

    def run(self) -> None:
        for slot in self.results:
            slot.clear()
        self.build.branch(self.starts[self.structure.function.entry])
        for node, start in self.starts.items():
            self.build.move_to(start)
            if node is END:
                break
            if node not in self.pending:
                self.build.unreachable()
            elif isinstance(node, Loop):
                self._end_iteration(node, self.pending[node])
            else:
                self._block(node, self.pending[node])

    def _next(self, places: set[Target]) -> Block:
        """Where control goes on if items may be at these places."""
        first = min(places, key=self.structure.position.__getitem__, default=END)
        self.pending.setdefault(first, set()).update(places - {first})
        return self.starts[first]

    def _block(self, block: Block, pending: set[Target]) -> None:
        if block in self.partial:
            mask = self._enter(block, pending)
        else:
            mask, pending = self.entry_mask, set()
        if loop := self.structure.loop_of_header.get(block):
            mask, pending = self._enter_loop(loop, mask, pending)
        for phi in block.phis:
            self.bundles.known[phi] = [self._phi_slot(phi).read()]
        self._prepare_merges(block, mask)
        for instruction in block.contents()[:-1]:
            if instruction.op is not Op.PHI:
                self.instructions.run(instruction, mask)
        self._branch(block, mask, pending)

    def _enter(self, block: Block, pending: set[Target]) -> Mask:
        """Passes over a block, and all that it dominates, if no item is there."""
        mask = self.masks.get(block) or Mask(self.bundles, self.mask_slots[block].read(), True)
        # A merge that runs for nobody would overwrite the phis of later ones.
        if mask.may_be_empty and (block in self.costly or block not in self.masks):
            body = self.build.function.add_block()
            guard = self.build.branch_if(mask.of(None, None), body, self._next(pending))
            guard.metadata = {"prof": RARELY} if block in self.structure.rare_arms else {}
            self.build.move_to(body)
            return mask.known_not_empty()
        return mask

    def _prepare_merges(self, node: Block | Loop, mask: Mask) -> None:
        for merge in self.structure.merges(node):
            if merge in self.structure.meets:
                self.masks[merge] = mask
            elif merge in self.partial:
                self._mask_slot(merge).clear()
            for phi in merge.phis:
                self._phi_slot(phi).clear()

    def _enter_loop(self, loop: Loop, mask: Mask, pending: set[Target]) -> tuple[Mask, set[Target]]:
        build, is_divergent = self.build, loop in self.shapes.divergent_loops
        self._prepare_merges(loop, mask)
        if is_divergent:
            self._mask_slot(loop).write(mask.bundle)
        self.heads[loop] = build.function.add_block()
        build.branch(self.heads[loop])
        build.move_to(self.heads[loop])
        if not is_divergent:
            return mask, pending
        mask = Mask(self.bundles, self.mask_slots[loop].read(), False)
        self.mask_slots[loop].clear()
        return mask, pending | self.structure.leaves_to[loop].keys()

    def _end_iteration(self, loop: Loop, pending: set[Target]) -> None:
        if loop in self.shapes.divergent_loops:
            going_on = Mask(self.bundles, self.mask_slots[loop].read(), True)
            self.build.branch_if(going_on.of(None, None), self.heads[loop], self._next(pending))
        else:
            self.build.branch(self.heads[loop])

    def _branch(self, block: Block, mask: Mask, pending: set[Target]) -> None:
        build, branch, successors = self.build, block.terminator, list(dict.fromkeys(block.successors))
        build.location = branch.location
        if branch.op is Op.RET and branch.operands:
            for slot, part in zip(self.results, self.bundles.components(branch.operands[0]), strict=True):
                slot.write(part, mask if block in self.partial else None)
        if len(successors) < 2:
            targets = {self._take_edge(block, each, mask, pending) for each in successors} or {END}
            build.branch(self._next(pending | targets))
            return
        condition = self.bundles[branch.operands[0]]
        if block in self.shapes.branches:
            sides = zip(successors, (mask.where(condition, True), mask.where(condition, False)), strict=True)
            targets = {self._take_edge(block, each, side, pending, mask) for each, side in sides}
            build.branch(self._next(pending | targets))
            return
        edges = [build.function.add_block() for _ in successors]
        test = condition.values[0]
        twin = build.branch_if(build.freeze(test) if mask.may_be_empty else test, *edges)
        twin.metadata = {kind: node for kind, node in branch.metadata.items() if kind == "prof"}
        for successor, edge in zip(successors, edges, strict=True):
            build.move_to(edge)
            build.branch(self._next(pending | {self._take_edge(block, successor, mask, pending)}))

    def _take_edge(
        self, block: Block, successor: Block, mask: Mask, pending: set[Target], writers: Mask | None = None
    ) -> Target:
        """More `writers` may set the phis than take the edge: any that arrive later set them again."""
        target = self.structure.target(block, successor)
        others_wait = target in pending
        for phi in successor.phis:
            if not isinstance(value := phi.value_from(block), Undefined):
                blends = others_wait and successor in self.shapes.joins
                self._phi_slot(phi).write(self.bundles[value], (writers or mask) if blends else None)
        if target in self.structure.arms:
            self.masks[target] = mask
        elif slot := self.mask_slots.get(target):
            slot.add(mask) if others_wait else slot.write(mask.bundle)
        return target

    def _phi_slot(self, phi: Instruction) -> Slot:
        if phi not in self.phi_slots:
            self.phi_slots[phi] = Slot(self.bundles, self.shapes[phi], phi.type)
        return self.phi_slots[phi]

    def _mask_slot(self, target: Target) -> Slot:
        self.mask_slots[target] = Slot(self.bundles, self.mask_shape, I1)
        return self.mask_slots[target]
