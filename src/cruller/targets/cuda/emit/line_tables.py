"""Line tables for NVIDIA's profilers and checkers."""

import re

from cruller.ir.metadata import Metadata
from cruller.ir.values import Function

_EMISSION_KIND = re.compile(r"^(!\d+ = distinct !DICompileUnit\(.*emissionKind: )\w+", re.MULTILINE)


def start_lines(entry: Function, item: Function) -> Metadata | None:
    """Lets the entry hold the lines of the item that is inlined in it. Returns the place of its own instructions."""
    if not (subprogram := item.attached("dbg")):
        return None
    entry.metadata = [("dbg", own := subprogram.distinct_copy())]
    return own.first_line()


def with_bare_lines(module_text: str) -> str:
    """With any other kind of table LLVM marks the PTX as a debug build, which NVIDIA's compiler does not optimise."""
    return _EMISSION_KIND.sub(r"\1DebugDirectivesOnly", module_text)
