"""The end of a report: how much was checked, how the program ended, and how much was found."""

import signal
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from cruller.checker.report.findings import NOTE, SEVERITIES, Finding
from cruller.checker.report.launches import Launches
from cruller.checker.report.text import harmless, with_short_paths
from cruller.checker.report.words import counted

JSON_VERSION = 1
_SIGNAL_NAMES = {each.value: each.name for each in signal.Signals}


class Run(NamedTuple):
    findings: Sequence[Finding]
    suppressed: int
    launches: Launches
    signal: int | None  # that ended the program

    @property
    def signal_name(self) -> str | None:
        return _SIGNAL_NAMES.get(self.signal, f"signal {self.signal}") if self.signal else None

    @property
    def was_cut_short(self) -> bool:
        return bool(self.signal or self.launches.running)

    def as_json(self) -> dict[str, Any]:
        return {
            "version": JSON_VERSION,
            "findings": [finding.as_json() for finding in self.findings],
            "launches": self.launches.started,
            "signal": self.signal_name,
            "running": [each.as_json() for each in self.launches.running],
        }


def describe_launches(count: int) -> str:
    return f"{counted(count, 'launch')} checked" if count else "no kernel was checked: none was launched on Cruller"


def describe_ending(run: Run) -> Iterator[str]:
    """Nothing for a program that ended by itself, after its kernels."""
    if run.signal:
        meanwhile = "" if run.launches.running else ", while no kernel was running"
        yield f"the program was ended by {run.signal_name} ({signal.strsignal(run.signal)}){meanwhile}"
    for kernel, host in dict.fromkeys((each.kernel, each.host) for each in run.launches.running):
        place = f", launched at {host}" if host else ""
        yield with_short_paths(harmless(f"kernel '{kernel}' was still running{place}"))


def _verdict(run: Run) -> Iterator[str]:
    """Only a whole run that checked something may read as clean."""
    counts, parts = Counter(finding.severity for finding in run.findings), []
    if run.findings:
        parts += [counted(counts[each], each) for each in SEVERITIES if counts[each] or each != NOTE]
    elif run.launches.started:
        parts.append("the check is incomplete, and had found nothing" if run.was_cut_short else "no findings")
    if run.suppressed:
        parts.append(f"{run.suppressed} suppressed")
    if parts:
        yield ", ".join(parts)


def summary_lines(run: Run) -> list[str]:
    return [*describe_ending(run), describe_launches(run.launches.started), *_verdict(run)]


def format_summary(run: Run) -> str:
    return "\n".join(f"cruller check: {line}" for line in summary_lines(run))
