"""Finds accesses by different work-items that nothing orders.

Each granule of shared memory has a stamp in each plane, which names an earlier access. The exclusive or of two stamps
shows the highest field in which they differ, and so one comparison tells whether they are concurrent: in one phase
between barriers by different items, or in one launch by different groups.

The last write is kept. Of the accesses that may be shared, two by different items are kept, from different groups if
there are such: then whoever races with any of them races with one of the two. Lanes of a vector that stamp one granule
overwrite each other, and see that when they load the stamp again.

Where a kernel has locks or flags, the driver hears of each release and acquire, and judges whether they order a pair.
"""

from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import reduce
from math import gcd

from cruller.builtins.atomics import GLOBAL_FENCE, LOCAL_FENCE
from cruller.check.instrument.access import Access
from cruller.check.instrument.runtime import GLOBAL_POINTER, Runtime, as_traced, local_item, rarely
from cruller.check.instrument.unset_values import any_bit, shadow_type
from cruller.ir.builder import Builder
from cruller.ir.constants import FALSE, TRUE, integer, zero
from cruller.ir.ops import ARITHMETIC, Op
from cruller.ir.types import GLOBAL, I1, I64, LOCAL, ArrayType, PointerType, StructType
from cruller.ir.values import Instruction, Value
from cruller.opencl.checking import COUNT_BITS, LAUNCH_SHIFT, SUB_GROUP_PHASE_BITS, Check, Plane, SiteKind

_READS, _UPDATES = (Plane.READ, Plane.OTHER_READ), (Plane.UPDATE, Plane.OTHER_UPDATE)
_RIVALS = {
    Plane.WRITE: tuple(reversed(Plane)),
    Plane.READ: (*_UPDATES, Plane.WRITE),
    Plane.UPDATE: (*_READS, Plane.WRITE),
    Plane.ATOMIC_READ: (Plane.WRITE,),
}
WRITING_PLANES = 1 << Plane.WRITE | 1 << Plane.UPDATE
_FENCES = {GLOBAL: GLOBAL_FENCE, LOCAL: LOCAL_FENCE}
_LARGEST_GRANULE, _MOST_UNROLLED = 16, 4


class Races:
    """All variants of a kernel lay out their stamps alike, as a running launch may change from one to another."""

    def __init__(self, runtime: Runtime, accesses: Sequence[Access], grouped: bool, has_sub_groups: bool) -> None:
        self._runtime, self._grouped = runtime, grouped
        self._planes, self.granules = {GLOBAL: 0, LOCAL: 0}, dict.fromkeys((GLOBAL, LOCAL), _LARGEST_GRANULE)
        shared = [access for access in accesses if access.shared]
        has_fences = any(runtime.kernel.instructions(Op.FENCE))
        self.acquirers = {each.instruction for each in shared if _acquires(each.instruction, has_fences)}
        locks = {segment for each in shared if each.instruction in self.acquirers for segment in each.shared}
        for access in shared:
            if access.writes and "volatile" in access.instruction.flags and not locks.isdisjoint(access.shared):
                access.plane = Plane.UPDATE  # `*lock = 0`
            self._plan(access)
        if any(len({each.space for each in access.shared}) > 1 for access in shared):
            self.granules = dict.fromkeys(self.granules, min(self.granules.values()))
        self._sites = {
            access.instruction: runtime.site(SiteKind.RACE, access.instruction, access=access.name, size=access.size)
            for access in shared
            if any(self._planes[each.space] & WRITING_PLANES for each in access.shared)
        }
        self.site_bits = len(runtime.sites).bit_length()
        self.releases_shift = self.site_bits + SUB_GROUP_PHASE_BITS * has_sub_groups
        self._has_locks = bool(self.acquirers)
        self.barriers_shift = self.releases_shift + COUNT_BITS * self._has_locks
        # Sub-groups pass different numbers of barriers, so those counts could not be compared.
        self.item_shift = self.barriers_shift + COUNT_BITS * (self._has_locks and grouped and not has_sub_groups)
        self._orders = runtime.site(SiteKind.RELEASE, None), runtime.site(SiteKind.ACQUIRE, None)
        start = runtime.start
        self._item = start.binary(Op.SHL, local_item(start) if grouped else runtime.global_item, self.item_shift)
        self._phases = {space: runtime.variable(zero(I64)) for space in _FENCES}
        self._sub_group_phase, self._culprit = runtime.variable(zero(I64)), runtime.variable(zero(I64))
        self._releases, self._barriers = runtime.variable(zero(I64)), runtime.variable(zero(I64))
        self._has_released = runtime.variable(FALSE)  # since its latest plain access

    def watch_only(self, contended: Container[Instruction], accesses: Sequence[Access]) -> None:
        self._sites = {each: site for each, site in self._sites.items() if each in contended}
        plain = (each for each in accesses if self.watches(each) and each.plane in (Plane.READ, Plane.WRITE))
        self._has_locks &= any(segment.is_written for each in plain for segment in each.shared)

    def _plan(self, access: Access) -> None:
        planes = (1 if access.plane is Plane.WRITE else 3) << access.plane
        planes |= 3 << Plane.ATOMIC_READ if access.instruction.op is Op.CMPXCHG else 0
        for segment in access.shared:
            segment.planes |= planes
            self._planes[segment.space] |= planes
            if access.writes:  # a read of a part of a granule races with just what a read of all of it would
                self.granules[segment.space] = gcd(self.granules[segment.space], access.size, access.alignment)

    # Phases

    def pass_barrier(self, build: Builder, flags: Value) -> None:
        runtime = self._runtime
        unit = runtime.state_field("phase_unit")
        for space, fence in _FENCES.items():
            old = build.load(I64, self._phases[space])
            new = build.and_(build.add(old, unit), build.sub(runtime.state_field("group_unit"), unit))
            build.store(build.select(build.is_zero(build.and_(flags, fence)), old, new), self._phases[space])

    def pass_meeting(self, build: Builder) -> None:
        """Any barrier or collective function passes on what the group's items have acquired, whatever it fences."""
        if self._has_locks:
            _count(build, self._barriers, TRUE, self.barriers_shift, self.item_shift)

    def pass_sub_group_barrier(self, build: Builder) -> None:
        """The slow path takes the highest value for one that differs from all."""
        _count(build, self._sub_group_phase, TRUE, self.site_bits, self.releases_shift)

    # Locks and flags

    def _counts(self, build: Builder) -> Value:
        return (
            build.add(build.load(I64, self._releases), build.load(I64, self._barriers))
            if self._has_locks
            else zero(I64)
        )

    def _tell(self, build: Builder, site: int, access: Access) -> None:
        stamp = build.add(build.add(self._runtime.state_field("stamp"), self._item), self._counts(build))
        self._runtime.call(build, site, access.instruction.address, stamp)

    def before_access(self, build: Builder, access: Access) -> None:
        if self._has_locks and access.shared and access.plane is Plane.UPDATE:
            self._tell(build, self._orders[0], access)
            build.store(TRUE, self._has_released)
        elif self._has_locks and self.watches(access) and access.plane is not Plane.ATOMIC_READ:
            _count(build, self._releases, build.load(I1, self._has_released), self.releases_shift, self.barriers_shift)
            build.store(FALSE, self._has_released)

    def after_access(self, build: Builder, access: Access) -> None:
        if self._has_locks and access.instruction in self.acquirers:
            self._tell(build, self._orders[1], access)

    # Accesses

    def watches(self, access: Access) -> bool:
        return access.instruction in self._sites

    def old_contents(self, build: Builder, access: Access) -> Value | None:
        """Before a write, what it replaces, where writes of one value are let pass."""
        type = access.instruction.accessed_type
        if access.plane is not Plane.WRITE or Check.SAME_VALUE in self._runtime.checks:
            return None
        return None if isinstance(type, StructType | ArrayType) else build.load(type, access.instruction.address, 1)

    def check(self, build: Builder, access: Access, result: Value, position: Value, old: Value | None) -> None:
        """After the access, so that whoever sees its stamp also sees its value."""
        runtime = self._runtime
        is_written = all(each.planes & WRITING_PLANES for each in access.origin.usable)
        with nullcontext() if is_written else self._if_present(build, access, access.plane):
            stamping = _Stamping(self, build, access, old)
            build.store(zero(I64), self._culprit)
            for place in self._cells(build, access, position):
                if access.instruction.op is Op.CMPXCHG:  # one that fails only reads
                    replaced = build.extract(result, 1)
                    for condition, plane in ((replaced, Plane.UPDATE), (build.not_(replaced), Plane.ATOMIC_READ)):
                        with build.if_then(condition):
                            stamping.stamp(place, plane)
                else:
                    stamping.stamp(place, access.plane)
            culprit = build.load(I64, self._culprit)
            with rarely(build, build.compare("ne", culprit, 0)):
                where = as_traced(build, access.origin.segment, position)
                runtime.call(build, self._sites[access.instruction], where, culprit, stamping.own)

    @contextmanager
    def _if_present(self, build: Builder, access: Access, plane: Plane) -> Iterator[None]:
        with build.if_then(build.not_(build.is_zero(self._plane(build, access, plane)))):
            yield

    def _plane(self, build: Builder, access: Access, plane: Plane) -> Value:
        return self._runtime.segment_field(build, access.origin.segment, "planes", plane, GLOBAL_POINTER)

    def _cells(self, build: Builder, access: Access, position: Value) -> Iterator[Value]:
        """The offset in a plane of each stamp that the access covers."""
        granule = self.granules[access.shared[0].space]
        shift, count = granule.bit_length() - 1, -(-access.size // granule)
        if access.alignment < granule:
            first = build.mul(build.binary(Op.LSHR, position, shift), 8)
        elif granule <= 8:  # without a shift to the right, neighbouring items are seen to have neighbouring stamps
            first = build.mul(position, 8 // granule)
        else:
            first = build.binary(Op.ASHR, position, shift - 3, "exact")
        if count <= _MOST_UNROLLED:
            yield from (build.add(first, 8 * index) for index in range(count))
        else:
            with build.loop(0, integer(I64, count)) as index:
                yield build.add(first, build.mul(index, 8))
        if access.alignment < min(granule, access.size):
            yield build.mul(build.binary(Op.LSHR, build.add(position, access.size - 1), shift), 8)


class _Stamping:
    """The work of one access on the planes."""

    def __init__(self, races: Races, build: Builder, access: Access, old: Value | None) -> None:
        self._races, self._build, self._access, runtime = races, build, access, races._runtime
        self._is_local, self._item_unit = access.origin.is_in(build, LOCAL), 1 << races.item_shift
        self._field = runtime.state_field
        local, other = (build.load(I64, races._phases[space]) for space in (LOCAL, GLOBAL))
        shared = build.add(self._field("stamp"), build.select(self._is_local, local, other))
        shared = build.add(build.add(shared, races._sites[access.instruction]), races._counts(build))
        if access.is_asynchronous:  # as if one more item made the whole copy
            self.own = build.add(shared, build.sub(self._field("phase_unit"), self._item_unit))
        else:
            self.own = build.add(build.add(shared, build.load(I64, races._sub_group_phase)), races._item)
        self._changed: Value = TRUE
        self._overwritten: Value = TRUE
        if old:
            value, address = access.instruction.operands
            self._changed = _differ(build, old, value)
            self._overwritten = _differ(build, build.load(old.type, runtime.disguised(build, address), 1), value)

    def stamp(self, place: Value, own_plane: Plane) -> None:
        races, build, access = self._races, self._build, self._access
        used = reduce(int.__or__, (races._planes[each.space] for each in access.shared))
        for plane in _RIVALS[own_plane]:
            if used >> plane & 1:
                is_there = all(each.planes >> plane & 1 for each in access.shared)
                with nullcontext() if is_there else races._if_present(build, access, plane):
                    self._blame(self._load(plane, place), self._changed if plane is Plane.WRITE else TRUE)
        if own_plane is Plane.WRITE:
            self._store(own_plane, place)
            self._blame(self._load(own_plane, place), self._overwritten)
        else:
            self._keep_two(own_plane, Plane(own_plane + 1), place)

    def _keep_two(self, plane: Plane, other_plane: Plane, place: Value) -> None:
        build = self._build
        with build.if_then(build.not_(self._is_concurrent(self._load(plane, place)))):
            self._store(plane, place)
        first = self._load(plane, place)
        is_needed = build.compare("uge", build.xor(first, self.own), self._item_unit)
        if self._is_local is not TRUE:
            has_two_groups = self._of_other_groups(build.xor(first, self._load(other_plane, place)))
            is_needed = build.and_(is_needed, build.not_(has_two_groups))
        with build.if_then(is_needed):
            self._store(other_plane, place)

    def _load(self, plane: Plane, place: Value) -> Value:
        build, races = self._build, self._races
        stamps = races._runtime.disguised(build, races._plane(build, self._access, plane))
        return build.load(I64, build.offset(stamps, place))

    def _store(self, plane: Plane, place: Value) -> None:
        self._build.store(self.own, self._build.offset(self._races._plane(self._build, self._access, plane), place))

    def _blame(self, other: Value, matters: Value) -> None:
        build, culprit = self._build, self._races._culprit
        is_race = build.and_(self._is_concurrent(other), matters)
        build.store(build.select(is_race, other, build.load(I64, culprit)), culprit)

    def _between(self, value: Value, low: Value, high: Value) -> Value:
        return self._build.compare("ult", self._build.sub(value, low), self._build.sub(high, low))

    def _of_other_groups(self, difference: Value) -> Value:
        """A kernel without barriers and local memory has each item for a group."""
        unit = self._field("group_unit") if self._races._grouped else integer(I64, self._item_unit)
        differs = self._between(difference, unit, integer(I64, 1 << LAUNCH_SHIFT))
        return self._build.and_(differs, self._build.not_(self._is_local))

    def _is_concurrent(self, other: Value) -> Value:
        build, difference = self._build, self._build.xor(other, self.own)
        if not self._races._grouped:
            return self._of_other_groups(difference)
        in_phase = self._between(difference, integer(I64, self._item_unit), self._field("phase_unit"))
        return build.or_(in_phase, self._of_other_groups(difference))


def _count(build: Builder, slot: Value, condition: Value, low: int, high: int) -> None:
    """Adds 1 to the field between those bits, unless it is at its highest."""
    following = build.add(build.load(I64, slot), build.select(condition, integer(I64, 1 << low), 0))
    build.store(build.intrinsic("umin", following, (1 << high) - (1 << low)), slot)


def _differ(build: Builder, first: Value, second: Value) -> Value:
    if isinstance(first.type.scalar, PointerType):
        return any_bit(build, build.compare("ne", first, second))
    type = shadow_type(first.type)
    return any_bit(build, build.xor(build.bitcast(first, type), build.bitcast(second, type)))


def _acquires(access: Instruction, has_fences: bool) -> bool:
    """Whether it looks like the taking of a lock or the test of a flag: it is ordered, and its result is used.

    The result of a `volatile` read must be tested, as kernels also read plain data in that way.
    """
    is_ordered = has_fences or any(word in access.ordering for word in ("acq", "seq_cst"))
    if not (access.ordering or "volatile" in access.flags) or not is_ordered:
        return False
    if access.ordering:
        return bool(access.users)
    seen, pending = {access}, [access]
    while pending:
        for user in pending.pop().users:
            if user.op in (Op.ICMP, Op.BR, Op.SWITCH):
                return True
            if user not in seen and user.op is not Op.GEP and (user.op in ARITHMETIC or user.op is Op.PHI):
                seen.add(user)
                pending.append(user)
    return False
