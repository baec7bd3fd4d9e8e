"""Says where an unset value came from: a variable, or a place in memory.

Most values have one possible source, and cost nothing. Among several loads, it is the latest that gave this item
something unset. Among several variables, a number goes along with the value. The driver follows memory further back.
"""

from collections.abc import Mapping, Sequence

from cruller.analysis.pointers import is_memory_intrinsic
from cruller.check.instrument.runtime import Runtime, as_traced
from cruller.check.instrument.segments import UNSET, Declaration, Origin, Segment, Segments
from cruller.check.instrument.unset_values import Shadows, any_bit
from cruller.ir.builder import Builder
from cruller.ir.constants import Integer, integer, zero
from cruller.ir.ops import Op
from cruller.ir.types import I32, I64
from cruller.ir.values import Instruction, Value
from cruller.opencl.checking import ANY_OFFSET, SegmentKind

_MASK_BITS = 32


def find_variables(runtime: Runtime, segments: Segments, declarations: Sequence[Declaration]) -> dict[Value, Segment]:
    """Says where each private variable is declared. Gives a segment to each unset value, by its `@unset`."""
    found, by_number = dict[Value, Segment](), dict[int, Segment]()
    for call in (each for each in runtime.kernel.instructions(Op.CALL) if each.callee_name.startswith(UNSET)):
        number = call.operands[0]
        assert isinstance(number, Integer)
        for user in call.used_by:
            if is_memory_intrinsic(user) or (user.op is Op.STORE and _is_slot(user.address)):
                segment = segments[user.operands[user.op is Op.STORE]].candidates[0]
            else:
                segment = found[call] = by_number.get(number.value) or segments.add_value()
                by_number[number.value] = segment
            if "declared" not in segment.facts:
                name, first_use = declarations[number.value]
                segment.facts["declared"] = runtime.places.declaration(name, first_use.position) if first_use else None
    return found


def _is_slot(pointer: Value) -> bool:
    return isinstance(pointer, Instruction) and pointer.op is Op.ALLOCA


class Origins:
    def __init__(
        self,
        runtime: Runtime,
        shadows: Shadows,
        variables: Mapping[Value, Segment],
        loads: Mapping[Instruction, Origin],
    ) -> None:
        self._shadows, self._variables = shadows, frozenset(variables.values())
        self._sources: dict[Value, frozenset[Segment]] = {call: frozenset({each}) for call, each in variables.items()}
        for value, origin in loads.items():
            self._sources[value] = frozenset(each for each in origin.usable if not each.is_set)
        self._spread()
        self._segment, self._position = runtime.variable(zero(I32)), runtime.variable(zero(I64))
        self._chosen: dict[Value, Value] = {}
        self._choose_variables()

    def _spread(self) -> None:
        sources, has_grown = self._sources, True
        while has_grown:
            has_grown = False
            for each in self._shadows.derived:
                own = sources.get(each, frozenset())
                merged = own.union(*(sources.get(operand, ()) for operand in self._shadows.inputs(each)))
                has_grown |= each.op is Op.PHI and len(merged) > len(own)
                sources[each] = merged

    def _variables_of(self, value: Value) -> frozenset[Segment]:
        return self._sources.get(value, frozenset()) & self._variables

    def _variable(self, value: Value) -> Value:
        return self._chosen.get(value) or integer(I32, min((v.number for v in self._variables_of(value)), default=0))

    def _choose_variables(self) -> None:
        ambiguous = [each for each in self._shadows.derived if len(self._variables_of(each)) > 1]
        for each in ambiguous:
            build = Builder.before(each)
            if each.op is Op.PHI:
                self._chosen[each] = build.phi(I32)
                continue
            *others, last = (operand for operand in self._shadows.inputs(each) if self._variables_of(operand))
            chosen = self._variable(last)
            for operand in reversed(others):
                chosen = build.select(any_bit(build, self._shadows[operand]), self._variable(operand), chosen)
            self._chosen[each] = chosen
        for phi in (each for each in ambiguous if each.op is Op.PHI):
            number = self._chosen[phi]
            assert isinstance(number, Instruction)
            number.set_incoming([(self._variable(value), block) for value, block in phi.incoming])

    def note_load(self, build: Builder, shadow: Value, origin: Origin, position: Value) -> None:
        is_unset = any_bit(build, shadow)
        news = [(self._segment, I32, build.resize(origin.segment, I32))]
        news += [(self._position, I64, position)] * any(each.kind is SegmentKind.BUFFER for each in origin.usable)
        for slot, type, value in news:
            build.store(build.select(is_unset, value, build.load(type, slot)), slot)

    def of(self, build: Builder, value: Value) -> Value:
        """For a value that is unset, as the driver takes it."""
        variable, memory = self._variable(value), self._sources.get(value, frozenset()) - self._variables
        likeliest = variable if self._variables_of(value) else integer(I32, max((s.number for s in memory), default=0))
        unplaced = as_traced(build, likeliest, integer(I64, ANY_OFFSET))
        if not memory or (len(self._sources[value]) == 1 and next(iter(memory)).kind is not SegmentKind.BUFFER):
            return unplaced
        latest, is_traced = build.load(I32, self._segment), any(each.kind is SegmentKind.NOWHERE for each in memory)
        mask = -2 if is_traced else sum({1 << each.number % _MASK_BITS for each in memory}) & -2
        bit = build.and_(build.binary(Op.LSHR, integer(I32, mask), build.and_(latest, _MASK_BITS - 1)), 1)
        return build.select(build.is_zero(bit), unplaced, as_traced(build, latest, build.load(I64, self._position)))
