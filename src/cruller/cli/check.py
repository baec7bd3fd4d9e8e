"""`cruller check -- PROGRAM`"""

import argparse
import json
import sys
from contextlib import ExitStack, closing
from pathlib import Path

from cruller.cli.crashes import SIGNALLED
from cruller.cli.host import add_program_argument, command_of, device_settings, shell_status, started
from cruller.cli.interruption import wait_or_end
from cruller.interface.checking import Report, open_session
from cruller.interface.options import add_check_arguments, check_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_check_arguments(parser)
    add = parser.add_argument
    add("--json", type=Path, metavar="FILE", help="write the findings as JSON")
    add("--sarif", type=Path, metavar="FILE", help="write the findings as SARIF")
    add("--html", type=Path, metavar="FILE", help="write the findings as a page")
    add_program_argument(parser)


def run(arguments: argparse.Namespace) -> int:
    with ExitStack() as stack:
        session = stack.enter_context(closing(open_session(**check_options(arguments))))
        # A file that cannot be written is better known before a long run, and its old contents stay until the end.
        for path in filter(None, (arguments.json, arguments.sarif, arguments.html)):
            stack.enter_context(path.open("a"))
        command, settings = command_of(arguments), {**session.settings, **device_settings(arguments)}
        # Signals stay caught until the report is out, so that one more Ctrl-C cannot lose it.
        returncode = wait_or_end(stack.enter_context(started(command, settings)), session)
        status = shell_status(returncode)
        report = Report().collect(session, status <= SIGNALLED, returncode)
        try:
            if arguments.json:
                arguments.json.write_text(json.dumps(report.as_json(), indent=2) + "\n")
            if arguments.sarif:
                arguments.sarif.write_text(json.dumps(report.as_sarif(command), indent=2) + "\n")
            if arguments.html:
                arguments.html.write_bytes(report.as_html().encode())
        finally:
            print(report, file=sys.stderr)
    return status or int(bool(report.errors))
