"""Atomic operations and fences. An order or a scope that is not a constant is taken at its strongest."""

from cruller.builtins.rules import Call, rule
from cruller.builtins.terms import Term
from cruller.ir.intrinsics import DEVICE_SCOPE, GROUP_SCOPE
from cruller.ir.ops import Op
from cruller.ir.types import I32, VOID, Type, int_type

LOCAL_FENCE, GLOBAL_FENCE = 1, 2
_WORK_ITEM, _WORK_GROUP, _DEVICE, _ALL_DEVICES, _SUB_GROUP = range(5)
_WITHIN_GROUP = (_WORK_ITEM, _WORK_GROUP, _SUB_GROUP)
_RELAXED, _STRONGEST = "monotonic", "seq_cst"
_ORDERS: dict[int | None, str] = {0: _RELAXED, 2: "acquire", 3: "release", 4: "acq_rel"}
# What is left of an order for an access that only reads, or only writes.
_READING = {"release": _RELAXED, "acq_rel": "acquire"}
_WRITING = {"acquire": _RELAXED, "acq_rel": "release"}
_UPDATES = ("add", "sub", "and", "or", "xor", "min", "max")


def _order(order: Term | None) -> str:
    return _STRONGEST if order is None else _ORDERS.get(order.known, _STRONGEST)


def _scope(scope: Term | None) -> int:
    return _DEVICE if scope is None else _ALL_DEVICES if scope.known is None else scope.known


def _scoped(ordering: str, scope: int) -> str:
    if scope == _ALL_DEVICES:
        return ordering
    return f"{GROUP_SCOPE if scope in _WITHIN_GROUP else DEVICE_SCOPE} {ordering}"


def _fence(call: Call, ordering: str, scope: int) -> None:
    if ordering != _RELAXED:
        call.build.emit(Op.FENCE, VOID).ordering = _scoped(ordering, scope)


def fence_beyond_group(call: Call, scope: Term | None) -> None:
    """What a barrier needs beside itself."""
    if scope is not None and _scope(scope) not in _WITHIN_GROUP:
        _fence(call, "acq_rel", _scope(scope))


@rule("mem_fence", "read_mem_fence", "write_mem_fence", in_place=True)
def _memory_fence(call: Call, flags: Term) -> None:
    # The specification promises only the group, but programs use this fence to pass results to other groups.
    _fence(call, "acq_rel", _WORK_GROUP if flags.known == LOCAL_FENCE else _DEVICE)


@rule("atomic_work_item_fence", in_place=True)
def _work_item_fence(call: Call, flags: Term, order: Term, scope: Term) -> None:
    _fence(call, _order(order), _WORK_GROUP if flags.known == LOCAL_FENCE else _scope(scope))


def _update(call: Call, operation: str, address: Term, value: Term, ordering: str) -> Term:
    if operation == "xchg":
        return value.like(call.build.atomic(operation, address.value, value.bits.value, ordering)).reinterpret(
            value.type
        )
    if value.is_float:
        operation = f"f{operation}"
    elif operation in ("min", "max") and not address.signed:
        operation = f"u{operation}"
    return value.like(call.build.atomic(operation, address.value, value.value, ordering))


def _exchange_if(call: Call, address: Term, expected: Term, new: Term, ordering: str) -> tuple[Term, Term]:
    pair = call.build.compare_exchange(address.value, expected.bits.value, new.bits.value, ordering)
    old, replaced = (Term(call.build, call.build.extract(pair, index)) for index in range(2))
    return old.reinterpret(new.type), replaced


@rule(*(f"{prefix}_{name}" for prefix in ("atomic", "atom") for name in (*_UPDATES, "inc", "dec", "xchg", "cmpxchg")))
def _legacy(call: Call, address: Term, *operands: Term) -> Term:
    operation = call.name.partition("_")[2]
    # Programs make locks of the exchanges, and rely on their order.
    order = "acq_rel" if operation.endswith("xchg") and call.traits.orders_exchanges else _RELAXED
    ordering = _scoped(order, _DEVICE)
    if operation == "cmpxchg":
        expected, new = operands
        return _exchange_if(call, address, expected, new, f"{ordering} {_READING.get(order, order)}")[0]
    if operation in ("inc", "dec"):
        return _update(call, "add", address, call.number(call.result, 1 if operation == "inc" else -1), ordering)
    return _update(call, operation, address, operands[0], ordering)


def _with_explicit(*names: str) -> list[str]:
    return [f"atomic_{name}{suffix}" for name in names for suffix in ("", "_explicit")]


@rule(*_with_explicit("exchange", *(f"fetch_{name}" for name in _UPDATES)), in_place=True)
def _fetch(call: Call, address: Term, value: Term, order: Term | None = None, scope: Term | None = None) -> Term:
    operation = call.name.split("_")[2] if "fetch" in call.name else "xchg"
    return _update(call, operation, address, value, _scoped(_order(order), _scope(scope)))


@rule(*_with_explicit("compare_exchange_strong", "compare_exchange_weak"), in_place=True)
def _compare_exchange(call: Call, address: Term, expected: Term, new: Term, *explicit: Term) -> Term:
    success, failure, scope = (*explicit, None, None, None)[:3]
    ordering = f"{_scoped(_order(success), _scope(scope))} {_READING.get(_order(failure), _order(failure))}"
    old, replaced = _exchange_if(call, address, expected.load(new.type), new, ordering)
    # After a success the expected value's place may already belong to another item.
    with call.build.if_then((~replaced).value):
        expected.store(old)
    return replaced


def _as_integer(type: Type) -> Type:
    return int_type(8 * type.size)


@rule(*_with_explicit("load"), in_place=True)
def _load(call: Call, address: Term, order: Term | None = None, scope: Term | None = None) -> Term:
    load = call.build.load(_as_integer(call.result), address.value)
    load.ordering = _scoped(_READING.get(_order(order), _order(order)), _scope(scope))
    return address.like(load).reinterpret(call.result)


@rule(*_with_explicit("store"), in_place=True)
def _store(call: Call, address: Term, value: Term, order: Term | None = None, scope: Term | None = None) -> None:
    store = call.build.store(value.bits.value, address.value)
    store.ordering = _scoped(_WRITING.get(_order(order), _order(order)), _scope(scope))


@rule("atomic_init", in_place=True)
def _initialize(call: Call, address: Term, value: Term) -> None:
    address.store(value)


@rule(*_with_explicit("flag_test_and_set"), in_place=True)
def _test_and_set(call: Call, address: Term, *explicit: Term) -> Term:
    return _fetch(call, address, call.number(I32, 1), *explicit).differs(0)


@rule(*_with_explicit("flag_clear"), in_place=True)
def _clear(call: Call, address: Term, *explicit: Term) -> None:
    _store(call, address, call.number(I32, 0), *explicit)
