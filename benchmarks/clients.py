"""Other people's OpenCL code: CLBlast, PyOpenCL's algorithms, and clpeak."""

import ctypes
import ctypes.util
import re
import shutil
import subprocess
from collections.abc import Callable
from ctypes import byref, c_float, c_size_t, c_void_p
from dataclasses import dataclass

import numpy as np
import pyopencl.array as cl_array

ROW_MAJOR, NO_TRANSPOSE = 101, 111


class ClientError(Exception):
    pass


@dataclass
class Client:
    enqueue: Callable[[], cl_array.Array]  # gives the array of its result
    expected: Callable[[], np.ndarray]
    tolerance: float = 0.0

    def is_right(self):
        self.enqueue().fill(0).finish()
        return bool(np.allclose(self.enqueue().get(), self.expected(), self.tolerance, self.tolerance))


def _clblast(queue, routine, layout, sizes, operands):
    """Calls a routine of the form result = 1 * left * right + 0 * result. Each operand comes with its stride."""
    left, right, result = [(c_void_p(array.data.int_ptr), c_size_t(0), c_size_t(step)) for array, step in operands]
    function = ctypes.CDLL(ctypes.util.find_library("clblast"))[routine]
    arguments = *layout, *map(c_size_t, sizes), c_float(1), *left, *right, c_float(0), *result

    def enqueue():
        if status := function(*arguments, byref(c_void_p(queue.int_ptr)), None):
            raise ClientError(f"{routine} returned {status}")
        return operands[-1][0]

    return enqueue


def clblast_gemm(queue, rng):
    n = 1024
    a, b = rng.random((2, n, n), np.float32)
    operands = [(cl_array.to_device(queue, each), n) for each in (a, b, np.zeros_like(a))]
    enqueue = _clblast(queue, "CLBlastSgemm", (ROW_MAJOR, NO_TRANSPOSE, NO_TRANSPOSE), (n, n, n), operands)
    return Client(enqueue, lambda: a @ b, 1e-4)


def clblast_gemv(queue, rng):
    n = 2048
    a, x = rng.random((n, n), np.float32), rng.random(n, np.float32)
    operands = [(cl_array.to_device(queue, each), step) for each, step in [(a, n), (x, 1), (np.zeros_like(x), 1)]]
    return Client(_clblast(queue, "CLBlastSgemv", (ROW_MAJOR, NO_TRANSPOSE), (n, n), operands), lambda: a @ x, 1e-4)


def pyopencl_elementwise(queue, rng):
    from pyopencl.elementwise import ElementwiseKernel

    x, y = rng.random((2, 1 << 22), np.float32)
    arrays = [cl_array.to_device(queue, each) for each in (x, y, x)]
    kernel = ElementwiseKernel(queue.context, "float *x, float *y, float *z", "z[i] = 2 * x[i] + sin(y[i])")

    def enqueue():
        kernel(*arrays)
        return arrays[2]

    return Client(enqueue, lambda: 2 * x + np.sin(y), 1e-5)


def pyopencl_reduction(queue, rng):
    x, y = rng.random((2, 1 << 22), np.float32)
    left, right = cl_array.to_device(queue, x), cl_array.to_device(queue, y)
    return Client(lambda: cl_array.dot(left, right), lambda: x.astype(float) @ y, 1e-4)


def pyopencl_scan(queue, rng):
    from pyopencl.scan import InclusiveScanKernel

    x = rng.integers(0, 100, 1 << 22, np.int32)
    terms, sums = cl_array.to_device(queue, x), cl_array.to_device(queue, x)
    kernel = InclusiveScanKernel(queue.context, np.int32, "a + b", "0")
    return Client(lambda: kernel(terms, sums), x.cumsum)


def pyopencl_sort(queue, rng):
    from pyopencl.algorithm import RadixSort

    x = rng.integers(0, 1 << 16, 1 << 19, np.int32)
    keys = cl_array.to_device(queue, x)
    sort = RadixSort(queue.context, "int *keys", key_expr="keys[i]", sort_arg_names=["keys"])
    return Client(lambda: sort(keys, key_bits=16)[0][0], lambda: np.sort(x))


_ALL = clblast_gemm, clblast_gemv, pyopencl_elementwise, pyopencl_reduction, pyopencl_scan, pyopencl_sort
CLIENTS = {client.__name__: client for client in _ALL}


def missing(name):
    """What must be installed before that client can run, or None."""
    if name.startswith("clblast") and not ctypes.util.find_library("clblast"):
        return "CLBlast"
    return "clpeak" if name == "clpeak" and not shutil.which("clpeak") else None


def _system_platform_names():
    """clpeak numbers platforms as the system's loader does, which is not PyOpenCL's."""
    loader, platform_name = ctypes.CDLL("libOpenCL.so.1"), 0x0902
    platforms, name = (c_void_p * 64)(), ctypes.create_string_buffer(1024)
    loader.clGetPlatformIDs(len(platforms), platforms, None)
    for platform in filter(None, platforms):
        loader.clGetPlatformInfo(c_void_p(platform), platform_name, c_size_t(len(name)), name, None)
        yield name.value.decode()


def clpeak(device):
    """Rates in operations or bytes a second, by test and type. clpeak does not check its kernels' results."""
    platform = list(_system_platform_names()).index(device.platform.name)
    tests = "--global-bandwidth", "--compute-sp", "--compute-dp", "--compute-integer"
    command = ["clpeak", "-p", str(platform), "-d", str(device.platform.get_devices().index(device)), *tests]
    result = subprocess.run(command, capture_output=True, text=True)
    rates = {
        f"{'bandwidth' if unit == 'GBPS' else 'compute'} {name}": float(rate) * 1e9
        for unit, rows in re.findall(r"\((GBPS|GFLOPS|GIOPS)\)\n((?: +\w+ *: [\d.]+\n)+)", result.stdout)
        for name, rate in re.findall(r"(\w+) *: ([\d.]+)", rows)
    }
    if result.returncode or not rates:
        raise ClientError(f"clpeak ended with status {result.returncode}: {result.stdout[-300:]}{result.stderr}")
    return rates
