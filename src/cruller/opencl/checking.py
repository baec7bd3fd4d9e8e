"""What checked kernels, the driver and `cruller check` share. The driver's `checking.h` is generated from this file.

A checked kernel finds a `CheckState` in `Launch.checker`. While `describing` is set, it only passes its description
to `slow_path`. A description is a `CheckDescription`, its `SegmentDescription`s, its `SiteDescription`s,
and the JSON texts that these two name by their offset from its start.
"""

from ctypes import Structure, c_uint8, c_uint32, c_uint64, c_void_p
from enum import IntEnum, IntFlag

CHECK_SETTING = "CRULLER_CHECK"  # `Check` flags, as a number
JOURNAL_SETTING = "CRULLER_CHECK_JOURNAL"  # the folder in which each process keeps its journal

# A stamp says who made an access. From the top: launch, group, phase, item, barriers, releases, sub-group phase,
# site. Only a kernel with locks or flags counts an item's barriers and releases, and each count stops at its highest.
LAUNCH_SHIFT = 56
SUB_GROUP_PHASE_BITS = 10
COUNT_BITS = 5
# An arrival says where an item meets its group. From the top: how many meetings went before, arguments, site.
MEETING_SHIFT = 44
ARGUMENTS_SHIFT = 20
# A traced pointer has its segment above this many bits of signed offset.
TRACED_OFFSET_BITS = 44

NULL_SEGMENT = 0
WILD_SEGMENT = 1  # of a pointer into nothing. SVM that no argument names takes its `planes`.
# An origin says where an unset value came from, as a traced pointer does. This offset stands for any.
ANY_OFFSET = 0xFFFFFFFFFFF


class Check(IntFlag):
    BOUNDS = 1
    RACE = 2
    BARRIER = 4
    UNINITIALIZED = 8
    ARITHMETIC = 16
    NUMERIC = 32
    SAME_VALUE = 64  # writes of one same value race too
    # The driver adds these for a launch that needs them.
    MARK_WRITES = 128
    MARK_READS = 256
    APART = 512  # no two of its buffers overlap, which spares even its first code most checks for races
    DEBUG = 16384
    # These change no kernel.
    API = 1024
    UNORDERED = 2048
    MAPPED = 4096
    PORTABILITY = 8192


class Mark(IntEnum):
    """A launch leaves its tag on each byte of a buffer that it accesses, in a map for each kind of access."""

    READ = 0
    WRITE = 1
    UPDATE = 2  # an atomic operation that writes


MARK_COUNT = len(Mark)


class Extent(Structure):
    """What a launch may promise of a pointer argument that points to its memory's start."""

    _fields_ = (
        ("size", c_uint32),
        ("skew", c_uint8),  # as in a Segment
        ("is_readable", c_uint8),
        ("is_writable", c_uint8),
        ("unused", c_uint8),
    )


class Plane(IntEnum):
    """An array with a stamp for each granule of a segment. Each kind of access that items may share has two."""

    WRITE = 0
    READ = 1
    OTHER_READ = 2
    UPDATE = 3  # an atomic operation that writes
    OTHER_UPDATE = 4
    ATOMIC_READ = 5
    OTHER_ATOMIC_READ = 6


PLANE_COUNT = len(Plane)


class SegmentKind(IntEnum):
    NOWHERE = 0
    BUFFER = 1  # a `global` or `constant` argument, or an SVM allocation
    LOCAL_ARGUMENT = 2
    LOCAL_VARIABLE = 3
    PROGRAM_VARIABLE = 4
    CONSTANT_VARIABLE = 5
    PRIVATE = 6  # also one that has become a value, and may be the origin of an unset one


class Segment(Structure):
    """Memory that a pointer may range over: a buffer, a sub-buffer, an SVM allocation or a variable."""

    _fields_ = (
        ("readable", c_uint64),  # its size, or 0
        ("writable", c_uint64),
        ("start", c_uint64),  # where in it the argument points
        ("skew", c_uint64),  # the remainder of its address by ARENA_ALIGNMENT, where the host chose that
        # A bit for each of its bits, set where that is unset. Private memory has them this many bytes further on.
        ("unset", c_void_p),
        ("inversion", c_uint64),  # all ones if `unset` holds the opposite, so that fresh pages need no filling
        ("holds_unset", c_uint64),  # or else all of it was set at the launch's start
        ("origin", c_uint64),  # of the latest unset value that this thread has stored in it, or 0
        ("planes", c_void_p * PLANE_COUNT),  # null where nothing can race
        ("marks", c_void_p * MARK_COUNT),
        ("tags", c_uint64 * MARK_COUNT),  # in each of their bytes
    )


class CheckState(Structure):
    """One thread's. The launch's segments follow it."""

    _fields_ = (
        ("slow_path", c_void_p),  # uint64_t (CheckState *, site, the item's global linear id, three details)
        ("describing", c_uint64),
        ("described", c_uint64),  # the address of the description that was passed last
        ("zero", c_uint64),  # hides from LLVM that two addresses are the same
        ("stamp", c_uint64),  # with launch and group alone
        ("phase_unit", c_uint64),
        ("group_unit", c_uint64),
        ("arrival", c_uint64),  # the first at the group's latest meeting
    )


class SiteKind(IntEnum):
    """Why a kernel calls the slow path, and the details that it passes."""

    DESCRIBE = 0  # the description's address; also the number of this site
    PLACE_VARIABLE = 1  # segment, address; also the number of this site
    ACCESS = 2  # segment, offset, size
    IMAGE = 3  # for each axis, the image's extent above the coordinate, in 32 bits each
    RACE = 4  # segment and offset as in a traced pointer, the other's stamp, its own
    ARRIVAL = 5  # the first arrival, its own
    UNSET_STORE = 6  # segment and offset as in a traced pointer, size, origin
    PLAIN = 7  # a finding that needs no details
    KEEP_POINTER = 8  # slot, address, the traced pointer
    TRACE_POINTER = 9  # slot, address, address space; gives the traced pointer
    UNSET_USE = 10  # origin
    RELEASE = 11  # the address of a lock or a flag, the item's stamp
    ACQUIRE = 12  # the same


class KernelTrait(IntFlag):
    GROUPED = 1  # it needs `stamp`, `arrival` and local memory set up for each group
    TRACES = 2  # it takes pointers from memory or from integers
    FOLLOWS_UNSET = 4
    SYNCHRONIZES = 8  # its groups may wait for each other
    SIGNALS = 16  # it has a fence, or an atomic operation that orders others


class CheckDescription(Structure):
    _fields_ = (
        ("traits", c_uint32),
        ("segment_count", c_uint32),
        ("site_count", c_uint32),
        ("site_bits", c_uint32),
        ("releases_shift", c_uint32),
        ("barriers_shift", c_uint32),
        ("item_shift", c_uint32),
        ("global_granule", c_uint32),  # the bytes that share a stamp
        ("local_granule", c_uint32),
        ("unused", c_uint32),
    )


class SegmentDescription(Structure):
    _fields_ = (
        ("kind", c_uint32),
        ("argument", c_uint32),
        ("planes", c_uint32),  # a bit for each Plane that the kernel stamps
        ("text", c_uint32),
        ("size", c_uint64),  # of a variable
        ("shadow_distance", c_uint64),  # of private memory
        ("element_size", c_uint32),  # of a buffer, or 0
        ("marks", c_uint32),  # a bit for each Mark that it leaves
        ("is_read", c_uint32),
        ("is_written", c_uint32),
    )


class SiteDescription(Structure):
    _fields_ = (("kind", c_uint32), ("text", c_uint32))


class EntryKind(IntEnum):
    """With the texts of each. A *cause* is three: a segment, where its buffer was created, and its program."""

    KERNEL = 1  # site, other site, segment, host's place, where the buffer was created, program, cause
    UNSET_RESULT = 2  # the same, and where the host read it
    API_ERROR = 3  # function, host's place, error, reason
    USE_AFTER_RELEASE = 4  # function, host's place, kind of object, where created, where released
    ALIVE = 5  # kind of object, where created; `count` falls again at each release
    FAILURE = 6  # why the checker could not go on, host's place
    LAUNCHES = 7  # kernel, host's place; `count` of them have started, and `launches` have ended
    # For each of two commands its name, its argument and the host's place; then where the memory was created.
    # Its details are the first byte that both touch, and each one's Mark.
    UNORDERED = 8
    MAPPED = 9  # the same, where the second is a mapping
    RESTRICT = 10  # the same, for two arguments of one launch
    HOST_CHANGE = 11  # the command that owned the memory, its place, the place at which the change was seen
    # Kernel, argument, host's place, where the buffer was created, where the host read it. Its details are the
    # elements that were written, all elements, and the launch's items.
    NEVER_WRITTEN = 12
    LIMIT = 13  # kernel, host's place, the name of the device's property, argument. Its details are use and limit
    ARGUMENT = 14  # kernel, host's place, argument, its type. Its first detail is the integer that it seems to hold


class Entry(Structure):
    """A journal is a run of these, each followed by its texts, which end in NUL. The first size of 0 ends it."""

    _fields_ = (
        ("size", c_uint32),  # with the texts, a multiple of 8
        ("kind", c_uint32),  # 0 for mere filling
        ("count", c_uint64),
        ("launches", c_uint64),
        ("item", c_uint64 * 3),
        ("other_item", c_uint64 * 3),  # all ones for an asynchronous copy
        ("details", c_uint64 * 3),
        ("bytes", c_uint64),  # of the segment or the object
        ("flags", c_uint64),  # the buffer's CL_MEM_ flags, and ENTRY_NULL
        ("cause", c_uint64),  # the number of the buffer in which an unset value began, or 0
    )


ENTRY_NULL = 0x40000000
