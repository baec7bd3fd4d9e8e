"""Leaves the launch's tag on each byte of a buffer that it accesses, so that the driver can compare two commands.

store float %v, ptr %p    =>    store i32 %tag, ptr (%marks + %p.offset)
"""

from contextlib import nullcontext

from cruller.checker.instrument.access import Access
from cruller.checker.instrument.runtime import GLOBAL_POINTER, Runtime
from cruller.checker.instrument.unset_values import filled, shadow_type
from cruller.ir.builder import Builder
from cruller.ir.values import Value
from cruller.opencl.checking import Check, Mark, Plane, SegmentKind

_MARKS = {
    Plane.READ: (Mark.READ, Check.MARK_READS),
    Plane.WRITE: (Mark.WRITE, Check.MARK_WRITES),
    Plane.UPDATE: (Mark.UPDATE, Check.MARK_WRITES),
}


def leave_mark(runtime: Runtime, build: Builder, access: Access, position: Value) -> None:
    origin, (mark, check) = access.origin, _MARKS.get(access.plane, (Mark.READ, None))
    buffers = [each for each in origin.usable if each.kind in (SegmentKind.BUFFER, SegmentKind.NOWHERE)]
    if check is None or check not in runtime.checks or not buffers:
        return
    for segment in buffers:
        segment.marks |= 1 << mark
    marks = runtime.segment_field(build, origin.segment, "marks", mark, GLOBAL_POINTER)
    is_sure = len(origin.usable) == 1 and buffers[0].kind is SegmentKind.BUFFER
    with nullcontext() if is_sure else build.if_then(build.not_(build.is_zero(marks))):
        tag = runtime.segment_field(build, origin.segment, "tags", mark)
        tags = filled(build, shadow_type(access.instruction.accessed_type), tag)
        build.store(tags, build.offset(marks, position), min(access.alignment, tags.type.scalar.alignment))
