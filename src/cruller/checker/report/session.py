"""One checked run: the settings that its processes need, and what they have found."""

from collections.abc import Sequence
from typing import NamedTuple

from cruller.checker.report.checks import CHECKS, as_flags
from cruller.checker.report.explain import explain
from cruller.checker.report.findings import FAILURE, NOTE, Finding, grouped
from cruller.checker.report.journal import read_journals
from cruller.checker.report.launches import Launches, tally_launches
from cruller.checker.report.programs import Programs
from cruller.checker.report.suppressions import Suppression, find_suppression, known_in_libraries
from cruller.opencl.checking import CHECK_SETTING, JOURNAL_SETTING, EntryKind
from cruller.scratch import ScratchFolder


class Outcome(NamedTuple):
    findings: list[Finding]
    suppressed: int


class Session:
    def __init__(self, checks: frozenset[str], same_value: bool, strict: bool, suppressions: Sequence[Suppression]):
        self._kinds = {FAILURE, *(kind for name in checks for kind in CHECKS[name])}
        self._strict, self._suppressions = strict, suppressions
        self._folder = ScratchFolder("cruller-check-")
        self.flags, self.folder = as_flags(checks, same_value), self._folder.path
        self.settings = {CHECK_SETTING: str(self.flags.value), JOURNAL_SETTING: str(self.folder)}
        self._programs = Programs(self.folder)

    def close(self) -> None:
        self._folder.close()

    def launches(self) -> Launches:
        records = read_journals(self.folder)
        return tally_launches(each for each in records if each.entry.kind == EntryKind.LAUNCHES)

    def outcome(self, with_leaks: bool) -> Outcome:
        left_out = {EntryKind.LAUNCHES}
        if not with_leaks or "leak" not in self._kinds:
            left_out.add(EntryKind.ALIVE)
        records = read_journals(self.folder)
        found = explain((each for each in records if each.entry.kind not in left_out), self._programs)
        shown: list[Finding] = []
        hidden: list[Finding] = []
        for finding in found:
            if known := find_suppression(finding, known_in_libraries()):
                finding.severity = NOTE
                finding.notes.append(known["reason"])
            if finding.kind in self._kinds:
                (hidden if find_suppression(finding, self._suppressions) else shown).append(finding)
        return Outcome(grouped(shown, self._strict), len(grouped(hidden, self._strict)))
