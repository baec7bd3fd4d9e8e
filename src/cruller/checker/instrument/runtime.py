"""How instrumented code reaches its state, and calls the driver's slow path."""

import ctypes
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from cruller.checker.instrument.promises import Promises
from cruller.checker.places import Places
from cruller.ir import intrinsics
from cruller.ir.builder import Builder, Operand, split_block
from cruller.ir.constants import FALSE, Integer, integer, zero
from cruller.ir.metadata import Metadata
from cruller.ir.ops import Op
from cruller.ir.types import GLOBAL, I64, POINTER, PointerType, Type, function_type, pointer_type
from cruller.ir.values import Block, Function, Instruction, Value
from cruller.opencl.checking import TRACED_OFFSET_BITS, Check, CheckState, Segment, SiteKind
from cruller.opencl.cxx_names import readable_name

GLOBAL_POINTER = pointer_type(GLOBAL)
_NO_OPERANDS = Metadata.of("!{}")
_WEIGHTS = {True: "i32 100000, i32 1", False: "i32 1, i32 100000"}


def expect(block: Block, outcome: bool) -> None:
    """Says which way a block's branch nearly always goes."""
    block.terminator.metadata = {"prof": Metadata.of(f'!{{!"branch_weights", {_WEIGHTS[outcome]}}}')}


@contextmanager
def rarely(build: Builder, condition: Value) -> Iterator[None]:
    with build.if_then(condition) as head:
        expect(head, False)
        yield


def as_number(build: Builder, value: Value) -> Value:
    """An integer or an address, in 64 bits."""
    return build.cast(Op.PTRTOINT, value, I64) if isinstance(value.type, PointerType) else build.resize(value, I64)


def as_traced(build: Builder, segment: Value, position: Value) -> Value:
    """For a position inside the segment."""
    return build.or_(build.mul(build.resize(segment, I64), 1 << TRACED_OFFSET_BITS), position)


def _linear_id(build: Builder, id: str, size: str) -> Value:
    total: Value = zero(I64)
    for dimension in (2, 1, 0):
        own: Value = intrinsics.query(build, id, dimension)
        if id == intrinsics.GLOBAL_ID:
            own = build.sub(own, intrinsics.query(build, intrinsics.GLOBAL_OFFSET, dimension))
        total = build.add(build.mul(total, intrinsics.query(build, size, dimension)), own)
    return total


def local_item(build: Builder) -> Value:
    return _linear_id(build, intrinsics.LOCAL_ID, intrinsics.LOCAL_SIZE)


def group_size(build: Builder) -> Value:
    x, y, z = (intrinsics.query(build, intrinsics.LOCAL_SIZE, dimension) for dimension in range(3))
    return build.mul(build.mul(x, y), z)


class Runtime:
    """`opening` and then `start` build in blocks of their own that run before all of the kernel's code."""

    def __init__(self, kernel: Function, sources: Mapping[str, bytes], checks: Check, promises: Promises) -> None:
        self.kernel, self.checks, self.promises, self.places = kernel, checks, promises, Places(sources)
        self.sites: list[tuple[SiteKind, str]] = [(SiteKind.DESCRIBE, ""), (SiteKind.PLACE_VARIABLE, "")]
        entry = kernel.entry
        slots = list(entry.instructions(Op.ALLOCA))
        first = entry.first
        assert first
        split_block(first)
        body = split_block(entry.terminator)
        self.opening, self.start = Builder(entry, entry.terminator), Builder(body, body.terminator)
        for slot in slots:
            slot.detach()
            entry.insert(slot, entry.terminator)
        self.state = intrinsics.launch_pointer(self.opening, intrinsics.CHECKER)
        self._fields: dict[tuple[str, int, int], Value] = {}
        self._disguises = 1
        self._slow_path = self._define_slow_path()
        self.global_item = _linear_id(self.opening, intrinsics.GLOBAL_ID, intrinsics.GLOBAL_SIZE)

    def _define_slow_path(self) -> Function:
        function = self.kernel.module.declare("cruller.checker.slow_path", I64, [GLOBAL_POINTER, *[I64] * 5])
        # It changes nothing that the kernel reads, and so values may stay in registers around it.
        effects = ["nounwind", "willreturn", "memory(argmem: read, inaccessiblemem: readwrite)"]
        function.linkage, function.attributes = "internal", ["cold", "noinline", *effects]
        build = Builder(function.add_block())
        call = build.emit(Op.CALL, I64, *function.arguments, build.load(POINTER, function.arguments[0]))
        call.element_type = function_type(I64, function.signature.parameters)
        build.ret(call)
        return function

    def variable(self, first: Value) -> Value:
        """A work-item's own, with its first value."""
        slot = self.start.alloca(first.type)
        self.start.store(first, slot)
        return slot

    # State

    def state_address(self, build: Builder, name: str) -> Value:
        return build.offset(self.state, getattr(CheckState, name).offset)

    def state_field(self, name: str) -> Value:
        """One that stays as it is while a group runs."""
        if (name, -1, 0) not in self._fields:
            self._fields[name, -1, 0] = load_fixed(self.start, I64, self.state_address(self.start, name))
        return self._fields[name, -1, 0]

    def segment_address(self, build: Builder, segment: Value, name: str, index: int = 0) -> Value:
        offset = ctypes.sizeof(CheckState) + getattr(Segment, name).offset + 8 * index
        return build.offset(self.state, build.add(build.mul(segment, ctypes.sizeof(Segment)), offset))

    def segment_field(self, build: Builder, segment: Value, name: str, index: int = 0, type: Type = I64) -> Value:
        """One that stays as it is."""
        if not isinstance(segment, Integer):
            return load_fixed(build, type, self.segment_address(build, segment, name, index))
        key = (f"{name} {type}", segment.value, index)
        if key not in self._fields:
            self._fields[key] = load_fixed(self.start, type, self.segment_address(self.start, segment, name, index))
        return self._fields[key]

    def disguised(self, build: Builder, address: Value) -> Value:
        """The same address, in a form that is new to LLVM. So a load from it stays, and sees other lanes' stores."""
        self._disguises += 2
        return build.offset(address, build.mul(self.state_field("zero"), self._disguises))

    # The slow path

    def site(self, kind: SiteKind, at: Instruction | None, /, **facts: Any) -> int:
        places = self.places.describe(at.position if at else None)
        self.sites.append((kind, json.dumps({"kernel": readable_name(self.kernel.name), "places": places, **facts})))
        return len(self.sites) - 1

    def call(self, build: Builder, site: Operand, *details: Value | int) -> Value:
        numbers = [integer(I64, each) if isinstance(each, int) else as_number(build, each) for each in details]
        return build.call(self._slow_path, self.state, site, self.global_item, *numbers, *[0] * (3 - len(numbers)))

    def report_if(self, build: Builder, condition: Value, at: Instruction, kind: str, message: str) -> None:
        if condition is not FALSE:
            with rarely(build, condition):
                self.call(build, self.site(SiteKind.PLAIN, at, kind=kind, message=message))


def load_fixed(build: Builder, type: Type, address: Value) -> Value:
    load = build.load(type, address)
    load.metadata = {"invariant.load": _NO_OPERANDS}
    return load
