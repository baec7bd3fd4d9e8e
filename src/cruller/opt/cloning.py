"""Copies of instructions, blocks and loops."""

from collections.abc import Iterable, Mapping
from typing import TypeVar, cast

from cruller.analysis.loops import Loop
from cruller.ir.builder import Builder
from cruller.ir.constants import poison
from cruller.ir.dominators import reverse_postorder
from cruller.ir.ops import Op
from cruller.ir.values import Block, Function, Instruction, IRError, Value
from cruller.passes.editing import copy_blocks

_Kind = TypeVar("_Kind", bound=Value)
# What these say holds within one run of the original, and not between it and a copy.
_OF_ONE_COPY = ("alias.scope", "noalias", "llvm.access.group", "DIAssignID")


class Copies(dict[Value, Value]):
    """The copy of each block and instruction. A value that was not copied stands for itself."""

    def __getitem__(self, original: _Kind) -> _Kind:
        return cast(_Kind, self.get(original, original))


def drop_metadata(instruction: Instruction, *kinds: str) -> None:
    instruction.metadata = {kind: node for kind, node in instruction.metadata.items() if kind not in kinds}


def clone(build: Builder, instruction: Instruction, replacements: Mapping[Value, Value] = {}) -> Instruction:
    """Builds the same operation, with the operands that are in `replacements` replaced."""
    if instruction.op in (Op.PHI, Op.LANDINGPAD):
        raise IRError(f"`{instruction}` belongs to its block's edges: use clone_blocks(), or build a new phi()")
    twin = instruction.copy([replacements.get(operand, operand) for operand in instruction.operands])
    drop_metadata(twin, *_OF_ONE_COPY)
    twin.location = None
    build.insert(twin)
    if build.function is instruction.function and instruction.location:
        twin.location = instruction.location
    return twin


def copy_into(function: Function, blocks: list[Block], replacements: Mapping[Value, Value]) -> Copies:
    """The copies' phis keep only what comes along edges between the copies."""
    for block in blocks:
        if block.terminator.op is Op.INDIRECTBR:
            raise IRError(f"`{block.terminator}` cannot be copied: its addresses name the original blocks")
    copies = Copies(replacements)
    made = set(copy_blocks(blocks, function, copies))
    for block in blocks:
        copies[block].name = block.name and f"{block.name}.copy"
        for phi in copies[block].phis:
            phi.set_incoming([(value, source) for value, source in phi.incoming if source in made])
        for instruction in copies[block].instructions():
            drop_metadata(instruction, *_OF_ONE_COPY)
    return copies


def clone_blocks(blocks: Iterable[Block], replacements: Mapping[Value, Value] = {}) -> Copies:
    """Copies that nothing leads to yet. They leave for the same blocks as the originals, whose phis are told so."""
    originals = list(dict.fromkeys(blocks))
    if not all(isinstance(each, Block) for each in originals) or len({each.function for each in originals}) != 1:
        raise IRError("clone_blocks() takes one or more blocks, all of one function")
    copies = copy_into(originals[0].function, originals, replacements)
    for block in originals:
        for target in block.successors:
            for phi in target.phis if copies[target] is target else ():
                phi.add_incoming(copies[phi.value_from(block)], copies[block])
    return copies


def clone_loop(loop: Loop) -> Copies:
    """A copy that nothing leads to yet. The code after the loop gets the values of whichever has run."""
    reachable = set(reverse_postorder(loop.header.function.entry))
    for value in [each for block in loop.blocks for each in block.instructions()]:
        _leave_through_phis(value, loop, reachable)
    return clone_blocks(loop.blocks)


def _leave_through_phis(value: Instruction, loop: Loop, reachable: set[Block]) -> None:
    """Afterwards only phis use the value outside its loop, and only along edges that leave it."""
    phis: dict[Block, Instruction] = {}
    unfilled: list[Instruction] = []

    def value_in(block: Block) -> Value:
        if block in loop:
            return value
        if block not in reachable:
            return poison(value.type)
        if block not in phis:
            phis[block] = Builder(block).phi(value.type)
            unfilled.append(phis[block])
        return phis[block]

    for user in [each for each in value.users if each.block not in loop]:
        if user.op is Op.DEBUG_RECORD:  # a debugger's wishes must not change the code
            user.erase()
        elif user.op is Op.PHI:
            user.set_incoming([(value_in(block) if each is value else each, block) for each, block in user.incoming])
        else:
            user.replace_operand(value, value_in(user.block))
    while unfilled:
        phi = unfilled.pop()
        phi.set_incoming([(value_in(block), block) for block in phi.block.predecessors])
    _remove_needless(list(phis.values()), value)


def _remove_needless(pending: list[Instruction], value: Value) -> None:
    """Those that choose among copies of one other phi."""
    phis = set(pending)
    while pending:
        if (phi := pending.pop()) in phis and len(choices := set(phi.operands) - {phi}) == 1 and value not in choices:
            phis.remove(phi)
            pending += phi.users
            phi.replace_with(choices.pop())
