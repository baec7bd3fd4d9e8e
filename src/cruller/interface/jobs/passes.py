"""Loads a user's passes: before a run to find their faults, and after it for their reports."""

import io
from collections.abc import Sequence
from contextlib import redirect_stdout

from cruller.opt import application


def make_settings(paths: Sequence[str], passes: str, folder: str) -> dict[str, str]:
    return application.make_settings(paths, passes, folder)


def report(paths: Sequence[str], passes: str, folder: str) -> str:
    with redirect_stdout(io.StringIO()) as text:
        application.show_results(paths, passes, folder)
    return text.getvalue()
