"""Gives the estimates of 1/x and 1/sqrt(x) their x86 instructions. Those agree at every width."""

from cruller.ir import intrinsics
from cruller.ir.builder import Builder
from cruller.ir.constants import integer, zero
from cruller.ir.ops import Op
from cruller.ir.types import FLOAT, VectorType, int_type, vector_type
from cruller.ir.values import Module, Value
from cruller.passes.editing import calls_of
from cruller.targets.cpu.processor import Processor

_NAMES = {intrinsics.RSQRT_ESTIMATE: "rsqrt", intrinsics.RECIPROCAL_ESTIMATE: "rcp"}


def lower_estimates(module: Module, processor: Processor) -> None:
    for prefix, name in _NAMES.items():
        for call in calls_of(module, prefix):
            build, value = Builder.before(call), call.operands[0]
            if not processor.is_x86:
                root = build.intrinsic("sqrt", value) if name == "rsqrt" else value
                call.replace_with(build.binary(Op.FDIV, 1.0, root))
            elif isinstance(value.type, VectorType):
                call.replace_with(_estimate(build, name, value, processor))
            else:
                call.replace_with(build.extract(_estimate(build, name, build.splat(value, 4), processor), 0))


def _estimate(build: Builder, name: str, value: Value, processor: Processor) -> Value:
    lanes = value.type.lanes
    if lanes < 4:
        padded = build.shuffle(value, None, [0, 1, 0, 1])
        return build.shuffle(_estimate(build, name, padded, processor), None, range(lanes))
    if lanes * FLOAT.size > processor.vector_bytes:
        halves = (build.shuffle(value, None, range(at, at + lanes // 2)) for at in (0, lanes // 2))
        first, second = (_estimate(build, name, half, processor) for half in halves)
        return build.shuffle(first, second, range(lanes))
    type = vector_type(FLOAT, lanes)
    if processor.has_avx512:
        every = integer(int_type(max(lanes, 8)), -1)
        return build.call_named(f"llvm.x86.avx512.{name}14.ps.{32 * lanes}", type, value, zero(type), every)
    return build.call_named(f"llvm.x86.sse.{name}.ps" if lanes == 4 else f"llvm.x86.avx.{name}.ps.256", type, value)
