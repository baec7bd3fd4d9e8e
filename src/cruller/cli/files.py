"""Reads a command's input, and writes its output whole or not at all."""

import os
import shutil
import sys
import tempfile

from cruller.cli.errors import CommandError
from cruller.interface.order import program_in


def read_file(path: str) -> bytes:
    """ "-" is standard input."""
    return program_in(path).content


def write_file(path: str, content: bytes) -> None:
    """ "-" is standard output."""
    if path == "-":
        sys.stdout.buffer.write(content)
    elif os.path.exists(path) and not os.path.isfile(path):
        with open(path, "wb") as device:
            device.write(content)
    else:
        try:
            _replace(os.path.realpath(path), content)
        except OSError as error:
            raise CommandError(f"cannot write {path}: {error.strerror}") from None


def _replace(path: str, content: bytes) -> None:
    with tempfile.TemporaryDirectory(prefix=".cruller-", dir=os.path.dirname(path)) as folder:
        draft = os.path.join(folder, "draft")
        with open(draft, "wb") as file:
            file.write(content)
        if os.path.exists(path):
            shutil.copymode(path, draft)
        os.replace(draft, path)


def require_writable(*paths: str | None) -> None:
    """That is better known before a long run."""
    for path in (each for each in paths if each is not None and each != "-"):
        where = path if os.path.exists(path) else os.path.dirname(path) or "."
        if not path or os.path.isdir(path) or not os.access(where, os.W_OK):
            raise CommandError(f"cannot write '{path}'")
