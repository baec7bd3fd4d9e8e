"""For the commands that start a user's program: `cruller COMMAND -- PROGRAM ...`."""

import argparse
import os
import signal
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path

from cruller.cli.errors import CommandError

DRIVER = Path(__file__).absolute().parents[1] / "libcruller.so"
ICD_NAME = "cruller.icd"
# Loaders add the drivers that these name, or hide and reorder platforms by them.
_LOADER_SETTINGS = ("OCL_ICD_FILENAMES", "OPENCL_VENDOR_PATH", "OCL_ICD_DEFAULT_PLATFORM")


def add_program_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("program", nargs=argparse.REMAINDER, metavar="-- PROGRAM [ARGUMENT ...]")


def driver_path() -> Path:
    if not DRIVER.is_file():
        raise CommandError(f"the driver {DRIVER} is missing: install Cruller again")
    return DRIVER


def run_program(arguments: argparse.Namespace, settings: Mapping[str, str] = {}) -> int:
    """Runs the program with Cruller as its only OpenCL, and gives its exit status as a shell would."""
    command = arguments.program[1:] if arguments.program[:1] == ["--"] else arguments.program
    if not command:
        raise CommandError("name the program to run, after '--'")
    with tempfile.TemporaryDirectory(prefix="cruller-") as vendors:
        Path(vendors, ICD_NAME).write_bytes(bytes(driver_path()) + b"\n")
        environment = {name: value for name, value in os.environ.items() if name not in _LOADER_SETTINGS}
        return _wait_for(command, {**environment, **settings, "OCL_ICD_VENDORS": f"{vendors}/"})


def _wait_for(command: list[str], environment: dict[str, str]) -> int:
    try:
        process = subprocess.Popen(command, env=environment, close_fds=False)
    except OSError as error:
        raise CommandError(f"cannot run '{command[0]}': {error.strerror}") from None
    # The terminal sends its signals to the program too; the others are passed on.
    handlers = {each: signal.signal(each, signal.SIG_IGN) for each in (signal.SIGINT, signal.SIGQUIT)}
    for each in (signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2):
        handlers[each] = signal.signal(each, lambda number, _: process.send_signal(number))
    try:
        status = process.wait()
    finally:
        for each, handler in handlers.items():
            signal.signal(each, handler)
    return status if status >= 0 else 128 - status
