"""Finds the files that a program's source was read from. OpenCL is only ever given the text."""

import codecs
import os
import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

_MOST_FILES, _MOST_DEPTH = 20_000, 4
_LEAST_BYTES = 24  # less may be found by chance
_LINE_END = re.compile(rb"\r\n?")
_LINE_DIRECTIVE = re.compile(rb"^\s*#\s*(line\s+)?\d", re.MULTILINE)
_SKIPPED_FOLDERS = re.compile(r"\..*|__pycache__|node_modules|site-packages")


class Part(NamedTuple):
    """The lines of a source that are a file's."""

    lines: range
    path: str
    shift: int  # from a line's number in the source to that in the file


def find_parts(source: bytes, folders: Iterable[str]) -> list[Part]:
    """A source may join several files, and have lines of its own around them. One with `#line` names its own."""
    if _LINE_DIRECTIVE.search(text := _LINE_END.sub(b"\n", source)):
        return []
    parts: list[Part] = []
    for path in _files(folders, most_bytes=2 * len(text)):
        with suppress(OSError), open(path, "rb") as file:
            whole = _LINE_END.sub(b"\n", file.read().removeprefix(codecs.BOM_UTF8))
            content = whole.strip()
            if len(content) >= _LEAST_BYTES and (at := text.find(content)) >= 0:
                first, blank = 1 + text.count(b"\n", 0, at), whole.count(b"\n", 0, whole.index(content))
                parts.append(Part(range(first, first + content.count(b"\n") + 1), path, 1 + blank - first))
    return sorted(parts, key=lambda part: -len(part.lines))


def place_in_file(parts: Iterable[Part], line: int) -> tuple[str, int] | None:
    return next(((part.path, line + part.shift) for part in parts if line in part.lines), None)


def _files(folders: Iterable[str], most_bytes: int) -> Iterator[str]:
    """The nearest come first."""
    pending = deque((folder, 0) for folder in dict.fromkeys(map(os.path.abspath, folders)))
    seen, budget = set[str](), _MOST_FILES
    while pending and budget > 0:
        folder, depth = pending.popleft()
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in sorted(islice(entries, budget), key=lambda each: each.name):
                budget -= 1
                if entry.path in seen:
                    continue
                seen.add(entry.path)
                if entry.is_file() and _LEAST_BYTES <= entry.stat().st_size <= most_bytes:
                    yield entry.path
                elif (
                    entry.is_dir(follow_symlinks=False)
                    and depth < _MOST_DEPTH
                    and not _SKIPPED_FOLDERS.fullmatch(entry.name)
                ):
                    pending.append((entry.path, depth + 1))
