"""`cruller.check`."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from cruller.checker.report.checks import DEFAULT, parse_checks
from cruller.checker.report.sarif import as_sarif
from cruller.checker.report.session import Session
from cruller.checker.report.summary import Run, format_summary
from cruller.checker.report.suppressions import read_suppressions
from cruller.checker.report.text import format_finding, harmless
from cruller.interface.cells import name_cells
from cruller.interface.errors import UsageError
from cruller.interface.findings import Finding, published
from cruller.interface.observing import observing
from cruller.interface.pages.findings import report_markup
from cruller.interface.pages.markup import fragment, page
from cruller.interface.passes import Paths, listed


class Report:
    """What was found, once the block has ended."""

    def __init__(self) -> None:
        self._ended: Run | None = None

    def collect(self, session: Session, with_leaks: bool = False, returncode: int = 0) -> "Report":
        findings, suppressed = session.outcome(with_leaks)
        name_cells(findings)
        self._ended = Run(findings, suppressed, session.launches(), -returncode if returncode < 0 else None)
        return self

    @property
    def _run(self) -> Run:
        if self._ended is None:
            raise RuntimeError("a report is ready only when its block has ended")
        return self._ended

    @cached_property
    def findings(self) -> list[Finding]:
        """With the errors first."""
        return list(map(published, self._run.findings))

    @property
    def errors(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == "error"]

    @property
    def launches(self) -> int:
        """How many were checked."""
        return self._run.launches.started

    @property
    def suppressed(self) -> int:
        return self._run.suppressed

    def as_json(self) -> dict[str, Any]:
        return self._run.as_json()

    def as_sarif(self, command: Sequence[str] = ("python",)) -> dict[str, Any]:
        return as_sarif(self._run, command)

    def as_html(self) -> str:
        """One page that needs no other file."""
        return page("cruller check", *report_markup(self._run))

    def __str__(self) -> str:
        return "\n\n".join([*map(format_finding, self._run.findings), format_summary(self._run)])

    def __repr__(self) -> str:
        return str(self) if self._ended else "<a report whose block has not ended>"

    def _repr_html_(self) -> str | None:
        return fragment(*report_markup(self._run)) if self._ended else None


def open_session(checks: str | Iterable[str], same_value_races: bool, strict: bool, suppressions: Paths) -> Session:
    try:
        chosen = parse_checks(checks)
        entries = [each for path in listed(suppressions) for each in read_suppressions(Path(path))]
    except ValueError as error:
        raise UsageError(harmless(str(error))) from None
    if not chosen:
        raise UsageError("name at least one check")
    return Session(chosen, same_value_races, strict, entries)


@contextmanager
def check(
    checks: str | Iterable[str] = DEFAULT,
    *,
    same_value_races: bool = False,
    strict: bool = False,
    suppressions: Paths = (),
) -> Iterator[Report]:
    """Checks the kernels and the OpenCL calls of the block, in contexts of any age. Raises UsageError."""
    report = Report()
    with closing(open_session(checks, same_value_races, strict, suppressions)) as session:
        try:
            with observing(session.settings, needs_cpu=True):
                yield report
        finally:
            report.collect(session)
