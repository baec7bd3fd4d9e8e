"""Names, linkage and calls."""

import numpy as np
import pytest
from numpy import int32 as i32
from numpy.testing import assert_array_equal


@pytest.mark.parametrize("name", ["init", "memcpy", "memset", "cruller_entry", "floorf", "_start"])
def test_a_kernel_named_like_a_system_function(run_each, name):
    source = f"""typedef struct {{ int words[300]; }} Large;
    kernel void {name}(global Large *data) {{
        int i = get_global_id(0);
        Large zeros = {{0}};
        zeros.words[i] = floor(i + 1.5f);
        data[i] = zeros;
    }}"""
    assert_array_equal(run_each(source, np.ones((9, 300), i32)), np.eye(9, 300) * np.arange(1, 301))


def test_blocks(run_each):
    source = """int (^const add_id)(int) = ^(int x) { return x + (int)get_global_id(0); };
    kernel void k(global int *out) {
        int own = out[get_global_id(0)];
        int (^scale)(int) = ^(int x) { return x * own + (int)get_global_size(0); };
        out[get_global_id(0)] = scale(add_id(1));
    }"""
    ids = np.arange(40, dtype=i32)
    assert_array_equal(run_each(source, ids + 2, options="-cl-std=CL2.0"), (ids + 1) * (ids + 2) + 40)


@pytest.mark.cpu_only
def test_a_kernel_named_main(run):
    assert run("kernel void main(global int *out) { *out = 7; }", np.zeros(1, i32), kernel="main")[0] == 7


@pytest.mark.parametrize("prefix", ["inline", "static inline", "extern inline", "__attribute__((noinline))"])
def test_helpers_of_every_linkage(run_each, prefix):
    source = f"""{prefix} int next(local int *slot, int x) {{
        slot[get_local_id(0)] = x;
        barrier(CLK_LOCAL_MEM_FENCE);
        x = slot[(get_local_id(0) + 1) % 20];
        barrier(CLK_LOCAL_MEM_FENCE);
        return x;
    }}
    kernel void k(global int *out) {{
        local int slot[20];
        out[get_global_id(0)] = next(slot, next(slot, get_local_id(0)));
    }}"""
    assert_array_equal(run_each(source, np.zeros(40, i32), local=20), (np.arange(40) + 2) % 20)


def test_a_kernel_that_calls_another(run_each):
    source = """kernel void add(global int *out, int n) { out[get_global_id(0)] += n; }
    kernel void k(global int *out) { add(out, 1); if (get_global_id(0) & 1) add(out, 10); }"""
    assert_array_equal(run_each(source, np.zeros(50, i32), kernel="k"), np.tile([1, 11], 25))


def test_kernels_without_work(run_each):
    run_each("kernel void k(void) {}", size=100)
    out = run_each("kernel void k(global int *out) { barrier(CLK_LOCAL_MEM_FENCE); }", np.ones(6, i32), local=3)
    assert_array_equal(out, 1)


def test_an_integer_argument_that_changes_at_every_launch(run_each):
    source = "kernel void k(global long *out, char a, ushort b, long c) { out[get_global_id(0)] = a * b + c; }"
    for a, b, c in [(0, 0, 0), (-1, 65535, 1 << 40), (-1, 65535, -(1 << 40)), (127, 2, 1)]:
        assert_array_equal(run_each(source, np.ones(20, np.int64), np.int8(a), np.uint16(b), np.int64(c)), a * b + c)


@pytest.mark.parametrize(
    "options", ["-g", "-cl-opt-disable", "-cl-fast-relaxed-math", "-cl-std=CL1.1", "-cl-std=CL2.0"]
)
def test_options_keep_the_result(run_each, options):
    source = """float twice(float *x) { return *x * 2; }
    kernel void k(global float *out) {
        local float slot[24];
        float x = get_local_id(0);
        slot[get_local_id(0)] = twice(&x);
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int i = 0; i < get_local_id(0); i++) x += slot[i];
        out[get_global_id(0)] = x;
    }"""
    assert_array_equal(run_each(source, np.zeros(24, np.float32), local=24, options=options), np.arange(24) ** 2)


@pytest.mark.cpu_only
def test_generic_pointers_into_a_different_space_for_each_item(run_each):
    source = """void bump(int *p) { *p += to_global(p) ? 100 : to_local(p) ? 10 : 1; }
    kernel void k(global int *out) {
        local int slot[30];
        int i = get_global_id(0), own = slot[i] = 0;
        bump(i % 3 == 0 ? (int *)(out + i) : i % 3 == 1 ? (int *)(slot + i) : (int *)&own);
        out[i] += 2 * slot[i] + 3 * own;
    }"""
    assert_array_equal(
        run_each(source, np.zeros(30, i32), local=30, options="-cl-std=CL2.0"), np.tile([100, 20, 3], 10)
    )
