"""Estimates the registers that a thread needs. NVIDIA's compiler decides, when the code is loaded."""

import math
from collections.abc import Iterator

from cruller.analysis.liveness import live_into
from cruller.ir.ops import Op
from cruller.ir.types import I1, VOID
from cruller.ir.values import Function, Instruction, Value
from cruller.kernel.lines import Lines, place_of
from cruller.opencl.abi import GPU_GROUP_SIZE
from cruller.targets.cuda.state import GpuKernel
from cruller.targets.gpu.state import THREADS_PER_MULTIPROCESSOR

_REGISTER_BYTES = 4
_REGISTERS_PER_MULTIPROCESSOR, _MOST_REGISTERS = 65536, 255
_OWN_REGISTERS = 8  # for what NVIDIA's compiler adds, and for loads that it issues early
_SPILL_HINT = "this may need more registers than a thread can have: keep fewer values alive, or take smaller groups"


def explain_registers(kernel: GpuKernel, lines: Lines) -> str:
    """Marks the line that needs most, if they limit the threads that run at once. Returns a summary."""
    pressures = [(count + _OWN_REGISTERS, each) for count, each in _pressures(kernel.function)]
    needed = max(count for count, _ in pressures)
    threads = (kernel.block_threads or GPU_GROUP_SIZE) * (kernel.schedule.resident or 1)
    limit = min(_MOST_REGISTERS, _REGISTERS_PER_MULTIPROCESSOR // threads)
    resident = _REGISTERS_PER_MULTIPROCESSOR // min(needed, limit)
    placed = [(count, place) for count, each in pressures if (place := place_of(each)) and place in lines]
    if placed and resident < THREADS_PER_MULTIPROCESSOR:
        line = lines[max(placed)[1]]
        line.notes[f"most registers are in use here: they leave room for {resident} threads on a multiprocessor"] = None
        line.hints |= dict.fromkeys([_SPILL_HINT] * (needed > limit))
    items = math.prod(kernel.counts)
    summary = (
        f"a thread runs {items} work-item{'s' * (items > 1)}, in about {needed} registers of the {limit} it may have"
    )
    private = sum(each.element_type.size for each in kernel.function.instructions(Op.ALLOCA))
    return summary + f", and {private} bytes of private memory" * bool(private)


def _pressures(item: Function) -> Iterator[tuple[int, Instruction]]:
    """The registers that hold a value after each instruction."""
    into = live_into(item, item.blocks)
    for block in item.blocks:
        live: set[Value] = {each for following in block.successors for each in into[following]}
        phis = (phi for following in block.successors for phi in following.phis)
        live.update(value for phi in phis for value, source in phi.incoming if source is block)
        count = sum(map(_registers, live))
        for instruction in reversed(list(block.instructions())):
            yield count, instruction
            fresh = set() if instruction.op is Op.PHI else set(instruction.operands) - live
            count += sum(map(_registers, fresh)) - _registers(instruction) * (instruction in live)
            live |= fresh


def _registers(value: Value) -> int:
    """Arguments stay in constant memory, and conditions have registers of their own."""
    if not isinstance(value, Instruction) or value.type is VOID or value.type.scalar is I1 or value.op is Op.ALLOCA:
        return 0
    return -(-value.type.size // _REGISTER_BYTES)
