"""Turns an address in a host's native code into a source line, where binutils and debug information allow."""

import os
import re
import shutil
import subprocess
from functools import cache

_ADDRESS = re.compile(r"(.+)\+(0x[0-9a-f]+)", re.DOTALL)
_LINE = re.compile(r"([^?\n].*:[1-9]\d*)( \(discriminator \d+\))?\n")


def native_object(place: str) -> str | None:
    """The executable or library of a place that has no source line."""
    address = _ADDRESS.fullmatch(place)
    return address[1] if address else None


@cache
def readable_place(place: str) -> str:
    address, tool = _ADDRESS.fullmatch(place), shutil.which("addr2line")
    if not address or not tool:
        return place and os.path.normpath(place)
    answer = subprocess.run([tool, f"--exe={address[1]}", address[2]], capture_output=True, text=True, errors="replace")
    line = _LINE.fullmatch(answer.stdout)
    return os.path.normpath(line[1]) if line else place
