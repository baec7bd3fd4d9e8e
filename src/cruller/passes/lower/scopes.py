"""Gives atomic operations and fences the scopes of a CPU, where one thread runs a whole group.

fence syncscope("block") acq_rel               =>    fence syncscope("singlethread") acq_rel
atomicrmw add ... syncscope("device") seq_cst  =>    atomicrmw add ... seq_cst
"""

from cruller.ir.intrinsics import DEVICE_SCOPE, GROUP_SCOPE, THREAD_SCOPE
from cruller.ir.ops import ACCESSES, Op
from cruller.ir.values import Module


def lower_scopes(module: Module) -> None:
    for each in module.instructions(Op.FENCE, *ACCESSES):
        if each.ordering:
            within_group = f"{THREAD_SCOPE} " if each.op is Op.FENCE else ""
            each.ordering = each.ordering.replace(f"{GROUP_SCOPE} ", within_group).removeprefix(f"{DEVICE_SCOPE} ")
