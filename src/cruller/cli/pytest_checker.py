"""The part of the pytest plugin that `--cruller-check` loads."""

import os
from collections.abc import Generator, Hashable
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from unittest.mock import patch

import pytest

from cruller.checker.report.checks import DEFAULT_CHECKS
from cruller.checker.report.session import Session
from cruller.checker.report.summary import describe_launches
from cruller.checker.report.suppressions import read_suppressions
from cruller.checker.report.text import format_finding
from cruller.cli.host import only_cruller

_LAUNCHES = "cruller_launches"  # in what a worker of pytest-xdist hands back


class Checker:
    def __init__(self, config: pytest.Config, suppressions: Path | None) -> None:
        try:
            self._session = Session(
                DEFAULT_CHECKS, False, False, read_suppressions(suppressions) if suppressions else ()
            )
        except (ValueError, OSError) as error:
            raise pytest.UsageError(str(error)) from None
        self._counts: dict[Hashable, int] = {}
        self._workers_launches = 0
        stack = ExitStack()
        config.add_cleanup(stack.close)
        stack.callback(self._session.close)
        stack.enter_context(
            patch.dict(os.environ, stack.enter_context(only_cruller(self._session.settings)), clear=True)
        )

    def _news(self) -> tuple[str, str]:
        """The errors and the warnings since the last call."""
        texts: dict[bool, list[str]] = {True: [], False: []}
        for finding in self._session.outcome(with_leaks=False).findings:
            before, self._counts[finding.key] = self._counts.get(finding.key, 0), finding.count
            if finding.count > before:
                finding.count -= before
                if before:
                    finding.launches_in.clear()
                texts[finding.is_error].append(format_finding(finding))
        return "\n\n".join(texts[True]), "\n\n".join(texts[False])

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        self._amend(report)
        return report

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_make_collect_report(self) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        report = yield
        self._amend(report)
        return report

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if hasattr(session.config, "workeroutput"):
            session.config.workeroutput[_LAUNCHES] = self._session.launches().started

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        self._workers_launches += getattr(node, "workeroutput", {}).get(_LAUNCHES, 0)  # a crash hands nothing back

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        count = self._session.launches().started + self._workers_launches
        terminalreporter.write_line(f"cruller check: {describe_launches(count)}", yellow=not count)

    def _amend(self, report: pytest.TestReport | pytest.CollectReport) -> None:
        errors, warnings = self._news()
        if errors and not report.failed:
            report.outcome, report.longrepr = "failed", errors
            vars(report).pop("wasxfail", None)
        elif errors:
            report.sections.append(("cruller check", errors))
        if warnings:
            report.sections.append(("cruller check: warnings", warnings))
