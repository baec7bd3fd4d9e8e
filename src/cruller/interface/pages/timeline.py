"""A timeline as a picture, whose size does not grow with the number of commands."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import count

from cruller.interface.pages.markup import Markup, tag
from cruller.opencl.timeline import SpanKind
from cruller.profiler.spans import Span
from cruller.profiler.text import format_time
from cruller.profiler.trace import CATEGORIES

_LABELS, _WIDTH, _ROW, _BAR = 150, 900, 20, 14  # pixels
_MOST_ROWS, _MOST_TICKS = 24, 8
_LEGEND_STEP = 90


@dataclass
class _Bar:
    """All spans of one kind that start in one column of pixels."""

    name: str  # of the longest
    longest: int = 0
    end: int = 0
    spans: int = 0


_Bars = dict[tuple[int, str], _Bar]  # by column and category


def timeline_markup(spans: Iterable[Span], start: int, elapsed: int) -> Iterator[Markup]:
    scale = _WIDTH / max(elapsed, 1)
    rows = sorted(_rows(spans, start, scale).items(), key=lambda row: (not row[0][1].startswith("queue"), row[0][0]))
    if not rows:
        return
    shown, has_processes = rows[:_MOST_ROWS], len({process for (process, _), _ in rows}) > 1
    height = _ROW * len(shown)
    shapes = list(_axis(elapsed, scale, height))
    for index, ((process, label), bars) in enumerate(shown):
        name = f"{process}: {label}" if has_processes else label
        shapes += [tag("text", name, x=0, y=_ROW * index + _BAR), *_bars(bars, _ROW * index + 3, scale)]
    for index, category in enumerate(dict.fromkeys(name for name, _ in CATEGORIES.values())):
        shapes.append(tag("text", f"■ {category}", x=_LABELS + _LEGEND_STEP * index, y=height + 2 * _ROW, css=category))
    box = f"0 0 {_LABELS + _WIDTH + 1} {height + 2.5 * _ROW}"
    yield tag("div", tag("svg", tag("title", "Timeline"), *shapes, viewBox=box, role="img"), css="wide")
    if len(rows) > len(shown):
        yield tag("p", f"The trace has {len(rows) - len(shown):,} more rows.", css="faint")


def _rows(spans: Iterable[Span], start: int, scale: float) -> dict[tuple[int, str], _Bars]:
    rows = defaultdict[tuple[int, str], _Bars](dict)
    queues: dict[tuple[int, int], int] = defaultdict(count(1).__next__)
    for span in (each for each in spans if each.kind in CATEGORIES):
        (category, name), begin = CATEGORIES[span.kind], max(span.start - start, 0)
        label = "waits for code" if span.kind == SpanKind.WAIT else "builds" if category == "build" else "host"
        label = f"queue {queues[span.process, span.track]}" if span.is_command else label
        bar = rows[span.process, label].setdefault((int(begin * scale), category), _Bar(""))
        if span.duration >= bar.longest:
            bar.name, bar.longest = name.format(span.name), span.duration
        bar.end, bar.spans = max(bar.end, span.start - start + span.duration), bar.spans + 1
    return rows


def _bars(bars: _Bars, top: int, scale: float) -> Iterator[Markup]:
    for (column, category), bar in sorted(bars.items()):
        others = f", and {bar.spans - 1:,} shorter" if bar.spans > 1 else ""
        width = round(max(bar.end * scale - column - 0.5, 1), 1)  # a gap tells neighbours apart
        title = tag("title", f"{bar.name}: {format_time(bar.longest)}{others}")
        yield tag("rect", title, x=_LABELS + column, y=top, width=width, height=_BAR, css=category)


def _axis(elapsed: int, scale: float, height: int) -> Iterator[Markup]:
    power = 10 ** int(math.log10(max(elapsed / _MOST_TICKS, 1)))
    step = next(power * factor for factor in (1, 2, 5, 10) if elapsed <= power * factor * _MOST_TICKS)
    for time in range(0, elapsed, step):
        x = round(_LABELS + time * scale)
        yield tag("line", x1=x, x2=x, y1=0, y2=height + _BAR, css="grid")
        yield tag("text", format_time(time) if time else "0", x=x + 3, y=height + _BAR, css="faint")
