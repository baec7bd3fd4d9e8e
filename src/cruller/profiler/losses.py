"""The time that a run lost because a kernel's hot variant was not there from the start."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from cruller.opencl.timeline import SpanKind
from cruller.profiler.spans import Span
from cruller.profiler.text import ROWS, Table, format_time, row_label


@dataclass
class _Work:
    time: int = 0
    items: int = 0

    def add(self, time: int, items: int) -> None:
        if items:
            self.time += time
            self.items += items


class _Loss(NamedTuple):
    waiting: int
    slow: int  # spent in slower code
    excess: float  # over what hot code would have taken
    is_bound: bool  # some of that code never ran hot, so all its time is counted

    @property
    def total(self) -> float:
        return self.waiting + self.excess

    def qualified(self, time: float) -> str:
        return f"{'at most' if self.is_bound else 'about'} {format_time(time)}" if self.slow else format_time(time)

    def cells(self) -> list[str]:
        return [format_time(self.waiting), format_time(self.slow), self.qualified(self.excess)]


def _covered(intervals: Iterable[tuple[int, int]]) -> int:
    """The length of their union."""
    length = reached = 0
    for start, end in sorted(intervals):
        length += max(end - max(start, reached), 0)
        reached = max(reached, end)
    return length


class _Kernel:
    def __init__(self) -> None:
        self.waits: list[tuple[int, int]] = []
        # By global size, as an item's time often depends on it.
        self.slow: dict[tuple[int, ...], _Work] = defaultdict(_Work)
        self.hot: dict[tuple[int, ...], _Work] = defaultdict(_Work)

    def add_launch(self, span: Span) -> None:
        items, slow_time, slow_items = math.prod(span.global_size), span.slow_time, span.slow_items
        if span.kind == SpanKind.KERNEL and not slow_time:  # a GPU's launch ends in the code that it started in
            slow_time, slow_items = span.running_time, items
        self.slow[span.global_size].add(slow_time, max(slow_items, bool(slow_time)))
        self.hot[span.global_size].add(max(span.running_time - slow_time, 0), max(items - slow_items, 0))

    def loss(self) -> _Loss:
        all_hot = _Work(sum(each.time for each in self.hot.values()), sum(each.items for each in self.hot.values()))
        excess = 0.0
        for size, slow in self.slow.items():
            hot = self.hot[size] if self.hot[size].items else all_hot
            excess += max(slow.time - slow.items * hot.time / max(hot.items, 1), 0)
        slow_time = sum(each.time for each in self.slow.values())
        return _Loss(_covered(self.waits), slow_time, excess, bool(slow_time) and not all_hot.items)


class Losses:
    def __init__(self) -> None:
        self._kernels: dict[str, _Kernel] = defaultdict(_Kernel)

    def add(self, span: Span) -> None:
        if span.kind == SpanKind.WAIT:
            self._kernels[span.name].waits.append((span.start, span.start + span.duration))
        elif span.global_size:
            self._kernels[span.name].add_launch(span)

    def table(self) -> Table | None:
        """None where every launch ran in hot code at once."""
        losses = {name: loss for name, each in self._kernels.items() if (loss := each.loss()).waiting or loss.slow}
        if not losses:
            return None
        whole = _Loss(
            _covered(wait for kernel in self._kernels.values() for wait in kernel.waits),
            sum(loss.slow for loss in losses.values()),
            sum(loss.excess for loss in losses.values()),
            any(loss.is_bound for loss in losses.values()),
        )
        names = sorted(losses, key=lambda name: -losses[name].total)
        rows = [[f"Time lost: {whole.qualified(whole.total)}", "waiting for code", "in slower code", "lost there"]]
        rows += [[row_label(name), *losses[name].cells()] for name in names[:ROWS]]
        if len(names) > 1:
            rows.append([row_label(f"all {len(names):,} kernels"), *whole.cells()])
        return Table(rows)
