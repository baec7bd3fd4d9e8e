"""The names of C++ functions and SYCL kernels, as people write them."""

import ctypes
from functools import cache

_KERNEL_PREFIX = "typeinfo name for "  # SYCL names a kernel after a type


@cache
def readable_name(name: str) -> str:
    """The name as C++ spells it. One that is not mangled stays as it is."""
    if not name.startswith("_Z"):
        return name
    library = ctypes.CDLL("libstdc++.so.6")  # llvmlite needs it too
    library.__cxa_demangle.restype = ctypes.c_void_p
    address = library.__cxa_demangle(name.encode(errors="replace"), None, None, None)
    if not address:
        return name
    text = ctypes.string_at(address).decode(errors="replace")
    library.free(ctypes.c_void_p(address))
    return text.removeprefix(_KERNEL_PREFIX)
