"""What the processes of a run have left in the profiler's folder."""

import os
import tempfile
import weakref
from collections.abc import Iterator
from pathlib import Path

from cruller.opencl.protocol import BINARY_SUFFIX
from cruller.profiler.spans import Span, read_spans


class Recording:
    """It outlasts the folder in a file without a name: it may be too large for memory, and must leave nothing."""

    def __init__(self, folder: Path) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._parts: dict[Path, tuple[int, int]] = {}
        for path in sorted(folder.iterdir()):
            start = self._file.tell()
            self._parts[Path(path.name)] = self._file.write(path.read_bytes()), start
        self._file.flush()

    def __iter__(self) -> Iterator[Span]:
        for name, extent in self._parts.items():
            if name.suffix != BINARY_SUFFIX:
                yield from read_spans(os.pread(self._file.fileno(), *extent), int(name.stem))

    def binary(self, program: int) -> bytes | None:
        extent = self._parts.get(Path(f"{program:016x}{BINARY_SUFFIX}"))
        return os.pread(self._file.fileno(), *extent) if extent else None
