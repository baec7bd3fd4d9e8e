"""Hosts of their own, each with a compiler and a cache of its own."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from harness.compilers import Gate

_OPENING = """
import os, sys, numpy as np, pyopencl as cl
from harness import Runner, find_device
run = Runner(cl.CommandQueue(cl.Context([find_device()])))
def value(expression, before="", options=""):
    source = f"{before}\\nkernel void k(global int *p) {{ *p = {expression}; }}"
    return run(source, np.zeros(1, np.int32), options=options)[0]
def failure(*arguments, **keywords):
    try:
        value(*arguments, **keywords)
    except cl.Error as error:
        return " ".join([str(error), *getattr(error, "__notes__", [])])
"""


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """The driver reads the setting at each build, so this serves the test's own process too."""
    monkeypatch.setenv("CRULLER_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("CRULLER_TIER", "general")
    return tmp_path / "cache"


@pytest.fixture
def start_host(cache):
    """Starts Python code that has `run`, `value(expression)` and `failure(expression)`. A setting of None is unset.

    `prelude` runs before there is a context.
    """

    def start(code, prelude="", **settings):
        environment = {name: str(text) for name, text in (os.environ | settings).items() if text is not None}
        script = f"import sys; sys.path.insert(0, {str(Path(__file__).parents[1])!r})\n{prelude}{_OPENING}{code}"
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen([sys.executable, "-I", "-u", "-c", script], env=environment, text=True, **streams)

    return start


@pytest.fixture
def host(start_host):
    """Runs such code to its end, and gives what it printed. Nothing may reach its stderr."""

    def finish(code, **settings):
        process = start_host(code, **settings)
        output, errors = process.communicate(timeout=300)
        assert (process.returncode, errors) == (0, "")
        return output.strip()

    return finish


@pytest.fixture
def gate(tmp_path):
    yield (gate := Gate(tmp_path))
    gate.open()


@pytest.fixture
def value(run):
    """What an integer expression comes to in a kernel."""

    def evaluate(expression, before="", options=""):
        source = f"{before}\nkernel void k(global int *p) {{ *p = {expression}; }}"
        return run(source, np.zeros(1, np.int32), options=options)[0]

    return evaluate
