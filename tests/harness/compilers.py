"""Watches a host's compiler from outside, and holds it up."""

import sys
import time
from contextlib import suppress
from pathlib import Path


def compiler_processes(cache):
    """Those of this test's own host, which alone have this cache in their environment. The supervisor is first."""
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            settings = (folder / "environ").read_bytes().split(b"\0")
            if b"CRULLER_CACHE_DIR=" + bytes(cache) in settings and b"start.py" in (folder / "cmdline").read_bytes():
                found.append((int(folder.name), int((folder / "stat").read_text().rpartition(")")[2].split()[1])))
    return [pid for pid, parent in sorted(found, key=lambda each: each[1] in dict(found))]


def eventually(condition):
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return result


class Gate:
    """With `python` for CRULLER_PYTHON, no compiler gets going until the file `key` is there."""

    def __init__(self, folder):
        self.python, self.key = folder / "gated-python", folder / "key"
        wait = f"while [ -d '{folder}' ] && [ ! -e '{self.key}' ]; do sleep 0.01; done"
        self.python.write_text(f"#!/bin/sh\n{wait}\nexec '{sys.executable}' \"$@\"\n")
        self.python.chmod(0o755)

    def open(self):
        self.key.touch()
