"""`cruller profile [--trace FILE] -- PROGRAM`"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

from cruller.cli.errors import CommandError
from cruller.cli.files import write_file
from cruller.cli.host import add_program_argument, run_program
from cruller.opencl.timeline import TIMELINE_SETTING
from cruller.profiler.spans import read_spans
from cruller.profiler.summary import summarize
from cruller.profiler.trace import trace


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--trace", metavar="FILE", help="also write a timeline that Perfetto opens")
    add_program_argument(parser)


def run(arguments: argparse.Namespace) -> int:
    if arguments.trace is not None:
        # Before the run, which may be long.
        path = Path(arguments.trace)
        if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
            raise CommandError(f"cannot write '{arguments.trace}'")
    with tempfile.TemporaryDirectory(prefix="cruller-", ignore_cleanup_errors=True) as folder:
        start = time.monotonic_ns()
        status = run_program(arguments, {TIMELINE_SETTING: folder})
        print(summarize(read_spans(Path(folder)), time.monotonic_ns() - start), file=sys.stderr)
        if arguments.trace is not None:
            write_file(arguments.trace, trace(read_spans(Path(folder)), start))
    return status
