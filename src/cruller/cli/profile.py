"""`cruller profile -- PROGRAM`"""

import argparse
import sys

from cruller.cli.files import require_writable, write_file
from cruller.cli.host import add_program_argument, run_program
from cruller.interface.profiling import Profile


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--trace", metavar="FILE", help="also write a timeline that Perfetto opens")
    parser.add_argument("--html", metavar="FILE", help="also write a page, with each kernel's explained source")
    add_program_argument(parser)


def run(arguments: argparse.Namespace) -> int:
    require_writable(arguments.trace, arguments.html)
    profile = Profile()
    with profile.recording("The program") as settings:
        status = run_program(arguments, settings)
    print(profile, file=sys.stderr)
    if arguments.trace is not None:
        write_file(arguments.trace, profile.as_trace().encode())
    if arguments.html is not None:
        write_file(arguments.html, profile.as_html().encode())
    return status
