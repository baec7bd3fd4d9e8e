import subprocess
from pathlib import Path

import pytest

from cruller.toolchain import zig_path


@pytest.fixture(scope="session")
def mock_library(tmp_path_factory):
    """A folder with a libcuda.so.1."""
    folder, source = tmp_path_factory.mktemp("mock"), Path(__file__).with_name("mock_libcuda.c")
    options = ["-shared", "-fPIC", "-O1", "-Wall", "-Werror", "-Wl,-soname,libcuda.so.1"]
    subprocess.run([zig_path(), "cc", *options, source, "-o", folder / "libcuda.so.1"], check=True)
    return folder


@pytest.fixture
def gpu(device):
    if device.platform.name != "Cruller CUDA":
        pytest.skip("needs --platform 'Cruller CUDA'")
    return device
