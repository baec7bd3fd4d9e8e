"""Tells, for each line of a kernel, how a warp runs it."""

import math
from collections import Counter

from cruller.analysis.divergence import Divergence
from cruller.analysis.loops import UNKNOWN_ITERATIONS, Loops
from cruller.analysis.pointers import find_roots
from cruller.ir import intrinsics
from cruller.ir.ops import ACCESSES, ATOMICS, Op
from cruller.ir.types import DOUBLE, LOCAL, pointer_type
from cruller.ir.values import Function, Instruction, Value
from cruller.kernel.inputs import LaunchField, ValueArgument
from cruller.kernel.lines import Behaviour, Lines, Place, is_private, name_access, place_of
from cruller.opencl.abi import WARP_SIZE, ArgumentKind
from cruller.passes.runner import Runner
from cruller.targets.cuda.explain.accesses import Verdict, judge_atomic, judge_global, judge_local
from cruller.targets.cuda.explain.warp import SampleWarp
from cruller.targets.cuda.pipeline import PREPARATION
from cruller.targets.cuda.state import GpuKernel
from cruller.targets.gpu.work import ids_along

_UNKNOWN_SIZES = (1024, 1023)  # a row's length decides on bank conflicts
_PRIVATE = Verdict(8, "in memory, not in registers", "index it only by constants, or unroll the loop that indexes it")
_DOUBLE_HINT = "most GPUs are 32 to 64 times slower in double: a constant such as 0.5 needs an f to stay float"
_DIVISION_HINT = "an integer division by a variable takes dozens of instructions: shift, or divide by a constant"
_DIVISIONS = (Op.UDIV, Op.SDIV, Op.UREM, Op.SREM)
_DIVISION_COST = 20  # instructions


def explain_threads(lowered: GpuKernel, lines: Lines) -> Counter[Place]:
    """Adds to `lines`, and estimates their times. It tells of one item a thread, which is what the source shows."""
    kernel = GpuKernel(lowered.request, lowered.machine)
    Runner().run(PREPARATION, kernel)
    group = kernel.local_size if all(kernel.local_size) else (WARP_SIZE, 1, 1)
    return _Explainer(kernel, group, lines).explain()


def _lane_sources(item: Function, group: tuple[int, ...]) -> list[Value]:
    """What differs between the lanes of a warp by itself."""
    across = [each for each in range(3) if group[each] > 1 and math.prod(group[:each]) % WARP_SIZE]
    calls = [each for each in item.instructions(Op.CALL) if each.callee_name.startswith(intrinsics.SUB_GROUP_PREFIX)]
    return [*ids_along(item, *across), *item.instructions(*ATOMICS), *calls]


class _Explainer:
    def __init__(self, kernel: GpuKernel, group: tuple[int, ...], lines: Lines) -> None:
        self.item, self.signature, self.lines = kernel.function, kernel.signature, lines
        self.divergence = Divergence(self.item, _lane_sources(self.item, group))
        self.warps = [SampleWarp(self.item, group, self.divergence.varying, each) for each in _UNKNOWN_SIZES]
        self.loops, self.roots = Loops(self.item), find_roots(self.item)

    def explain(self) -> Counter[Place]:
        times, worst = Counter[Place](), dict[tuple[Place, str], Verdict]()
        for instruction in self.item.instructions():
            is_glue = instruction.op in (Op.PHI, Op.RET) or (instruction.op is Op.BR and len(instruction.operands) == 1)
            if is_glue or not (place := place_of(instruction)):
                continue
            self._explain_control(instruction, place)
            cost = self._explain_arithmetic(instruction, place)
            if instruction.op in ACCESSES and (judged := self._judge(instruction)):
                name, verdict = judged  # an unrolled loop has many accesses on one line
                worst[place, name] = max(worst.get((place, name), verdict), verdict, key=lambda each: each.cost)
                cost = verdict.cost
            times[place] += cost * UNKNOWN_ITERATIONS ** self.loops.depth(instruction.block)
        for (place, name), verdict in worst.items():
            self.lines[place].notes[f"{name}: {verdict.text}"] = None
            self.lines[place].hints |= dict.fromkeys(filter(None, [verdict.hint]))
        return times

    def _explain_control(self, instruction: Instruction, place: Place) -> None:
        line, varies = self.lines[place], instruction in self.divergence.varying
        decides = varies and instruction.op in (Op.BR, Op.SWITCH)
        is_partial = instruction.block in self.divergence.partial and (varies or instruction.op is Op.STORE)
        behaviour = Behaviour.DIVERGENT if decides or is_partial else Behaviour.VARYING if varies else Behaviour.UNIFORM
        line.behaviour = max(line.behaviour, behaviour)
        loop = self.loops.innermost.get(instruction.block)
        if decides and loop and any(each not in loop for each in instruction.block.successors):
            line.notes["loop: a warp goes on until its last work-item is done"] = None
        elif decides:
            line.notes["branch: a warp runs each way that any of its work-items takes"] = None

    def _explain_arithmetic(self, instruction: Instruction, place: Place) -> float:
        """Returns its cost."""
        if instruction.op is Op.FPEXT and instruction.type.scalar is DOUBLE:
            self.lines[place].hints[_DOUBLE_HINT] = None
        if instruction.op not in _DIVISIONS or instruction.operands[1].is_constant:
            return 1
        self.lines[place].hints[_DIVISION_HINT] = None
        return _DIVISION_COST

    def _is_image(self, root: Value) -> bool:
        parameter = self.signature.parameters[root.input.index] if isinstance(root.input, ValueArgument) else None
        return bool(parameter and parameter.kind is ArgumentKind.IMAGE)

    def _judge(self, access: Instruction) -> tuple[str, Verdict] | None:
        root = self.roots.get(access.address, access.address)
        if (
            isinstance(root, Instruction)
            and root.op is Op.LOAD
            and self._is_image(self.roots.get(root.address, root.address))
        ):
            return None  # its format decides, which only a launch knows
        if root.input is LaunchField.PRINT_BUFFER or isinstance(root.input, ValueArgument):
            return None
        name = name_access(access, root, self.signature)
        if is_private(root):
            return name, _PRIVATE
        samples = [warp[access.address] for warp in self.warps]
        judge = judge_local if root.type is pointer_type(LOCAL) else judge_global
        verdict = judge(samples, access.accessed_type.size)
        return name, judge_atomic(samples, verdict) if access.op in ATOMICS else verdict
