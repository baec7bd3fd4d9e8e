"""What the driver records for `cruller profile`. The driver's `timeline.h` is generated from this file.

Each process writes files of its own into the folder that `TIMELINE_SETTING` names, and calls them `PID.ANYTHING`.
A file is a row of records that ends with the file, or with a size of 0.
"""

from ctypes import Structure, c_char, c_uint32, c_uint64
from enum import IntEnum, IntFlag

TIMELINE_SETTING = "CRULLER_TIMELINE"
# For `clGetExtensionFunctionAddress`. See the driver's `core/observers.h`.
REREAD_FUNCTION, BATCH_FUNCTION = "clRereadSettingsCRULLER", "clCloseBatchCRULLER"
PROGRESS_SETTING = "CRULLER_PROGRESS"  # any value has long builds shown on the terminal
# Names a file of RUNNING_SLOTS slots, in which each launch on the CPU keeps its kernel's name while it runs.
RUNNING_SETTING = "CRULLER_RUNNING"
RUNNING_SLOTS = 64
TIMELINE_FILE_BYTES = 1 << 20
MAX_SPAN_NAME = 4607  # the longest name of a SPIR-V kernel, and a schedule
FIRST_CHOICE_TIME = 1000  # the unit of the times of a trial's entrants


class SpanKind(IntEnum):
    KERNEL = 0
    HOT_KERNEL = 1  # it started in a variant that was made for it
    TRANSFER = 2  # without a name where it is a command
    BUILD = 3  # from source, IL or binaries to a program
    CODE = 4  # making or loading a kernel's first code
    HOT_CODE = 5
    LOST = 6  # there was no room for this process's later records
    WAIT = 7  # a launch could have run, but for its code
    # A schedule in a hot variant's trials, which share a `track`. Its name is the schedule, a newline and the kernel.
    # Its `extent` is its relative time, the pairs of samples that this comes from, and its EntrantFlag values.
    ENTRANT = 8


class EntrantFlag(IntFlag):
    FIRST_CHOICE = 1
    EARLIER_CODE = 2
    CHAMPION = 4


class RunningSlot(Structure):
    """`process` is 0 while it is free. The name stays until another launch takes the slot."""

    _fields_ = (("process", c_uint32), ("name", c_char * 508))


class SpanRecord(Structure):
    """A name follows, padded with NULs to `size`. Times are nanoseconds of CLOCK_MONOTONIC."""

    _fields_ = (
        ("size", c_uint32),
        ("kind", c_uint32),
        ("command_type", c_uint32),
        ("work_dim", c_uint32),
        ("track", c_uint64),  # the queue's address for a command, and else the thread's id
        ("start", c_uint64),
        ("end", c_uint64),
        ("extent", c_uint64 * 3),  # a launch's global size, or what multiplies to a transfer's bytes
        ("waited", c_uint64),  # the part of a launch's time in which it stood still for better code
        ("slow_time", c_uint64),  # the part of a launch that changed its code, before it was hot
        ("slow_items", c_uint64),
        ("program", c_uint64),  # of a launch on the CPU. Its binary lies in the folder, with this name in hexadecimal
    )
