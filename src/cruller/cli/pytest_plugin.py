"""`pytest --cruller-check` fails each test that causes an error finding.

Every pytest in an environment with Cruller imports this file, so without the flag it does as little as it can.
"""

from __future__ import annotations

from pathlib import Path

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("cruller")
    group.addoption("--cruller-check", action="store_true", help="run OpenCL under Cruller's checker")
    group.addoption("--cruller-suppressions", type=Path, metavar="FILE", help="leave out the findings that FILE names")


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """A conftest.py may list the platforms, and by then the settings must be in place."""
    options = early_config.known_args_namespace
    if options.cruller_check:
        from cruller.cli.pytest_checker import Checker

        early_config.pluginmanager.register(Checker(early_config, options.cruller_suppressions), "cruller-checker")
