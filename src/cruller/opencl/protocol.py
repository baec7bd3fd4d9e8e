"""What the driver and the compiler say to each other. The driver's `protocol.h` is generated from this file.

A *list* is fields, one after another. A *field* is a 64-bit size, that many bytes, and 1 to 8 NULs up to a multiple
of 8. Numbers are little-endian. A *digest* is BLAKE2b with DIGEST_BYTES of output.

For each request the driver sends one byte down the compiler's standard input, a socket: its `Manner`. It carries two
descriptors, a new socket and the current folder. One field passes each way on that socket. A request that gets no reply
lies in a file instead.

    request   list: cache folder or nothing, key, attachment, and for each wish its worth, Variant and argument block
    key       list: the compiler's stamp, target, list of the values of SETTINGS, Task, the task's inputs
    reply     list: 1 if the entry is now in the cache or else 0, entry
    entry     code, NULs up to a multiple of 8, list, EntryTrailer
      list:   the key's digest, Status, log, dependencies, the task's results
    dependencies   list: path, then its content's digest or nothing if it is no file; and so on

An entry is cached under the first half of the key's digest, in hexadecimal, and ENTRY_SUFFIX. Its code comes first so
that the file can be loaded as a library.
"""

from ctypes import Structure, c_uint8, c_uint32, c_uint64
from enum import IntEnum

DIGEST_BYTES = 32
ENTRY_SUFFIX = ".entry"
LOCK_FILE = "cruller.lock"
MAX_MESSAGE_BYTES = 1 << 30
# The variables of the host's environment that may change what the compiler makes.
SETTINGS = (
    "CRULLER_VECTOR_WIDTH CRULLER_SCHEDULE CRULLER_STRICT CRULLER_PASSES CRULLER_BUILD_SECONDS "
    "CRULLER_BUILD_MEGABYTES CRULLER_FEW_COPIES CRULLER_LARGE_LAUNCHES"
)

TIER_SETTING = "CRULLER_TIER"  # which variants the driver uses, for tests and for `cruller cache fill`
REMEMBERED_VARIANTS = 24  # of one kernel
# A hot variant's Nth rival is made after the host's end if the variant has run for N times the time of making it,
# divided by this.
RIVAL_WISH_FACTOR = 4

BINARY_MAGIC = b"\x89Cruller"
BINARY_VERSION = 2
BINARY_SUFFIX = ".program"  # of those that the driver leaves for a report


class Manner(IntEnum):
    AWAITED = 0
    BACKGROUND = 1  # it may take longer, and is finished even if the host ends
    WISHES = 2  # no reply: the variants to make for a kernel once the host has ended. Its key is of Task.VARIANTS
    GREETING = 3  # no reply. Its key is of Task.HOST


class Task(IntEnum):
    """Each with its inputs. Those before CODE give a program: ProgramRecord, binary, the binary to make code from where
    that is another, and for each kernel KernelRecord, name and attributes, then for each of its slots
    ParameterRecord, name and type."""

    BUILD = 0  # options, source
    COMPILE = 1  # options, source, and the name and text of each embedded header
    LINK = 2  # options, binaries
    BUILD_BINARY = 3  # options, binary
    BUILD_IL = 4  # options, IL, SpecializationConstant records
    COMPILE_IL = 5  # the same
    # The binary's digest, kernel, Variant, argument block; the binary is attached. Gives CodeInfo and a text, which is
    # empty unless the code is to have trials: its own schedule, and on further lines those of its rivals.
    CODE = 6
    # These are only looked up.
    VARIANTS = 7  # the binary's digest, kernel. Gives the Variant and argument block of each later one that was made.
    HOST = 8  # the path of the host's executable. Gives nothing: it has used this cache before.
    TRIALS = 9  # as for CODE. Gives a record that the driver itself has written.


class Status(IntEnum):
    OK = 0
    FAILED = 1
    INVALID_OPTIONS = 2
    INVALID_INPUT = 3


class BinaryHeader(Structure):
    """Heads a program binary. `digest` covers all that follows it."""

    _fields_ = (
        ("magic", c_uint8 * 8),
        ("digest", c_uint8 * DIGEST_BYTES),
        ("version", c_uint32),
        ("type", c_uint32),  # a CL_PROGRAM_BINARY_TYPE_ value
    )


class EntryTrailer(Structure):
    """`digest` covers all that comes before it."""

    _fields_ = (("code_bytes", c_uint64), ("digest", c_uint8 * DIGEST_BYTES))


class ProgramRecord(Structure):
    _fields_ = (
        ("variable_bytes", c_uint64),
        ("kernel_count", c_uint32),
        ("slot_count", c_uint32),  # of all kernels together
        ("block_count", c_uint32),  # further kernels, which only other kernels launch
        ("has_argument_info", c_uint8),
        ("is_debug", c_uint8),
    )


class KernelRecord(Structure):
    _fields_ = (
        ("parameter_count", c_uint32),
        ("argument_bytes", c_uint32),
        ("required_size", c_uint64 * 3),
        ("local_bytes", c_uint64),
        ("private_bytes", c_uint64),
        ("uniform_groups", c_uint32),
        ("sub_group_count", c_uint32),
        ("sub_group_size", c_uint32),
        ("enqueues", c_uint32),
        ("has_loops", c_uint32),
        ("slot_count", c_uint32),  # its parameters, and then the members of those that are structs
    )


class ParameterRecord(Structure):
    _fields_ = (
        ("kind", c_uint32),
        ("offset", c_uint32),
        ("size", c_uint32),
        ("access", c_uint32),
        ("qualifiers", c_uint32),
    )


class SpecializationConstant(Structure):
    _fields_ = (("id", c_uint32), ("size", c_uint32), ("value", c_uint8 * 8))
