"""Wraps a kernel in the function that one work-item runs, with all that a variant promises built in.

    kernel @k(ptr %out, i32 %n)    =>    @item(ptr %out) { call @k(%out, i32 400) }
    call i64 @cruller.global_id    =>    zext (call i32 @cruller.narrow.global_id), with its range

After optimisation, `take_queries_as_arguments` turns the queries that remain into arguments too.
"""

import ctypes
from collections.abc import Container, Sequence

from cruller.analysis.pointers import uses_in_calls
from cruller.frontend.signature import Parameter, Signature
from cruller.ir import intrinsics
from cruller.ir.builder import Builder
from cruller.ir.constants import Integer, integer
from cruller.ir.ops import Op
from cruller.ir.types import GLOBAL, I8, I32, I64, VOID, array_type, pointer_type
from cruller.ir.values import Argument, Function, Instruction, Module, Value
from cruller.kernel.inputs import (
    BufferArgument,
    EnqueuedLocalSize,
    GlobalId,
    GlobalOffset,
    GlobalSize,
    GroupCount,
    GroupId,
    KernelArgument,
    LaunchField,
    LocalArgument,
    LocalId,
    LocalSize,
    Query,
    ValueArgument,
    argument_for,
)
from cruller.opencl.abi import ARENA_ALIGNMENT, NARROW_LIMIT, ArgumentKind, Image, Variant, VariantFlag
from cruller.passes.editing import calls_of

ITEM = "cruller.item"
_ESCAPE = "cruller.escape"
_QUERIES: dict[str, type[Query]] = {
    intrinsics.LOCAL_ID: LocalId,
    intrinsics.GROUP_ID: GroupId,
    intrinsics.GROUP_COUNT: GroupCount,
    intrinsics.LOCAL_SIZE: LocalSize,
    intrinsics.ENQUEUED_LOCAL_SIZE: EnqueuedLocalSize,
    intrinsics.GLOBAL_ID: GlobalId,
    intrinsics.GLOBAL_SIZE: GlobalSize,
    intrinsics.GLOBAL_OFFSET: GlobalOffset,
}
_NARROW = {name: name.replace(intrinsics.PREFIX, f"{intrinsics.PREFIX}narrow.") for name in _QUERIES}
_NARROW_QUERIES = {_NARROW[name]: kind for name, kind in _QUERIES.items()}
_LAUNCH_FIELDS = {
    intrinsics.WORK_DIM: LaunchField.WORK_DIM,
    intrinsics.PRINT_BUFFER: LaunchField.PRINT_BUFFER,
    intrinsics.CHECKER: LaunchField.CHECKER,
}
_POINTERS: dict[ArgumentKind, type[KernelArgument]] = {
    ArgumentKind.GLOBAL: BufferArgument,
    ArgumentKind.CONSTANT: BufferArgument,
    ArgumentKind.LOCAL: LocalArgument,
}


def argument_input(index: int, parameter: Parameter) -> KernelArgument:
    return _POINTERS.get(parameter.kind, ValueArgument)(index)


def make_item_function(
    kernel: Function,
    signature: Signature,
    variant: Variant,
    block: bytes,
    staying: Container[Function],
) -> Function:
    """`block` holds the values of the variant's fixed arguments.
    `staying` has the functions that will stay calls."""
    module = kernel.module
    item = module.declare(ITEM, VOID, ())
    item.attributes = ["convergent", "nounwind"]
    build = Builder(item.add_block())
    if subprogram := kernel.attached("dbg"):
        item.metadata = [("dbg", own := subprogram.distinct_copy())]
        build.location = own.first_line()
    values = []
    for index, (argument, parameter) in enumerate(zip(kernel.arguments, signature.parameters, strict=True)):
        is_fixed = variant.fixed_arguments >> index & 1 and parameter.kind not in _POINTERS
        if is_fixed and parameter.kind is ArgumentKind.IMAGE:
            # Its format is built in through a copy of its record, which a call would need for each item, and
            # which a block would outlive.
            parameters = (each for uses in uses_in_calls(argument) for each in uses.parameters)
            is_fixed = not signature.enqueues and not any(each.function in staying for each in parameters)
        fixed = block[parameter.offset : parameter.offset + parameter.size] if is_fixed else None
        values.append(_pass_argument(build, argument_input(index, parameter), argument, parameter, fixed))
    build.call(kernel, *values)
    build.ret()
    return item


def _pass_argument(
    build: Builder, input: KernelArgument, argument: Argument, parameter: Parameter, fixed: bytes | None
) -> Value:
    if fixed is not None and parameter.kind is not ArgumentKind.IMAGE:
        return integer(argument.type, int.from_bytes(fixed, "little"))
    value = argument_for(build.function, input, argument.type)
    if argument.by_value or parameter.kind is ArgumentKind.IMAGE:
        alignment = ARENA_ALIGNMENT if argument.by_value else I64.size
        value.attributes = ["noalias", "readonly", f"align {alignment}", f"dereferenceable({parameter.size})"]
    return value if fixed is None else _image_with_format(build, value, Image.from_buffer_copy(fixed))


def mark_apart(item: Function, buffers_too: bool, is_shared: bool) -> None:
    """Tells LLVM that `local` arguments overlap nothing. `is_shared` is whether an item can see what others write."""
    build = Builder.at_start(item.entry)
    for argument in item.arguments:
        if isinstance(argument.input, LocalArgument) or (buffers_too and isinstance(argument.input, BufferArgument)):
            argument.attributes = ["noalias"]
            if is_shared:  # a `noalias` pointer that has escaped may be written by a barrier, or by another item
                name = f"{_ESCAPE}.{len(item.module.globals)}"
                build.call_named(name, VOID, argument).attributes = ("nounwind", "memory(inaccessiblemem: write)")


def _image_with_format(build: Builder, image: Value, known: Image) -> Value:
    copy = build.alloca(array_type(I8, ctypes.sizeof(Image)), 8)
    for name, *_ in Image._fields_:
        field = getattr(Image, name)
        type = pointer_type(GLOBAL) if name == "data" else I32 if field.size == 4 else I64
        if name in ("channel_order", "channel_type", "pixel_bytes"):
            value: Value = integer(type, getattr(known, name))
        else:
            value = build.load(type, build.offset(image, field.offset))
        build.store(value, build.offset(copy, field.offset))
    return copy


def bound_queries(module: Module, variant: Variant, local_size: Sequence[int]) -> None:
    """Folds the ids and sizes that are known, and gives the others their range. `local_size` may hold zeros."""
    for name in _QUERIES:
        for call in calls_of(module, name):
            low, high = query_range(name, _dimension(call), variant, local_size)
            build = Builder.before(call)
            if low == high:
                call.replace_with(integer(I64, low))
            elif high < NARROW_LIMIT:
                narrow = intrinsics.call_intrinsic(build, _NARROW[name], I32, call.operands[0])
                narrow.result_attributes = ("noundef", f"range(i32 {low}, {high + 1})")
                call.replace_with(build.cast(Op.ZEXT, narrow, I64, "nneg"))


def query_range(name: str, dimension: int, variant: Variant, local_size: Sequence[int]) -> tuple[int, int]:
    most = 1 << 64 if variant.flags & VariantFlag.WIDE else NARROW_LIMIT - 1
    local, size = local_size[dimension], variant.global_size[dimension]
    local = local or int(size == 1)
    groups = -(-(size or most) // (local or 1))
    starts_at_zero = variant.flags & VariantFlag.NO_OFFSET
    match name:
        case intrinsics.GLOBAL_ID:
            return 0, size - 1 if size and starts_at_zero else most
        case intrinsics.GLOBAL_OFFSET:
            return 0, 0 if starts_at_zero else most
        case intrinsics.GLOBAL_SIZE:
            return size or 1, size or most
        case intrinsics.LOCAL_ID:
            return 0, min(local or size or NARROW_LIMIT, NARROW_LIMIT - 1) - 1
        case intrinsics.GROUP_ID:
            return 0, groups - 1
        case intrinsics.GROUP_COUNT:
            return groups if size and local else 1, groups
        case intrinsics.LOCAL_SIZE:
            return local or 1, local or NARROW_LIMIT - 1
    return local_size[dimension] or 1, local_size[dimension] or NARROW_LIMIT - 1


def asks_for_id(call: Instruction) -> bool:
    return (_QUERIES.get(call.callee_name) or _NARROW_QUERIES.get(call.callee_name)) in (LocalId, GlobalId)


def remove_escapes(module: Module) -> None:
    for call in calls_of(module, _ESCAPE):
        call.erase()


def take_queries_as_arguments(module: Module) -> None:
    for callee in module.declarations:
        kind = _QUERIES.get(callee.name) or _NARROW_QUERIES.get(callee.name)
        for call in list(callee.users) if kind or callee.name in _LAUNCH_FIELDS else ():
            input = kind(_dimension(call)) if kind else _LAUNCH_FIELDS[callee.name]
            call.replace_with(argument_for(call.function, input, call.type))


def _dimension(query: Instruction) -> int:
    dimension = query.operands[0]
    assert isinstance(dimension, Integer)
    return dimension.value
