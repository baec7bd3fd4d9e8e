"""A timeline in the JSON trace event format, which Perfetto opens."""

import heapq
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import count

from cruller.opencl.timeline import SpanKind
from cruller.profiler.spans import Span

CATEGORIES = {
    SpanKind.KERNEL: ("kernel", "{}"),
    SpanKind.HOT_KERNEL: ("kernel", "{}"),
    SpanKind.TRANSFER: ("transfer", "{}"),
    SpanKind.BUILD: ("build", "build {}"),
    SpanKind.CODE: ("build", "code for {}"),
    SpanKind.HOT_CODE: ("build", "hot variant of {}"),
    SpanKind.WAIT: ("wait", "{} waits for code"),
}
_WAITS = -1  # their track: a wait is recorded by whichever thread ends it


def _details(span: Span) -> dict[str, object]:
    if span.kind == SpanKind.TRANSFER:
        return {"bytes": span.transferred}
    if span.global_size:
        # Programs read these keys, so the one for a hot variant keeps its spelling.
        details = {"global size": span.global_size, "specialised": span.kind == SpanKind.HOT_KERNEL}
        times = {"waiting for code, us": span.waited, "in slower code, us": span.slow_time}
        return {**details, **{key: time / 1000 for key, time in times.items() if time}}
    return {}


def _events(spans: Iterable[Span], origin: int) -> Iterator[dict[str, object]]:
    names: dict[tuple[int, int], str] = {}
    queue_numbers: dict[int, Iterator[int]] = defaultdict(lambda: count(1))
    # Spans of one row may not overlap, as an out-of-order queue's do. So a track has rows, each with its last end.
    rows: dict[tuple[int, int], list[tuple[int, int]]] = defaultdict(list)
    row_ids = count(1)
    for span in sorted((span for span in spans if span.kind in CATEGORIES), key=lambda span: span.start):
        track = span.process, _WAITS if span.kind == SpanKind.WAIT else span.track
        if span.kind == SpanKind.WAIT:
            names[track] = "waits for code"
        elif track not in names:
            names[track] = f"queue {next(queue_numbers[span.process])}" if span.is_command else f"thread {span.track}"
        if rows[track] and rows[track][0][0] <= span.start:
            _, row = heapq.heappop(rows[track])
        else:
            row = next(row_ids)
            yield {"ph": "M", "name": "thread_name", "pid": span.process, "tid": row, "args": {"name": names[track]}}
        heapq.heappush(rows[track], (span.start + span.duration, row))
        category, name = CATEGORIES[span.kind]
        yield {
            **{"ph": "X", "name": name.format(span.name), "cat": category, "pid": span.process, "tid": row},
            **{"ts": (span.start - origin) / 1000, "dur": span.duration / 1000, "args": _details(span)},
        }


def trace(spans: Iterable[Span], origin: int) -> bytes:
    events = ",\n".join(map(json.dumps, _events(spans, origin)))
    return f'{{"displayTimeUnit": "ns", "traceEvents": [\n{events}\n]}}\n'.encode()
