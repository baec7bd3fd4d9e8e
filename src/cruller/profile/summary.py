"""Time by kernel, transfer and build, as text."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from cruller.opencl.timeline import SpanKind
from cruller.profile.spans import Span

_ROWS = 30


@dataclass
class Total:
    count: int = 0
    time: int = 0
    least: int = 0
    most: int = 0
    hot: int = 0
    transferred: int = 0

    def add(self, span: Span) -> None:
        self.least = min(self.least, span.duration) if self.count else span.duration
        self.most = max(self.most, span.duration)
        self.count += 1
        self.time += span.duration
        self.hot += span.kind == SpanKind.HOT_KERNEL
        self.transferred += span.transferred


def _scaled(value: float, units: tuple[str, ...]) -> str:
    power = next((power for power in range(len(units)) if value < 999.5 * 1000**power), len(units) - 1)
    scaled = value / 1000**power
    return f"{scaled:.{0 if scaled >= 99.95 or not power else 1 if scaled >= 9.995 else 2}f} {units[power]}"


def _time(nanoseconds: float) -> str:
    return _scaled(nanoseconds, ("ns", "us", "ms", "s"))


def _size(count: float) -> str:
    return _scaled(count, ("B", "kB", "MB", "GB", "TB"))


_Columns = dict[str, Callable[[Total], str]]
_TIME: _Columns = {"count": lambda total: f"{total.count:,}", "total": lambda total: _time(total.time)}
_KERNEL: _Columns = {
    **_TIME,
    "mean": lambda total: _time(total.time / total.count),
    "least": lambda total: _time(total.least),
    "most": lambda total: _time(total.most),
    "hot": lambda total: f"{total.hot / total.count:.0%}",
}
_TRANSFER: _Columns = {
    **_TIME,
    "size": lambda total: _size(total.transferred),
    "rate": lambda total: f"{_size(total.transferred * 1e9 / max(total.time, 1))}/s",
}
_SECTIONS = {
    SpanKind.KERNEL: ("Kernels", _KERNEL),
    SpanKind.TRANSFER: ("Transfers", _TRANSFER),
    SpanKind.BUILD: ("Builds, by first kernel", _TIME),
    SpanKind.CODE: ("Code, at first launch", _TIME),
    SpanKind.HOT_CODE: ("Code, in the background", _TIME),
}


def _table(title: str, columns: _Columns, totals: dict[str, Total]) -> Iterator[str]:
    names = sorted(totals, key=lambda name: -totals[name].time)
    whole = sum(total.time for total in totals.values())
    rows = [[f"{title}: {_time(whole)}", "share", *columns]]
    for name in names[:_ROWS]:
        label = "".join(letter if letter.isprintable() else "?" for letter in name)
        share = f"{totals[name].time / max(whole, 1):.0%}"
        rows.append([f"  {label}", share, *(cell(totals[name]) for cell in columns.values())])
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    for label, *cells in rows:
        yield "  ".join([label.ljust(first), *map(str.rjust, cells, widths)])
    if rest := names[_ROWS:]:
        yield f"  and {len(rest):,} more, which took {_time(sum(totals[name].time for name in rest))}"


def summarize(spans: Iterable[Span], elapsed: int) -> str:
    totals: dict[SpanKind, dict[str, Total]] = defaultdict(lambda: defaultdict(Total))
    for span in spans:
        totals[SpanKind.KERNEL if span.kind == SpanKind.HOT_KERNEL else span.kind][span.name].add(span)
    parts = [f"The program ran for {_time(elapsed)}" + ("." if totals else ", and gave Cruller no work.")]
    parts += ["\n".join(_table(*section, totals[kind])) for kind, section in _SECTIONS.items() if kind in totals]
    if SpanKind.LOST in totals:
        parts.append("The later records are missing: the temporary folder had no room for them.")
    return "\n\n".join(parts)
