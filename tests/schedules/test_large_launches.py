"""Random schedules where the random kernels are too small: with streamed stores, and with tiles far from any edge."""

import random

import numpy as np
import pytest
from harness import CONFIGURATIONS, Guarded, Worker
from harness.targets import AVX512
from random_kernels.schedules import random_schedule

from cruller.records import replace
from cruller.service.targets import host_target
from cruller.targets.cpu.schedule.schedule import Step

pytestmark = pytest.mark.cpu_only
# The least cache that streaming heeds, and sizes whose outputs exceed it.
SMALL_CACHE = "cache_2"
SIZES = [(1024, 1040), (1031, 1027)]
KERNELS = {
    "transposition": ("out[x * h + y] = in[y * w + x];", lambda rows: rows.T),
    "clamped": ("out[y * w + x] = in[y * w + max(x - 1, 0)];", lambda rows: np.hstack([rows[:, :1], rows[:, :-1]])),
    "wrapped": ("out[y * w + x] = in[(y + 1) % h * w + (x + 1) % w];", lambda rows: np.roll(rows, -1, (0, 1))),
}


def source_of(body, width, height):
    return f"""kernel void k(global int *out, global const int *in) {{
        int x = get_global_id(0), y = get_global_id(1), w = {width}, h = {height};
        {body}
    }}"""


@pytest.fixture(scope="module")
def worker():
    """One of its own, as the driver reads its target only once."""
    target = [word for word in host_target().split() if not word.startswith("cache_")]
    yield (worker := Worker(CONFIGURATIONS["hot"] | {"CRULLER_CPU_TARGET": " ".join([*target, SMALL_CACHE])}))
    worker.close()


@pytest.mark.parametrize("name", KERNELS)
def test_the_launch_is_large_enough_to_stream(cruller, name):
    width, height = SIZES[0]
    command = f"compile --emit ir --target '{AVX512} {SMALL_CACHE}' --global-size {width},{height}"
    assert "!nontemporal" in cruller(command, source_of(KERNELS[name][0], width, height)).output


@pytest.mark.parametrize("seed", [*range(4), *(pytest.param(seed, marks=pytest.mark.long) for seed in range(4, 16))])
@pytest.mark.parametrize("name", KERNELS)
def test_a_large_launch_under_a_random_schedule(worker, name, seed):
    (body, model), (width, height) = KERNELS[name], SIZES[seed % len(SIZES)]
    schedule = replace(random_schedule(random.Random(f"{name} {seed}")), steps=frozenset(Step))
    source, settings = source_of(body, width, height), {"CRULLER_SCHEDULE": str(schedule)}
    rows = np.arange(width * height, dtype=np.int32).reshape(height, width)
    buffers = (Guarded(each, "end") for each in (np.full(rows.size, -1, np.int32), rows))
    out = worker(source, *buffers, size=(width, height), settings=settings)
    assert np.array_equal(out, model(rows).ravel()), schedule
