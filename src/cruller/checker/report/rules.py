"""What each kind of finding means, for readers who meet it outside the terminal."""

from typing import NamedTuple

from cruller.checker.report.findings import FAILURE


class Rule(NamedTuple):
    title: str
    description: str
    remedy: str


RULES = {
    "out-of-bounds": Rule(
        "Access out of bounds",
        "A kernel reads or writes outside the buffer, variable, array or image that its pointer was derived from.",
        "Compare the index with the size that the host allocated, and guard the work-items past the data's end.",
    ),
    "null-pointer": Rule(
        "Access through a null pointer",
        "A kernel reads or writes through a null pointer.",
        "Pass a buffer for the argument, or test the pointer before using it.",
    ),
    "misaligned": Rule(
        "Misaligned access",
        "A kernel reads or writes at an address that is not a multiple of its type's alignment.",
        "Use vloadN and vstoreN, which need only the alignment of one element.",
    ),
    "access-mode": Rule(
        "Access that the memory's flags forbid",
        "A kernel writes to constant or CL_MEM_READ_ONLY memory, or reads a CL_MEM_WRITE_ONLY buffer.",
        "Create the buffer with CL_MEM_READ_WRITE, or remove the access.",
    ),
    "race": Rule(
        "Data race",
        "Two work-items of one launch access the same bytes, at least one writes, and nothing orders them.",
        "Within a group, put a barrier that fences this memory between them. Across groups, use atomics.",
    ),
    "restrict": Rule(
        "Aliased restrict pointers",
        "A kernel reaches the same bytes through a `restrict` argument and another one, and writes them.",
        "Pass buffers that do not overlap, or remove `restrict`.",
    ),
    "unordered": Rule(
        "Unordered commands",
        "Two commands, or a non-blocking transfer and the host, touch the same bytes in no set order, and one writes.",
        "Put the first command's event in the wait list of the second, or wait for it on the host.",
    ),
    "mapped": Rule(
        "Misuse of a mapping",
        "A command uses a buffer while it is mapped, or the host writes through a mapping for reading.",
        "Unmap the buffer before commands use it, and map with CL_MAP_WRITE to change it.",
    ),
    "portability": Rule(
        "More than a GPU has",
        "A launch needs more local memory, constant memory or work-items in a group than GPUs have.",
        "Ask the device for its limit, and keep within it.",
    ),
    "nan": Rule(
        "NaN or infinity",
        "An operation makes a NaN or an infinity from finite values.",
        "Keep its operands within its domain, or test them first.",
    ),
    "overflow": Rule(
        "Overflow",
        "Signed integer arithmetic overflows, or a floating-point value does not fit the integer that it becomes.",
        "Use a wider or an unsigned type, or a conversion with _sat.",
    ),
    "argument-type": Rule(
        "An integer for a floating-point argument",
        "A float or double argument holds the bits of a small integer. OpenCL compares only their sizes.",
        "Convert the value on the host, as with numpy.float32(2).",
    ),
    "barrier-divergence": Rule(
        "Barrier divergence",
        "The work-items of a group do not all reach a barrier or collective function, or not with equal arguments.",
        "Move it out of conditions and loops that differ between work-items, and do not return before it.",
    ),
    "uninitialized": Rule(
        "Use of an unset value",
        "A value that was never set decides a branch or an address, or is stored in a result that the host reads.",
        "Initialise the variable, the local memory or the buffer before it is read.",
    ),
    "division-by-zero": Rule(
        "Integer division by zero",
        "A kernel divides an integer by zero, or takes the remainder. The result differs between devices.",
        "Test the divisor first.",
    ),
    "api-error": Rule(
        "Failed OpenCL call",
        "An OpenCL function returned an error code.",
        "Correct the call for the reason that the message gives, or suppress it if the program probes on purpose.",
    ),
    "use-after-release": Rule(
        "Use of a released object",
        "An OpenCL function is given an object whose last reference the program has released.",
        "Release the object after its last use, or retain it for each owner.",
    ),
    "leak": Rule(
        "Leaked object",
        "An OpenCL object is still alive when the program ends.",
        "Release it once for its creation, and once for each retain.",
    ),
    FAILURE: Rule(
        "The checker could not go on",
        "A launch could not be checked, so the run may have faults that are not reported.",
        "Use a smaller input, or fewer checks with --checks.",
    ),
}
