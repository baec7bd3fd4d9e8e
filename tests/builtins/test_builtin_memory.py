"""Vector loads and stores, asynchronous copies, address spaces and atomics."""

import numpy as np
import pytest
from componentwise import TYPES
from harness import Guarded, Local


@pytest.mark.parametrize(("name", "lanes"), [("char", 3), ("float", 3), ("short", 16), ("double", 2)])
def test_vector_access_needs_no_alignment_and_touches_nothing_more(run_each, name, lanes):
    x = np.arange(37 * lanes + 1).astype(TYPES[name])
    source = f"""kernel void k(global {name} *out, constant {name} *x) {{
        vstore{lanes}(vload{lanes}(36 - get_global_id(0), x + 1), get_global_id(0), out + 1);
    }}"""
    out = run_each(source, Guarded(np.zeros_like(x)), Guarded(x), size=37)
    np.testing.assert_array_equal(out, [0, *x[1:].reshape(37, lanes)[::-1].ravel()])


def test_aligned_halves_of_three_lie_four_apart(run):
    source = """kernel void k(global half *out, global half *x) {
        size_t i = get_global_id(0);
        vstorea_half3(vload_half3(i, x) + vloada_half3(i, x), i, out);
    }"""
    x = np.arange(80, dtype=np.float16)
    out = run(source, np.full((20, 4), -1, np.float16), x)
    np.testing.assert_array_equal(out[:, :3], x[:60].reshape(20, 3) + x.reshape(20, 4)[:, :3])
    assert (out[:, 3] == -1).all()


@pytest.mark.parametrize("count", [1, 50])
def test_asynchronous_copies(run_each, count):
    source = """kernel void k(global int3 *out, global const int3 *x, local int3 *tile, uint count) {
        size_t start = get_group_id(0) * 3 * count;
        event_t event = async_work_group_copy(tile, x + start, count, 0);
        event = async_work_group_strided_copy(tile + count, x + start, count, 3, event);
        wait_group_events(1, &event);
        event_t events[2];
        events[0] = async_work_group_strided_copy(out + start, tile, count, 2, 0);
        events[1] = async_work_group_copy(out + start + 2 * count, tile + count, count, 0);
        prefetch(x, count);
        wait_group_events(2, events);
    }"""
    x = np.arange(2 * 3 * count * 4, dtype=np.int32).reshape(2, 3 * count, 4)
    out = run_each(source, np.zeros_like(x), x, Local(32 * count), np.uint32(count), size=(14, 3), local=(7, 3))
    wanted = np.zeros_like(x)
    wanted[:, : 2 * count : 2], wanted[:, 2 * count :] = x[:, :count], x[:, ::3]
    np.testing.assert_array_equal(out[..., :3], wanted[..., :3])


def test_a_generic_pointer_knows_its_space(run_each):
    source = """global int variable;
    kernel void k(global int4 *out, local int *argument) {
        local int shared;
        int own[2], i = get_global_id(0);
        int *pointers[] = {(global int *)out, &variable, argument, &shared, own + (i & 1)}, *p = pointers[i % 5];
        out[i] = (int4)(to_global(p) == p, to_local(p) == p, to_private(p) == p, get_fence(p) == CLK_LOCAL_MEM_FENCE);
    }"""
    out = run_each(source, np.zeros((20, 4), np.int32), Local(4), options="-cl-std=CL3.0")
    assert out.tolist() == [[1, 0, 0, 0], [1, 0, 0, 0], [0, 1, 0, 1], [0, 1, 0, 1], [0, 0, 1, 0]] * 4


UPDATES = {"add": np.add, "sub": np.subtract, "min": np.minimum, "max": np.maximum}
UPDATES |= {"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor}


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("int", "atomic_{}(out + {}, x)"),
        ("ulong", "atom_{}(out + {}, x)"),
        ("uint", "atomic_fetch_{}((global atomic_uint *)out + {}, x)"),
        ("long", "atomic_fetch_{}_explicit((atomic_long *)out + {}, x, memory_order_relaxed, memory_scope_device)"),
    ],
)
def test_atomic_updates(run_each, name, form):
    x = (np.random.default_rng(0).integers(-(2**31), 2**31, 5000) & ~0xF0 | 0xF00).astype(TYPES[name])
    calls = "".join(form.format(operation, at) + ";" for at, operation in enumerate(UPDATES))
    source = f"kernel void k(global {name} *out, global {name} *xs) {{ {name} x = xs[get_global_id(0)]; {calls} }}"
    out = run_each(source, np.full(len(UPDATES), 0x330, x.dtype), x, size=len(x), options="-cl-std=CL3.0")
    assert out.tolist() == [update.reduce(x, dtype=x.dtype, initial=0x330) for update in UPDATES.values()]


def test_exchanges_lose_nothing(run_each):
    source = """kernel void k(global int *counters, global float *sums, global int *tickets, global float *taken) {
        int i = get_global_id(0), seen;
        tickets[i] = atomic_inc(counters);
        atomic_dec(counters + 1);
        do seen = counters[2]; while (atomic_cmpxchg(counters + 2, seen, seen + 2) != seen);
        if (!atomic_flag_test_and_set((global atomic_flag *)counters + 3)) atomic_inc(counters + 4);
        global atomic_float *sum = (global atomic_float *)sums;
        float old = atomic_load_explicit(sum, memory_order_relaxed);
        while (!atomic_compare_exchange_weak(sum, &old, old + 1)) {}
        taken[i] = atomic_xchg(sums + 1, i + 1.0f);
    }"""
    sums, tickets, taken = np.zeros(2, np.float32), np.zeros(3000, np.int32), np.zeros(3000, np.float32)
    counters = run_each(source, np.zeros(5, np.int32), sums, tickets, taken, size=3000, options="-cl-std=CL3.0")
    assert (counters.tolist(), sums[0]) == ([3000, -3000, 6000, 1, 1], 3000)
    assert (sorted(tickets), sorted([*taken, sums[1]])) == (list(range(3000)), list(range(3001)))
