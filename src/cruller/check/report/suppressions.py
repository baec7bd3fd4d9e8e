"""Files that name findings to leave out.

version = 1

[[suppress]]
kind = "race"
kernel = "blur_*"
"""

import codecs
import re
import tomllib
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from cruller.check.places import decode
from cruller.check.report.checks import KINDS
from cruller.check.report.findings import FAILURE, Finding
from cruller.opencl.cxx_names import readable_name

VERSION = 1
MAX_BYTES = 1 << 20
_KEYS: dict[str, type] = {
    **dict.fromkeys(("kind", "kernel", "function", "name", "file", "source", "host", "message", "reason"), str),
    "line": int,
}

Suppression = Mapping[str, Any]


def _decoded(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16")
    return decode(data.removeprefix(codecs.BOM_UTF8))


def read_suppressions(path: Path) -> list[Suppression]:
    """Raises ValueError and OSError."""
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    try:
        if len(data) > MAX_BYTES:
            raise ValueError(f"it has more than {MAX_BYTES} bytes")
        return _checked(tomllib.loads(re.sub("\r\n?", "\n", _decoded(data))))
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path}: {error}") from None


def _checked(document: dict[str, Any]) -> list[Suppression]:
    version, tables = document.pop("version", None), document.pop("suppress", [])
    if type(version) is not int:
        raise ValueError(f"it must start with 'version = {VERSION}'")
    if version != VERSION:
        raise ValueError(f"its format has version {version}, and this Cruller reads version {VERSION}")
    if document or not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
        raise ValueError(f"{next(iter(document), 'suppress')!r} is unknown: each entry starts with [[suppress]]")
    for number, table in enumerate(tables, 1):
        for key, value in table.items():
            if key not in _KEYS:
                raise ValueError(f"entry {number} has the key {key!r}: choose from {', '.join(_KEYS)}")
            if type(value) is not _KEYS[key]:
                raise ValueError(f"in entry {number}, '{key}' must be a {'number' if key == 'line' else 'string'}")
        if "kind" not in table or not any(_matches(table["kind"], kind) for kind in KINDS):
            raise ValueError(f"entry {number} needs a 'kind': '*' or one of {', '.join(KINDS)}")
    return tables


def _matches(pattern: str, text: str) -> bool:
    """`*` stands for any text, and all else for itself: source lines are full of brackets."""
    first, *rest = pattern.split("*")
    if not rest or not text.startswith(first):
        return text == pattern
    at = len(first)
    for part in rest[:-1]:
        if (at := text.find(part, at)) < 0:
            return False
        at += len(part)
    return text[at:].endswith(rest[-1])


def _covers(suppression: Suppression, facts: Mapping[str, Any]) -> bool:
    for key, wanted in suppression.items():
        if key == "reason":
            continue
        if key == "line" or facts[key] is None:
            if facts[key] != wanted:
                return False
        elif not _matches(readable_name(wanted), facts[key].strip()):
            return False
    return True


def find_suppression(finding: Finding, suppressions: Sequence[Suppression]) -> Suppression | None:
    """Either access of a race stands for it, as either may come first. A place has its file's name and `<source>`."""
    facts, views = finding.as_json(), []
    for place in filter(None, (*finding.places[:1], finding.other)):
        views.append(facts | place.as_json())
        views += [views[-1] | dict(zip(("file", "line"), place.as_built, strict=True))] if place.as_built else []
    matching = (each for each in suppressions if any(_covers(each, view) for view in views or [facts]))
    return None if finding.kind == FAILURE else next(matching, None)


@cache
def known_in_libraries() -> list[Suppression]:
    return read_suppressions(Path(__file__).with_name("libraries.toml"))
