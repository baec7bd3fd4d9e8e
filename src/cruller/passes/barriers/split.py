"""Cuts a work-item's function into regions: each is what can run from one barrier, or the start, to the next ones.

    a; barrier; b    =>    region 0: a, save what b needs, name region 1 as next
                           region 1: restore, b

A value that crosses a barrier is recomputed if it comes from ids and arguments. One that is the same in the whole
group, or along each row, but for a multiple of the id, is kept once, or once a row. Any other is kept for each item.
Regions read a value that is kept once from `Kept` and write it through `KeptSlot`, so that no item sees another's
update.

It is also cut at yields, at marks of lock-step and at barriers of sub-groups, where the caller asks for that. Items may
part ways there, as they may at barriers that only some reach: then `turns` decides who runs next.
"""

from collections.abc import Container, Set

from cruller.analysis.ids import id_shapes
from cruller.analysis.liveness import live_into
from cruller.analysis.shapes import VARYING, Shape, Shapes
from cruller.analysis.structure import Structure
from cruller.ir.builder import Builder, split_block
from cruller.ir.constants import TRUE, integer
from cruller.ir.metadata import Metadata
from cruller.ir.ops import DIVISIONS, Op
from cruller.ir.types import I32, I64, POINTER, PointerType, Type
from cruller.ir.values import Block, Function, Instruction, Value
from cruller.kernel.areas import Areas, start_of
from cruller.kernel.inputs import Area, Kept, KeptSlot, LocalId, Outcome, Position, argument_for
from cruller.passes.barriers.turns import CUTS, Cut, Turns
from cruller.passes.editing import copy_blocks, demote, empty_twin, is_pure
from cruller.passes.lower.odd_accesses import padded
from cruller.records import dataclass, field

_RESTORED = "cruller.restored"
_MOST_TIED = 12
_MOST_RECOMPUTED = 24  # instructions for one value


@dataclass
class Region:
    function: Function  # as it was split off
    successors: list[int] = field(default_factory=list)  # the number after the last region's stands for the end
    row_copies: list[tuple[Area, Area, int]] = field(default_factory=list)  # afterwards: to, from, bytes for each row
    contends: bool = False  # it resumes a loop in which lanes would spoil each other's attempts


@dataclass
class Regions:
    regions: list[Region]
    kept: dict[Kept, Type] = field(default_factory=dict)
    items_may_part: bool = False


def find_cuts(item: Function, kinds: Container[Cut]) -> dict[Instruction, Cut]:
    cuts = {call: CUTS[call.callee_name] for call in item.instructions(Op.CALL) if call.callee_name in CUTS}
    return {call: kind for call, kind in cuts.items() if kind in kinds}


def split_barriers(
    item: Function,
    areas: Areas,
    order: tuple[int, ...],
    changing: Set[Instruction],
    kinds: Container[Cut],
    sub_group_size: int,
) -> Regions:
    """`order` has the dimensions from the one of the lanes outwards. `changing` is from `changing_loads`."""
    return _Splitter(item, areas, order, find_cuts(item, kinds), changing, sub_group_size).split()


def remove_idle_saves(region: Function) -> None:
    """Once stack slots are gone: an item need not save what it has restored from the same place."""
    for store in region.instructions(Op.STORE):
        value, address = store.operands
        if not (isinstance(value, Instruction) and value.op is Op.LOAD and isinstance(address, Instruction)):
            continue
        if (
            _RESTORED in value.metadata
            and isinstance(value.address, Instruction)
            and value.address.operands == address.operands
        ):
            store.erase()


class _Splitter:
    def __init__(
        self,
        item: Function,
        areas: Areas,
        order: tuple[int, ...],
        cuts: dict[Instruction, Cut],
        changing: Set[Instruction],
        sub_group_size: int,
    ) -> None:
        self.item, self.areas, self.order = item, areas, order
        resumes = {call: split_block(call) for call in cuts}
        structure = Structure(item)
        calls = sorted(cuts, key=lambda call: (cuts[call].rank, structure.position[resumes[call]]))
        kinds = [Cut.START, *(cuts[call] for call in calls)]
        self.starts = [item.entry, *(resumes[call] for call in calls)]
        self.number = {block: number for number, block in enumerate(self.starts)}
        self.contended = {resumes[call] for call in calls if cuts[call] is Cut.YIELD and call.operands[0] is TRUE}
        # Where the whole group is at one place, so that a value which it shares can be kept once.
        has_sub_groups = Cut.SUB_GROUP_BARRIER in kinds
        self.meetings = {resumes[call] for call in calls if cuts[call] is Cut.BARRIER and not has_sub_groups}
        for call in calls:
            call.erase()
        self.shapes = Shapes(structure, id_shapes(item, order, ((1, 0), (0, 1), (0, None))), changing)
        may_part = len(self.meetings) < len(calls) or not self.shapes.partial_blocks().isdisjoint(self.starts)
        self.result = Regions([], items_may_part=may_part)
        self.turns = Turns(areas, kinds, sub_group_size) if may_part else None
        # An item that has yielded is out of step until it leaves that loop: it may be holding a lock at those marks.
        marks = [start for start, kind in zip(self.starts, kinds, strict=True) if kind is Cut.LOCK_STEP]
        self.passed: dict[Block, set[Block]] = {}
        for start, kind in zip(self.starts, kinds, strict=True):
            loop = structure.loops.innermost.get(start) if kind is Cut.YIELD else None
            self.passed[start] = {each for each in marks if each in loop} if loop else set()
        self.live = live_into(item, self.starts)
        self.crossed: dict[Value, set[Block]] = {}
        for start, values in self.live.items():
            for value in values:
                self.crossed.setdefault(value, set()).add(start)
        self.tenancies: dict[object, set[Block]] = {}  # the barriers at which an area is in use
        self.costs = self._recomputing_costs(structure)
        self.homes: dict[Instruction, Kept | Area | tuple[Area, Area]] = {}

    def split(self) -> Regions:
        self.result.regions = [self._region(start) for start in self.starts]
        self.item.module.remove(self.item)
        return self.result

    def _recomputing_costs(self, structure: Structure) -> dict[Value, int]:
        costs: dict[Value, int] = {}
        for block in structure.loops.dominators.order:
            for value in block.instructions():
                is_slow = value.op in (Op.FDIV, Op.FREM) or (
                    value.op in DIVISIONS and not value.operands[1].is_constant
                )
                is_cheap = value.op is not Op.CALL or value.callee_name.startswith(("llvm.s", "llvm.u", "llvm.abs"))
                sources = [operand for operand in value.operands if isinstance(operand, Instruction)]
                if is_pure(value) and is_cheap and not is_slow and all(source in costs for source in sources):
                    cost = 1 + sum(costs[source] for source in sources)
                    if cost <= _MOST_RECOMPUTED:
                        costs[value] = cost
        return costs

    def _blocks_from(self, start: Block) -> dict[Block, None]:
        blocks, pending = {start: None}, [start]
        while pending:
            for successor in pending.pop().successors:
                if successor not in blocks and (successor not in self.number or successor in self.passed[start]):
                    blocks[successor] = None
                    pending.append(successor)
        return blocks

    def _region(self, start: Block) -> Region:
        blocks, twins = self._blocks_from(start), dict[Value, Value]()
        region = Region(empty_twin(self.item, "cruller.region", twins))
        function = region.function
        build = Builder(function.add_block())
        if self.turns:
            self.turns.skip_others(build, self.number[start])
        recomputed = dict(twins)
        needed = [v for v in self.live[start] if v.block in blocks or any(user.block in blocks for user in v.users)]
        restored = {
            value: self._recompute(build, value, recomputed) if value in self.costs else self._restore(build, value)
            for value in needed
        }
        twins.update(restored.items())
        exits = {each for block in blocks for each in block.successors if each in self.number} - self.passed[start]
        self._copy(start, blocks, exits, region, twins)
        region.contends = start in self.contended
        build.branch(twins[start])  # type: ignore[arg-type]
        for value, first in restored.items():
            if value.block in blocks:
                slot = demote(twins[value])  # type: ignore[arg-type]
                Builder.before(build.block.terminator).store(first, slot)
        return region

    def _copy(
        self, start: Block, blocks: dict[Block, None], exits: Set[Block], region: Region, twins: dict[Value, Value]
    ) -> None:
        end = len(self.starts)
        for block, copy in zip(blocks, copy_blocks(blocks, region.function, twins), strict=True):
            for phi in copy.phis:
                phi.set_incoming([edge for edge in phi.incoming if edge[1].function is region.function])
            last, target = copy.terminator, next(iter(block.successors), None)
            if last.op in (Op.RET, Op.UNREACHABLE) or target in exits:
                build = Builder.before(last)
                for value in self.live[target] if target else ():
                    if value.block in blocks and value not in self.costs:
                        self._save(build, value, twins[value], region)
                self._name_next(build, self.number[start], number := self.number[target] if target else end)
                build.ret()
                last.erase()
                if number not in region.successors:
                    region.successors.append(number)

    def _name_next(self, build: Builder, region: int, following: int) -> None:
        if self.turns:
            self.turns.name_next(build, region, following)
        else:
            build.store(integer(I32, following), argument_for(build.function, Outcome.NEXT, POINTER))

    def _recompute(self, build: Builder, value: Value, known: dict[Value, Value]) -> Value:
        if isinstance(value, Instruction) and value not in known:
            known[value] = build.insert(value.copy([self._recompute(build, each, known) for each in value.operands]))
        return known.get(value, value)

    def _home(self, value: Instruction) -> Kept | Area | tuple[Area, Area]:
        if value not in self.homes:
            across, down = self.shapes[value] if self.crossed[value] <= self.meetings else VARYING
            size, alignment = value.type.size, max(value.type.alignment // 16, 1)
            if across is None:
                self.homes[value] = self._shared_area(value) or self.areas.per_item(size, alignment)
                self.tenancies.setdefault(self.homes[value], set()).update(self.crossed[value])
            elif down is None:
                self.homes[value] = self.areas.per_item(size, alignment), self.areas.per_item(size, alignment)
            else:
                self.homes[value] = kept = Kept(len(self.homes))
                self.result.kept[kept] = value.type
        return self.homes[value]

    def _shared_area(self, value: Instruction) -> Area | None:
        """That of a value which phis tie to this one: then a loop's accumulator need not be copied at each barrier."""
        seen, pending = {value}, [value]
        while pending and len(seen) < _MOST_TIED:
            other = pending.pop()
            home = self.homes.get(other)
            if isinstance(home, Area) and self.tenancies[home].isdisjoint(self.crossed[value]):
                return home
            tied = [user for user in other.users if user.op is Op.PHI] + other.operands * (other.op is Op.PHI)
            pending += (fresh := [each for each in tied if isinstance(each, Instruction) and each not in seen])
            seen.update(fresh)
        return None

    def _restore(self, build: Builder, value: Instruction) -> Value:
        home, function = self._home(value), build.function
        if isinstance(home, Area):
            return _load(build, home, Position.ITEM, value.type)
        if isinstance(home, Kept):
            base: Value = argument_for(function, home, value.type)
        else:
            base = _load(build, home[0], Position.ROW, value.type)
        return self._shift(build, base, self.shapes[value], 1)

    def _save(self, build: Builder, value: Instruction, twin: Value, region: Region) -> None:
        home = self._home(value)
        stored = twin if isinstance(home, Area) else self._shift(build, twin, self.shapes[value], -1)
        if isinstance(home, Area):
            _store(build, home, Position.ITEM, stored)
        elif isinstance(home, Kept):
            build.store(stored, argument_for(build.function, KeptSlot(home.number), POINTER))
        else:
            _store(build, home[1], Position.ROW, stored)
            if (copy := (*home, value.type.size)) not in region.row_copies:
                region.row_copies.append(copy)

    def _shift(self, build: Builder, value: Value, shape: Shape, sign: int) -> Value:
        """Adds or takes away what the item's place in the group gives to a value."""
        for dimension, stride in zip(self.order, shape, strict=False):
            if stride:
                own = argument_for(build.function, LocalId(dimension))
                if isinstance(value.type, PointerType):
                    value = build.offset(value, build.mul(build.resize(own, I64), sign * stride))
                else:
                    value = build.add(value, build.mul(build.resize(own, value.type), sign * stride))
        return value


def _element(build: Builder, area: Area, index: Position, type: Type) -> Value:
    return build.gep(type, start_of(area, build.function), argument_for(build.function, index))


def _load(build: Builder, area: Area, index: Position, type: Type) -> Value:
    stored = padded(type)
    load = build.load(stored, _element(build, area, index, stored))
    load.metadata = {_RESTORED: Metadata.of("!{}")}
    return build.cast(Op.TRUNC, load, type)


def _store(build: Builder, area: Area, index: Position, value: Value) -> None:
    stored = build.cast(Op.ZEXT, value, padded(value.type))
    build.store(stored, _element(build, area, index, stored.type))
