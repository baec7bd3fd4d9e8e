"""Estimates a region's time for a tile, in cycles: by throughput, by latency, and by what spills from registers."""

from collections import Counter
from dataclasses import dataclass, field
from math import hypot, inf, sqrt

from cruller.analysis.accesses import Access, Accesses, indexed
from cruller.analysis.calls import is_elementwise
from cruller.analysis.loops import Loop
from cruller.analysis.shapes import Shape, dependence, is_plain
from cruller.ir.ops import ACCESSES, ATOMICS, DIVISIONS, FLOAT_BINARY, Op
from cruller.ir.types import GLOBAL, I1, FloatType, PointerType, VectorType, pointer_type
from cruller.ir.values import Block, Instruction, Value
from cruller.passes.lower_unshared import is_unshared
from cruller.passes.peel_in_step import ends_by_id
from cruller.passes.vectorize.bundles import Tile
from cruller.passes.vectorize.lane_by_lane import can_combine
from cruller.passes.vectorize.votes import is_vote
from cruller.targets.cpu.processor import Processor

Kind = tuple[bool, bool]  # whether a value needs a part for each column, and for each row
_FREE = (Op.PHI, Op.FREEZE, Op.BITCAST, Op.GEP, Op.ADDRSPACECAST, Op.RET, Op.EXTRACTELEMENT, Op.INSERTELEMENT)
_ITERATIONS = 16  # of any loop
_WINDOW = 50  # cycles' worth of instructions that the CPU overlaps by itself
_RARE = 0.02  # how often a block runs that the library marks so
_UNEVEN = 1.7  # how much longer the slowest lane iterates than the average one
_BYTES_A_CYCLE = ((8 << 20, 6), (2 << 20, 12))  # by the least size of a launch's data
_PAGE = 4096
_MOST_MASKED_PARTS = 4  # whose masks fit in AVX-512's seven registers
_MOST_PHIS = 8  # whose recurrences are followed
_OVERHEAD = 2  # of a tile, or an iteration


@dataclass
class Stretch:
    """A loop's own blocks, or those outside all loops. The counters are by `Kind`."""

    frequency: float
    cycles: Counter[Kind] = field(default_factory=Counter)
    registers: Counter[Kind] = field(default_factory=Counter)  # where most are live
    scalar_cycles: float = 0
    path: float = 0  # the longest chain of latencies
    recurrence: float = 0  # the longest that the next iteration waits for
    diverges: bool = False
    is_uneven: bool = False  # each item's data tell how often it iterates


class CostModel:
    def __init__(self, accesses: Accesses, processor: Processor, width: int, is_scalarized: bool = True) -> None:
        self.is_scalarized = is_scalarized
        self.accesses, self.shapes, self.processor, self.width = accesses, accesses.shapes, processor, width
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
        # In a tile of whole rows local ids are constants, and so are the masks and indices that come from them.
        ids = [each for each in self.shapes.structure.function.arguments if each.name.startswith("local_id")]
        self.folded_share = 0.5 if any(self.shapes[user][0] is None for each in ids for user in each.users) else 0.8
        self.transposed = 0  # accesses that are gathered unless a tile has several rows
        self.counts: Counter[Kind] = Counter()
        self.stretches = [self._measure(loop, own) for loop, own in blocks.items()]

    def size(self, tile: Tile) -> float:
        return _total(self.counts, tile)

    def time(self, tile: Tile, ids_are_known: bool = False) -> float:
        total, parts = 0.0, tile.columns * tile.rows
        for stretch in self.stretches:
            folds = ids_are_known and stretch.frequency == 1
            busy = _total(stretch.cycles, tile) * (self.folded_share if folds else 1) + _OVERHEAD
            live = _total(stretch.registers, tile) * (self.folded_share**2 if folds and self.folded_share < 0.8 else 1)
            spilled = max(0.0, live - self.processor.registers + 3)
            busy += spilled * (0.8 + 0.8 * busy / (live + 1))
            if stretch.diverges and self.processor.has_avx512:
                busy += 3 * max(0, parts - _MOST_MASKED_PARTS)
            waiting = max(stretch.recurrence, stretch.path * min(1.0, busy / _WINDOW))
            # More items agree less often. A little for each part also keeps code small where nothing is gained.
            disagreement = parts ** (0.15 if stretch.diverges else 0.03) * (_UNEVEN if stretch.is_uneven else 1)
            total += stretch.frequency * disagreement * hypot(busy, waiting)
        gathers = self.transposed * self.processor.gather_cycles * self.width * tile.columns
        total *= tile.columns if self.collides else 1
        return total + gathers * (0.5 if tile.rows in (4, 8, 16) else tile.rows)

    def memory_time(self, tile: Tile, items: int) -> float:
        """For one vector, in a launch of so many items."""
        size = sum(self.streams.values())
        speed = next((speed for least, speed in _BYTES_A_CYCLE if size * items >= least), inf)
        # The prefetcher follows one run of memory in each page, and not many pages.
        confusion = 1 + (0.5 if self.has_short_rows else 0.03) * sqrt(tile.rows - 1)
        return size * self.width / speed * confusion

    def scalar_time(self) -> float:
        """For one item that runs alone. Vector arithmetic is short for its latency, so there the path counts too."""
        total = 0.0
        for stretch in self.stretches:
            path = 0 if self.is_scalarized else stretch.path * min(1.0, stretch.scalar_cycles / (2 * _WINDOW))
            total += stretch.frequency * max(stretch.scalar_cycles + 1, stretch.recurrence * 0.8, path)
        return total

    def _measure(self, loop: Loop | None, blocks: list[Block]) -> Stretch:
        stretch = Stretch(self._frequency(loop))
        instructions = [instruction for block in blocks for instruction in block.contents()]
        latencies: dict[Instruction, float] = {}
        for instruction in instructions:
            share = _RARE if instruction.block in self.rare else 1
            kind, cycles, latency = self._cost(instruction, loop)
            stretch.cycles[kind] += cycles * share  # type: ignore[assignment]
            stretch.scalar_cycles += share * self._own_cycles(instruction)
            self.counts[kind] += 1 + int(cycles) // 2
            latencies[instruction] = latency * share
        stretch.path = max(_chains(latencies, instructions).values())
        for phi in loop.header.phis[:_MOST_PHIS] if loop else ():
            after = _chains(latencies, [phi])
            stretch.recurrence = max(stretch.recurrence, *(after.get(each, 0) for each in phi.operands))
        if loop in self.shapes.divergent_loops:
            stretch.cycles[True, False] += 2
            stretch.diverges = True
            stretch.is_uneven = any(i.op is Op.LOAD and self.accesses.kind(i) is Access.GATHERED for i in instructions)
        stretch.registers = self._pressure(instructions, loop)
        return stretch

    def _own_cycles(self, instruction: Instruction) -> float:
        op, cycles = instruction.op, _scalar_cycles(instruction)
        if op in (Op.EXTRACTELEMENT, Op.INSERTELEMENT):
            return 0.0 if self.is_scalarized else 0.7
        types = [each.type for each in (instruction, *instruction.operands) if isinstance(each.type, VectorType)]
        if not types or not cycles or self.is_scalarized:
            return cycles
        if op in DIVISIONS and _is_slow(instruction):
            return cycles * instruction.type.lanes
        registers = max(1.0, max(type.size for type in types) / self.processor.vector_bytes)
        return registers * (self.processor.vector_bytes / 6 if _is_slow(instruction) else 0.6)

    def _frequency(self, loop: Loop | None) -> float:
        """After `peel_in_step`, a loop that ends by ids is left with a few iterations."""
        if not loop:
            return 1
        is_rest = self.has_votes and loop in self.shapes.divergent_loops and ends_by_id(loop, self.shapes)
        return float(_ITERATIONS ** (min(loop.depth, 3) - is_rest))

    def _registers(self, value: Value) -> float:
        size = 4 if value.type is I1 or isinstance(value.type, PointerType) else value.type.scalar.size
        return value.type.lanes * max(1.0, size * self.width / self.processor.vector_bytes)

    def _cost(self, instruction: Instruction, loop: Loop | None) -> tuple[Kind, float, float]:
        op, shape = instruction.op, self.shapes[instruction]
        if op in ACCESSES:
            return self._access_cost(instruction, loop)
        if op is Op.BR:
            shape = dependence(self.shapes[instruction.operands[0]])
            return _kind(shape), 0.3 if shape[0] == 0 else 1.5, 0
        if op is Op.CALL and is_vote(instruction):
            return (False, False), 1, 3
        if op in _FREE:
            return _kind(shape), 0.5 * (op is Op.PHI and instruction.block in self.shapes.joins), 0
        if op is Op.CALL and not is_elementwise(instruction):
            return _kind(shape), 20 * self.width if shape[0] is None else 1, 20
        is_float = op in FLOAT_BINARY or isinstance(instruction.type, FloatType)
        cycles, latency = (
            (self.processor.vector_bytes / 6, 18) if _is_slow(instruction) else (0.5, 4 if is_float else 1)
        )
        if op is Op.MUL:
            cycles, latency = 1, 6
        return _kind(shape), 0.2 if shape[0] is not None else cycles * self._registers(instruction), latency

    def _access_cost(self, access: Instruction, loop: Loop | None) -> tuple[Kind, float, float]:
        kind, shape = self.accesses.kind(access), dependence(self.shapes[access.address])
        value = access if access.op is not Op.STORE else access.operands[0]
        registers, each_row = self._registers(value), shape[1] != 0
        if kind is Access.UNIFORM:
            return (False, each_row), 0.4 * value.type.lanes, 5
        if kind is Access.ONE_BY_ONE:
            # Lanes that exchange at one address fail each other's attempts.
            count = 1 if can_combine(access, shape[0]) else self.width * (2 if loop and access.op is Op.CMPXCHG else 1)
            return (True, True), 4 + count * _scalar_cycles(access), 20
        if kind is Access.GATHERED and self.accesses.runs_down(access, 4):
            self.transposed += 1
            return (True, True), 3 * registers, 12
        if kind is Access.GATHERED:
            stride = self.shapes[parts[1]][0] if (parts := indexed(access.address)) else None
            self.collides |= bool(loop and parts and stride and stride * parts[2] % (_PAGE // 2) == 0)
            return (True, each_row), self.processor.gather_cycles * self.width * _gathers(access), 25
        parts, down = indexed(access.address), self.shapes[access.address][1]
        if parts and not loop and parts[0].type is pointer_type(GLOBAL):
            self.streams[parts[0]] = access.accessed_type.size
            self.has_short_rows |= 0 < abs(down or 0) < _PAGE
        if kind is Access.CONTIGUOUS and access.op is Op.LOAD and parts and down:
            # A load that the row above makes too costs nothing in further rows.
            place = (access.block, *parts[:3])
            each_row = not any((*place, parts[3] + step) in self.loaded for step in (down, -down))
            self.loaded.add((*place, parts[3]))
        cycles = {Access.CONTIGUOUS: 0.6, Access.RECORDS: 2.5, Access.LIKELY_NEAR: 4}.get(kind, 2) * registers
        if value.type.lanes > 4:  # more rounds of shuffles, which are slow on small elements
            cycles *= 1.5 if value.type.scalar.size >= 4 else 3
        return (True, each_row), cycles, 7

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


def _gathers(access: Instruction) -> float:
    """How many plain gathers it is worth. Records of three or more fields move whole, and are transposed."""
    lanes = access.accessed_type.lanes
    return (lanes if lanes < 3 else 1.2 + 0.25 * lanes) * (1.4 if access.op is Op.STORE else 1)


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


def _scalar_cycles(instruction: Instruction) -> float:
    if instruction.op in ACCESSES:
        return (
            0.4 + 0.1 * (instruction.accessed_type.lanes - 1) if is_plain(instruction) else _careful_cycles(instruction)
        )
    if instruction.op is Op.CALL and not is_elementwise(instruction):
        return 0 if is_vote(instruction) else 20
    return 0 if instruction.op in _FREE else 4 if _is_slow(instruction) else 0.3


def _careful_cycles(access: Instruction) -> float:
    return 20 if access.op in ATOMICS and not is_unshared(access) else 1.3


def _kind(shape: Shape) -> Kind:
    return (True, shape[1] != 0) if shape[0] is None else (False, shape[1] is None)


def _total(counts: Counter[Kind], tile: Tile) -> float:
    return sum(count * tile.columns**across * tile.rows**down for (across, down), count in counts.items())
