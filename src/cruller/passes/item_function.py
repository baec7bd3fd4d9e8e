"""Wraps a kernel in the function that one work-item runs, with all that a variant promises built in.

    kernel @k(ptr %out, i32 %n)    =>    @item(ptr noalias %argument.0)  { call @k(%argument.0, i32 400) }
    call i64 @cruller.global_id    =>    zext (call i32 @cruller.narrow.global_id), with its range

After optimisation, `take_queries_as_arguments` turns the queries that remain into arguments too. Arguments are
known by name from here on: "argument.2", "local_id.0", "work_dim".
"""

import ctypes
from collections.abc import Sequence

from cruller.analysis.pointers import uses_of
from cruller.frontend.signature import Parameter
from cruller.ir import intrinsics
from cruller.ir.builder import Builder
from cruller.ir.constants import Integer, integer
from cruller.ir.metadata import Metadata
from cruller.ir.ops import Op
from cruller.ir.types import GLOBAL, I8, I32, I64, VOID, PointerType, array_type, pointer_type
from cruller.ir.values import Argument, Function, Instruction, Module, Value
from cruller.opencl.abi import NARROW_LIMIT, ArgumentKind, Image, Variant, VariantFlag
from cruller.passes.editing import calls_of, named_argument

ITEM = "cruller.item"
_NARROW, _ESCAPE = "cruller.narrow.", "cruller.escape"
_GROUP_QUERIES = (
    *(intrinsics.LOCAL_ID, intrinsics.GROUP_ID, intrinsics.GROUP_COUNT),
    *(intrinsics.LOCAL_SIZE, intrinsics.ENQUEUED_LOCAL_SIZE),
)
_GROUP_SCOPES = ('syncscope("block")', 'syncscope("singlethread")')  # a GPU's, and a CPU's
_QUERIES = (*_GROUP_QUERIES, intrinsics.GLOBAL_ID, intrinsics.GLOBAL_SIZE, intrinsics.GLOBAL_OFFSET)
_LAUNCH_VALUES = (intrinsics.WORK_DIM, intrinsics.PRINT_BUFFER, intrinsics.CHECKER)


def depends_on_groups(module: Module) -> bool:
    """Whether it asks about them, or orders memory only within them."""
    if any(calls_of(module, name) for name in (*_GROUP_QUERIES, intrinsics.BARRIER, "cruller.sub_group")):
        return True
    return any(i.ordering.startswith(_GROUP_SCOPES) for function in module.functions for i in function.instructions())


def make_item_function(kernel: Function, parameters: Sequence[Parameter], variant: Variant, block: bytes) -> Function:
    """`block` holds the values of the variant's fixed arguments."""
    module = kernel.module
    item = module.declare(ITEM, VOID, ())
    item.attributes = ["convergent", "nounwind"]
    build = Builder(item.add_block())
    if subprogram := kernel.attached("dbg"):
        own = Metadata.of(f"distinct {subprogram.text.removeprefix('distinct ')}")
        own._resolve = subprogram._resolve
        item.metadata = [("dbg", own)]
        build.location = Metadata.of(f"!DILocation(line: {subprogram.position.line}, scope: !0)", own)
    values = []
    for index, (argument, parameter) in enumerate(zip(kernel.arguments, parameters, strict=True)):
        is_fixed = variant.fixed_arguments >> index & 1
        fixed = block[parameter.offset : parameter.offset + parameter.size] if is_fixed else None
        values.append(_pass_argument(build, f"argument.{index}", argument, parameter, fixed, variant.flags))
    if shares_memory(module):
        # A `noalias` pointer that has escaped may be written by a barrier, or by another item.
        for argument in item.arguments:
            if "noalias" in argument.attributes and "readonly" not in argument.attributes:
                name = f"{_ESCAPE}.{len(module.globals)}"
                build.call_named(name, VOID, argument).attributes = ("nounwind", "memory(inaccessiblemem: write)")
    build.call(kernel, *values)
    build.ret()
    return item


def shares_memory(module: Module) -> bool:
    if calls_of(module, intrinsics.BARRIER) or calls_of(module, "cruller.sub_group"):
        return True
    return any(i.ordering or "volatile" in i.flags for function in module.functions for i in function.instructions())


def _pass_argument(
    build: Builder, name: str, argument: Argument, parameter: Parameter, fixed: bytes | None, flags: int
) -> Value:
    if fixed is not None and parameter.kind is not ArgumentKind.IMAGE:
        return integer(argument.type, int.from_bytes(fixed, "little"))
    value = build.function.add_argument(argument.type, name)
    if argument.by_value or parameter.kind is ArgumentKind.IMAGE:
        value.attributes = ["noalias", "readonly", "align 128", f"dereferenceable({parameter.size})"]
    elif isinstance(argument.type, PointerType) and (
        parameter.kind is ArgumentKind.LOCAL or flags & VariantFlag.DISJOINT
    ):
        value.attributes = ["noalias"]
    return value if fixed is None else _image_with_format(build, value, Image.from_buffer_copy(fixed))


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
            dimension = call.operands[0]
            assert isinstance(dimension, Integer)
            low, high = query_range(name, dimension.value, variant, local_size)
            build = Builder.before(call)
            if low == high:
                call.replace_with(integer(I64, low))
            elif high < NARROW_LIMIT:
                narrow = intrinsics.call_intrinsic(
                    build, _NARROW + name.removeprefix(intrinsics.PREFIX), I32, dimension
                )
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


def remove_escapes(module: Module) -> None:
    for call in calls_of(module, _ESCAPE):
        call.erase()


def take_queries_as_arguments(item: Function) -> None:
    for prefix in (_NARROW, *_QUERIES, *_LAUNCH_VALUES):
        for call in calls_of(item.module, prefix):
            call.replace_with(named_argument(item, _input_name(call), call.type))


def take_members_as_arguments(item: Function, parameters: Sequence[Parameter]) -> None:
    """An image's size, or an integer in a struct, becomes "member.INDEX.OFFSET.TYPE": a bound like any other."""
    arguments = {argument.name: argument for argument in item.arguments}
    for index, parameter in enumerate(parameters):
        record = arguments.get(f"argument.{index}")
        is_record = parameter.kind in (ArgumentKind.IMAGE, ArgumentKind.VALUE)
        if not (record and is_record and isinstance(record.type, PointerType)) or uses_of(record).is_written:
            continue
        pending: list[tuple[Value, int]] = [(record, 0)]
        while pending:
            pointer, offset = pending.pop()
            for user in list(pointer.users):
                if user.op is Op.GEP and user.element_type is I8 and isinstance(step := user.operands[1], Integer):
                    pending.append((user, offset + step.signed))
                elif user.op is Op.LOAD and user.type in (I32, I64) and 0 <= offset <= parameter.size - user.type.size:
                    user.replace_with(named_argument(item, f"member.{index}.{offset}.{user.type}", user.type))


def _input_name(call: Instruction) -> str:
    dimensions = [str(each.value) for each in call.arguments if isinstance(each, Integer)]
    return ".".join([call.callee_name.rpartition(".")[2], *dimensions])


def unwritten_arguments(item: Function, parameters: Sequence[Parameter]) -> int:
    """A bit for each of the first 64 arguments that nothing is written through."""
    arguments, bits = {argument.name: argument for argument in item.arguments}, 0
    for index, parameter in enumerate(parameters[:64]):
        if parameter.kind is ArgumentKind.IMAGE:
            bits |= (parameter.access == "read_only") << index
        elif parameter.kind in (ArgumentKind.GLOBAL, ArgumentKind.CONSTANT):
            is_constant = parameter.kind is ArgumentKind.CONSTANT
            bits |= (is_constant or not uses_of(arguments[f"argument.{index}"]).is_written) << index
    return bits
