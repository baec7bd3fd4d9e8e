"""How the compiler's time and memory grow with a program's size.

    python benchmarks/large_programs.py [--scales 1,10] [--only many,straight]

Each program is built with an empty cache, and its last kernel is run once and checked. Time is the wall clock's, and
processor time and peak memory are those of the compiler's worker.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyopencl as cl

ITEMS = 64
HEAD = "kernel void {name}(global uint *p) {{ size_t i = get_global_id(0); uint x = p[i];\n"


def step(x, n):
    return (x ^ x >> np.uint32(n % 13 + 1)) * np.uint32(2 * n + 1) + np.uint32(n)


def statement(n):
    return f"x = (x ^ x >> {n % 13 + 1}) * {2 * n + 1}u + {n}u;"


def kernel(lines, name="last"):
    return HEAD.format(name=name) + "\n".join(lines) + "\np[i] = x; }\n"


def many(scale):
    """100 kernels of 100 statements."""
    names = [*(f"k{index}" for index in range(100 * scale - 1)), "last"]
    return "".join(kernel(map(statement, range(100)), name) for name in names), 100, step


def straight(scale):
    """10,000 instructions in a row."""
    return kernel(map(statement, range(2500 * scale))), 2500 * scale, step


def unrolled(scale):
    """The same, from a loop."""
    loop = f"#pragma unroll\nfor (uint n = 0; n < {2500 * scale}; n++) x = (x ^ x >> (n % 13 + 1)) * (2 * n + 1) + n;"
    return kernel([loop]), 2500 * scale, step


def branches(scale):
    """100 divergent branches, each with a store."""
    lines = [f"if (x >> {n % 7} & 1) {{ {statement(n)} p[i] = x; }}" for n in range(100 * scale)]
    return kernel(lines), 100 * scale, lambda x, n: np.where(x >> np.uint32(n % 7) & 1, step(x, n), x)


def barriers(scale):
    """20 exchanges through local memory."""
    wait = "barrier(CLK_LOCAL_MEM_FENCE);"
    lines = [f"{statement(n)} t[i] = x; {wait} x = t[(i + 1) % {ITEMS}]; {wait}" for n in range(20 * scale)]
    return kernel([f"local uint t[{ITEMS}];", *lines]), 20 * scale, lambda x, n: np.roll(step(x, n), -1)


def wide(scale):
    """100 statements on 16-wide vectors."""
    lines = [statement(n).replace("x", "v") for n in range(100 * scale)]
    ending = "uint8 h = v.lo ^ v.hi; x = h.s0 + h.s1 + h.s2 + h.s3 + h.s4 + h.s5 + h.s6 + h.s7;"
    opening = f"uint16 v = x + (uint16)({', '.join(map(str, range(16)))});"

    def model(x, _):
        v = x[:, None] + np.arange(16, dtype=np.uint32)
        for n in range(100 * scale):
            v = step(v, n)
        return (v[:, :8] ^ v[:, 8:]).sum(axis=1, dtype=np.uint32)

    return kernel([opening, *lines, ending]), 1, model


SHAPES = {shape.__name__: shape for shape in (many, straight, unrolled, branches, barriers, wide)}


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
    source, steps, model = SHAPES[name](scale)
    context = cl.Context(next(each for each in cl.get_platforms() if each.name == "Cruller").get_devices())
    queue, numbers = cl.CommandQueue(context), np.arange(ITEMS, dtype=np.uint32) * 977
    buffer, results = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=numbers), np.empty_like(numbers)
    start = time.perf_counter()
    cl.Kernel(cl.Program(context, source).build(), "last")(queue, (ITEMS,), (ITEMS,), buffer)
    cl.enqueue_copy(queue, results, buffer)
    seconds = time.perf_counter() - start
    for n in range(steps):
        numbers = model(numbers, n)
    if not np.array_equal(results, numbers):
        sys.exit(f"{name} gave wrong results")
    busy, megabytes = compiler_cost()
    print(f"{name:10}{scale:6}{len(source) / 1e3:11.0f}{seconds:9.2f}{busy:13.2f}{megabytes:9.0f}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--scales", default="1,10")
    parser.add_argument("--only", default=",".join(SHAPES))
    parser.add_argument("--here", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.here:
        return measure(options.only, int(options.scales))
    print("shape      scale  source kB  seconds  processor s  peak MB", flush=True)
    failures = 0
    for name in options.only.split(","):
        for scale in options.scales.split(","):
            with tempfile.TemporaryDirectory() as cache:
                settings = {"CRULLER_CACHE_DIR": cache, "CRULLER_TIER": "general", "PYOPENCL_NO_CACHE": "1"}
                command = [sys.executable, __file__, "--here", "--only", name, "--scales", scale]
                failures += bool(subprocess.run(command, env=os.environ | settings).returncode)
    return failures


if __name__ == "__main__":
    sys.exit(main())
