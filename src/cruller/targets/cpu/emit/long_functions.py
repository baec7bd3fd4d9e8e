"""Keeps the build time of very long kernels linear. Their pieces' frame lies at the end of the thread's arena."""

from collections import Counter
from graphlib import TopologicalSorter

from cruller.analysis.loops import Loops
from cruller.ir.builder import Builder
from cruller.ir.intrinsics import THREAD_SCOPE
from cruller.ir.ops import Op
from cruller.ir.types import VOID, VectorType
from cruller.ir.values import Function, Instruction, Value
from cruller.kernel.inputs import Arena
from cruller.opencl.abi import ARENA_ALIGNMENT
from cruller.passes import llvm
from cruller.passes.lower.pieces import cut_into_pieces, weight
from cruller.passes.portable import portable_optimizer
from cruller.targets.cpu.emit.launch_values import LaunchValues
from cruller.targets.cpu.state import CpuKernel

LONG = 8000
_LONG_IF_HOT = 30000  # nobody waits for it, and pieces run slower
_PIECE = 1500
_PADDING = ARENA_ALIGNMENT - 1
_MANY_LOADS, _LOADS_IN_A_PART = 400, 64  # selecting 400 may take seconds, and twice as many eight times as long
_MOST_LOOPS = 500  # O2 takes a few seconds for these, and four times as long for twice as many
_WITHOUT_LOOP_PASSES = ("global_dead_code_eliminate", "instruction_combine", "simplify_cfg", "sroa")


def item_optimizations(item: Function) -> tuple[str, ...]:
    """LLVM's steps for a work-item's function once its callees are inlined, which is too early to cut it."""
    copies = _inlined_copies(item)
    if sum(count * len(function.blocks) for function, count in copies.items()) > _MOST_LOOPS:
        loops = sum(count * len([*Loops(function)]) for function, count in copies.items())
        if loops > _MOST_LOOPS:
            return _WITHOUT_LOOP_PASSES
    return ("O2",)


def _inlined_copies(root: Function) -> Counter[Function]:
    callers = {f: {call.function for call in f.users} for f in root.module.functions if "alwaysinline" in f.attributes}
    copies = Counter([root])
    for function in TopologicalSorter(callers).static_order():
        if function in callers:
            copies[function] = sum(copies[call.function] for call in function.users)
    return copies


def shorten(kernel: CpuKernel) -> bool:
    """Whether it was long. Adds the frame to the kernel's `info`."""
    limit = _LONG_IF_HOT if kernel.is_hot else LONG
    if weight(kernel.function) <= limit:
        return False
    text = llvm.optimized_text(str(kernel.module), portable_optimizer(), ["sroa", "aggressive_dce"], kernel.tuning)
    (kernel.function,) = llvm.reread([kernel.function], text)
    if weight(kernel.function) > limit:
        frame_bytes = cut_into_pieces(kernel.function, _PIECE, lambda build: _end_of_arena(LaunchValues(build, kernel)))
        kernel.info.arena_bytes += _PADDING + frame_bytes
    return True


def part_runs_of_loads(function: Function) -> bool:
    """LLVM's instruction selection compares the loads of a block with each other, unless a fence lies between them."""
    runs = [[each for each in block.contents() if _loads_a_vector(each)] for block in function.blocks]
    cuts = [load for run in runs if len(run) > _MANY_LOADS for load in run[_LOADS_IN_A_PART::_LOADS_IN_A_PART]]
    for load in cuts:
        Builder.before(load).emit(Op.FENCE, VOID).ordering = f"{THREAD_SCOPE} seq_cst"  # it gives no instruction
    return bool(cuts)


def _loads_a_vector(instruction: Instruction) -> bool:
    is_load = instruction.op is Op.LOAD or instruction.callee_name.startswith("llvm.masked.load")
    return is_load and isinstance(instruction.type, VectorType)


def _end_of_arena(launch: LaunchValues) -> Value:
    build = launch.build
    return build.offset(launch.arena, build.and_(build.add(launch.get(Arena.BYTES), _PADDING), ~_PADDING))
