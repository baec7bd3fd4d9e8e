"""Which layout and tiles the compiler chooses for typical kernels."""

from math import prod

import pytest
from harness.targets import ARM64, AVX2, AVX512, CUDA

from cruller.targets.cpu.schedule.schedule import Step, read_schedule

pytestmark = pytest.mark.cpu_only
REGISTERS = {AVX2: 16, AVX512: 32, ARM64: 32}
WIDTHS = {AVX2: 8, AVX512: 16, ARM64: 4}
SQUARE = "--global-size 1024,1024 --argument n=1024"
SCALE = "kernel void k(global TYPE *out, global const TYPE *in) { out[get_global_id(0)] = 2 * in[get_global_id(0)]; }"
PRODUCT = """kernel void k(global float *c, global const float *a, global const float *b, int n) {
    int column = get_global_id(ACROSS), row = get_global_id(1 - ACROSS);
    float sum = 0;
    for (int k = 0; k < n; k++) sum += a[row * n + k] * b[k * n + column];
    c[row * n + column] = sum;
}"""
TRANSPOSITION = """kernel void k(global float *out, global const float *in, int n) {
    out[get_global_id(0) * n + get_global_id(1)] = in[get_global_id(1) * n + get_global_id(0)];
}"""
SEARCH = """kernel void k(global int *out, global const int *sorted, global const int *keys, int n) {
    int key = keys[get_global_id(0)], low = 0, high = n;
    while (low < high) {
        int middle = (low + high) / 2;
        if (sorted[middle] < key) low = middle + 1; else high = middle;
    }
    out[get_global_id(0)] = low;
}"""
ITERATION = """kernel void k(global TYPE *p, int n) {
    TYPE x = p[get_global_id(0)], y = x + 1, z = x + 2, w = x + 3;
    for (int i = 0; i < n; i++) { x = x * x + 1; y = y * y + 1; z = z * z + 1; w = w * w + 1; }
    p[get_global_id(0)] = x + y + z + w;
}"""


@pytest.fixture
def chosen(cruller):
    def call(source, target, options=""):
        return read_schedule(
            cruller(f"explain --list-schedules {options}", source, "--target", target)[0].split("\n")[0]
        )

    return call


@pytest.mark.parametrize("target", WIDTHS)
def test_the_general_variant_has_single_vectors_of_the_native_width(chosen, target):
    schedule = chosen(PRODUCT, target, "-DACROSS=0")
    assert (schedule.width, schedule.dimension, schedule.tiles) == (WIDTHS[target], 0, ((1, 1),))
    assert schedule.steps == {Step.UNPACK_SHORT_ROWS}


@pytest.mark.parametrize("target", WIDTHS)
@pytest.mark.parametrize("across", [0, 1])
def test_a_matrix_product_has_lanes_along_its_rows_and_sums_that_fit_the_registers(chosen, target, across):
    schedule = chosen(PRODUCT, target, f"{SQUARE} -DACROSS={across}")
    (tile,) = schedule.tiles
    assert (schedule.width, schedule.dimension, schedule.steps) == (WIDTHS[target], across, set(Step))
    assert tile.rows > 1 and 8 <= prod(tile) < REGISTERS[target]


@pytest.mark.parametrize("target", [AVX2, AVX512])
def test_a_transposition_has_enough_rows_to_store_whole_vectors(chosen, target):
    schedule = chosen(TRANSPOSITION, target, SQUARE)
    assert schedule.tiles[0].rows >= schedule.width == WIDTHS[target]


@pytest.mark.parametrize("target", [AVX2, AVX512])
def test_a_search_overlaps_the_gathers_of_a_few_vectors(chosen, target):
    schedule = chosen(SEARCH, target, "--global-size 1048576")
    assert schedule.width == WIDTHS[target] and 1 < schedule.tiles[0].columns <= 8


@pytest.mark.parametrize("target", [AVX2, AVX512])
def test_float16_arithmetic_keeps_its_own_vectors_and_float_gets_lanes(chosen, target):
    widths = [chosen(ITERATION, target, f"--global-size 65536 -DTYPE={type}").width for type in ("float16", "float")]
    assert widths == [1, WIDTHS[target]]


def test_short_rows_get_narrow_vectors(chosen):
    assert chosen(SCALE, AVX512, "--global-size 4 -DTYPE=float").width == 4


@pytest.mark.parametrize(
    ("items", "start"), [(1 << 24, "items=4 rows=1 layers=1 adjacent=1"), (1 << 12, "items=1 rows=1")]
)
def test_a_gpu_thread_takes_several_items_only_of_a_large_launch(cruller, items, start):
    listed = cruller(f"explain --list-schedules --global-size {items} -DTYPE=float", SCALE, "--target", CUDA)
    assert listed.output.startswith(start)


def test_exchanges_on_local_memory_run_one_item_at_a_time(chosen):
    source = """kernel void k(global int *p, local int *sums) {
        int old, x = p[get_global_id(0)];
        for (int i = 0; i < 200; i++) x = x * x + i;
        do old = sums[x & 63]; while (atomic_cmpxchg(sums + (x & 63), old, old + x) != old);
    }"""
    assert chosen(source, AVX512, "--global-size 4096 --local-size 256").tiles == (None,)
