"""Reads a command's input, and writes its output whole or not at all."""

import os
import shutil
import sys
import tempfile

from cruller.cli.errors import CommandError

MAX_INPUT_BYTES = 256 << 20


def read_file(path: str) -> bytes:
    """ "-" is standard input."""
    with open(0 if path == "-" else path, "rb", closefd=path != "-") as file:
        content = file.read(MAX_INPUT_BYTES + 1)
    if len(content) > MAX_INPUT_BYTES:
        raise CommandError(f"{path} is larger than the limit of {MAX_INPUT_BYTES >> 20} MiB")
    return content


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
