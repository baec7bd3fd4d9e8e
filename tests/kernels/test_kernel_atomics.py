"""Atomics from many lanes and groups: final values, and the values that they return."""

import numpy as np
import pytest
from harness import Guarded
from numpy import int32 as i32
from numpy.testing import assert_array_equal

COUNT = 1500
UPDATES = {
    "add": np.add,
    "sub": np.subtract,
    "min": np.minimum,
    "max": np.maximum,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
}


@pytest.mark.parametrize(("name", "dtype"), [("int", i32), ("uint", np.uint32)])
def test_updates_of_uniform_and_varying_addresses(run_each, name, dtype):
    updates = "".join(
        f"atomic_{update}(out + {row * 8}, x); atomic_{update}(out + {row * 8 + 1}, 3);"
        f"atomic_{update}(out + {row * 8 + 2} + i % 6, x);"
        for row, update in enumerate(UPDATES)
    )
    source = f"""kernel void k(global {name} *out, global const {name} *in) {{
        int i = get_global_id(0);
        {name} x = in[i];
        if (x % 4) {{ {updates} }}
    }}"""
    values = np.random.default_rng(0).integers(0, 1 << 32, COUNT).astype(dtype) & ~dtype(0x100) | dtype(0x200)
    active = np.flatnonzero(values % 4)
    expected = np.full((len(UPDATES), 8), 0x3355, dtype)
    out = run_each(source, expected.copy(), values, size=COUNT, local=75)
    for row, update in zip(expected, UPDATES.values(), strict=True):
        for places, operands in [(active * 0, values[active]), (active * 0 + 1, 3), (2 + active % 6, values[active])]:
            update.at(row, places, operands)
    assert_array_equal(out, expected)


@pytest.mark.parametrize("claim", ["atomic_inc(used)", "atomic_add(used, length)", "-atomic_sub(used, length)"])
def test_claimed_ranges_do_not_overlap(run_each, claim):
    source = f"""kernel void k(global int *starts, global const int *lengths, global int *used) {{
        int i = get_global_id(0), length = lengths[i];
        if (length) starts[i] = {claim};
    }}"""
    lengths = np.random.default_rng(0).integers(0, 2 if "inc" in claim else 5, COUNT, i32)
    used = np.zeros(1, i32)
    starts = run_each(source, np.zeros(COUNT, i32), lengths, used)[lengths > 0]
    ends = np.sort(starts + lengths[lengths > 0])
    assert_array_equal(np.sort(starts), np.r_[0, ends[:-1]])
    assert abs(used[0]) == ends[-1] == lengths.sum()


def test_exchanges_pass_every_value_on(run_each):
    source = """kernel void k(global int *out, global int *slot) {
        out[get_global_id(0)] = atomic_xchg(slot, get_global_id(0) + 1);
    }"""
    slot = np.zeros(1, i32)
    assert_array_equal(np.sort(np.r_[run_each(source, np.zeros(COUNT, i32), slot), slot]), np.arange(COUNT + 1))


def test_a_histogram_in_local_memory_gives_each_item_a_rank(run_each):
    source = """kernel void k(global int *ranks, global const uchar *keys, global int *totals) {
        local int bins[5];
        int id = get_local_id(0), i = get_global_id(0);
        if (id < 5) bins[id] = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        ranks[i] = atomic_inc(bins + keys[i]);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id < 5) atomic_add(totals + id, bins[id]);
    }"""
    keys, totals = np.random.default_rng(0).integers(0, 5, COUNT, np.uint8), np.zeros(5, i32)
    ranks = run_each(source, np.zeros(COUNT, i32), Guarded(keys), totals, local=50)
    assert_array_equal(totals, np.bincount(keys))
    bins = np.arange(COUNT) // 50 * 5 + keys
    for each in np.unique(bins):
        assert sorted(ranks[bins == each]) == list(range(np.count_nonzero(bins == each)))


def test_a_float_sum_by_compare_and_exchange(run_each):
    source = """kernel void k(global float *sums) {
        volatile global uint *place = (global uint *)sums + get_global_id(0) % 3;
        uint seen = *place, old;
        do {
            old = seen;
            seen = atomic_cmpxchg(place, old, as_uint(as_float(old) + get_global_id(0)));
        } while (seen != old);
    }"""
    assert_array_equal(run_each(source, np.zeros(3, np.float32), size=COUNT), np.arange(COUNT).reshape(-1, 3).sum(0))


def test_the_last_group_to_finish_sees_all_results(run_each):
    source = """kernel void k(global int *total, volatile global int *parts, global uint *finished) {
        local int is_last;
        if (get_local_id(0) == 0) {
            parts[get_group_id(0)] = get_group_id(0);
            mem_fence(CLK_GLOBAL_MEM_FENCE);
            is_last = atomic_inc(finished) == get_num_groups(0) - 1;
        }
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        if (is_last)
            for (int i = get_local_id(0); i < get_num_groups(0); i += get_local_size(0)) atomic_add(total, parts[i]);
    }"""
    assert run_each(source, np.zeros(1, i32), np.zeros(75, i32), np.zeros(1, i32), size=COUNT, local=20)[0] == 75 * 37


def test_64_bit_atomics(run_each):
    source = """#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
    #pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
    kernel void k(global long *out) {
        long x = get_global_id(0) << 30;
        atom_add(out, x);
        atom_min(out + 1 + get_global_id(0) % 2, -x);
    }"""
    out = run_each(source, np.zeros(3, np.int64), size=COUNT)
    assert out.tolist() == [sum(range(COUNT)) << 30, 2 - COUNT << 30, 1 - COUNT << 30]


@pytest.mark.parametrize("is_read", [False, True])
def test_updates_that_nobody_reads_reach_a_large_table(run_each, is_read):
    source = """kernel void k(global int *sums, global uint *least, global int *seen, global const int *keys) {
        int i = get_global_id(0), key = keys[i];
        if (i & 1) atomic_add(sums + key, i); else atomic_sub(sums + key, 3);
        atomic_min(least + key, i);
        if (i == 0) {
            atomic_inc(sums + 9000);
            mem_fence(CLK_GLOBAL_MEM_FENCE);
            seen[9001] = seen[9000];
        }
    }"""
    ids, keys = np.arange(COUNT), np.random.default_rng(0).integers(0, 900, COUNT, i32) * 10
    sums, least, expected = np.zeros(9002, i32), np.full(9000, 999, np.uint32), np.full(9000, 999)
    seen = sums if is_read else np.zeros_like(sums)
    run_each(source, sums, Guarded(least), seen, keys, size=COUNT)
    np.minimum.at(expected, keys, ids)
    assert_array_equal(least, expected)
    assert_array_equal(sums[:9000], np.bincount(keys, np.where(ids & 1, ids, -3), 9000))
    assert (sums[9000], seen[9001]) == (1, is_read)


def test_a_lock_that_orders_memory_only_within_its_group(run_each):
    """Nothing here asks about the group, and yet its items must stay together."""
    source = """kernel void k(global int *winners, global atomic_flag *flags) {
        for (int at = 0, has_won = 0; !has_won && at < get_global_size(0); at++) {
            if (atomic_flag_test_and_set_explicit(flags + at, memory_order_relaxed, memory_scope_work_group)) continue;
            atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_acquire, memory_scope_work_group);
            if ((has_won = winners[at] < 0)) winners[at] = get_global_id(0);
            atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_release, memory_scope_work_group);
            atomic_flag_clear_explicit(flags + at, memory_order_relaxed, memory_scope_work_group);
        }
    }"""
    winners = run_each(source, np.full(1024, -1, i32), np.zeros(1024, i32), local=1024, options="-cl-std=CL3.0")
    assert_array_equal(np.sort(winners), np.arange(1024))


@pytest.mark.parametrize("space", ["global", "local"])
@pytest.mark.parametrize(("name", "dtype"), [("float", np.float32), ("double", np.float64), ("half", np.float16)])
def test_float_atomics(run_each, space, name, dtype):
    source = f"""kernel void k(global {name} *out, global {name} *tickets, global const {name} *in) {{
        local atomic_{name} own[8];
        int i = get_global_id(0);
        if (i < 8) atomic_store(own + i, 0);
        barrier(CLK_LOCAL_MEM_FENCE);
        {space} atomic_{name} *p = {"own" if space == "local" else f"(global atomic_{name} *)out"};
        if (i % 3) tickets[i] = atomic_fetch_add_explicit(p, 1, memory_order_relaxed, memory_scope_device);
        atomic_fetch_sub(p + 1, in[i]);
        atomic_fetch_min_explicit(p + 2, i == 5 ? NAN : in[i], memory_order_relaxed);
        atomic_fetch_max_explicit(p + 3, in[i], memory_order_relaxed);
        atomic_fetch_add_explicit(p + 4 + i % 4, in[i], memory_order_relaxed);
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        if (i < 8) out[i] = atomic_load(p + i);
    }}"""
    x, tickets = np.random.default_rng(0).integers(-9, 10, 100).astype(dtype), np.full(100, -1, dtype)
    out = run_each(source, np.zeros(8, dtype), tickets, x, size=100, local=100, options="-cl-std=CL3.0")
    assert out.tolist() == [66, -x.sum(), np.delete(x, 5).min(), x.max(), *x.reshape(-1, 4).sum(0)]
    assert sorted(tickets) == [-1] * 34 + list(range(66))


def test_float_additions_of_many_groups_are_each_rounded(run_each):
    """A sum of lanes would add up to more than half a step."""
    source = """kernel void k(global atomic_float *p) {
        atomic_fetch_add_explicit(p, 1, memory_order_relaxed);
        atomic_fetch_add_explicit(p + 1, 1, memory_order_relaxed);
    }"""
    assert run_each(source, np.float32([0, 2**25]), size=200_000, options="-cl-std=CL3.0").tolist() == [200_000, 2**25]


@pytest.mark.cpu_only  # as in its `fmin`, a GPU takes -0 for the smaller
@pytest.mark.parametrize("space", ["global", "local"])
def test_an_atomic_extreme_keeps_the_zero_that_is_there(run_each, space):
    source = f"""kernel void k(global float *out, global const float *zeros) {{
        local atomic_float own[6];
        {space} atomic_float *p = {"own" if space == "local" else "(global atomic_float *)out"};
        for (int i = 0; i < 6; i++) atomic_store(p + i, zeros[i % 2]);
        atomic_fetch_min(p, -0.f), atomic_fetch_max(p + 1, 0.f);
        atomic_fetch_min(p + 2, zeros[1]), atomic_fetch_max(p + 3, zeros[0]);
        atomic_fetch_min_explicit(p + 4, -0.f, memory_order_relaxed);
        atomic_fetch_max_explicit(p + 5, 0.f, memory_order_relaxed);
        for (int i = 0; i < 6; i++) out[i] = atomic_load(p + i);
    }}"""
    out = run_each(source, np.ones(6, np.float32), np.float32([0, -0.0]), size=1, options="-cl-std=CL3.0")
    assert np.signbit(out).tolist() == [False, True] * 3 and not out.any()


@pytest.mark.parametrize("operation", ["add", "sub"])
@pytest.mark.needs("subnormal floats")
def test_atomic_sums_keep_subnormal_floats(run_each, operation):
    source = f"""kernel void k(global atomic_float *sums, global const float *terms) {{
        int i = get_global_id(0) % 3;
        atomic_fetch_{operation}_explicit(sums + i, terms[i], memory_order_relaxed);
    }}"""
    terms = np.float32([2**-149, 2**-130, 2**-100])
    sums = run_each(source, np.zeros(3, np.float32), terms, size=300, options="-cl-std=CL3.0")
    assert sums.tolist() == (terms * (100 if operation == "add" else -100)).tolist()
