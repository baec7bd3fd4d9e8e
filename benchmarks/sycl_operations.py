"""Twenty of dpnp's operations on large arrays, on Cruller and on the Intel runtime that dpnp installs.

    PYTHON benchmarks/sycl_operations.py [--runs 3] [--only sum,sort]

PYTHON has dpnp, and `cruller` is on the PATH. Each run is a process, and Cruller's share a cache that starts empty.
The first run's figure is the time to every operation's first result. The settled one is the best run's median call.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from importlib import import_module
from pathlib import Path

import numpy as np

SIDE = 2048
SECONDS_EACH, FEWEST_CALLS = 0.3, 3
# Of the floats x and y, the integers n, and the module m.
OPERATIONS = {
    "add": "x + y",
    "expression": "2 * x * y + 1",
    "broadcast": "x - y[0]",
    "transposed": "x.T + y",
    "strided": "x[::2, ::2] * y[1::2, 1::2]",
    "exp": "m.exp(x.T)",
    "astype": "x.astype(m.float64)",
    "remainder": "n % 7",
    "where": "m.where(x > y, x, y)",
    "clip": "m.clip(x, 0.2, 0.8)",
    "sum": "m.sum(x)",
    "row_sums": "m.sum(n, axis=1)",
    "column_maxima": "m.max(x, axis=0)",
    "argmax": "m.argmax(x, axis=1)",
    "any": "m.any(x > 2)",
    "cumsum": "m.cumsum(n, axis=1)",
    "mask": "x[x > 0.5]",
    "take": "m.take(x[0], n[0:512].ravel())",
    "roll": "m.roll(x, 3, axis=1)",
    "sort": "m.sort(x[:256], axis=1)",
}


def measure(names):
    """In the process that has the device: the seconds of each operation's first call, and of its median one."""
    dpnp, random = import_module("dpnp"), np.random.default_rng(0)
    arrays = {name: random.random((SIDE, SIDE), np.float32) for name in "xy"}
    arrays["n"] = random.integers(0, SIDE, (SIDE, SIDE), np.int32)
    scope = {name: dpnp.asarray(array) for name, array in arrays.items()} | {"m": dpnp}

    def call(text):
        start = time.perf_counter()
        result = eval(text, scope)
        result.sycl_queue.wait()
        return time.perf_counter() - start, result

    for name in names:
        text, times = OPERATIONS[name], []
        first, _ = call(text)
        while len(times) < FEWEST_CALLS or sum(times) < SECONDS_EACH:
            seconds, result = call(text)
            times.append(seconds)
        np.testing.assert_allclose(dpnp.asnumpy(result), eval(text, arrays | {"m": np}), 1e-3, 1e-6, err_msg=name)
        yield first, statistics.median(times)


def run(prefix, settings, names):
    command = [*prefix, sys.executable, __file__, "--measure", "--only", ",".join(names)]
    return np.array(json.loads(subprocess.check_output(command, env=os.environ | settings)))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--only", type=lambda text: text.split(","), default=list(OPERATIONS))
    parser.add_argument("--measure", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.measure:
        return print(json.dumps(list(measure(arguments.only))))
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        runtime = Path(sys.prefix, "lib")
        peer = {"OCL_ICD_FILENAMES": f"{runtime}/libintelocl.so", "OCL_ICD_VENDORS": folder}
        peer["LD_LIBRARY_PATH"] = str(runtime)
        sides = [([], peer), (["cruller", "run", "--"], {"CRULLER_CACHE_DIR": f"{folder}/cache"})]
        runs = np.array([[run(*side, arguments.only) for side in sides] for _ in range(arguments.runs)]) * 1e3
    first, settled = runs[0, :, :, 0], runs[:, :, :, 1].min(axis=0)
    ratios = settled[0] / settled[1]
    print(f"{'ms':14}{'first: Intel':>14}{'Cruller':>9}{'settled: Intel':>16}{'Cruller':>9}{'times as fast':>15}")
    for name, *row in zip(arguments.only, *first, *settled, ratios, strict=True):
        print("{:14}{:14.0f}{:9.0f}{:16.2f}{:9.2f}{:15.2f}".format(name, *row))
    print(f"first run: {first[0].sum() / first[1].sum():.2f} times as fast")
    print(f"settled: geometric mean {statistics.geometric_mean(ratios):.2f}, lowest {ratios.min():.2f}")


if __name__ == "__main__":
    main()
