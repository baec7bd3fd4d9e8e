"""Spells out copies and fills of any size as loops."""

from cruller.analysis.pointers import is_memory_intrinsic
from cruller.ir.builder import Builder
from cruller.ir.constants import Integer
from cruller.ir.ops import Op
from cruller.ir.types import I8, I32, I64, Type
from cruller.ir.values import Function, Instruction, Value
from cruller.passes.lower.memory_intrinsics import alignment_of, lower_memory_intrinsics


def lower_copies(function: Function) -> None:
    lower_memory_intrinsics(function)
    for call in function.instructions(Op.CALL):
        if is_memory_intrinsic(call):
            _lower(Builder.before(call), call)
            call.erase()


def _lower(build: Builder, call: Instruction) -> None:
    size = build.resize(call.operands[2], I64)
    if call.callee_name.startswith("llvm.memmove"):
        target, source = (build.cast(Op.PTRTOINT, each, I64) for each in call.operands[:2])
        goes_down = build.compare("ugt", target, source)
        with build.loop(0, size) as index:
            _move(build, call, I8, build.select(goes_down, build.sub(build.sub(size, 1), index), index))
        return
    whole = build.and_(size, -I32.size if alignment_of(call) >= I32.size else 0)
    for type, start, end in ((I32, build.and_(size, 0), whole), (I8, whole, size)):
        if not (isinstance(start, Integer) and isinstance(end, Integer) and start.value == end.value):
            with build.loop(start, end, type.size) as offset:
                _move(build, call, type, offset)


def _move(build: Builder, call: Instruction, type: Type, offset: Value) -> None:
    target, source = call.operands[:2]
    if call.callee_name.startswith("llvm.memset"):
        value = build.mul(build.resize(source, type), int.from_bytes(b"\1" * type.size))
    else:
        value = build.load(type, build.offset(source, offset))
    build.store(value, build.offset(target, offset))
