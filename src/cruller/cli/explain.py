"""`cruller explain FILE`"""

import argparse
import sys

from cruller.cli.errors import CommandError
from cruller.cli.source import add_launch_arguments, add_source_arguments, order_of
from cruller.interface.compiling import explain_order, list_schedules


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_source_arguments(parser)
    parser.add_argument("--list-schedules", action="store_true", help="print only the candidates, the best first")
    parser.add_argument("--profile", metavar="FILE", help="take times from `cruller profile --trace` or `perf record`")
    add_launch_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    if arguments.list_schedules and arguments.profile is not None:
        raise CommandError("--profile gives times to a listing, and --list-schedules prints none")
    order = order_of(arguments)
    lines = list_schedules(order) if arguments.list_schedules else [explain_order(order, arguments.profile)]
    sys.stdout.buffer.write("".join(f"{line}\n" for line in lines).encode())
    return 0
