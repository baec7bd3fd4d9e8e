"""Divergent branches and loops, against the same steps in Python."""

import itertools

import numpy as np
import pytest
from harness import Guarded, Local
from numpy import int32 as i32
from numpy.testing import assert_array_equal

COUNT = 203


def check(run, body, model):
    """`body` is that of `int f(int x)`. x comes once from the id and once from memory."""
    source = f"""int f(int x) {{ {body} }}
    kernel void k(global int2 *out, global const int *in) {{
        int i = get_global_id(0);
        out[i] = (int2)(f(i), f(in[i]));
    }}"""
    values = np.random.default_rng(0).permutation(COUNT).astype(i32)
    out = run(source, Guarded(np.zeros((COUNT, 2), i32)), Guarded(values))
    assert out.tolist() == [[model(i), model(int(x))] for i, x in enumerate(values)]


def test_a_loop_whose_length_varies(run_each):
    def model(x):
        return 0 if x <= 1 else 1 + model(3 * x + 1 if x & 1 else x // 2)

    check(run_each, "int n = 0; while (x > 1) { x = x & 1 ? 3 * x + 1 : x / 2; n++; } return n;", model)


def test_a_uniform_counter_read_after_a_divergent_exit(run_each):
    body = "int i = 0; for (; i < 12; i++) if (i * i > x) break; return i;"
    check(run_each, body, lambda x: next((i for i in range(12) if i * i > x), 12))


def test_leaving_two_loops_at_once(run_each):
    body = """for (int i = 2; i < 12; i++)
        for (int j = i; j < 30; j++) {
            if (j % 5 == 0) continue;
            if (i * j > x) break;
            if (i * j == x) return 100 * i + j;
        }
    return -1;"""
    pairs = [(i, j) for i in range(2, 12) for j in range(i, 30) if j % 5]
    check(run_each, body, lambda x: next((100 * i + j for i, j in pairs if i * j == x), -1))


def test_a_switch_that_falls_through(run_each):
    body = """int r = 0;
    switch (x % 9) { case 0: r += 1; case 3: r += x; break; case 4: return 7; default: r = 50; case 8: r -= 2; }
    return r;"""
    check(run_each, body, lambda x: {0: x + 1, 3: x, 4: 7, 8: -2}.get(x % 9, 48))


def test_a_switch_into_a_loop(run_each):
    body = """int n = x / 4 + 1, r = 0;
    switch (x % 4) do { case 3: r += 1000; case 2: r += 100; case 1: r += 10; case 0: r += 1; } while (--n);
    return r;"""
    check(run_each, body, lambda x: x // 4 * 1111 + [1, 11, 111, 1111][x % 4])


def test_a_loop_with_three_entries(run_each):
    body = """int r = 0;
    if (x % 3 == 1) goto b;
    if (x % 3 == 2) goto c;
    a: r = r * 3 % 1001 + 1; if ((x -= 7) < 0) return r;
    b: r += x; if (r & 1) goto a;
    c: r ^= 5; if ((x -= 11) < 0) return -r; if (r & 2) goto b; goto a;"""

    def model(x):
        r, place = 0, "abc"[x % 3]
        while True:
            if place == "a":
                r, x, place = r * 3 % 1001 + 1, x - 7, "b"
                if x < 0:
                    return r
            elif place == "b":
                r += x
                place = "a" if r & 1 else "c"
            else:
                r, x = r ^ 5, x - 11
                if x < 0:
                    return -r
                place = "b" if r & 2 else "a"

    check(run_each, body, model)


def test_side_effects_behind_short_circuits(run_each):
    body = "int n = 0; if ((x & 1 && ++n) || (x & 2 && (n += 10)) || !(n += 100)) n += 1000; return n;"
    check(run_each, body, lambda x: 1001 if x & 1 else 1010 if x & 2 else 100)


def test_a_private_stack(run_each):
    body = """int stack[24], top = 0, leaves = 0;
    stack[top++] = x;
    while (top) {
        int n = stack[--top];
        if (n < 3) leaves += n; else { stack[top++] = n / 2; stack[top++] = n / 3; }
    }
    return leaves;"""

    def model(n):
        return n if n < 3 else model(n // 2) + model(n // 3)

    check(run_each, body, model)


def test_an_idle_item_does_not_enter_an_endless_loop(run_each):
    body = "int n = 0; if (x % 4 == 0) for (uint y = x; y != 0; y -= 4) n++; return n;"
    check(run_each, body, lambda x: 0 if x % 4 else x // 4)


def test_a_uniform_loop_that_no_item_reaches(run_each):
    source = """kernel void k(global int *out, global volatile int *missing) {
        int i = get_global_id(0);
        if (out[i]) while (*missing != 1) *missing += 2;
        out[i] = i;
    }"""
    assert_array_equal(run_each(source, np.zeros(COUNT, i32), None), np.arange(COUNT))


def test_a_kernel_with_no_exit_on_a_path_not_taken(run_each):
    source = """kernel void k(global int *out) {
        if (out[get_global_id(0)]) for (;;) {}
        if (out[0] == 77) for (;;) barrier(CLK_LOCAL_MEM_FENCE);
        if (get_global_id(0)) out[get_global_id(0)] = 1;
    }"""
    assert run_each(source, np.zeros(40, i32), local=20).sum() == 39


LOCKS = {
    "spin": "while (atomic_cmpxchg(lock, 0, 1)) {} WORK; atomic_xchg(lock, 0);",
    "exchange": "while (atomic_xchg(lock, 1)) {} WORK; atomic_xchg(lock, 0);",
    "retry": "for (bool done = false; !done;) if (!atomic_xchg(lock, 1)) { WORK; atomic_xchg(lock, 0); done = true; }",
    "read first": "do { while (*lock) {} } while (atomic_cmpxchg(lock, 0, 1)); WORK; atomic_xchg(lock, 0);",
    "counting": "while (atomic_inc(lock)) {} WORK; atomic_xchg(lock, 0);",
    "bit": "int v; do v = *lock & ~1; while (atomic_cmpxchg(lock, v, v | 1) != v); WORK; atomic_xchg(lock, v + 2);",
    "marker": "int v; do v = *lock; while (v < 0 || atomic_cmpxchg(lock, v, -1) != v); WORK; atomic_xchg(lock, v + 1);",
    "ticket": "int mine = atomic_inc(lock); while (atomic_add(lock + 1, 0) != mine) {} WORK; atomic_inc(lock + 1);",
}


@pytest.mark.cpu_only
@pytest.mark.parametrize(("kind", "space"), list(itertools.product(LOCKS, ["global", "local"])))
def test_a_lock_that_items_take_and_release(run_each, kind, space):
    source = f"""#define FENCE mem_fence(CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE)
    #define WORK FENCE; *total += get_global_id(0); FENCE
    kernel void k(global volatile int *total, {space} volatile int *lock) {{
        if ({int(space == "local")}) {{
            total += get_group_id(0);
            if (get_local_id(0) < 2) lock[get_local_id(0)] = 0;
            barrier(CLK_LOCAL_MEM_FENCE);
        }}
        {LOCKS[kind]}
    }}"""
    lock = Local(8) if space == "local" else np.zeros(2, i32)
    assert run_each(source, np.zeros(4, i32), lock, size=200, local=50).sum() == sum(range(200))
