"""Computes on records as they lie in memory, where all their fields go through the same operations.

    %r = load <4 x float>, ptr %in[%id]              lanes: x0 x1 x2 x3 | y0 y1 y2 y3 | ...   after eight shuffles
    %x2 = fmul %r.x, %s   ...   %w2 = fmul %r.w, %s
                                               =>    lanes: x0 y0 z0 w0 | x1 y1 z1 w1 | ...   as they were loaded

A *pack* is one such instruction for each field. Its vectors together hold the same elements either way, so the
instructions stay as they are. The loads and stores are marked PACKED, and calls of ZIP and UNZIP convert what comes
into packs from elsewhere, or leaves them. For items that run one at a time all these do nothing.

No pass may move code between blocks afterwards: a mask has one lane for each item, and must never blend a pack.
"""

from collections.abc import Iterator, Sequence, Set

from cruller.analysis.accesses import Access, Accesses
from cruller.analysis.calls import is_elementwise
from cruller.analysis.loops import UNKNOWN_ITERATIONS
from cruller.ir import intrinsics
from cruller.ir.builder import Builder, type_suffix
from cruller.ir.constants import Constant, Integer
from cruller.ir.metadata import Metadata
from cruller.ir.ops import FLOAT_BINARY, Op
from cruller.ir.types import NumberType, vector_type
from cruller.ir.values import Block, Instruction, Value

PACKED = "cruller.packed"
_FIELD_COUNTS = (2, 4, 8)
_SAME_FOR_EACH = (*FLOAT_BINARY, Op.FNEG, Op.ADD, Op.SUB, Op.MUL, Op.AND, Op.OR, Op.XOR, Op.SITOFP, Op.UITOFP)
_MOST_TRIES = 4  # each without the packs that could not be converted in those before
_Pack = tuple[Instruction, ...]
_Fields = tuple[Value, ...]


def pack_fields(accesses: Accesses) -> bool:
    """Whether it did. `accesses` must be those of a tile with several rows, in which the most is blended."""
    if not (packs := _convertible_packs(accesses)):
        return False
    zips, unzips = list(packs.ways_in()), list(packs.ways_out())
    saved = sum(packs.frequency(each.block) for each in (*packs.loads, *packs.stores))
    blocks = [*(_place_of_zip(*each).block for each in zips), *(pack[0].block for pack, _ in unzips)]
    if saved <= sum(map(packs.frequency, blocks)):
        return False
    for access in (*packs.loads, *packs.stores):
        access.metadata = {**access.metadata, PACKED: Metadata.of("!{}")}
    places = [_place_of_zip(*each) for each in zips]
    for pack, uses in unzips:
        last = max(pack, key=packs.position.__getitem__)
        build = Builder.at_start(last.block) if last.op is Op.PHI else Builder.after(last)
        fields = dict(zip(pack, _converted(build, intrinsics.UNZIP, pack), strict=True))
        for user, index in uses:
            user.set_operand(index, fields[user.operands[index]])  # type: ignore[index]
    for (pack, index), place in zip(zips, places, strict=True):
        fields_in = _converted(Builder.before(place), intrinsics.ZIP, _operands_at(pack, index))
        for member, field in zip(pack, fields_in, strict=True):
            member.set_operand(index, field)
    return True


def _convertible_packs(accesses: Accesses) -> "_Packs | None":
    left_out = set[Instruction]()
    for _ in range(_MOST_TRIES):
        packs = _Packs(accesses, left_out)
        if not (scattered := {member for pack in packs.scattered() for member in pack}):
            return packs
        left_out |= scattered
    return None


def is_conversion(instruction: Instruction) -> bool:
    return instruction.callee_name.startswith((intrinsics.ZIP, intrinsics.UNZIP))


def _converted(build: Builder, name: str, fields: Sequence[Value]) -> list[Value]:
    type = vector_type(fields[0].type, len(fields))
    call = intrinsics.call_intrinsic(build, f"{name}.{type_suffix(type)}", type, build.compose(type, fields))
    return [build.extract(call, at) for at in range(len(fields))]


def _inputs(instruction: Instruction) -> Sequence[Value]:
    return instruction.arguments if instruction.op is Op.CALL else instruction.operands


def _are_same(first: Value, second: Value) -> bool:
    """Equal constants need not be one object."""
    if isinstance(first, Constant) and isinstance(second, Constant) and first.text:
        return (first.type, first.text) == (second.type, second.text)
    return first is second


def _operands_at(pack: _Pack, index: int) -> _Fields:
    return tuple(member.operands[index] for member in pack)


def _place_of_zip(pack: _Pack, index: int) -> Instruction:
    if pack[0].op is Op.PHI:
        return pack[0].incoming[index][1].terminator
    return next(each for each in pack[0].block.contents() if each in pack)


def _fields_loaded(load: Instruction) -> _Pack | None:
    """None unless each field is taken out once, and nothing else uses the record."""
    places = {
        index.value: user
        for user in load.users
        if user.op is Op.EXTRACTELEMENT and user.block is load.block and isinstance(index := user.operands[1], Integer)
    }
    is_whole = len(load.users) == load.type.lanes and set(places) == set(range(load.type.lanes))
    return tuple(places[at] for at in sorted(places)) if is_whole else None


def _insertions(store: Instruction) -> _Pack:
    """Those that put the record together, for this store alone, field by field. Empty if it is made otherwise."""
    found, value = list[Instruction](), store.operands[0]
    for at in reversed(range(value.type.lanes)):
        if not (isinstance(value, Instruction) and value.op is Op.INSERTELEMENT and len(value.users) == 1):
            return ()
        if not (isinstance(index := value.operands[2], Integer) and index.value == at):
            return ()
        found.insert(0, value)
        value = value.operands[0]
    return tuple(found)


class _Packs:
    """All that follow from the loads of dense records."""

    def __init__(self, accesses: Accesses, left_out: Set[Instruction]) -> None:
        self.shapes, self.left_out = accesses.shapes, left_out
        function = self.shapes.structure.function
        self.position = {each: at for at, each in enumerate(function.instructions())}
        self.packs: dict[_Fields, _Pack] = {}
        self.pack_of: dict[Value, _Pack] = {}
        dense = [each for each in function.instructions(Op.LOAD, Op.STORE) if self._is_dense(each, accesses)]
        loaded = {each: _fields_loaded(each) for each in dense if each.op is Op.LOAD}
        self.loads = {load: pack for load, pack in loaded.items() if pack and left_out.isdisjoint(pack)}
        pending = [self._add(pack) for pack in self.loads.values()]
        for pack in pending:
            for first in sorted(pack[0].users, key=self.position.__getitem__):
                pending += map(self._add, self._pack_from(first, pack))
        self.stores = {
            each: insertions
            for each in dense
            if each.op is Op.STORE and _operands_at(insertions := _insertions(each), 1) in self.packs
        }

    def _is_dense(self, access: Instruction, accesses: Accesses) -> bool:
        type = access.accessed_type
        is_record = type.lanes in _FIELD_COUNTS and isinstance(type.scalar, NumberType)
        return is_record and accesses.kind(access) is Access.RECORDS and self.shapes[access.address][0] == type.size

    def _add(self, pack: _Pack) -> _Pack:
        self.packs[pack] = pack
        self.pack_of |= dict.fromkeys(pack, pack)
        return pack

    def _pack_from(self, first: Instruction, source: _Pack) -> Iterator[_Pack]:
        """The one that starts with this user of `source`, if there is any."""
        if first in self.pack_of or not self._may_be_packed(first):
            return
        members, index = [first], first.operands.index(source[0])
        for field in source[1:]:
            users = sorted(field.users, key=self.position.__getitem__)
            free = (
                each for each in users if each not in self.pack_of and each not in members and each not in self.left_out
            )
            twin = next((each for each in free if self._are_alike(first, each) and each.operands[index] is field), None)
            if not twin:
                return
            members.append(twin)
        yield tuple(members)

    def _may_be_packed(self, instruction: Instruction) -> bool:
        if not isinstance(instruction.type, NumberType) or instruction in self.left_out:
            return False
        if instruction.op is Op.PHI:
            return instruction.block not in self.shapes.joins
        if instruction.op is Op.CALL:
            return is_elementwise(instruction) and all(each.type is instruction.type for each in instruction.arguments)
        return instruction.op in _SAME_FOR_EACH

    def _are_alike(self, first: Instruction, other: Instruction) -> bool:
        if (first.op, first.block, first.type, first.callee) != (other.op, other.block, other.type, other.callee):
            return False
        if first.op is Op.PHI:
            return [block for _, block in first.incoming] == [block for _, block in other.incoming]
        pairs = zip(_inputs(first), _inputs(other), strict=True)
        return all(
            _are_same(own, theirs) or not (self._is_uniform(own) or self._is_uniform(theirs)) for own, theirs in pairs
        )

    def _is_uniform(self, value: Value) -> bool:
        return self.shapes[value][0] == 0

    def ways_in(self) -> Iterator[tuple[_Pack, int]]:
        """The operands that need a ZIP."""
        for pack in (each for each in self.packs.values() if each[0].op is not Op.EXTRACTELEMENT):
            for index in range(len(_inputs(pack[0]))):
                fields = _operands_at(pack, index)
                is_shared = self._is_uniform(fields[0]) and all(_are_same(fields[0], each) for each in fields)
                if fields not in self.packs and not is_shared:
                    yield pack, index

    def ways_out(self) -> Iterator[tuple[_Pack, list[tuple[Instruction, int]]]]:
        """The packs that need an UNZIP, each with the operands that take it."""
        stored = {each for insertions in self.stores.values() for each in insertions}
        for pack in self.packs.values():
            uses = [
                (user, index)
                for member in pack
                for user in member.users
                for index, operand in enumerate(user.operands)
                if operand is member and user not in stored
                if user not in self.pack_of or _operands_at(self.pack_of[user], index) != pack
            ]
            if uses:
                yield pack, uses

    def scattered(self) -> Iterator[_Pack]:
        """Those that need a conversion for which the fields are not all there at one place."""

        def precede(early: Sequence[Value], late: Sequence[Instruction]) -> bool:
            pairs = ((a, b) for a in early if isinstance(a, Instruction) for b in late if b.op is not Op.PHI)
            return all(a.block is not b.block or self.position[a] < self.position[b] for a, b in pairs)

        yield from (pack for pack, index in self.ways_in() if not precede(_operands_at(pack, index), pack))
        for pack, uses in self.ways_out():
            if not precede(pack, [each for user, _ in uses for each in self.pack_of.get(user, [user])]):
                yield pack

    def frequency(self, block: Block) -> int:
        return int(UNKNOWN_ITERATIONS ** self.shapes.structure.loops.depth(block))
