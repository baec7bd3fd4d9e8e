"""For the commands that start a user's program: `cruller COMMAND -- PROGRAM ...`."""

import argparse
import os
import resource
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from cruller.cli.errors import CommandError

DRIVER = Path(__file__).absolute().parents[1] / "libcruller.so"
ICD_NAME = "cruller.icd"
# Loaders add the drivers that these name, or hide and reorder platforms by them.
_LOADER_SETTINGS = ("OCL_ICD_FILENAMES", "OPENCL_VENDOR_PATH", "OCL_ICD_DEFAULT_PLATFORM")
_FROM_THE_TERMINAL = (signal.SIGINT, signal.SIGQUIT)
_PASSED_ON = (*_FROM_THE_TERMINAL, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2, signal.SIGALRM)


def add_program_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("program", nargs=argparse.REMAINDER, metavar="-- PROGRAM [ARGUMENT ...]")


def driver_path() -> Path:
    if not DRIVER.is_file():
        raise CommandError(f"the driver {DRIVER} is missing: install Cruller again")
    return DRIVER


@contextmanager
def only_cruller(settings: Mapping[str, str]) -> Iterator[dict[str, str]]:
    """An environment in which loaders list no other driver."""
    with tempfile.TemporaryDirectory(prefix="cruller-") as vendors:
        Path(vendors, ICD_NAME).write_bytes(bytes(driver_path()) + b"\n")
        environment = {name: value for name, value in os.environ.items() if name not in _LOADER_SETTINGS}
        yield {**environment, **settings, "OCL_ICD_VENDORS": f"{vendors}/"}


def run_program(arguments: argparse.Namespace, settings: Mapping[str, str] = {}, share_fate: bool = False) -> int:
    """Runs the program with Cruller as its only OpenCL, and gives its exit status as a shell would.

    With `share_fate`, a signal that ends the program ends this process too.
    """
    command = arguments.program[1:] if arguments.program[:1] == ["--"] else arguments.program
    if not command:
        raise CommandError("name the program to run, after '--'")
    with only_cruller(settings) as environment:
        status = _wait_for(command, environment)
    if status < 0 and share_fate:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # the program's core is the one to keep
        if -status != signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        signal.raise_signal(-status)
    return status if status >= 0 else 128 - status


def _wait_for(command: list[str], environment: dict[str, str]) -> int:
    process, early = None, []

    def pass_on(number: int, _: object) -> None:
        if process is None:
            early.append(number)
        elif number not in _FROM_THE_TERMINAL or not _is_in_the_foreground():
            process.send_signal(number)

    # What is ignored, as under nohup, stays so for the program.
    handlers = {each: signal.signal(each, pass_on) for each in _PASSED_ON if signal.getsignal(each) != signal.SIG_IGN}
    try:
        process = subprocess.Popen(command, env=environment, close_fds=False)
        for number in early:
            process.send_signal(number)
        return process.wait()
    except OSError as error:
        status = 127 if isinstance(error, FileNotFoundError) else 126
        raise CommandError(f"cannot run '{command[0]}': {error.strerror}", status) from None
    finally:
        for each, handler in handlers.items():
            signal.signal(each, handler)


def _is_in_the_foreground() -> bool:
    """Then the terminal's signals reach the program by themselves."""
    with suppress(OSError), open("/dev/tty", "rb") as terminal:
        return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    return False
