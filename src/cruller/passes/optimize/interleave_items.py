"""Has one thread run several work-items side by side. What they have in common is done once, barriers too.

    %a = load p[%k]                %a = load p[%k]
    %b = load q[%id]       =>      %b0 = load q[%id0]    %b1 = load q[%id1]
    %c = mul %a, %b                %c0 = mul %a, %b0     %c1 = mul %a, %b1

Where their ways may part, they run one after the other. The items must not deal with each other except across barriers.
Values leave those parts through stack slots, which LLVM promotes again.
"""

from collections.abc import Sequence
from itertools import pairwise

from cruller.analysis.assembly import assembly_of
from cruller.analysis.loops import Loops
from cruller.analysis.memory import is_careful
from cruller.analysis.serial_regions import Region, SerialRegions
from cruller.analysis.shapes import has_effects
from cruller.analysis.structure import is_rare
from cruller.ir import intrinsics
from cruller.ir.builder import Builder, split_block
from cruller.ir.constants import TRUE
from cruller.ir.dominators import PostDominators, reverse_postorder
from cruller.ir.metadata import Metadata
from cruller.ir.ops import Op
from cruller.ir.types import I1
from cruller.ir.values import Block, Function, Instruction, Value
from cruller.passes.editing import copy_blocks, demote, demote_phi, remove_unreachable_blocks

_ALL_PASS = "cruller.all_pass"  # i1 (i1): whether it is true for all the items
_MOST_GUARDS = 3  # one within another


def give_one_return(function: Function) -> bool:
    """Returns False where an endless loop keeps some path from it."""
    remove_unreachable_blocks(function)
    ends = [block.terminator for block in function.blocks if not block.successors]
    Builder(last := function.add_block()).ret()
    for end in ends:
        Builder.before(end).branch(last)
        end.erase()
    return len(PostDominators(function).parent) == len(function.blocks) and bool(ends)


def find_serial_regions(function: Function, ids: Sequence[Value]) -> SerialRegions | None:
    """None if a barrier lies in one. The function has one return."""
    found = SerialRegions(function, [*ids, *filter(_is_each_items_own, function.instructions())])
    has_barrier = any(_is_barrier(each) for region in found.regions for each in region.instructions())
    return None if has_barrier else found


def _is_barrier(instruction: Instruction) -> bool:
    return instruction.callee_name == intrinsics.BARRIER


def _is_each_items_own(instruction: Instruction) -> bool:
    if instruction.op is Op.CALL and not _is_barrier(instruction):
        return has_effects(instruction) or bool(assembly_of(instruction))
    return instruction.op is Op.ALLOCA or is_careful(instruction)


def interleave_items(function: Function, ids: Sequence[Value], count: int, step: int) -> None:
    """From each item to the next, the arguments `ids` gain `step`."""
    guards = _add_common_paths(function, ids)
    found = find_serial_regions(function, ids)
    assert found
    serial = [_isolated(region) for region in _without_values_out(found.regions)]
    slots = [each for each in function.instructions(Op.ALLOCA, Op.LOAD, Op.STORE) if _uses_new_slot(each, found)]
    build = Builder.at_start(function.entry)
    twins: list[dict[Value, Value]] = [{id: build.add(id, step * at, "nuw") for id in ids} for at in range(1, count)]
    inside = {block for blocks in serial for block in blocks}
    varying = found.varying.union(slots)
    copies = [(each, _copies_of(each, twins)) for each in _outside(function, inside) if each in varying]
    for blocks in serial:
        _repeat(blocks, twins)
    for original, own in copies:
        for copy, twin in zip(own, twins, strict=True):
            copy.set_operands([twin.get(operand, operand) for operand in original.operands])
    for branch, condition in guards:
        build, passes = Builder.before(branch), condition.operands[0]
        for twin in twins:
            passes = build.and_(passes, twin.get(condition.operands[0], condition.operands[0]))
        branch.set_operand(0, passes)
        for each in (condition, *(twin[condition] for twin in twins if condition in twin)):
            assert isinstance(each, Instruction)
            each.erase()


def _outside(function: Function, inside: set[Block]) -> list[Instruction]:
    blocks = (block for block in reverse_postorder(function.entry) if block not in inside)
    return [each for block in blocks for each in block.instructions()]


def _uses_new_slot(access: Instruction, found: SerialRegions) -> bool:
    slot = access if access.op is Op.ALLOCA else access.address
    return isinstance(slot, Instruction) and slot.op is Op.ALLOCA and slot not in found.varying


def _copies_of(instruction: Instruction, twins: list[dict[Value, Value]]) -> list[Instruction]:
    """They get their operands once all copies exist."""
    copies, following = [], instruction.next
    for twin in twins:
        twin[instruction] = copy = instruction.block.insert(instruction.copy(()), following)
        copies.append(copy)
    return copies


def _without_values_out(regions: Sequence[Region]) -> Sequence[Region]:
    for region in regions:
        for phi in region.join.phis:
            demote_phi(phi)
    for region in regions:
        for each in region.instructions():
            if any(user.block not in region.inside for user in each.used_by):
                demote(each)
    return regions


def _isolated(region: Region) -> list[Block]:
    """Its blocks, with a first that only branches and a last that only leads on."""
    first = split_block(region.head.terminator)
    Builder(last := first.function.add_block()).branch(region.join)
    for block in (first, *region.inside):
        block.terminator.replace_operand(region.join, last)
    return [first, *region.inside, last]


def _repeat(blocks: list[Block], twins: list[dict[Value, Value]]) -> None:
    rounds = [blocks, *(copy_blocks(blocks, blocks[0].function, twin) for twin in twins)]
    for earlier, later in pairwise(rounds):
        earlier[-1].terminator.set_operand(0, later[0])


def _add_common_paths(function: Function, ids: Sequence[Value]) -> list[tuple[Instruction, Instruction]]:
    """Behind a test of the bounds, nearly all threads have all their items. Those get a copy of any loops there.

    Gives each branch to such a copy, with a placeholder for the test that it is to make of all the items.
    """
    guards, done = list[tuple[Instruction, Instruction]](), set[Block]()
    for _ in range(_MOST_GUARDS):
        found, headers = find_serial_regions(function, ids), {loop.header for loop in Loops(function)}
        assert found
        regions = [each for each in found.regions if each.head not in done and _guards_loops(each, headers, found)]
        for region in _without_values_out(regions):
            blocks = _isolated(region)
            done.update(blocks)
            guards.append(_add_common_path(region.head, blocks))
        if not regions:
            break
        remove_unreachable_blocks(function)
    return guards


def _guards_loops(region: Region, headers: set[Block], found: SerialRegions) -> bool:
    branch = region.head.terminator
    if branch.op is not Op.BR or branch.operands[0] not in found.varying or headers.isdisjoint(region.inside):
        return False
    return sum(way is region.join or is_rare(way) for way in region.head.successors) == 1


def _add_common_path(head: Block, blocks: list[Block]) -> tuple[Instruction, Instruction]:
    first = copy_blocks(blocks, head.function, {})[0]
    otherwise = blocks[0].successors[1]
    condition, enters_if_true = first.terminator.operands[0], otherwise is blocks[-1] or is_rare(otherwise)
    Builder.before(guard := first.terminator).branch(first.successors[not enters_if_true])
    guard.erase()
    build = Builder.before(way_in := head.terminator)
    test = build.call_named(_ALL_PASS, I1, condition if enters_if_true else build.not_(condition))
    test.attributes = ("memory(none)",)
    branch = build.branch_if(TRUE, first, blocks[0])
    branch.metadata = {"prof": Metadata.of('!{!"branch_weights", i32 2000, i32 1}')}
    way_in.erase()
    return branch, test
