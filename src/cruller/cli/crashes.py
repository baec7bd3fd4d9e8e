"""Says which kernel was running when a signal ended a program."""

import ctypes
import os
import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cruller.opencl.cxx_names import readable_name
from cruller.opencl.timeline import RUNNING_SLOTS, RunningSlot

SIGNALLED = 128  # a shell's status for a program that a signal ended is this plus the signal
_Slots = RunningSlot * RUNNING_SLOTS
_FAULTS = (signal.SIGSEGV, signal.SIGBUS, signal.SIGILL, signal.SIGFPE, signal.SIGABRT, signal.SIGTRAP)


@contextmanager
def running_kernels() -> Iterator[Path]:
    """The file for RUNNING_SETTING."""
    with tempfile.NamedTemporaryFile(prefix="cruller-", buffering=0) as file:
        file.write(bytes(ctypes.sizeof(_Slots)))
        yield Path(file.name)


def explain_end(returncode: int, slots: Path) -> None:
    """Says nothing without a sign of a signal, or where no kernel can be to blame."""
    if (number := -returncode if returncode < 0 else returncode - SIGNALLED) not in list(signal.Signals):
        return
    used = [each for each in _Slots.from_buffer_copy(slots.read_bytes()) if each.name]
    names = ", ".join(dict.fromkeys(repr(readable_name(os.fsdecode(each.name))) for each in used if each.process))
    if not names and not (used and number in _FAULTS):
        return
    when = f"while kernel {names} was running" if names else "after its kernels, which may have damaged its memory"
    name = signal.Signals(number).name
    how = f"was ended by {name}" if returncode < 0 else f"exited with status {returncode} (a shell's for {name})"
    print(f"cruller: the program {how} {when}", file=sys.stderr)
    if number in _FAULTS:
        print("cruller: `cruller check -- PROGRAM` finds the line at which a kernel goes wrong", file=sys.stderr)
