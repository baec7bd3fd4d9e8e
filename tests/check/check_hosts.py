"""Runs programs under `cruller check`."""

import json
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path
from typing import NamedTuple

PRELUDE = """\
import os, sys, numpy as np, pyopencl as cl
context = cl.Context(cl.get_platforms()[0].get_devices()); queue = cl.CommandQueue(context); flags = cl.mem_flags
def build(source, options=""): return cl.Program(context, source).build(options)
def buffer(array, extra=flags.READ_WRITE): return cl.Buffer(context, flags.COPY_HOST_PTR | extra, hostbuf=array)
def ints(count): return buffer(np.zeros(count, np.int32))
"""
PRELUDE_LINES = PRELUDE.count("\n")


class Checked(NamedTuple):
    status: int
    findings: list
    output: str
    report: str
    document: dict

    @property
    def errors(self):
        return [finding for finding in self.findings if finding["severity"] == "error"]

    @property
    def kinds(self):
        return [finding["kind"] for finding in self.errors]


def check(command, *options, **arguments):
    with tempfile.NamedTemporaryFile("r") as file:
        words = [sys.executable, "-m", "cruller", "check", "--json", file.name, *map(str, options), "--"]
        done = subprocess.run([*words, *map(str, command)], capture_output=True, text=True, timeout=900, **arguments)
        text = file.read()
        assert text, done.stderr
        document = json.loads(text)
        return Checked(done.returncode, document["findings"], done.stdout, done.stderr, document)


def check_script(folder, script, *options, **arguments):
    """The script follows PRELUDE in `app.py`."""
    Path(folder, "app.py").write_text(PRELUDE + textwrap.dedent(script).lstrip("\n"))
    return check([sys.executable, "app.py"], *options, cwd=folder, **arguments)
