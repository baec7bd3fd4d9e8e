"""Kernels so large that their calls stay calls, and that regions start at their joins."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

SIZE, GROUP = 74, 37
IDS = np.arange(SIZE, dtype=np.uint32)
STIR = "".join(f"x = (x ^ x >> 7) * {2 * n + 3}u;" for n in range(100))  # makes a function worth a call
CALLS = 50


def stir(x):
    for n in range(100):
        x = (x ^ x >> 7) * np.uint32(2 * n + 3)
    return x


@pytest.mark.parametrize("options", ["", "-g"])
def test_a_callee_with_arrays_branches_and_a_vector_for_its_result(run_each, options):
    source = f"""uint2 f(uint *state, uint x, uint n) {{
        uint own[5];
        for (int j = 0; j < 5; j++) own[j] = x + j * n;
        if (x % 3 == 0) return (uint2)(get_global_id(0), n);
        x = own[x % 5]; {STIR}
        state[x & 3] += x;
        return (uint2)(x, state[n & 3]);
    }}
    kernel void k(global uint *out) {{
        uint i = get_global_id(0), state[4] = {{i, 1, 2, 3}}, x = i;
        uint2 r;
        {"".join(f"if ((x >> 3) % 7) {{ r = f(state, x, {n}); x = r.x + r.y; }} x += 8;" for n in range(CALLS))}
        out[i] = x;
    }}"""
    x, state = IDS, np.stack([IDS, *(np.full(SIZE, n, np.uint32) for n in (1, 2, 3))])
    for n in range(CALLS):
        calls, stirred = (x >> 3) % 7 != 0, stir(x + x % 5 * n)
        state[stirred & 3, IDS] += stirred * (calls & (x % 3 != 0))
        x = np.where(calls, np.where(x % 3, stirred + state[n & 3], IDS + n), x) + 8
    assert_array_equal(run_each(source, np.zeros(SIZE, np.uint32), local=GROUP, options=options), x)


def test_a_callee_counts_in_local_memory_that_it_finds_in_a_struct(run_each):
    source = f"""typedef struct {{ local uint *sum; }} Holder;
    uint f(Holder *holder, uint x) {{ {STIR} atomic_add(holder->sum, x); return x; }}
    kernel void k(global uint *out) {{
        local uint sum;
        Holder holder = {{&sum}};
        uint x = get_global_id(0);
        if (!get_local_id(0)) sum = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        {"x = f(&holder, x);" * CALLS}
        barrier(CLK_LOCAL_MEM_FENCE);
        out[get_global_id(0)] = sum;
    }}"""
    x, total = IDS, 0
    for _ in range(CALLS):
        total += (x := stir(x)).reshape(-1, GROUP).sum(1, np.uint32)
    assert_array_equal(run_each(source, np.zeros(SIZE, np.uint32), local=GROUP), np.repeat(total, GROUP))


def test_an_index_that_wraps_between_lanes_on_its_way_to_a_callee(run_each):
    source = f"""uint f(global const uint *in, uchar at, uint x) {{ x += in[at]; {STIR} return x; }}
    kernel void k(global uint *out, global const uint *in) {{
        uint i = get_global_id(0), x = 0;
        {"".join(f"x = f(in, i + {200 + n}, x);" for n in range(CALLS))}
        out[i] = x;
    }}"""
    values, x = np.arange(512, dtype=np.uint32), 0
    for n in range(CALLS):
        x = stir(x + (IDS + 200 + n) % 256)
    assert_array_equal(run_each(source, np.zeros(SIZE, np.uint32), values, local=GROUP), x)


@pytest.mark.parametrize("start", ["", "if (l > on[0] + 99) return;"], ids=["meeting", "taking turns"])
def test_conditional_barriers_in_a_loop(run_each, start):
    count, barrier = 24, "barrier(CLK_LOCAL_MEM_FENCE);"
    stage = f"if (on[$] > round) {{ t[l] = v; {barrier} v += t[(l + $) % {GROUP}]; {barrier} same += t[0]; {barrier} }}"
    source = f"""kernel void k(global uint *out, global const int *on) {{
        local uint t[{GROUP}];
        uint l = get_local_id(0), v = get_global_id(0), same = 1;
        {start}
        for (int round = 0; round < on[1]; round++) {{ {"".join(stage.replace("$", str(n)) for n in range(count))} }}
        out[get_global_id(0)] = v ^ same;
    }}"""
    on, v, same = np.arange(count, dtype=np.int32) * 7 % 4, IDS.reshape(-1, GROUP), 1
    for n in (n for turn in range(on[1]) for n in range(count) if on[n] > turn):
        v, same = v + np.roll(v, -n, 1), same + v[:, :1]
    assert_array_equal(run_each(source, np.zeros(SIZE, np.uint32), on, local=GROUP), (v ^ same).ravel())
