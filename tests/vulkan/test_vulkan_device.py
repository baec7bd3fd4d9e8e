"""What a Vulkan device does its own way. These hold on every device."""

import numpy as np
import pyopencl as cl
import pytest
from harness import Local
from harness.abilities import flushed, may_be_flushed

RANDOM = np.random.default_rng(21)


@pytest.mark.parametrize(("name", "dtype"), [("float", np.float32), ("double", np.float64)])
def test_quotients_and_roots_are_correctly_rounded(run, name, dtype):
    bits = RANDOM.integers(0, 256, (2, 100_000 * np.dtype(dtype).itemsize), np.uint8).view(dtype)
    near = RANDOM.integers(1, 5000, (2, 100_000)).astype(dtype)  # many are exact, or nearly ties
    x, y = flushed(np.nan_to_num(np.concatenate([bits, near], axis=1)))
    source = f"""kernel void k(global {name} *q, global {name} *r, global {name} *x, global {name} *y) {{
        int i = get_global_id(0); q[i] = x[i] / y[i]; r[i] = sqrt(fabs(x[i])); }}"""
    quotients, roots = np.zeros((2, len(x)), dtype)
    run(source, quotients, roots, x.copy(), y.copy(), options="-cl-fp32-correctly-rounded-divide-sqrt")
    with np.errstate(all="ignore"):
        wanted = x / y
    assert np.array_equal(roots, np.sqrt(abs(x)))
    assert np.array_equal(*(each[~may_be_flushed(wanted)] for each in (quotients, wanted)), equal_nan=True)


def test_the_usual_division_holds_at_both_ends_of_the_range(run):
    y = np.float32([3e38, -1e38, 1.2e-38, 7, 2.0**127])
    x = np.float32([1e38, 3e38, 1e-30, 22, 2.0**100])
    found = run(
        "kernel void k(global float *x, global float *y) { x[get_global_id(0)] /= y[get_global_id(0)]; }", x.copy(), y
    )
    assert (abs(found - x / y) <= 2.5 * abs(np.spacing(x / y))).all()


def test_more_arguments_than_push_constants_hold(run):
    count = 60
    parameters = ", ".join(f"{('char', 'long', 'float2')[at % 3]} a{at}" for at in range(count))
    values = [(np.int8(at), np.int64(at << 33), np.float32([0, at]).tobytes())[at % 3] for at in range(count)]
    stores = "".join(f"out[{at}] = a{at}{('', ' >> 33', '.y')[at % 3]};" for at in range(count))
    found = run(
        f"kernel void k(global int *out, {parameters}) {{ {stores} }}", np.zeros(count, np.int32), *values, size=1
    )
    assert found.tolist() == list(range(count))


@pytest.mark.parametrize(("size", "local"), [((70_001, 1), (1, 1)), ((2, 70_001), (2, 1))])
def test_more_groups_than_one_dispatch_takes(run_each, size, local):
    source = (
        "kernel void k(global int *out) { out[get_group_id(0) + get_group_id(1)] = get_group_id(0) + get_group_id(1); }"
    )
    assert np.array_equal(run_each(source, np.zeros(70_001, np.int32), size=size, local=local), np.arange(70_001))


def test_neighbours_write_the_bytes_of_one_word(run_each):
    source = """kernel void k(global uchar *out, local uchar *held, local ushort *more) {
        int i = get_local_id(0);
        held[i] = i * 3, more[i] = i << 8;
        barrier(CLK_LOCAL_MEM_FENCE);
        out[get_global_id(0)] = held[126 - i] + (more[126 - i] >> 8); }"""
    found = run_each(source, np.zeros(5 * 127, np.uint8), Local(127), Local(254), local=127)
    assert np.array_equal(found, np.tile(4 * np.arange(127)[::-1] % 256, 5))


def test_deeply_nested_exits_keep_their_order(run):
    steps = "".join(f"x = x * 5 + in[{at % 7}]; if (x % 89 == 0) {{ out[i] = {at}; return; }}" for at in range(200))
    source = f"kernel void k(global int *out, global uint *in) {{ int i = get_global_id(0); uint x = i; {steps} }}"
    found, x, wanted = (
        run(source, np.full(64, -1, np.int32), np.arange(7, dtype=np.uint32)),
        np.arange(64),
        np.full(64, -1),
    )
    for at in range(200):
        x = (x * 5 + at % 7) % (1 << 32)
        wanted[(x % 89 == 0) & (wanted < 0)] = at
    assert np.array_equal(found, wanted)


@pytest.mark.parametrize("seed", range(3))
def test_queued_copies_of_any_size_keep_their_order(context, seed):
    """The host's memory is both where one copy ends and where the next starts."""
    random, size = np.random.default_rng(seed), 6 << 20
    queue = cl.CommandQueue(context, properties=cl.command_queue_properties.PROFILING_ENABLE)
    host = random.integers(0, 256, size, np.uint8)
    model, on_device, events = host.copy(), host.copy(), []
    buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=host)
    for _ in range(60):
        count = int(2 ** random.uniform(0, 22.5))
        here, there = (slice(start, start + count) for start in random.integers(0, size - count, 2))
        match random.integers(3):
            case 0:
                events.append(cl.enqueue_copy(queue, host[here], buffer, src_offset=there.start, is_blocking=False))
                model[here] = on_device[there]
            case 1:
                events.append(cl.enqueue_copy(queue, buffer, host[here], dst_offset=there.start, is_blocking=False))
                on_device[there] = model[here]
            case _:
                events.append(cl.enqueue_fill_buffer(queue, buffer, np.uint8(count % 256), there.start, count))
                on_device[there] = count % 256
    cl.enqueue_copy(queue, found := np.empty_like(host), buffer)
    assert np.array_equal(host, model) and np.array_equal(found, on_device)
    assert all(each.profile.queued <= each.profile.submit <= each.profile.start <= each.profile.end for each in events)


def test_a_lock_in_a_loop_with_two_ways_in(run_each):
    source = """kernel void k(volatile global uint *out) {
        uint x = get_global_id(0);
        if (x & 1) goto second;
        first: while (atomic_cmpxchg(out, 0, 1)) {}
        out[1]++;
        atomic_xchg(out, 0);
        x += 2;
        second: if (++x < 40) goto first; }"""
    turns = sum(len(range(x + x % 2, 40, 3)) for x in range(16))
    assert run_each(source, np.zeros(2, np.uint32), size=16, local=8)[1] == turns
