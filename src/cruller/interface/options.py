"""The checker's options as words, which its command and its cell magic share."""

import argparse
from pathlib import Path
from typing import Any

from cruller.checker.report.checks import CHECKS, DEFAULT


def add_check_arguments(parser: argparse._ActionsContainer) -> None:
    add = parser.add_argument
    add("--checks", default=DEFAULT, metavar="A,B", help=f"of {', '.join(CHECKS)}; {DEFAULT} is all but numeric")
    add("--same-value-races", action="store_true", help="also report writes that race, but write one same value")
    add("--strict", action="store_true", help="make errors of the warnings")
    add("--suppressions", type=Path, action="append", default=[], metavar="FILE", help="leave out what FILE names")


def check_options(arguments: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(arguments, name) for name in ("checks", "same_value_races", "strict", "suppressions")}
