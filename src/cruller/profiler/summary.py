"""Time by kernel, transfer and build, as text."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from cruller.opencl.timeline import SpanKind
from cruller.profiler.losses import Losses
from cruller.profiler.spans import Span
from cruller.profiler.text import ROWS, Table, format_size, format_time, row_label
from cruller.profiler.trials import Trials


@dataclass
class Total:
    count: int = 0
    time: int = 0
    least: int = 0
    most: int = 0
    hot: int = 0
    transferred: int = 0

    def add(self, span: Span) -> None:
        self.least = min(self.least, span.running_time) if self.count else span.running_time
        self.most = max(self.most, span.running_time)
        self.count += 1
        self.time += span.running_time
        self.hot += span.kind == SpanKind.HOT_KERNEL
        self.transferred += span.transferred


_Columns = dict[str, Callable[[Total], str]]
_TIME: _Columns = {"count": lambda total: f"{total.count:,}", "total": lambda total: format_time(total.time)}
_KERNEL: _Columns = {
    **_TIME,
    "mean": lambda total: format_time(total.time / total.count),
    "least": lambda total: format_time(total.least),
    "most": lambda total: format_time(total.most),
    "hot": lambda total: f"{total.hot / total.count:.0%}",
}
_TRANSFER: _Columns = {
    **_TIME,
    "size": lambda total: format_size(total.transferred),
    "rate": lambda total: f"{format_size(total.transferred * 1e9 / max(total.time, 1))}/s",
}
_SECTIONS = {
    SpanKind.KERNEL: ("Kernels", _KERNEL),
    SpanKind.TRANSFER: ("Transfers", _TRANSFER),
    SpanKind.BUILD: ("Builds, by first kernel", _TIME),
    SpanKind.CODE: ("First code", _TIME),
    SpanKind.HOT_CODE: ("Better code", _TIME),
}


def _table(title: str, columns: _Columns, totals: dict[str, Total]) -> Table:
    names = sorted(totals, key=lambda name: -totals[name].time)
    whole = sum(total.time for total in totals.values())
    rows = [[f"{title}: {format_time(whole)}", "share", *columns]]
    for name in names[:ROWS]:
        share = f"{totals[name].time / max(whole, 1):.0%}"
        rows.append([row_label(name), share, *(cell(totals[name]) for cell in columns.values())])
    rest = [totals[name].time for name in names[ROWS:]]
    return Table(rows, f"  and {len(rest):,} more, which took {format_time(sum(rest))}" if rest else "")


class Summary:
    def __init__(self, spans: Iterable[Span], elapsed: int, subject: str = "The program") -> None:
        self.totals: dict[SpanKind, dict[str, Total]] = defaultdict(lambda: defaultdict(Total))
        self._losses, self._trials = Losses(), Trials()
        for span in spans:
            self._losses.add(span)
            self._trials.add(span)
            self.totals[SpanKind.KERNEL if span.kind == SpanKind.HOT_KERNEL else span.kind][span.name].add(span)
        self.opening = f"{subject} ran for {format_time(elapsed)}" + (
            "." if self.totals else ", and gave Cruller no work."
        )

    def parts(self) -> Iterator[Table | str]:
        """Those that follow the opening."""
        totals = self.totals
        yield from (_table(*section, totals[kind]) for kind, section in _SECTIONS.items() if kind in totals)
        if losses := self._losses.table():
            yield losses
        times = {name: total.time for name, total in totals.get(SpanKind.KERNEL, {}).items()}
        if trials := "\n".join(self._trials.table(times)):
            yield trials
        if SpanKind.LOST in totals:
            yield "The later records are missing: the temporary folder had no room for them."

    def __str__(self) -> str:
        return "\n\n".join(map(str, (self.opening, *self.parts())))
