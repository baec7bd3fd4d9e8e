"""Launches and builds for a long time, and shows that memory, descriptors and mappings stay flat.

Every build has a new source, and its kernel is run. One in ten fails first. The status is 1 if anything grew.
"""

import argparse
import os
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyopencl as cl

SOURCE = "kernel void add(global int *p, int n) {{ p[get_global_id(0)] += n * {factor}; }}"
ITEMS, STAGES = 64, 10
MEASURES = ("KiB", "descriptors", "mappings")
# What the end of the run may add to the most seen in its first half. The compiler's workers grow until replaced.
TOLERANCES = {"host": (1024, 4, 16), "compiler": (8192, 8, 32)}


def footprint(process):
    pages = int((process / "statm").read_text().split()[1])
    mappings = (process / "maps").read_text().count("\n")
    return pages * os.sysconf("SC_PAGESIZE") // 1024, len(os.listdir(process / "fd")), mappings


def compiler_footprint(cache):
    """The largest among its processes, which alone started with this cache in their environment."""
    found = [(0, 0, 0)]
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if f"={cache}\0".encode() in (process / "environ").read_bytes():
                found.append(footprint(process))
    return tuple(map(max, zip(*found, strict=True)))


class Soak:
    def __init__(self):
        (platform,) = (each for each in cl.get_platforms() if each.name == "Cruller")
        self.queue = cl.CommandQueue(cl.Context(platform.get_devices()))
        self.kernel, self.builds = self.build(1), 1

    def build(self, factor):
        program = cl._cl._Program(self.queue.context, SOURCE.format(factor=factor))  # past PyOpenCL's own cache
        program._build(options=b"")
        return cl._cl.Kernel(program, "add")

    def launch(self, kernel, count, factor):
        values = np.zeros(ITEMS, np.int32)
        buffer = cl.Buffer(self.queue.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=values)
        kernel.set_arg(0, buffer)
        kernel.set_arg(1, np.int32(1))
        for _ in range(count):
            cl.enqueue_nd_range_kernel(self.queue, kernel, (ITEMS,), None)
        cl.enqueue_copy(self.queue, values, buffer)
        if np.any(values != count * factor):
            sys.exit("wrong result")

    def stage(self, launches, builds):
        for done in range(0, launches, 1000):
            self.launch(self.kernel, min(1000, launches - done), 1)
        for _ in range(builds):
            self.builds += 1
            if self.builds % 10 == 0:
                with suppress(cl.Error):
                    self.build(f"undeclared{self.builds}")
            self.launch(self.build(self.builds), 1, self.builds)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--launches", type=int, default=1_000_000)
    parser.add_argument("--builds", type=int, default=10_000)
    options = parser.parse_args()
    history = {who: [] for who in TOLERANCES}
    print(f"{'':>18}{'host':>36}{'compiler':>36}")
    print(f"{'launches':>10}{'builds':>8}", *(f"{name:>11}" for name in MEASURES * 2))
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as cache:
        os.environ["CRULLER_CACHE_DIR"] = cache
        soak, launches, builds = Soak(), options.launches // STAGES, options.builds // STAGES
        for stage in range(1, STAGES + 1):
            soak.stage(launches, builds)
            history["host"].append(footprint(Path("/proc/self")))
            history["compiler"].append(compiler_footprint(cache))
            figures = (f"{figure:>11}" for each in history.values() for figure in each[-1])
            print(f"{stage * launches:>10}{stage * builds:>8}", *figures, flush=True)
    grown = [
        f"{who}: {measure} grew by {growth}"
        for who, samples in history.items()
        for measure, tolerance, series in zip(MEASURES, TOLERANCES[who], zip(*samples, strict=True), strict=True)
        if (growth := min(series[-2:]) - max(series[: STAGES // 2])) > tolerance
    ]
    print("\n".join(grown) or "flat")
    return bool(grown)


if __name__ == "__main__":
    sys.exit(main())
