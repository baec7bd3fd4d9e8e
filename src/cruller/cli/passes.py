"""The flags that name passes, for `opt` and for the commands that start a program."""

import argparse
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout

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
    from cruller.cli.isolation import isolated
    from cruller.opt.application import make_settings, show_results

    with tempfile.TemporaryDirectory(prefix="cruller-results-") as folder:
        yield isolated(lambda: make_settings(arguments.load, passes, folder), "loading the passes")
        if arguments.load:
            with redirect_stdout(sys.stderr):  # standard output is the program's
                isolated(lambda: show_results(arguments.load, passes, folder), "showing the passes' results")
