"""Lowers what the lanes of a warp do together. Each such instruction must name the lanes that it waits for.

    call @cruller.sub_group_shuffle.f64    =>    two shfl.sync
    mem_fence(CLK_LOCAL_MEM_FENCE)         =>    bar.warp.sync, where only a warp's own lanes could rely on it

The hardware's `activemask` has only the lanes that happen to run together. So a function that all of a sub-group must
call takes the whole of it, and for any other the lanes are followed through the branches that lead there.
"""

import math
import re

from cruller.analysis.intervals import lock_step_accesses
from cruller.analysis.memory import is_careful
from cruller.ir import intrinsics
from cruller.ir.builder import Builder
from cruller.ir.constants import integer
from cruller.ir.ops import Op
from cruller.ir.types import I32, VOID, bit_width, int_type, vector_type
from cruller.ir.values import Function, Instruction, Module, Value
from cruller.kernel.inputs import LocalId, LocalSize, argument_for
from cruller.opencl.abi import WARP_SIZE
from cruller.passes.editing import calls_of
from cruller.targets.cuda.lane_masks import LaneMasks, vote
from cruller.targets.cuda.state import GpuKernel

_FOR_ALL_LANES = re.compile(r"_Z\d+(work_group_|sub_group_(reduce|scan|broadcast(?!_first)|any|all))")
_WHOLE = ".whole"  # ends the name of an intrinsic that all lanes call
_WHOLE_WARP = "cruller.whole_warp"  # i32 (): a bit for each lane that the warp has
_ALL_LANES = integer(I32, -1)


def mark_whole_warps(module: Module) -> None:
    """While the builtins are still functions of their own."""
    for call in calls_of(module, intrinsics.SUB_GROUP_PREFIX):
        if _FOR_ALL_LANES.match(call.function.name) and (callee := call.callee):
            twin = module.declare(callee.name + _WHOLE, callee.signature.result, callee.signature.parameters)
            twin.attributes = list(callee.attributes)
            call.replace_operand(callee, twin)


def calls_of_some_lanes(module: Module) -> list[Instruction]:
    return [call for call in calls_of(module, intrinsics.SUB_GROUP_PREFIX) if not _is_whole(call)]


def whole_warp(build: Builder) -> Value:
    """It is worked out in `lower_warps`, once ids are at hand."""
    return intrinsics.call_intrinsic(build, _WHOLE_WARP, I32)


def lower_calls_of_some_lanes(item: Function, may_wait: bool) -> None:
    """Before LLVM moves them: it would take a call in a loop's last iteration for one after the loop."""
    calls = calls_of_some_lanes(item.module)
    lanes = LaneMasks(item, whole_warp(Builder.at_start(item.entry)), may_wait)
    masks = lanes.find([each.block for each in calls])
    for call in calls:
        lower_call(call, masks[call.block])


def lower_warps(kernel: GpuKernel) -> bool:
    """Returns whether any lanes wait for each other."""
    item, steps = kernel.function, list[Instruction]()
    calls, questions = (calls_of(kernel.module, name) for name in (intrinsics.SUB_GROUP_PREFIX, _WHOLE_WARP))
    if not kernel.sharing.may_wait:  # or else a lane that is held back could be the one that another waits for
        in_step = lock_step_accesses(item).difference(calls) if kernel.sharing.relies_on_lock_step else ()
        steps = [each for each in item.instructions() if each in in_step or is_group_fence(each)]
    if calls or questions or steps:
        whole = _whole_warp(kernel)
        _keep_in_step(kernel, steps, whole)
        for call in calls:
            lower_call(call, whole)
        for question in questions:
            question.replace_with(whole)
    return bool(steps) or kernel.facts.has_sub_groups or kernel.sharing.relies_on_lock_step


def is_group_fence(instruction: Instruction) -> bool:
    return instruction.op is Op.FENCE and instruction.ordering.startswith(intrinsics.GROUP_SCOPE)


def _keep_in_step(kernel: GpuKernel, steps: list[Instruction], whole: Value) -> None:
    masks = (
        LaneMasks(kernel.function, whole, kernel.sharing.may_wait).find([each.block for each in steps]) if steps else {}
    )
    learns_from_others = kernel.sharing.has_opaque_assembly or any(map(_may_learn, kernel.function.instructions()))
    for step in steps:
        meet(Builder.before(step), masks[step.block])
        if step.op is Op.FENCE and not learns_from_others:
            step.erase()


def _is_whole(call: Instruction) -> bool:
    return call.callee_name.endswith(_WHOLE) or call.callee_name == intrinsics.SUB_GROUP_BARRIER


def _may_learn(instruction: Instruction) -> bool:
    """Whether it could tell an item that one of another warp has passed a fence, or let the host or a group know."""
    if instruction.op is Op.FENCE:
        return not is_group_fence(instruction)
    return is_careful(instruction) and bool(instruction.users or instruction.op is Op.CALL)


def meet(build: Builder, lanes: Value) -> None:
    build.call_named("llvm.nvvm.bar.warp.sync", VOID, lanes)


def lower_call(call: Instruction, lanes: Value) -> None:
    build = Builder.before(call)
    if call.callee_name == intrinsics.SUB_GROUP_BARRIER:
        meet(build, lanes)
        call.erase()
    elif call.callee_name.startswith(intrinsics.SUB_GROUP_BALLOT):
        call.replace_with(build.resize(vote(build, lanes, *call.arguments), call.type))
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
