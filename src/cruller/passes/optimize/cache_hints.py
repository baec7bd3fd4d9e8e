"""Tells the CPU how a large launch uses memory.

store %x, ptr %out[%i]           =>  marked to go past the cache, if nothing reads %out and it would not fit there
load ptr %in[%y * 4000 + %x]     =>  a prefetch of what the next group needs, where a group has rows far apart
load ptr %in[%j * %n + %i]       =>  in a loop over %j, a prefetch of what the next tile needs
"""

from collections.abc import Collection, Mapping

from cruller.analysis.accesses import Access, Accesses, indexed
from cruller.analysis.shapes import Shapes, is_plain
from cruller.analysis.steps import step_of
from cruller.ir.builder import Builder
from cruller.ir.constants import integer
from cruller.ir.metadata import Metadata
from cruller.ir.ops import Op
from cruller.ir.types import GLOBAL, I32, VOID, pointer_type
from cruller.ir.values import Instruction
from cruller.kernel.inputs import GlobalId
from cruller.records import dataclass

LINE = 64
STREAMED = "nontemporal"
PREFETCH = "llvm.prefetch.p1"
_AHEAD = 4 * LINE
_FAR = 8192  # bytes from one iteration to the next
_ITERATIONS = 32  # of a loop


@dataclass(frozen=True)
class Traffic:
    """What decides the hints for one launch."""

    items: int
    write_only: Collection[object]  # the inputs that may be written past the cache
    least_streamed: int  # bytes of one buffer
    least_prefetched: int


def add_cache_hints(accesses: Accesses, traffic: Traffic, onwards: Mapping[object, int]) -> bool:
    """Whether it gave any. `onwards` has what the ids gain from a tile to the next one beside it."""
    structure, hints = accesses.shapes.structure, 0
    arguments = structure.function.arguments
    following = Shapes(structure, {each: (0, onwards[each.input]) for each in arguments if each.input in onwards})
    others = [each for each in arguments if isinstance(each.input, GlobalId) and each.input not in onwards]
    rows = Shapes(structure, dict.fromkeys(others, (0, 1))) if others else None
    for access in structure.function.instructions(Op.LOAD, Op.STORE):
        parts, size = indexed(access.address), access.accessed_type.size
        if not parts or parts[0].type is not pointer_type(GLOBAL) or not is_plain(access):
            continue
        (across, down), total = accesses.shapes[access.address], traffic.items * size
        loop, step = structure.loops.innermost.get(access.block), following[access.address][1]
        if loop and across == size and step and total * _ITERATIONS >= traffic.least_prefetched:
            stride, is_reused = step_of(parts[1], loop), rows and rows[access.address][1] == 0
            if not is_reused and (stride is None or abs(stride) * parts[2] >= _FAR):
                _prefetch(access, step)
                hints += 1
        if loop or across is None or down is None or not across:
            continue
        jumps = abs(step or 0) > _AHEAD or access.op is Op.STORE
        is_turned = accesses.kind(access) is Access.GATHERED and down == size
        is_regular = across % LINE == 0 if is_turned else across == size and down % LINE == 0
        if is_regular and parts[0].input in traffic.write_only and total >= traffic.least_streamed:
            access.metadata = {**access.metadata, STREAMED: Metadata.of("!{i32 1}")}
            hints += 1
        elif step and total >= traffic.least_prefetched and (is_turned or abs(down) > _AHEAD) and jumps:
            _prefetch(access, step * -(-_AHEAD // abs(step)))
            hints += 1
    return bool(hints)


def _prefetch(access: Instruction, distance: int) -> None:
    """The CPU's own prefetcher follows a few runs of memory, and no jumps."""
    build, numbers = Builder.before(access), (integer(I32, number) for number in (0, 3, 1))
    build.call_named(PREFETCH, VOID, build.offset(access.address, distance), *numbers)
