"""Run by `cruller doctor` as a program of its own: lists the platforms, and runs a kernel on each of Cruller's."""

import json
import os
import time

import numpy as np
import pyopencl as cl

_SOURCE = """
kernel void reverse(global int *numbers) {
    local int held[64];
    held[get_local_id(0)] = numbers[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    numbers[get_global_id(0)] = held[63 - get_local_id(0)] + SALT;
}
"""


def _try_device(device: cl.Device) -> tuple[bool, str]:
    if not device.available:
        return False, f"{device.platform.name}: {device.name} is not available"
    start, salt = time.perf_counter(), os.getpid()  # no cache may answer for the compiler
    context = cl.Context([device])
    queue, numbers = cl.CommandQueue(context), np.arange(4096, dtype=np.int32)
    expected = numbers.reshape(-1, 64)[:, ::-1].ravel() + salt
    buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=numbers)
    program = cl.Program(context, f"// {time.time_ns()}{_SOURCE}").build([f"-DSALT={salt}"])
    try:
        cl.Kernel(program, "reverse")(queue, numbers.shape, (64,), buffer)
    except cl.Error as error:
        reason = program.get_build_info(device, cl.program_build_info.LOG).strip().partition("\n")[0]
        return False, f"{device.name}: {error}\n{reason}"
    cl.enqueue_copy(queue, numbers, buffer)
    if not np.array_equal(numbers, expected):
        return False, f"{device.name} gave wrong results"
    took = time.perf_counter() - start
    return True, f"{device.name}, {device.max_compute_units} compute units: built and ran a kernel in {took:.2f} s"


def main() -> None:
    try:
        platforms = cl.get_platforms()
    except cl.LogicError:
        platforms = []
    tests = []
    for platform in (each for each in platforms if each.vendor == "Cruller"):
        try:
            tests += [_try_device(device) for device in platform.get_devices()]
        except cl.Error as error:
            tests.append((False, f"{platform.name}: {error}"))
    print(json.dumps({"platforms": [each.name for each in platforms], "tests": tests}))


if __name__ == "__main__":
    main()
