"""The files that a source includes: those that the host embeds, and those on disk, on which a cached build depends."""

import os
import re
import stat
import time
from collections.abc import Iterable, Mapping, Sequence

from cruller import toolchain
from cruller.frontend import prelude

_EMBEDDED_FOLDER = "/<headers>"
_CLOCK_REALTIME_COARSE = 5  # the clock that stamps files
# These make a result depend on more than the files that clang lists.
_UNREPEATABLE = (b"__has_include", b"__has_embed", b"__DATE__", b"__TIME__", b"__TIMESTAMP__")
_EMBED = re.compile(rb"#\s*embed\b")


class EmbeddedHeaders:
    """Shows headers to clang as files, in the current folder and at the head of the search path.

    Without `reads_disk`, each is only at the path that names it, and clang finds no other file but the prelude.
    """

    def __init__(self, headers: Mapping[str, bytes], reads_disk: bool = True) -> None:
        self.arguments: list[str] = []
        self.descriptors: list[int] = []
        self._texts: dict[str, bytes] = {}
        if not headers and reads_disk:
            return
        import json

        files: list[dict[str, object]] = []
        for name, text in headers.items():
            place = self._file(text)
            searched = [os.path.normpath(os.path.join(_EMBEDDED_FOLDER, name))] if reads_disk else []
            for path in {os.path.abspath(name), *searched}:
                self._texts[path] = text
                files.append({"type": "file", "name": path, "external-contents": place})
        if not reads_disk:
            files.append({"type": "file", "name": prelude.HEADER, "external-contents": prelude.HEADER})
            files.append({"type": "directory", "name": os.getcwd(), "contents": []})
        folder = {"type": "directory", "name": _EMBEDDED_FOLDER, "contents": []}
        overlay = {"version": 0, "use-external-names": False, "fallthrough": reads_disk, "roots": [folder, *files]}
        overlay_text = os.fsencode(json.dumps(overlay, ensure_ascii=False))
        self.arguments = ["-ivfsoverlay", self._file(overlay_text), "-I", _EMBEDDED_FOLDER]

    def _file(self, content: bytes) -> str:
        self.descriptors.append(toolchain.memory_file(content))
        return f"/proc/self/fd/{self.descriptors[-1]}"

    def replace(self, path: str, text: bytes) -> None:
        """Clang reads this in place of a file that it has found."""
        self.arguments += ["-remap-file", f"{path};{self._file(text)}"]

    def text_of(self, path: str) -> bytes | None:
        return self._texts.get(os.path.abspath(path)) if self._texts else None

    def __enter__(self) -> "EmbeddedHeaders":
        return self

    def __exit__(self, *_: object) -> None:
        for descriptor in self.descriptors:
            os.close(descriptor)


class Includes:
    """Collects what one compilation read from disk. Make it before clang starts."""

    def __init__(self, folders: Sequence[str]) -> None:
        self._folders = [".", *folders]
        self._start = time.clock_gettime_ns(_CLOCK_REALTIME_COARSE)
        self._texts: dict[str, bytes] = {}
        self._repeatable = True

    def read(self, path: str) -> bytes:
        text = b""
        try:
            if stat.S_ISREG(os.stat(path).st_mode):
                with open(path, "rb") as file:
                    text = file.read()
                    # A file that changed since the start may not be what clang saw.
                    self._repeatable &= os.fstat(file.fileno()).st_ctime_ns < self._start
            else:
                self._repeatable = False
        except OSError:
            self._repeatable = False
        self._texts[path] = text
        return text

    def dependencies(self, texts: Iterable[bytes]) -> dict[str, bytes | None] | None:
        """The files read, and the empty places where a new file could take the place of one."""
        if not self._repeatable or any(is_unrepeatable(text) for text in texts):
            return None
        folders = {os.path.join(folder, "") for folder in (*self._folders, *map(os.path.dirname, self._texts))}
        spellings = {path[len(folder) :] for path in self._texts for folder in folders if path.startswith(folder)}
        rivals = sorted({folder + spelling for folder in folders for spelling in spellings})
        return {**{path: None for path in rivals if not os.path.isfile(path)}, **self._texts}


def is_unrepeatable(text: bytes) -> bool:
    return any(word in text for word in _UNREPEATABLE) or (b"embed" in text and bool(_EMBED.search(text)))
