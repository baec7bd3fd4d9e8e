"""Finds the passes in users' files."""

import os
import sys
from collections.abc import Sequence
from types import ModuleType

from cruller.frontend.clang import refuse_non_source
from cruller.opt.blame import blaming
from cruller.opt.definition import Pass, PassError
from cruller.opt.shipped import SHIPPED


def known_passes(paths: Sequence[str]) -> dict[str, Pass]:
    """Cruller's passes and those of the files, by name. Users' code runs, so this belongs in an isolated job."""
    sys.dont_write_bytecode = True  # Python would take a neighbour that is edited within a second for unchanged
    known, origins = dict[str, Pass](), dict[str, str]()
    for path in dict.fromkeys(paths):
        found = [value for value in vars(_load(path)).values() if isinstance(value, Pass)]
        if not found:
            raise PassError(f"error: {path} has no pass: put @function_pass or @module_pass before a function")
        for each in found:
            other = known.setdefault(each.name, each)
            if other.code.__code__ != each.code.__code__:
                raise PassError(f"error: {path} and {origins[each.name]} both have a pass '{each.name}': rename one")
            origins[each.name] = path
    return SHIPPED | known  # someone who writes a `dce` means their own


def _load(path: str) -> ModuleType:
    with open(path, "rb") as file:
        source = file.read()
    refuse_non_source(source, path)
    sys.path.append(os.path.dirname(os.path.abspath(path)))
    module = ModuleType(f"cruller_passes_{len(sys.modules)}")
    module.__file__, sys.modules[module.__name__] = path, module
    with blaming(f"cannot load {path}"):
        exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    return module
