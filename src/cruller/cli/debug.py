"""`cruller debug --kernel NAME --item X,Y,Z -- PROGRAM`"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

from cruller.check.report.summary import Run, format_summary
from cruller.check.report.text import format_finding
from cruller.cli.check import add_check_arguments, open_session
from cruller.cli.crashes import explain_end, running_kernels
from cruller.cli.errors import CommandError
from cruller.cli.host import add_program_argument, command_of, device_settings, shell_status, started
from cruller.debug.choices import Choice, FindingChoice, ItemChoice, say
from cruller.debug.session import Attach, DebugSession, start_gdb
from cruller.opencl.debugging import ANY_TRACER_SETTING, DEBUG_SETTING
from cruller.opencl.timeline import RUNNING_SETTING


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--kernel", metavar="NAME", help="the kernel to stop in")
    add("--item", type=_ids, metavar="X[,Y[,Z]]", help="the work-item's global ids; the default is 0")
    add("--launch", type=_ordinal, default=1, metavar="N", help="stop in the Nth launch that has this work-item")
    add("--on-finding", action="store_true", help="run the checker, and stop at its findings, in the faulty work-item")
    add("-ex", dest="commands", action="append", default=[], metavar="COMMAND", help="for gdb, at the first stop")
    add("--gdb", default="gdb", metavar="PROGRAM", help="the gdb to use")
    add("--wait", action="store_true", help="start no gdb, but wait for an editor to attach one")
    add_check_arguments(parser.add_argument_group("with --on-finding"))
    add_program_argument(parser)


def _ids(text: str) -> tuple[int, ...]:
    words = text.split(",")
    if len(words) > 3 or not all(word.isdecimal() and int(word) < 1 << 63 for word in words):
        raise argparse.ArgumentTypeError(f"{text[:40]!r} is not one to three ids")
    return (*map(int, words), 0, 0)[:3]


def _ordinal(text: str) -> int:
    if not (text.isdecimal() and int(text)):
        raise argparse.ArgumentTypeError(f"{text[:40]!r} is not a number from 1 on")
    return int(text)


def _tell_how_to_attach(process: int, script: Path) -> subprocess.Popen[bytes] | None:
    say(f"process {process} is waiting. Attach gdb to it, and then:\n  source {script}\n  cruller-attach\n  continue")
    return None


def _way_to_attach(arguments: argparse.Namespace) -> Attach:
    if arguments.wait:
        return _tell_how_to_attach
    if not (gdb := shutil.which(arguments.gdb)):
        raise CommandError(f"'{arguments.gdb}' is not installed: it takes gdb 12 or later, with Python")
    return partial(start_gdb, gdb, arguments.commands)


def run(arguments: argparse.Namespace) -> int:
    if arguments.on_finding and (arguments.item or arguments.launch != 1):
        raise CommandError("--on-finding chooses the work-item and the launch: leave out --item and --launch")
    if not arguments.on_finding and not arguments.kernel:
        raise CommandError("name a kernel with --kernel, or use --on-finding")
    command, attach, settings = command_of(arguments), _way_to_attach(arguments), device_settings(arguments)
    settings |= {ANY_TRACER_SETTING: "1"} if arguments.wait else {}
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="cruller-", ignore_cleanup_errors=True))
        checks = stack.enter_context(closing(open_session(arguments))) if arguments.on_finding else None
        choice: Choice = ItemChoice(arguments.kernel, arguments.item or (0, 0, 0), arguments.launch)
        if checks:
            choice, settings = FindingChoice(arguments.kernel, checks), settings | checks.settings
        session = DebugSession(Path(folder), choice, attach)
        slots = stack.enter_context(running_kernels())
        settings |= {DEBUG_SETTING: folder, RUNNING_SETTING: str(slots)}
        returncode = session.serve(*stack.enter_context(started(command, settings)))
        if returncode is None:
            returncode = 0
            status = shell_status(session.gdb.returncode) if session.gdb else 0
        else:
            status = shell_status(returncode)
        if not checks:
            explain_end(returncode, slots)
        else:
            findings, suppressed = checks.outcome(with_leaks=False)
            summary = format_summary(
                Run(findings, suppressed, checks.launches(), -returncode if returncode < 0 else None)
            )
            print(*map(format_finding, findings), summary, sep="\n\n", file=sys.stderr)
            status = status or int(any(finding.is_error for finding in findings))
    if not session.process and (reason := choice.why_no_stop()):
        raise CommandError(reason, status or 1)
    return status
