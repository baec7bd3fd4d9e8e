"""Kernel arguments that a plain NumPy array or scalar cannot express."""

import ctypes
import mmap
from dataclasses import dataclass

import numpy as np

# An idle lane's stray access may be many strides away, so a guard is far wider than one page.
GUARD_BYTES = 1 << 20
PROT_NONE = 0


@dataclass
class Local:
    """A `local` pointer."""

    nbytes: int


@dataclass
class Guarded:
    """A buffer that touches unreadable pages at its `edge`, "start" or "end"."""

    array: np.ndarray
    edge: str = "end"

    def place(self):
        """A copy of the array, as bytes, beside the guard."""
        size = self.array.nbytes
        room = -(-size // mmap.PAGESIZE) * mmap.PAGESIZE
        pages = np.frombuffer(mmap.mmap(-1, room + 2 * GUARD_BYTES), np.uint8)
        for offset in (0, GUARD_BYTES + room):
            address = ctypes.c_void_p(pages.ctypes.data + offset)
            assert ctypes.CDLL(None).mprotect(address, ctypes.c_size_t(GUARD_BYTES), PROT_NONE) == 0
        start = GUARD_BYTES + {"start": 0, "end": room - size}[self.edge]
        placed = pages[start : start + size]
        placed[:] = np.frombuffer(self.array.tobytes(), np.uint8)
        return placed


@dataclass
class Window:
    """A sub-buffer of `array`, from byte `offset` on. Windows on one array overlap as they say."""

    array: np.ndarray
    offset: int


def array_of(argument):
    """The array that a buffer argument reads and writes, or None."""
    if isinstance(argument, Guarded | Window):
        return argument.array
    return argument if isinstance(argument, np.ndarray) and argument.ndim else None
