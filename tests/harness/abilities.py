"""What the device under test says that it has. The CPU and CUDA have all of it."""

import functools

import numpy as np
import pyopencl as cl

from harness.runner import find_device


def abilities(device):
    """Those that `pytest.mark.needs` can name."""
    return {
        "subnormal floats": device.single_fp_config & cl.device_fp_config.DENORM,
        "subnormal doubles": device.double_fp_config & cl.device_fp_config.DENORM,
        "shared memory": device.svm_capabilities,
        "progress": device.sub_group_independent_forward_progress,  # of one item while another waits for it
        "exact lanes": device.platform.name != "Cruller Vulkan",  # items of different iterations stay apart
    }


@functools.cache
def _flushed_types():
    has = abilities(find_device())
    return [dtype for dtype, name in ((np.float32, "floats"), (np.float64, "doubles")) if not has[f"subnormal {name}"]]


def may_be_flushed(values):
    """Where OpenCL lets the device take these numbers for zero."""
    values = np.asarray(values)
    if values.dtype not in _flushed_types():
        return np.zeros(values.shape, bool)
    return (values != 0) & (abs(values) < np.finfo(values.dtype).smallest_normal)


def flushed(values):
    """Arguments whose results are defined on the device."""
    return np.where(may_be_flushed(values), values * 0, values) if may_be_flushed(values).any() else values
