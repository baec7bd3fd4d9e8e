"""Makes a copy of a region for the tiles that lie away from all edges, where bounds checks and clamps do nothing.

    if (x > 0 && x < w) out[x] = in[min(x + 1, w - 1)]    =>    if (!all_items(x > 0 && x < w && x + 1 < w)) decline
                                                                out[x] = in[x + 1]

A copy declines by writing false through DONE. What is usual is found by trying items in the midst of the launch.
"""

from collections.abc import Mapping, Sequence

from cruller.analysis.evaluation import evaluate, operation_name
from cruller.analysis.shapes import linear_terms
from cruller.ir import intrinsics
from cruller.ir.builder import Builder
from cruller.ir.constants import FALSE, TRUE, Integer
from cruller.ir.dominators import reverse_postorder
from cruller.ir.ops import Op
from cruller.ir.types import I1, POINTER, IntType
from cruller.ir.values import Function, Instruction, Value
from cruller.passes.editing import copy_function, named_argument

DONE = "keep.done"
_MOST_ASSUMPTIONS = 64
_SAMPLES = (0.13, 0.37, 0.5, 0.71, 0.87)  # of each dimension
_LARGE = 1 << 12  # stands for a size that is not known
_KEEPS_FIRST = {"smin": "sle", "smax": "sge", "umin": "ule", "umax": "uge"}


def speculate(region: Function, global_size: Sequence[int], local_size: Sequence[int]) -> Function | None:
    """None if there is nothing to assume. Sizes that are not known are zeros."""
    copy = copy_function(region, "cruller.region", {})
    speculator = _Speculator(copy, _samples(global_size, local_size))
    for block in reverse_postorder(copy.entry):
        for instruction in block.instructions():
            speculator.visit(instruction)
    if not speculator.assumptions:
        region.module.remove(copy)
        return None
    build, body = speculator.build, copy.entry
    copy.blocks.insert(0, copy.blocks.pop(copy.blocks.index(build.block)))
    holds: Value = TRUE
    for assumption in speculator.assumptions:
        holds = build.and_(holds, intrinsics.call_intrinsic(build, intrinsics.ALL_ITEMS, I1, assumption))
    declining = Builder(copy.add_block())
    build.branch_if(holds, body, declining.block)
    declining.store(FALSE, named_argument(copy, DONE, POINTER))
    declining.ret()
    return copy


def _samples(global_size: Sequence[int], local_size: Sequence[int]) -> dict[str, list[int]]:
    samples: dict[str, list[int]] = {}
    for d, (size, local) in enumerate(zip(global_size, local_size, strict=True)):
        size, local = size or _LARGE, local or 16
        ids = [int(size * _SAMPLES[at * (d + 1) % len(_SAMPLES)]) for at in range(len(_SAMPLES))]
        samples |= {f"global_id.{d}": ids, f"global_size.{d}": [size] * len(ids), f"global_offset.{d}": [0] * len(ids)}
        samples |= {f"local_id.{d}": [each % local for each in ids], f"group_id.{d}": [each // local for each in ids]}
    return samples


class _Speculator:
    def __init__(self, function: Function, samples: Mapping[str, list[int]]) -> None:
        self.build = Builder(function.add_block())
        self.assumptions: list[Value] = []
        integers = [each for each in function.arguments if isinstance(each.type, IntType)]
        self.early: dict[Value, Value] = {}  # copies that come before the region
        # These three hold the values that follow from arguments alone.
        self.samples: dict[Value, list[int] | None] = {each: samples.get(each.name) for each in integers}
        self.moving: set[Value] = {each for each in integers if each.name.startswith(("local_id", "global_id", "item"))}
        self.far: set[Value] = {each for each in integers if each.name.startswith(("global_id", "group_id"))}
        self.depth: dict[Value, int] = {}

    def visit(self, instruction: Instruction) -> None:
        name = operation_name(instruction)
        operands = instruction.arguments if instruction.op is Op.CALL else instruction.operands
        if not name or not all(each in self.samples or isinstance(each, Integer) for each in operands):
            return
        if instruction.op is Op.ATOMICRMW or (depth := 1 + max(self.depth.get(each, 0) for each in operands)) > 16:
            return
        moving = [each for each in operands if each in self.moving]
        is_far = any(each in self.far for each in operands)
        if len(moving) == 1 and is_far and len(self.assumptions) < _MOST_ASSUMPTIONS:
            other = operands[-1] if moving[0] is operands[0] else operands[0]
            if instruction.op is Op.ICMP and (outcome := self._usual(name, *operands)) is not None:
                self._assume(name if outcome else OPPOSITE[name], *operands)
                return instruction.replace_with(TRUE if outcome else FALSE)
            if name in _KEEPS_FIRST and self._usual(_KEEPS_FIRST[name], moving[0], other) is not False:
                self._assume(_KEEPS_FIRST[name], moving[0], other)
                return instruction.replace_with(moving[0])
        is_affine = (
            linear_terms(instruction) or name in ("zext", "sext", "freeze") or (name == "mul" and len(moving) == 1)
        )
        if moving and not is_affine:
            return
        self.depth[instruction] = depth
        rows = self._rows(operands)
        self.samples[instruction] = None if rows is None else [evaluate(instruction, row) for row in rows]
        for marked, is_marked in ((self.moving, moving), (self.far, is_far)):
            marked.update([instruction] if is_marked else [])

    def _rows(self, operands: Sequence[Value]) -> list[list[int]] | None:
        columns = [
            [each.value] * len(_SAMPLES) if isinstance(each, Integer) else self.samples[each] for each in operands
        ]
        return None if None in columns else [list(row) for row in zip(*columns, strict=True)]

    def _usual(self, predicate: str, left: Value, right: Value) -> bool | None:
        """None where it goes both ways."""
        if predicate in ("eq", "ne"):
            return predicate == "ne"
        rows = self._rows([left, right])
        if rows is None:
            is_bound = not isinstance(right if left in self.moving else left, Integer)
            return (predicate[1] == "l") == (left in self.moving) if is_bound else None
        probe = Instruction(Op.ICMP, I1, [left, right])
        probe.predicate = predicate
        outcomes = {evaluate(probe, row) for row in rows}
        probe.set_operands(())
        return bool(outcomes.pop()) if len(outcomes) == 1 else None

    def _assume(self, predicate: str, left: Value, right: Value) -> None:
        self.assumptions.append(self.build.compare(predicate, self._before(left), self._before(right)))

    def _before(self, value: Value) -> Value:
        if isinstance(value, Instruction) and value not in self.early:
            twin = self.early[value] = self.build.insert(value.copy([self._before(each) for each in value.operands]))
            if "disjoint" in twin.flags:
                twin.op = Op.ADD
            twin.flags = ()
        return self.early.get(value, value)


_PAIRS = (("eq", "ne"), ("slt", "sge"), ("sle", "sgt"), ("ult", "uge"), ("ule", "ugt"))
OPPOSITE = dict(_PAIRS) | {second: first for first, second in _PAIRS}
