"""`cruller run -- PROGRAM`"""

import argparse

from cruller.cli.host import add_program_argument, run_program


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_program_argument(parser)


def run(arguments: argparse.Namespace) -> int:
    return run_program(arguments)
