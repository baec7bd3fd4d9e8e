"""Time by kernel, transfer and build, as text."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from cruller.opencl.timeline import SpanKind
from cruller.profiler.losses import Losses
from cruller.profiler.spans import Span
from cruller.profiler.text import ROWS, aligned, format_size, format_time, row_label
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


def _table(title: str, columns: _Columns, totals: dict[str, Total]) -> Iterator[str]:
    names = sorted(totals, key=lambda name: -totals[name].time)
    whole = sum(total.time for total in totals.values())
    rows = [[f"{title}: {format_time(whole)}", "share", *columns]]
    for name in names[:ROWS]:
        share = f"{totals[name].time / max(whole, 1):.0%}"
        rows.append([row_label(name), share, *(cell(totals[name]) for cell in columns.values())])
    yield from aligned(rows)
    if rest := names[ROWS:]:
        yield f"  and {len(rest):,} more, which took {format_time(sum(totals[name].time for name in rest))}"


def summarize(spans: Iterable[Span], elapsed: int) -> str:
    totals: dict[SpanKind, dict[str, Total]] = defaultdict(lambda: defaultdict(Total))
    losses, trials = Losses(), Trials()
    for span in spans:
        losses.add(span)
        trials.add(span)
        totals[SpanKind.KERNEL if span.kind == SpanKind.HOT_KERNEL else span.kind][span.name].add(span)
    parts = [f"The program ran for {format_time(elapsed)}" + ("." if totals else ", and gave Cruller no work.")]
    parts += ["\n".join(_table(*section, totals[kind])) for kind, section in _SECTIONS.items() if kind in totals]
    times = {name: total.time for name, total in totals.get(SpanKind.KERNEL, {}).items()}
    parts += filter(None, map("\n".join, (losses.table(), trials.table(times))))
    if SpanKind.LOST in totals:
        parts.append("The later records are missing: the temporary folder had no room for them.")
    return "\n\n".join(parts)
