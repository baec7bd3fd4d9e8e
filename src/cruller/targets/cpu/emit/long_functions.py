"""Keeps the build time of very long kernels linear. Their pieces' frame lies at the end of the thread's arena."""

from collections import Counter
from graphlib import TopologicalSorter

from cruller.analysis.loops import Loops
from cruller.ir.values import Function, Value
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


def _end_of_arena(launch: LaunchValues) -> Value:
    build = launch.build
    return build.offset(launch.arena, build.and_(build.add(launch.get(Arena.BYTES), _PADDING), ~_PADDING))
