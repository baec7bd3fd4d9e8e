"""The functions that generated code calls on a CPU without rounding instructions, and for clang's own builtins."""

import platform

import numpy as np
import pytest
from componentwise import check, samples
from harness import Worker

pytestmark = [pytest.mark.cpu_only, pytest.mark.filterwarnings("ignore::RuntimeWarning")]


@pytest.fixture(scope="module")
def run_on_baseline():
    worker = Worker({"CRULLER_CPU_TARGET": "x86_64 intel"} if platform.machine() == "x86_64" else {})
    yield worker
    worker.close()


@pytest.mark.parametrize(("dtype", "suffix"), [(np.float32, "f"), (np.float64, "")])
def test_against_numpy(run_on_baseline, dtype, suffix):
    x, y = samples(dtype, dtype)
    x[-200:] = np.arange(-100, 100) / 4
    n = np.random.default_rng(0).integers(-2200, 2200, len(x), np.int32) >> np.arange(len(x), dtype=np.int32) % 8
    fraction, whole = np.modf(x)
    expected = {
        **{"floor(x)": np.floor(x), "ceil(x)": np.ceil(x), "trunc(x)": whole, "rint(x)": np.rint(x)},
        f"__builtin_round{suffix}(x)": np.copysign(abs(whole) + (abs(fraction) >= 0.5), x),
        f"__builtin_fmod{suffix}(x, y)": np.fmod(x, y),
        f"__builtin_ldexp{suffix}(x, z)": np.ldexp(x, n),
        "(half)x": x.astype(np.float16),
    }
    check(run_on_baseline, expected, x, y, n)
