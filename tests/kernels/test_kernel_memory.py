"""Indices that look contiguous and are not, buffers beside guard pages, and buffers that overlap."""

import numpy as np
import pytest
from harness import Guarded, Window
from numpy import int32 as i32
from numpy.testing import assert_array_equal

TYPES = {"uchar": np.uint8, "short": np.int16, "int": i32, "double": np.float64}
N = 301
# An expression of `int i` and `int n`, and the same in NumPy.
INDICES = {
    "n - 1 - i": lambda i: N - 1 - i,
    "3 * i": lambda i: 3 * i,
    "i / 2": lambda i: i // 2,
    "i ^ 5": lambda i: i ^ 5,
    "2 * i - (i & 3)": lambda i: 2 * i - (i & 3),
    "(i + n) / 4 * 2": lambda i: (i + N) // 4 * 2,
    "i | 1": lambda i: i | 1,
    "(i + 7) % n": lambda i: (i + 7) % N,
    "(i + 3) & 63": lambda i: (i + 3) & 63,
    "clamp(i - 5, 0, n - 20)": lambda i: np.clip(i - 5, 0, N - 20),
    "abs(i - 21)": lambda i: abs(i - 21),
    "(uchar)(i + 250)": lambda i: (i + 250) % 256,
    "(char)(i + 3) + 128": lambda i: (i + 131) % 256,
    "(ushort)(i + 65530)": lambda i: (i + 65530) % 65536,
    "(uint)i - 9 + (long)(i < 9 ? 20 - 0x100000000 : 0)": lambda i: i - 9 + 20 * (i < 9),
    "(long)(int)(i + 0x7ffffff9u) + (i < 7 ? -0x7ffffff9L : 0x80000009L)": lambda i: i + 2 * (i >= 7),
    "i / 10 * 16 + i % 10": lambda i: i // 10 * 16 + i % 10,
    "(i << 24 >> 24) + 128": lambda i: (i + 128) % 256,
    "i * (n - 300)": lambda i: i,
    "i * (n - 301)": lambda i: i * 0,
}


@pytest.mark.parametrize("index", INDICES)
def test_a_load_by_index(run_each, index):
    source = f"""kernel void k(global int *out, global const int *in, int n) {{
        int i = get_global_id(0);
        if (i < n) out[i] = in[{index}];
    }}"""
    places = INDICES[index](np.arange(N))
    values = np.arange(places.max() + 1, dtype=i32) * 7
    out = run_each(source, Guarded(np.zeros(N, i32)), Guarded(values), i32(N), size=320, local=64)
    assert_array_equal(out, values[places])


@pytest.mark.parametrize("edge", ["start", "end"])
@pytest.mark.parametrize("name", TYPES)
def test_a_guarded_copy_of_8_elements_by_a_group_of_128(run_each, name, edge):
    source = f"""kernel void k(global {name} *out, global const {name} *in, int first) {{
        int i = get_local_id(0) - first;
        if (i >= 0 && i < 8) out[i] = in[i];
    }}"""
    values = np.arange(1, 9).astype(TYPES[name])
    for first in (0, 13):
        out = run_each(source, Guarded(values * 0, edge), Guarded(values, edge), i32(first), size=128, local=128)
        assert_array_equal(out, values)


@pytest.mark.parametrize("edge", ["start", "end"])
@pytest.mark.parametrize("stride", [2, 3, 4, 7])
def test_strided_accesses_touch_no_gap(run_each, stride, edge):
    source = f"""kernel void k(global int *out, global const int *in) {{
        size_t i = get_global_id(0);
        out[{stride} * i] = in[{stride} * i];
    }}"""
    values = np.arange(63 * stride + 1, dtype=i32)
    out = run_each(source, Guarded(np.full_like(values, -1), edge), Guarded(values, edge), size=64)
    assert_array_equal(out, np.where(values % stride, -1, values))


def test_a_masked_store_does_not_write_back_what_another_group_owns(run_each):
    source = """kernel void k(global volatile uchar *out) {
        int id = get_local_id(0);
        for (int round = 0; round < 5001; round++)
            if (id % 4 == get_group_id(0)) out[id]++;
    }"""
    assert_array_equal(run_each(source, np.zeros(64, np.uint8), size=256, local=64), 5001 % 256)


def test_a_null_pointer_behind_a_condition(run_each):
    source = """kernel void k(global int *out, global int *missing, int n) {
        int i = get_global_id(0), sum = missing ? missing[i] : 1;
        for (int j = 0; j < n; j++) sum += missing[0] + missing[i];
        if (out[i]) missing[3] = sum += missing[2];
        out[i] = sum;
    }"""
    assert_array_equal(run_each(source, np.zeros(50, i32), None, i32(0)), 1)


def test_one_item_stores_to_a_uniform_address(run_each):
    source = "kernel void k(global int *out, global const int *in) { int i = get_global_id(0); if (in[i]) *out = i; }"
    for chosen in (0, 17, 31, 49):
        assert run_each(source, np.full(1, -1, i32), (np.arange(50) == chosen).astype(i32), size=50)[0] == chosen


def test_a_pointer_chosen_by_each_item(run_each):
    source = """kernel void k(global int *a, global int *b) {
        int i = get_global_id(0);
        global int *from = i % 3 ? a : b, *to = i % 3 ? b : a;
        to[i] = from[i] + 1;
    }"""
    a, b, thirds = np.full(70, 10, i32), np.full(70, 20, i32), np.arange(70) % 3 == 0
    run_each(source, a, b)
    assert_array_equal([a, b], [np.where(thirds, 21, 10), np.where(thirds, 20, 11)])


ACCUMULATE = """kernel void k(global int *sum, global const int *term, int shift, int n) {
    int i = get_global_id(0);
    for (int j = 0; j < n; j++) sum[i + shift] += term[i];
}"""


def test_one_buffer_passed_twice_after_two_apart(run_each):
    assert_array_equal(run_each(ACCUMULATE, np.ones(256, i32), np.ones(256, i32), i32(0), i32(5)), 6)
    both = np.ones(256, i32)
    assert_array_equal(run_each(ACCUMULATE, both, both, i32(0), i32(5)), 32)


@pytest.mark.cpu_only  # the specification leaves writes to overlapping sub-buffers undefined
def test_a_sub_buffer_that_overlaps_its_parent(run_each):
    both = np.ones(512, i32)
    run_each(ACCUMULATE, both, Window(both, 1024), i32(256), i32(5), size=256)
    assert_array_equal(both, np.repeat([1, 32], 256))


def test_one_buffer_under_two_types(run_each):
    source = """kernel void k(global uint *words, global float *floats, global uchar *bytes) {
        int i = get_global_id(0);
        words[i] = 0;
        floats[i] = 1.0f;
        bytes[4 * i] = i;
        words[i] += 256;
    }"""
    words = np.ones(99, np.uint32)
    assert_array_equal(run_each(source, words, words, words), 0x3F800100 + np.arange(99))


def test_an_accumulator_in_memory_that_a_loop_also_reads_by_index(run_each):
    source = """kernel void k(global int *rows, int n) {
        global int *row = rows + get_global_id(0) * n;
        for (int j = 0; j < n; j++) row[2] += row[j];
    }"""
    assert_array_equal(run_each(source, np.ones((40, 5), i32), i32(5)), np.tile([1, 1, 8, 1, 1], (40, 1)))


def test_a_loop_of_no_turns_leaves_its_accumulator_alone(run_each):
    source = """kernel void k(global int *sum, global const int *turns) {
        int i = get_global_id(0);
        for (int j = 0; j < turns[i]; j++) sum[i] += j;
    }"""
    turns = np.r_[np.full(5, 4), np.zeros(59)].astype(i32)
    assert_array_equal(run_each(source, Guarded(np.ones(5, i32)), turns, size=64), 7)


@pytest.mark.parametrize("name", ["float4", "float16", "long2", "Pair"])
def test_host_memory_aligned_to_four_bytes_only(run_each, name):
    source = f"""typedef struct {{ float4 first, second; }} Pair;
    kernel void k(global {name} *out, global const {name} *in) {{
        out[get_global_id(0)] = in[get_global_id(0)];
    }}"""
    values = np.arange(16 * 32 + 1, dtype=np.float32)  # it ends at a page, so it starts 4 bytes before a boundary
    count = 16 * 32 // {"float16": 16, "Pair": 8}.get(name, 4)
    out = run_each(source, Guarded(np.zeros_like(values)), Guarded(values), size=count)
    assert_array_equal(out, np.r_[values[:-1], 0])


def test_constant_tables(run_each):
    source = """constant short squares[] = {0, 1, 4, 9, 16};
    constant char *constant words[] = {"zero", "one", "three"};
    kernel void k(global int *out, constant int *weights) {
        int i = get_global_id(0);
        out[i] = squares[i % 5] * weights[i % 7] + words[i % 3][i % 4];
    }"""
    out = run_each(source, np.zeros(90, i32), np.arange(7, dtype=i32) * 1000)
    letters = [b"zero", b"one\0", b"three"]
    assert out.tolist() == [(i % 5) ** 2 * (i % 7) * 1000 + letters[i % 3][i % 4] for i in range(90)]


@pytest.mark.cpu_only
@pytest.mark.parametrize(("name", "wide"), [("uchar", "int"), ("short", "int"), ("int", "long")])
def test_a_narrowed_value_that_one_lane_stores_keeps_its_size(workers, name, wide):
    source = f"""kernel void k(global {name} *out, global const {wide} *in) {{
        out[4 * get_global_id(0)] = in[8 * get_global_id(0)];
    }}"""
    out = workers["hot4"](
        source, np.zeros(256, TYPES[name]), np.full(512, -1, {"int": i32, "long": int}[wide]), size=64
    )
    assert_array_equal(out, np.tile([-1, 0, 0, 0], 64).astype(out.dtype))


@pytest.mark.cpu_only
@pytest.mark.parametrize("use", ["", "if (is_given) out[i] = value;", "if (!is_given) return; out[i] = 2 * value;"])
def test_a_read_through_a_null_pointer_that_nothing_uses(run_each, use):
    source = f"""kernel void k(global int *out, global int *optional, int is_given) {{
        int i = get_global_id(0);
        out[i] = 7;
        int value = optional[i];
        {use}
    }}"""
    assert_array_equal(run_each(source, np.zeros(40, i32), None, i32(0)), np.full(40, 7))
