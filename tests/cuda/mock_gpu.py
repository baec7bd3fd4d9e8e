"""Runs a test in a process of its own, whose libcuda is mock_libcuda.c."""

import ctypes
import functools
import inspect
import os
import subprocess
import sys
from pathlib import Path

import pyopencl as cl
from harness import Runner, find_device

HERE = Path(__file__).parent
PLATFORM = "Cruller CUDA"


class SeenLaunch(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_uint64 * 3) for name in ("grid", "block")),
        *((name, ctypes.c_uint64) for name in ("shared_bytes", "overlaps")),
        *((name, ctypes.c_uint64 * 3) for name in ("first_group", "first_thread")),
        *((name, ctypes.c_uint64) for name in ("is_cooperative", "takes_numbers", "start", "end")),
    )


class Mock:
    """`mock["capability"]` is the C variable `mock_capability`."""

    @functools.cached_property
    def library(self):
        return ctypes.CDLL("libcuda.so.1")

    def __getitem__(self, name):
        return ctypes.c_int.in_dll(self.library, f"mock_{name}").value

    def __setitem__(self, name, value):
        ctypes.c_int.in_dll(self.library, f"mock_{name}").value = value

    def fail(self, function, error, times=0):
        """Unless `times` is given, it fails from now on."""
        (ctypes.c_char * 64).in_dll(self.library, "mock_failing").value = function.encode()
        self["error"], self["error_count"] = error, times

    def take_launches(self):
        count, self["launch_count"] = self["launch_count"], 0
        return (SeenLaunch * count).in_dll(self.library, "mock_launches")[:]

    @property
    def last_ptx(self):
        return (ctypes.c_char * (1 << 20)).in_dll(self.library, "mock_last_ptx").value.decode()

    @functools.cached_property
    def queue(self):
        return cl.CommandQueue(cl.Context([find_device(PLATFORM)]))

    def kernel(self, source, *arguments, options=""):
        (kernel,) = Runner(self.queue).build(source, options).all_kernels()
        for index, argument in enumerate(arguments):
            kernel.set_arg(index, argument)
        return kernel


def make_system(root, files):
    """`files` gives each path under the root its mode, or its text."""
    for name, contents in files.items():
        (path := root / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(contents if isinstance(contents, str) else "")
        path.chmod(0o644 if isinstance(contents, str) else contents)


def device_files(gpus):
    return dict.fromkeys(["dev/nvidiactl", "dev/nvidia-uvm", *(f"dev/nvidia{index}" for index in range(gpus))], 0o666)


def with_mock(gpus=1, logs=(), has_library=True, files=None, **settings):
    """The test takes a `Mock`. It passes if it ends well, and the log has all of `logs`; with none, it is empty."""

    def decorate(test):
        def run(mock_library, tmp_path):
            make_system(tmp_path, device_files(gpus) if files is None else files)
            (tmp_path / "libcuda.so.1").write_text("what is left of a driver that was removed")
            environment = {key: value for key, value in os.environ.items() if key != "CUDA_VISIBLE_DEVICES"} | {
                "CRULLER_GPU_ROOT": str(tmp_path),
                "LD_LIBRARY_PATH": str(mock_library if has_library else tmp_path),
                "PYTHONPATH": os.pathsep.join(map(str, (HERE, HERE.parent))),
                "CRULLER_TIER": "general",
                **({"CRULLER_LOG": "1"} if logs else {}),
                **settings,
            }
            script = f"import mock_gpu, {test.__module__} as tests; tests.{test.__name__}.body(mock_gpu.Mock())"
            ended = subprocess.run(
                [sys.executable, "-c", script],
                env=environment,
                cwd=tmp_path,
                capture_output=True,
                text=True,
                timeout=120,
            )
            assert ended.returncode == 0, ended.stderr
            assert all(words in ended.stderr for words in logs) if logs else not ended.stderr, ended.stderr

        run.body, run.__doc__ = test, inspect.getdoc(test)
        return run

    return decorate
