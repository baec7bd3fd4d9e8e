"""Writes and trims the cache on disk. The driver reads it, makes its folder, and decides whether to trust it."""

import os
import re
from contextlib import suppress
from typing import NamedTuple

from cruller.frontend.errors import BuildError
from cruller.opencl.protocol import DIGEST_BYTES, ENTRY_SUFFIX
from cruller.service.settings import positive

DEFAULT_MEGABYTES = 1024
_BLOCK = 4096
# It grows by a byte for each block written, so that no process needs to list the folder to know when to trim.
_TALLY_FILE = "cruller.tally"
# The folder may hold the user's own files too. A longer name is that of a write in progress, or cut short.
_OURS = re.compile(rf"[0-9a-f]{{{DIGEST_BYTES}}}{re.escape(ENTRY_SUFFIX)}(\.[0-9a-f]+)?")


class Stored(NamedTuple):
    last_use: float
    size: int
    path: str


def default_folder() -> str | None:
    """Where the driver looks, in this environment."""
    if folder := os.environ.get("CRULLER_CACHE_DIR"):
        return os.path.abspath(folder)
    for name, rest in (("XDG_CACHE_HOME", "cruller"), ("HOME", ".cache/cruller")):
        if os.path.isabs(base := os.environ.get(name, "")):
            return os.path.join(base, rest)
    return None


def is_trusted(folder: str) -> bool:
    """As the driver decides it: no other user but root can write there."""
    status, user = os.stat(folder), os.geteuid()
    own_group = status.st_gid == user == os.getegid()
    return status.st_uid in (0, user) and not status.st_mode & (0o002 if own_group else 0o022)


def size_limit() -> int:
    """Raises BuildError."""
    return positive(os.environ, "CRULLER_CACHE_MEGABYTES", DEFAULT_MEGABYTES) << 20


def store(folder: str, key_digest: bytes, entry: bytes) -> bool:
    """Says whether the entry is there now. A reader sees all of it or none."""
    path = os.path.join(folder, key_digest.hex()[:DIGEST_BYTES] + ENTRY_SUFFIX)
    draft = f"{path}.{os.urandom(8).hex()}"
    try:
        if len(entry) > size_limit() // 4:
            return False
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o644), "wb") as file:
            file.write(entry)
        tally = os.open(os.path.join(folder, _TALLY_FILE), os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
        with open(tally, "wb") as file:
            file.write(bytes(-(-len(entry) // _BLOCK)))
        os.rename(draft, path)
    except (OSError, BuildError):
        with suppress(OSError):
            os.unlink(draft)
        return False
    return True


def contents(folder: str) -> list[Stored]:
    found = []
    with os.scandir(folder) as files:
        for file in files:
            if _OURS.fullmatch(file.name):
                with suppress(FileNotFoundError):
                    status = file.stat(follow_symlinks=False)
                    found.append(Stored(status.st_mtime, -(-status.st_size // _BLOCK) * _BLOCK, file.path))
    return found


def shrink(folder: str, size: int) -> None:
    """Removes the entries that have gone unused for longest, until the rest fit."""
    for stored in sorted(contents(folder), reverse=True):
        size -= stored.size
        if size < 0 or not size + stored.size:
            with suppress(FileNotFoundError):
                os.unlink(stored.path)


def trim(folder: str) -> None:
    """Each time an eighth of the limit has been written, makes room for the next."""
    tally = os.path.join(folder, _TALLY_FILE)
    with suppress(OSError, BuildError):
        step = size_limit() // 8
        if os.path.getsize(tally) * _BLOCK >= step:
            os.truncate(tally, 0)
            shrink(folder, 7 * step)
