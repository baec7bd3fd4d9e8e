"""The operations that builtins reduce to, beside LLVM's own. Each target lowers all of them.

Atomics and fences are plain LLVM instructions. `local` variables are module variables in that address space.
"""

from cruller.ir.builder import Builder, type_suffix
from cruller.ir.constants import integer
from cruller.ir.types import GLOBAL, I32, I64, VOID, Type, pointer_type
from cruller.ir.values import Instruction, Value

PREFIX = "cruller."

# i64 (i32 dimension), where the dimension is a constant from 0 to 2
GLOBAL_ID = "cruller.global_id"
LOCAL_ID = "cruller.local_id"
GROUP_ID = "cruller.group_id"
GLOBAL_SIZE = "cruller.global_size"
LOCAL_SIZE = "cruller.local_size"  # of this group
ENQUEUED_LOCAL_SIZE = "cruller.enqueued_local_size"
GROUP_COUNT = "cruller.group_count"
GLOBAL_OFFSET = "cruller.global_offset"

WORK_DIM = "cruller.work_dim"  # i32 ()
PRINT_BUFFER = "cruller.print_buffer"  # global pointer (): Launch.print_buffer
CHECKER = "cruller.checker"  # global pointer (): Launch.checker
QUERIES = (
    *(GLOBAL_ID, LOCAL_ID, GROUP_ID, GLOBAL_SIZE, LOCAL_SIZE, ENQUEUED_LOCAL_SIZE, GROUP_COUNT, GLOBAL_OFFSET),
    *(WORK_DIM, PRINT_BUFFER, CHECKER),
)
ABOUT_GROUPS = (LOCAL_ID, GROUP_ID, GROUP_COUNT, LOCAL_SIZE, ENQUEUED_LOCAL_SIZE)
ADDRESS_SPACE = "cruller.address_space"  # i32 (generic pointer): PRIVATE, GLOBAL or LOCAL
RSQRT_ESTIMATE = "cruller.rsqrt_estimate"  # float (float)
RECIPROCAL_ESTIMATE = "cruller.reciprocal_estimate"  # float (float)

BARRIER = "cruller.barrier"  # void (i32 fence flags)
SUB_GROUP_PREFIX = "cruller.sub_group"
# A sub-group is a run of linear local ids, of a size that is fixed for the kernel.
SUB_GROUP_BARRIER = "cruller.sub_group_barrier"  # void ()
SUB_GROUP_BALLOT = "cruller.sub_group_votes"  # i64 (i1): a bit for each item that is here with a true value
SUB_GROUP_JOIN = "cruller.sub_group_join"  # void (): it does nothing, but keeps its block from being copied
SUB_GROUP_SHUFFLE = "cruller.sub_group_shuffle"  # T (T, i32 lane) for a scalar number T, which ends the name
ASK_DRIVER = "cruller.ask_driver"  # i64 (i32 DriverCall, i64, i64), on a CPU
LOCK_STEP = "cruller.lock_step"  # void (): neighbouring items pass it together
YIELD = "cruller.yield"  # void (i1 whether lanes would contend): the other items of the group get a turn
# <N x T> (<N x T>), which ends the name: from a vector for each field to the order of records in memory, and back.
ZIP, UNZIP = "cruller.zip", "cruller.unzip"

# How an ordering starts. One without a scope is also for the host.
THREAD_SCOPE, GROUP_SCOPE, DEVICE_SCOPE = (f'syncscope("{name}")' for name in ("singlethread", "block", "device"))
SCRATCH_PREFIX = "cruller.scratch."  # of the builtins' own `local` variables

_CONVERGENT = ["convergent", "nounwind", "willreturn", "nomerge"]
_READS_NOTHING = ["nounwind", "willreturn", "nosync", "nofree", "speculatable", "memory(none)"]
_ATTRIBUTES = {
    ASK_DRIVER: ["nounwind"],
    BARRIER: _CONVERGENT,
    SUB_GROUP_BARRIER: _CONVERGENT,
    LOCK_STEP: _CONVERGENT,
    YIELD: _CONVERGENT,
    SUB_GROUP_BALLOT: [*_CONVERGENT, "memory(inaccessiblemem: readwrite)"],
    SUB_GROUP_JOIN: [*_CONVERGENT, "noduplicate", "memory(inaccessiblemem: readwrite)"],
    SUB_GROUP_SHUFFLE: [*_CONVERGENT, "memory(inaccessiblemem: readwrite)"],
}


def call_intrinsic(build: Builder, name: str, result: Type, *arguments: Value) -> Instruction:
    full_name = f"{name}.{type_suffix(result)}" if name == SUB_GROUP_SHUFFLE else name
    call = build.call_named(full_name, result, *arguments)
    build.module.function(full_name).attributes = list(_ATTRIBUTES.get(name, _READS_NOTHING))
    return call


def query(build: Builder, name: str, dimension: int) -> Instruction:
    """An id or a size."""
    return call_intrinsic(build, name, I64, integer(I32, dimension))


def launch_pointer(build: Builder, name: str) -> Instruction:
    return call_intrinsic(build, name, pointer_type(GLOBAL))


def barrier(build: Builder, flags: Value) -> Instruction:
    return call_intrinsic(build, BARRIER, VOID, flags)


# i1 (i1), between the CPU's own passes: true only if its operand is true for all items that run together
ALL_ITEMS = "cruller.all_items"
# The ordering of an atomic operation on memory that only one thread of the CPU can reach
UNSHARED = f"{THREAD_SCOPE} monotonic"
# T (T) for an integer T, which ends the name; likewise: its operand's value for the first of those items
FIRST_ITEM = "cruller.first_item"
# V (V, V indices in range) for a vector V of i32, which ends the name; likewise: the elements at those indices
PERMUTE = "cruller.permute"
