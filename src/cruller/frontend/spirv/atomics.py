"""Atomic operations, barriers and fences."""

from cruller.frontend.spirv.calls import Argument, call_builtin, enumerator, pointer_to, unsigned
from cruller.frontend.spirv.reader import Declared, Place, Reader, computes, expect_type, reads
from cruller.frontend.spirv.words import require
from cruller.ir.constants import Integer, integer
from cruller.ir.types import CONSTANT, I1, I32, I64, VOID, FloatType, Type
from cruller.ir.values import Value

_WORKGROUP, _SUBGROUP = 2, 3
# From here on, the values on the right are OpenCL C's.
_WORK_GROUP, _DEVICE, _ALL_DEVICES = 1, 2, 3
_SCOPES = {0: _ALL_DEVICES, 1: _DEVICE, _WORKGROUP: _WORK_GROUP, _SUBGROUP: 4, 4: 0}
_RELAXED, _SEQUENTIAL = 0, 5
_ORDERS = {0: _RELAXED, 2: 2, 4: 3, 8: 4}
_FENCES = {0x100: 1, 0x200: 2, 0x800: 4}
_UPDATES = {"Exchange": "exchange", "IAdd": "fetch_add", "ISub": "fetch_sub", "And": "fetch_and", "Or": "fetch_or"}
_UPDATES |= {"Xor": "fetch_xor", "IIncrement": "fetch_add", "IDecrement": "fetch_sub"}
_UPDATES |= {sign + extreme: f"fetch_{extreme.lower()}" for sign in "SU" for extreme in ("Min", "Max")}


def group_prefix(reader: Reader) -> str:
    """Reads an execution scope."""
    return reader.choice({_WORKGROUP: "work_group", _SUBGROUP: "sub_group"}, "execution scope", reader.constant())


def _scope(reader: Reader) -> int:
    """Here and below, what is not a constant is taken at its strongest."""
    value = reader.integers(1)
    return reader.choice(_SCOPES, "scope", value.value) if isinstance(value, Integer) else _ALL_DEVICES


def _semantics(reader: Reader) -> tuple[int, Argument]:
    """Gives the order, and the flags of a fence."""
    value = reader.integers(1)
    bits = value.value if isinstance(value, Integer) else -1
    flags = sum(flag for bit, flag in _FENCES.items() if bits & bit)
    return _ORDERS.get(bits & 0x1E, _SEQUENTIAL), unsigned(integer(I32, flags))


def _order_argument(order: int) -> Argument:
    return enumerator(integer(I32, order), "memory_order")


def _scope_argument(scope: int) -> Argument:
    return enumerator(integer(I32, scope), "memory_scope")


@reads(Place.BLOCK, ControlBarrier=224)
def _barrier(reader: Reader) -> None:
    prefix, scope, (_, flags) = group_prefix(reader), _scope(reader), _semantics(reader)
    if (prefix, scope) == ("work_group", _WORK_GROUP):
        call_builtin(reader, "barrier", VOID, flags)
    else:
        call_builtin(reader, f"{prefix}_barrier", VOID, flags, _scope_argument(scope))


@reads(Place.BLOCK, MemoryBarrier=225)
def _fence(reader: Reader) -> None:
    scope, (order, flags) = _scope(reader), _semantics(reader)
    # llvm-spirv gives OpenCL 1.2's `mem_fence` no order, which would make it no fence at all.
    order = _SEQUENTIAL if order == _RELAXED else order
    call_builtin(reader, "atomic_work_item_fence", VOID, flags, _order_argument(order), _scope_argument(scope))


def _atomic_object(reader: Reader, floats: bool) -> tuple[Type, Argument, Argument, Argument, bool]:
    """Reads the operands that every atomic instruction starts with: gives its type, pointer, order and scope.

    The last is whether it looks like OpenCL 1.2's, which llvm-spirv makes relaxed within a work-group. Those hold for
    the whole device, and programs make locks of their exchanges.
    """
    pointer = reader.pointer()
    type = pointer.pointee.ir
    require(type in (I32, I64) or (floats and isinstance(type, FloatType)), "atomics work on 32 and 64 bits")
    require(pointer.space != CONSTANT, "constant memory cannot be written")
    scope, order = _scope(reader), _semantics(reader)[0]
    is_legacy = (scope, order) == (_WORK_GROUP, _RELAXED)
    is_unsigned = reader.name in ("AtomicUMin", "AtomicUMax")
    target = pointer_to(pointer.value, type, is_unsigned, atomic=True)
    return type, target, _order_argument(order), _scope_argument(scope if scope == _ALL_DEVICES else _DEVICE), is_legacy


@computes(AtomicLoad=227)
def _load(reader: Reader, result: Declared) -> Value:
    type, target, order, scope, _ = _atomic_object(reader, floats=True)
    return call_builtin(reader, "atomic_load_explicit", type, target, order, scope)


@reads(Place.BLOCK, AtomicStore=228, AtomicFlagClear=319)
def _store(reader: Reader) -> None:
    type, target, order, scope, _ = _atomic_object(reader, floats=reader.name == "AtomicStore")
    value = reader.value(type) if reader.name == "AtomicStore" else integer(type, 0)
    call_builtin(reader, "atomic_store_explicit", VOID, target, value, order, scope)


@computes(AtomicExchange=229, AtomicIIncrement=232, AtomicIDecrement=233, AtomicIAdd=234, AtomicISub=235)
@computes(AtomicSMin=236, AtomicUMin=237, AtomicSMax=238, AtomicUMax=239, AtomicAnd=240, AtomicOr=241, AtomicXor=242)
def _update(reader: Reader, result: Declared) -> Value:
    kind = reader.name.removeprefix("Atomic")
    type, target, order, scope, is_legacy = _atomic_object(reader, floats=kind == "Exchange")
    value = unsigned(integer(type, 1) if kind.endswith("crement") else reader.value(type), kind[0] == "U")
    if is_legacy and kind == "Exchange":
        return call_builtin(reader, "atomic_xchg", type, target, value)
    return call_builtin(reader, f"atomic_{_UPDATES[kind]}_explicit", type, target, value, order, scope)


@computes(AtomicFAddEXT=6035, AtomicFMinEXT=5614, AtomicFMaxEXT=5615)
def _update_float(reader: Reader, result: Declared) -> Value:
    type, target, order, scope, _ = _atomic_object(reader, floats=True)
    name = f"atomic_fetch_{reader.name.removeprefix('AtomicF').removesuffix('EXT').lower()}_explicit"
    return call_builtin(reader, name, type, target, reader.value(expect_type(type, FloatType)), order, scope)


@computes(AtomicFlagTestAndSet=318)
def _test_and_set(reader: Reader, result: Declared) -> Value:
    type, target, order, scope, _ = _atomic_object(reader, floats=False)
    old = call_builtin(reader, "atomic_exchange_explicit", type, target, integer(type, 1), order, scope)
    return reader.build.compare("ne", old, 0)


@computes(AtomicCompareExchange=230, AtomicCompareExchangeWeak=231)
def _compare_exchange(reader: Reader, result: Declared) -> Value:
    type, target, order, scope, is_legacy = _atomic_object(reader, floats=False)
    failure, new, expected = _order_argument(_semantics(reader)[0]), reader.value(type), reader.value(type)
    if is_legacy:
        return call_builtin(reader, "atomic_cmpxchg", type, target, expected, new)
    slot = reader.build.alloca(type)
    reader.build.store(expected, slot)
    name = "atomic_compare_exchange_strong_explicit"
    call_builtin(reader, name, I1, target, pointer_to(slot, type), new, order, failure, scope)
    return reader.build.load(type, slot)
