"""Chooses how each instruction runs for a tile."""

from cruller.analysis.accesses import Accesses
from cruller.analysis.callees import staying_callee
from cruller.analysis.calls import is_elementwise
from cruller.analysis.shapes import UNIFORM, has_effects, is_plain
from cruller.ir import intrinsics
from cruller.ir.constants import Integer
from cruller.ir.ops import ARITHMETIC, Op
from cruller.ir.values import Instruction
from cruller.passes.lower.scalarize import leaf_span, put_together, take_apart
from cruller.passes.optimize.cache_hints import PREFETCH
from cruller.passes.optimize.pack_fields import is_conversion
from cruller.passes.vectorize.arithmetic import compute
from cruller.passes.vectorize.bundles import Bundle, Bundles, uniform
from cruller.passes.vectorize.calls import Define, call_in_vectors
from cruller.passes.vectorize.lane_by_lane import run_lane_by_lane, run_once
from cruller.passes.vectorize.masks import Mask
from cruller.passes.vectorize.memory import Memory
from cruller.passes.vectorize.moves import Moves
from cruller.passes.vectorize.shuffles import unzip, zip_up
from cruller.passes.vectorize.votes import is_vote, vote

_MEMBERS = (Op.EXTRACTELEMENT, Op.INSERTELEMENT, Op.EXTRACTVALUE, Op.INSERTVALUE)


class Instructions:
    def __init__(self, bundles: Bundles, accesses: Accesses, moves: Moves, define: Define) -> None:
        self.define = define
        self.bundles, self.shapes, self.memory = bundles, accesses.shapes, Memory(bundles, accesses, moves)

    def run(self, instruction: Instruction, mask: Mask) -> None:
        self.bundles.build.location = instruction.location
        self.bundles.known[instruction] = self._result(instruction, mask)

    def _result(self, instruction: Instruction, mask: Mask) -> list[Bundle]:
        bundles, op, shape = self.bundles, instruction.op, self.shapes[instruction]
        if op in _MEMBERS:
            return self._members(instruction)
        if op in ARITHMETIC or (op is Op.CALL and is_elementwise(instruction)):
            return [compute(bundles, instruction, shape, mask)]
        if op is Op.LOAD and is_plain(instruction):
            return self.memory.load(instruction, mask)
        if op is Op.STORE and is_plain(instruction):
            self.memory.store(instruction, mask)
            return []
        if instruction.callee_name == PREFETCH:
            self.memory.prefetch(instruction)
            return []
        if is_conversion(instruction):
            return self._convert(instruction)
        if op is Op.FENCE:
            bundles.build.insert(instruction.copy())
            return []
        if op is Op.CALL and is_vote(instruction):
            return vote(bundles, instruction, shape, mask)
        if op is Op.CALL and shape == UNIFORM and not has_effects(instruction):
            return self._once(instruction)
        if callee := staying_callee(instruction):
            return call_in_vectors(bundles, instruction, callee, mask, self.define)
        return run_lane_by_lane(bundles, instruction, mask)

    def _members(self, instruction: Instruction) -> list[Bundle]:
        """`scalarize` leaves these only around loads, stores and calls, and with constant indices."""
        whole, *others = instruction.operands
        index = others[-1] if instruction.op in (Op.EXTRACTELEMENT, Op.INSERTELEMENT) else None
        span = (
            slice(index.value, index.value + 1)
            if isinstance(index, Integer)
            else leaf_span(whole.type, instruction.indices)
        )
        parts = self.bundles.components(whole)
        if instruction.op in (Op.EXTRACTELEMENT, Op.EXTRACTVALUE):
            return parts[span]
        return parts[: span.start] + self.bundles.components(others[0]) + parts[span.stop :]

    def _convert(self, call: Instruction) -> list[Bundle]:
        bundles, shape = self.bundles, self.shapes[call]
        convert = zip_up if call.callee_name.startswith(intrinsics.ZIP) else unzip
        fields = bundles.components(call.operands[0])
        parts = [
            convert(bundles.build, [bundles.part(each, *at) for each in fields]) for at in bundles.tile.parts(shape)
        ]
        return [Bundle(shape, list(each)) for each in zip(*parts, strict=True)]

    def _once(self, call: Instruction) -> list[Bundle]:
        bundles, build = self.bundles, self.bundles.build
        operands = [
            put_together(build, operand.type, [each.values[0] for each in bundles.components(operand)])
            for operand in call.operands
        ]
        return [uniform(part) for part in take_apart(build, run_once(build, call, operands))]
