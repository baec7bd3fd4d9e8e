"""Proves that no two work-items can access one byte, for the launches of one variant.

    out[y * 640 + x], with x below 640    =>    the offset's digits are y and x, and so it tells whose it is

Each offset is taken apart into ids and other terms. Ids can be read back from it if, going from the smallest factor to
the largest, each factor exceeds all that the smaller ones can add up to.
"""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from cruller.analysis.ranges import Place, Range, Ranges, exactly, hull, whole
from cruller.checker.instrument.access import Access
from cruller.checker.instrument.promises import Promises, query_of
from cruller.ir.intrinsics import GLOBAL_ID, GROUP_ID, LOCAL_ID
from cruller.ir.ops import Op
from cruller.ir.values import Instruction, Value

_MOST_DEPTH = 24
_IDS = frozenset((name, dimension) for name in (GLOBAL_ID, LOCAL_ID, GROUP_ID) for dimension in range(3))


class _Term(NamedTuple):
    what: Hashable  # an id's name and dimension, or a value
    factor: int
    range: Range


class _Sum(NamedTuple):
    """Exact, without any wrapping."""

    terms: tuple[_Term, ...] = ()
    constant: int = 0

    def times(self, factor: int) -> "_Sum":
        return _Sum(tuple(each._replace(factor=each.factor * factor) for each in self.terms), self.constant * factor)

    def plus(self, other: "_Sum") -> "_Sum":
        return _Sum(self.terms + other.terms, self.constant + other.constant)


class Ownership:
    def __init__(self, ranges: Ranges, promises: Promises) -> None:
        self._ranges, self._promises = ranges, promises

    def holds(self, accesses: Sequence[Access], in_one_group: bool) -> bool:
        """For accesses that all go to one segment."""
        places = [(each, self._ranges.place(each.instruction.block)) for each in accesses]
        sums = [(self._sum(each.origin.offset, place, _MOST_DEPTH), each.size) for each, place in places]
        by_groups = [(self._by_groups(total), size) for total, size in sums]
        return any(self._tell_ids(each, in_one_group) for each in (sums, by_groups))

    def _sum(self, value: Value, place: Place, depth: int) -> _Sum:
        range = self._ranges.at(value, place) or whole(value)
        if range.low == range.high and not query_of(value):
            return _Sum((), range.low)
        total = self._taken_apart(value, place, depth - 1) if isinstance(value, Instruction) and depth else None
        if total is None:
            return _Sum((_Term(query_of(value) or value, 1, range),))
        if len(total.terms) == 1 and total.terms[0].factor == 1:  # a test of this value bounds its term
            own, moved = total.terms[0].range, range.plus(exactly(-total.constant))
            narrowed = Range(max(own.low, moved.low), min(own.high, moved.high))
            return _Sum((total.terms[0]._replace(range=narrowed),), total.constant)
        return total

    def _taken_apart(self, value: Instruction, place: Place, depth: int) -> _Sum | None:
        ranges, op = self._ranges, value.op
        if op is Op.PHI:
            return self._counted(value, place, depth)
        if op not in (Op.ADD, Op.SUB, Op.MUL, Op.SHL, Op.TRUNC, Op.SEXT, Op.ZEXT):
            return None
        result, first = ranges.unwrapped(value, place), ranges.at(value.operands[0], place)
        if not (result and first and result.within(whole(value))) or (op is Op.ZEXT and first.low < 0):
            return None
        # Each operand is followed less deeply than one alone, which bounds the work.
        parts = [self._sum(each, place, depth - len(value.operands) + 1 if depth else 0) for each in value.operands]
        if op in (Op.ADD, Op.SUB):
            return parts[0].plus(parts[1].times(1 if op is Op.ADD else -1))
        if op is Op.SHL:
            by = parts[1].constant
            return None if parts[1].terms or result == whole(value) else parts[0].times(1 << by)
        if op is Op.MUL:
            varying, fixed = sorted(parts, key=lambda each: not each.terms)
            return None if fixed.terms else varying.times(fixed.constant)
        return parts[0]

    def _counted(self, phi: Instruction, place: Place, depth: int) -> _Sum | None:
        """A counter is its start and a number of equal steps."""
        ranges = self._ranges
        if not (found := ranges.progression(phi)):
            return None
        start, step, later = ranges.at(*found[:2]), ranges.step(*found[2:]), ranges.unwrapped(*found[2:])
        now = ranges.at(phi, place)
        if not (start and step and later and now and later.within(whole(phi)) and step.low == step.high != 0):
            return None
        steps = max(now.high - start.low if step.low > 0 else start.high - now.low, 0) // abs(step.low)
        return self._sum(found[0], place, depth).plus(_Sum((_Term(phi, step.low, Range(0, steps)),)))

    def _by_groups(self, total: _Sum) -> _Sum:
        """With each global id as that of a group and a local one."""
        promises, terms = self._promises, list[_Term]()
        for term in total.terms:
            d = next((d for d in range(3) if term.what == (GLOBAL_ID, d)), None)
            if d is None or not (promises.starts_at_zero and (size := promises.local_size[d])):
                terms.append(term)
                continue
            terms.append(_Term((LOCAL_ID, d), term.factor, Range(0, size - 1)))
            terms.append(_Term((GROUP_ID, d), term.factor * size, Range(0, term.range.high // size)))
        return _Sum(tuple(terms), total.constant)

    def _names_an_item(self, ids: set[Hashable], in_one_group: bool) -> bool:
        def is_known(d: int) -> bool:
            size, local = self._promises.global_size[d], self._promises.local_size[d]
            knows_group = in_one_group or (GROUP_ID, d) in ids or size == local != 0
            return size == 1 or (GLOBAL_ID, d) in ids or (knows_group and ((LOCAL_ID, d) in ids or local == 1))

        return all(map(is_known, range(3)))

    def _tell_ids(self, sums: Sequence[tuple[_Sum, int]], in_one_group: bool) -> bool:
        factors = [_factors_of_ids(total) for total, _ in sums]
        if any(each != factors[0] for each in factors) or not self._names_an_item(set(factors[0]), in_one_group):
            return False
        ids = []
        for what, factor in factors[0].items():
            seen = hull(term.range for total, _ in sums for term in total.terms if term.what == what)
            assert seen
            ids.append((abs(factor), max(seen.high - seen.low, 0)))
        # Whole planes of an array with one element for each item do not matter.
        plane = max((factor * (span + 1) for factor, span in ids), default=0)
        return _are_digits(ids, _other_digits(sums, 0), 0) or _are_digits(ids, _other_digits(sums, plane), plane)


def _factors_of_ids(total: _Sum) -> dict[Hashable, int]:
    factors: dict[Hashable, int] = {}
    for term in total.terms:
        if term.what in _IDS:
            factors[term.what] = factors.get(term.what, 0) + term.factor
    return {what: factor for what, factor in factors.items() if factor}


def _other_digits(sums: Sequence[tuple[_Sum, int]], plane: int) -> list[tuple[int, int]]:
    """Each factor with the span of what it multiplies, in all of the accesses. Multiples of `plane` are left out."""
    rows: list[dict[int, Range]] = []
    for total, size in sums:
        start = (total.constant - sums[0][0].constant) % plane if plane else total.constant
        rows.append(row := {1: Range(start, start + size - 1)})
        for what, factor, range in total.terms:
            if what not in _IDS and factor and (not plane or factor % plane):
                signed = range.times(exactly(1 if factor > 0 else -1))
                row[abs(factor)] = row.get(abs(factor), exactly(0)).plus(signed)
    spans = {factor: hull(row.get(factor, exactly(0)) for row in rows) for each in rows for factor in each}
    return [(factor, span.high - span.low) for factor, span in spans.items() if span]


def _are_digits(ids: list[tuple[int, int]], others: list[tuple[int, int]], limit: int) -> bool:
    below, has_passed_an_id = 0, False
    for factor, is_id, span in sorted([(f, False, s) for f, s in others] + [(f, True, s) for f, s in ids]):
        has_passed_an_id |= is_id and span > 0
        if has_passed_an_id and span and factor <= below:
            return False
        below += factor * span
    return not limit or below < limit
