"""Barriers in every kind of control flow, and the values that live across them."""

import numpy as np
import pytest
from harness import Guarded, Local
from numpy import int32 as i32
from numpy.testing import assert_array_equal

PREFIX = """
#define SYNC barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define IDS int id = get_local_id(0), size = get_local_size(0), gid = get_global_id(0)
"""
SIZES = [1, 3, 16, 37, 128]


@pytest.mark.parametrize("size", SIZES)
def test_a_load_is_not_redone_after_a_barrier(run_each, size):
    source = """kernel void k(global int *out, local int *slot) {
        IDS;
        slot[id] = id;
        SYNC;
        int next = slot[(id + 1) % size];
        SYNC;
        slot[id] = -1;
        SYNC;
        out[gid] = next;
    }"""
    out = run_each(PREFIX + source, np.zeros(2 * size, i32), Local(4 * size), local=size)
    assert_array_equal(out, (np.arange(2 * size) + 1) % size)


@pytest.mark.parametrize(("first", "second"), [(0b0101, 0b110), (0, 0b111), (0b1111, 0)])
def test_barriers_under_separate_conditions_in_nested_loops(run_each, first, second):
    source = """kernel void k(global int4 *out, int first, int second, int rows, int columns) {
        int gid = get_global_id(0);
        for (int i = 0; i < rows; i++) {
            for (int j = 0; j < columns; j++) {
                out[gid].x++;
                if (first >> i & 1) SYNC;
                out[gid].y++;
                if (second >> j & 1) SYNC;
                out[gid].z++;
            }
            out[gid].w++;
        }
    }"""
    out = run_each(PREFIX + source, np.zeros((42, 4), i32), *i32([first, second, 4, 3]), local=21)
    assert_array_equal(out, np.tile([12, 12, 12, 4], (42, 1)))


def test_a_value_from_the_id_in_a_branch_and_again_after_a_barrier(run_each):
    source = """kernel void k(global int *out, int n) {
        local int slot[64];
        if (get_local_id(0) < n) slot[get_local_id(0) * 3 + 1] = get_local_id(0) * 3 + 1;
        SYNC;
        out[get_global_id(0)] = (get_local_id(0) * 3 + 1) * 100 + slot[4];
    }"""
    out = run_each(PREFIX + source, np.zeros(80, i32), i32(5), local=40)
    assert_array_equal(out, (np.arange(80) % 40 * 3 + 1) * 100 + 4)


def test_restrict_does_not_remove_a_store_before_a_barrier(run_each):
    source = """kernel void k(global int *restrict out, global int *restrict shared) {
        IDS;
        shared[id] = id + 1;
        SYNC;
        out[id] = shared[size - 1 - id];
        SYNC;
        shared[id] = 0;
    }"""
    shared = np.full(40, -1, i32)
    assert_array_equal(run_each(PREFIX + source, np.zeros(40, i32), shared, local=40), np.arange(40, 0, -1))
    assert not shared.any()


def test_uniform_values_that_swap_in_a_loop_with_a_barrier(run_each):
    source = """kernel void k(global int *out, int a, int b, int n) {
        int sum = 0;
        for (int i = 0; i < n; i++) {
            sum += a * (int)get_global_id(0);
            int old = a;
            a = b;
            b += old;
            SYNC;
            sum += old;
        }
        out[get_global_id(0)] = sum;
    }"""
    out = run_each(PREFIX + source, np.zeros(70, i32), *i32([1, 1, 6]), local=35)
    assert_array_equal(out, (1 + 1 + 2 + 3 + 5 + 8) * (np.arange(70) + 1))


def test_a_uniform_load_keeps_the_value_it_had(run_each):
    source = """kernel void k(global int *out) {
        IDS;
        local int turn;
        int seen = 0;
        for (int i = 0; i < 5; i++) {
            if (id == size - 1 - i) turn = id;
            SYNC;
            int mine = turn;
            SYNC;
            if (id == 0) turn = -1;
            SYNC;
            seen = seen * 20 + mine;
        }
        out[gid] = seen;
    }"""
    assert_array_equal(run_each(PREFIX + source, np.zeros(38, i32), local=19), np.polyval([18, 17, 16, 15, 14], 20))


def test_groups_that_take_different_barriers_and_exits(run_each):
    source = """int from(local int *slot, int value, int other) {
        slot[get_local_id(0)] = value;
        SYNC;
        int result = slot[other];
        SYNC;
        return result;
    }
    kernel void k(global int *out, local int *slot) {
        IDS;
        int value = id;
        switch (get_group_id(0)) {
        case 0: return;
        case 1: value = from(slot, value * 2, size - 1 - id);
        case 2: value = from(slot, value + 1, (id + 1) % size); break;
        case 3: out[gid] = from(slot, gid, 0); return;
        }
        out[gid] = value;
    }"""
    ids = np.arange(23)
    expected = [np.full(23, -1), np.roll(ids[::-1] * 2 + 1, -1), np.roll(ids + 1, -1), np.full(23, 69), ids]
    assert_array_equal(run_each(PREFIX + source, np.full(115, -1, i32), Local(92), local=23), np.ravel(expected))


def test_a_loop_that_runs_until_the_group_agrees(run_each):
    source = """kernel void k(global int *out, global const int *in) {
        IDS;
        local int changed;
        int value = in[gid], rounds = 0;
        for (;;) {
            if (id == 0) changed = 0;
            SYNC;
            if (value > 0) { value >>= 1; atomic_or(&changed, 1); }
            SYNC;
            if (!changed) break;
            SYNC;
            rounds++;
        }
        out[gid] = rounds;
    }"""
    values = np.random.default_rng(0).integers(0, [[1], [9], [900], [1 << 30]], (4, 29), i32)
    out = run_each(PREFIX + source, np.zeros(116, i32), values, local=29)
    assert_array_equal(out, np.repeat([int(row.max()).bit_length() for row in values], 29))


@pytest.mark.parametrize("skip", [0, 1])
def test_a_jump_into_a_loop_with_barriers(run_each, skip):
    source = """kernel void k(global int *out, local int *slot, int skip) {
        IDS;
        int value = id, i = 0;
        slot[id] = 100 + id;
        if (skip) goto read;
        for (; i < 3; i++) {
            slot[id] = value;
        read:
            SYNC;
            value = slot[(id + 1) % size];
            SYNC;
        }
        out[gid] = value;
    }"""
    out = run_each(PREFIX + source, np.zeros(20, i32), Local(80), i32(skip), local=20)
    assert_array_equal(out, (np.arange(20) + 3) % 20 + 100 * skip)


def test_items_that_return_after_the_last_barrier(run_each):
    source = """kernel void k(global int *out, int n) {
        IDS;
        local int slot[32];
        slot[id] = gid;
        SYNC;
        if (gid >= n) return;
        out[gid] = slot[31 - id];
    }"""
    out = run_each(PREFIX + source, Guarded(np.zeros(41, i32)), i32(41), size=64, local=32)
    assert_array_equal(out, (np.arange(64) ^ 31)[:41])


def test_sixteen_longs_live_across_a_barrier_in_the_largest_group(run_each, device):
    source = """kernel void k(global long *out, global long *in) {
        long kept[16];
        size_t base = 16 * get_global_id(0);
        for (int i = 0; i < 16; i++) { kept[i] = in[base + i]; in[base + i] = 0; }
        SYNC;
        for (int i = 0; i < 16; i++) out[base + i] = kept[i];
    }"""
    size = device.max_work_group_size
    values = np.random.default_rng(1).integers(-(1 << 63), 1 << 63, (2 * size, 16))
    assert_array_equal(run_each(PREFIX + source, np.zeros_like(values), values.copy(), local=size), values)


def test_pointers_live_across_a_barrier(run_each):
    source = """kernel void k(global int *out, local int *a, local int *b) {
        IDS;
        int own[2] = {id, -id}, *chosen = own + (id & 1);
        global int *place = out + gid;
        a[id] = 1;
        for (int gap = 1; gap < size; gap *= 2) {
            SYNC;
            b[id] = a[id] + (id >= gap ? a[id - gap] : 0);
            local int *old = a; a = b; b = old;
            *chosen += 1;
        }
        *place = a[id] * 1000 + own[id & 1];
    }"""
    ids = np.arange(100) % 50
    out = run_each(PREFIX + source, np.zeros(100, i32), Local(200), Local(200), local=50)
    assert_array_equal(out, (ids + 1) * 1000 + np.where(ids & 1, -ids, ids) + 6)


@pytest.mark.parametrize("local", [(1, 1, 7), (2, 9, 1), (5, 3, 2), (16, 2, 2), (19, 1, 3)])
def test_a_group_reverses_itself_in_three_dimensions(run_each, local):
    source = """kernel void k(global int *data, local int *slot) {
        int id = (get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) + get_local_id(0);
        int gid = (get_global_id(2) * get_global_size(1) + get_global_id(1)) * get_global_size(0) + get_global_id(0);
        slot[id] = data[gid];
        SYNC;
        data[gid] = slot[get_local_size(0) * get_local_size(1) * get_local_size(2) - 1 - id];
    }"""
    x, y, z = local
    data = np.arange(8 * x * y * z, dtype=i32).reshape(2, z, 2, y, 2, x)
    out = run_each(PREFIX + source, data.copy(), Local(4 * x * y * z), size=(2 * x, 2 * y, 2 * z), local=local)
    assert_array_equal(out, np.flip(data, (1, 3, 5)))


@pytest.mark.parametrize("size", [2, 8, 64, 256])
def test_a_tree_reduction_after_a_grid_stride_loop(run_each, size):
    source = """kernel void k(global int *out, global const int *in, local int *slot, uint n) {
        uint id = get_local_id(0);
        int sum = 0;
        for (uint i = get_global_id(0); i < n; i += get_global_size(0)) sum += in[i];
        slot[id] = sum;
        for (uint gap = get_local_size(0) / 2; gap; gap /= 2) {
            SYNC;
            if (id < gap) slot[id] += slot[id + gap];
        }
        if (id == 0) out[get_group_id(0)] = slot[0];
    }"""
    values = np.random.default_rng(2).integers(-999, 999, 5003, i32)
    arguments = np.zeros(3, i32), Guarded(values), Local(4 * size), np.uint32(5003)
    out = run_each(PREFIX + source, *arguments, size=3 * size, local=size)
    assert_array_equal(out, np.bincount(np.arange(5003) // size % 3, values))


@pytest.mark.cpu_only  # undefined, but common, and GPUs forgive it
def test_items_that_leave_before_a_barrier(run_each):
    source = """kernel void k(global int *data, int n) {
        IDS;
        local int slot[32];
        for (int i = gid; i < n; i += get_global_size(0)) {
            slot[id] = data[i];
            SYNC;
            data[i] = slot[id & ~1] + i;
            SYNC;
        }
    }"""
    for n in (19, 151):
        out = run_each(PREFIX + source, Guarded(np.arange(n, dtype=i32)), i32(n), size=64, local=32)
        assert_array_equal(out, np.arange(n) + (np.arange(n) & ~1))
