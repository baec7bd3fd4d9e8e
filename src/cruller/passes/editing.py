"""Edits that several passes make."""

from collections.abc import Iterable

from cruller.analysis.loops import Loop
from cruller.analysis.shapes import has_effects, is_plain
from cruller.ir.builder import Builder
from cruller.ir.dominators import reverse_postorder
from cruller.ir.metadata import Metadata
from cruller.ir.ops import ARITHMETIC, Op
from cruller.ir.values import Block, Function, Instruction, Module, Value


def calls_of(module: Module, prefix: str) -> list[Instruction]:
    """The calls of all declared functions whose names start so."""
    return [call for callee in module.declarations if callee.name.startswith(prefix) for call in callee.users]


def copy_blocks(blocks: Iterable[Block], function: Function, twins: dict[Value, Value]) -> list[Block]:
    """Adds copies to a function, and to `twins`. Operands that are in `twins` are replaced."""
    copies, instructions = [], []
    for block in blocks:
        copy = twins[block] = function.add_block()
        copies.append(copy)
        for instruction in block.contents():
            twin = twins[instruction] = copy.insert(instruction.copy(()))
            instructions.append((instruction, twin))
    for instruction, twin in instructions:
        twin.set_operands([twins.get(operand, operand) for operand in instruction.operands])
        if twin.incoming_blocks:
            twin.incoming_blocks = tuple(twins.get(each, each) for each in twin.incoming_blocks)  # type: ignore[misc]
    return copies


def empty_twin(function: Function, name: str, twins: dict[Value, Value]) -> Function:
    """A function without a body, with the same arguments."""
    module, signature = function.module, function.signature
    twin = module.declare(module.unused_name(name), signature.result, signature.parameters)
    for argument, other in zip(function.arguments, twin.arguments, strict=True):
        other.name, other.input, twins[argument] = argument.name, argument.input, other
    return twin


def copy_function(function: Function, name: str, twins: dict[Value, Value]) -> Function:
    twin = empty_twin(function, name, twins)
    copy_blocks(function.blocks, twin, twins)
    return twin


def demote_phi(phi: Instruction) -> None:
    """Passes a phi's value through a stack slot, so that edges can change freely until LLVM promotes it again."""
    slot = Builder.before(phi).alloca(phi.type)
    for block, value in {block: value for value, block in phi.incoming}.items():
        Builder.before(block.terminator).store(value, slot)
    phi.replace_with(Builder.after(phi).load(phi.type, slot))


def demote(value: Instruction) -> Instruction:
    """Passes a value to its users through a stack slot, and gives that slot."""
    slot = Builder.before(value).alloca(value.type)
    for user in list(value.users):
        if user.op is Op.PHI:
            sources = dict.fromkeys(source for operand, source in user.incoming if operand is value)
            loads = {source: Builder.before(source.terminator).load(value.type, slot) for source in sources}
            user.set_incoming([(loads.get(source, operand), source) for operand, source in user.incoming])
        else:
            user.replace_operand(value, Builder.before(user).load(value.type, slot))
    Builder.after(value).store(value, slot)
    return slot


def remove_unreachable_blocks(function: Function) -> None:
    """Also drops the operands of phis for edges that are gone."""
    reached = set(reverse_postorder(function.entry))
    for block in function.blocks:
        if block not in reached:
            for instruction in block.contents():
                instruction.set_operands(())
    function.blocks = [block for block in function.blocks if block in reached]
    for block in function.blocks:
        if phis := block.phis:
            predecessors = set(block.predecessors)
            if not predecessors.issuperset(phis[0].incoming_blocks):
                for phi in phis:
                    phi.set_incoming([(value, source) for value, source in phi.incoming if source in predecessors])


def advise(loop: Loop, advice: str) -> None:
    """Gives LLVM's loop passes one piece of advice, as the operands of a metadata node, in place of any other."""
    nodes = [Metadata.of(f"!{{{advice}}}")]
    nodes.append(Metadata("distinct !{!1, !0}", nodes.__getitem__))
    for latch in loop.latches:
        latch.terminator.metadata = {"llvm.loop": nodes[1]}


def is_pure(instruction: Instruction) -> bool:
    return instruction.op in ARITHMETIC or (instruction.op is Op.CALL and not has_effects(instruction))


def remove_dead_code(function: Function) -> None:
    """Keeps what has an effect, and what that needs."""
    instructions = [instruction for block in function.blocks for instruction in block.contents()]
    pending = [
        i for i in instructions if not (is_pure(i) or i.op in (Op.PHI, Op.ALLOCA) or (i.op is Op.LOAD and is_plain(i)))
    ]
    needed = set(pending)
    while pending:
        for operand in pending.pop().operands:
            if type(operand) is Instruction and operand not in needed:
                needed.add(operand)
                pending.append(operand)
    for instruction in instructions:
        if instruction not in needed:
            instruction.set_operands(())
            instruction.detach()
