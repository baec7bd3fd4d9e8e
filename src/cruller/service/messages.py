"""Fields, lists, keys and entries, as `cruller.opencl.protocol` lays them out."""

import os
from _blake2 import blake2b  # hashlib's, without loading OpenSSL
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from cruller.opencl.abi import Variant
from cruller.opencl.protocol import DIGEST_BYTES, MAX_MESSAGE_BYTES, SETTINGS, Status, Task


def digest(data: bytes | memoryview) -> bytes:
    return blake2b(data, digest_size=DIGEST_BYTES).digest()


def number(value: int) -> bytes:
    return value.to_bytes(8, "little")


def as_number(field: bytes) -> int:
    return int.from_bytes(field, "little")


def pack(fields: Iterable[bytes]) -> bytes:
    return b"".join(part for field in fields for part in (number(len(field)), field, bytes(8 - len(field) % 8)))


def unpack(data: bytes) -> list[bytes]:
    """Raises ValueError."""
    fields, at = [], 0
    while at < len(data):
        size = as_number(data[at : at + 8])
        fields.append(data[at + 8 : at + 8 + size])
        at += 16 + size - size % 8
    if at != len(data):
        raise ValueError("a field passes the end of its list")
    return fields


def send(descriptor: int, fields: Iterable[bytes]) -> None:
    """Writes a list as one field."""
    rest = memoryview(pack([pack(fields)]))
    while rest:
        rest = rest[os.write(descriptor, rest) :]


def receive(descriptor: int) -> list[bytes]:
    """Reads what `send` wrote. Raises EOFError and ValueError."""
    size = as_number(_read(descriptor, 8))
    if size > MAX_MESSAGE_BYTES:
        raise ValueError(f"a message has {size} bytes")
    return unpack(_read(descriptor, size + 8 - size % 8)[:size])


def _read(descriptor: int, size: int) -> bytes:
    parts = []
    while size:
        parts.append(os.read(descriptor, min(size, 1 << 18)))
        if not parts[-1]:
            raise EOFError
        size -= len(parts[-1])
    return b"".join(parts)


class Key(NamedTuple):
    stamp: bytes
    target: str
    settings: dict[str, str]  # each of SETTINGS, empty where it is not set
    task: Task
    inputs: Sequence[bytes]

    @staticmethod
    def read(data: bytes) -> "Key":
        stamp, target, values, task, *inputs = unpack(data)
        settings = dict(zip(SETTINGS.split(), map(os.fsdecode, unpack(values)), strict=True))
        return Key(stamp, os.fsdecode(target), settings, Task(as_number(task)), inputs)

    @property
    def variant(self) -> Variant:
        """Of a key of Task.CODE."""
        return Variant.from_buffer_copy(self.inputs[2])

    def __bytes__(self) -> bytes:
        values = pack(map(os.fsencode, self.settings.values()))
        return pack([self.stamp, os.fsencode(self.target), values, number(self.task), *self.inputs])


class Answer(NamedTuple):
    status: Status
    log: str = ""
    results: Sequence[bytes] = ()
    code: bytes = b""
    # What each path that mattered held, or None if it was no file. None as a whole: not for the cache.
    dependencies: Mapping[str, bytes | None] | None = None

    def entry(self, key_digest: bytes) -> bytes:
        dependencies = pack(
            field
            for path, content in (self.dependencies or {}).items()
            for field in (os.fsencode(path), b"" if content is None else digest(content))
        )
        log = self.log.replace("\0", "\\0").encode(errors="replace")
        fields = pack([key_digest, number(self.status), log, dependencies, *self.results])
        body = b"".join([self.code, bytes(-len(self.code) % 8), fields, number(len(self.code))])
        return body + digest(body)


def entry_results(entry: bytes) -> list[bytes]:
    """Those of the answer that an entry was made from. Raises ValueError."""
    body = entry[:-DIGEST_BYTES]
    if digest(body) != entry[-DIGEST_BYTES:]:
        raise ValueError("the entry is damaged")
    code_bytes = as_number(body[-8:])
    _key, _status, _log, _dependencies, *results = unpack(body[code_bytes + -code_bytes % 8 : -8])
    return results
