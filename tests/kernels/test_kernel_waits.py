"""Kernels whose items lock, wait for each other or rely on lock-step. The random kernels combine many more."""

import numpy as np
import pytest
from numpy import int32 as i32
from numpy.testing import assert_array_equal

CL3 = "-cl-std=CL3.0"
KEYS = np.random.default_rng(0).integers(0, 8, 512, i32)


def test_each_item_keeps_the_minimum_that_it_saw(run_each):
    source = """kernel void k(global int *where, global const int *in) {
        local atomic_int best;
        if (get_local_id(0) == 0) atomic_init(&best, INT_MAX);
        barrier(CLK_LOCAL_MEM_FENCE);
        int own = in[get_global_id(0)], before = atomic_load(&best);
        if (own < before) atomic_fetch_min(&best, own);
        barrier(CLK_LOCAL_MEM_FENCE);
        int after = atomic_load(&best);
        if (after != before && own == after) where[get_group_id(0)] = get_local_id(0);
    }"""
    values = np.random.default_rng(0).permutation(1280).astype(i32)
    where = run_each(source, np.full(20, -1, i32), values, size=1280, local=64, options=CL3)
    assert_array_equal(where, values.reshape(20, 64).argmin(1))


def test_each_item_keeps_its_count_of_turns(run_each):
    source = """kernel void k(global int *turns, global int *heads) {
        local atomic_int head;
        if (get_local_id(0) == 0) atomic_init(&head, 0);
        barrier(CLK_LOCAL_MEM_FENCE);
        int own = 0;
        for (; atomic_load(&head) < 1000; own++) atomic_fetch_add(&head, 1);
        barrier(CLK_LOCAL_MEM_FENCE);
        turns[get_global_id(0)] = own;
        heads[get_group_id(0)] = atomic_load(&head);
    }"""
    heads = np.zeros(2, i32)
    turns = run_each(source, np.zeros(128, i32), heads, local=64, options=CL3)
    assert_array_equal(turns.reshape(2, 64).sum(1), heads)
    assert heads.min() >= 1000


@pytest.mark.parametrize("written", ["counter", "alias"])
def test_each_item_keeps_what_it_read_under_a_lock(run_each, written):
    source = f"""kernel void k(global int *out, global atomic_int *lock, global int *counter, global int *alias) {{
        while (atomic_exchange_explicit(lock, 1, memory_order_acquire, memory_scope_device)) {{}}
        int own = *counter;
        *{written} = own + 1;
        atomic_store_explicit(lock, 0, memory_order_release, memory_scope_device);
        barrier(CLK_GLOBAL_MEM_FENCE);
        out[get_global_id(0)] = own;
    }}"""
    counter = np.zeros(1, i32)
    out = run_each(source, np.zeros(256, i32), np.zeros(1, i32), counter, counter, local=64, options=CL3)
    assert_array_equal(np.sort(out), np.arange(256))


def test_the_first_to_find_a_plain_flag_unset_still_knows_it_after_a_barrier(run_each):
    source = """kernel void k(global int *firsts, global int *flags) {
        int is_first = !flags[get_group_id(0)];
        if (is_first) flags[get_group_id(0)] = 1;
        barrier(CLK_GLOBAL_MEM_FENCE);
        firsts[get_global_id(0)] = is_first;
    }"""
    assert run_each(source, np.zeros(512, i32), np.zeros(2, i32), local=256).reshape(2, -1).any(1).all()


LOCKED = {
    "index from memory": "while (atomic_xchg(locks + keys[i], 1)); COUNT; atomic_xchg(locks + keys[i], 0);",
    "slow path": "take(locks + keys[i]); COUNT; atomic_xchg(locks + keys[i], 0);",
    "retry or advance": """for (int j = 0; j < 1 + locks[15];)
        if (!atomic_xchg(locks + keys[i + j], 1)) { COUNT; atomic_xchg(locks + keys[i + j], 0); j++; }""",
    "probing": """for (int slot = 0;;) {
            int found = atomic_cmpxchg(locks + slot, 0, -1);
            if (!found) { atomic_xchg(locks + slot, keys[i] + 1); break; }
            if (found == keys[i] + 1) break;
            if (found > 0) slot = (slot + 1) % 16;
        }
        atomic_inc(counts + keys[i]);""",
    "many in a row": "if (keys[i] == KEY) { while (atomic_xchg(locks, 1)); COUNT; atomic_xchg(locks, 0); }",
}


@pytest.mark.parametrize("name", LOCKED)
def test_a_lock_is_passed_however_it_is_written(run_each, name):
    body = "".join(LOCKED[name].replace("KEY", str(key)) for key in range(8 if "KEY" in LOCKED[name] else 1))
    source = f"""#define COUNT counts[keys[i]]++
    __attribute__((noinline, cold)) void take(volatile global int *p) {{ while (atomic_xchg(p, 1)); }}
    kernel void k(global int *counts, global int *keys, volatile global int *locks) {{
        int i = get_global_id(0);
        {body}
    }}"""
    assert_array_equal(
        run_each(source, np.zeros(8, i32), KEYS, np.zeros(16, i32), size=512, local=64), np.bincount(KEYS)
    )


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.needs("progress")
def test_an_item_waits_for_its_neighbour_and_keeps_its_private_array(run_each, step):
    source = f"""kernel void k(global int *sums, global const int *keys) {{
        int i = get_global_id(0), other = i + {step}, own[8], found = 0;
        for (int j = 0; j < 8; j++) own[j] = i * j;
        if (other >= 0 && other / 64 == i / 64) while (!(found = atomic_or(sums + other, 0))) {{}}
        atomic_xchg(sums + i, found + own[keys[i]] + 1);
    }}"""
    parts = (np.arange(512) * KEYS + 1).reshape(-1, 64)[:, ::-step]
    assert_array_equal(run_each(source, np.zeros(512, i32), KEYS, local=64), parts.cumsum(1)[:, ::-step].ravel())


@pytest.mark.needs("progress")
def test_a_sub_group_waits_for_a_later_one(run_each, sub_group_size):
    source = """kernel void k(global int *sums, global const int *keys, global atomic_int *flags) {
        int own = get_sub_group_id(), found = 0;
        if (own < 3 && get_sub_group_local_id() == 2) while (!(found = atomic_load(flags + own + 1))) {}
        int sum = sub_group_broadcast(found, 2) + sub_group_reduce_add(keys[get_global_id(0)] + 1);
        if (get_sub_group_local_id() == 5) atomic_store(flags + own, sum);
        sums[get_global_id(0)] = sum;
    }"""
    size = 4 * sub_group_size
    sums = run_each(source, np.zeros(size, i32), KEYS, np.zeros(4, i32), local=size, options=CL3)
    assert_array_equal(sums, (KEYS[:size] + 1).reshape(4, -1).sum(1)[::-1].cumsum()[::-1].repeat(sub_group_size))


@pytest.mark.parametrize("local", [(256,), (8, 32)])
@pytest.mark.needs("progress")
def test_a_reduction_that_ends_in_lock_step(run_each, local):
    steps = "".join(f"shared[l] += shared[l + {32 >> power}];" for power in range(6))
    source = f"""kernel void k(global int *sums, global const int *keys) {{
        local int parts[256];
        volatile local int *shared = parts;
        int l = get_local_id(0) + get_local_id(1) * get_local_size(0);
        parts[l] = keys[get_group_id(0) * 256 + l];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int d = 128; d > 32; d /= 2) {{ if (l < d) parts[l] += parts[l + d]; barrier(CLK_LOCAL_MEM_FENCE); }}
        if (l < 32) {{ {steps} }}
        if (!l) sums[get_group_id(0)] = shared[0];
    }}"""
    sums = run_each(source, np.zeros(2, i32), KEYS, size=(2 * local[0], *local[1:]), local=local)
    assert_array_equal(sums, KEYS.reshape(2, -1).sum(1))


@pytest.mark.needs("progress")
def test_a_histogram_that_finds_collisions_by_lock_step(run_each):
    source = """kernel void k(global int *counts, global const int *keys) {
        volatile local uint all_bins[2][8];
        int l = get_local_id(0);
        volatile local uint *bins = all_bins[l / 32];
        if (l % 32 < 8) bins[l % 32] = 0;
        for (int i = l; i < 512; i += 64) {
            uint tagged;
            do bins[keys[i]] = tagged = l << 24 | (bins[keys[i]] & 0xffffff) + 1; while (bins[keys[i]] != tagged);
        }
        if (l % 32 < 8) atomic_add(counts + l % 32, bins[l % 32] & 0xffffff);
    }"""
    assert_array_equal(run_each(source, np.zeros(8, i32), KEYS, size=64, local=64), np.bincount(KEYS))


@pytest.mark.needs("progress")
def test_items_stay_in_step_while_one_waits_for_another_group(run_each):
    source = """kernel void k(global int *out, volatile global int *chain) {
        volatile local int before;
        int g = get_group_id(0), found = 0;
        if (!get_local_id(0)) { if (g) while (!(found = chain[g - 1])) {} before = found; }
        out[get_global_id(0)] = before;
        if (get_local_id(0) == 31) chain[g] = before + 1;
    }"""
    out = run_each(source, np.zeros(32 * 500, i32), np.zeros(500, i32), local=32)
    assert_array_equal(out, np.arange(500).repeat(32))


LOCK_STEP = {
    "a long loop over an item's own cell": (
        "t[l] = l * 5; c[l] = 0; while (t[l]) { t[l]--; c[l]++; } out[l] = c[l ^ 1];",
        (np.arange(32) ^ 1) * 5,
    ),
    "a volatile bound": (
        "if (!l) { t[0] = 100; int sum = 0; for (int i = 0; i < t[0]; i++) sum += i; c[0] = sum; } out[l] = c[0];",
        np.full(32, 4950),
    ),
    "atomics before a read": (
        "c[0] = 0; barrier(CLK_LOCAL_MEM_FENCE); atomic_inc(c); out[l] = c[0];",
        np.full(32, 32),
    ),
    "atomics after a write": (
        "c[l] = 0; atomic_inc(c + 31 - l / 2); out[l] = c[l];",
        np.repeat([0, 2], 16),
    ),
    "a copy of a struct": (
        "for (int j = 0; j < 9; j++) s[l].a[j] = l + j; s[l + 1] = s[l]; out[l] = s[l + 1].a[0] + s[l + 1].a[8];",
        np.arange(32) * 2 + 8,
    ),
    "waits that count their polls": (
        "t[l] = c[l] = 0; t[32] = 9; barrier(CLK_LOCAL_MEM_FENCE);"
        "for (int r = 1; r < 4; r++) { while (t[l + 1] < r || (l && t[l - 1] < r - 1)) c[l]++; t[l] = r; }"
        "out[l] = t[l];",
        np.full(32, 3),
    ),
}


@pytest.mark.parametrize("name", LOCK_STEP)
@pytest.mark.parametrize(
    "ending", ["", "out[l] += sub_group_reduce_max(l) - (l | get_sub_group_size() - 1);"], ids=["alone", "sub-groups"]
)
@pytest.mark.needs("progress")
def test_lock_step_holds_across(run_each, name, ending):
    body, expected = LOCK_STEP[name]
    source = f"""typedef struct {{ int a[9]; }} Record;
    kernel void k(global int *out) {{
        volatile local int t[33], c[32];
        volatile local Record s[33];
        int l = get_local_id(0);
        {body} {ending}
    }}"""
    assert_array_equal(run_each(source, np.zeros(32, i32), local=32, options=CL3), expected)


@pytest.mark.needs("progress")
def test_items_stay_in_step_while_one_takes_a_lock_from_another_group(run_each):
    source = """kernel void k(global int *out, global int *lock, volatile global int *count) {
        volatile local int taken;
        if (!get_local_id(0)) {
            while (atomic_xchg(lock, 1)) {}
            int own = *count;
            for (int j = 0; j < 300; j++) count[1] = j;
            *count = own + 1;
            atomic_xchg(lock, 0);
            taken = own;
        }
        out[get_global_id(0)] = taken;
    }"""
    out = run_each(source, np.zeros(32 * 5000, i32), np.zeros(1, i32), np.zeros(2, i32), local=32)
    assert_array_equal(np.sort(out), np.arange(5000).repeat(32))


@pytest.mark.parametrize(
    "wait",
    [
        "int seen; do { LOCK seen = ready; UNLOCK } while (!seen);",
        "for (long i = 0; i < 1L << 40; i++) { LOCK int seen = ready; UNLOCK if (seen) break; }",
        "LOCK while (!ready) { UNLOCK LOCK } UNLOCK",
        "LOCK while (!*(volatile local int *)&ready) { UNLOCK LOCK } UNLOCK",
    ],
)
@pytest.mark.needs("progress")
def test_an_item_polls_plain_data_under_a_lock(run_each, wait):
    source = f"""#define LOCK while (atomic_exchange(&lock, 1)) {{}}
    #define UNLOCK atomic_store(&lock, 0);
    kernel void k(global int *out) {{
        local atomic_int lock;
        local int ready;
        int l = get_local_id(0);
        if (!l) {{ atomic_init(&lock, 0); ready = 0; }}
        barrier(CLK_LOCAL_MEM_FENCE);
        if (l == 63) {{ LOCK ready = 7; UNLOCK }}
        if (l == 0) {{ {wait} *out = ready; }}
    }}"""
    assert run_each(source, np.zeros(1, i32), size=64, local=64, options=CL3)[0] == 7


@pytest.mark.parametrize(("size", "local"), [((7000,), (3,)), ((50, 41, 3), (4, 2, 2)), ((1, 70_000, 2), (1, 1, 1))])
@pytest.mark.needs("progress")
def test_each_group_waits_for_the_one_before_whatever_the_shape(run_each, size, local):
    source = """kernel void k(global int *items, global atomic_int *turn) {
        int own = (get_group_id(2) * get_num_groups(1) + get_group_id(1)) * get_num_groups(0) + get_group_id(0);
        if (get_local_linear_id() == get_local_size(0) * get_local_size(1) * get_local_size(2) - 1) {
            while (atomic_load(turn) != own) {}
            atomic_store(turn, own + 1);
        }
        items[get_global_linear_id()] += own + 1;
    }"""
    items = run_each(source, np.zeros(size[::-1], i32), np.zeros(1, i32), size=size, local=local, options=CL3)
    groups = np.indices(size[::-1]).T // local[::-1]
    assert_array_equal(items, np.ravel_multi_index(groups.T, groups.T.reshape(len(size), -1).max(1) + 1) + 1)
