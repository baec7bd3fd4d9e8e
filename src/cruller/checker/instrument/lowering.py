"""Spells out as loads and stores what copies memory, or writes it behind a builtin's back.

    memcpy(%to, %from, 48)        =>    if (@fits(%to, 48) & @fits(%from, 48)) { a loop of loads and stores }
    fract(%x, ptr global %p)      =>    fract(%x, ptr %own); store (load %own), %p

The calls that are named here stand for work that later passes put in their place.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import reduce
from math import gcd

from cruller.analysis.pointers import is_memory_intrinsic
from cruller.builtins.atomics import GLOBAL_FENCE, LOCAL_FENCE
from cruller.checker.instrument.runtime import as_number, group_size, local_item
from cruller.ir import intrinsics
from cruller.ir.builder import Builder, type_suffix
from cruller.ir.constants import FALSE, Integer, integer, zero
from cruller.ir.ops import Op
from cruller.ir.types import CONSTANT, I1, I8, I32, I64, LOCAL, PRIVATE, VOID, PointerType, Type, int_type, vector_type
from cruller.ir.values import Function, Instruction, Value, Variable
from cruller.opencl.mangling import Number, Overload, Pointer, demangle, mangle
from cruller.records import dataclass, field

FITS = (
    "cruller.checker.fits."  # i1 (pointer, i64 size, i64 alignment, i1 is written), with the pointer's type at its end
)
START_COPY = "cruller.checker.start_copy"  # i64 event (i64 event, i64 a hash of the other arguments)
AWAIT_EVENT = "cruller.checker.await_event"  # void (i64 event)
END_WAIT = "cruller.checker.end_wait"  # void (): a barrier follows
_WITH_SECOND_RESULT = ("fract", "modf", "sincos", "frexp", "lgamma_r", "remquo")
_BYTES = {"char": 1, "short": 2, "half": 2, "int": 4, "float": 4, "long": 8, "double": 8}
_MOST_UNROLLED = 4


@dataclass
class Lowered:
    parts_of_copies: set[Instruction] = field(default_factory=set)  # they fit, and may move padding
    asynchronous: set[Instruction] = field(default_factory=set)
    second_results: dict[Instruction, Instruction] = field(default_factory=dict)  # the call behind each such load
    own_barriers: set[Instruction] = field(default_factory=set)


def lower_hidden_accesses(kernel: Function) -> Lowered:
    lowered = Lowered()
    for call in kernel.instructions(Op.CALL):
        overload = demangle(call.callee_name) or Overload("", ())
        if is_memory_intrinsic(call):
            _lower_memory_intrinsic(call, lowered)
        elif overload.name in ("async_work_group_copy", "async_work_group_strided_copy"):
            _lower_asynchronous_copy(call, overload, lowered)
        elif overload.name == "wait_group_events":
            _lower_wait(call, lowered)
        elif overload.name in _WITH_SECOND_RESULT:
            _lower_second_result(call, overload, lowered)
    return lowered


def _space(pointer: Value) -> int:
    assert isinstance(pointer.type, PointerType)
    return pointer.type.space


def _alignment(call: Instruction, index: int) -> int:
    words = call.argument_attributes[index] if call.argument_attributes else ()
    return next((int(word.split()[1]) for word in words if word.startswith("align ")), 1)


@contextmanager
def _counting(build: Builder, count: Value) -> Iterator[list[Value]]:
    """Gives each index of a short run, or the counter of a loop."""
    if isinstance(count, Integer) and count.value <= _MOST_UNROLLED:
        yield [integer(I64, index) for index in range(count.value)]
    else:
        with build.loop(0, count) as counter:
            yield [counter]


def _lower_memory_intrinsic(call: Instruction, lowered: Lowered) -> None:
    """One that fills private memory stays, as a whole."""
    build, (target, source, length) = Builder.before(call), call.operands[:3]
    pointers = [target, source] if isinstance(source.type, PointerType) else [target]
    size, unit = build.resize(length, I64), gcd(8, length.value) if isinstance(length, Integer) else 1
    fits: list[Value] = []
    for index, pointer in enumerate(pointers):
        unit = gcd(unit, alignment := _alignment(call, index))
        operands = (pointer, size, integer(I64, alignment), integer(I1, not index))
        fits.append(build.call_named(FITS + type_suffix(pointer.type), I1, *operands))
    if _space(target) == PRIVATE and fits[1:]:  # a read that is skipped gives zero
        with build.if_then(build.and_(fits[0], build.not_(fits[1]))):
            build.call_named("llvm.memset.p0.i64", VOID, target, zero(I8), size, FALSE)
    with build.if_then(reduce(build.and_, fits)):
        if _space(target) == PRIVATE and (
            _space(pointers[-1]) == PRIVATE or (isinstance(source, Variable) and source.space == CONSTANT)
        ):
            build.insert(call.copy())
        else:
            count = integer(I64, size.value // unit) if isinstance(size, Integer) else size
            _copy_units(build, call, count, int_type(8 * unit), lowered)
    call.erase()


def _copy_units(build: Builder, call: Instruction, count: Value, type: Type, lowered: Lowered) -> None:
    target, source = call.operands[:2]
    with _counting(build, count) as indices:
        for index in indices:
            if call.callee_name.startswith("llvm.memmove"):
                goes_up = build.compare("ugt", as_number(build, target), as_number(build, source))
                index = build.select(goes_up, build.sub(build.sub(count, 1), index), index)
            if isinstance(source.type, PointerType):
                value: Value = build.load(type, build.gep(type, source, index))
                assert isinstance(value, Instruction)
                lowered.parts_of_copies.add(value)
            else:
                value = build.mul(build.resize(source, type), int.from_bytes(b"\1" * type.size))
            lowered.parts_of_copies.add(build.store(value, build.gep(type, target, index)))


def _pointee(pointer: object) -> Type:
    """As integers."""
    assert isinstance(pointer, Pointer) and isinstance(pointer.pointee, Number)
    element = int_type(8 * _BYTES[pointer.pointee.name.removeprefix("u")])
    return vector_type(element, pointer.pointee.lanes) if pointer.pointee.lanes > 1 else element


def digest_of(build: Builder, arguments: Iterable[Value]) -> Value:
    digest: Value = integer(I64, 0)
    for argument in arguments:
        digest = build.mul(build.add(digest, as_number(build, argument)), 0x9E3779B97F4A7C15)
    return digest


def _lower_asynchronous_copy(call: Instruction, overload: Overload, lowered: Lowered) -> None:
    build, type = Builder.before(call), _pointee(overload.parameters[0])
    target, source, count, *stride, event = call.arguments
    started = build.call_named(START_COPY, I64, event, digest_of(build, call.arguments[:-1]))
    lowered.own_barriers.add(intrinsics.barrier(build, integer(I32, 0)))
    with build.loop(local_item(build), count, group_size(build)) as index:
        to, start = (
            build.gep(type, each, build.mul(index, stride[0]) if stride and _space(each) != LOCAL else index)
            for each in (target, source)
        )
        value = build.load(type, start, type.scalar.alignment)
        lowered.asynchronous |= {value, build.store(value, to, type.scalar.alignment)}
    call.replace_with(started)


def _lower_wait(call: Instruction, lowered: Lowered) -> None:
    build, (count, events) = Builder.before(call), call.arguments
    with _counting(build, build.resize(count, I64)) as indices:
        for index in indices:
            build.call_named(AWAIT_EVENT, VOID, build.load(I64, build.gep(I64, events, index)))
    build.call_named(END_WAIT, VOID)
    lowered.own_barriers.add(intrinsics.barrier(build, integer(I32, LOCAL_FENCE | GLOBAL_FENCE)))
    call.erase()


def _lower_second_result(call: Instruction, overload: Overload, lowered: Lowered) -> None:
    *numbers, pointer = overload.parameters
    assert isinstance(pointer, Pointer)
    build, type = Builder.before(call), _pointee(pointer)
    own = build.alloca(type)
    name = mangle(overload.name, [*numbers, pointer._replace(space=PRIVATE)])
    first = build.call_named(name, call.type, *call.arguments[:-1], own)
    second = build.load(type, own)
    lowered.second_results[second] = first
    build.store(second, call.arguments[-1])
    call.replace_with(first)
