"""A kernel as the host sees it."""

import ctypes
import re
from collections.abc import Iterator
from functools import cache
from itertools import islice

from cruller.frontend.calls import CallGraph
from cruller.frontend.errors import BuildError
from cruller.frontend.unsupported import is_device_enqueue
from cruller.ir.parser import ModuleSource
from cruller.ir.types import (
    CONSTANT,
    GENERIC,
    GLOBAL,
    I8,
    I16,
    I32,
    I64,
    LOCAL,
    ArrayType,
    IntType,
    NumberType,
    PointerType,
    StructType,
    Type,
    round_up,
)
from cruller.ir.values import Argument, Function, Variable
from cruller.opencl.abi import (
    ARENA_ALIGNMENT,
    CPU_SUB_GROUP_SIZE,
    CPU_SUB_GROUP_SIZES,
    PROMISED_SLOTS,
    ArgumentKind,
    Image,
)
from cruller.records import dataclass


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: ArgumentKind
    offset: int  # in the argument block
    size: int  # in the argument block
    type_name: str
    access: str  # "read_only", "write_only", "read_write" or "none"
    qualifiers: tuple[str, ...]  # of "const", "restrict", "volatile" and "pipe"
    base_type_name: str = ""  # without typedefs


@dataclass(frozen=True)
class Signature:
    name: str
    parameters: tuple[Parameter, ...]
    argument_bytes: int
    required_size: tuple[int, int, int] | None
    attributes: str  # as CL_KERNEL_ATTRIBUTES spells them
    local_bytes: int  # its own `local` variables
    private_bytes: int
    uniform_groups: bool  # the local size must divide the global size
    sub_group_size: int = 0  # that it requires
    sub_group_count: int = 0  # that it requires in a group
    has_loops: bool = False  # as far as its text shows: a hint of how long it runs
    uses_sub_groups: bool = False
    enqueues: bool = False  # it uses any function of device-side enqueue
    block: int = 0  # its number, if it is a block that other kernels enqueue
    members: tuple[Parameter, ...] = ()  # the pointers and integers in its struct arguments

    @property
    def cpu_sub_group_size(self) -> int:
        return self.sub_group_size if self.sub_group_size in CPU_SUB_GROUP_SIZES else CPU_SUB_GROUP_SIZE

    @property
    def slots(self) -> tuple[Parameter, ...]:
        """All that the driver looks at for a launch's promises."""
        return self.parameters + self.members


BLOCK = "cruller_block"  # metadata with a block's number
SUB_GROUP_COUNT = "reqd_sub_group_count"  # metadata that only SPIR-V gives
_POINTER_KINDS = {GLOBAL: ArgumentKind.GLOBAL, CONSTANT: ArgumentKind.CONSTANT, LOCAL: ArgumentKind.LOCAL}
_MEMBER_KINDS = {GLOBAL: ArgumentKind.GLOBAL, GENERIC: ArgumentKind.GLOBAL, CONSTANT: ArgumentKind.CONSTANT}
_MOST_MEMBER_ELEMENTS = 8  # a longer array is a table, and one of bytes is padding or text
_SCALAR_NAMES = {"i8": "char", "i16": "short", "i32": "int", "i64": "long"}
_ALLOCATION = re.compile(r" = alloca (.*)")
_VECTOR = re.compile(r"<(\d+) x (\w+)>")


def read_signatures(source: ModuleSource, calls: CallGraph | None = None) -> dict[str, Signature]:
    """Each kernel's, in source order. No function's body is parsed."""
    calls = calls or CallGraph(source)
    module = source.module(calls.kernels, bodies=False)
    frames = cache(lambda name: _frame_bytes(source, name))
    shares = cache(lambda name: _local_bytes(source, name))
    loops = cache(lambda name: _branches_back(source, name))
    signatures = {}
    for name in calls.kernels:
        kernel, reached = module.function(name), calls.reached([name])
        parameters = _parameters(kernel)
        required = _numbers(kernel, "reqd_work_group_size")
        signatures[name] = Signature(
            name,
            parameters,
            argument_bytes=round_up(parameters[-1].offset + parameters[-1].size, 8) if parameters else 0,
            required_size=(required[0], required[1], required[2]) if required else None,
            attributes=" ".join(_attributes(kernel)),
            local_bytes=sum(shares(each) for each in reached if each in source.variables),
            private_bytes=sum(frames(each) for each in reached if each in source.defined),
            uniform_groups='"uniform-work-group-size"="false"' not in kernel.attributes,
            sub_group_size=sum(_numbers(kernel, "intel_reqd_sub_group_size")),
            uses_sub_groups=any("sub_group" in each for each in reached if each not in source.defined),
            sub_group_count=sum(_numbers(kernel, SUB_GROUP_COUNT)),
            has_loops=any(loops(each) for each in reached if each in source.defined),
            enqueues=any(is_device_enqueue(each) for each in reached if each not in source.defined),
            block=sum(_numbers(kernel, BLOCK)),
            members=_members(kernel, parameters),
        )
    return signatures


def _column(kernel: Function, kind: str) -> list[str]:
    node = kernel.attached(kind)
    return [str(element) for element in node.elements] if node else []


def _numbers(kernel: Function, kind: str) -> list[int]:
    return [int(element.split()[1]) % (1 << 32) for element in _column(kernel, kind)]


def _parameters(kernel: Function) -> tuple[Parameter, ...]:
    columns = [_column(kernel, f"kernel_arg_{kind}") for kind in ("name", "type", "access_qual", "type_qual")]
    if any(len(column) != len(kernel.arguments) for column in columns):
        raise BuildError(f"error: the kernel '{kernel.name}' has a parameter that the host cannot set")
    parameters, end = [], 0
    base_names = iter(_column(kernel, "kernel_arg_base_type"))
    for argument, name, type_name, access, qualifiers in zip(kernel.arguments, *columns, strict=True):
        kind, size = _kind_and_size(argument, name)
        offset = round_up(end, 8)
        base_name = next(base_names, type_name)
        parameters.append(Parameter(name, kind, offset, size, type_name, access, tuple(qualifiers.split()), base_name))
        end = offset + size
    return tuple(parameters)


def _members(kernel: Function, parameters: tuple[Parameter, ...]) -> tuple[Parameter, ...]:
    """Pointers come first, as there may not be room for all."""
    found = [
        Parameter(f"{parameter.name}+{offset}", kind, parameter.offset + offset, size, "", "none", ())
        for argument, parameter in zip(kernel.arguments, parameters, strict=True)
        if argument.by_value
        for offset, kind, size in islice(_scalars(argument.by_value, 0), 4 * PROMISED_SLOTS)
    ]
    found.sort(key=lambda member: member.kind is ArgumentKind.INTEGER)
    return tuple(found[: max(PROMISED_SLOTS - len(parameters), 0)])


def _scalars(type: Type, offset: int) -> Iterator[tuple[int, ArgumentKind, int]]:
    if isinstance(type, StructType):
        for field, start in zip(type.fields, type.offsets, strict=False):
            yield from _scalars(field, offset + start)
    elif isinstance(type, ArrayType) and type.count <= _MOST_MEMBER_ELEMENTS and type.element is not I8:
        for index in range(type.count):
            yield from _scalars(type.element, offset + index * type.element.size)
    elif isinstance(type, PointerType) and type.space in _MEMBER_KINDS:
        yield offset, _MEMBER_KINDS[type.space], type.size
    elif type in (I8, I16, I32, I64):
        yield offset, ArgumentKind.INTEGER, type.size


def _kind_and_size(argument: Argument, name: str) -> tuple[ArgumentKind, int]:
    type = argument.type
    if argument.by_value:
        return ArgumentKind.VALUE, argument.by_value.size
    if isinstance(type, PointerType) and type.space in _POINTER_KINDS:
        return _POINTER_KINDS[type.space], type.size
    if isinstance(type.scalar, NumberType):
        return ArgumentKind.INTEGER if isinstance(type, IntType) else ArgumentKind.VALUE, type.size
    if type.text.startswith('target("spirv.Image"'):
        return ArgumentKind.IMAGE, ctypes.sizeof(Image)
    if type.text.startswith('target("spirv.Sampler"'):
        return ArgumentKind.SAMPLER, 4
    if type.text.startswith('target("spirv.Pipe"'):
        return ArgumentKind.GLOBAL, I64.size
    if type.text.startswith('target("spirv.Queue"'):
        return ArgumentKind.QUEUE, I64.size
    raise BuildError(
        f"error: the parameter '{name}' of the kernel '{argument.function.name}' has a type that is not supported"
    )


def _attributes(kernel: Function) -> Iterator[str]:
    for kind in ("reqd_work_group_size", "work_group_size_hint", "intel_reqd_sub_group_size"):
        if sizes := _numbers(kernel, kind):
            yield f"{kind}({','.join(map(str, sizes))})"
    if hint := _column(kernel, "vec_type_hint"):
        vector = _VECTOR.match(hint[0])
        lanes, scalar = vector.groups() if vector else ("", hint[0].split()[0])
        sign = "u" if scalar in _SCALAR_NAMES and hint[1] == "i32 0" else ""
        yield f"vec_type_hint({sign}{_SCALAR_NAMES.get(scalar, scalar)}{lanes})"


def _local_bytes(source: ModuleSource, name: str) -> int:
    """Enough for a `local` variable, in whatever order a target lays them out."""
    start, end = source.variables[name]
    if source.text.find(f"addrspace({LOCAL}) global ", start, end) < 0:
        return 0
    variable = source.module([name], bodies=False).globals[name]
    assert isinstance(variable, Variable)
    padding = max(variable.alignment - ARENA_ALIGNMENT, 0)
    return padding + round_up(max(variable.value_type.size, 1), ARENA_ALIGNMENT)


def _branches_back(source: ModuleSource, name: str) -> bool:
    start, end = source.functions[name]
    labels = set[str]()
    for block in reversed(source.text[start:end].split("\n\n")):
        label, _, comment = block[: block.find("\n")].partition(":")
        labels.add(f"%{label}")
        if not labels.isdisjoint(comment.partition("preds = ")[2].split(", ")):
            return True
    return False


def _frame_bytes(source: ModuleSource, name: str) -> int:
    return sum(source.parse_type(text).size for text in _ALLOCATION.findall(source.text, *source.functions[name]))
