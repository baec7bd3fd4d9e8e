"""Keeps a trap from losing what the kernel has printed, which the driver otherwise writes out after the launch.

    call @llvm.trap()    =>    on the CPU:  call the print buffer's `flush`, then trap
                               on a GPU:    set its `has_trapped`, then end the thread

A GPU's real trap would make the buffer unreadable, so there the driver prints it and then fails the launch.
Requires that `printf` has been lowered.
"""

from collections.abc import Callable

from cruller.ir import intrinsics
from cruller.ir.builder import Builder
from cruller.ir.constants import integer
from cruller.ir.ops import Op
from cruller.ir.types import GLOBAL, I64, POINTER, VOID, function_type, pointer_type
from cruller.ir.values import Module, Value
from cruller.opencl.abi import PrintBuffer
from cruller.passes.editing import calls_of

_TRAP = "llvm.trap"


def flush_before_traps(module: Module) -> None:
    _replace_traps(module, _flush_and_trap)


def exit_instead_of_traps(module: Module) -> None:
    _replace_traps(module, _mark_and_exit)


def _replace_traps(module: Module, build_ending: Callable[[Builder, Value], None]) -> None:
    traps = calls_of(module, _TRAP)
    if not traps or not calls_of(module, intrinsics.PRINT_BUFFER):
        return
    ending = module.define("cruller.trap", VOID, [pointer_type(GLOBAL)])
    ending.attributes = ["noinline", "cold", "nounwind"]
    build = Builder(ending.entry)
    build_ending(build, ending.arguments[0])
    build.unreachable()
    for trap in traps:
        build = Builder.before(trap)
        build.call(ending, intrinsics.launch_pointer(build, intrinsics.PRINT_BUFFER))
        trap.erase()


def _flush_and_trap(build: Builder, buffer: Value) -> None:
    flush = build.load(POINTER, build.offset(buffer, PrintBuffer.flush.offset))
    build.emit(Op.CALL, VOID, buffer, flush).element_type = function_type(VOID, [buffer.type])
    build.call_named(_TRAP, VOID)


def _mark_and_exit(build: Builder, buffer: Value) -> None:
    build.store(integer(I64, 1), build.offset(buffer, PrintBuffer.has_trapped.offset))
    build.call_named("llvm.nvvm.exit", VOID)
