"""From OpenCL C to what a target takes, with no cache and no driver."""

import os

from cruller.frontend.options import parse_options
from cruller.opencl.abi import DeviceKind
from cruller.service import programs
from cruller.service.executable import Executable
from cruller.service.settings import Settings


def load(text, options="", device=DeviceKind.CPU):
    """The module after SROA, and its kernels by name. Raises BuildError for what clang finds."""
    executable = Executable(
        programs.build(os.fsencode(text), parse_options(options)._replace(device=device))[0], Settings()
    )
    return executable.source, executable.signatures
