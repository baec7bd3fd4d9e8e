"""The faults of a whole program, which clang does not see: what is undefined or unsupported, and recursion."""

import re
from collections.abc import Callable, Iterator

from cruller.frontend.calls import CallGraph, constructors_of
from cruller.frontend.unsupported import is_portable_intrinsic, unsupported_constructs, why_missing
from cruller.ir.metadata import KERNEL_BODY_PREFIX
from cruller.ir.parser import ModuleSource
from cruller.ir.tokens import name_of
from cruller.opencl.cxx_names import readable_name
from cruller.opencl.mangling import demangle

_EXTERNAL = re.compile(r'@(?:"[^"]*"|\S+) = extern(al|_weak) ')
_GLOBAL_NAME = re.compile(r'@(?:"[^"]*"|[-\w.$]+)')
_LOCATION = re.compile(r"!dbg !(\d+)")


def find_faults(
    source: ModuleSource, calls: CallGraph, is_builtin: Callable[[str], bool], takes_ptx: bool
) -> Iterator[str]:
    """A message for each fault that a kernel reaches. It names the line if the module has line tables."""
    for name, user in calls.reached([*calls.kernels, *_initialized(source)]).items():
        if name in source.variables:
            if _EXTERNAL.match(source.text, source.variables[name][0]):
                yield f"{_use(source, user, name)}error: the variable '{name}' is declared but never defined"
        elif name not in source.defined:
            if not is_portable_intrinsic(name) and not is_builtin(name):
                yield f"{_use(source, user, name)}error: {why_missing(_spelled(name))}"
        else:
            for offset, reason in unsupported_constructs(source.text, *source.functions[name], takes_ptx):
                yield f"{_place(source, offset)}error: {reason}"
    if cycle := calls.cycle([*calls.kernels, *constructors_of(source)], source.defined):
        chain = " calls ".join(f"'{_spelled(name)}'" for name in [*cycle, cycle[0]])
        yield f"{_use(source, cycle[-1], cycle[0])}error: OpenCL C does not allow recursion: {chain}"


def _initialized(source: ModuleSource) -> Iterator[str]:
    return (name for name, (start, _) in source.variables.items() if not _EXTERNAL.match(source.text, start))


def _spelled(symbol: str) -> str:
    overload = demangle(symbol)
    return (overload.name if overload else readable_name(symbol)).removeprefix(KERNEL_BODY_PREFIX)


def _use(source: ModuleSource, user: str | None, name: str) -> str:
    """Where a function first names something."""
    if user is None or user not in source.defined:
        return ""
    start, end = source.functions[user]
    uses = _GLOBAL_NAME.finditer(source.text, source.text.index("\n", start), end)
    return next((_place(source, use.start()) for use in uses if name_of(use[0]) == name), "")


def _place(source: ModuleSource, offset: int) -> str:
    """Of the instruction there or, if it has none, of the next one that has."""
    location = _LOCATION.search(source.text, offset, source.text.index("\n}", offset))
    return f"{source.node(int(location[1])).position}: " if location else ""
