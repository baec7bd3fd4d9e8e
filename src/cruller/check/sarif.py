"""Findings in SARIF 2.1.0, which CI services show beside the code."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from cruller import __version__
from cruller.check.findings import Finding, Place
from cruller.check.report import format_finding


def _uri(file: str) -> str:
    path = Path(file).absolute()
    return quote(os.fsencode(path.relative_to(Path.cwd()))) if path.is_relative_to(Path.cwd()) else path.as_uri()


def _location(file: str, line: int, column: int = 0) -> dict[str, Any]:
    region = {"startLine": line} | ({"startColumn": column} if column else {})
    return {"physicalLocation": {"artifactLocation": {"uri": _uri(file)}, "region": region}}


def _in_file(place: Place | None) -> list[dict[str, Any]]:
    """A program that was built from a string lies in no file."""
    is_in_file = place and not place.file.startswith("<")
    return [_location(place.file, place.line, place.column)] if place and is_in_file else []


def _result(finding: Finding) -> dict[str, Any]:
    file, _, line = finding.host.rpartition(":")
    host = [_location(file, int(line))] if line.isdigit() and int(line) and not file.startswith("<") else []
    own = _in_file(finding.places[0]) if finding.places else []
    related = [location for place in (*finding.places[1:], finding.other) for location in _in_file(place)]
    return {
        "ruleId": finding.kind,
        "level": finding.severity,
        # Braces would be taken for placeholders, and brackets for links.
        "message": {"text": format_finding(finding).translate(_ESCAPES)},
        "locations": own or host,
        "relatedLocations": [{"id": at, **each} for at, each in enumerate(related + (host if own else []))],
        "occurrenceCount": finding.count,
    }


_ESCAPES = str.maketrans({"{": "{{", "}": "}}", "[": "\\[", "]": "\\]", "\\": "\\\\"})


def as_sarif(findings: Sequence[Finding]) -> dict[str, Any]:
    rules = [{"id": kind} for kind in dict.fromkeys(finding.kind for finding in findings)]
    tool = {"driver": {"name": "cruller check", "version": __version__, "rules": rules}}
    return {"version": "2.1.0", "runs": [{"tool": tool, "results": [_result(finding) for finding in findings]}]}
