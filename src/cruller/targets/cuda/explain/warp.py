"""Works out a kernel's integers and addresses for the lanes of one warp, in the first round of each loop."""

import math
from collections.abc import Set

from cruller.analysis.evaluation import evaluate, operation_name
from cruller.analysis.shapes import gep_terms, wrap
from cruller.ir.constants import Integer
from cruller.ir.dominators import Dominators
from cruller.ir.ops import Op
from cruller.ir.types import IntType, PointerType, bit_width
from cruller.ir.values import Function, Instruction, Value
from cruller.kernel import inputs
from cruller.opencl.abi import WARP_SIZE

Lanes = list[int]
_POINTER_CASTS = (Op.ADDRSPACECAST, Op.PTRTOINT, Op.INTTOPTR)


class SampleWarp:
    """The first warp of a group in the launch's inside. `unknown` stands for each size and number that is not given."""

    def __init__(self, item: Function, group: tuple[int, ...], varying: Set[Value], unknown: int) -> None:
        self._group, self._varying, self._unknown = group, varying, unknown
        self.width = min(WARP_SIZE, math.prod(group))
        self._lanes: dict[Value, Lanes | None] = {each: self._input(each) for each in item.arguments}
        for block in Dominators(item).order:
            for instruction in block.contents():
                self._lanes[instruction] = self._work_out(instruction) or self._guess(instruction)

    def __getitem__(self, value: Value) -> Lanes | None:
        """None where it follows from what each item has loaded, or from floats."""
        if isinstance(value, Integer):
            return [value.value] * self.width
        return self._lanes[value] if value in self._lanes else self._guess(value)

    def _input(self, argument: Value) -> Lanes | None:
        match argument.input:
            case inputs.LocalId(dimension) | inputs.GlobalId(dimension):
                size, step = self._group[dimension], math.prod(self._group[:dimension])
                first = size * isinstance(argument.input, inputs.GlobalId)
                return [first + lane // step % size for lane in range(self.width)]
            case inputs.FirstId(dimension) | inputs.LocalSize(dimension) | inputs.EnqueuedLocalSize(dimension):
                return [self._group[dimension]] * self.width
            case inputs.GroupId():
                return [1] * self.width
            case inputs.GlobalOffset() | inputs.FirstItem():
                return [0] * self.width
        return self._guess(argument)

    def _guess(self, value: Value) -> Lanes | None:
        if value in self._varying or not isinstance(value.type, IntType | PointerType):
            return None
        return [0 if isinstance(value.type, PointerType) else self._unknown % (1 << bit_width(value.type))] * self.width

    def _work_out(self, instruction: Instruction) -> Lanes | None:
        op, operands = instruction.op, instruction.operands
        if not isinstance(instruction.type, IntType | PointerType):
            return None
        if op is Op.PHI:
            before = (each for each in operands if each in self._lanes or not isinstance(each, Instruction))
            return max(filter(None, map(self.__getitem__, before)), key=lambda lanes: len(set(lanes)), default=None)
        if op in _POINTER_CASTS:
            return self[operands[0]]
        if op is Op.GEP:
            return self._address(instruction)
        operands = instruction.arguments if op is Op.CALL else operands
        columns = [lanes for each in operands if (lanes := self[each])]
        if not (name := operation_name(instruction)) or len(columns) < len(operands):
            return None
        return [evaluate(name, operands[0].type, instruction.type, list(row)) for row in zip(*columns, strict=True)]

    def _address(self, gep: Instruction) -> Lanes | None:
        (terms, constant), lanes = gep_terms(gep), self[gep.operands[0]]
        for index, unit in terms:
            if not lanes or not (numbers := self[index]):
                return None
            lanes = [at + wrap(each, bit_width(index.type)) * unit for at, each in zip(lanes, numbers, strict=True)]
        return lanes and [at + constant for at in lanes]
