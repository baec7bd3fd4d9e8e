"""Writes a function's control flow. Phis, and values that leave their construct, go through variables."""

from collections.abc import Sequence

from cruller.ir.ops import ACCESSES, TERMINATORS, Op
from cruller.ir.values import Block, Instruction, Value
from cruller.targets.vulkan.spirv.arithmetic import Arithmetic
from cruller.targets.vulkan.spirv.module import Id, Module
from cruller.targets.vulkan.spirv.numbers import Capability, Code, Mode, Storage
from cruller.targets.vulkan.spirv.structure import Break, Choice, Edge, IfHeading, Repeat, Step, Structure
from cruller.targets.vulkan.spirv.surroundings import Surroundings
from cruller.targets.vulkan.state import VulkanKernel

_FLOAT_MODES = {"subnormal": Mode.DenormPreserve, "nearest": Mode.RoundingModeRTE}


def write_shader(kernel: VulkanKernel) -> tuple[bytes, list[int]]:
    """Its SPIR-V, and the offsets of the words that it takes from the launch's record."""
    writer = _Writer(kernel)
    module = writer.module
    if writer.write(writer.structure.steps, None):
        module.body.put(Code.Return)
    for bits in sorted(writer.arithmetic.float_bits):
        optional = (mode for word, mode in _FLOAT_MODES.items() if kernel.has(f"{word}_{bits}"))
        for mode in (Mode.SignedZeroInfNanPreserve, *optional):
            module.capabilities.add(Capability[mode.name])
            module.modes.put(Code.ExecutionMode, module.main, mode, bits)
    return module.finish(), writer.surroundings.offsets


class _Writer:
    def __init__(self, kernel: VulkanKernel) -> None:
        self.module = module = Module()
        self.structure = Structure(kernel.function, kernel.sharing.may_wait)
        self.arithmetic = Arithmetic(kernel, module, self._value)
        self.surroundings = Surroundings(kernel, module, self.arithmetic, self.structure.hides_exits)
        self._ids: dict[Value, Id] = {}
        self._kept: dict[Value, Id] = {}  # in variables, for the uses that its id does not reach
        self._incoming: dict[Value, Id] = {}  # the variables of phis
        self._heading = module.variable(Storage.Function, module.word)
        self._block = kernel.function.entry

    def _variable(self, variables: dict[Value, Id], value: Value) -> Id:
        if value not in variables:
            variables[value] = self.module.variable(Storage.Function, self.arithmetic.type(value.type))
        return variables[value]

    def _value(self, value: Value) -> Id:
        assert isinstance(value, Instruction), value
        if self.structure.reaches(value.block, self._block):
            return self._ids[value]
        return self.module.emit(Code.Load, self.arithmetic.type(value.type), self._kept[value])

    def _leaves(self, value: Instruction) -> bool:
        for user in value.users:
            blocks = [block for each, block in user.incoming if each is value] if user.op is Op.PHI else [user.block]
            if not all(block is value.block or self.structure.reaches(value.block, block) for block in blocks):
                return True
        return False

    def _write_block(self, block: Block) -> None:
        module, self._block = self.module, block
        for instruction in block.instructions():
            if instruction.op not in TERMINATORS and (id := self._write_instruction(instruction)):
                self._ids[instruction] = id
                if self._leaves(instruction):
                    module.body.put(Code.Store, self._variable(self._kept, instruction), id)

    def _write_instruction(self, instruction: Instruction) -> Id | None:
        module, op = self.module, instruction.op
        if op is Op.PHI:
            return module.emit(
                Code.Load, self.arithmetic.type(instruction.type), self._variable(self._incoming, instruction)
            )
        if op in ACCESSES:
            return self.surroundings.access(instruction)
        if op is Op.FENCE:
            self.surroundings.fence(instruction.ordering)
            return None
        if op is Op.CALL and self.surroundings.takes(instruction):
            return self.surroundings.call(instruction)
        return self.arithmetic.compute(instruction)

    def write(self, steps: Sequence[Step], loop_end: Id | None) -> bool:
        """Returns whether any thread gets past them."""
        module = self.module
        for step in steps:
            if isinstance(step, Block):
                self._write_block(step)
            elif isinstance(step, Edge):
                self._write_edge(step)
            elif isinstance(step, Choice):
                self._write_choice(self.arithmetic.value(step.condition), step.if_true, step.if_false, loop_end)
            elif isinstance(step, IfHeading):
                self._write_choice(self._is_heading(step.targets), step.then, step.otherwise, loop_end)
            elif isinstance(step, Repeat):
                self._write_loop(step)
            else:
                module.body.put(Code.Branch, loop_end) if loop_end and isinstance(step, Break) else module.body.put(
                    Code.Return
                )
                return False
        return True

    def _write_edge(self, edge: Edge) -> None:
        module, self._block = self.module, edge.source
        for phi in edge.target.phis:
            value = self.arithmetic.value(phi.value_from(edge.source))
            module.body.put(Code.Store, self._variable(self._incoming, phi), value)
        module.body.put(Code.Store, self._heading, module.uint(self.structure.numbers[edge.target]))

    def _is_heading(self, targets: list[Block], is_hidden: bool = False) -> Id:
        module = self.module
        heading = module.emit(Code.Load, module.word, self._heading)
        if is_hidden:
            heading = module.emit(Code.IAdd, module.word, heading, self.surroundings.hidden_zero())
        numbers = [module.uint(self.structure.numbers[each]) for each in targets]
        result, *others = [module.emit(Code.IEqual, module.bool, heading, each) for each in numbers]
        for other in others:
            result = module.emit(Code.LogicalOr, module.bool, result, other)
        return result

    def _write_choice(self, condition: Id, if_true: list[Step], if_false: list[Step], loop_end: Id | None) -> None:
        body, end = self.module.body, self.module.new_id()
        labels = [self.module.new_id() if arm else end for arm in (if_true, if_false)]
        body.put(Code.SelectionMerge, end, 0)
        body.put(Code.BranchConditional, condition, *labels)
        for label, arm in zip(labels, (if_true, if_false), strict=True):
            if arm:
                body.put(Code.Label, label)
                if self.write(arm, loop_end):
                    body.put(Code.Branch, end)
        body.put(Code.Label, end)

    def _write_loop(self, loop: Repeat) -> None:
        body = self.module.body
        header, start, again, end = (self.module.new_id() for _ in range(4))
        body.put(Code.Branch, header)
        body.put(Code.Label, header)
        body.put(Code.LoopMerge, end, again, 0)
        body.put(Code.Branch, start)
        body.put(Code.Label, start)
        if self.write(loop.body, end):
            if loop.header:
                self._write_choice(self._is_heading([loop.header], is_hidden=True), [], [Break()], end)
            body.put(Code.Branch, again)
        body.put(Code.Label, again)
        body.put(Code.Branch, header)
        body.put(Code.Label, end)
