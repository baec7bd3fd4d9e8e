"""Findings: what a report says, in any format."""

from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

FAILURE = "checker-failure"  # not a fault of the program's, and so no check's kind: a run with one proves nothing
ERROR, WARNING, NOTE = SEVERITIES = "error", "warning", "note"
WARNINGS = ("api-error", "argument-type", "leak", "portability")  # the kinds that are never more by themselves


class Place(NamedTuple):
    file: str
    line: int
    column: int
    function: str
    before: str = ""  # the line's text, on each side of the column
    after: str = ""
    as_built: tuple[str, int] | None = None  # its file and line in the program, where those are another's

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" + f":{self.column}" * bool(self.column)

    def as_json(self) -> dict[str, Any]:
        source = self.before + self.after or None
        return {
            "file": self.file,
            "line": self.line,
            "column": self.column,
            "function": self.function,
            "source": source,
        }


@dataclass
class Finding:
    kind: str
    message: str
    places: tuple[Place, ...] = ()  # in a kernel: its own, then each call that leads there
    host: str = ""  # the call in the host's program
    kernel: str | None = None
    name: str | None = None  # of the argument or the variable
    work_item: tuple[int, ...] | None = None
    other: Place | None = None  # the other access of a race, or the barrier that other items reach
    other_message: str = ""
    other_item: tuple[int, ...] | None = None
    is_in_item: bool = False  # or else the host has come upon it
    notes: list[str] = field(default_factory=list)
    numbers: dict[str, int] = field(default_factory=dict)  # of "size", "offset", "index" and "bytes"
    count: int = 1
    launches_in: Counter[str] = field(default_factory=Counter)  # by process
    severity: str = ERROR
    cause: Hashable = None  # of an unset value. Findings with the same are one
    origin: Place | None = None  # the declaration of that variable
    origin_message: str = ""
    also: tuple[Place, ...] = ()  # where else that value is used
    sites: tuple[dict[str, Any], ...] = ()  # as checked code describes its one or two

    @property
    def key(self) -> Hashable:
        """Findings with one key are one. A race is the same whichever of its accesses came first."""
        if not self.places:
            return self.kind, self.kernel, self.message, self.host, self.other_message
        is_pair = self.kind in ("race", "barrier-divergence")
        where = frozenset({self.places[0], self.other or self.places[0]}) if is_pair else (self.places[0], self.message)
        return self.kind, self.name, where

    @property
    def launches(self) -> int:
        return self.launches_in.total()

    @property
    def is_error(self) -> bool:
        return self.severity == ERROR

    def as_json(self) -> dict[str, Any]:
        nowhere = dict.fromkeys(("file", "line", "column", "function", "source"))
        return {
            "kind": self.kind,
            "severity": self.severity,
            "message": self.message,
            **(self.places[0].as_json() if self.places else nowhere),
            "calls": [place.as_json() for place in self.places[1:]],
            "other": self.other.as_json() if self.other else None,
            "origin": self.origin.as_json() if self.origin else None,
            "also": [place.as_json() for place in self.also],
            "kernel": self.kernel,
            "work_item": self.work_item,
            "name": self.name,
            **dict.fromkeys(("size", "offset", "index", "bytes")),
            **self.numbers,
            "host": self.host or None,
            "notes": [*filter(None, (self.other_message, self.origin_message)), *self.notes],
            "count": self.count,
            "launches": self.launches,
        }


def grouped(findings: Iterable[Finding], strict: bool) -> list[Finding]:
    """One for each place or cause, with errors first."""
    groups: dict[Hashable, Finding] = {}
    for finding in findings:
        kept = groups.get(finding.key, finding)
        if kept is not finding:
            count, launches = kept.count + finding.count, kept.launches_in | finding.launches_in
            # A race that was seen from both sides is told from the later line, whichever thread came first.
            kept = max(kept, finding, key=lambda each: each.places[:1])
            kept.count, kept.launches_in = count, launches
        groups[finding.key] = kept
    by_cause: dict[Hashable, Finding] = {}
    for finding in groups.values():
        first = by_cause.setdefault(finding.cause or finding.key, finding)
        if first is not finding:
            first.also += finding.places[:1]
            first.count += finding.count
        elif strict and finding.severity == WARNING:
            finding.severity = ERROR
    return sorted(by_cause.values(), key=lambda each: (SEVERITIES.index(each.severity), each.kind in WARNINGS))
