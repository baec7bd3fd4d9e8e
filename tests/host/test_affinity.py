"""The driver's threads and its compiler use the CPUs that the process was given, whatever OpenMP has pinned."""

import json
import os
import subprocess
import sys

import pytest
from harness.host_programs import ROOT

CPUS = sorted(os.sched_getaffinity(0))[:2]
pytestmark = [pytest.mark.cpu_only, pytest.mark.skipif(len(CPUS) < 2, reason="needs two CPUs")]

PROGRAM = """
import ctypes, json, os, sys
from contextlib import suppress
from pathlib import Path
for step in sys.argv[1:]:
    if step == "openmp":
        ctypes.CDLL("libgomp.so.1")
    elif step == "bind":
        os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    else:
        import numpy as np, pyopencl as cl
        from harness import Runner, find_device
        context = cl.Context([find_device()])
Runner(cl.CommandQueue(context))("kernel void k(global int *p) { p[get_global_id(0)]++; }", np.zeros(1 << 22, np.int32))
masks = {"main": [os.getpid()], "workers": [], "compiler": []}
for thread in Path("/proc/self/task").iterdir():
    if (thread / "comm").read_text() == "cruller-worker\\n":
        masks["workers"].append(thread.name)
for process in Path("/proc").glob("[0-9]*"):
    with suppress(OSError):
        has_cache = os.environb[b"CRULLER_CACHE_DIR"] in (process / "environ").read_bytes()
        if has_cache and int(process.name) != os.getpid():
            masks["compiler"].append(process.name)
masks = {name: sorted({tuple(sorted(os.sched_getaffinity(int(each)))) for each in ids}) for name, ids in masks.items()}
print(json.dumps(masks | {"units": context.devices[0].max_compute_units}))
"""


@pytest.fixture
def masks(tool, empty_cache):
    tool("gcc")  # which brings libgomp

    def run(given, steps, **settings):
        command = [tool("taskset"), "-c", ",".join(map(str, given)), sys.executable, "-c", PROGRAM, *steps]
        environment = {name: value for name, value in os.environ.items() if name != "CRULLER_THREADS"} | empty_cache
        return json.loads(subprocess.check_output(command, env=environment | settings, cwd=ROOT / "tests"))

    return run


@pytest.mark.parametrize(
    ("steps", "settings"),
    [
        (["openmp", "list"], {"OMP_PROC_BIND": "true"}),
        (["list", "openmp"], {"OMP_PROC_BIND": "true"}),
        (["openmp", "list"], {"OMP_PLACES": "threads"}),
    ],
)
def test_openmp_pins_only_the_main_thread(masks, steps, settings):
    assert masks(CPUS, steps, **settings) == {"main": [CPUS[:1]], "workers": [CPUS], "compiler": [CPUS], "units": 2}


@pytest.mark.parametrize(
    ("given", "steps", "settings"),
    [(CPUS[1:], ["openmp", "list"], {"OMP_PROC_BIND": "true"}), (CPUS, ["bind", "list"], {})],
)
def test_a_bound_rank_stays_bound(masks, given, steps, settings):
    bound = [CPUS[1:]]
    assert masks(given, steps, **settings) == {"main": bound, "workers": bound, "compiler": bound, "units": 1}
