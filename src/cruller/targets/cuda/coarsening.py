"""Chooses how many work-items a thread runs.

A short kernel waits for memory, and a GPU cannot keep enough of its loads under way with one item a thread. Several
items in a straight line have their loads issued together; neighbours have them merged into one of up to 16 bytes.
"""

import math
from dataclasses import replace

from cruller.analysis.loops import Loops
from cruller.analysis.shapes import gep_terms, is_plain, linear_terms
from cruller.ir.ops import ACCESSES, Op
from cruller.ir.values import Function, Instruction, Value
from cruller.opencl.abi import GPU_GROUPLESS_THREADS
from cruller.targets.cuda.entry import Plan
from cruller.targets.cuda.gpu import FEW_THREADS, THREADS_PER_MULTIPROCESSOR, Gpu

_MOST_INSTRUCTIONS = 250
_MOST_ITEMS = 4
_WIDEST_ACCESS = 16
_FEW_GROUPS = 16
_SHORT_KERNEL = 600  # instructions


def coarsen(item: Function, plan: Plan, global_size: tuple[int, ...], gpu: Gpu) -> Plan:
    instructions = list(item.instructions())
    accesses = [each for each in instructions if each.op in ACCESSES]
    if len(instructions) > _MOST_INSTRUCTIONS or not all(map(is_plain, accesses)) or any(Loops(item)):
        return plan
    waves = math.prod(global_size) // (gpu.multiprocessors * THREADS_PER_MULTIPROCESSOR)
    count = math.gcd(_MOST_ITEMS, global_size[0], 1 << max(waves.bit_length() - 1, 0))
    strides = _strides(item)
    varying = [access for access in accesses if strides.get(access.address, 0) != 0]
    adjacent = all(strides[each.address] == each.accessed_type.size <= _WIDEST_ACCESS // 2 for each in varying)
    adjacent &= len(item.blocks) == 1  # spread out, a test such as `i < n` folds for all but a thread's last item
    if adjacent and varying:
        count = min(count, _WIDEST_ACCESS // max(each.accessed_type.size for each in varying))
    return replace(plan, items=(count, 1, 1), adjacent=adjacent)


def free_registers(item: Function, plan: Plan, global_size: tuple[int, ...], gpu: Gpu) -> Plan:
    """NVIDIA's compiler saves registers for threads that a small launch does not have, and so issues loads late."""
    group = GPU_GROUPLESS_THREADS if plan.groupless else math.prod(plan.local_size)
    if not group:
        return plan
    groups = math.ceil(math.prod(global_size) / math.prod(plan.items) / group / gpu.multiprocessors)
    # The number is also a limit, and FEW_THREADS leave each only 64 registers: too few for a long kernel.
    most = FEW_THREADS if len(list(item.instructions())) <= _SHORT_KERNEL else FEW_THREADS // 4
    return replace(plan, resident_groups=groups) if groups * group <= most and groups <= _FEW_GROUPS else plan


def _strides(item: Function) -> dict[Value, int | None]:
    """What each value gains from one item to its neighbour, or None if that varies. It guides speed alone."""
    strides: dict[Value, int | None] = {each: 1 for each in item.arguments if each.name == "global_id.0"}
    for instruction in item.instructions():
        if any(strides.get(operand, 0) != 0 for operand in instruction.operands):
            terms = [(strides.get(value, 0), factor) for value, factor in _terms(instruction) or ()]
            is_linear = terms and all(stride is not None for stride, _ in terms)
            strides[instruction] = sum((stride or 0) * factor for stride, factor in terms) if is_linear else None
    return strides


def _terms(instruction: Instruction) -> list[tuple[Value, int]] | None:
    if instruction.op is Op.GEP:
        return [(instruction.operands[0], 1), *gep_terms(instruction)[0]]
    return [(instruction.operands[0], 1)] if instruction.op in (Op.SEXT, Op.ZEXT) else linear_terms(instruction)
