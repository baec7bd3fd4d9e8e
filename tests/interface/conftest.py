import subprocess
import sys
from textwrap import dedent

import pytest

PRELUDE = """\
import os, pathlib, subprocess, sys, numpy as np, pyopencl as cl, cruller
context = cl.Context(next(each for each in cl.get_platforms() if each.name == "Cruller").get_devices())
queue = cl.CommandQueue(context)
def ints(count): return cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=np.zeros(count, np.int32))
def read(buffer): cl.enqueue_copy(queue, host := np.empty(buffer.size // 4, np.int32), buffer); return host
SOURCE = "kernel void put(global int *p, int shift) {\\n    p[get_global_id(0) + shift] = 7;\\n}"
program = cl.Program(context, SOURCE).build()
kernel, out = program.put, ints(64)
def put(shift=0, **options): return kernel(queue, (64,), None, out, np.int32(shift), **options)
"""
EPILOGUE = """
assert "llvmlite" not in pathlib.Path("/proc/self/maps").read_text()
"""


@pytest.fixture
def script(tmp_path):
    """Runs in a process of its own, which LLVM must never enter. Gives what it printed."""

    def run(text, *prefix, status=0):
        (tmp_path / "app.py").write_text(PRELUDE + dedent(text) + EPILOGUE)
        command = [sys.executable, *prefix, "app.py"]
        ended = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
        assert ended.returncode == status, ended.stdout + ended.stderr
        return ended.stdout + ended.stderr

    return run
