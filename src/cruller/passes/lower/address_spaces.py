"""Tells a generic pointer's address space: by its origin, or else by where it lies in the thread's arena.

address_space(%p)    =>    %p - %arena < %local_bytes ? LOCAL : %p - %arena < %arena_bytes ? PRIVATE : GLOBAL
"""

from functools import cache

from cruller.analysis.pointers import find_roots
from cruller.ir import intrinsics
from cruller.ir.builder import Builder
from cruller.ir.constants import integer
from cruller.ir.ops import Op
from cruller.ir.types import GENERIC, GLOBAL, I32, I64, LOCAL, POINTER, PRIVATE, PointerType
from cruller.ir.values import Module
from cruller.kernel.inputs import Arena, LaunchField, argument_for
from cruller.passes.editing import calls_of


def lower_address_spaces(module: Module) -> bool:
    """Whether private memory must now lie in the arena."""
    roots_in, asks_at_run_time = cache(find_roots), False
    for call in calls_of(module, intrinsics.ADDRESS_SPACE):
        build, pointer, item = Builder.before(call), call.operands[0], call.function
        origin = roots_in(item).get(pointer, pointer).type
        if isinstance(origin, PointerType) and origin.space != GENERIC:
            call.replace_with(integer(I32, origin.space))
            continue
        asks_at_run_time = True
        arena = build.cast(Op.PTRTOINT, argument_for(item, Arena.START, POINTER), I64)
        offset = build.sub(build.cast(Op.PTRTOINT, pointer, I64), arena)
        sizes = (argument_for(item, each, I64) for each in (LaunchField.LOCAL_BYTES, Arena.BYTES))
        is_local, is_ours = (build.compare("ult", offset, size) for size in sizes)
        call.replace_with(build.select(is_local, LOCAL, build.select(is_ours, PRIVATE, integer(I32, GLOBAL))))
    return asks_at_run_time
