"""Reads the journals that the processes of a checked program keep. They may have ended in any way, or not yet."""

import ctypes
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from cruller.opencl.checking import Entry


class Record(NamedTuple):
    entry: Entry
    texts: list[str]
    process: str


def read_journals(folder: Path) -> Iterator[Record]:
    for path in sorted(folder.iterdir(), key=lambda path: (int(path.name.partition("-")[0]), path.name)):
        data, at = path.read_bytes(), 0
        while at + ctypes.sizeof(Entry) <= len(data):
            entry = Entry.from_buffer_copy(data, at)
            if not entry.size:
                break
            if entry.kind and entry.count:
                texts = data[at + ctypes.sizeof(Entry) : at + entry.size].split(b"\0")
                yield Record(entry, [os.fsdecode(text) for text in texts], path.name)
            at += entry.size
