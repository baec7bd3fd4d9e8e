"""Every schedule gives the same results. Without a GPU, its code at least verifies and assembles."""

import random

import numpy as np
import pytest
from harness.ptx import HOT, compile_for_gpu
from random_kernels import FEATURES, generate
from random_kernels.test_random_kernels import check

from cruller.opencl.abi import Variant

# Each has an argument `n`, the launch's width less a few, and adds to `out` what its items work out from `in`.
KERNELS = {
    "guarded loop": """if (X < n && Y < n) for (int j = 0; j < n; j++) out[AT] += in[Y * 64 + j] * in[j * 64 + X];""",
    "early returns": """if (X >= n) return;
        if (Y >= n) return;
        uint sum = 0;
        for (int j = 0; j < n; j++) { sum += in[j + X]; if (in[j] % 61 == 0) break; }
        out[AT] += sum;""",
    "own loops": """uint x = in[AT];
        for (int turn = 0; turn < n; turn++) { while (x % 8) x += x >> 7 | 1; if (x % 3) continue; x ^= in[turn]; }
        out[AT] += x;""",
    "private array": """uint own[9];
        for (int j = 0; j < 9; j++) own[j] = in[j + X] + Y;
        own[in[AT] % 9] += own[in[Y] % 9];
        switch (in[AT] % 4) { case 0: own[1]++; case 1: own[2] += 5; break; case 2: return; }
        out[AT] += own[1] * own[2] + own[in[X] % 9];""",
    "counts": """atomic_inc(out); atomic_add(out + 1 + X % 4, in[AT]); atomic_add(out + 9, n);""",
    "tiles": """local uint tile[16][16];
        int x = get_local_id(0), y = get_local_id(1);
        uint sum = get_group_id(1) + get_local_size(0);
        for (int turn = 0; turn < n / 8; turn++) {
            tile[y][x] = in[AT + turn];
            barrier(CLK_LOCAL_MEM_FENCE);
            if (x < 13) for (int j = 0; j < n / 4; j++) sum += tile[y][j] * tile[j][x];
            barrier(CLK_LOCAL_MEM_FENCE);
        }
        out[AT] += sum;""",
    "tree": """local uint parts[256];
        int own = get_local_id(1) * 16 + get_local_id(0);
        parts[own] = in[AT];
        for (int step = n / 59 * 128; step; step /= 2) {
            barrier(CLK_LOCAL_MEM_FENCE);
            if (own < step) parts[own] += parts[own + step];
        }
        if (!own) out[AT] += parts[0];""",
}
HEAD = """#define X ((int)get_global_id(0))
#define Y ((int)get_global_id(1))
#define AT (((int)get_global_id(2) * 64 + Y) * 64 + X)
kernel void k(global uint *out, global const uint *in, int n)"""
SIZE, LOCAL = (64, 64, 4), (16, 16, 1)
SCHEDULES = ["items=2", "items=4 adjacent=1", "rows=8", "items=2 rows=4 adjacent=1 unroll=0", "items=2 rows=2 layers=2"]


@pytest.mark.parametrize("name", KERNELS)
def test_each_schedule_is_followed_and_assembles(name):
    for schedule, step in (("items=4 adjacent=1", [4, 1, 1]), ("items=2 rows=4", [2, 4, 1])):
        variant = Variant(HOT, 0, 0, LOCAL, SIZE)
        (code,) = compile_for_gpu(f"{HEAD} {{ {KERNELS[name]} }}", variant, schedule=schedule)
        assert code.info.step[:] == step


@pytest.mark.usefixtures("gpu")
@pytest.mark.parametrize("name", KERNELS)
@pytest.mark.parametrize("n", [59, 64])
def test_each_schedule_gives_the_same_results(workers, name, n):
    source, data = f"{HEAD} {{ {KERNELS[name]} }}", np.random.default_rng(0).integers(0, 1 << 32, 20000, np.uint32)

    def run(worker, **settings):
        return worker(source, data[:16384].copy(), data, np.int32(n), size=SIZE, local=LOCAL, settings=settings)

    expected = run(workers["general"])
    for schedule in [*SCHEDULES, "rows=2 block=16x8", "block=1024x1 resident=1"]:
        assert np.array_equal(run(workers["hot"], CRULLER_SCHEDULE=schedule), expected), schedule


def random_schedule(seed):
    source = random.Random(seed)
    items, rows, layers = (source.choice([1, 2, 2, 4]) for _ in range(3))
    return f"items={items} rows={rows} layers={layers} adjacent={source.randrange(2) * (items > 1)}"


@pytest.mark.usefixtures("gpu")
@pytest.mark.parametrize("seed", range(500, 700))
def test_a_random_kernel_with_several_items_a_thread(seed, workers):
    case = generate(seed, FEATURES - {"sub_groups", "collectives"}, sub_group_size=32).case()
    check(case, workers, [f"hot {random_schedule(seed)}"])
