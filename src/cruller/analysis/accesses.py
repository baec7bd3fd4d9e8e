"""How the items of a vector reach memory."""

from enum import Enum
from functools import cached_property
from itertools import pairwise

from cruller.analysis.patterns import guess_pattern
from cruller.analysis.shapes import UNIFORM, VARYING, Shape, Shapes, is_plain, join
from cruller.ir.constants import Integer
from cruller.ir.ops import Op
from cruller.ir.types import IntType, NumberType, PointerType
from cruller.ir.values import Argument, Instruction, Value

MOST_FIELDS = 8  # of records that are read in whole vectors
_MOST_VECTORS = 3  # that a pattern spans, for each field


class Access(Enum):
    UNIFORM = "one address"
    CONTIGUOUS = "contiguous"
    REVERSED = "contiguous, backwards"
    RECORDS = "strided, in whole vectors"
    EXCHANGED = "contiguous, with lanes exchanged"
    LIKELY_CONTIGUOUS = "contiguous where a test finds it so, else gathered"
    LIKELY_UNIFORM = "one address where a test finds it so, else gathered"
    LIKELY_NEAR = "in whole vectors and shuffled where a test allows it, else gathered"
    GATHERED = "gathered"
    ONE_BY_ONE = "one item at a time"


class LikelyShapes(Shapes):
    """What holds for most vectors: they do not wrap, and lie within one row, away from its ends."""

    def __init__(self, exact: Shapes, inputs: dict[Argument, Shape]) -> None:
        data = [load for load in exact.structure.function.instructions(Op.LOAD) if exact[load][0] != 0]
        self._data: set[Value] = set(data)  # what follows from each item's own data, which no guess holds for
        for each in data:
            data += (fresh := [user for user in each.users if user not in self._data])
            self._data.update(fresh)
        super().__init__(exact.structure, inputs)

    def _diverge(self, source: object, shape: Shape) -> None:
        pass

    def _phi(self, phi: Instruction) -> Shape:
        return _likelier([self[value] for value in phi.operands if value not in self._unknown])

    def _operation(self, instruction: Instruction) -> Shape:
        op, operands = instruction.op, instruction.operands
        if isinstance(instruction.type, IntType | PointerType) and op is not Op.ICMP:
            if op in (Op.ZEXT, Op.SEXT, Op.FREEZE, Op.PTRTOINT, Op.INTTOPTR):
                return self[operands[0]]
            if op is Op.SELECT:
                choice = _likelier([self[value] for value in operands[1:]])
                return VARYING if choice[0] == 0 and operands[0] in self._data else choice
            if instruction.callee_name.startswith(("llvm.smin", "llvm.smax", "llvm.umin", "llvm.umax")):
                return _likelier([self[value] for value in operands[:2]])
            if op in _KEEPS_RUNS and self[operands[0]][0] in (0, 1) and self[operands[1]][0] == 0:
                across = _across_runs(op, self[operands[0]][0], operands[1])
                return across, 0 if self[operands[0]][1] == self[operands[1]][1] == 0 else None
            if op is Op.OR and self[operands[0]][0] == 0 and self[operands[1]][0] == 1:
                return 1, None
        return super()._operation(instruction)


_KEEPS_RUNS = (Op.AND, Op.OR, Op.XOR, Op.UREM, Op.SREM, Op.UDIV, Op.SDIV, Op.LSHR, Op.ASHR)


def _across_runs(op: Op, stride: int | None, other: Value) -> int | None:
    """The stride of `x op other`, in runs of 16."""
    number = other.value if isinstance(other, Integer) else None
    if not stride:
        return stride
    if op in (Op.LSHR, Op.ASHR):
        return 0 if number is None or number >= 4 else None
    if op in (Op.UDIV, Op.SDIV, Op.UREM, Op.SREM):
        return int(op in (Op.UREM, Op.SREM)) if number is None or number >= 16 else None
    if number is None:
        return 1
    return {0: 0, 15: 1}.get(number & 15) if op is Op.AND else {0: 1}.get(number & 15)


def _likelier(shapes: list[Shape]) -> Shape:
    """Of a choice between a bound and a value that moves, the value."""
    moving = [shape for shape in shapes if shape[0] != 0] or shapes
    across: Shape | None = None
    for shape in moving:
        across = join(across, shape)
    return (across or UNIFORM)[0], 0 if all(shape[1] == 0 for shape in shapes) else None


def indexed(address: Value) -> tuple[Value, Value, int, int] | None:
    """The base, the i32 index, its unit and the constant of an address that `narrow_addresses` made."""
    displacement = 0
    while isinstance(address, Instruction) and address.op is Op.GEP and len(address.operands) == 2:
        (base, index), unit = address.operands, address.element_type.size
        if isinstance(index, Integer):
            address, displacement = base, displacement + index.signed * unit
        elif isinstance(index.type, IntType) and index.type.bits == 32:
            return base, index, unit, displacement
        else:
            break
    return None


class Accesses:
    """`aligned` has the arguments whose value in lane 0 is a multiple of the vector's width."""

    def __init__(self, shapes: Shapes, inputs: dict[Argument, Shape], width: int, aligned: frozenset[Value]) -> None:
        self.shapes, self.width, self._inputs, self._aligned = shapes, width, inputs, aligned
        self._patterns: dict[Instruction, list[int] | None] = {}

    @cached_property
    def likely(self) -> Shapes:
        return LikelyShapes(self.shapes, self._inputs)

    def kind(self, access: Instruction) -> Access:
        if access.op not in (Op.LOAD, Op.STORE) or not is_plain(access):
            return Access.ONE_BY_ONE
        type, stride = access.accessed_type, self.shapes[access.address][0]
        if stride == 0:
            return Access.UNIFORM
        size, lanes = type.scalar.size, type.lanes
        if stride is not None:
            if lanes == 1 and abs(stride) == size:
                return Access.CONTIGUOUS if stride > 0 else Access.REVERSED
            most = max(lanes, MOST_FIELDS if access.op is Op.LOAD else min(MOST_FIELDS, 4 * lanes))
            return Access.RECORDS if stride % size == 0 and lanes <= stride // size <= most else Access.GATHERED
        if lanes == 1 and self.exchange(access):
            return Access.EXCHANGED
        stride = self.likely[access.address][0]
        if stride == 0 and access.op is Op.LOAD:
            return Access.LIKELY_UNIFORM
        if stride == type.size and lanes <= MOST_FIELDS:
            return Access.LIKELY_CONTIGUOUS
        return Access.LIKELY_NEAR if self.pattern(access) else Access.GATHERED

    def pattern(self, access: Instruction) -> list[int] | None:
        """Each lane's likely distance from lane 0, in bytes, if all lie within a few vectors, as in a butterfly."""
        if access not in self._patterns:
            parts, type, self._patterns[access] = indexed(access.address), access.accessed_type, None
            guess = parts and self.shapes[parts[0]][0] == 0 and guess_pattern(parts[1], self.shapes, self.width)
            if parts and guess:
                distances, whole = [each * parts[2] for each in guess], type.lanes * type.scalar.size
                gaps = [b - a for a, b in pairwise(sorted(distances))]
                is_apart = all(gap >= whole or (not gap and access.op is Op.LOAD) for gap in gaps)
                is_near = sum(gaps) < _MOST_VECTORS * whole * self.width and type.lanes <= MOST_FIELDS
                if is_apart and is_near and not any(gap % type.scalar.size for gap in gaps):
                    self._patterns[access] = distances
        return self._patterns[access]

    def runs_down(self, access: Instruction, rows: int) -> bool:
        """Whether a gathered access is contiguous from row to row, as in a transposition."""
        type = access.accessed_type
        is_contiguous = isinstance(type, NumberType) and self.shapes[access.address][1] == type.size
        return is_contiguous and rows in (4, 8, 16) and self.kind(access) is Access.GATHERED

    def is_affine(self, address: Value) -> bool:
        """Whether it comes from ids by sums and products alone."""
        seen, pending = {address}, [address]
        while pending:
            if isinstance(value := pending.pop(), Instruction) and self.shapes[value][0] is None:
                if value.op not in (Op.GEP, Op.ADD, Op.SUB, Op.MUL, Op.SHL, Op.ZEXT, Op.SEXT, Op.TRUNC, Op.PHI):
                    return False
                pending += set(value.operands) - seen
                seen.update(value.operands)
        return True

    def exchange(self, access: Instruction) -> Value | None:
        """The `k` of an index `(id ^ k) + j`, where `k` and `j` are the same in all lanes."""
        parts = indexed(access.address)
        if not parts or parts[2] != access.accessed_type.size or self.shapes[parts[0]][0] != 0:
            return None
        index = parts[1]
        while isinstance(index, Instruction) and index.op in (Op.ADD, Op.XOR):
            moving, fixed = sorted(index.operands, key=lambda operand: self.shapes[operand][0] == 0)
            if self.shapes[fixed][0] != 0:
                break
            if index.op is Op.XOR:
                return fixed if moving in self._aligned else None
            index = moving
        return None
