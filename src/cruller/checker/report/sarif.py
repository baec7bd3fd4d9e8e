"""A run in SARIF 2.1.0, which CI services show beside the code."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from cruller import __version__
from cruller.checker.report.findings import WARNINGS, Finding, Place
from cruller.checker.report.native_places import native_object
from cruller.checker.report.rules import RULES
from cruller.checker.report.summary import Run, describe_ending, describe_launches
from cruller.checker.report.text import format_finding

# Braces would be taken for placeholders, and brackets for links.
_ESCAPES = str.maketrans({"{": "{{", "}": "}}", "[": "\\[", "]": "\\]", "\\": "\\\\"})


def as_sarif(run: Run, command: Sequence[str]) -> dict[str, Any]:
    """`command` is what was checked."""
    rules = [_rule(kind) for kind in dict.fromkeys(finding.kind for finding in run.findings)]
    tool = {"driver": {"name": "cruller check", "version": __version__, "rules": rules}}
    program = _program_file(command)
    results = [_result(finding, program) for finding in run.findings]
    return {"version": "2.1.0", "runs": [{"tool": tool, "invocations": [_invocation(run)], "results": results}]}


def _message(text: str) -> dict[str, str]:
    return {"text": text.translate(_ESCAPES)}


def _rule(kind: str) -> dict[str, Any]:
    rule = RULES[kind]
    return {
        "id": kind,
        "shortDescription": _message(rule.title),
        "fullDescription": _message(rule.description),
        "help": _message(rule.remedy),
        "defaultConfiguration": {"level": "warning" if kind in WARNINGS else "error"},
    }


def _invocation(run: Run) -> dict[str, Any]:
    started = run.launches.started
    notes = [{"level": "error", "message": _message(line)} for line in describe_ending(run)]
    notes.append({"level": "note" if started else "warning", "message": _message(describe_launches(started))})
    return {"executionSuccessful": not run.was_cut_short, "toolExecutionNotifications": notes}


def _result(finding: Finding, program: str) -> dict[str, Any]:
    own, host = _in_file(finding.places[0]) if finding.places else [], _in_host(finding.host)
    others = (*finding.places[1:], finding.other, finding.origin, *finding.also)
    related = [location for place in others for location in _in_file(place)]
    return {
        "ruleId": finding.kind,
        "level": finding.severity,
        "message": _message(format_finding(finding)),
        # GitHub refuses a whole file for one result without a location.
        "locations": own or host or [_location(native_object(finding.host) or program, line=1)],
        "relatedLocations": [{"id": at, **each} for at, each in enumerate(related + (host if own else []))],
        "occurrenceCount": finding.count,
    }


def _program_file(command: Sequence[str]) -> str:
    """The first word that names a file of the project, as `app.py` does in `python app.py`; else the program."""
    files = (word for word in command if os.path.isfile(word) and Path(word).resolve().is_relative_to(Path.cwd()))
    return next(files, command[0])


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


def _in_host(place: str) -> list[dict[str, Any]]:
    file, _, line = place.rpartition(":")
    return [_location(file, int(line))] if line.isdecimal() and int(line) and not file.startswith("<") else []
