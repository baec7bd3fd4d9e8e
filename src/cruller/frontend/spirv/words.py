"""The physical layout of a module: a header, then instructions of 32-bit words."""

from array import array
from collections.abc import Iterator

from cruller.frontend.errors import InputError
from cruller.frontend.spirv import MAGIC, is_spirv
from cruller.opencl.features import SPIRV_VERSIONS

MAX_MODULE_BYTES = 64 << 20
HEADER_WORDS = 5


class Refusal(Exception):
    """What is wrong with the instruction that is being read."""


def require(condition: object, reason: str) -> None:
    if not condition:
        raise Refusal(reason)


def error_at(offset: int, reason: str) -> InputError:
    return InputError(f"error: SPIR-V word {offset}: {reason}")


class Words:
    """One instruction, whose operands are taken in order."""

    __slots__ = ("_at", "_end", "_words", "offset", "opcode")

    def __init__(self, words: "array[int]", offset: int) -> None:
        self._words, self.offset, self.opcode = words, offset, words[offset] & 0xFFFF
        self._at, self._end = offset + 1, offset + (words[offset] >> 16)

    @property
    def left(self) -> int:
        return self._end - self._at

    def word(self) -> int:
        if self._at >= self._end:
            raise Refusal("an operand is missing")
        self._at += 1
        return self._words[self._at - 1]

    def optional(self, default: int = 0) -> int:
        return self.word() if self.left else default

    def rest(self) -> list[int]:
        start, self._at = self._at, self._end
        return self._words[start : self._end].tolist()

    def number(self, bits: int) -> int:
        """A literal of that width."""
        return self.word() | self.word() << 32 if bits > 32 else self.word() & ((1 << bits) - 1)

    def string(self) -> bytes:
        text, ended, _ = self._words[self._at : self._end].tobytes().partition(b"\0")
        require(ended, "a string has no end")
        self._at += len(text) // 4 + 1
        return text

    def text(self) -> str:
        return self.string().decode(errors="replace")

    def copy(self) -> "Words":
        """A second reader from the same place on."""
        twin = Words(self._words, self.offset)
        twin._at = self._at
        return twin


class Stream:
    """A module whose header is sound. Each iteration walks its instructions anew."""

    def __init__(self, il: bytes) -> None:
        if not is_spirv(il):
            raise error_at(0, f"this is not SPIR-V, which starts with the number {MAGIC:#010x}")
        if len(il) > MAX_MODULE_BYTES:
            raise error_at(MAX_MODULE_BYTES // 4, f"the module has {len(il)} bytes; the limit is {MAX_MODULE_BYTES}")
        if len(il) % 4 or len(il) < 4 * HEADER_WORDS:
            raise error_at(len(il) // 4, f"the module is truncated, at {len(il)} bytes")
        self.words = array("I", il)
        if self.words[0] != MAGIC:
            self.words.byteswap()
        version, self.bound = self.words[1], self.words[3]
        if version not in [major << 16 | minor << 8 for major, minor in SPIRV_VERSIONS]:
            newest = "{}.{}".format(*SPIRV_VERSIONS[-1])
            raise error_at(1, f"version {version >> 16}.{version >> 8 & 255} is not supported: 1.0 to {newest} are")

    def __iter__(self) -> Iterator[Words]:
        words, offset = self.words, HEADER_WORDS
        while offset < len(words):
            count = words[offset] >> 16
            if count == 0:
                raise error_at(offset, "an instruction has a length of 0 words")
            if offset + count > len(words):
                raise error_at(offset, f"the module is truncated, within an instruction of {count} words")
            yield Words(words, offset)
            offset += count
