"""Writes and trims the cache on disk. The driver reads it, makes its folder, and decides whether to trust it."""

import fcntl
import os
import re
from contextlib import ExitStack, suppress
from typing import NamedTuple

from cruller.frontend.errors import BuildError
from cruller.opencl.abi import VariantFlag
from cruller.opencl.protocol import DIGEST_BYTES, ENTRY_SUFFIX, LOCK_FILE, REMEMBERED_VARIANTS, Status, Task
from cruller.service.messages import Answer, Key, digest, entry_results
from cruller.service.settings import positive

DEFAULT_MEGABYTES = 1024
_BLOCK = 4096
# It grows by a byte for each block written, so that no process needs to list the folder to know when to trim.
_TALLY_FILE = "cruller.tally"
# Bytes of LOCK_FILE. The driver locks those below them.
_VARIANTS_LOCK, _LINGER_LOCK = 1 << 31, (1 << 31) + 1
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


def _path(folder: str, key_digest: bytes) -> str:
    return os.path.join(folder, key_digest.hex()[:DIGEST_BYTES] + ENTRY_SUFFIX)


def results_of(folder: str, key: bytes) -> list[bytes] | None:
    """None where the entry is missing or damaged."""
    with suppress(OSError, ValueError), open(_path(folder, digest(key)), "rb") as file:
        return entry_results(file.read())
    return None


def store_answer(folder: str, key: bytes, answer: Answer) -> tuple[bool, bytes]:
    """Gives whether it is in the cache now, and its entry."""
    entry = answer.entry(name := digest(key))
    return bool(folder) and answer.dependencies is not None and store(folder, name, entry), entry


def remember_variant(folder: str, code_key: Key) -> None:
    """Adds it to its kernel's list, by which a later run finds it. First code and rivals are found by their names."""
    if code_key.variant.flags & VariantFlag.QUICK or code_key.variant.schedule:
        return
    key = bytes(code_key._replace(task=Task.VARIANTS, inputs=code_key.inputs[:2]))
    with ExitStack() as stack:
        _lock(folder, _VARIANTS_LOCK, stack, 0)
        known = results_of(folder, key) or []
        variants = list(dict.fromkeys([tuple(code_key.inputs[2:]), *zip(known[::2], known[1::2], strict=False)]))
        fields = [field for variant in variants[:REMEMBERED_VARIANTS] for field in variant]
        if fields != known:
            store_answer(folder, key, Answer(Status.OK, results=fields, dependencies={}))


def take_turn(folder: str, stack: ExitStack) -> bool:
    """False while another compiler lingers for this cache. The turn lasts as long as the stack."""
    return _lock(folder, _LINGER_LOCK, stack, fcntl.LOCK_NB)


def _lock(folder: str, byte: int, stack: ExitStack, flags: int) -> bool:
    """False if another process has it. Where the file system has no locks, all go ahead."""
    with ExitStack() as attempt, suppress(OSError):
        file = os.open(os.path.join(folder, LOCK_FILE), os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW | os.O_NONBLOCK, 0o600)
        attempt.callback(os.close, file)
        try:
            fcntl.lockf(file, fcntl.LOCK_EX | flags, 1, byte)
        except BlockingIOError:
            return False
        stack.push(attempt.pop_all())
    return True


def store(folder: str, key_digest: bytes, entry: bytes) -> bool:
    """Says whether the entry is there now. A reader sees all of it or none. The folder is never made here."""
    path = _path(folder, key_digest)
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
