"""For the commands that start a user's program: `cruller COMMAND -- PROGRAM ...`."""

import argparse
import os
import resource
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from cruller.cli.crashes import SIGNALLED, explain_end, running_kernels
from cruller.cli.errors import CommandError
from cruller.interface.driver import DRIVER
from cruller.interface.observing import PYOPENCL_CHOICES, pyopencl_choice
from cruller.opencl.abi import AS_GPU_SETTING, VULKAN_SETTING
from cruller.opencl.checking import CHECK_SETTING
from cruller.opencl.debugging import DEBUG_SETTING
from cruller.opencl.timeline import PROGRESS_SETTING, RUNNING_SETTING

ICD_NAME = "cruller.icd"
# Loaders add the drivers that these name, or hide and reorder platforms by them.
_LOADER_SETTINGS = ("OCL_ICD_FILENAMES", "OPENCL_VENDOR_PATH", "OCL_ICD_DEFAULT_PLATFORM")
_FROM_THE_TERMINAL = (signal.SIGINT, signal.SIGQUIT)
_PASSED_ON = (*_FROM_THE_TERMINAL, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2, signal.SIGALRM)


def add_program_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--as-gpu", action="store_true", help="have the CPU device say that it is a GPU")
    parser.add_argument("--vulkan", action="store_true", help="also list the GPUs that Vulkan reaches")
    parser.add_argument("program", nargs=argparse.REMAINDER, metavar="-- PROGRAM [ARGUMENT ...]")


def driver_path() -> Path:
    if not DRIVER.is_file():
        raise CommandError(f"the driver {DRIVER} is missing: install Cruller again")
    return DRIVER


@contextmanager
def only_cruller(settings: Mapping[str, str]) -> Iterator[dict[str, str]]:
    """An environment in which loaders list no other driver, and PyOpenCL chooses none from its own folder."""
    with tempfile.TemporaryDirectory(prefix="cruller-") as vendors:
        Path(vendors, ICD_NAME).write_bytes(bytes(driver_path()) + b"\n")
        replaced = (*_LOADER_SETTINGS, *PYOPENCL_CHOICES)
        environment = {name: value for name, value in os.environ.items() if name not in replaced}
        needs_cpu = CHECK_SETTING in settings or DEBUG_SETTING in settings
        environment |= pyopencl_choice(needs_cpu)
        if needs_cpu:
            environment["OCL_ICD_PLATFORM_SORT"] = "none"  # or another driver's GPU would be platform 0
        yield {**environment, **settings, "OCL_ICD_VENDORS": f"{vendors}/"}


class Program(NamedTuple):
    process: subprocess.Popen[bytes]
    signals: list[int]  # that this process has received meanwhile, and the program too


def command_of(arguments: argparse.Namespace) -> list[str]:
    command: list[str] = arguments.program[1:] if arguments.program[:1] == ["--"] else arguments.program
    if not command:
        raise CommandError("name the program to run, after '--'")
    return command


def device_settings(arguments: argparse.Namespace) -> dict[str, str]:
    settings = {AS_GPU_SETTING: "1"} if arguments.as_gpu else {}
    return settings | ({VULKAN_SETTING: vulkan_choice()} if arguments.vulkan else {})


def vulkan_choice() -> str:
    """The value that lists Vulkan's GPUs, and any more that the user has asked for."""
    return "all" if os.environ.get(VULKAN_SETTING) == "all" else "1"


def shell_status(returncode: int) -> int:
    return returncode if returncode >= 0 else SIGNALLED - returncode


def run_program(
    arguments: argparse.Namespace,
    settings: Mapping[str, str] = {},
    share_fate: bool = False,
    before_fate: Callable[[], object] = lambda: None,
) -> int:
    """Runs the program with Cruller as its only OpenCL, and gives its exit status as a shell would.

    With `share_fate`, a signal that ends the program ends this process too, after a call of `before_fate`.
    """
    with running_kernels() as slots:
        settings = {**settings, **device_settings(arguments), RUNNING_SETTING: str(slots)}
        with started(command_of(arguments), settings) as program:
            status = program.process.wait()
        explain_end(status, slots)
    if status < 0 and share_fate:
        before_fate()
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # the program's core is the one to keep
        if -status != signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        signal.raise_signal(-status)
    return shell_status(status)


@contextmanager
def started(command: list[str], settings: Mapping[str, str]) -> Iterator[Program]:
    """Starts the program with Cruller as its only OpenCL, and passes signals on while the caller waits for it."""
    process, signals = None, []
    if sys.stderr and sys.stderr.isatty():
        settings = {**settings, PROGRESS_SETTING: "1"}

    def pass_on(number: int, _: object) -> None:
        signals.append(number)
        if process and (number not in _FROM_THE_TERMINAL or not _is_in_the_foreground()):
            process.send_signal(number)

    with ExitStack() as stack:
        environment = stack.enter_context(only_cruller(settings))
        for each in _PASSED_ON:
            if signal.getsignal(each) != signal.SIG_IGN:  # what is ignored, as under nohup, stays so for the program
                stack.callback(signal.signal, each, signal.signal(each, pass_on))
        try:
            process = subprocess.Popen(command, env=environment, close_fds=False)
        except OSError as error:
            status = 127 if isinstance(error, FileNotFoundError) else 126
            raise CommandError(f"cannot run '{command[0]}': {error.strerror}", status) from None
        for number in signals[:]:
            process.send_signal(number)
        yield Program(process, signals)


def _is_in_the_foreground() -> bool:
    """Then the terminal's signals reach the program by themselves."""
    with suppress(OSError), open("/dev/tty", "rb") as terminal:
        return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    return False
