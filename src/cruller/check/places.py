"""Places in the user's source, with the text that reports quote."""

import re
from collections.abc import Mapping
from functools import cache
from typing import Any

from cruller.ir.metadata import Position

_LINE_END = re.compile(rb"\r\n|\r|\n")
_LINE_DIRECTIVE = re.compile(rb'\s*#\s*(?:line\s+)?(\d{1,10})(?:\s+"([^"]*)")?')
_CONTEXT_BYTES = 100  # on each side of the column


class Places:
    def __init__(self, sources: Mapping[str, bytes]) -> None:
        self._sources = sources
        self.lines = cache(self._number_lines)

    def describe(self, position: Position | None) -> list[dict[str, Any]]:
        """The place itself, then that of each call that leads to it."""
        chain = []
        while position:
            if position.line:
                chain.append(self._describe(position))
            caller = position.inlined_at  # a kernel is a stub that calls its body
            is_stub = caller and caller.function == position.function and not caller.inlined_at
            position = None if is_stub else caller
        return chain

    def _describe(self, position: Position) -> dict[str, Any]:
        place = {"file": position.file, "line": position.line, "column": position.column, "function": position.function}
        if text := self.lines().get((position.file.removeprefix("./"), position.line)):
            at = max(position.column - 1, 0)
            start, end = max(at - _CONTEXT_BYTES, 0), at + _CONTEXT_BYTES
            place["before"] = "..." * (start > 0) + decode(text[start:at])
            place["after"] = decode(text[at:end]) + "..." * (end < len(text))
        return place

    def _number_lines(self) -> dict[tuple[str, int], bytes]:
        """Counts as the compiler does, which follows `#line`."""
        lines = {}
        for name, text in self._sources.items():
            number = 1
            for line in _LINE_END.split(text):
                if directive := _LINE_DIRECTIVE.match(line):
                    number, name = int(directive[1]), decode(directive[2]) if directive[2] else name
                else:
                    lines[name.removeprefix("./"), number] = line
                    number += 1
        return lines


def decode(text: bytes) -> str:
    try:
        return text.decode()
    except UnicodeDecodeError:
        return text.decode("latin-1")
