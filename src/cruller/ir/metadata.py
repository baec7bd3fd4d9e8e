"""Metadata: kept as text around its references, so that kinds we do not know survive."""

import re
from collections.abc import Callable
from functools import cached_property

from cruller.records import dataclass

KERNEL_BODY_PREFIX = "__clang_ocl_kern_imp_"  # clang makes a kernel a stub, which calls a function of this name

_REFERENCE = re.compile(r'"[^"]*"|!(\d+)')
_ELEMENT = re.compile(r'(?:"[^"]*"|[^,"])+')


def unescape(text: str) -> bytes:
    """The bytes of a string that LLVM printed."""
    return re.sub(rb"\\(\\|\w\w)", lambda m: b"\\" if m[1] == b"\\" else bytes.fromhex(m[1].decode()), text.encode())


def escape(data: bytes) -> str:
    return "".join(chr(byte) if 32 <= byte < 127 and byte not in b'"\\' else f"\\{byte:02X}" for byte in data)


class Metadata:
    """One node. In `text`, `!N` stands for `resolve(N)`."""

    def __init__(self, text: str, resolve: Callable[[int], "Metadata"]) -> None:
        self.text, self._resolve = text, resolve

    @staticmethod
    def of(text: str, *references: "Metadata") -> "Metadata":
        """A new node, in whose text `!0`, `!1`, ... are the given nodes."""
        return Metadata(text, references.__getitem__)

    def distinct_copy(self) -> "Metadata":
        return Metadata(f"distinct {self.text.removeprefix('distinct ')}", self._resolve)

    def first_line(self) -> "Metadata":
        """The `DILocation` at which a `DISubprogram` starts."""
        return Metadata.of(f"!DILocation(line: {self.position.line}, scope: !0)", self)

    def render(self, number: Callable[["Metadata"], int]) -> str:
        return _REFERENCE.sub(lambda m: f"!{number(self._resolve(int(m[1])))}" if m[1] else m[0], self.text)

    def _read(self, item: str) -> "Metadata | str":
        item = item.strip()
        if item.endswith('"'):
            return unescape(item[item.index('"') + 1 : -1]).decode(errors="replace")
        return self._resolve(int(item[1:])) if item[0] == "!" and item[1:].isdigit() else item

    @property
    def elements(self) -> list["Metadata | str"]:
        """What a tuple `!{...}` holds: nodes, the contents of strings, and other values as text, like `i32 1`."""
        return [self._read(item) for item in _ELEMENT.findall(self.text[self.text.index("{") + 1 : -1])]

    def field(self, name: str) -> "Metadata | str | None":
        """A field of a debug information node, such as `line`."""
        for item in _ELEMENT.findall(self.text[self.text.find("(") + 1 : -1]):
            key, _, value = item.partition(":")
            if key.strip() == name:
                return self._read(value)
        return None

    def node(self, name: str) -> "Metadata | None":
        value = self.field(name)
        return value if isinstance(value, Metadata) else None

    @property
    def subprogram(self) -> "Metadata":
        """The function that holds a `DILocation`, after any inlining."""
        node = self
        while "!DISubprogram(" not in node.text and (outer := node.node("inlinedAt") or node.node("scope")):
            node = outer
        return node

    @cached_property
    def position(self) -> "Position":
        """The place that a `DILocation` or a `DISubprogram` names."""
        scope = self if "!DISubprogram(" in self.text else self.node("scope") or self
        file, caller = scope.node("file"), self.node("inlinedAt")
        while "!DISubprogram(" not in scope.text and (outer := scope.node("scope")):
            scope = outer
        return Position(
            str(file.field("filename")) if file else "",
            int(str(self.field("line") or 0)),
            int(str(self.field("column") or 0)),
            str(scope.field("name") or "").removeprefix(KERNEL_BODY_PREFIX),
            caller.position if caller else None,
        )


@dataclass(frozen=True)
class Position:
    """A place in the source. Line or column is 0 where it is not known."""

    file: str
    line: int
    column: int
    function: str
    inlined_at: "Position | None"

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"
