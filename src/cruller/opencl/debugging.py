"""What debuggable code, the driver, `cruller debug` and its commands in gdb share. The driver's `debugging.h` is
generated from this file.

The library of debuggable code exports ENTRY_SYMBOL too. It runs one work-item, on a stack of that item's own:

    void cruller_entry(const Launch *launch, void *arena, Stage *stage);
"""

from ctypes import Structure, c_uint32, c_uint64, c_void_p
from enum import IntEnum

DEBUG_SETTING = "CRULLER_DEBUG"  # the folder of a session
ANY_TRACER_SETTING = "CRULLER_DEBUG_WAITS"  # any value lets a gdb attach that `cruller debug` has not started
DEBUG_SOCKET = "socket"  # in that folder


class Cue(IntEnum):
    """Why an item calls the driver, with what it passes and gets."""

    LINE = 0  # a number that grows through its function; gives whether to call again, once the debugger has stopped
    BARRIER = 1
    MEETING = 2  # of its sub-group, or of the items that run in step
    BALLOT = 3  # its vote; gives all votes
    SHUFFLE = 4  # its value, a lane; gives that lane's value
    END = 5  # does not return


class ItemState(IntEnum):
    READY = 0
    AT_BARRIER = 1
    AT_MEETING = 2
    ENDED = 3


class Stage(Structure):
    """The one group that runs in debuggable code. Items are numbered within it, with dimension 0 fastest."""

    _fields_ = (
        ("global_id", c_uint64 * 3),  # of the item that is running
        ("local_id", c_uint64 * 3),
        ("group_id", c_uint64 * 3),
        ("local_size", c_uint64 * 3),
        ("cue", c_void_p),  # uint64_t (Cue, two operands, the address in the kernel that it comes back to)
        ("stacks", c_uint64),  # where those of all items lie
        ("stack_bytes", c_uint64),  # of all together, or 0 while no group runs
        ("states", c_uint64),  # the address of a byte for each item
        ("running", c_uint64),
        ("chosen", c_uint64),  # it runs whenever it can
        ("announces", c_uint64),  # the chosen item is to stop at its next line
        ("stop_at", c_uint64),  # where the hook's caller is about to go in the kernel, or 0 to stop in the hook
        ("is_attached", c_uint64),
        ("is_muted", c_uint64),  # gdb has disabled breakpoints, until the chosen item runs again or the group ends
        ("unmutes", c_uint64),  # the hook is called to say that this time has come, and not for a stop
    )


class Question(IntEnum):
    KERNEL = 0  # whether it is of interest
    LAUNCH = 1  # whether an item of it is to run in debuggable code
    FINDING = 2  # whether the launch's new findings call for a stop, and in which item
    HOST_FINDING = 3  # likewise for one of no launch
    FAILURE = 4  # no question: the text says why an item cannot be shown
    SITE = 5  # whether a fault in a repeated launch is the finding's. The text is its one or two sites, a line each


class DebugRequest(Structure):
    """A kernel's name or a text follows, up to the connection's end."""

    _fields_ = (
        ("question", c_uint32),
        ("process", c_uint32),
        ("stage", c_uint64),
        ("hook", c_uint64),  # a function on which gdb keeps a breakpoint
        ("finding", c_uint64),  # for SITE, as the reply to FINDING numbered it
        ("global_offset", c_uint64 * 3),
        ("global_size", c_uint64 * 3),
    )


class DebugReply(Structure):
    _fields_ = (
        ("is_wanted", c_uint32),  # if so, for all but KERNEL, gdb is attached or about to be
        ("stops", c_uint32),  # at the item's first line
        ("finding", c_uint64),
        ("item", c_uint64 * 3),
        ("other_item", c_uint64 * 3),  # of a race, or the same
    )
