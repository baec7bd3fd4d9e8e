"""`cruller.profile`."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from cruller.interface.observing import observing
from cruller.interface.pages.markup import Markup, fragment, page
from cruller.interface.pages.profile import profile_markup
from cruller.opencl.timeline import TIMELINE_SETTING, SpanKind
from cruller.profiler.recording import Recording
from cruller.profiler.summary import Summary
from cruller.profiler.trace import trace
from cruller.scratch import ScratchFolder

_SECOND = 1e9  # nanoseconds


@dataclass(frozen=True)
class Timing:
    """Of all launches of one kernel, or all transfers of one kind. Times are in seconds."""

    count: int
    total: float
    least: float
    most: float
    bytes: int


class _Run(NamedTuple):
    recording: Recording
    summary: Summary
    start: int
    elapsed: int


class Profile:
    """Where the time went, once the block has ended."""

    def __init__(self) -> None:
        self._ended: _Run | None = None

    @contextmanager
    def recording(self, subject: str) -> Iterator[dict[str, str]]:
        """Gives the settings for the processes that are to be measured."""
        with closing(ScratchFolder("cruller-")) as folder:
            start = time.monotonic_ns()
            try:
                yield {TIMELINE_SETTING: str(folder.path)}
            finally:
                elapsed, recording = time.monotonic_ns() - start, Recording(folder.path)
                self._ended = _Run(recording, Summary(recording, elapsed, subject), start, elapsed)

    @property
    def _run(self) -> _Run:
        if self._ended is None:
            raise RuntimeError("a profile is ready only when its block has ended")
        return self._ended

    @property
    def seconds(self) -> float:
        return self._run.elapsed / _SECOND

    @property
    def kernels(self) -> dict[str, Timing]:
        """By name, with the costliest first."""
        return self._timings(SpanKind.KERNEL)

    @property
    def transfers(self) -> dict[str, Timing]:
        return self._timings(SpanKind.TRANSFER)

    def _timings(self, kind: SpanKind) -> dict[str, Timing]:
        totals = sorted(self._run.summary.totals.get(kind, {}).items(), key=lambda item: -item[1].time)
        return {
            name: Timing(each.count, each.time / _SECOND, each.least / _SECOND, each.most / _SECOND, each.transferred)
            for name, each in totals
        }

    def as_trace(self) -> str:
        """The timeline, in the JSON that Perfetto opens."""
        return trace(self._run.recording, self._run.start).decode()

    def as_html(self) -> str:
        """One page that needs no other file."""
        return page("cruller profile", *self._markup)

    @cached_property
    def _markup(self) -> list[Markup]:
        return list(profile_markup(*self._run))

    def __str__(self) -> str:
        return str(self._run.summary)

    def __repr__(self) -> str:
        return str(self) if self._ended else "<a profile whose block has not ended>"

    def _repr_html_(self) -> str | None:
        return fragment(*self._markup) if self._ended else None


@contextmanager
def profile() -> Iterator[Profile]:
    """Times the kernels, transfers and builds of the block, in contexts of any age."""
    result = Profile()
    with result.recording("The block") as settings, observing(settings):
        yield result
