"""Tells the CPU how a large launch uses memory.

    store %x, ptr %out[%i]           =>  marked to go past the cache, if nothing reads %out and it would not fit there
    load ptr %in[%y * 4000 + %x]     =>  a prefetch of what the next group needs, where a group has rows far apart
    load ptr %in[%j * %n + %i]       =>  in a loop over %j, a prefetch of what the next tile needs
"""

from collections.abc import Collection

from cruller.analysis.accesses import Access, Accesses, indexed
from cruller.analysis.pointers import uses_of
from cruller.analysis.shapes import Shape, Shapes, is_plain
from cruller.analysis.steps import step_of
from cruller.ir.builder import Builder
from cruller.ir.constants import integer
from cruller.ir.metadata import Metadata
from cruller.ir.ops import Op
from cruller.ir.types import GLOBAL, I32, VOID, pointer_type
from cruller.ir.values import Argument, Function, Instruction

LINE = 64
STREAMED = "nontemporal"
PREFETCH = "llvm.prefetch.p1"
_LEAST_STREAMED = 12 << 20  # bytes: with as much input beside it, more than a core's share of the last cache
_LEAST_PREFETCHED = 2 << 20
_AHEAD = 4 * LINE
_FAR = 8192  # bytes from one iteration to the next
_ITERATIONS = 32  # of a loop


def write_only_buffers(item: Function) -> set[str]:
    """The names of arguments that are only stored through. Empty if items may signal each other through memory."""
    if not all(map(is_plain, item.instructions())):
        return set()
    uses = {each.name: uses_of(each) for each in item.arguments if each.type is pointer_type(GLOBAL)}
    return {name for name, use in uses.items() if not use.escapes and all(a.op is Op.STORE for a in use.accesses)}


def add_cache_hints(accesses: Accesses, items: int, write_only: Collection[str], onwards: dict[str, int]) -> None:
    """`items` is the launch's count. `onwards` has what the ids gain from a tile to the next one beside it."""
    structure = accesses.shapes.structure
    inputs: dict[Argument, Shape] = {a: (0, onwards[a.name]) for a in structure.function.arguments if a.name in onwards}
    following = Shapes(structure, inputs)
    others = [a for a in structure.function.arguments if a.name.startswith("global_id") and a.name not in onwards]
    rows = Shapes(structure, dict.fromkeys(others, (0, 1))) if others else None
    for access in structure.function.instructions(Op.LOAD, Op.STORE):
        parts, size = indexed(access.address), access.accessed_type.size
        if not parts or parts[0].type is not pointer_type(GLOBAL) or not is_plain(access):
            continue
        across, down = accesses.shapes[access.address]
        loop, step = structure.loops.innermost.get(access.block), following[access.address][1]
        if loop and across == size and step and items * size * _ITERATIONS >= _LEAST_PREFETCHED:
            stride, is_reused = step_of(parts[1], loop), rows and rows[access.address][1] == 0
            if not is_reused and (stride is None or abs(stride) * parts[2] >= _FAR):
                _prefetch(access, step)
        if loop or across is None or down is None or not across:
            continue
        jumps = abs(step or 0) > _AHEAD or access.op is Op.STORE
        is_turned = accesses.kind(access) is Access.GATHERED and down == size
        is_regular = across % LINE == 0 if is_turned else across == size and down % LINE == 0
        if is_regular and parts[0].name in write_only and items * size >= _LEAST_STREAMED:
            access.metadata = {STREAMED: Metadata.of("!{i32 1}")}
        elif step and items * size >= _LEAST_PREFETCHED and (is_turned or abs(down) > _AHEAD) and jumps:
            _prefetch(access, step * -(-_AHEAD // abs(step)))


def _prefetch(access: Instruction, distance: int) -> None:
    """The CPU's own prefetcher follows a few runs of memory, and no jumps."""
    build, numbers = Builder.before(access), (integer(I32, number) for number in (0, 3, 1))
    build.call_named(PREFETCH, VOID, build.offset(access.address, distance), *numbers)
