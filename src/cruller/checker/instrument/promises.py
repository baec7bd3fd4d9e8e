"""What a variant's launches promise, as far as it spares checks."""

from cruller.analysis.ranges import Range, exactly, whole
from cruller.frontend.signature import Signature
from cruller.ir import intrinsics
from cruller.ir.constants import Integer
from cruller.ir.values import Argument, Function, Instruction, Value
from cruller.opencl.abi import ArgumentKind, Variant, VariantFlag
from cruller.opencl.checking import Extent
from cruller.passes.lower.item_function import query_range

_BY_DIMENSION = frozenset(intrinsics.QUERIES) - {intrinsics.WORK_DIM, intrinsics.PRINT_BUFFER, intrinsics.CHECKER}
_POINTERS = (ArgumentKind.GLOBAL, ArgumentKind.CONSTANT, ArgumentKind.LOCAL)


class Promises:
    def __init__(self, kernel: Function, signature: Signature, variant: Variant, block: bytes) -> None:
        self._variant = variant
        self.is_hot, self.buffers_are_apart, self.inputs_are_set, self.starts_at_zero = (
            bool(variant.flags & flag)
            for flag in (VariantFlag.HOT, VariantFlag.DISJOINT, VariantFlag.INPUTS_SET, VariantFlag.NO_OFFSET)
        )
        self.is_quick = bool(variant.flags & VariantFlag.QUICK)
        self.global_size, self.local_size = tuple(variant.global_size), tuple(variant.local_size)
        self.extents: dict[Value, Extent] = {}
        self._integers: dict[Value, Range] = {}
        for index, (argument, each) in enumerate(zip(kernel.arguments, signature.parameters, strict=True)):
            data = block[each.offset : each.offset + each.size] if variant.fixed_arguments >> index & 1 else b""
            if data and each.kind is ArgumentKind.INTEGER:
                self._integers[argument] = exactly(int.from_bytes(data, "little", signed=True))
            elif data and each.kind in _POINTERS:
                self.extents[argument] = Extent.from_buffer_copy(data)

    def range_of(self, value: Value) -> Range | None:
        if isinstance(value, Argument):
            return self._integers.get(value)
        if (query := query_of(value)) is None:
            return None
        found = Range(*query_range(*query, self._variant, self.local_size))
        return found if found.within(whole(value)) else None


def query_of(value: Value) -> tuple[str, int] | None:
    """The name and the dimension of an id or a size."""
    if isinstance(value, Instruction) and value.callee_name in _BY_DIMENSION:
        dimension = value.operands[0]
        assert isinstance(dimension, Integer)
        return value.callee_name, dimension.value
    return None
