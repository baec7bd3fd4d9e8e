"""Changes settings for the length of a block, in a process whose driver may be running already."""

import ctypes
import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from cruller.interface.driver import driver_function
from cruller.opencl.timeline import BATCH_FUNCTION, REREAD_FUNCTION

PYOPENCL_CHOICES = ("PYOPENCL_CTX", "PYOPENCL_TEST")  # the second overrides the first
PLATFORM_NAME = "Cruller"  # PyOpenCL matches part of a name, so this is the GPU's platform too
_POLL_SECONDS = 0.001
_open_blocks: list[Mapping[str, str]] = []


def pyopencl_choice(needs_cpu: bool) -> dict[str, str]:
    """A choice that names one of Cruller's platforms stays, unless the CPU is needed."""
    any_of_ours = dict.fromkeys(PYOPENCL_CHOICES, PLATFORM_NAME)
    choices = {name: os.environ.get(name, "") for name in PYOPENCL_CHOICES if not needs_cpu}
    return {name: value for name, value in choices.items() if _names_only_cruller(value)} or any_of_ours


def _names_only_cruller(choice: str) -> bool:
    return all(entry.lower().startswith(PLATFORM_NAME.lower()) for entry in choice.split(";"))


def _driver_function(name: str) -> Callable[..., int]:
    return driver_function(name, ctypes.c_size_t)


def _change(settings: Mapping[str, str | None]) -> None:
    for name, value in settings.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
    _driver_function(REREAD_FUNCTION)(bool(_open_blocks))


def _await_commands() -> None:
    busy = ctypes.c_uint.from_address(_driver_function(BATCH_FUNCTION)())
    while busy.value:
        time.sleep(_POLL_SECONDS)  # a wait in the driver would not hear Ctrl-C


@contextmanager
def observing(settings: Mapping[str, str], needs_cpu: bool = False) -> Iterator[None]:
    """Processes that start meanwhile get the settings too. Its end waits for its commands, unless it is interrupted."""
    wanted = {**dict.fromkeys(PYOPENCL_CHOICES), **pyopencl_choice(needs_cpu), **settings}
    before = {name: os.environ.get(name) for name in wanted}
    _await_commands()  # those of a block around this one
    _open_blocks.append(settings)
    try:
        _change(wanted)
        try:
            yield
        except Exception:
            _await_commands()
            raise
        _await_commands()
    except BaseException:
        _driver_function(BATCH_FUNCTION)()  # no later block is to wait for what is left
        raise
    finally:
        _open_blocks.pop()
        _change(before)
