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


RECORDS = {
    "float2": "f4",
    "float4": "f4",
    "float8": "f4",
    "double2": "f8",
    "int4": "i4",
    "short8": "i2",
    "uchar4": "u1",
}
WORK_ON_RECORDS = {
    "sum": ("out[i] = in[i] + in[i];", lambda records: records + records),
    "field": ("T r = in[i] + in[i]; out[i] = r * r.s1;", lambda records: (records + records) * (2 * records[:, 1:2])),
    "copy": ("out[i] = in[i];", lambda records: records),
}


@pytest.mark.parametrize("work", WORK_ON_RECORDS)
@pytest.mark.parametrize("type", RECORDS)
def test_records_that_stream_keep_their_fields_in_order(worker, type, work):
    (body, model), fields = WORK_ON_RECORDS[work], int(type[-1])
    source = (
        f"typedef {type} T; kernel void k(global T *out, global const T *in) {{ int i = get_global_id(0); {body} }}"
    )
    records = np.random.default_rng(0).integers(0, 8, (1 << 20, fields)).astype(RECORDS[type])
    out = worker(source, np.zeros(records.size, records.dtype), records.ravel(), size=len(records))
    assert np.array_equal(out, model(records).ravel())
