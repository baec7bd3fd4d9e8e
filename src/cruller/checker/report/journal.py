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
    journal: Path  # one for each process


def process_id(journal: Path) -> int:
    return int(journal.name.partition("-")[0])


def read_journals(folder: Path) -> Iterator[Record]:
    for path in sorted(folder.glob("*-*"), key=lambda path: (process_id(path), path.name)):
        data, at = path.read_bytes(), 0
        while at + ctypes.sizeof(Entry) <= len(data):
            entry = Entry.from_buffer_copy(data, at)
            if not entry.size:
                break
            if entry.kind and entry.count:
                texts = data[at + ctypes.sizeof(Entry) : at + entry.size].split(b"\0")
                yield Record(entry, [os.fsdecode(text) for text in texts], path)
            at += entry.size
