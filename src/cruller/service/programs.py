"""Compiling and linking: every step from the user's input to a program binary."""

import os
from collections.abc import Mapping, Sequence
from functools import reduce
from operator import and_, or_

from cruller.frontend import bitcode, clang
from cruller.frontend.clang import Translation
from cruller.frontend.errors import InputError
from cruller.frontend.options import SOURCE_NAME, Options
from cruller.ir.metadata import escape
from cruller.service.binary import Binary, BinaryType, Built, Recipe, is_binary, read_binary
from cruller.service.settings import Settings


def _flags(options: Options) -> Built:
    chosen = {
        Built.DEBUG: options.debug,
        Built.RELAXED_MATH: options.relaxed_math,
        Built.ARGUMENT_INFO: options.argument_info,
    }
    return Built(sum(flag for flag, is_set in chosen.items() if is_set))


def build(content: bytes, options: Options, name: str = SOURCE_NAME) -> tuple[Binary, str]:
    """An executable and its log, from OpenCL C, SPIR-V or a program binary. Raises BuildError."""
    from cruller.frontend import spirv

    if is_binary(content):
        return as_executable(read_binary(content), options), ""
    if spirv.is_spirv(content):
        translation = spirv.translate(content, options)
    else:
        translation = clang.translate(content, options, name=name)
    return from_translation(translation, options, BinaryType.EXECUTABLE), translation.log


def with_passes(binary: Binary, settings: Settings) -> Binary:
    """After the user's passes, which may print or read anything. Raises BuildError."""
    from cruller.opt.application import apply_passes

    return binary._replace(bitcode=apply_passes(settings.passes, binary.bitcode, settings.seconds), recipes=())


def from_translation(translation: Translation, options: Options, type: BinaryType) -> Binary:
    recipe = Recipe(options.for_clang(), {name: name for name in translation.sources}, options.device)
    return Binary(
        type, _flags(options), translation.bitcode, translation.sources, [recipe] * translation.is_from_source
    )


def as_executable(binary: Binary, options: Options) -> Binary:
    """Options come too late to change a binary's arithmetic."""
    return binary._replace(type=BinaryType.EXECUTABLE, flags=binary.flags | _flags(options) & ~Built.RELAXED_MATH)


def link(units: Sequence[Binary], options: Options) -> Binary:
    """Raises BuildError."""
    from cruller.frontend.linkage import link_units

    if not units or any(unit.type is BinaryType.EXECUTABLE for unit in units):
        raise InputError("error: only compiled objects and libraries can be linked")
    sources: dict[str, bytes] = {}
    units = [_with_distinct_files(unit, sources, place) for place, unit in enumerate(units, 1)]
    recipes = [recipe for unit in units for recipe in unit.recipes] * all(unit.recipes for unit in units)
    each = [unit.flags for unit in units]
    # One unit's permission to relax arithmetic must not reach the others.
    flags = reduce(or_, each, _flags(options)) & ~Built.RELAXED_MATH | reduce(and_, each)
    type = BinaryType.LIBRARY if options.create_library else BinaryType.EXECUTABLE
    return Binary(type, flags, link_units([unit.bitcode for unit in units]), sources, recipes)


def _with_distinct_files(unit: Binary, sources: dict[str, bytes], place: int) -> Binary:
    """Adds a unit's files to `sources`. Where a name is taken, as "<source>" will be, its line tables get another."""
    renamed = {}
    for name, text in unit.sources.items():
        free = name
        while sources.setdefault(free, text) != text:
            free = renamed[name] = f"{free[:-1]} {place}>" if free.endswith(">") else f"{free} ({place})"
    recipes = [
        recipe._replace(files={known: renamed.get(name, name) for known, name in recipe.files.items()})
        for recipe in unit.recipes
    ]
    return unit._replace(bitcode=rename_files(unit.bitcode, renamed), recipes=recipes) if renamed else unit


def rename_files(module: bytes, names: Mapping[str, str]) -> bytes:
    text = bitcode.plain_text(module)
    for pair in reversed(list(names.items())):
        old, new = (f'!DIFile(filename: "{escape(os.fsencode(name))}"' for name in pair)
        text = text.replace(old, new)
    return bitcode.from_text(text)
