"""C's exit handlers, written in Python. They run only if the process ends through `end_process`."""

import ctypes
import os
import traceback

_LIBRARY = ctypes.CDLL(None)
_kept = []


def at_exit(function):
    @ctypes.CFUNCTYPE(None, ctypes.c_void_p)
    def handler(_):
        try:
            function()
        except BaseException:
            traceback.print_exc()
            os._exit(1)

    _kept.append(handler)
    _LIBRARY["__cxa_atexit"](handler, None, None)


def end_process():
    _LIBRARY.exit(0)
