"""Waits for a checked program, and ends it where a kernel keeps it from obeying an interrupt.

Python acts on a signal only when its call of the driver returns, and the wait for an endless kernel never does.
A program that catches the signal and goes on, as a debugger or a shell does, is left alone.
"""

import os
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from cruller.checker.report.journal import process_id
from cruller.checker.report.launches import RunningKernel
from cruller.checker.report.session import Session
from cruller.cli.host import Program

_INTERRUPTS = (signal.SIGINT, signal.SIGTERM)
_POLL_SECONDS = 0.1
_SECONDS_TO_OBEY = 0.5
_SECONDS_TO_END_A_LAUNCH = 1.0


def wait_or_end(program: Program, session: Session) -> int:
    """Gives the program's `returncode`. One that had to be killed counts as ended by the interrupt."""
    process, answered = program.process, 0
    while True:
        has_ended = _ends_within(process, _POLL_SECONDS)
        interrupts = [number for number in program.signals if number in _INTERRUPTS]
        if len(interrupts) > answered:
            answered = len(interrupts)
            if stuck := _stuck_kernels(process, session, is_repeated=answered > 1):
                _kill(process, stuck)
                return -interrupts[-1]
        elif has_ended:
            return process.returncode


def _ends_within(process: subprocess.Popen[bytes], seconds: float) -> bool:
    with suppress(subprocess.TimeoutExpired):
        process.wait(seconds)
    return process.returncode is not None


def _stuck_kernels(process: subprocess.Popen[bytes], session: Session, is_repeated: bool) -> set[RunningKernel]:
    """They may be a child's, which has outlived the program. A second interrupt waits for no launch to end."""
    _ends_within(process, _SECONDS_TO_OBEY)
    running = _running_kernels(session)
    if running and not is_repeated:
        time.sleep(_SECONDS_TO_END_A_LAUNCH)
        running &= _running_kernels(session)
    return running


def _running_kernels(session: Session) -> set[RunningKernel]:
    return {each for each in session.launches().running if _is_in_use(each.journal)}


def _is_in_use(journal: Path) -> bool:
    """A journal outlives its process, whose number may be another's by now."""
    with suppress(OSError):
        return os.fsencode(journal.name) in Path(f"/proc/{process_id(journal)}/maps").read_bytes()
    return False


def _kill(process: subprocess.Popen[bytes], stuck: set[RunningKernel]) -> None:
    for each in stuck:
        with suppress(ProcessLookupError):
            os.kill(process_id(each.journal), signal.SIGKILL)
    # A shell would take the child's death for a failure, and go on to its next command.
    process.kill()
    process.wait()
