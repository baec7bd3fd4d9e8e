"""How the values of a kernel, as passes get it, differ among the work-items of a group."""

from cruller.analysis.divergence import Divergence
from cruller.analysis.pointers import pointer_origins
from cruller.analysis.shapes import gep_terms, has_effects, is_plain, linear_terms, wrap
from cruller.ir.constants import Integer, Undefined
from cruller.ir.dominators import reverse_postorder
from cruller.ir.ops import ATOMICS, Op
from cruller.ir.types import IntType, PointerType, bit_width
from cruller.ir.values import Block, Function, Instruction, IRError, Value
from cruller.opencl.mangling import demangle
from cruller.opt.llvm_text import is_opencl

_DIMENSIONS = range(3)
_IDS = ("get_global_id", "get_local_id")
_LINEAR_IDS = ("get_global_linear_id", "get_local_linear_id")
_QUERIES_OF_GROUP = (
    *("get_work_dim", "get_global_size", "get_global_offset", "get_local_size", "get_enqueued_local_size"),
    *("get_num_groups", "get_group_id", "get_num_sub_groups", "get_enqueued_num_sub_groups", "get_max_sub_group_size"),
)
_RESULTS_OF_GROUP = ("work_group_all", "work_group_any", "work_group_broadcast", "work_group_reduce_")
_INDEX_BITS = 32  # an integer of at least this width is taken not to wrap from one item to the next


class Uniformity:
    """It describes the function as it was when it was made. Only items that reach a value together are compared."""

    def __init__(self, function: Function) -> None:
        if not is_opencl(function.module):
            raise IRError(f"'{function.name}' has no work-items: Uniformity is for OpenCL")
        self._along = [_Strides(function, dimension) for dimension in _DIMENSIONS]

    def stride(self, value: Value, dimension: int = 0) -> int | None:
        """What it gains from one item to the next, in bytes for a pointer; None if that is no known constant."""
        if dimension not in _DIMENSIONS:
            raise IRError(f"a dimension is 0, 1 or 2, not {dimension}")
        return self._along[dimension].at_all_uses(value)

    def is_uniform(self, value: Value) -> bool:
        return all(strides.at_all_uses(value) == 0 for strides in self._along)

    def is_divergent(self, block: Block) -> bool:
        """Whether some items may run it without the others."""
        return any(block in strides.divergence.partial for strides in self._along)


class _Strides:
    """Along one dimension."""

    def __init__(self, function: Function, dimension: int) -> None:
        instructions = [each for block in reverse_postorder(function.entry) for each in block.instructions()]
        self._own = {each: _own_stride(each, dimension) for each in instructions}
        sources = [each for each, stride in self._own.items() if stride != 0]
        self.divergence = Divergence(function, [*sources, *_differing_arguments(function)])
        self._strides: dict[Value, int | None] = {}
        # A phi starts from what enters its loop, and any stride can change once more, to None.
        pending = [each for each in reversed(instructions) if each in self.divergence.varying]
        while pending:
            stride = self._derive(instruction := pending.pop())
            if instruction not in self._strides:
                self._strides[instruction] = stride
            elif self._strides[instruction] not in (stride, None):
                self._strides[instruction] = None
            else:
                continue
            pending += [user for user in instruction.users if user in self._strides]

    def of(self, value: Value) -> int | None:
        return self._strides.get(value) if value in self.divergence.varying else 0

    def at_all_uses(self, value: Value) -> int | None:
        """Items that agree on a value in each iteration may still leave its loop with different ones."""
        if isinstance(value, Instruction) and value.block in self.divergence.partial:
            outside = (user for user in value.users if user.op is not Op.PHI and user.block is not value.block)
            if not self.divergence.by_control.isdisjoint(outside):
                return None
        return self.of(value)

    def _derive(self, instruction: Instruction) -> int | None:
        op, operands = instruction.op, instruction.operands
        if instruction in self.divergence.by_control:
            return None
        if self._own[instruction] != 0:
            return self._own[instruction]
        if op is Op.PHI or (op is Op.SELECT and self.of(operands[0]) == 0):
            strides = {self.of(each) for each in operands[op is Op.SELECT :] if self._has_a_say(each)}
            return strides.pop() if len(strides) == 1 else None
        terms = _terms(instruction)
        if terms is None:
            return None
        total = 0
        for value, factor in terms:
            if (stride := self.of(value)) is None:
                return None
            total += stride * factor
        return wrap(total, _exact_bits(instruction))

    def _has_a_say(self, choice: Value) -> bool:
        is_still_to_come = choice in self._own and choice in self.divergence.varying and choice not in self._strides
        return not (is_still_to_come or isinstance(choice, Undefined))


def _differing_arguments(function: Function) -> list[Value]:
    """Any of a function that items call. Of a kernel, each item has its own copy of a struct, and may change it."""
    if not function.is_kernel:
        return list(function.arguments)
    writers = [*function.instructions(Op.STORE, Op.CALL, Op.PTRTOINT, *ATOMICS)]
    written = pointer_origins([each for writer in writers for each in writer.operands])
    return [each for each in function.arguments if each.by_value and each in written]


def _own_stride(instruction: Instruction, dimension: int) -> int | None:
    """How it differs even where its operands do not."""
    if instruction.op is Op.LOAD:
        return 0 if is_plain(instruction) else None
    if instruction.op is not Op.CALL:
        return None if instruction.op in (Op.ALLOCA, *ATOMICS) else 0
    if not instruction.callee or not instruction.callee.is_declaration:
        return None
    name = overload.name if (overload := demangle(instruction.callee_name)) else instruction.callee_name
    if name in _IDS:
        asked = instruction.arguments[0]
        return int(asked.value == dimension) if isinstance(asked, Integer) else None
    if name in _LINEAR_IDS:
        return 1 if dimension == 0 else None
    if name in _QUERIES_OF_GROUP or name.startswith(_RESULTS_OF_GROUP):
        return 0
    return None if has_effects(instruction) or "sub_group" in name or "work_group" in name else 0


def _exact_bits(instruction: Instruction) -> int:
    """How many low bits it shares with the sum of its terms."""
    match instruction:
        case Instruction(Op.AND):
            return _INDEX_BITS
        case Instruction(Op.ASHR, [_, Integer(down)]):
            return bit_width(instruction.type) - down
    return bit_width(instruction.type)


def _terms(instruction: Instruction) -> list[tuple[Value, int]] | None:
    """The operands and factors of which it is the sum, but for a constant."""
    op, operands = instruction.op, instruction.operands
    if not isinstance(instruction.type, IntType | PointerType):
        return None
    match op, operands:
        case Op.GEP, [base, *_]:
            indices = gep_terms(instruction)[0]
            return [(base, 1), *indices] if all(bit_width(each.type) >= _INDEX_BITS for each, _ in indices) else None
        case ((Op.SEXT | Op.ZEXT | Op.ADDRSPACECAST | Op.PTRTOINT | Op.INTTOPTR | Op.FREEZE), [value]):
            return [(value, 1)] if bit_width(value.type) >= _INDEX_BITS else None
        case Op.MUL, [Integer(factor), value]:
            return [(value, factor)]
        # These two are LLVM's ways to extend the low half of a long.
        case Op.AND, [value, Integer(mask)] if mask == (1 << _INDEX_BITS) - 1:
            return [(value, 1)]
        case Op.ASHR, [Instruction(Op.SHL, [value, Integer(up)]), Integer(down)] if 0 <= down <= up:
            return [(value, 1 << up - down)] if bit_width(value.type) - up >= _INDEX_BITS else None
    return linear_terms(instruction)
