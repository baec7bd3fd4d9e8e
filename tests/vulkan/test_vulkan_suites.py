"""Runs the suites that every device shares on lavapipe, under Khronos' validation."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from harness.vulkan import VULKAN_PLATFORM

pytestmark = pytest.mark.cpu_only
TESTS = Path(__file__).parents[1]
ALL = "kernels builtins random_kernels api spirv vulkan"
MEMORY = "kernels/test_kernel_structs.py vulkan/test_vulkan_device.py builtins/test_builtin_printf.py"
LANES = "builtins/test_builtin_collectives.py builtins/test_builtin_non_uniform.py"
long = pytest.mark.long


@pytest.mark.parametrize(
    ("paths", "options", "vector_bits"),
    [
        (f"{MEMORY} random_kernels kernels/test_kernel_barriers.py", ["-k", "not hot"], 256),
        (f"{MEMORY} builtins/test_wide_integers.py", ["--least", "-k", "not hot"], 256),
        pytest.param(ALL, [], 256, marks=long),
        pytest.param(ALL, ["--least"], 256, marks=long),
        pytest.param(f"{LANES} random_kernels", [], 128, marks=long),
        pytest.param(LANES, [], 512, marks=long),  # some random kernels overflow lavapipe's stack in lp_build_pack
    ],
    ids=["quick", "quick-least", "all", "all-least", "4-lanes", "16-lanes"],
)
def test_on_lavapipe(lavapipe, paths, options, vector_bits):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "--tb=short", "--validate"]
    command += ["--platform", VULKAN_PLATFORM, *options, *paths.split()]
    environment = lavapipe | {"LP_NATIVE_VECTOR_WIDTH": str(vector_bits)}
    ended = subprocess.run(command, cwd=TESTS, env=environment, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stdout[-8000:] + ended.stderr[-2000:]
    assert int(re.search(r"(\d+) passed", ended.stdout)[1]) >= 20
