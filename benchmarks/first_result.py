"""A short OpenCL program. It prints when it had its result, and what the driver cost it in time and memory."""

import json
import os
import sys
import time
from pathlib import Path

import numpy as np
import pyopencl as cl

SOURCE = "kernel void halve(global float *x) { x[get_global_id(0)] /= 2; }"


def open_context(cache, device_type, platform_name):
    """On the platform of that name, or with an empty name on the first that has such a device."""
    # Set here, not for the whole command, because a command prefix may keep its own files in the user's cache.
    os.environ["XDG_CACHE_HOME"] = cache
    for setting in ("CRULLER_CACHE_DIR", "POCL_CACHE_DIR", "CUDA_CACHE_PATH"):
        os.environ[setting] = os.path.join(cache, setting)
    for platform in cl.get_platforms():
        devices = [each for each in platform.get_devices() if each.type & getattr(cl.device_type, device_type)]
        if devices and platform_name in ("", platform.name):
            return cl.Context(devices[:1])
    sys.exit(f"no platform {platform_name} has a {device_type} device")


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")


def main():
    memory, start = resident_bytes(), time.perf_counter()
    context = open_context(*sys.argv[1:])
    queue = cl.CommandQueue(context)
    x = np.arange(4096, dtype=np.float32)
    buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=x)
    opened = time.perf_counter()
    program = cl._cl._Program(context, SOURCE)  # past PyOpenCL's own cache, to measure the driver's
    program._build(options=b"")
    kernel = cl._cl.Kernel(program, "halve")
    kernel.set_arg(0, buffer)
    cl.enqueue_nd_range_kernel(queue, kernel, x.shape, None)
    cl.enqueue_copy(queue, x, buffer)
    end = time.perf_counter()
    if not np.array_equal(2 * x, np.arange(4096)):
        sys.exit("wrong result")
    print(json.dumps({"open": opened - start, "build": end - opened, "end": end, "memory": resident_bytes() - memory}))


if __name__ == "__main__":
    main()
