"""The driver's dispatch table, called as a C program would, without PyOpenCL's or the loader's checks."""

import ctypes
from ctypes import c_int32, c_size_t, c_uint32, c_uint64, c_void_p

import numpy as np

from cruller.opencl.api import DISPATCH, EXTENSION_FUNCTIONS
from cruller.opencl.constants import CONSTANTS, ERRORS

_INTEGERS = {"cl_int": c_int32, "cl_uint": c_uint32, "cl_bool": c_uint32, "size_t": c_size_t}
_INTEGERS |= {"cl_bitfield": c_uint64, "cl_ulong": c_uint64}
_ERROR_NAMES = {code: name.removeprefix("CL_") for name, code in ERRORS.items()}


class _Constants:
    def __getattr__(self, name):
        return CONSTANTS[f"CL_{name}"]


CL = _Constants()


def _plain(value):
    """A list is an array of 64-bit words, and a PyOpenCL object is its handle."""
    if isinstance(value, list):
        return (c_uint64 * len(value))(*(ctypes.cast(_plain(each), c_void_p).value or 0 for each in value))
    if isinstance(value, np.ndarray):
        return value.ctypes.data
    return getattr(value, "int_ptr", value)


class RawApi:
    """`api.Finish(queue)` is the error's name. A function that creates leaves its result in `made`."""

    def __init__(self, platform):
        self.table = (c_void_p * len(DISPATCH)).from_address(c_void_p.from_address(platform.int_ptr).value)
        self.made = None

    def _address(self, function):
        if function in DISPATCH:
            return self.table[DISPATCH.index(function)]
        slot = next(slot for slot, each in enumerate(DISPATCH) if each.name == "clGetExtensionFunctionAddress")
        return ctypes.CFUNCTYPE(c_void_p, ctypes.c_char_p)(self.table[slot])(function.name.encode())

    def ask(self, query, *arguments, dtype=np.uint64):
        """The answer to an info query, as an array."""
        value, size = np.zeros(64, dtype), np.zeros(1, np.uint64)
        assert getattr(self, query)(*arguments, value.nbytes, value, size) == "SUCCESS"
        return value[: int(size[0]) // value.itemsize]

    def __getattr__(self, name):
        function = next(each for each in DISPATCH + EXTENSION_FUNCTIONS if each.name == f"cl{name}")
        types = [_INTEGERS.get(kind, c_void_p) for kind in (function.result, *function.parameters)]
        entry = ctypes.CFUNCTYPE(*types)(self._address(function))

        def call(*arguments):
            values = [_plain(argument) for argument in arguments]
            if function.result == "cl_int":
                return _ERROR_NAMES[entry(*values)]
            error = c_int32(1)
            self.made = entry(*values, ctypes.byref(error))
            return _ERROR_NAMES[error.value]

        return call


def array_at(address, count, dtype=np.int32):
    return np.frombuffer((ctypes.c_char * (count * np.dtype(dtype).itemsize)).from_address(address), dtype)
