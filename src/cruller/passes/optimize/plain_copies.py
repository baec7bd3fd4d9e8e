"""Drops `volatile` from a private integer that is set once and only read, so that it becomes a value like any other.

    volatile int id = get_local_id(0);    =>    int id = get_local_id(0);

Kernels do this to keep a GPU's compiler from unrolling address arithmetic. Here it would hide what is contiguous.
"""

from cruller.ir.ops import Op
from cruller.ir.types import IntType
from cruller.ir.values import Module


def drop_volatile_copies(module: Module) -> bool:
    """Whether there were any."""
    has_changed = False
    for slot in (each for each in module.instructions(Op.ALLOCA) if isinstance(each.element_type, IntType)):
        accesses = [each for each in slot.users if each.op in (Op.LOAD, Op.STORE) and "volatile" in each.flags]
        others = (each for each in slot.users if each not in accesses)
        stores = [each for each in accesses if each.op is Op.STORE]
        is_own = all(each.callee_name.startswith(("llvm.lifetime", "llvm.memset")) for each in others)
        if is_own and len(stores) == 1 and stores[0].operands[0] is not slot:
            has_changed = True
            for access in accesses:
                access.flags = ()
    return has_changed
