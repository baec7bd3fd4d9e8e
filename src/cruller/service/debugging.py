"""Makes a kernel's code for the debugger: with its variables, and with a file on disk for each line."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from cruller.checker.instrument.pipeline import instrument
from cruller.checker.places import numbered_lines
from cruller.frontend import bitcode, clang
from cruller.frontend.blocks import with_block_kernels
from cruller.frontend.errors import BuildError
from cruller.frontend.includes import is_unrepeatable
from cruller.frontend.linkage import link_units
from cruller.frontend.options import parse_options
from cruller.frontend.source_files import find_parts
from cruller.ir.parser import ModuleSource
from cruller.kernel.request import Code, Machine, Request
from cruller.kernel.sharing import find_sharing
from cruller.opencl.abi import Variant
from cruller.opencl.checking import Check
from cruller.service.binary import Binary, Built, Recipe
from cruller.service.executable import Executable
from cruller.service.line_mapping import FILE_NODE, file_name, file_node, with_lines_in_files
from cruller.service.messages import digest
from cruller.service.programs import rename_files
from cruller.targets.cpu.debuggable import make_debuggable

# gdb cannot follow DWARF's address spaces, and on a CPU there is only one.
_IN_SPACE = re.compile(r"DW_OP_constu, \d+, DW_OP_swap, DW_OP_xderef(, )?|, dwarfAddressSpace: \d+")
# gdb would show it for a function's own name, and cannot demangle address spaces.
_LINKAGE_NAME = re.compile(r' linkageName: "[^"]*",')
# With line tables alone, LLVM leaves the names of functions out.
_LINES_ONLY, _WITH_NAMES = "emissionKind: LineTablesOnly", "emissionKind: FullDebug"
_METADATA = re.compile(r"^(!|;|source_filename| *#dbg_).*|,? ![\w.]+ !\d+", re.MULTILINE)
_NAME_DIGITS = 8


def debuggable_code(executable: Executable, kernel: str, variant: Variant, machine: Machine, folder: str) -> Code:
    """Source that lies in no file is written into the folder. Raises BuildError."""
    binary, signature = executable.binary, executable.signatures[kernel]
    place = Path(folder, digest(binary.bitcode).hex()[:_NAME_DIGITS])
    text = _with_variables(binary) or bitcode.plain_text(binary.bitcode).replace(_LINES_ONLY, _WITH_NAMES)
    text = _LINKAGE_NAME.sub("", _IN_SPACE.sub("", text))
    if variant.checks != Check.DEBUG:
        # Before lines move, so that its sites have the places of those in the launch that is repeated.
        text = instrument(text, signature, {}, variant, b"").text
    parts = {name: find_parts(content, ["."]) for name, content in binary.sources.items() if name.startswith("<")}
    source = ModuleSource(_with_files_on_disk(with_lines_in_files(text, parts), binary.sources, place))
    sharing = find_sharing(executable.source.module([kernel]).function(kernel), signature)
    is_relaxed = Built.RELAXED_MATH in binary.flags
    return make_debuggable(Request(source, signature, variant, relaxed_math=is_relaxed, sharing=sharing), machine)


def _with_variables(binary: Binary) -> str | None:
    """The program, compiled again. None if it has no source, or if that would now give other code."""
    if not binary.recipes:
        return None
    written = [*binary.sources.values(), *(os.fsencode(word) for each in binary.recipes for word in each.options)]
    may_differ = any(map(is_unrepeatable, written))
    # A binary lacks the files that `__has_include` found and nothing included, but the disk may still have them.
    for reads_disk in (False, True):
        with suppress(BuildError):
            units = [_compile_again(binary, recipe, reads_disk) for recipe in binary.recipes]
            text = bitcode.plain_text(with_block_kernels(link_units(units) if units[1:] else units[0]))
            if not may_differ or _code_of(text) == _code_of(bitcode.plain_text(binary.bitcode)):
                return text
    return None


def _code_of(text: str) -> list[str]:
    return _METADATA.sub("", text).split()


def _compile_again(binary: Binary, recipe: Recipe, reads_disk: bool) -> bytes:
    (name, source), *includes = ((known, binary.sources[stored]) for known, stored in recipe.files.items())
    options = parse_options(recipe.options)._replace(device=recipe.device)
    is_linked = len(binary.recipes) > 1
    made = clang.translate(source, options, dict(includes), name, is_linked, with_variables=True, reads_disk=reads_disk)
    renamed = {known: stored for known, stored in recipe.files.items() if known != stored}
    return rename_files(made.bitcode, renamed) if renamed else made.bitcode


def _with_files_on_disk(text: str, sources: Mapping[str, bytes], place: Path) -> str:
    files: dict[str, dict[int, bytes]] = {}
    for (name, number), line in numbered_lines(sources).items():
        files.setdefault(name, {})[number] = line

    def rename(match: re.Match[str]) -> str:
        name = file_name(match).removeprefix("./")
        if name not in files:
            return match[0]
        path = os.path.abspath(name) if _holds(name, files[name]) else _write(name, files[name], place)
        return file_node(path)

    return FILE_NODE.sub(rename, text)


def _holds(path: str, lines: Mapping[int, bytes]) -> bool:
    with suppress(OSError):
        if os.path.isfile(path):
            found = dict(enumerate(Path(path).read_bytes().splitlines(), 1))
            return all(line.strip() in found.get(number, b"") for number, line in lines.items())
    return False


def _write(name: str, lines: Mapping[int, bytes], place: Path) -> str:
    """Files of one name from several folders stay apart."""
    short = f"{name.strip('<>').replace(' ', '')}.cl" if name.startswith("<") else os.path.basename(name)
    path = place.with_name(f"{place.name}-{digest(os.fsencode(name)).hex()[:_NAME_DIGITS]}") / short
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(b"".join(lines.get(number, b"") + b"\n" for number in range(1, max(lines) + 1)))
    return str(path)
