"""Entry points. As with clang, a kernel is a stub that describes its parameters and calls the real function."""

from collections.abc import Iterable

from cruller.frontend.signature import SUB_GROUP_COUNT
from cruller.frontend.spirv.calls import FUNCTION_ATTRIBUTES
from cruller.frontend.spirv.functions import NO_WRITE, call_with, passed_by_value
from cruller.frontend.spirv.linkage import check_name
from cruller.frontend.spirv.local_variables import zero_local_variables
from cruller.frontend.spirv.reader import Declared, Decoration, EntryPoint, Reader, describe
from cruller.frontend.spirv.types import IMAGES, PIPES, QUEUE, SAMPLER
from cruller.frontend.spirv.words import Refusal, require
from cruller.ir import types
from cruller.ir.builder import Builder
from cruller.ir.metadata import Metadata, escape
from cruller.ir.types import I1, POINTER, VOID, ArrayType, NumberType, PointerType, StructType
from cruller.ir.values import Argument, Function, Value

# Execution modes whose operands are sizes: the metadata, their number, and whether they are ids.
_SIZES = {
    17: ("reqd_work_group_size", 3, False),
    18: ("work_group_size_hint", 3, False),
    35: ("intel_reqd_sub_group_size", 1, False),
    36: (SUB_GROUP_COUNT, 1, False),
    37: (SUB_GROUP_COUNT, 1, True),
    38: ("reqd_work_group_size", 3, True),
    39: ("work_group_size_hint", 3, True),
}
_TYPE_HINT, _CONSTRUCTORS = 30, (33, 34)
_CONTRACTION_OFF = 31  # as it always is here
_HINTED = dict(enumerate((types.I8, types.I16, types.I32, types.I64, types.HALF, types.FLOAT, types.DOUBLE)))


def add_kernels(reader: Reader) -> None:
    # llvm-spirv can keep the parameters' types from the source, in strings like "kernel_arg_type.NAME.int*,float,".
    spelled = {}
    for string in reader.strings.values():
        if string.startswith(b"kernel_arg_type"):
            kind, name, values = [*string.decode(errors="replace").split(".", 2), "", ""][:3]
            spelled[kind, name] = values.split(",")[:-1]
    for entry in reader.entry_points.values():
        reader.words = entry.words
        if _is_block(reader, entry):
            continue
        kernel = _stub(reader, entry)
        columns = _parameter_columns(reader, entry, kernel)
        for kind in ("kernel_arg_type", "kernel_arg_type_qual"):
            if len(spelled.get((kind, entry.name), ())) == len(kernel.arguments) > 0:
                columns[kind] = [_string(value) for value in spelled[kind, entry.name]]
        columns |= _attributes(reader, entry)
        kernel.metadata = [*kernel.metadata, *((kind, _tuple(items)) for kind, items in columns.items())]


def _is_block(reader: Reader, entry: EntryPoint) -> bool:
    """llvm-spirv lists the blocks that are enqueued too."""
    arguments = reader.look_up(reader.functions, "a function", entry.function)[0].arguments
    return reader.enqueues and bool(arguments) and arguments[0].type is types.pointer_type(types.GENERIC)


def _string(text: str) -> str:
    return f'!"{escape(text.encode())}"'


def _tuple(items: Iterable[str]) -> Metadata:
    return Metadata.of(f"!{{{', '.join(items)}}}")


def _stub(reader: Reader, entry: EntryPoint) -> Function:
    function = reader.look_up(reader.functions, "a function", entry.function)[0]
    require(function.blocks and function.signature.result is VOID, "a kernel needs a body, and returns nothing")
    require(check_name(entry.name) not in reader.module.globals, f"the name {entry.name!r} is taken")
    reader.spend(256 + sum(256 + len((each.by_value or each.type).text) for each in function.arguments))
    parameters = [
        POINTER if isinstance(each.type, StructType | ArrayType) else each.type for each in function.arguments
    ]
    kernel = reader.module.declare(entry.name, VOID, parameters)
    uniform = str("-cl-uniform-work-group-size" in reader.options.clang).lower()
    kernel.convention = "spir_kernel"
    kernel.attributes = [*FUNCTION_ATTRIBUTES, f'"uniform-work-group-size"="{uniform}"']
    start = reader.lines.begin_function(kernel, entry.name, *reader.function_starts[entry.function])
    build = reader.build = Builder(kernel.add_block(), location=start)
    arguments: list[Value] = []
    for index, (outer, inner) in enumerate(zip(kernel.arguments, function.arguments, strict=True)):
        require(_can_be_set(inner), f"the kernel's parameter {index} cannot have the type {describe(inner.type)}")
        outer.name = _name(inner) or f"argument{index}"
        outer.attributes, outer.by_value = list(inner.attributes), inner.by_value
        if outer.type is not inner.type:
            outer.by_value, outer.attributes = passed_by_value(inner.type), [f"align {inner.type.alignment}"]
        arguments.append(outer if outer.type is inner.type else build.load(inner.type, outer))
    zero_local_variables(reader, function)
    call_with(build, function, arguments).attributes = ("alwaysinline",)
    build.ret()
    return kernel


def _name(parameter: Argument) -> str:
    """llvm-spirv's entry point only calls the real function, which has the names."""
    if not parameter.name and len(parameter.users) == 1:
        (call,) = parameter.users
        if call.callee and len(call.arguments) == len(call.callee.arguments):
            return call.callee.arguments[call.arguments.index(parameter)].name
    return parameter.name


def _can_be_set(argument: Argument) -> bool:
    type = argument.by_value or argument.type
    if isinstance(type, StructType | ArrayType):
        return type.size > 0 and "target(" not in type.text
    if isinstance(type, PointerType):
        return not argument.by_value and type.space in (types.GLOBAL, types.CONSTANT, types.LOCAL)
    if isinstance(type.scalar, NumberType):
        return type.scalar is not I1
    return not argument.by_value and (type in (SAMPLER, QUEUE) or type in IMAGES or type in PIPES)


def _type_name(type: Declared, by_value: bool) -> str:
    """SPIR-V does not tell whether an integer is signed."""
    if isinstance(type.ir, PointerType) and type.parts:
        return (type.parts[0].name or "void") + "*" * (not by_value)
    return type.name


def _parameter_columns(reader: Reader, entry: EntryPoint, kernel: Function) -> dict[str, list[str]]:
    declared, ids = reader.functions[entry.function][1].parts[1:], reader.parameter_ids[entry.function]
    columns: dict[str, list[str]] = {
        f"kernel_arg_{kind}": [] for kind in ("addr_space", "access_qual", "type", "base_type", "type_qual", "name")
    }
    for argument, type, id in zip(kernel.arguments, declared, ids, strict=True):
        access = IMAGES[argument.type][1] if argument.type in IMAGES else PIPES.get(argument.type, "none")
        has_access = access != "none"
        space = argument.type.space if isinstance(argument.type, PointerType) else int(has_access)
        qualifiers = {
            "restrict": "noalias" in argument.attributes,
            "const": space == types.CONSTANT or NO_WRITE in reader.parameter_attributes.get(id, ()),
            "volatile": reader.decoration(Decoration.VOLATILE, id) is not None,
            "pipe": argument.type in PIPES,
        }
        type_name = _type_name(type, argument.by_value is not None)
        reader.spend(len(argument.name))
        texts = (
            access,
            *(type_name, type_name),
            " ".join(word for word, holds in qualifiers.items() if holds and space),
            argument.name,
        )
        for column, item in zip(columns.values(), (f"i32 {space}", *map(_string, texts)), strict=True):
            column.append(item)
    return columns


def _attributes(reader: Reader, entry: EntryPoint) -> dict[str, list[str]]:
    found = {}
    for mode, operands in reader.execution_modes.get(entry.function, {}).items():
        words = reader.words = operands.copy()
        if mode in _SIZES:
            kind, count, are_ids = _SIZES[mode]
            sizes = [reader.constant() if are_ids else words.word() for _ in range(count)]
            require(all(0 < size < 1 << 31 for size in sizes), "a size must be positive, and below 2^31")
            found[kind] = [f"i32 {size}" for size in sizes]
        elif mode == _TYPE_HINT:
            lanes, code = divmod(words.word(), 1 << 16)
            scalar = reader.choice(_HINTED, "vector type hint", code)
            hinted = types.vector_type(scalar, lanes) if lanes in (2, 3, 4, 8, 16) else scalar
            found["vec_type_hint"] = [f"{hinted} poison", f"i32 {int(isinstance(scalar, types.IntType))}"]
        elif mode in _CONSTRUCTORS:
            raise Refusal("constructors and destructors of global variables are not supported")
        elif mode != _CONTRACTION_OFF:
            raise Refusal(f"execution mode {mode} is not supported")
    return found
