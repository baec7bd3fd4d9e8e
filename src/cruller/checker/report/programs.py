"""Turns the places that checked code names into those that a person can open."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from cruller.checker.places import quoted_from_disk
from cruller.checker.report.findings import Place
from cruller.checker.report.native_places import native_object
from cruller.frontend.errors import InputError
from cruller.frontend.source_files import Part, find_parts, place_in_file
from cruller.opencl.protocol import BINARY_SUFFIX
from cruller.service.binary import read_binary


class Programs:
    """Those that the driver has left in a folder."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._parts: dict[tuple[str, str], list[Part]] = {}

    def place(self, facts: Mapping[str, Any], program: str, host: str) -> Place:
        """A source's file is looked for in the current folder, and beside the host's code."""
        place = Place(**{key: value for key, value in facts.items() if key != "name"})
        if "after" not in facts:
            place = place._replace(**quoted_from_disk(facts))  # type: ignore[arg-type]
        if place.file.startswith("<source") and (program, place.file) not in self._parts:
            beside = os.path.dirname(native_object(host) or host.rpartition(":")[0])
            self._parts[program, place.file] = find_parts(self._source(program, place.file), [".", beside])
        found = place_in_file(self._parts.get((program, place.file), ()), place.line)
        return place._replace(file=found[0], line=found[1], as_built=place[:2]) if found else place

    def _source(self, program: str, name: str) -> bytes:
        with suppress(OSError, InputError):
            return read_binary((self._folder / f"{program}{BINARY_SUFFIX}").read_bytes()).sources.get(name, b"")
        return b""
