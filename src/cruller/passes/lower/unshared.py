"""One thread runs a whole group, so `local` and private memory need no locks, and no care for other threads.

atomicrmw add ptr addrspace(3) %p ... seq_cst    =>    marked UNSHARED; or, one item at a time, load, add, store
load volatile ptr addrspace(3) %p                =>    load
"""

from cruller.analysis.pointers import find_roots
from cruller.analysis.shapes import is_plain
from cruller.ir.builder import Builder
from cruller.ir.intrinsics import UNSHARED
from cruller.ir.ops import ACCESSES, ATOMICS, Op
from cruller.ir.types import LOCAL, pointer_type
from cruller.ir.values import Function, Instruction, Value
from cruller.passes.elementwise import combine


def mark_unshared(function: Function, keep_volatile: bool = False) -> None:
    """With `keep_volatile`, such loads and stores stay as they are."""
    careful = [each for each in function.instructions(*ACCESSES) if not is_plain(each)]
    careful = [each for each in careful if each.ordering or not keep_volatile]
    roots = find_roots(function) if careful else {}
    for access in careful:
        root = roots.get(access.address, access.address)
        is_private = isinstance(root, Instruction) and root.op is Op.ALLOCA
        if is_private or pointer_type(LOCAL) in (root.type, access.address.type):
            access.flags = ()
            access.ordering = {Op.ATOMICRMW: UNSHARED, Op.CMPXCHG: f"{UNSHARED} monotonic"}.get(access.op, "")


def is_unshared(atomic: Instruction) -> bool:
    return atomic.ordering.startswith(UNSHARED)


def update_plainly(build: Builder, atomic: Instruction, operands: list[Value]) -> Value:
    """Does with a load and a store what an atomic instruction does with these operands."""
    address, value = operands[:2]
    old = build.load(value.type, address)
    if atomic.op is Op.ATOMICRMW:
        build.store(combine(build, atomic.predicate, old, value), address)
        return old
    matches = build.compare("eq", old, value)
    build.store(build.select(matches, operands[2], old), address)
    return build.compose(atomic.type, [old, matches])


def lower_unshared(function: Function) -> None:
    for atomic in function.instructions(*ATOMICS):
        if is_unshared(atomic):
            atomic.replace_with(update_plainly(Builder.before(atomic), atomic, atomic.operands))
