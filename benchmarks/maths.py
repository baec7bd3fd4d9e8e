"""The cost of maths functions on the first OpenCL device in sight, in nanoseconds of CPU time for one call.

    python benchmarks/maths.py [float|double] [EXPRESSION ...]

The arguments come from registers, and each figure includes the additions that make them and that sum the results.
"""

import sys
import time

import numpy as np
import pyopencl as cl

ITEMS, CALLS, ROUNDS = 1 << 16, 64, 7
SOURCE = """kernel void k(global {type} *out, {type} step, {type} y) {{
    {type} x = 0.5f + get_global_id(0) * step, sum = 0;
    for (int call = 0; call < {calls}; call++, x += 0.0625f) sum += {expression};
    out[get_global_id(0)] = sum;
}}"""
EVERYDAY = ["y / x", "pow(x, y)", "atan2(x, y)", "fmod(x, y)", "acos(x * 0.125f)"]
EVERYDAY += [f"{name}(x)" for name in ("sqrt", "rsqrt", "exp", "log", "sin", "cos", "tan", "tanh", "erf", "cbrt")]
NATIVE = [f"native_{name}(x)" for name in ("recip", "sqrt", "rsqrt", "exp", "log", "sin")] + ["native_powr(x, y)"]


def nanoseconds(queue, type, expression):
    number = {"float": np.float32, "double": np.float64}[type]
    (kernel,) = (
        cl.Program(queue.context, SOURCE.format(type=type, calls=CALLS, expression=expression)).build().all_kernels()
    )
    out, times = cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, 8 * ITEMS), []
    for _ in range(ROUNDS):
        start = time.process_time()
        kernel(queue, (ITEMS,), None, out, number(3 / ITEMS), number(1.7)).wait()
        times.append(time.process_time() - start)
    return min(times) / (ITEMS * CALLS) * 1e9


def main(type="float", *expressions):
    context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
    queue = cl.CommandQueue(context)
    for expression in expressions or EVERYDAY + NATIVE * (type == "float"):
        print(f"{expression:20} {nanoseconds(queue, type, expression):6.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
