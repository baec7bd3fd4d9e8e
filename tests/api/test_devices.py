"""What platforms and devices say of themselves, and sub-devices."""

import os
import re
import subprocess
import sys
import time

import pyopencl as cl
import pytest
from harness.runner import kind_of

from cruller.opencl import features


def test_clinfo_shows_no_error(tool):
    command = [sys.executable, "-m", "cruller", "run", "--", tool("clinfo")]
    offered = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "Cruller" in offered.stdout and not offered.stderr
    assert not re.findall(r".*(?:error -?\d|size mismatch|<\w+:\d+).*", offered.stdout)


def test_each_list_agrees_with_its_twin(device):
    kind = kind_of(device)
    extensions = set(features.offered([*features.EXTENSIONS, *features.API_EXTENSIONS], kind))
    assert set(device.extensions.split()) == {each.name for each in device.extensions_with_version} == extensions
    assert set(device.platform.extensions.split()) <= extensions
    assert {each.name for each in device.opencl_c_features} == set(features.offered(features.FEATURES, kind))
    major, minor = features.OPENCL_VERSION
    assert device.version.startswith(f"OpenCL {major}.{minor} ") and device.numeric_version == major << 22 | minor << 12
    assert len(device.il_version.split()) == len(device.ils_with_version) == len(features.SPIRV_VERSIONS)


def test_strings_suit_real_clients(device):
    assert len(device.extensions) < 4000
    vendors = [] if device.type & cl.device_type.GPU else [device.vendor]  # a GPU names its maker, whose paths work
    for text in (*vendors, device.version, device.driver_version, device.platform.vendor, device.platform.version):
        assert not re.search("nvidia|intel|pocl|mesa|beignet", text, re.IGNORECASE)


@pytest.mark.cpu_only
def test_devices_by_type(device):
    kinds, platform = cl.device_type, device.platform
    for kind in (kinds.CPU, kinds.DEFAULT, kinds.ALL, kinds.GPU | kinds.CPU):
        assert platform.get_devices(kind) == [device]
    assert platform.get_devices(kinds.GPU) == []
    with pytest.raises(cl.Error, match="INVALID_DEVICE_TYPE"):
        platform.get_devices(1 << 9)


def test_timers_are_the_monotonic_clock(device):
    before = time.monotonic_ns()
    times = (*device.device_and_host_timer(), device.host_timer())
    assert before <= min(times) and max(times) <= time.monotonic_ns()


PARTITIONS = """
import numpy, pyopencl as cl
from harness import Runner, find_device
EQUALLY, COUNTS, root = 0x1086, 0x1087, find_device()
def units(device, *properties):
    try:
        return [part.max_compute_units for part in device.create_sub_devices(properties)]
    except cl.Error as error:
        return cl.status_code.to_string(error.code)
assert units(root, EQUALLY, 3) == [3, 3] and units(root, COUNTS, 1, 4, 2, 0) == [1, 4, 2]
assert units(root, EQUALLY, 7) == "DEVICE_PARTITION_FAILED"
assert units(root, EQUALLY, 8) == "INVALID_DEVICE_PARTITION_COUNT"
assert units(root, EQUALLY, 0) == units(root, 0x1088, 1) == "INVALID_VALUE"
assert units(root, COUNTS, 4, 4, 0) == units(root, COUNTS, -1, 0) == "INVALID_DEVICE_PARTITION_COUNT"
small, large = root.create_sub_devices([COUNTS, 1, 6, 0])
assert units(large, EQUALLY, 2) == [2, 2, 2] and units(small, EQUALLY, 1) == "INVALID_VALUE"
assert large.parent_device == root and large.partition_type == [COUNTS, 1, 6, 0, 0] and not root.partition_type
context = cl.Context([root, small])
program = cl._cl._Program(context, "kernel void k(global int *p) { *p = 3; }")
program._build(options=b"", devices=[root])
assert Runner(cl.CommandQueue(context, small))(program, numpy.int32([0])) == 3
context = cl.Context([root])
program = cl._cl._Program(context, "kernel void k(global int *p) { *p = 3; }")
program._build(options=b"", devices=[small])
assert Runner(cl.CommandQueue(context))(program, numpy.int32([0])) == 3
print("done")
"""


@pytest.mark.cpu_only
def test_sub_devices(request):
    settings = os.environ | {"CRULLER_THREADS": "7", "PYTHONPATH": str(request.config.rootpath / "tests")}
    assert subprocess.check_output([sys.executable, "-c", PARTITIONS], env=settings) == b"done\n"
