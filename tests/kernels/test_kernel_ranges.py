"""Ids and sizes: dimensions, offsets, odd and non-uniform groups, and ranges beyond 32 bits."""

import math

import numpy as np
import pytest
from harness import Guarded, Local
from numpy.testing import assert_array_equal

LINEAR = """
size_t along(int d) { return get_global_id(d) - get_global_offset(d); }
size_t linear(void) { return (along(2) * get_global_size(1) + along(1)) * get_global_size(0) + along(0); }
"""
QUERIES = ["global_id", "local_id", "group_id", "global_size", "local_size", "num_groups", "global_offset"]
RANGES = [
    ((1,), (1,), None),
    ((74,), (37,), (5,)),
    ((3, 34), (1, 17), None),
    ((40, 6), (8, 3), (3, 1 << 33)),
    ((10, 6, 4), (5, 3, 2), (1, 2, 3)),
    ((2, 2, 66), (2, 1, 33), None),
    ((64,), (32,), ((1 << 31) - 7,)),
    ((64,), (32,), ((1 << 32) - 7,)),
]
NON_UNIFORM = [
    ((100,), (64,), None),
    ((5,), (64,), (9,)),
    ((21, 10), (8, 4), None),
    ((33, 5, 3), (32, 2, 2), (1, 0, 7)),
]


def padded(sizes, filler):
    return np.array([*(sizes or ()), filler, filler, filler, filler][:4])


def check_queries(run, size, local, offset, options, barrier):
    stores = "".join(f"*out++ = get_{query}(d);" for query in QUERIES)
    source = f"""kernel void k(global long *out) {{
        out += linear() * 29;
        {"barrier(CLK_LOCAL_MEM_FENCE);" * barrier}
        for (uint d = 0; d < 4; d++) {{ {stores} }}
        *out = get_work_dim();
    }}"""
    out = Guarded(np.zeros((math.prod(size), 29), np.int64))
    out = run(LINEAR + source, out, size=size, local=local, offset=offset, options=options)
    assert_array_equal(out[:, 28], len(size))
    size, local, offset = padded(size, 1), padded(local, 1), padded(offset, 0)
    ids = np.indices(size[::-1]).reshape(4, -1)[::-1].T
    own_size = np.minimum(local, size - ids // local * local)
    expected = np.broadcast_arrays(ids + offset, ids % local, ids // local, size, own_size, -(-size // local), offset)
    assert_array_equal(out[:, :28], np.stack(expected, axis=2).reshape(-1, 28))


@pytest.mark.parametrize("barrier", [False, True])
@pytest.mark.parametrize(("size", "local", "offset"), RANGES, ids=str)
def test_every_query(run_each, size, local, offset, barrier):
    check_queries(run_each, size, local, offset, "", barrier)


@pytest.mark.cpu_only
@pytest.mark.parametrize("barrier", [False, True])
@pytest.mark.parametrize(("size", "local", "offset"), NON_UNIFORM, ids=str)
def test_every_query_in_non_uniform_groups(run_each, size, local, offset, barrier):
    check_queries(run_each, size, local, offset, "-cl-std=CL3.0", barrier)


@pytest.mark.parametrize("size", [(1,), (4099,), (1, 257), (67, 31), (3, 5, 71), (130, 9, 2)], ids=str)
def test_each_item_runs_once_when_the_driver_picks_the_groups(run_each, size):
    source = "kernel void k(global int *out) { out[linear()] += linear() + 1; }"
    out = run_each(LINEAR + source, Guarded(np.zeros(math.prod(size), np.int32)), size=size, offset=size)
    assert_array_equal(out, np.arange(out.size) + 1)


def test_the_groups_that_the_driver_picks_are_uniform(run_each):
    source = """kernel void k(global int2 *out) {
        out[get_global_id(0)] = (int2)(get_local_size(0), get_group_id(0) * get_local_size(0) + get_local_id(0));
    }"""
    sizes, ids = run_each(source, np.zeros((3 * 7 * 997, 2), np.int32)).T
    assert len(ids) % sizes[0] == 0
    assert_array_equal(sizes, sizes[0])
    assert_array_equal(ids, np.arange(len(ids)))


@pytest.mark.cpu_only
def test_a_barrier_in_a_smaller_last_group(run_each):
    source = """kernel void k(global int *out, local int *slot) {
        slot[get_local_id(0)] = get_global_id(0);
        barrier(CLK_LOCAL_MEM_FENCE);
        out[get_global_id(0)] = slot[get_local_size(0) - 1 - get_local_id(0)];
    }"""
    out = run_each(source, Guarded(np.zeros(75, np.int32)), Local(256), local=64, options="-cl-std=CL2.0")
    assert_array_equal(out, np.r_[63:-1:-1, 74:63:-1])


@pytest.mark.parametrize(("name", "dtype"), [("int", np.int32), ("uint", np.uint32)])
@pytest.mark.parametrize("boundary", [1 << 31, 1 << 32])
def test_a_narrowed_id_wraps(run_each, name, dtype, boundary):
    source = f"""kernel void k(global long *out) {{
        {name} narrow = get_global_id(0);
        out[get_global_id(0) - get_global_offset(0)] = narrow;
    }}"""
    for offset in (0, boundary - 21):
        out = run_each(source, np.zeros(64, np.int64), offset=offset)
        assert_array_equal(out, (np.arange(64) + offset).astype(dtype))


@pytest.mark.long
@pytest.mark.parametrize("local", [None, 256])
def test_more_than_2_to_the_32_items(run, local):
    source = """kernel void k(global ulong *out) {
        size_t i = get_global_id(0);
        if ((i & 0x3fffffff) == 5) out[i >> 30] = i;
    }"""
    out = run(source, np.zeros(5, np.uint64), size=(1 << 32) + 256, local=local)
    assert_array_equal(out, (np.arange(5) << 30) + 5)
