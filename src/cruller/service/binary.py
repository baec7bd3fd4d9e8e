"""Program binaries. docs/formats.md describes them; every later release must read each version."""

import ctypes
import os
from collections.abc import Mapping, Sequence
from enum import IntEnum, IntFlag
from typing import NamedTuple

from cruller.frontend.errors import InputError
from cruller.opencl.abi import DeviceKind
from cruller.opencl.protocol import BINARY_MAGIC, BINARY_VERSION, BinaryHeader
from cruller.service.messages import as_number, digest, number, pack, unpack

_DIGESTED = BinaryHeader.version.offset
_BODY = ctypes.sizeof(BinaryHeader)


class BinaryType(IntEnum):
    """As the API numbers them."""

    OBJECT = 1
    LIBRARY = 2
    EXECUTABLE = 4


class Built(IntFlag):
    """The options that still matter once clang has run."""

    DEBUG = 1
    RELAXED_MATH = 2
    ARGUMENT_INFO = 4


class Recipe(NamedTuple):
    """How one unit was made, so that the debugger can make it again with its variables."""

    options: Sequence[str]
    files: Mapping[str, str]  # from the name that clang knew to that in `sources`. The first is the unit's own
    device: DeviceKind

    def __bytes__(self) -> bytes:
        names = (name for pair in self.files.items() for name in pair)
        return pack([pack(map(os.fsencode, self.options)), pack(map(os.fsencode, names)), number(self.device)])

    @staticmethod
    def read(data: bytes) -> "Recipe":
        options, files, device = unpack(data)
        names = list(map(os.fsdecode, unpack(files)))
        pairs = zip(names[::2], names[1::2], strict=True)
        return Recipe(list(map(os.fsdecode, unpack(options))), dict(pairs), DeviceKind(as_number(device)))


class Binary(NamedTuple):
    type: BinaryType
    flags: Built
    bitcode: bytes  # portable and unoptimised, with line tables
    sources: Mapping[str, bytes]  # the text of each file that the line tables name
    recipes: Sequence[Recipe] = ()  # for all of its units, or else none

    def __bytes__(self) -> bytes:
        sources = pack(field for name, text in self.sources.items() for field in (os.fsencode(name), text))
        header = bytes(BinaryHeader(version=BINARY_VERSION, type=self.type))
        rest = header[_DIGESTED:] + pack([number(self.flags), self.bitcode, sources, pack(map(bytes, self.recipes))])
        return BINARY_MAGIC + digest(rest) + rest


def is_binary(data: bytes) -> bool:
    return data.startswith(BINARY_MAGIC)


def identity(data: bytes) -> bytes:
    return data[len(BINARY_MAGIC) : _DIGESTED]


def read_binary(data: bytes) -> Binary:
    """Raises InputError."""
    if not is_binary(data):
        raise InputError("error: this is not a program binary of Cruller")
    if len(data) < _BODY or digest(memoryview(data)[_DIGESTED:]) != identity(data):
        raise InputError("error: the program binary is truncated or corrupt")
    header = BinaryHeader.from_buffer_copy(data)
    if not 1 <= header.version <= BINARY_VERSION:
        raise InputError(f"error: the program binary has version {header.version}, which needs a later Cruller")
    try:
        flags, bitcode, files, units = unpack(data[_BODY:]) + [b""] * (header.version == 1)
        fields = unpack(files)
        sources = dict(zip(map(os.fsdecode, fields[::2]), fields[1::2], strict=True))
        recipes = list(map(Recipe.read, unpack(units)))
        if not all(each.files and sources.keys() >= set(each.files.values()) for each in recipes):
            raise ValueError("a unit lacks its source")
        return Binary(BinaryType(header.type), Built(as_number(flags) & sum(Built)), bitcode, sources, recipes)
    except ValueError as error:
        raise InputError(f"error: the program binary is malformed: {error}") from None
