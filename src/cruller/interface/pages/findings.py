"""Findings with their source."""

import re
from collections.abc import Iterator

from cruller.checker.report.findings import Finding, Place
from cruller.checker.report.summary import Run, summary_lines
from cruller.checker.report.text import told, with_short_paths
from cruller.interface.pages.markup import Markup, tag

_TOKEN = re.compile(r"\w+|.?")


def report_markup(run: Run) -> Iterator[Markup]:
    yield tag("p", tag("b", "; ".join(summary_lines(run))))
    yield from map(finding_markup, run.findings)


def finding_markup(finding: Finding) -> Markup:
    heading, *details = told(finding)
    parts = (_quoted(each) if isinstance(each, Place) else tag("div", with_short_paths(each)) for each in details)
    return tag("div", tag("b", with_short_paths(str(heading))), *parts, css=f"finding {finding.severity}")


def _quoted(place: Place) -> str:
    if not (place.before or place.after):
        return ""
    marked = _TOKEN.findall(place.after)[0] if place.column else ""
    number = tag("span", f"{place.line}  ", css="faint")
    return tag("pre", number, place.before, tag("mark", marked), place.after[len(marked) :])
