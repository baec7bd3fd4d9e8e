"""The driver's records, read one at a time: a long run leaves millions."""

import ctypes
import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from cruller.opencl.constants import CONSTANTS
from cruller.opencl.cxx_names import readable_name
from cruller.opencl.timeline import EntrantFlag, SpanKind, SpanRecord

_COMMAND_NAMES = {
    value: re.sub("^CL_COMMAND_|_INTEL$", "", name).lower().replace("_", " ")
    for name, value in CONSTANTS.items()
    if name.startswith("CL_COMMAND_") and not name.endswith("_KHR")
}


class Entrant(NamedTuple):
    """A schedule in a hot variant's trials."""

    schedule: str
    time: int  # against FIRST_CHOICE_TIME
    pairs: int  # of samples
    flags: EntrantFlag


class Span(NamedTuple):
    kind: SpanKind
    name: str
    process: int
    track: int
    is_command: bool  # then `track` is a queue, and else a thread
    start: int  # nanoseconds
    duration: int
    global_size: tuple[int, ...]
    transferred: int  # bytes
    waited: int = 0  # the part of a launch's duration in which it stood still for better code
    slow_time: int = 0  # what a launch on the CPU did in code that is not hot
    slow_items: int = 0
    entrant: Entrant | None = None
    program: int = 0  # of a launch on the CPU

    @property
    def running_time(self) -> int:
        return self.duration - self.waited


def read_spans(data: bytes, process: int) -> Iterator[Span]:
    """Those of one file."""
    header = ctypes.sizeof(SpanRecord)
    offset = 0
    while offset + header <= len(data) and (record := SpanRecord.from_buffer_copy(data, offset)).size >= header:
        name = data[offset + header : offset + record.size].rstrip(b"\0").decode(errors="replace")
        kind, entrant = SpanKind(record.kind), None
        if kind is SpanKind.ENTRANT:
            schedule, _, name = name.partition("\n")
            entrant = Entrant(schedule, record.extent[0], record.extent[1], EntrantFlag(record.extent[2]))
        yield Span(
            kind,
            readable_name(name) or _COMMAND_NAMES.get(record.command_type, ""),
            process,
            record.track,
            bool(record.command_type),
            record.start,
            record.end - record.start,
            tuple(record.extent[: record.work_dim]),
            math.prod(record.extent) if kind == SpanKind.TRANSFER else 0,
            record.waited,
            record.slow_time,
            record.slow_items,
            entrant,
            record.program,
        )
        offset += record.size
