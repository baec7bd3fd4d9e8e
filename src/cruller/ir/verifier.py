"""Checks that a function keeps the IR's rules.

- Every block ends in one terminator, and nothing branches to the entry.
- Phis come first in their block, with one value for each edge into it.
- A landing pad follows the phis of each block that an invoke unwinds to, and no other edge leads there.
- Every operand belongs to the same function or module, and its definition comes before the use on every path.
- Every value knows its users, and every source position lies in the function.
- Types, flags and predicates agree with the operation, the callee and the return type (see type_rules.py).
"""

from collections import Counter

from cruller.ir.constants import Constant, globals_in
from cruller.ir.dominators import Dominators
from cruller.ir.metadata import Metadata
from cruller.ir.ops import TERMINATORS, Op
from cruller.ir.printer import local_name
from cruller.ir.type_rules import broken_type_rule
from cruller.ir.values import Argument, Block, Erased, Function, Global, Instruction, IRError, Module, Value, Variable


def verify_module(module: Module) -> None:
    for variable in module.variables:
        if rule := _initializer(variable, module):
            raise IRError(f"in the variable '{variable.name}': {rule}")
    for function in module.functions:
        verify_function(function)


def verify_function(function: Function) -> None:
    _Verifier(function).verify()


def _initializer(variable: Variable, module: Module) -> str | None:
    value = variable.initializer
    if value is None:
        return None
    if not isinstance(value, Constant | Global) or value.type is not variable.value_type:
        return f"its initial value must be a constant of type {variable.value_type}"
    return _foreign_global(value, module)


def _foreign_global(value: Value, module: Module) -> str | None:
    for named in globals_in(value):
        if type(named) is not Global and module.globals.get(named.name) is not named:  # a bare Global is an alias
            return f"it names {named}, which was removed or belongs to another module"
    return None


class _Verifier:
    def __init__(self, function: Function) -> None:
        self.function, self.blocks = function, set(function.blocks)
        self.subprogram = function.attached("dbg")
        self.own_places: set[Metadata | None] = {None}

    def verify(self) -> None:
        for block in self.function.blocks:
            if block.last is None or block.last.op not in TERMINATORS:
                self.fail_at_end(block)
            for target in block.successors:
                if target not in self.blocks:
                    self.fail(block.terminator, f"it branches to a block of {self.owner(target.function)}")
            for user in block.users:
                if getattr(user, "block", None) not in self.blocks:
                    self.fail(user, f"it branches into '{self.function.name}' from outside")
        for user in self.function.entry.users:
            self.fail(user, "the entry block cannot be the target of a branch")
        self.dominators = Dominators(self.function)
        for block in self.function.blocks:
            earlier: set[Value] = set()
            for instruction in block.contents():
                rule = self.operands(instruction, earlier)
                if not rule and instruction.op is not Op.DEBUG_RECORD:
                    rule = _placement(instruction) or broken_type_rule(instruction) or self.place(instruction)
                if rule:
                    self.fail(instruction, rule)
                earlier.add(instruction)

    def fail(self, instruction: Instruction, rule: str) -> None:
        function = instruction.function if hasattr(instruction, "block") else self.function
        try:
            shown = repr(instruction)
        except (IRError, ValueError, AttributeError):  # it is too broken to print
            shown = instruction.op
        place = f" ({instruction.position})" if instruction.position else ""
        raise IRError(f"in '{function.name}', at `{shown}`{place}: {rule}")

    def fail_at_end(self, block: Block) -> None:
        for instruction in block.contents():
            if instruction.op in TERMINATORS:
                self.fail(instruction, _NOT_LAST)
        rule = f"block {local_name(block)} has no terminator: end it with branch(), ret() or unreachable()"
        if block.last:
            self.fail(block.last, rule)
        raise IRError(f"in '{self.function.name}': the empty {rule}")

    def owner(self, function: Function | None) -> str:
        return "no function" if function in (None, self.function) or not function else f"another function, {function}"

    def operands(self, instruction: Instruction, earlier: set[Value]) -> str | None:
        is_phi = instruction.op is Op.PHI
        if is_phi and (rule := _edges(instruction)):
            return rule
        for index, operand in enumerate(instruction.operands):
            if type(operand) is Erased or not isinstance(operand, Value):
                return f"operand {index} was erased, or is not a value"
            if not operand.is_constant and instruction not in operand.users:
                return f"operand {index} was assigned directly: use set_operand()"
            if isinstance(operand, Instruction):
                home = getattr(operand, "block", None)
                if home not in self.blocks:
                    return f"operand {index} is a value of {self.owner(home and home.function)}"
                if operand.op is Op.INVOKE:
                    defined = self.has_returned(operand, instruction, index)
                elif is_phi:
                    defined = self.dominators.dominates(operand.block, instruction.incoming_blocks[index])
                elif home is instruction.block:
                    defined = operand in earlier
                else:
                    defined = self.dominators.dominates(operand.block, instruction.block)
                if not defined and instruction.op is not Op.DEBUG_RECORD:
                    return f"it uses `{operand}` before its definition, which must come first on every path"
            elif isinstance(operand, Argument):
                if operand.function is not self.function:
                    return f"operand {index} is an argument of {self.owner(operand.function)}"
            elif rule := _foreign_global(operand, self.function.module):
                return rule
        return None

    def has_returned(self, invoke: Instruction, user: Instruction, index: int) -> bool:
        """An invoke has a result only along the edge by which it returns."""
        normal, dominates = invoke.block.successors[0], self.dominators.dominates
        place = user.incoming_blocks[index] if user.op is Op.PHI else user.block
        if user.op is Op.PHI and place is invoke.block:
            return user.block is normal
        is_only_way = all(each is invoke.block or dominates(normal, each) for each in normal.predecessors)
        return place not in self.dominators.index or (is_only_way and dominates(normal, place))

    def place(self, instruction: Instruction) -> str | None:
        if instruction.location in self.own_places or not self.subprogram or not instruction.location:
            return None
        self.own_places.add(instruction.location)
        is_own = instruction.location.subprogram is self.subprogram
        return None if is_own else "its source position lies in another function: give it a `location` from this one"


_NOT_LAST = "a terminator must be the last instruction of its block: erase the old one, or build before it"


def _placement(instruction: Instruction) -> str | None:
    if instruction.op in TERMINATORS and instruction.next:
        return _NOT_LAST
    if instruction.op is Op.PHI and instruction.previous and instruction.previous.op is not Op.PHI:
        return "a phi must come before the other instructions of its block"
    if instruction.op is Op.LANDINGPAD:
        block = instruction.block
        if block.landing_pad is not instruction:
            return "only phis may come before a landing pad: build with Builder.at_start(block)"
        if any(user.op is not Op.INVOKE or user.operands[-3] is block for user in block.users):
            return "only the unwinding of an invoke may lead to a landing pad"
    if instruction.op is Op.INVOKE and not any(
        any(b.instructions(Op.LANDINGPAD)) for b in instruction.block.successors
    ):
        return "the block that it unwinds to must start with a landing pad"
    return None


def _edges(phi: Instruction) -> str | None:
    edges, blocks = phi.block.predecessors, phi.incoming_blocks
    if len(blocks) != len(phi.operands) or Counter(blocks) != Counter(edges):
        names = ", ".join(map(local_name, edges)) or "nowhere"
        return f"a phi must have one value for each edge into its block; those come from {names}"
    values = dict(zip(blocks, phi.operands, strict=True))
    if len(values) < len(blocks) and not all(_same(values[block], value) for value, block in phi.incoming):
        return "a phi must have the same value for all edges from one block"
    return None


def _same(first: Value, second: Value) -> bool:
    return first is second or (first.is_constant and second.is_constant and repr(first) == repr(second))
