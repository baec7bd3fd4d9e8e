"""Calls the driver's own functions, which no loader knows."""

import ctypes
from collections.abc import Callable
from functools import cache
from pathlib import Path

DRIVER = Path(__file__).absolute().parents[1] / "libcruller.so"


@cache
def driver_function(name: str, result: type, *parameters: type) -> Callable[..., int]:
    find = ctypes.CDLL(str(DRIVER)).clGetExtensionFunctionAddress
    find.restype = ctypes.c_void_p
    return ctypes.CFUNCTYPE(result, *parameters)(find(name.encode()))
