"""Gives a permutation by run-time indices its instructions. LLVM finds them only if the vector fits one register."""

from functools import partial

from cruller.ir import intrinsics
from cruller.ir.builder import Builder
from cruller.ir.values import Module, Value
from cruller.passes.editing import calls_of
from cruller.passes.vectorize.shuffles import lane_reader, pick
from cruller.targets.cpu.processor import Processor

_INSTRUCTIONS = {8: "llvm.x86.avx2.permd", 16: "llvm.x86.avx512.permvar.si.512"}
_MOST_REGISTERS = 8  # each is permuted for each
_MOST_EXTRACTED = 16  # LLVM may store the whole vector again for each element


def lower_permutes(module: Module, processor: Processor) -> None:
    for call in calls_of(module, intrinsics.PERMUTE):
        build, (vector, lanes), count = Builder.before(call), call.arguments, call.type.lanes
        step = min(count, processor.vector_bytes // 4)
        if step in _INSTRUCTIONS and count <= _MOST_REGISTERS * step:
            sources, indices = _registers(build, vector, step), _registers(build, lanes, step)
            call.replace_with(pick(build, [_from_all(build, sources, each) for each in indices], range(count)))
        else:
            read = lane_reader(build, vector) if count > _MOST_EXTRACTED else partial(build.extract, vector)
            call.replace_with(build.compose(call.type, [read(build.extract(lanes, at)) for at in range(count)]))


def _registers(build: Builder, vector: Value, step: int) -> list[Value]:
    return [build.shuffle(vector, None, range(start, start + step)) for start in range(0, vector.type.lanes, step)]


def _from_all(build: Builder, sources: list[Value], lanes: Value) -> Value:
    """The instruction looks at an index's low bits; the others choose the register."""
    step = lanes.type.lanes
    result: Value
    result, *others = (build.call_named(_INSTRUCTIONS[step], lanes.type, source, lanes) for source in sources)
    for number, other in enumerate(others, 1):
        result = build.select(build.compare("sge", lanes, number * step), other, result)
    return result
