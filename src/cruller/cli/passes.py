"""The flags that name passes, for `opt` and for the commands that start a program."""

import argparse
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from cruller.cli.errors import CommandError


def add_pass_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--load", action="append", default=[], metavar="PASS.py", help="a file of passes; may repeat")
    parser.add_argument(
        "--passes", action="append", default=[], metavar="A,B", help="passes to run in order, each NAME[:OPTION=VALUE]"
    )


def named_passes(arguments: argparse.Namespace) -> str:
    if arguments.load and not arguments.passes:
        raise CommandError("--load only makes passes known: name those to run with --passes")
    return ",".join(arguments.passes)


@contextmanager
def applying_passes(arguments: argparse.Namespace) -> Iterator[dict[str, str]]:
    """Gives what a program's environment needs, so that the passes are applied to all that it builds.

    Afterwards it shows their results.
    """
    if not (passes := named_passes(arguments)):
        yield {}
        return
    from cruller.interface.passes import PassResults

    results = PassResults()
    with results.collecting([passes], arguments.load, reads_all=False) as settings:
        yield settings
    if report := str(results):
        print(report, file=sys.stderr)  # standard output is the program's
