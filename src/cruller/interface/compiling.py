"""`cruller.compile` and `cruller.explain`."""

import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias, overload

from cruller.interface.apart import apart
from cruller.interface.errors import UsageError
from cruller.interface.explanation import Explanation
from cruller.interface.order import Order, Program, Size, make_order
from cruller.interface.pages.markup import fragment, tag

if TYPE_CHECKING:
    import pyopencl

Source: TypeAlias = "str | bytes | os.PathLike[str] | pyopencl.Program | pyopencl.Kernel | Program"
FORMS = ("binary", "ir", "asm", "ptx", "spirv")
_TARGETS = {"ptx": "cuda", "spirv": "vulkan"}  # of the forms that only one has


class Code(str):
    """The final code of each kernel, as text."""

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return fragment(tag("pre", *(line + "\n" for line in self.splitlines())))


class Inspection(NamedTuple):
    """Of the compiler's own passes. What it shows goes to standard error."""

    has_times: bool = False
    printed: Iterable[str] = ()
    skipped: Iterable[str] = ()


@overload
def compile(
    source: Source, emit: Literal["binary"] = ..., *, options: str | Iterable[str] = ..., target: str = ...
) -> bytes: ...


@overload
def compile(
    source: Source,
    emit: Literal["ir", "asm", "ptx"],
    *,
    options: str | Iterable[str] = ...,
    kernel: str | None = ...,
    target: str = ...,
    schedule: str | None = ...,
    global_size: Size | None = ...,
    local_size: Size | None = ...,
    arguments: Mapping[str, int] | None = ...,
) -> Code: ...


@overload
def compile(
    source: Source,
    emit: Literal["spirv"],
    *,
    options: str | Iterable[str] = ...,
    kernel: str | None = ...,
    target: str = ...,
    schedule: str | None = ...,
    global_size: Size | None = ...,
    local_size: Size | None = ...,
    arguments: Mapping[str, int] | None = ...,
) -> bytes: ...


def compile(
    source: Source,
    emit: str = "binary",
    *,
    options: str | Iterable[str] = "",
    kernel: str | None = None,
    target: str = "cpu",
    schedule: str | None = None,
    global_size: Size | None = None,
    local_size: Size | None = None,
    arguments: Mapping[str, int] | None = None,
) -> bytes | Code:
    """A portable program binary, or each kernel's final code. Raises BuildError and UsageError."""
    order = make_order(source, options, kernel, target, schedule, global_size, local_size, arguments)
    if emit == "binary" and (kernel or schedule or order.names_launch):
        raise UsageError("a binary holds every kernel, and no machine code: emit 'ir', 'asm' or 'ptx' instead")
    return compile_order(order, emit, Inspection())


def compile_order(order: Order, emit: str, inspection: Inspection) -> bytes | Code:
    if emit not in FORMS:
        raise UsageError(f"cannot emit {emit[:40]!r}, only {', '.join(FORMS)}")
    if emit in _TARGETS and order.target == "cpu":
        order = order._replace(target=_TARGETS[emit])
    if emit in _TARGETS and order.target.split()[:1] != [_TARGETS[emit]]:
        raise UsageError(f"{emit} needs the target {_TARGETS[emit]}")
    if emit == "asm" and order.target.split()[:1] == ["vulkan"]:
        raise UsageError("only a device's own driver has its assembly: emit 'spirv' or 'ir' instead")
    made: bytes | str = apart("code.compile_program", order, emit, inspection)
    return made if isinstance(made, bytes) else Code(made)


def explain(
    source: Source,
    *,
    options: str | Iterable[str] = "",
    kernel: str | None = None,
    target: str = "cpu",
    schedule: str | None = None,
    global_size: Size | None = None,
    local_size: Size | None = None,
    arguments: Mapping[str, int] | None = None,
    profile: str | os.PathLike[str] | None = None,
) -> Explanation:
    """How the device runs each line. `profile` is a trace, or a file of perf. Raises BuildError and UsageError."""
    order = make_order(source, options, kernel, target, schedule, global_size, local_size, arguments)
    return explain_order(order, None if profile is None else os.fspath(profile))


def explain_order(order: Order, profile: str | None) -> Explanation:
    explanation: Explanation = apart("explaining.explain_program", order, profile)
    return explanation


def list_schedules(order: Order) -> list[str]:
    schedules: list[str] = apart("code.list_schedules", order)
    return schedules
