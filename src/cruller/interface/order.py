"""What the compiler is asked about: a program, and perhaps one kernel, a schedule and a launch."""

import math
import operator
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from cruller.frontend.options import SOURCE_NAME, split_words
from cruller.interface.errors import UsageError
from cruller.opencl.abi import MAX_GROUP_SIZE, NARROW_LIMIT
from cruller.service.binary import is_binary

MAX_INPUT_BYTES = 256 << 20
Size = int | Sequence[int]


class Program(NamedTuple):
    content: bytes  # OpenCL C, SPIR-V or a program binary
    name: str = SOURCE_NAME
    options: Sequence[str] = ()
    kernel: str | None = None
    has_had_passes: bool = False


class Order(NamedTuple):
    program: Program
    target: str = "cpu"
    schedule: str | None = None
    global_size: tuple[int, ...] | None = None
    local_size: tuple[int, ...] | None = None
    arguments: Mapping[str, int] = {}

    @property
    def names_launch(self) -> bool:
        return bool(self.global_size or self.local_size or self.arguments)


def make_order(
    source: object,
    options: str | Iterable[str],
    kernel: str | None,
    target: str,
    schedule: str | None,
    global_size: Size | None,
    local_size: Size | None,
    arguments: Mapping[str, int] | None,
) -> Order:
    program = _program(source)
    words = split_words(options) if isinstance(options, str) else list(map(os.fspath, options))
    if any("\0" in word for word in words):
        raise UsageError("an option has a zero byte")
    program = program._replace(options=[*program.options, *words], kernel=program.kernel if kernel is None else kernel)
    whole, local = _sizes(global_size), _sizes(local_size)
    if local and math.prod(local) > MAX_GROUP_SIZE:
        raise UsageError(f"a group has at most {MAX_GROUP_SIZE} work-items")
    if local and whole and any(map(operator.mod, whole, local)):
        raise UsageError("the local size must divide the global size")
    values = {name: operator.index(value) for name, value in (arguments or {}).items()}
    return Order(program, target, schedule, whole, local, values)


def _sizes(size: Size | None) -> tuple[int, ...] | None:
    if size is None:
        return None
    sizes = [*map(operator.index, size)] if isinstance(size, Iterable) else [operator.index(size)]
    if not 1 <= len(sizes) <= 3 or not all(0 < each < NARROW_LIMIT for each in sizes):
        raise UsageError(f"{str(size)[:40]} is not one to three sizes from 1 to {NARROW_LIMIT - 1}")
    return (*sizes, 1, 1)[:3]


def program_in(path: str) -> Program:
    """ "-" is standard input. Includes are looked for beside the file."""
    with open(0 if path == "-" else path, "rb", closefd=path != "-") as file:
        content = file.read(MAX_INPUT_BYTES + 1)
    if len(content) > MAX_INPUT_BYTES:
        raise UsageError(f"{path} is larger than the limit of {MAX_INPUT_BYTES >> 20} MiB")
    folder = os.path.dirname(path)
    return Program(content, "<stdin>" if path == "-" else path, [f"-I{folder}"] if folder else [])


def _program(source: object) -> Program:
    if isinstance(source, Program):
        return source
    if isinstance(source, str):
        return Program(source.encode())
    if isinstance(source, bytes | bytearray | memoryview):
        return Program(bytes(source))
    if isinstance(source, os.PathLike):
        return program_in(os.fsdecode(source))
    import pyopencl

    if isinstance(source, pyopencl.Kernel):
        return _built_program(source.program)._replace(kernel=source.function_name)
    if isinstance(source, pyopencl.Program):
        return _built_program(source)
    raise TypeError(f"a {type(source).__name__} is not text, bytes, a path, or a PyOpenCL program or kernel")


def _built_program(program: Any) -> Program:
    """Cruller's own binary has the includes too. Of a program that another driver built, only the source serves."""
    from pyopencl import program_build_info, program_info

    if binary := next(filter(is_binary, program.get_info(program_info.BINARIES)), None):
        return Program(binary)
    if not (text := program.get_info(program_info.SOURCE)):
        raise UsageError("another driver made this program from a binary: give its source instead")
    options = program.get_build_info(program.get_info(program_info.DEVICES)[0], program_build_info.OPTIONS)
    return Program(text.encode(), options=split_words(options))
