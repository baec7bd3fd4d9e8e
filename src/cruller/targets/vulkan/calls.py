"""What the Vulkan target adds to the IR: calls, and address spaces that say how memory is reached."""

from cruller.ir.builder import Builder
from cruller.ir.constants import integer
from cruller.ir.intrinsics import call_intrinsic
from cruller.ir.types import I32, I64, Type, bit_width
from cruller.ir.values import Instruction, Value

# Each takes a constant i32.
WORD = "cruller.vulkan.word"  # i32: at this offset of the launch's record
POINTER = "cruller.vulkan.pointer"  # global pointer: likewise
THREAD = "cruller.vulkan.thread"  # i32: its id within its block, along this dimension
BLOCK = "cruller.vulkan.block"  # i32: likewise the block's id,
BLOCK_SIZE = "cruller.vulkan.block_size"  # and its size
SUB_GROUP = "cruller.vulkan.sub_group"  # i32: 0 gives the sub-group's number, and 1 the lane's

EXIT = "cruller.vulkan.exit"  # void (): ends the thread
KEEP = "cruller.vulkan.keep"  # void (): does nothing, but LLVM makes no copy of its block
TOUCH = "cruller.vulkan.touch"  # void (pointer): does nothing, but LLVM takes the memory for set
# The hardware's own, on floats. The last may or may not round twice, but always does the same.
DIVIDE, MULTIPLY_ADD = "cruller.divide_estimate", "cruller.multiply_add_estimate"
ESTIMATE_SUFFIX = "_estimate"

# After `lower_memory`, an access has one of these spaces. In the last two, its pointer is an index of 32-bit words.
PLAIN, COHERENT, READ_ONLY, GROUP_WORDS = range(16, 20)
PRIVATE_WORDS = 20  # and those that follow: one for each private array


def ask(build: Builder, name: str, number: int, result: Type = I32) -> Instruction:
    return call_intrinsic(build, name, result, integer(I32, number))


def read_record(build: Builder, offset: int, type: Type) -> Value:
    """An integer of up to 64 bits."""
    low = build.resize(ask(build, WORD, offset), type)
    if bit_width(type) <= I32.bits:
        return low
    return build.or_(low, build.mul(build.resize(ask(build, WORD, offset + I32.size), I64), 1 << I32.bits))
