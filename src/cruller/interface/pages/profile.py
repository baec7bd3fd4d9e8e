"""A profile: its tables, its timeline, and the explained source of its costliest kernels."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from cruller.frontend.errors import BuildError
from cruller.interface.apart import apart
from cruller.interface.explanation import Explanation
from cruller.interface.order import Order, Program
from cruller.interface.pages.markup import Markup, tag
from cruller.interface.pages.timeline import timeline_markup
from cruller.opencl.abi import NARROW_LIMIT
from cruller.opencl.timeline import SpanKind
from cruller.profiler.recording import Recording
from cruller.profiler.summary import Summary
from cruller.profiler.text import Table, format_time

MOST_EXPLAINED = 10  # each takes a part of a build


def profile_markup(recording: Recording, summary: Summary, start: int, elapsed: int) -> Iterator[Markup]:
    yield tag("p", tag("b", summary.opening))
    yield from timeline_markup(recording, start, elapsed)
    yield from (_table(part) if isinstance(part, Table) else tag("pre", part) for part in summary.parts())
    yield from _sources(recording)


def _table(table: Table) -> Markup:
    def row(element: str, label: str, *cells: str) -> Markup:
        return tag("tr", tag(element, label.strip(), css="left"), *(tag(element, cell) for cell in cells))

    rows = [row("th", *table.rows[0]), *(row("td", *each) for each in table.rows[1:])]
    return tag("div", tag("table", *rows), table.footer, css="wide")


def _sources(recording: Recording) -> Iterator[Markup]:
    """Libraries give many kernels one name, so the program tells them apart."""
    times, hot_sizes = Counter[tuple[int, str]](), defaultdict[tuple[int, str], Counter[tuple[int, ...]]](Counter)
    for span in (each for each in recording if each.program):
        times[span.program, span.name] += span.running_time
        if span.kind == SpanKind.HOT_KERNEL and 0 < min(span.global_size) <= max(span.global_size) < NARROW_LIMIT:
            hot_sizes[span.program, span.name][(*span.global_size, 1, 1)[:3]] += span.running_time
    orders = {}
    for (program, kernel), _ in times.most_common(MOST_EXPLAINED):
        if binary := recording.binary(program):
            size = next((size for size, _ in hot_sizes[program, kernel].most_common(1)), None)
            orders[program, kernel] = Order(Program(binary, kernel=kernel, has_had_passes=True), global_size=size)
    try:
        explained: list[Explanation | str] = apart("explaining.explain_each", [*orders.values()]) if orders else []
    except BuildError as error:
        explained = [str(error)] * len(orders)
    for index, (key, each) in enumerate(zip(orders, explained, strict=True)):
        share = times[key] / max(times.total(), 1)
        heading = tag("summary", f"Source of {key[1]}: {format_time(times[key])}, {share:.0%} of the kernels' time")
        body = each.markup() if isinstance(each, Explanation) else [tag("pre", each)]
        yield tag("details", heading, *body) if index else tag("details", heading, *body, open="")
