"""Compiles kernels for a GPU and assembles them with NVIDIA's ptxas, which needs none."""

import subprocess
import tempfile
from importlib.metadata import distribution

from cruller.frontend.options import parse_options
from cruller.kernel.request import Machine, Request
from cruller.opencl.abi import DeviceKind, Variant, VariantFlag
from cruller.passes.runner import Runner
from cruller.targets import cuda
from harness.programs import load

HOT = VariantFlag.HOT | VariantFlag.DISJOINT | VariantFlag.NO_OFFSET | VariantFlag.ALIGNED


def assemble(ptx, architecture="sm_90"):
    """Returns what ptxas says of the kernel's registers and memory."""
    ptxas = distribution("nvidia-cuda-nvcc-cu12").locate_file("nvidia/cuda_nvcc/bin/ptxas")
    with tempfile.NamedTemporaryFile() as file:
        file.write(ptx)
        file.flush()
        command = [ptxas, "-v", f"-arch={architecture}", file.name, "-o", "/dev/null"]
        ended = subprocess.run(command, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr
    return ended.stderr


def compile_for_gpu(text, variant=None, options="", arguments=b"", architecture="sm_90", kernel=None, schedule=""):
    """The code of each kernel, or of the one named, once ptxas has accepted it."""
    parsed, machine = parse_options(options), Machine("cuda", frozenset({architecture, "sms_132"}))
    source, signatures = load(text, options, DeviceKind.CUDA)
    codes = []
    for signature in [signatures[kernel]] if kernel else signatures.values():
        request = Request(
            source, signature, variant or Variant(), arguments, schedule, relaxed_math=parsed.relaxed_math
        )
        runner = Runner(verifies=True)
        codes.append(cuda.make_code(cuda.lower_kernel(request, machine, runner), runner))
        assemble(codes[-1].image, architecture)
    return codes


def check_launch(text, options, kernel, size, local):
    """The general variant for the oldest architecture, and this launch's for the latest."""
    size, local = ((*each, 1, 1)[:3] if each else (0, 0, 0) for each in (size, local))
    if any(part and whole % part for whole, part in zip(size, local, strict=True)) or max(local) > 1024:
        local = (0, 0, 0)
    compile_for_gpu(text, Variant(), options, architecture="sm_70", kernel=kernel)
    compile_for_gpu(text, Variant(HOT, 0, 0, local, size), options, kernel=kernel)
