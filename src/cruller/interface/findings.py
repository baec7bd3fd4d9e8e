"""A finding as users get it: the keys of the JSON are its attributes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from cruller.checker.report import findings
from cruller.checker.report.text import format_finding
from cruller.interface.pages.findings import finding_markup
from cruller.interface.pages.markup import fragment


@dataclass(frozen=True)
class Place:
    file: str
    line: int
    column: int
    function: str
    source: str | None


@dataclass(frozen=True, repr=False)
class Finding:
    kind: str
    severity: str
    message: str
    file: str | None
    line: int | None
    column: int | None
    function: str | None
    source: str | None
    calls: Sequence[Place]
    other: Place | None
    origin: Place | None
    also: Sequence[Place]
    kernel: str | None
    work_item: tuple[int, ...] | None
    name: str | None
    size: int | None
    offset: int | None
    index: int | None
    bytes: int | None
    host: str | None
    notes: Sequence[str]
    count: int
    launches: int
    _whole: findings.Finding = field(compare=False)

    def __str__(self) -> str:
        return format_finding(self._whole)

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return fragment(finding_markup(self._whole))


def published(finding: findings.Finding) -> Finding:
    def nested(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(nested, value))
        return Place(**value) if isinstance(value, Mapping) else value

    return Finding(**{key: nested(value) for key, value in finding.as_json().items()}, _whole=finding)
