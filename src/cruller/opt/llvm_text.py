"""LLVM reads a file first: it gives the place of a mistake, and brings older bitcode up to date.

LLVM may end the process over a malformed file, so all this belongs in an isolated job.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

import llvmlite.binding as llvm

from cruller.frontend.errors import InputError
from cruller.ir.metadata import KERNEL_BODY_PREFIX
from cruller.ir.parser import ModuleSource, parse_module
from cruller.ir.tokens import name_of
from cruller.ir.values import IRError, Module
from cruller.libllvm import with_files_first
from cruller.opt.constructors import list_constructors
from cruller.passes.llvm import optimized, optimized_text, target_machine

_LAST_LINES = 12  # of the verifier's report
_PLACE = re.compile(r"line (\d+): (.*)", re.DOTALL)
_DEFINITION = re.compile(r'^define [^@]*(@"[^"]*"|@[-\w.$]+)', re.MULTILINE)


@cache
def _keep_broken_modules() -> None:
    """Otherwise LLVM aborts as it parses a faulty module that has debug information."""
    llvm.set_option("cruller", "-disable-auto-upgrade-debug-info")


@contextmanager
def _verified(content: str | bytes) -> Iterator[Any]:
    _keep_broken_modules()
    parse = llvm.parse_assembly if isinstance(content, str) else llvm.parse_bitcode
    content = with_files_first(content) if isinstance(content, str) else content
    try:
        with llvm.create_context() as context, parse(content, context) as module:
            module.verify()
            yield module
    except (RuntimeError, UnicodeDecodeError) as error:
        lines = str(error).removeprefix("LLVM IR parsing error\n").strip().splitlines()
        raise IRError("\n".join(line[:200] for line in lines[:_LAST_LINES])) from None


def verified_bitcode(text: str) -> bytes:
    with _verified(text) as module:
        return bytes(module.as_bitcode())


def try_reading(content: bytes) -> None:
    """Returns unless the bitcode is so damaged that it ends the process."""
    with suppress(IRError), _verified(content) as module:
        module.name = "module"
        str(module)


def read_llvm(content: str | bytes, name: str) -> Module:
    """Reads text or bitcode. Raises InputError, with the place and the reason."""
    try:
        with _verified(content) as module:
            module.name = "module"
            text = str(module)
    except IRError as error:
        reason = str(error)
        located = reason.startswith("<string>:")
        raise InputError(name + reason.removeprefix("<string>") if located else f"{name}: error: {reason}") from None
    try:
        return parse_module(text)
    except IRError as error:
        raise InputError(_refusal(str(error), text, content if isinstance(content, str) else "", name)) from None


def _refusal(error: str, text: str, original: str, name: str) -> str:
    """The parser counts lines in LLVM's reprint, which the user never sees."""
    place = _PLACE.fullmatch(error)
    if not place:
        return f"{name}: error: {error}"
    lines, number = text.split("\n"), int(place[1])
    shown = lines[number - 1]
    function = _DEFINITION.findall("\n".join(lines[:number]))[-1] if shown.startswith((" ", "define")) else ""
    if not original and (location := re.search(r"!dbg !(\d+)", " ".join(lines[number - 1 : number + 1]))):
        position = ModuleSource(text).node(int(location[1])).position
        name = f"{position.file}:{position.line}"
    elif line := _line_in(original, function, shown):
        name = f"{name}:{line}"
    where = f" in '{name_of(function)}'" if function else ""
    return f"{name}: error: {place[2]}{where}\n    {shown.strip()[:200]}"


def _line_in(original: str, function: str, shown: str) -> int:
    """Of the instruction if it was written as LLVM prints it, or else of its function; 0 if neither is found."""
    start = next((found.start() for found in _DEFINITION.finditer(original) if found[1] == function), -1)
    at = max(start, original.find(re.split(r", !| #|  +;", shown.strip())[0], max(start, 0)))
    return original.count("\n", 0, at) + 1 if at >= 0 else 0


def is_opencl(module: Module) -> bool:
    return module.triple.startswith("spir")


def triple_for(module: Module) -> str:
    """What LLVM should take the target for: portable kernels have none that it knows."""
    return llvm.get_process_triple() if is_opencl(module) or not module.triple else module.triple


def _machine(module: Module) -> Any:
    try:
        return target_machine(triple_for(module), "")
    except RuntimeError:
        raise InputError(f"error: LLVM has no code generator for '{module.triple}'") from None


def after_llvm(module: Module, *steps: str) -> Module:
    return parse_module(optimized_text(str(module), _machine(module), steps))


def object_code(module: Module) -> bytes:
    machine = _machine(module)
    llvm.initialize_native_asmparser()
    if "linux" in triple_for(module):
        list_constructors(module)
    with optimized(str(module), machine, ()) as compiled:
        return bytes(machine.emit_object(compiled))


def plain_kernels(module: Module) -> Module:
    """OpenCL as passes get it: each kernel has its own body and not a stub's, and variables are values."""
    for function in module.functions:
        if function.name.startswith(KERNEL_BODY_PREFIX):
            function.linkage = "internal"
            function.attributes = [word for word in function.attributes if word not in ("noinline", "optnone")]
            function.attributes.append("alwaysinline")
    return after_llvm(module, "always_inliner", "sroa", "global_dead_code_eliminate")
