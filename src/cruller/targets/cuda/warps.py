"""Lowers what the lanes of a warp do together. Each such instruction must name the lanes that it waits for.

    call @cruller.sub_group_shuffle.f64    =>    two shfl.sync
    mem_fence(CLK_LOCAL_MEM_FENCE)         =>    bar.warp.sync, where only a warp's own lanes could rely on it

The hardware's `activemask` has only the lanes that happen to run together. So a function that all of a sub-group must
call takes the whole of it, and for any other the lanes are followed through the branches that lead there.
"""

import math
import os
import re
from collections.abc import Iterator

from cruller.analysis.divergence import Divergence
from cruller.analysis.intervals import lock_step_accesses
from cruller.analysis.loops import Loop, Loops
from cruller.analysis.memory import is_careful
from cruller.analysis.shapes import has_effects
from cruller.ir import intrinsics
from cruller.ir.builder import Builder
from cruller.ir.constants import integer
from cruller.ir.ops import Op
from cruller.ir.types import I32, VOID, bit_width, int_type, vector_type
from cruller.ir.values import Block, Function, Instruction, Module, Value
from cruller.kernel.inputs import GlobalId, LocalId, LocalSize, argument_for, find_argument
from cruller.opencl.abi import WARP_SIZE
from cruller.passes.editing import calls_of
from cruller.targets.cuda.state import GpuKernel

_FOR_ALL_LANES = re.compile(r"_Z\d+(work_group_|sub_group_(reduce|scan|broadcast(?!_first)|any|all))")
_WHOLE = ".whole"  # ends the name of an intrinsic that all lanes call
_ALL_LANES = integer(I32, -1)


def mark_whole_warps(module: Module) -> None:
    """While the builtins are still functions of their own."""
    for call in calls_of(module, intrinsics.SUB_GROUP_PREFIX):
        if _FOR_ALL_LANES.match(call.function.name) and (callee := call.callee):
            twin = module.declare(callee.name + _WHOLE, callee.signature.result, callee.signature.parameters)
            twin.attributes = list(callee.attributes)
            call.replace_operand(callee, twin)


def lower_warps(kernel: GpuKernel) -> bool:
    """Returns whether any lanes wait for each other."""
    item = kernel.function
    calls, fences, in_step = (
        calls_of(kernel.module, intrinsics.SUB_GROUP_PREFIX),
        list[Instruction](),
        set[Instruction](),
    )
    if not kernel.sharing.may_wait:  # or else a lane that is held back could be the one that another waits for
        fences = [each for each in item.instructions(Op.FENCE) if each.ordering.startswith(intrinsics.GROUP_SCOPE)]
        in_step = lock_step_accesses(item) if kernel.sharing.relies_on_lock_step else in_step
    if os.environ.get("CRULLER_X_FENCE") == "keep":
        fences = []
    steps = [each for each in item.instructions() if each in in_step and each not in calls] + fences
    if not calls and not steps:
        return False
    whole = _whole_warp(kernel)
    wanted = [each.block for each in (*calls, *steps) if not _is_whole(each)]
    masks = _LaneMasks(item, whole).find(wanted) if wanted else {}
    if os.environ.get("CRULLER_X_FENCE") == "whole":
        masks = dict.fromkeys(masks, whole)
    learns_from_others = kernel.sharing.has_opaque_assembly or any(map(_may_learn, item.instructions()))
    for step in steps:
        _meet(Builder.before(step), masks[step.block])
        if step.op is Op.FENCE and not learns_from_others:
            step.erase()
    for call in calls:
        _lower(call, whole if _is_whole(call) else masks[call.block])
    return True


def _is_whole(call: Instruction) -> bool:
    return call.callee_name.endswith(_WHOLE) or call.callee_name == intrinsics.SUB_GROUP_BARRIER


def _may_learn(instruction: Instruction) -> bool:
    """Whether it could tell an item that one of another warp has passed a fence, or let the host or a group know."""
    if instruction.op is Op.FENCE:
        return not instruction.ordering.startswith(intrinsics.GROUP_SCOPE)
    return is_careful(instruction) and bool(instruction.users or instruction.op is Op.CALL)


def _meet(build: Builder, lanes: Value) -> None:
    build.call_named("llvm.nvvm.bar.warp.sync", VOID, lanes)


def _vote(build: Builder, lanes: Value, condition: Value) -> Value:
    return build.call_named("llvm.nvvm.vote.ballot.sync", I32, lanes, condition)


def _lower(call: Instruction, lanes: Value) -> None:
    build = Builder.before(call)
    if call.callee_name == intrinsics.SUB_GROUP_BARRIER:
        _meet(build, lanes)
        call.erase()
    elif call.callee_name.startswith(intrinsics.SUB_GROUP_BALLOT):
        call.replace_with(build.resize(_vote(build, lanes, *call.arguments), call.type))
    else:
        call.replace_with(_shuffle(build, lanes, *call.arguments))


def _shuffle(build: Builder, lanes: Value, value: Value, source: Value) -> Value:
    def shuffle_word(word: Value) -> Value:
        return build.call_named("llvm.nvvm.shfl.sync.idx.i32", I32, lanes, word, source, integer(I32, WARP_SIZE - 1))

    if (bits := bit_width(value.type)) <= 32:
        word = shuffle_word(build.resize(build.bitcast(value, int_type(bits)), I32))
        return build.bitcast(build.resize(word, int_type(bits)), value.type)
    pair = build.bitcast(value, vector_type(I32, 2))
    return build.bitcast(build.compose(pair.type, [shuffle_word(build.extract(pair, at)) for at in (0, 1)]), value.type)


def _whole_warp(kernel: GpuKernel) -> Value:
    """The last of a group may lack lanes."""
    if (size := math.prod(kernel.local_size)) and size % WARP_SIZE == 0:
        return _ALL_LANES
    build = Builder.at_start(kernel.function.entry)
    position: Value = integer(I32, 0)
    items: Value = integer(I32, 1)
    for dimension in (2, 1, 0):
        id, length = (
            build.resize(argument_for(kernel.function, kind(dimension)), I32) for kind in (LocalId, LocalSize)
        )
        position, items = build.add(build.mul(position, length), id), build.mul(items, length)
    lanes = build.intrinsic("umin", build.sub(items, build.and_(position, -WARP_SIZE)), WARP_SIZE)
    return build.binary(Op.LSHR, _ALL_LANES, build.sub(WARP_SIZE, lanes))


class _LaneMasks:
    """The lanes that come to a block together: those that have taken the same ways, in the same iterations."""

    def __init__(self, item: Function, whole: Value) -> None:
        self.loops, self.whole = Loops(item), whole
        ids = (find_argument(item, kind(dimension)) for kind in (LocalId, GlobalId) for dimension in range(3))
        unknown = (each for each in item.instructions() if _may_differ(each))
        self.divergence = Divergence(item, [*filter(None, ids), *unknown])
        self.masks: dict[Block, Value] = {}

    def find(self, wanted: list[Block]) -> dict[Block, Value]:
        sources: dict[Block, list[tuple[Block, bool]]] = {}
        while wanted:
            if (block := wanted.pop()) not in sources:
                sources[block] = list(self._sources(block)) if block in self.divergence.partial else []
                wanted += [source for source, _ in sources[block]]
        phis = {}
        for block in (each for each in self.loops.dominators.order if each in sources):
            if block not in self.divergence.partial:
                self.masks[block] = self.whole
            elif len(sources[block]) == 1:
                self.masks[block] = self._along(*sources[block][0], block)
            elif sources[block]:
                self.masks[block] = phis[block] = block.insert(Instruction(Op.PHI, I32), block.first)
            else:  # ways meet here that not all lanes take, and those that arrive apart stay apart
                self.masks[block] = Builder.at_start(block).call_named("llvm.nvvm.activemask", I32)
        for block, phi in phis.items():
            phi.set_incoming([(self._along(source, True, block), source) for source, _ in sources[block]])
        return self.masks

    def _sources(self, block: Block) -> Iterator[tuple[Block, bool]]:
        """The blocks that its lanes are told from, and whether that is by their branch to it."""
        loop, ways = self.loops.innermost.get(block), block.predecessors
        if not self.loops.is_reducible:
            return
        if not (loop and loop.header is block):
            earlier = self.loops.dominators.parent[block]
            while self.loops.innermost.get(earlier) is not loop:
                earlier = self.loops.dominators.parent[earlier]
            if _always_leads(earlier, block, loop):
                yield earlier, False
                return
        is_header = loop and loop.header is block and len(ways) == 2 and len(loop.latches) == 1
        if (len(ways) == 1 or is_header) and all(way.terminator.op is Op.BR for way in ways):
            yield from ((way, True) for way in ways)

    def _along(self, source: Block, by_branch: bool, block: Block) -> Value:
        branch = source.terminator
        if not by_branch or branch not in self.divergence.varying:
            return self.masks[source]
        build, condition = Builder.before(branch), branch.operands[0]
        return _vote(build, self.masks[source], condition if source.successors[0] is block else build.not_(condition))


def _may_differ(instruction: Instruction) -> bool:
    """Between lanes, whatever its operands are."""
    if instruction.op is Op.CALL:
        return has_effects(instruction) or not instruction.callee
    return instruction.op in (Op.LOAD, Op.ALLOCA) or is_careful(instruction)


def _always_leads(start: Block, goal: Block, loop: Loop | None) -> bool:
    """Within one iteration of the loop, or one run of the function."""
    seen, pending = {goal}, [start]
    while pending:
        if not (following := pending.pop().successors):
            return False
        for block in (each for each in following if each not in seen):
            if loop and (block is loop.header or block not in loop):
                return False
            seen.add(block)
            pending.append(block)
    return True
