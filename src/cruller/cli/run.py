"""`cruller run -- PROGRAM`"""

import argparse
from contextlib import ExitStack

from cruller.cli.host import add_program_argument, run_program
from cruller.cli.passes import add_pass_arguments, applying_passes


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_pass_arguments(parser)
    add_program_argument(parser)


def run(arguments: argparse.Namespace) -> int:
    with ExitStack() as passes:
        settings = passes.enter_context(applying_passes(arguments))
        return run_program(arguments, settings, share_fate=True, before_fate=passes.close)
