"""What kernels and the driver share for pipes and for device-side enqueue. `device_side.h` is generated from it."""

from ctypes import Structure, c_uint32, c_uint64, c_void_p
from enum import IntEnum


class PipeHead(Structure):
    """Starts a pipe's memory. A 32-bit PacketState for each packet follows it, and the packets start at `packets`.

    A reservation takes the next packets of the ring by adding to its side's count, if all of them are ready for it.
    So a pipe's functions fail, and never wait.
    """

    _fields_ = (
        ("written", c_uint64),  # packets that writers have ever reserved
        ("apart", c_uint64 * 7),  # so that the two sides do not share a cache line
        ("read", c_uint64),
        ("packets", c_uint64),  # an offset
        ("capacity", c_uint32),
        ("packet_bytes", c_uint32),
    )


class PacketState(IntEnum):
    """A commit changes it."""

    EMPTY = 0
    FULL = 1


class DriverCall(IntEnum):
    """What a kernel asks of `Launch.ask_driver`, with the two operands and the answer of each."""

    DEFAULT_QUEUE = 0  # gives the queue, or 0
    ENQUEUE = 1  # the address of a ChildRequest; gives its event if that is wanted, else 0, or an EnqueueStatus
    CREATE_EVENT = 2  # gives the event, or 0
    SET_STATUS = 3  # event, status
    RETAIN_EVENT = 4  # event
    RELEASE_EVENT = 5  # event
    IS_EVENT = 6  # anything; gives 0 or 1
    CAPTURE_TIMES = 7  # event, the address of two 64-bit numbers
    GROUP_LIMIT = 8  # a block's number; gives the most items in a group of it


class EnqueueStatus(IntEnum):
    """By their names in OpenCL C, without CLK_."""

    SUCCESS = 0
    OUT_OF_RESOURCES = -5
    INVALID_ARG_SIZE = -51
    INVALID_EVENT_WAIT_LIST = -57
    EVENT_ALLOCATION_FAILURE = -100
    ENQUEUE_FAILURE = -101
    INVALID_QUEUE = -102
    INVALID_NDRANGE = -160
    DEVICE_QUEUE_FULL = -161


class NdRange(Structure):
    """OpenCL C's `ndrange_t`. A local size of zeros leaves the choice to the driver."""

    _fields_ = (
        ("dimensions", c_uint32),
        ("offset", c_uint64 * 3),
        ("global_size", c_uint64 * 3),
        ("local_size", c_uint64 * 3),
    )


class ChildRequest(Structure):
    _fields_ = (
        ("range", NdRange),
        ("queue", c_void_p),
        ("block", c_uint64),  # its number among the program's blocks, from 1; or 0 for a marker
        ("literal", c_void_p),  # what the block has captured
        ("local_sizes", c_void_p),  # 64 bits for each of the block's parameters
        ("waits", c_void_p),
        ("wait_count", c_uint32),
        ("wants_event", c_uint32),
    )
