"""Makes a kernel's code for the debugger: with its variables, and with a file on disk for each line."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from cruller.check.instrument.pipeline import instrument
from cruller.check.places import numbered_lines
from cruller.frontend import bitcode, clang
from cruller.frontend.blocks import with_block_kernels
from cruller.frontend.linkage import link_units
from cruller.frontend.options import parse_options
from cruller.frontend.source_files import find_parts
from cruller.ir.metadata import KERNEL_BODY_PREFIX, escape, unescape
from cruller.ir.parser import ModuleSource
from cruller.kernel.request import Code, Machine, Request
from cruller.kernel.sharing import find_sharing
from cruller.opencl.abi import Variant
from cruller.opencl.checking import Check
from cruller.service.binary import Binary, Built, Recipe
from cruller.service.executable import Executable
from cruller.service.messages import digest
from cruller.targets.cpu.debuggable import make_debuggable

_FILE = re.compile(r'!DIFile\(filename: "([^"]*)"[^\n]*')
# gdb cannot follow DWARF's address spaces, and on a CPU there is only one.
_IN_SPACE = re.compile(r"DW_OP_constu, \d+, DW_OP_swap, DW_OP_xderef(, )?|, dwarfAddressSpace: \d+")
_BODY_NAME = re.compile(rf' linkageName: "{KERNEL_BODY_PREFIX}[^"]*",')  # gdb would show it for the kernel's own
_NAME_DIGITS = 8


def debuggable_code(executable: Executable, kernel: str, variant: Variant, machine: Machine, folder: str) -> Code:
    """Source that lies in no file is written into the folder. Raises BuildError."""
    binary, signature = executable.binary, executable.signatures[kernel]
    place = Path(folder, digest(binary.bitcode).hex()[:_NAME_DIGITS])
    if binary.recipes:
        units = [_with_variables(binary, recipe, place) for recipe in binary.recipes]
        text = bitcode.plain_text(with_block_kernels(link_units(units) if units[1:] else units[0]))
    else:
        text = _with_files_on_disk(bitcode.plain_text(binary.bitcode), binary.sources, place)
    text = _BODY_NAME.sub("", _IN_SPACE.sub("", text))
    is_checked = variant.checks != Check.DEBUG
    source = instrument(text, signature, {}, variant, b"") if is_checked else ModuleSource(text)
    sharing = find_sharing(executable.source.module([kernel]).function(kernel), signature)
    is_relaxed = Built.RELAXED_MATH in binary.flags
    return make_debuggable(Request(source, signature, variant, relaxed_math=is_relaxed, sharing=sharing), machine)


def _with_variables(binary: Binary, recipe: Recipe, place: Path) -> bytes:
    (_, name), *includes = recipe.files.items()
    source = _with_file_names(binary.sources[name], name)
    headers = {known: binary.sources[stored] for known, stored in includes}
    options = parse_options(recipe.options)._replace(for_gpu=recipe.for_gpu)
    made = clang.translate(source, options, headers, name, for_linking=len(binary.recipes) > 1, with_variables=True)
    return bitcode.from_text(_with_files_on_disk(bitcode.plain_text(made.bitcode), made.sources, place))


def _with_file_names(source: bytes, name: str) -> bytes:
    """With a `#line` wherever a file that it was read from begins or ends."""
    parts, lines, current = find_parts(source, ["."]) if name.startswith("<") else [], [], None
    for number, line in enumerate(source.splitlines(keepends=True), 1):
        part = next((each for each in parts if number in each.lines), None)
        if part is not current:
            path, shift = (part.path, part.shift) if part else (name, 0)
            lines.append(clang.line_directive(path, number + shift))
        lines.append(line)
        current = part
    return b"".join(lines)


def _with_files_on_disk(text: str, sources: Mapping[str, bytes], place: Path) -> str:
    files: dict[str, dict[int, bytes]] = {}
    for (name, number), line in numbered_lines(sources).items():
        files.setdefault(name, {})[number] = line

    def rename(match: re.Match[str]) -> str:
        name = os.fsdecode(unescape(match[1])).removeprefix("./")
        if name not in files:
            return match[0]
        path = os.path.abspath(name) if _holds(name, files[name]) else _write(name, files[name], place)
        return f'!DIFile(filename: "{escape(os.fsencode(path))}", directory: "")'

    return _FILE.sub(rename, text)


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
