"""`cruller run -- PROGRAM`"""

import argparse

from cruller.cli.host import add_program_argument, run_program
from cruller.cli.passes import add_pass_arguments, pass_settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_pass_arguments(parser)
    add_program_argument(parser)


def run(arguments: argparse.Namespace) -> int:
    return run_program(arguments, pass_settings(arguments), share_fate=True)
