"""One checked run: the settings that its processes need, and what they have found."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from cruller.check.checks import CHECKS, as_setting
from cruller.check.report.explain import explain
from cruller.check.report.findings import FAILURE, Finding, grouped
from cruller.check.report.journal import read_journals
from cruller.check.report.launches import Launches, tally_launches
from cruller.check.report.suppressions import Suppression, is_suppressed
from cruller.opencl.checking import CHECK_SETTING, JOURNAL_SETTING, EntryKind


class Outcome(NamedTuple):
    findings: list[Finding]
    suppressed: int


class Session:
    def __init__(self, checks: frozenset[str], same_value: bool, strict: bool, suppressions: Sequence[Suppression]):
        self._kinds = {FAILURE, *(kind for name in checks for kind in CHECKS[name])}
        self._strict, self._suppressions = strict, suppressions
        self._folder = tempfile.TemporaryDirectory(prefix="cruller-check-", ignore_cleanup_errors=True)
        self.settings = {CHECK_SETTING: as_setting(checks, same_value), JOURNAL_SETTING: self._folder.name}

    def close(self) -> None:
        self._folder.cleanup()

    def launches(self) -> Launches:
        records = read_journals(Path(self._folder.name))
        return tally_launches(each for each in records if each.entry.kind == EntryKind.LAUNCHES)

    def outcome(self, with_leaks: bool) -> Outcome:
        left_out = {EntryKind.LAUNCHES}
        if not with_leaks or "leak" not in self._kinds:
            left_out.add(EntryKind.ALIVE)
        records = read_journals(Path(self._folder.name))
        found = explain(each for each in records if each.entry.kind not in left_out)
        shown: list[Finding] = []
        hidden: list[Finding] = []
        for finding in found:
            if finding.kind in self._kinds:
                (hidden if is_suppressed(finding, self._suppressions) else shown).append(finding)
        return Outcome(grouped(shown, self._strict), len(grouped(hidden, self._strict)))
