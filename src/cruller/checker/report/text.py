"""Findings as text for a terminal."""

import os
import unicodedata
from collections.abc import Iterator

from cruller.checker.report.findings import Finding, Place
from cruller.checker.report.words import counted

_MOST_ALSO = 5


def harmless(text: str) -> str:
    """Spells out what a terminal would obey, or would not show."""
    spaced = text.replace("\t", "    ")
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in spaced)


def _width(text: str) -> int:
    return sum(0 if unicodedata.combining(each) else 1 + (unicodedata.east_asian_width(each) in "WF") for each in text)


def _quote(place: Place) -> Iterator[str]:
    if place.before or place.after:
        yield f"{place.line:5} | {place.before}{place.after}"
        if place.column:
            yield f"{'':{max(len(str(place.line)), 5)}} | {' ' * _width(harmless(place.before))}^"


def told(finding: Finding) -> Iterator[str | Place]:
    """Its lines. A place stands for the quotation of its source."""
    where = finding.places[0] if finding.places else finding.host or "cruller"
    yield f"{where}: {finding.severity}: {finding.message} [{finding.kind}]"
    if finding.places:
        yield finding.places[0]
    for callee, call in zip(finding.places, finding.places[1:], strict=False):
        yield f"   in '{callee.function}', called at {call}"
    if finding.work_item:
        more = f", and {counted(finding.launches - 1, 'more launch')}" if finding.launches > 1 else ""
        times = f"; {finding.count} times in all" if finding.count > 1 else ""
        yield f"   in kernel '{finding.kernel}', work-item {finding.work_item}{more}{times}"
    elif finding.count > 1:
        yield f"   {finding.count} {'such objects' if finding.kind == 'leak' else 'times'}"
    yield from (f"   {note}" for note in finding.notes)
    if finding.work_item and finding.host:
        yield f"   launched at {finding.host}"
    if finding.other:
        yield f"{finding.other}: note: {finding.other_message}"
        yield finding.other
    elif finding.other_message:
        yield f"   {finding.other_message}"
    if finding.origin:
        yield f"{finding.origin}: note: {finding.origin_message}"
        yield finding.origin
    elif finding.origin_message:
        yield f"   {finding.origin_message}"
    for place in finding.also[:_MOST_ALSO]:
        yield f"   it is also used at {place}, in '{place.function}'"
    if others := finding.also[_MOST_ALSO:]:
        yield f"   and in {counted(len(others), 'more place')}"


def with_short_paths(text: str) -> str:
    return text.replace(f"at {os.getcwd()}/", "at ").removeprefix(f"{os.getcwd()}/")


def format_finding(finding: Finding) -> str:
    lines = (line for part in told(finding) for line in (_quote(part) if isinstance(part, Place) else [part]))
    return "\n".join(with_short_paths(harmless(line)) for line in lines)
