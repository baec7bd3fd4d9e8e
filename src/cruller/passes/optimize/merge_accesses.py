"""Joins an item's accesses to neighbouring elements, where each alone would be strided or gathered.

    %x = load float, ptr %p[3 * i]
    %y = load float, ptr %p[3 * i + 1]    =>    %xy = load <2 x float>, ptr %p[3 * i]

`mark_for_unrolling` asks LLVM to unroll the loops that walk along such elements, so that they too can be joined.
"""

from collections.abc import Callable, Iterator

from cruller.analysis.accesses import Access, Accesses, indexed
from cruller.analysis.shapes import has_effects, is_plain
from cruller.analysis.steps import step_of
from cruller.ir.builder import Builder
from cruller.ir.ops import ACCESSES, Op
from cruller.ir.types import NumberType, vector_type
from cruller.ir.values import Block, Function, Instruction, Value
from cruller.passes.editing import advise

_MOST_BYTES, _MOST_FIELDS = 32, 8
_MOST_UNROLLED = 40  # instructions of a loop
MayOverlap = Callable[[Value, Value], bool]  # for the bases of two addresses
_Key = tuple[Op, Value, Value, int, int]  # the operation, base, index, unit and the size of an element


def merge_accesses(function: Function, accesses: Accesses, may_overlap: MayOverlap) -> bool:
    """Whether any were joined."""
    runs = [run for block in function.blocks for group in _groups(block, accesses, may_overlap) for run in _runs(group)]
    for run in runs:
        (_merge_loads if run[0][1].op is Op.LOAD else _merge_stores)(run)
    return bool(runs)


def _key(access: Instruction, accesses: Accesses) -> _Key | None:
    type, parts = access.accessed_type, indexed(access.address)
    if not parts or not isinstance(type, NumberType) or type.bits < 8 or not is_plain(access):
        return None
    return (access.op, *parts[:3], type.size) if accesses.kind(access) in (Access.RECORDS, Access.GATHERED) else None


Member = tuple[int, Instruction, int]  # an access between its displacement and its place in the block


def _groups(block: Block, accesses: Accesses, may_overlap: MayOverlap) -> Iterator[list[Member]]:
    """Accesses at constant distances from each other, with nothing between them that they may not pass."""
    groups: dict[_Key, list[Member]] = {}
    for place, instruction in enumerate(block.contents()):
        op = instruction.op
        if op not in ACCESSES and op is not Op.FENCE and not (op is Op.CALL and has_effects(instruction)):
            continue
        is_simple = op in (Op.LOAD, Op.STORE) and is_plain(instruction)
        key, parts = (_key(instruction, accesses), indexed(instruction.address)) if is_simple else (None, None)
        for other in list(groups):
            both_read = op is other[0] is Op.LOAD and is_simple
            is_apart = parts and not may_overlap(parts[0], other[1])
            repeats = (
                other == key
                and parts
                and op is Op.STORE
                and any(abs(parts[3] - each[0]) < key[4] for each in groups[key])
            )
            if repeats or not (both_read or is_apart or other == key):
                yield groups.pop(other)
        if key and parts:
            groups.setdefault(key, []).append((parts[3], instruction, place))
            if len(groups) > _MOST_FIELDS:
                yield groups.pop(next(iter(groups)))
    yield from groups.values()


def _runs(group: list[Member]) -> Iterator[list[Member]]:
    group.sort(key=lambda member: member[0])
    size, runs = group[0][1].accessed_type.size, [[group[0]]]
    for member in group[1:]:
        if member[0] == runs[-1][-1][0] + size and len(runs[-1]) < min(_MOST_FIELDS, _MOST_BYTES // size):
            runs[-1].append(member)
        else:
            runs.append([member])
    return (run for run in runs if len(run) > 1)


def _merge_loads(run: list[Member]) -> None:
    displacement, first, _ = min(run, key=lambda member: member[2])
    build = Builder.before(first)
    whole = build.load(vector_type(first.type, len(run)), build.offset(first.address, run[0][0] - displacement), 1)
    fields = [build.bitcast(build.extract(whole, at), load.type) for at, (_, load, _) in enumerate(run)]
    for field, (_, load, _) in zip(fields, run, strict=True):
        load.replace_with(field)


def _merge_stores(run: list[Member]) -> None:
    last = max(run, key=lambda member: member[2])[1]
    build, element = Builder.before(last), last.accessed_type
    fields = [build.bitcast(store.operands[0], element) for _, store, _ in run]
    build.store(build.compose(vector_type(element, len(run)), fields), run[0][1].address, 1)
    for _, store, _ in run:
        store.erase()


def mark_for_unrolling(accesses: Accesses) -> bool:
    """Whether any loop was marked."""
    marked = False
    for loop in accesses.shapes.structure.loops:
        body = [instruction for block in loop.blocks for instruction in block.contents()]
        if loop.children or loop in accesses.shapes.divergent_loops or len(body) > _MOST_UNROLLED:
            continue
        keys = (_key(each, accesses) for each in body if each.op in (Op.LOAD, Op.STORE))
        if sizes := [key[4] for key in keys if key and step_of(key[2], loop) == key[4] / key[3]]:
            count = min(_MOST_FIELDS, _MOST_BYTES // max(sizes))
            advise(loop, f'!"llvm.loop.unroll.count", i32 {count}')
            _hide_trip_count(body)
            marked = True
    return marked


def _hide_trip_count(body: list[Instruction]) -> None:
    """If LLVM knows the count, it leaves the unrolled loop from the middle, which cuts each run in two."""
    for test in (branch.operands[0] for branch in body if branch.op is Op.BR):
        if isinstance(test, Instruction) and test.op is Op.ICMP and test.operands[1].is_constant:
            test.set_operand(1, Builder.at_start(test.function.entry).freeze(test.operands[1]))
