"""Checks that a function keeps the IR's rules.

- Every block ends in one terminator, and nothing branches to the entry.
- Phis come first in their block, with one value for each edge into it.
- Every operand belongs to the same function, and its definition comes before the use on every path.
- Operand and result types agree with the operation, the callee and the function's return type.
"""

from collections import Counter

from cruller.ir.dominators import Dominators
from cruller.ir.ops import ACCESSES, BINARY, FLOAT_BINARY, TERMINATORS, Op
from cruller.ir.types import I1, VOID, FloatType, FunctionType, IntType, PointerType
from cruller.ir.values import Argument, Block, Function, Instruction, IRError, Module, Value


def verify_module(module: Module) -> None:
    for function in module.functions:
        verify_function(function)


def verify_function(function: Function) -> None:
    for block in function.blocks:
        if block.last is None or block.last.op not in TERMINATORS:
            raise IRError(f"in '{function.name}': block '{block.name}' has no terminator")
    if function.entry.users:
        raise IRError(f"in '{function.name}': the entry block is the target of a branch")
    dominators, blocks = Dominators(function), set(function.blocks)
    for block in function.blocks:
        earlier: set[Value] = set()
        for instruction in block.instructions():
            rule = _placement(instruction) or _operands(instruction, blocks, dominators, earlier) or _types(instruction)
            if rule:
                raise IRError(f"in '{function.name}', at `{instruction}`: {rule}")
            earlier.add(instruction)


def _placement(instruction: Instruction) -> str | None:
    if instruction.op in TERMINATORS and instruction.next:
        return "a terminator must be the last instruction of its block"
    if instruction.op is Op.PHI:
        if instruction.previous and instruction.previous.op is not Op.PHI:
            return "a phi must come before the other instructions of its block"
        if Counter(instruction.incoming_blocks) != Counter(instruction.block.predecessors):
            return "a phi must have one value for each edge into its block"
    return None


def _operands(instruction: Instruction, blocks: set[Block], dominators: Dominators, earlier: set[Value]) -> str | None:
    for index, operand in enumerate(instruction.operands):
        if isinstance(operand, Argument) and operand.function is not instruction.function:
            return f"operand {index} is an argument of another function, '{operand.function.name}'"
        if isinstance(operand, Block) and operand not in blocks:
            return f"operand {index} is a block of another function"
        if not isinstance(operand, Instruction):
            continue
        if getattr(operand, "block", None) not in blocks:
            return f"operand {index} is a value of another function, or of none"
        if instruction.op is Op.PHI:
            defined = dominators.dominates(operand.block, instruction.incoming_blocks[index])
        elif operand.block is instruction.block:
            defined = operand in earlier
        else:
            defined = dominators.dominates(operand.block, instruction.block)
        if not defined:
            return f"it uses `{operand}` before its definition"
    return None


def _types(instruction: Instruction) -> str | None:
    op, type, types = instruction.op, instruction.type, [operand.type for operand in instruction.operands]
    if op in BINARY or op in (Op.ICMP, Op.FCMP):
        if types[0] is not types[1]:
            return f"its operands have different types, {types[0]} and {types[1]}"
        wanted = (
            FloatType if op in FLOAT_BINARY or op is Op.FCMP else IntType if op in BINARY else IntType | PointerType
        )
        if not isinstance(types[0].scalar, wanted):
            return f"{op} does not apply to {types[0]}"
    if (op in BINARY or op is Op.PHI) and any(other is not type for other in types):
        return f"its operands must have its own type, {type}"
    if op is Op.SELECT and (types[0].scalar is not I1 or types[1] is not type or types[2] is not type):
        return "it needs an i1 condition and two values of one type"
    if op is Op.BR and len(types) == 3 and types[0] is not I1:
        return f"a condition must be i1, not {types[0]}"
    if op in ACCESSES and not isinstance(instruction.address.type, PointerType):
        return f"an address must be a pointer, not {instruction.address.type}"
    if op is Op.RET and (types[0] if types else VOID) is not instruction.function.signature.result:
        return f"the function's return type is {instruction.function.signature.result}"
    if op is Op.CALL and isinstance(signature := instruction.element_type, FunctionType):
        given = tuple(types[: len(signature.parameters) if signature.variadic else -1])
        if given != signature.parameters:
            return f"the arguments do not match the callee's type, {signature}"
    return None
