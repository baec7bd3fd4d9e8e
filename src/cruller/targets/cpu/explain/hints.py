"""Changes to the source that would make an instruction cheaper."""

import re
from collections.abc import Iterator

from cruller.analysis.accesses import Access, Accesses
from cruller.analysis.own_loops import byte_step
from cruller.frontend.signature import Signature
from cruller.ir.ops import ATOMICS, DIVISIONS, Op
from cruller.ir.types import DOUBLE, FLOAT
from cruller.ir.values import Instruction, Value
from cruller.kernel.inputs import Area, KernelArgument
from cruller.passes.lower.unshared import is_unshared

_NUMBERS = re.compile(
    r"(u?(char|short|int|long)|half|float|double|void|bool)(\d*| __attribute__.*)\*|(atomic_|_Atomic\().*"
)
_FIELDS = "an array for each field would make this contiguous"


def access_hints(
    accesses: Accesses, access: Instruction, root: Value, signature: Signature, dimension: int
) -> Iterator[str]:
    """For an access that is not transposed in registers. The lanes lie along `dimension`."""
    kind, (across, down) = accesses.kind(access), accesses.shapes[access.address]
    loop, size = accesses.shapes.structure.loops.innermost.get(access.block), access.accessed_type.size
    is_struct = isinstance(root.input, KernelArgument) and not _NUMBERS.fullmatch(
        signature.parameters[root.input.index].base_type_name
    )
    if access.op in ATOMICS and loop and not is_unshared(access):
        yield "gather the result in private or local memory, and update global memory once"
    elif kind is Access.RECORDS and across != size:
        yield _FIELDS
    elif kind is not Access.GATHERED:
        return
    elif isinstance(root.input, Area):
        yield "an index that is the same for all work-items would make this contiguous"
    elif down == size:
        yield f"this is contiguous along another dimension than {dimension}: try swapping the two"
    elif accesses.is_affine(access.address):
        walks_own_row = loop and byte_step(access.address, loop) != 0 and accesses.shapes[access.address][0] is None
        if is_struct and not walks_own_row:
            yield _FIELDS
        else:
            yield "store the array transposed, so that neighbouring work-items take neighbouring elements"
    elif loop:
        if is_struct:
            yield "an array for each field would bring only the fields that are used into the cache"
        if byte_step(access.address, loop):
            yield "each work-item walks along a list of its own: let neighbours share a list, or interleave their lists"


def arithmetic_hints(instruction: Instruction) -> Iterator[str]:
    if instruction.op in DIVISIONS and not instruction.operands[1].is_constant and instruction.type.size == 8:
        yield "64-bit division runs one work-item at a time: 32 bits, or a constant divisor, run in vectors"
    widens = instruction.op is Op.FPEXT and instruction.operands[0].type is FLOAT and instruction.type is DOUBLE
    if widens and any(each.is_constant for user in instruction.users for each in user.operands):
        yield "a constant makes this double, at half the speed: write 0.1f for 0.1 if float is enough"
