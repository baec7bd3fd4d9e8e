"""Estimates a region's time for a tile, in cycles: by throughput, by latency, and by what spills from registers."""

from collections import Counter
from collections.abc import Iterator
from math import hypot, sqrt

from cruller.analysis.accesses import Access, Accesses, indexed
from cruller.analysis.callees import staying_callee
from cruller.analysis.calls import is_elementwise
from cruller.analysis.loops import UNKNOWN_ITERATIONS, Loop
from cruller.analysis.own_loops import widest_element
from cruller.analysis.shapes import Shape, dependence, is_plain
from cruller.analysis.steps import iterations_of
from cruller.ir.ops import ACCESSES, ATOMICS, DIVISIONS, FLOAT_BINARY, Op
from cruller.ir.types import GLOBAL, I1, FloatType, PointerType, VectorType, pointer_type
from cruller.ir.values import Block, Instruction, Value
from cruller.kernel.inputs import LocalId
from cruller.passes.lower.unshared import is_unshared
from cruller.passes.optimize.pack_fields import PACKED, is_conversion
from cruller.passes.optimize.peel_in_step import ends_by_id
from cruller.passes.vectorize.bundles import Tile
from cruller.passes.vectorize.lane_by_lane import can_combine
from cruller.passes.vectorize.votes import is_vote
from cruller.records import dataclass, field
from cruller.targets.cpu.processor import Processor
from cruller.targets.cpu.schedule import weights
from cruller.targets.cpu.schedule.costs import TABLES, kind_of

Kind = tuple[bool, bool]  # whether a value needs a part for each column, and for each row
_FREE = (Op.PHI, Op.FREEZE, Op.BITCAST, Op.GEP, Op.ADDRSPACECAST, Op.RET, Op.EXTRACTELEMENT, Op.INSERTELEMENT)
_PAGE = 4096
_TRANSPOSED_ROWS = (4, 8, 16)
_ACCESS_WEIGHTS = {Access.RECORDS: weights.STRIDED_ACCESS, Access.LIKELY_NEAR: weights.NEAR_ACCESS}


@dataclass
class Section:
    """A loop's own blocks, or those outside all loops. The counters are by `Kind`."""

    frequency: float
    is_loop: bool
    cycles: Counter[Kind] = field(default_factory=Counter)
    registers: Counter[Kind] = field(default_factory=Counter)  # where most are live
    scalar_cycles: float = 0
    path: float = 0  # the longest chain of latencies
    recurrence: float = 0  # the longest that the next iteration waits for
    diverges: bool = False
    own_lanes: float = 1  # its iterations that take the time of one, where an item runs alone
    uneven_loops: int = 0  # of this and those around it: each item's data tell how often they iterate


class CostModel:
    def __init__(self, accesses: Accesses, processor: Processor, width: int, is_scalarized: bool = True) -> None:
        self.is_scalarized, self.costs = is_scalarized, TABLES[kind_of(processor)]
        self.accesses, self.shapes, self.processor, self.width = accesses, accesses.shapes, processor, width
        self.tile_weights = weights.for_tiles(processor)
        loops = self.shapes.structure.loops
        self.rare = self.shapes.structure.rare_blocks()
        blocks: dict[Loop | None, list[Block]] = {}
        for block in loops.dominators.order:
            blocks.setdefault(loops.innermost.get(block), []).append(block)
        self.loaded: set[tuple[object, ...]] = set()
        self.streams: dict[Value, int] = {}  # the bytes that each item takes from a buffer, outside loops
        self.has_short_rows = False
        self.has_votes = any(map(is_vote, self.shapes.structure.function.instructions(Op.CALL)))
        self.collides = False  # lanes follow runs of memory that share sets of the cache
        self.rows_collide = False  # likewise the rows that a tile writes
        # In a tile of whole rows local ids are constants, and so are the masks and indices that come from them.
        ids = [each for each in self.shapes.structure.function.arguments if isinstance(each.input, LocalId)]
        self.ids_make_masks = any(self.shapes[user][0] is None for each in ids for user in each.users)
        self.transposed = 0  # accesses that are gathered unless a tile has several rows
        self._costs: dict[Instruction, tuple[float, Kind, float]] = {}  # with how often each runs
        self._unevenness: dict[Loop, bool] = {}
        self.counts: Counter[Kind] = Counter()
        self.sections = [self._measure(loop, own) for loop, own in blocks.items()]

    def size(self, tile: Tile) -> float:
        return _total(self.counts, tile)

    def time(self, tile: Tile, ids_are_known: bool = False) -> float:
        total = sum(self._time_in(section, tile, ids_are_known and not section.is_loop) for section in self.sections)
        gathers = self.transposed * self.costs.gathered_element * self.width * tile.columns
        total *= tile.columns if self.collides else 1
        total *= max(1, tile.rows / weights.ROWS_IN_A_SET) if self.rows_collide and not self.transposed else 1
        return total + gathers * (weights.TRANSPOSED_SHARE if tile.rows in _TRANSPOSED_ROWS else tile.rows)

    def _time_in(self, section: Section, tile: Tile, folds: bool) -> float:
        parts = tile.columns * tile.rows
        share = 1 if not folds else weights.FOLDED_SHARE_WITH_MASKS if self.ids_make_masks else weights.FOLDED_SHARE
        busy = _total(section.cycles, tile) * share + weights.OVERHEAD
        live = _total(section.registers, tile) * (share**2 if self.ids_make_masks else 1)
        spilled = max(0.0, live - self.processor.registers + self.tile_weights.reserved_registers)
        busy += spilled * (self.tile_weights.spill + self.tile_weights.reload * busy / (live + 1))
        if section.diverges and self.processor.has_avx512:
            busy += weights.MASK_SPILL * max(0, parts - weights.MASK_REGISTERS)
        waiting = max(section.recurrence, section.path * min(1.0, busy / weights.OVERLAPPED))
        power = self.tile_weights.divergent_power if section.diverges else weights.CONVERGENT_POWER
        disagreement: float = parts**power
        disagreement *= weights.UNEVEN_LANES ** min(section.uneven_loops, weights.MOST_UNEVEN_LOOPS)
        return section.frequency * disagreement * hypot(busy, waiting)

    def memory_time(self, tile: Tile, items: int) -> float:
        """For one vector, in a launch of so many items."""
        size, costs = sum(self.streams.values()), self.costs
        if size * items < costs.own_cache_bytes:
            return 0
        is_cached = size * items < costs.least_streamed(self.processor) * weights.UNCACHED_SHARE
        speed = costs.last_cache_bytes_a_cycle if is_cached else costs.memory_bytes_a_cycle
        confusion = 1 + (weights.SHORT_ROWS if self.has_short_rows else weights.LONG_ROWS) * sqrt(tile.rows - 1)
        return size * self.width / speed * confusion

    def instruction_times(self, tile: Tile | None) -> Iterator[tuple[Instruction, float]]:
        """For the items of one vector, by throughput alone. Without a tile they run one at a time."""
        for instruction, (frequency, (across, down), cycles) in self._costs.items():
            if tile:
                yield instruction, frequency * cycles / tile.columns ** (not across) / tile.rows ** (not down)
            else:
                yield instruction, frequency * self._own_cycles(instruction) * self.width

    def scalar_time(self) -> float:
        """For one item that runs alone. Vector arithmetic is short for its latency, so there the path counts too."""
        total = 0.0
        for section in self.sections:
            share = weights.SEARCH_RECURRENCE_SHARE if section.uneven_loops else weights.SCALAR_RECURRENCE_SHARE
            busy, recurrence = section.scalar_cycles, section.recurrence * share
            path = 0 if self.is_scalarized else section.path * min(1.0, busy / (2 * weights.OVERLAPPED))
            total += section.frequency * max(busy + weights.SCALAR_OVERHEAD, recurrence, path) / section.own_lanes
        return total

    def _measure(self, loop: Loop | None, blocks: list[Block]) -> Section:
        section = Section(self._frequency(loop), is_loop=bool(loop))
        instructions = [instruction for block in blocks for instruction in block.contents()]
        latencies: dict[Instruction, float] = {}
        for instruction in instructions:
            share = weights.RARE_SHARE if instruction.block in self.rare else 1
            kind, cycles, latency = self._cost(instruction, loop)
            section.cycles[kind] += cycles * share  # type: ignore[assignment]
            self._costs[instruction] = section.frequency * share, kind, cycles
            section.scalar_cycles += share * self._own_cycles(instruction)
            self.counts[kind] += 1 + int(cycles) // 2
            latencies[instruction] = latency * share
        section.path = max(_chains(latencies, instructions).values())
        for phi in loop.header.phis[: weights.MOST_RECURRENCES] if loop else ():
            after = _chains(latencies, [phi])
            section.recurrence = max(section.recurrence, *(after.get(each, 0) for each in phi.operands))
        if loop in self.shapes.divergent_loops:
            section.cycles[True, False] += weights.DIVERGENT_LATCH
            section.diverges = True
        section.uneven_loops = sum(map(self._is_uneven, self.shapes.structure.loops.around(blocks[0])))
        if not self.is_scalarized and loop and (size := widest_element(loop)):
            section.own_lanes = max(1, self.processor.vector_bytes / size * weights.OWN_LOOP_EFFICIENCY)
        section.registers = self._pressure(instructions, loop)
        return section

    def _is_uneven(self, loop: Loop) -> bool:
        if loop not in self._unevenness:
            loads = (each for block in loop.blocks for each in block.instructions(Op.LOAD))
            gathers = (self.accesses.kind(each) is Access.GATHERED for each in loads)
            self._unevenness[loop] = loop in self.shapes.divergent_loops and any(gathers)
        return self._unevenness[loop]

    def _own_cycles(self, instruction: Instruction) -> float:
        op, cycles = instruction.op, self._scalar_cycles(instruction)
        if op in (Op.EXTRACTELEMENT, Op.INSERTELEMENT):
            return 0.0 if self.is_scalarized else weights.OWN_VECTOR_ELEMENT
        types = [each.type for each in (instruction, *instruction.operands) if isinstance(each.type, VectorType)]
        if not types or not cycles or self.is_scalarized or staying_callee(instruction):
            return cycles
        if op in DIVISIONS and _is_slow(instruction):
            return cycles * instruction.type.lanes
        registers = max(1.0, max(type.size for type in types) / self.processor.vector_bytes)
        return registers * (self._division if _is_slow(instruction) else weights.OWN_VECTOR_OPERATION)

    def _scalar_cycles(self, instruction: Instruction) -> float:
        op, costs = instruction.op, self.costs
        if op in ACCESSES and is_plain(instruction):
            return costs.scalar_access + weights.FURTHER_LANE * (instruction.accessed_type.lanes - 1)
        if op in ACCESSES:
            return costs.atomic if op in ATOMICS and not is_unshared(instruction) else costs.unshared_atomic
        if op is Op.CALL and not is_elementwise(instruction):
            return (
                0
                if is_vote(instruction) or is_conversion(instruction)
                else weights.CALL + len(_callee_body(instruction)) * costs.scalar_operation
            )
        return 0 if op in _FREE else costs.scalar_division if _is_slow(instruction) else costs.scalar_operation

    @property
    def _division(self) -> float:
        return self.processor.vector_bytes * self.costs.division_of_a_byte

    def _frequency(self, loop: Loop | None) -> float:
        """After `peel_in_step`, a loop that ends by ids is left with a few iterations."""
        if not loop:
            return 1
        is_rest = self.has_votes and loop in self.shapes.divergent_loops and ends_by_id(loop, self.shapes)
        unknown = UNKNOWN_ITERATIONS if loop.depth <= weights.DEEPEST_LOOP else 1
        return self._frequency(loop.parent) * (1 if is_rest else iterations_of(loop) or unknown)

    def _registers(self, value: Value) -> float:
        size = weights.LANE_BYTES if value.type is I1 or isinstance(value.type, PointerType) else value.type.scalar.size
        return value.type.lanes * max(1.0, size * self.width / self.processor.vector_bytes)

    def _cost(self, instruction: Instruction, loop: Loop | None) -> tuple[Kind, float, float]:
        """What it is needed for, its cycles each time, and its latency."""
        op, shape, costs = instruction.op, self.shapes[instruction], self.costs
        if op in ACCESSES:
            return self._access_cost(instruction, loop)
        if op is Op.BR:
            shape = dependence(self.shapes[instruction.operands[0]])
            return _kind(shape), weights.UNIFORM_BRANCH if shape[0] == 0 else weights.DIVERGENT_BRANCH, 0
        if op is Op.CALL and is_vote(instruction):
            return (False, False), weights.VOTE, weights.VOTE_LATENCY
        if is_conversion(instruction):
            shuffles = weights.STRIDED_ACCESS - costs.vector_access
            return _kind(shape), shuffles * self._registers(instruction), costs.vector_load_latency
        if op in _FREE:
            return _kind(shape), weights.BLEND * (op is Op.PHI and instruction.block in self.shapes.joins), 0
        if shape[0] is None and (size := sum(each.type.lanes for each in _callee_body(instruction))):
            return (True, True), weights.CALL + size * costs.vector_operation, weights.CALL
        if op is Op.CALL and not is_elementwise(instruction):
            return _kind(shape), weights.CALL * self.width if shape[0] is None else 1, weights.CALL
        if op is Op.MUL:
            cycles, latency = costs.vector_multiplication, costs.multiplication_latency
        elif _is_slow(instruction):
            cycles, latency = self._division, costs.division_latency
        else:
            is_float = op in FLOAT_BINARY or isinstance(instruction.type, FloatType)
            cycles, latency = costs.vector_operation, costs.float_latency if is_float else costs.integer_latency
        is_affine = shape[0] is not None
        return _kind(shape), weights.AFFINE_OPERATION if is_affine else cycles * self._registers(instruction), latency

    def _access_cost(self, access: Instruction, loop: Loop | None) -> tuple[Kind, float, float]:
        kind, shape, costs = self.accesses.kind(access), dependence(self.shapes[access.address]), self.costs
        value = access if access.op is not Op.STORE else access.operands[0]
        registers, each_row = self._registers(value), shape[1] != 0
        if kind is Access.UNIFORM:
            return (False, each_row), costs.scalar_access * value.type.lanes, costs.scalar_load_latency
        if kind is Access.ONE_BY_ONE:
            attempts = weights.FAILED_EXCHANGES if loop and access.op is Op.CMPXCHG else 1
            count = 1 if can_combine(access, shape[0]) else self.width * attempts
            return (True, True), weights.LANE_BY_LANE + count * self._scalar_cycles(access), costs.atomic
        if kind is Access.GATHERED and self.accesses.runs_down(access, _TRANSPOSED_ROWS[0]):
            self.transposed += 1
            return (True, True), weights.TRANSPOSED_ACCESS * registers, weights.TRANSPOSED_LATENCY
        if kind is Access.GATHERED:
            stride = self.shapes[parts[1]][0] if (parts := indexed(access.address)) else None
            self.collides |= bool(loop and parts and stride and stride * parts[2] % (_PAGE // 2) == 0)
            return (True, each_row), costs.gathered_element * self.width * _gathers(access), costs.gather_latency
        parts, down = indexed(access.address), self.shapes[access.address][1]
        if parts and not loop and parts[0].type is pointer_type(GLOBAL):
            self.streams[parts[0]] = access.accessed_type.size
            self.has_short_rows |= 0 < abs(down or 0) < _PAGE
            self.rows_collide |= access.op is Op.STORE and bool(down) and (down or 0) % _PAGE == 0
        if kind is Access.CONTIGUOUS and access.op is Op.LOAD and parts and down:
            # A load that the row above makes too costs nothing in further rows.
            place = (access.block, *parts[:3])
            each_row = not any((*place, parts[3] + step) in self.loaded for step in (down, -down))
            self.loaded.add((*place, parts[3]))
        if PACKED in access.metadata:
            return (True, each_row), costs.vector_access * registers, costs.vector_load_latency
        cycles = costs.vector_access if kind is Access.CONTIGUOUS else _ACCESS_WEIGHTS.get(kind, weights.TESTED_ACCESS)
        cycles *= registers
        if value.type.lanes > weights.MOST_CHEAP_FIELDS:
            is_narrow = value.type.scalar.size < weights.LANE_BYTES
            cycles *= weights.NARROW_FIELD_SHUFFLES if is_narrow else weights.WIDE_FIELD_SHUFFLES
        return (True, each_row), cycles, costs.vector_load_latency

    def _pressure(self, instructions: list[Instruction], loop: Loop | None) -> Counter[Kind]:
        place = {instruction: at for at, instruction in enumerate(instructions)}
        spans: dict[Value, tuple[int, int]] = {}
        for at, instruction in enumerate(instructions):
            for value in instruction.operands:
                if self.shapes[value][0] is None and not (value.type is I1 and self.processor.has_avx512):
                    goes_round = bool(loop) and (value not in place or place[value] > at)
                    start = place.get(value, 0)  # type: ignore[call-overload]
                    spans[value] = start, max(len(instructions) if goes_round else at, spans.get(value, (0, 0))[1])
        changes = sorted(
            (
                (at, sign, _kind(self.shapes[value]), self._registers(value))
                for value, span in spans.items()
                for at, sign in zip(span, (1, -1), strict=True)
            )
        )
        live, most = Counter[Kind](), Counter[Kind]()
        for _, sign, kind, registers in changes:
            live[kind] += int(sign * registers)
            if live.total() > most.total():
                most = live.copy()
        return most


def _callee_body(instruction: Instruction) -> list[Instruction]:
    """Empty unless it calls a function that stays, and so runs in vectors too."""
    callee = staying_callee(instruction)
    return list(callee.instructions()) if callee else []


def _gathers(access: Instruction) -> float:
    """How many plain gathers it is worth."""
    lanes = access.accessed_type.lanes
    gathers = lanes if lanes < weights.LEAST_RECORD_FIELDS else weights.RECORD + weights.RECORD_FIELD * lanes
    return gathers * (weights.SCATTER if access.op is Op.STORE else 1)


def _chains(latencies: dict[Instruction, float], starts: list[Instruction]) -> dict[Value, float]:
    """When each instruction that depends on `starts` has its result."""
    ready: dict[Value, float] = {}
    is_start = set(starts)
    for instruction, latency in latencies.items():
        waits = [ready[each] for each in instruction.operands if each in ready]
        if waits or instruction in is_start:
            ready[instruction] = latency + max(waits, default=0)
    return ready


def _is_slow(instruction: Instruction) -> bool:
    if instruction.op in DIVISIONS:
        return not instruction.operands[1].is_constant
    return instruction.op is Op.FDIV or instruction.callee_name.startswith("llvm.sqrt")


def _kind(shape: Shape) -> Kind:
    return (True, shape[1] != 0) if shape[0] is None else (False, shape[1] is None)


def _total(counts: Counter[Kind], tile: Tile) -> float:
    return sum(count * tile.columns**across * tile.rows**down for (across, down), count in counts.items())
