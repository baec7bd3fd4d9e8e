"""Which systems get the GPU's platform, and what `cruller doctor` says of the others."""

import os
import subprocess
import sys

import pytest
from mock_gpu import device_files, make_system

# Root has every right to a file until it drops its capabilities.
LISTING = """
import ctypes, pyopencl as cl
CAPABILITIES_VERSION_3 = 0x20080522
assert ctypes.CDLL(None).capset((ctypes.c_uint32 * 2)(CAPABILITIES_VERSION_3, 0), (ctypes.c_uint32 * 6)()) == 0
print(sum(len(each.get_devices()) for each in cl.get_platforms() if each.name == "Cruller CUDA"))
assert "libcuda" not in open("/proc/self/maps").read()
"""
CARDS = {f"proc/driver/nvidia/gpus/0000:0{bus}:00.0/information": "" for bus in (1, 2)}
MAKER = {"usr/bin/nvidia-modprobe": 0o4755}
PASCAL = {"sys/bus/pci/drivers/nvidia/0000:01:00.0/device": "0x1b80\n"}
VOLTA = {"sys/bus/pci/drivers/nvidia/0000:02:00.0/device": "0x1d81\n"}

# The system's files, whether it has libcuda, the GPUs that are listed, and the log's reason for none.
SYSTEMS = {
    "no GPU": ({}, True, 0, ""),
    "two cards": (device_files(2) | CARDS | MAKER, True, 2, ""),
    "no library": (device_files(1), False, 0, "library cannot be loaded"),
    "WSL with NVIDIA": ({"dev/dxg": 0o666}, True, 1, ""),
    "WSL with another vendor": ({"dev/dxg": 0o666}, False, 0, "library cannot be loaded"),
    "WSL without permission": ({"dev/dxg": 0o444}, True, 0, "/dev/dxg cannot be opened: Permission denied"),
    "a job with no card": (device_files(1) | {"dev/nvidia0": 0}, True, 0, "may not open /dev/nvidia"),
    "a job with one card": (device_files(2) | CARDS | MAKER | {"dev/nvidia0": 0}, True, 1, ""),
    "a closed control file": (device_files(1) | {"dev/nvidiactl": 0}, True, 0, "nvidiactl cannot be opened"),
    "a closed memory file": (device_files(1) | {"dev/nvidia-uvm": 0}, True, 0, "nvidia-uvm cannot be opened"),
    "only a card's file": ({"dev/nvidia0": 0o666}, True, 0, "nvidiactl cannot be opened: No such file"),
    "no files yet": (CARDS | MAKER, True, 2, ""),
    "some files yet": (device_files(1) | CARDS | MAKER, True, 2, ""),
    "a container without a card": (CARDS, True, 0, "no setuid /usr/bin/nvidia-modprobe"),
    "a container with one card": (device_files(1) | CARDS, True, 1, ""),
    "an old card": (device_files(1) | PASCAL, True, 0, "older than Volta"),
    "an old card and a new one": (device_files(2) | PASCAL | VOLTA, True, 2, ""),
}


@pytest.fixture
def python_on(mock_library, tmp_path):
    def run(files, has_library, *words, **settings):
        make_system(tmp_path, files | {"libcuda.so.1": "what is left of a driver that was removed"})
        environment = {name: value for name, value in os.environ.items() if name != "CUDA_VISIBLE_DEVICES"} | settings
        libraries = mock_library if has_library else tmp_path
        environment |= {"CRULLER_GPU_ROOT": str(tmp_path), "LD_LIBRARY_PATH": str(libraries)}
        return subprocess.run([sys.executable, *words], env=environment, capture_output=True, text=True)

    return run


@pytest.mark.parametrize("system", SYSTEMS)
def test_only_usable_gpus_are_listed(python_on, system):
    files, has_library, gpus, reason = SYSTEMS[system]
    done = python_on(files, has_library, "-c", LISTING, CRULLER_LOG="1")
    assert (done.returncode, done.stdout) == (0, f"{gpus}\n"), done.stderr
    assert reason in done.stderr if reason else not done.stderr


@pytest.mark.parametrize(
    ("system", "settings", "line"),
    [
        ("no GPU", {}, "ok GPU none is listed: NVIDIA's kernel driver shows no card"),
        ("WSL with another vendor", {}, "warning GPU none is listed: NVIDIA's driver library cannot be loaded"),
        ("two cards", {"CUDA_VISIBLE_DEVICES": "-1"}, "names none of the 2 here remedy: correct it"),
    ],
)
def test_doctor_says_why_no_gpu_is_listed(python_on, system, settings, line):
    done = python_on(*SYSTEMS[system][:2], "-m", "cruller", "doctor", **settings)
    assert done.returncode == 0 and line in " ".join(done.stdout.split()), done.stdout
