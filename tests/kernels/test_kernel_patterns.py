"""The patterns that hot variants treat specially, at sizes that make them do so, and with what should stop them."""

import numpy as np
import pytest
from harness import Guarded, Local
from numpy import int32 as i32
from numpy.testing import assert_array_equal

TYPES = {"uchar": np.uint8, "short": np.int16, "int": i32, "long": np.int64}


def numbers(shape, dtype=i32):
    return np.random.default_rng(0).integers(0, 100, shape, dtype)


@pytest.mark.parametrize("name", TYPES)
@pytest.mark.parametrize(("size", "local"), [((64, 48), (16, 16)), ((67, 45), None)], ids=str)
def test_a_transposition(run_each, name, size, local):
    source = f"""kernel void k(global {name} *turned, global {name} *sum, global const {name} *in, int w, int h) {{
        int x = get_global_id(0), y = get_global_id(1);
        turned[x * h + y] = in[y * w + x];
        sum[y * w + x] = in[x * h + y] + in[y * w + x];
    }}"""
    values = numbers(size[::-1], TYPES[name])
    turned, total = np.zeros(size, values.dtype), np.zeros_like(values)
    run_each(source, Guarded(turned), Guarded(total), Guarded(values), *i32(size), size=size, local=local)
    assert_array_equal(turned, values.T)
    assert_array_equal(total, values.reshape(size).T + values)


@pytest.mark.parametrize("same", [False, True], ids=["apart", "overlapping"])
@pytest.mark.parametrize("name", ["uchar", "int"])
def test_neighbouring_fields_are_read_and_written_in_order(run_each, name, same):
    source = f"""kernel void k(global {name} *a, global {name} *b) {{
        int i = 5 * get_global_id(0);
        a[i] = b[i + 1];
        a[i + 1] = b[i] + 1;
        a[i + 2] = b[i + 1] + b[i + 2];
        a[i + 1] = b[i + 3];
        a[i + 3] = a[i + 4];
    }}"""
    a = numbers((99, 5), TYPES[name])
    b = a if same else a[::-1].copy()
    x = a.T.copy()
    y = x if same else b.T
    x[0] = y[1]
    x[1] = y[0] + 1
    x[2] = y[1] + y[2]
    x[1], x[3] = y[3], x[4]
    assert_array_equal(run_each(source, Guarded(a), Guarded(b)), x.T)


@pytest.mark.parametrize("same", [False, True], ids=["apart", "overlapping"])
@pytest.mark.parametrize("length", [3, 45])
def test_each_item_walks_along_its_row(run_each, length, same):
    source = """kernel void k(global int *out, global const int *in, int n) {
        int row = get_global_id(0) * n;
        for (int j = 1; j < n; j++) out[row + j] = in[row + j] + in[row + j - 1];
    }"""
    rows = numbers((70, length))
    values = rows if same else rows.copy()
    expected = rows.cumsum(1) if same else rows + np.pad(rows[:, :-1], [(0, 0), (1, 0)])
    assert_array_equal(run_each(source, Guarded(rows), Guarded(values), i32(length)), expected)


@pytest.mark.parametrize(("name", "start"), [("int", -100), ("uint", 7), ("long", -3)])
@pytest.mark.parametrize("width", [64, 75])
def test_a_row_and_a_column_from_one_id(run_each, name, start, width):
    source = f"""kernel void k(global int4 *out, {name} start, {name} width) {{
        {name} flat = get_global_id(0) + start;
        out[get_global_id(0)] = (int4)(flat / width, flat % width, flat >> 6, flat & -128);
    }}"""
    dtype, flat = {"uint": np.uint32, **TYPES}[name], np.arange(1000) + start
    out = run_each(source, np.zeros((1000, 4), i32), dtype(start), dtype(width))
    assert_array_equal(out.T, [np.trunc(flat / width), np.fmod(flat, width), flat >> 6, flat & -128])


@pytest.mark.parametrize("local", [None, (8, 4)], ids=str)
def test_a_stencil_with_clamped_wrapped_and_skipped_edges(run_each, local):
    source = """kernel void k(global int *out, global const uchar *in, int w, int h) {
        int x = get_global_id(0), y = get_global_id(1);
        if (x >= w || y >= h) return;
        int sum = in[max(y - 2, 0) * w + min(x + 3, w - 1)] + 2 * in[(y + 1) % h * w + (x + w - 1) % w];
        if (x != 77 && y > 0) sum += 4 * in[(y - 1) * w + x];
        out[y * w + x] = sum;
    }"""
    pixels, (y, x) = numbers((37, 203), np.uint8), np.indices((37, 203))
    wide = pixels.astype(i32)
    expected = wide[np.maximum(y - 2, 0), np.minimum(x + 3, 202)] + 2 * np.roll(wide, (-1, 1), (0, 1))
    expected += 4 * wide[y - 1, x] * ((x != 77) & (y > 0))
    out = run_each(source, Guarded(wide * 0), Guarded(pixels), i32(203), i32(37), size=(208, 40), local=local)
    assert_array_equal(out, expected)


@pytest.mark.parametrize("name", TYPES)
def test_a_sorting_network(run_each, name):
    source = f"""kernel void k(global {name} *data, local {name} *key) {{
        uint id = get_local_id(0);
        key[id] = data[get_global_id(0)];
        for (uint run = 2; run <= get_local_size(0); run *= 2)
            for (uint gap = run / 2; gap; gap /= 2) {{
                barrier(CLK_LOCAL_MEM_FENCE);
                {name} a = key[id], b = key[id ^ gap];
                barrier(CLK_LOCAL_MEM_FENCE);
                if ((a > b) == (!(id & run) == !(id & gap))) key[id] = b;
            }}
        data[get_global_id(0)] = key[id];
    }}"""
    keys = numbers((3, 128), TYPES[name])
    assert_array_equal(run_each(source, keys.copy(), Local(128 * keys.itemsize), size=384, local=128), np.sort(keys))


@pytest.mark.parametrize("shift", [0, 3])
def test_an_output_larger_than_the_cache(run_each, shift):
    source = """kernel void k(global int *out, int shift, int n) {
        int i = get_global_id(0);
        if (i < n) out[i + shift] = 3 * i;
    }"""
    n = 3_200_005
    out = run_each(source, Guarded(np.full(n + shift, -1, i32)), i32(shift), i32(n), size=n + 251, local=256)
    assert_array_equal(out, np.r_[[-1] * shift, 3 * np.arange(n)])


@pytest.mark.parametrize("shift", [0, 1])
def test_a_transposed_output_larger_than_the_cache(run_each, shift):
    source = """kernel void k(global int *out, int shift) {
        int x = get_global_id(0), y = get_global_id(1);
        out[x * 1792 + y + shift] = 2000 * y + x;
    }"""
    out = run_each(source, np.full(1792 * 1792 + 1, -1, i32), i32(shift), size=(1792, 1792), local=(16, 16))
    assert_array_equal(np.roll(out, -shift), np.append(np.add.outer(np.arange(1792), 2000 * np.arange(1792)), -1))
