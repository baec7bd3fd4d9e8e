"""What the driver and generated code share. The driver's `abi.h` is generated from this file.

A CPU library exports one function, `ENTRY_SYMBOL`:

    void cruller_entry(const Launch *launch, void *arena, uint64_t first_group, uint64_t end_group);

It runs the groups of that range, numbered with dimension 0 fastest. The arena belongs to the calling
thread and is aligned to `ARENA_ALIGNMENT`. It holds, in order: the kernel's own `local` variables, its
`local` arguments, and from `Launch.local_bytes` on the private memory that `CodeInfo` asks for.
"""

from ctypes import Structure, c_char, c_uint32, c_uint64, c_void_p
from enum import IntEnum, IntFlag

ENTRY_SYMBOL = "cruller_entry"
# A hidden kernel without arguments. One work-item of it fills a program's zeroed `global` variables.
INITIALIZER_KERNEL = "cruller.initialize"
AS_GPU_SETTING = "CRULLER_AS_GPU"  # 1 has the CPU device say that it is a GPU
VULKAN_SETTING = "CRULLER_VULKAN"  # 1 lists Vulkan's GPUs, and "all" its software devices too
ARENA_ALIGNMENT = 128
ARENA_PADDING = 1024  # bytes before and after the arena that a vector may reach with its idle lanes
CALLERS_STACK_BYTES = 384 << 10  # that an application's thread must have left, to run kernels
THREAD_STACK_BYTES = 8 << 20  # of the driver's own threads
MAX_GROUP_SIZE = 8192
MAX_GROUP_PRIVATE_BYTES = 1 << 30
VECTOR_WIDTHS = (1, 2, 4, 8, 16, 32, 64)
CPU_SUB_GROUP_SIZE = 16  # unless a kernel requires another of these:
CPU_SUB_GROUP_SIZES = (4, 8, 16, 32, 64)
WARP_SIZE = 32
PROMISED_SLOTS = 64  # a kernel's slots are its arguments, and then the pointers and integers in those that are structs
SCHEDULE_BYTES = 128  # for the text of a schedule that a Variant names, with its NUL
LOCK_STEP_ITEMS = 32  # that run in step where a kernel relies on it
ITERATIONS_A_TURN = 64  # of a loop that works and may wait, before the other items of its group get a turn
GPU_GROUP_SIZE = 1024
GPU_WIDEST_ACCESS = 16  # bytes
GPU_SIGNALLING_THREADS = 8192  # the most in a launch that tells the host of its end
GPU_GROUPLESS_THREADS = 256  # the most that the driver puts in one block of a GROUPLESS kernel, unless its code says
PUSHED_WORDS = 32  # every Vulkan device takes as many push constants,
VULKAN_GRID = 65535  # and as many groups along each dimension
# Ids and buffer sizes below this leave room for 32-bit arithmetic, idle lanes included.
NARROW_LIMIT = (1 << 31) - (1 << 24)


class DeviceKind(IntFlag):
    """All that decides what a device offers. Program binaries hold these numbers."""

    CPU = 0
    CUDA = 1
    VULKAN = 2
    NO_DOUBLE = 4  # this and the next go with VULKAN
    NO_LONG_ATOMICS = 8
    AS_GPU = 16  # the CPU, when it says that it is a GPU. Only what the host is told differs


class ArgumentKind(IntEnum):
    """What an argument's place in the argument block holds."""

    GLOBAL = 0  # a 64-bit address
    CONSTANT = 1  # a 64-bit address
    LOCAL = 2  # a 64-bit offset into the group's local memory, a multiple of ARENA_ALIGNMENT
    INTEGER = 3  # an integer scalar, which a variant may fix
    VALUE = 4  # any other scalar, vector or struct
    IMAGE = 5  # an Image
    SAMPLER = 6  # 32 bits: the CLK_ constants of OpenCL C, combined
    QUEUE = 7  # 64 bits: the handle of a queue on the device


class Image(Structure):
    """Unused dimensions are 1. An array's layers count as `depth`, and lie `slice_pitch` apart."""

    _fields_ = (
        ("channel_order", c_uint32),
        ("channel_type", c_uint32),
        ("data", c_void_p),
        ("row_pitch", c_uint64),
        ("slice_pitch", c_uint64),
        ("width", c_uint32),
        ("height", c_uint32),
        ("depth", c_uint32),
        ("pixel_bytes", c_uint32),
    )


class PrintBuffer(Structure):
    """Heads the records that `printf` appends; a writer claims its room by adding to `used`.

    A record is a 64-bit size (of the whole record), a format, and one value for each conversion.
    Strings, the format among them, end in NUL and are padded to 8 bytes; other values take 8 bytes.
    The format is plain C with `ll` integers, doubles, `%c`, `%p` and `%s`: vectors are spelled out.
    A writer whose record does not fit stores only a size of 0, where that fits, which ends the list.
    """

    _fields_ = (
        ("used", c_uint64),
        ("capacity", c_uint64),
        ("written", c_uint64),  # each writer adds the part of its room that lies within `capacity`, when it is done
        ("flush", c_void_p),  # on the CPU, void (PrintBuffer *): a kernel calls it before it traps
        ("has_trapped", c_uint64),  # set by `flush`; on a GPU, by a thread that ends instead of trapping
    )


class Launch(Structure):
    """Unused dimensions have size 1. The last group of a dimension may be smaller than `local_size`."""

    _fields_ = (
        ("global_offset", c_uint64 * 3),
        ("global_size", c_uint64 * 3),
        ("local_size", c_uint64 * 3),
        ("group_count", c_uint64 * 3),
        # The part of the range that those groups cover, without the offset. That is all of it, except that a CPU
        # may run a GROUPLESS kernel's range in several parts.
        ("first_item", c_uint64 * 3),
        ("end_item", c_uint64 * 3),
        ("work_dim", c_uint64),
        ("local_bytes", c_uint64),  # a multiple of ARENA_ALIGNMENT
        ("arguments", c_void_p),  # the argument block, with no promise of alignment
        ("variables", c_void_p),  # the program's `global` variables, aligned to ARENA_ALIGNMENT
        ("print_buffer", c_void_p),
        ("checker", c_void_p),
        # Under CodeFlag.MAY_WAIT on a CPU, `void pause(void)`: an item has polled global memory in vain.
        ("pause", c_void_p),
        # In its place for items in lock-step, after every ITERATIONS_A_TURN iterations of a loop that may wait:
        # `uint32_t persist(uint32_t iterations, uint32_t loop, uint32_t polls_global_memory)`. It gives 0 once the
        # loop has shown that it waits for other items of its group.
        ("persist", c_void_p),
        # On a CPU, `int64_t ask_driver(void *command, uint32_t call, uint64_t, uint64_t)`: see `device_side.py`.
        ("ask_driver", c_void_p),
        ("command", c_void_p),
    )


class GridPart(Structure):
    """A GPU runs a launch in parts where its grid is too large, or its last groups are smaller.

    The PTX entry is named ENTRY_SYMBOL. It takes the kernel's arguments, then the `Launch`, then this. A thread runs
    `CodeInfo.step` items. In a GROUPLESS kernel, threads past the launch's end in dimension 0 do nothing.
    """

    _fields_ = (
        ("first_group", c_uint64 * 3),
        ("first_thread", c_uint64 * 3),
        # Under CodeFlag.SIGNALS, unless `counter` is null: each thread adds 1 to that 32-bit word as it ends, and the
        # one that brings it to `goal` stores that in `signal`, which is the host's memory.
        ("counter", c_void_p),
        ("signal", c_void_p),
        ("goal", c_uint32),
        # Under CodeFlag.NUMBERS_GROUPS, unless it is null: each block takes its number from this 32-bit word, so that
        # those that run have the lowest. The last leaves it at 0.
        ("next_group", c_void_p),
    )


class ShaderHead(Structure):
    """Heads the code for Vulkan. Then come `word_count` offsets and `pointer_count` offsets, of 32 bits each, the
    constants, and SPIR-V.

    A launch's record is a `ShaderRecord` followed by the argument block, with the device's own addresses in both. The
    shader reads the 32 bits at each of the first offsets. Up to PUSHED_WORDS are push constants. If there are more, the
    last two of those are the address of the rest. The other offsets are in the constants: the 64 bits there hold such
    an offset too, and become an address.

    Specialisation constants 0 to 2 are the size of a group, and 3 is the number of 32-bit words of its memory. That
    starts with `scratch_bytes`. In a GROUPLESS kernel, threads past the launch's end do nothing.
    """

    _fields_ = (
        ("word_count", c_uint32),
        ("pointer_count", c_uint32),
        ("constant_bytes", c_uint32),  # a multiple of 4
        ("spirv_bytes", c_uint32),
        ("scratch_bytes", c_uint32),
        ("has_sub_groups", c_uint32),  # then all of a group's threads lie along dimension 0
        # Zeros where launches differ: the threads of a group, or those of a GROUPLESS kernel's launch.
        ("threads", c_uint64 * 3),
        ("local_bytes", c_uint64),  # the same as in each launch, if `threads` is known
    )


class ShaderRecord(Structure):
    _fields_ = (("launch", Launch), ("part", GridPart), ("block", c_uint64 * 3), ("constants", c_void_p))


class VariantFlag(IntFlag):
    WIDE = 1  # required where an id or memory may reach NARROW_LIMIT, as may that behind an unknown pointer
    HOT = 2  # worth a longer compilation
    DISJOINT = 4  # no buffer or image that the kernel writes overlaps another argument
    NO_OFFSET = 8  # the global offset is zero
    QUICK = 16  # a launch waits for it, so it may be code that is quick to make and slow to run
    WARM = 32  # worth optimised code, but only what is cheap to make
    INPUTS_SET = 64  # under the checker: the buffers that the kernel reads hold no unset byte at its start
    ALIGNED = 128  # on a GPU: each pointer argument is a multiple of GPU_WIDEST_ACCESS


class Variant(Structure):
    """What a launch promises about itself. All zeros is the general variant.

    An argument block travels with it. Bit N of `fixed_arguments` promises slot N's value in that
    block: an INTEGER, a SAMPLER, or an IMAGE's order, type and pixel size. Under the checker it may also be a pointer's
    `Extent`. The block's other bytes are zero.
    """

    _fields_ = (
        ("flags", c_uint64),
        ("checks", c_uint64),  # no promise: the `Check` flags that are compiled in
        ("fixed_arguments", c_uint64),
        ("local_size", c_uint64 * 3),  # zeros, or the size of every group
        ("global_size", c_uint64 * 3),  # zeros, or the launch's
        ("usual_size", c_uint64 * 3),  # no promise: zeros, or a global size to choose the schedule for
        ("schedule", c_char * SCHEDULE_BYTES),  # no promise: empty, or that of a rival in a hot variant's trials
    )


class CodeFlag(IntFlag):
    # The kernel cannot tell how its items are grouped, so the driver may choose any local size, of any
    # number of items. All variants of a kernel accept that if the general one has the flag.
    GROUPLESS = 1
    PRINTS = 2
    OVERLAPS = 4  # on a GPU: it may be started before the previous kernel has ended, and then waits for that itself
    SIGNALS = 8  # on a GPU: it can tell the host of its end, as GridPart says
    MAY_WAIT = 16  # an item may wait for another, for another group or for the host. All variants agree on it
    QUICK = 32  # it is quick code, which any other variant outruns
    OPEN_LOOPS = 64  # of quick code: an item may take any time, as it has loops whose counts are not known
    DEEP_STACK = 128  # it may need more stack than CALLERS_STACK_BYTES, so only the driver's own threads may run it
    HAS_RIVALS = 256  # the kernel's hot variants name other schedules, to be timed against them
    MERGES_GROUPS = 512  # this variant alone is as if GROUPLESS: it knows the launch's own local size
    # On a GPU: its groups may wait for each other. They are launched in one row, all of the full size, and take their
    # numbers as GridPart says.
    NUMBERS_GROUPS = 1024


class CodeInfo(Structure):
    """What the driver must know to launch one variant.

    Private memory takes `arena_bytes + arena_bytes_per_item * items` bytes, where `items` is the
    product of `Launch.local_size`, rounded up to a multiple of ARENA_ALIGNMENT.
    """

    _fields_ = (
        ("flags", c_uint64),
        ("arena_bytes", c_uint64),
        ("arena_bytes_per_item", c_uint64),
        ("unwritten_arguments", c_uint64),  # bit N: slot N is never written through
        ("step", c_uint64 * 3),  # local sizes that are multiples of this run fastest
        ("largest_group", c_uint64 * 3),  # the most items that suit a GROUPLESS kernel; on a GPU, zeros or its block
        ("next_build_time", c_uint64),  # about the nanoseconds that making the next tier takes, or 0
    )
