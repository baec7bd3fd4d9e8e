"""`cruller check -- PROGRAM`"""

import argparse
import json
import sys
from contextlib import ExitStack, closing
from pathlib import Path

from cruller.check.report.checks import CHECKS, DEFAULT, parse_checks
from cruller.check.report.sarif import as_sarif
from cruller.check.report.session import Session
from cruller.check.report.summary import Run, format_summary
from cruller.check.report.suppressions import read_suppressions
from cruller.check.report.text import format_finding, harmless
from cruller.cli.crashes import SIGNALLED
from cruller.cli.errors import CommandError
from cruller.cli.host import add_program_argument, command_of, device_settings, shell_status, started
from cruller.cli.interruption import wait_or_end


def add_check_arguments(parser: argparse._ActionsContainer) -> None:
    add = parser.add_argument
    add("--checks", default=DEFAULT, metavar="A,B", help=f"of {', '.join(CHECKS)}; {DEFAULT} is all but numeric")
    add("--same-value-races", action="store_true", help="also report writes that race, but write one same value")
    add("--strict", action="store_true", help="make errors of the warnings")
    add("--suppressions", type=Path, action="append", default=[], metavar="FILE", help="leave out what FILE names")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_check_arguments(parser)
    add = parser.add_argument
    add("--json", type=Path, metavar="FILE", help="write the findings as JSON")
    add("--sarif", type=Path, metavar="FILE", help="write the findings as SARIF")
    add_program_argument(parser)


def open_session(arguments: argparse.Namespace) -> Session:
    try:
        checks = parse_checks(arguments.checks)
        suppressions = [each for path in arguments.suppressions for each in read_suppressions(path)]
    except ValueError as error:
        raise CommandError(harmless(str(error))) from None
    return Session(checks, arguments.same_value_races, arguments.strict, suppressions)


def run(arguments: argparse.Namespace) -> int:
    with ExitStack() as stack:
        session = stack.enter_context(closing(open_session(arguments)))
        # A file that cannot be written is better known before a long run, and its old contents stay until the end.
        for path in filter(None, (arguments.json, arguments.sarif)):
            stack.enter_context(path.open("a"))
        command, settings = command_of(arguments), {**session.settings, **device_settings(arguments)}
        # Signals stay caught until the report is out, so that one more Ctrl-C cannot lose it.
        returncode = wait_or_end(stack.enter_context(started(command, settings)), session)
        status = shell_status(returncode)
        findings, suppressed = session.outcome(with_leaks=status <= SIGNALLED)
        checked = Run(findings, suppressed, session.launches(), -returncode if returncode < 0 else None)
        try:
            if arguments.json:
                arguments.json.write_text(json.dumps(checked.as_json(), indent=2) + "\n")
            if arguments.sarif:
                arguments.sarif.write_text(json.dumps(as_sarif(checked, command), indent=2) + "\n")
        finally:
            print(*map(format_finding, findings), format_summary(checked), sep="\n\n", file=sys.stderr)
    return status or int(any(finding.is_error for finding in findings))
