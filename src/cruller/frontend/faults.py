"""The faults of a whole program, which clang cannot see in one source: what is undefined, and recursion."""

import re
from collections.abc import Callable, Iterator

from cruller.frontend.calls import CallGraph
from cruller.ir.intrinsics import SUB_GROUP_BALLOT
from cruller.ir.metadata import KERNEL_BODY_PREFIX
from cruller.ir.parser import ModuleSource
from cruller.ir.tokens import name_of
from cruller.opencl.mangling import demangle

_EXTERNAL = re.compile(r'@(?:"[^"]*"|\S+) = extern(al|_weak) ')
_ASSEMBLY = re.compile(r' asm (?:[a-z]+ )*"')
_GLOBAL_NAME = re.compile(r'@(?:"[^"]*"|[-\w.$]+)')
_LOCATION = re.compile(r"!dbg !(\d+)")
# What `__builtin_frexp` and its like become. LLVM would call the C library for them.
_WITHOUT_CODE = re.compile(r"llvm\.(l?lround|llrint|powi|frexp|modf|sincos|sincospi)\..*")
_UNSUPPORTED = {
    "pipes": re.compile(r"__\w*_pipe(_\w+)?"),
    "device-side enqueue": re.compile(r"__(enqueue_kernel|get_kernel)_\w+|enqueue_marker|get_default_queue|ndrange_.D"),
}


def find_faults(source: ModuleSource, calls: CallGraph, is_builtin: Callable[[str], bool]) -> Iterator[str]:
    """A message for each fault that a kernel reaches. It names the line if the module has line tables."""
    for name, user in calls.reached([*calls.kernels, *_initialized(source)]).items():
        if name in source.variables:
            if _EXTERNAL.match(source.text, source.variables[name][0]):
                yield f"{_use(source, user, name)}error: the variable '{name}' is declared but never defined"
        elif name not in source.defined:
            if not _is_intrinsic(name) and not is_builtin(name):
                yield f"{_use(source, user, name)}error: {_missing(_spelled(name))}"
        elif match := _ASSEMBLY.search(source.text, *source.functions[name]):
            yield f"{_place(source, match.start())}error: inline assembly is not supported"
    if cycle := calls.cycle(calls.kernels, source.defined):
        chain = " calls ".join(f"'{_spelled(name)}'" for name in [*cycle, cycle[0]])
        yield f"{_use(source, cycle[-1], cycle[0])}error: OpenCL C does not allow recursion: {chain}"


def _initialized(source: ModuleSource) -> Iterator[str]:
    return (name for name, (start, _) in source.variables.items() if not _EXTERNAL.match(source.text, start))


def _is_intrinsic(name: str) -> bool:
    """The ballot stands for SPIR-V's OpGroupNonUniformElect, for which OpenCL C has no builtin here."""
    return name == SUB_GROUP_BALLOT or (name.startswith("llvm.") and not _WITHOUT_CODE.fullmatch(name))


def _missing(name: str) -> str:
    if match := _WITHOUT_CODE.fullmatch(name):
        return f"'__builtin_{match[1]}' needs the C library: use OpenCL C's own maths functions"
    for feature, pattern in _UNSUPPORTED.items():
        if pattern.fullmatch(name):
            return f"'{name}' needs {feature}, which this device does not offer"
    return f"the function '{name}' is declared but never defined"


def _spelled(symbol: str) -> str:
    overload = demangle(symbol)
    return (overload.name if overload else symbol).removeprefix(KERNEL_BODY_PREFIX)


def _use(source: ModuleSource, user: str | None, name: str) -> str:
    """Where a function first names something."""
    if user is None or user not in source.defined:
        return ""
    start, end = source.functions[user]
    uses = _GLOBAL_NAME.finditer(source.text, source.text.index("\n", start), end)
    return next((_place(source, use.start()) for use in uses if name_of(use[0]) == name), "")


def _place(source: ModuleSource, offset: int) -> str:
    location = _LOCATION.search(source.text, offset, source.text.index("\n", offset))
    return f"{source.node(int(location[1])).position}: " if location else ""
