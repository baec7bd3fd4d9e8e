"""Places in the user's source, with the text that reports quote."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from cruller.ir.metadata import Position
from cruller.opencl.cxx_names import readable_name
from cruller.records import replace

_LINE_END = re.compile(rb"\r\n|\r|\n")
_LINE_DIRECTIVE = re.compile(rb'\s*#\s*(?:line\s+)?(\d{1,10})(?:\s+"([^"]*)")?')
_DECLARATOR = rb"[\s*,](%b)\s*[;,\[]"
_TYPE_AND_NAME = re.compile(rb"\s*(?!(return|else|goto|do)\b)[\w:<>]+[\s*]+\w")
_MOST_LINES_ABOVE = 1000
_CONTEXT_BYTES = 100  # on each side of the column
_MOST_FILE_BYTES = 1 << 24


class Places:
    def __init__(self, sources: Mapping[str, bytes]) -> None:
        self.lines = cache(lambda: numbered_lines(sources))

    def describe(self, position: Position | None) -> list[dict[str, Any]]:
        """The place itself, then that of each call that leads to it."""
        chain = []
        while position:
            if position.line:
                chain.append(self._describe(position))
            caller = position.inlined_at  # a kernel is a stub that calls its body, and in SPIR-V there may be two
            position = None if caller and caller.function == position.function else caller
        return chain

    def declaration(self, name: str, first_use: Position) -> dict[str, Any] | None:
        """Of a private variable, with its name in the source. Line tables lack it, so the text above is searched."""
        file, lines = first_use.file.removeprefix("./"), self.lines()
        for spelled in dict.fromkeys((name, name.rstrip("0123456789"))):  # clang numbers a name that it has used
            pattern = re.compile(_DECLARATOR % re.escape(spelled.encode()))
            for line in range(first_use.line, max(first_use.line - _MOST_LINES_ABOVE, 0), -1) if spelled else ():
                text = lines.get((file, line), b"").partition(b"//")[0]
                before = text[: first_use.column + len(spelled) + 1] if line == first_use.line else text
                if match := next((each for each in pattern.finditer(before) if _declares(before, each)), None):
                    return self._describe(replace(first_use, line=line, column=match.start(1) + 1)) | {"name": spelled}
        return None

    def _describe(self, position: Position) -> dict[str, Any]:
        function = readable_name(position.function)
        place = {"file": position.file, "line": position.line, "column": position.column, "function": function}
        return place | _quoted(self.lines().get((position.file.removeprefix("./"), position.line)), position.column)


def numbered_lines(sources: Mapping[str, bytes]) -> dict[tuple[str, int], bytes]:
    """Counts as the compiler does, which follows `#line`."""
    lines = {}
    for name, text in sources.items():
        number = 1
        for line in _LINE_END.split(text):
            if directive := _LINE_DIRECTIVE.match(line):
                number, name = int(directive[1]), _unescaped(directive[2]) if directive[2] else name
            else:
                lines[name.removeprefix("./"), number] = line
                number += 1
    return lines


def _unescaped(name: bytes) -> str:
    return os.fsdecode(re.sub(rb"\\([0-3][0-7][0-7])", lambda octal: bytes([int(octal[1], 8)]), name))


def _declares(text: bytes, name: re.Match[bytes]) -> bool:
    """Whether its statement starts with a type and a name."""
    statement = re.split(rb"[;{}]|\bfor\s*\(", text[: name.end(1)])[-1]
    return bool(_TYPE_AND_NAME.match(statement))


def _quoted(text: bytes | None, column: int) -> dict[str, str]:
    if not text:
        return {}
    at = max(column - 1, 0)
    start, end = max(at - _CONTEXT_BYTES, 0), at + _CONTEXT_BYTES
    before, after = decode(text[start:at]), decode(text[at:end])
    return {"before": "..." * (start > 0) + before, "after": after + "..." * (end < len(text))}


def quoted_from_disk(place: Mapping[str, Any]) -> dict[str, str]:
    """SPIR-V seldom holds the text that its lines count in."""
    lines = _lines_of_file(place["file"])
    return _quoted(lines[place["line"] - 1], place["column"]) if place["line"] <= len(lines) else {}


@cache
def _lines_of_file(name: str) -> list[bytes]:
    with suppress(OSError, ValueError):
        if Path(name).is_file():
            with open(name, "rb") as file:
                return _LINE_END.split(file.read(_MOST_FILE_BYTES))
    return []


def decode(text: bytes) -> str:
    try:
        return text.decode()
    except UnicodeDecodeError:
        return text.decode("latin-1")
