"""The launches that a run has checked, and those that have not ended."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from cruller.checker.report.journal import Record
from cruller.checker.report.native_places import readable_place
from cruller.opencl.cxx_names import readable_name


class RunningKernel(NamedTuple):
    """Two of these, read at different times, are equal only if a launch has run all the while."""

    kernel: str
    place: str  # of the host's call, as the journal has it
    journal: Path
    ended_before: int  # launches of this kernel from that place

    @property
    def host(self) -> str:
        return readable_place(self.place)

    def as_json(self) -> dict[str, Any]:
        return {"kernel": self.kernel, "host": self.host or None}


class Launches(NamedTuple):
    started: int
    running: list[RunningKernel]


def tally_launches(records: Iterable[Record]) -> Launches:
    """The records are of the kind LAUNCHES."""
    started, running = 0, []
    for entry, (kernel, place, *_), journal in records:
        started += entry.count
        if entry.count > entry.launches:
            running.append(RunningKernel(readable_name(kernel), place, journal, entry.launches))
    return Launches(started, running)
