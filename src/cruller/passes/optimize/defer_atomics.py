"""Collects a thread's atomic updates of a buffer that the kernel never reads, and applies them when it is done.

    atomicrmw add ptr %bins[%i], 1    =>    if (%i < 4096) %table[%i] += 1 else atomicrmw add ptr %bins[%i], 1

Nobody can tell, provided that no other argument overlaps the buffer and the kernel does not signal the host.
"""

from cruller.analysis.pointers import uses_of
from cruller.ir.builder import Builder
from cruller.ir.constants import constant
from cruller.ir.intrinsics import UNSHARED
from cruller.ir.ops import Op
from cruller.ir.types import IntType, Type, bit_width, int_type, round_up, vector_type
from cruller.ir.values import Function, Instruction, Value
from cruller.kernel.areas import Areas, start_of
from cruller.kernel.inputs import Area, BufferArgument
from cruller.passes.elementwise import REDUCTIONS
from cruller.passes.lower.narrow_addresses import Offsets, value_of
from cruller.records import dataclass

_ENTRIES = 4096
_RUN = 16  # entries that are tested at once


@dataclass(frozen=True)
class Table:
    area: Area
    buffer: BufferArgument
    operation: str
    type: Type

    @property
    def _neutral(self) -> int:
        return REDUCTIONS[self.operation][1](bit_width(self.type))

    def clear(self, build: Builder, table: Value) -> None:
        with build.loop(constant(int_type(64), 0), self.area.size, _RUN * self.type.size) as start:
            build.store(constant(vector_type(self.type, _RUN), self._neutral), build.offset(table, start), 1)

    def apply(self, build: Builder, table: Value, buffer: Value) -> None:
        size = self.type.size
        with build.loop(constant(int_type(64), 0), self.area.size, _RUN * size) as start:
            run = build.load(vector_type(self.type, _RUN), build.offset(table, start), 1)
            changed = build.bitcast(build.compare("ne", run, self._neutral), int_type(_RUN))
            with (
                build.if_then(build.compare("ne", changed, 0)),
                build.loop(start, build.add(start, _RUN * size), size) as at,
            ):
                value = build.load(self.type, build.offset(table, at))
                with build.if_then(build.compare("ne", value, self._neutral)):
                    build.atomic(self.operation, build.offset(buffer, at), value)


def defer_atomics(item: Function, areas: Areas) -> list[Table]:
    tables, offsets = [], Offsets(item)
    for buffer in list(item.arguments):
        if not isinstance(input := buffer.input, BufferArgument):
            continue
        uses = uses_of(buffer)
        kinds = {
            _kind(each) if offsets.root(each.address) is buffer else None for each in uses.accesses if _is_blind(each)
        }
        if uses.escapes or not all(map(_is_blind, uses.accesses)) or len(kinds) != 1 or not (kind := kinds.pop()):
            continue
        sums, size = [offsets.of(each.address) for each in uses.accesses], kind[1].size
        if any((each.factor | each.constant) % size for each in sums):
            continue
        needed = _ENTRIES if any(each.factor for each in sums) else 1 + max(each.constant // size for each in sums)
        entries = round_up(min(max(needed, 1), _ENTRIES), _RUN)
        tables.append(table := Table(areas.fixed(entries * size), input, *kind))
        for atomic, offset in zip(uses.accesses, sums, strict=True):
            build = Builder.before(atomic)
            index, value = value_of(build, offset, size), atomic.operands[1]
            fits = build.compare("ult", index, entries)
            with build.if_then(fits):
                build.atomic(
                    atomic.predicate, build.gep(table.type, start_of(table.area, item), index), value, UNSHARED
                )
            with build.if_then(build.not_(fits)):
                build.insert(atomic.copy())
            atomic.erase()
    return tables


def _is_blind(access: Instruction) -> bool:
    """Whether it is an update whose order among its like does not matter."""
    is_update = access.op is Op.ATOMICRMW and access.predicate in REDUCTIONS
    return is_update and not access.users and isinstance(access.type, IntType)


def _kind(atomic: Instruction) -> tuple[str, Type]:
    return "add" if atomic.predicate == "sub" else atomic.predicate, atomic.type
