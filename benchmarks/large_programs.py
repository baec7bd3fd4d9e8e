"""How the compiler's time and memory grow with a program's size.

    python benchmarks/large_programs.py [--scales 1,10] [--only many,branches]

At scale 1, `many` has 100 kernels, and each other shape is one kernel of 10,000 instructions. Each program is built
with an empty cache, and one kernel is run and checked. Processor time and peak memory are the compiler's worker's.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import pyopencl as cl
from large_kernels import SHAPES

INSTRUCTIONS = 10_000
KERNELS, INSTRUCTIONS_IN_EACH = 100, 600
MANY = "many"


def program(name, scale):
    """The source, and the job of its kernel `large`."""
    if name != MANY:
        return SHAPES[name].source(INSTRUCTIONS * scale), SHAPES[name].job(INSTRUCTIONS * scale)
    source = SHAPES["arithmetic"].source(INSTRUCTIONS_IN_EACH)
    others = (source.replace("void large(", f"void other{index}(") for index in range(KERNELS * scale - 1))
    return "".join([*others, source]), SHAPES["arithmetic"].job(INSTRUCTIONS_IN_EACH)


def compiler_cost():
    """Seconds and megabytes of the busiest process that has this one's cache."""
    mark, costs = f"CRULLER_CACHE_DIR={os.environ['CRULLER_CACHE_DIR']}".encode(), [(0.0, 0.0)]
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if mark in (folder / "environ").read_bytes().split(b"\0") and folder.name != str(os.getpid()):
                ticks = sum(map(int, (folder / "stat").read_text().rpartition(")")[2].split()[11:15]))
                peak = (folder / "status").read_text().partition("VmHWM:")[2].split()[0]
                costs.append((ticks / os.sysconf("SC_CLK_TCK"), int(peak) / 1024))
    return max(costs)


def measure(name, scale):
    source, job = program(name, scale)
    context = cl.Context(next(each for each in cl.get_platforms() if each.name == "Cruller").get_devices())
    queue = cl.CommandQueue(context)
    buffers = [cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=each) for each in (job.out, *job.args)]
    start = time.perf_counter()
    cl.Kernel(cl.Program(context, source).build(), "large")(queue, job.global_size, job.local_size, *buffers)
    cl.enqueue_copy(queue, job.out, buffers[0])
    seconds = time.perf_counter() - start
    if not job.is_right(job.out):
        sys.exit(f"{name} gave wrong results")
    busy, megabytes = compiler_cost()
    print(f"{name:10}{scale:6}{len(source) / 1e3:11.0f}{seconds:9.2f}{busy:13.2f}{megabytes:9.0f}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--scales", default="1,10")
    parser.add_argument("--only", default=",".join([MANY, *SHAPES]))
    parser.add_argument("--here", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.here:
        return measure(options.only, int(options.scales))
    print("shape      scale  source kB  seconds  processor s  peak MB", flush=True)
    failures = 0
    for name in options.only.split(","):
        for scale in options.scales.split(","):
            with tempfile.TemporaryDirectory() as cache:
                settings = {"CRULLER_CACHE_DIR": cache, "CRULLER_SPECIALIZE": "never", "PYOPENCL_NO_CACHE": "1"}
                settings["CRULLER_STRICT"] = "1"  # a fallback to width 1 would hide the vectoriser's time
                command = [sys.executable, __file__, "--here", "--only", name, "--scales", scale]
                failures += bool(subprocess.run(command, env=os.environ | settings).returncode)
    return failures


if __name__ == "__main__":
    sys.exit(main())
