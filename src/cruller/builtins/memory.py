"""Vector loads and stores, asynchronous copies, and the address space of a pointer."""

from cruller.builtins.atomics import GLOBAL_FENCE, LOCAL_FENCE
from cruller.builtins.conversions import ROUNDINGS, rounding_of, to_float
from cruller.builtins.rules import VECTOR_SUFFIXES, Call, rule
from cruller.builtins.terms import Term, where
from cruller.builtins.work_items import barrier, group_size, local_linear_id
from cruller.ir import intrinsics
from cruller.ir.builder import type_suffix
from cruller.ir.constants import FALSE, zero
from cruller.ir.ops import Op
from cruller.ir.types import GLOBAL, HALF, I32, LOCAL, PRIVATE, VOID, PointerType, Type, array_type

_FORMS = (*VECTOR_SUFFIXES, *(f"{aligned}_half{lanes}" for aligned in ("", "a") for lanes in ("", *VECTOR_SUFFIXES)))
_SPACES = {"__to_private": PRIVATE, "__to_global": GLOBAL, "__to_local": LOCAL}


def _place(call: Call, base: Term, index: Term, type: Type) -> Term:
    """Three components lie close together, except in the aligned forms."""
    return base.element(type if "a_half" in call.name else array_type(type.scalar, type.lanes), index)


@rule(*(f"vload{form}" for form in _FORMS))
def _load(call: Call, index: Term, base: Term) -> Term:
    type = call.result.with_scalar(call.pointee(1))
    return _place(call, base, index, type).load(type, type.scalar.alignment).to(call.result.scalar)


@rule(*(f"vstore{form}{rounding}" for form in _FORMS for rounding in (ROUNDINGS if "half" in form else ("",))))
def _store(call: Call, value: Term, index: Term, base: Term) -> None:
    if "half" in call.name:
        value = to_float(value, HALF, rounding_of(call.name))
    _place(call, base, index, value.type).store(value, value.type.scalar.alignment)


@rule("prefetch", in_place=True)
def _prefetch(call: Call, address: Term, count: Term) -> None:
    """A hint that the hardware's own prefetcher makes needless, and that would cost a call for each item."""


def _space(pointer: Term) -> int:
    assert isinstance(pointer.type, PointerType)
    return pointer.type.space


@rule("async_work_group_copy", "async_work_group_strided_copy")
def _copy(call: Call, target: Term, source: Term, count: Term, *rest: Term) -> Term:
    """The copy is complete once all items have passed, and so waiting for it is a barrier."""
    *stride, event = rest
    build, type, item, items = call.build, call.pointee(0), local_linear_id(call), group_size(call)
    if not stride and not call.traits.gpu:
        # The last item runs last, which forgives a kernel that leaves out the barrier before the copy.
        with build.if_then(item.equals(items - 1).value):
            name = f"llvm.memcpy.{type_suffix(target.type)}.{type_suffix(source.type)}.i64"
            build.call_named(name, VOID, target.value, source.value, (count * type.size).value, FALSE)
        return event
    with build.loop(item.value, count.value, items.value) as counter:
        index = item.like(counter)
        to, start = (
            x.element(type, index * stride[0] if stride and _space(x) != LOCAL else index) for x in (target, source)
        )
        to.store(start.load(type, type.scalar.alignment), type.scalar.alignment)
    return event


@rule("wait_group_events", in_place=True)
def _wait(call: Call, count: Term, events: Term) -> None:
    barrier(call, LOCAL_FENCE | GLOBAL_FENCE)


@rule(*_SPACES)
def _to_space(call: Call, pointer: Term) -> Term:
    is_there = call.intrinsic(intrinsics.ADDRESS_SPACE, I32, pointer).equals(_SPACES[call.name])
    cast = pointer.like(call.build.cast(Op.ADDRSPACECAST, pointer.value, call.result))
    return where(is_there, cast, pointer.like(zero(call.result)))


@rule("get_fence")
def _get_fence(call: Call, pointer: Term) -> Term:
    is_local = call.intrinsic(intrinsics.ADDRESS_SPACE, I32, pointer).equals(LOCAL)
    return where(is_local, call.number(I32, LOCAL_FENCE), GLOBAL_FENCE)
