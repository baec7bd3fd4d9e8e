"""Operations that C leaves undefined and OpenCL does not, and the order of floating-point steps."""

import numpy as np
import pyopencl as cl
import pytest
from harness.configurations import SAME_BITS, USUAL
from numpy import float32 as f32
from numpy import int32 as i32
from numpy.testing import assert_array_equal

INTEGERS = {"char": np.int8, "int": i32, "uint": np.uint32, "long": np.int64, "ulong": np.uint64}


def truncated(a, b):
    quotient = abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1)
    return [quotient, a - quotient * b]


@pytest.mark.parametrize("divisor", ["in[i].y", "uniform"])
@pytest.mark.parametrize("name", INTEGERS)
def test_division_is_exact_and_never_traps(run_each, name, divisor):
    source = f"""kernel void k(global {name}2 *out, global const {name}2 *in, {name} uniform) {{
        int i = get_global_id(0);
        out[i] = ({name}2)(in[i].x / {divisor}, in[i].x % {divisor});
    }}"""
    dtype, limits = INTEGERS[name], np.iinfo(INTEGERS[name])
    edges = np.array([0, 1, 2, 3, 7, limits.max // 3, limits.max - 1, limits.max], dtype)
    edges = np.r_[edges, ~edges]
    pairs = np.stack(np.meshgrid(edges, edges), axis=2).reshape(-1, 2)
    for uniform in edges[[0, 1, 4, 7, 8, 15]] if divisor == "uniform" else edges[:1]:
        out = run_each(source, np.zeros_like(pairs), pairs, uniform)
        for (a, b), result in zip(pairs.tolist(), out.tolist(), strict=True):
            b = int(uniform) if divisor == "uniform" else b
            assert b == 0 or (a, b) == (limits.min, -1) or result == truncated(a, b), (a, b)


UNSPECIFIED = [
    "i / 0",
    "i % (i - i)",
    "INT_MIN / -1",
    "(int)3e10f",
    "(int)(i * 3e10f)",
    "(uint)NAN",
    "unset",
    "own[1]",
    "own[i & 1]",
]


@pytest.mark.parametrize("value", UNSPECIFIED)
def test_a_branch_on_an_unspecified_value_takes_one_way(run_each, value):
    source = f"""kernel void k(global int *out) {{
        int i = get_global_id(0), unset, own[2];
        out[i] = 1;
        if ({value}) out[i] += 2; else atomic_add(out + i, 2);
        out[i] += 4;
    }}"""
    assert_array_equal(run_each(source, np.zeros(40, i32), options="-w"), 7)


def test_shifts_use_the_low_bits_of_their_count(run_each):
    source = """kernel void k(global long4 *out) {
        int i = get_global_id(0) - 70;
        out[i + 70] = (long4)(0x12345u << i, -0x12345678 >> i, 0x12345L << i, ((uchar2)(0xf1) >> (uchar2)(i)).x);
    }"""
    counts = np.arange(-70, 70)
    expected = [0x12345 << counts % 32 & 0xFFFFFFFF, -0x12345678 >> counts % 32, 0x12345 << counts % 64]
    assert_array_equal(run_each(source, np.zeros((140, 4), np.int64)).T, [*expected, 0xF1 >> counts % 8])


def test_a_compensated_sum_is_not_reassociated(run_each):
    source = """kernel void k(global float *out, global const float *in, int n) {
        float sum = 0, lost = 0;
        for (int j = 0; j < n; j++) {
            float term = in[j * get_global_size(0) + get_global_id(0)] - lost, next = sum + term;
            lost = (next - sum) - term;
            sum = next;
        }
        out[get_global_id(0)] = sum;
    }"""
    terms = np.random.default_rng(0).random((999, 37), f32)
    total = lost = np.zeros(37, f32)
    for row in terms:
        total, lost = total + (row - lost), (total + (row - lost) - total) - (row - lost)
    assert (total != terms.cumsum(0)[-1]).any()
    assert_array_equal(run_each(source, np.zeros(37, f32), terms, i32(999)), total)


def test_contraction_can_be_turned_off(run_each):
    source = """#pragma OPENCL FP_CONTRACT OFF
    kernel void k(global float *out, global const float *in) {
        float x = in[get_global_id(0)];
        out[get_global_id(0)] = x * x - 0.3f;
    }"""
    x = np.random.default_rng(0).random(200, f32)
    assert_array_equal(run_each(source, np.zeros_like(x), x), x * x - f32(0.3))


def test_signed_zeros_and_nans_survive(run_each):
    source = """kernel void k(global float8 *out, global const float *in) {
        float x = in[get_global_id(0)];
        out[get_global_id(0)] = (float8)(x + 0.0f, x * 0.0f, x - x, 0.0f - x, x != x, !(x < 1), x > 0 ? x : 0, -x);
    }"""
    x = np.tile(f32([0.0, -0.0, np.nan, np.inf, -np.inf, 1, -1]), 5)
    with np.errstate(invalid="ignore"):
        expected = f32([x + 0, x * 0, x - x, 0 - x, x != x, ~(x < 1), np.where(x > 0, x, 0), -x]).T
    out = run_each(source, np.zeros((35, 8), f32), x)
    assert_array_equal(out, expected)
    assert_array_equal(np.signbit(out[out == 0]), np.signbit(expected[out == 0]))


@pytest.mark.cpu_only
@pytest.mark.parametrize("names", [USUAL, pytest.param(SAME_BITS, marks=pytest.mark.long)], ids=["usual", "all"])
def test_every_variant_gives_the_same_bits(workers, names):
    source = """kernel void k(global float8 *out, global const float *in, int n) {
        float x = in[get_global_id(0)], sum = 0;
        for (int j = 0; j < n; j++) sum += x * in[j] + n * 0.1f;
        out[get_global_id(0)] = (float8)(sum, rsqrt(x), native_recip(x), exp(x * n), pow(x, n), sin(1e3f * x) / n,
                                         mad(x, x, sum), native_rsqrt((float)n) + native_recip((float)n));
    }"""
    x = np.random.default_rng(0).random(500, f32)
    results = {workers[name](source, np.zeros((500, 8), f32), x, i32(7)).tobytes() for name in names}
    assert len(results) == 1


@pytest.mark.cpu_only
@pytest.mark.parametrize("names", [USUAL, pytest.param(SAME_BITS, marks=pytest.mark.long)], ids=["usual", "all"])
def test_every_variant_chooses_the_same_zero(workers, names):
    source = """kernel void k(global float8 *out, global const float *in) {
        float x = in[get_global_id(0) % 2], y = in[get_global_id(0) / 2 % 2], most = 0;
        for (int j = 0; j < 2; j++) most = fmax(j ? x : y, most);
        out[get_global_id(0)] = (float8)(fmax(x, y), fmax(y, x), fmin(x, y), fmin(y, x),
                                         fmax(0.0f, x), most, maxmag(x, y), maxmag(y, x));
    }"""
    results = {workers[name](source, np.ones((32, 8), f32), f32([0.0, -0.0])).tobytes() for name in names}
    assert len(results) == 1


def next_subnormal(u, v, sign, infinity):
    x, y = ((each & ~infinity).view(f"f{u.itemsize}") for each in (u, v))
    return np.where(x == y, y, np.nextafter(x, y)).view(u.dtype)


BIT_WORK = {
    "u & ~SIGN": lambda u, v, sign, infinity: u & ~sign,
    "u ^ SIGN": lambda u, v, sign, infinity: u ^ sign,
    "u | SIGN": lambda u, v, sign, infinity: u | sign,
    "u & ~SIGN | v & SIGN": lambda u, v, sign, infinity: u & ~sign | v & sign,
    "v & 1 ? u ^ SIGN : u & ~SIGN": lambda u, v, sign, infinity: np.where(v & 1, u ^ sign, u & ~sign),
    "(u & ~SIGN) == 0": lambda u, v, sign, infinity: u & ~sign == 0,
    "(u & ~SIGN) != 0": lambda u, v, sign, infinity: u & ~sign != 0,
    "(u & INFINITE) == 0": lambda u, v, sign, infinity: u & infinity == 0,
    "(u & ~SIGN) > INFINITE": lambda u, v, sign, infinity: u & ~sign > infinity,
    "BITS(nextafter(REAL(u & ~INFINITE), REAL(v & ~INFINITE)))": next_subnormal,
}


@pytest.mark.parametrize("real, word, bytes", [("half", "ushort", 2), ("float", "uint", 4), ("double", "ulong", 8)])
def test_integer_work_on_the_bits_of_reals_is_exact(run_each, real, word, bytes):
    """Also for NaNs, and for the subnormal numbers that a device's arithmetic may take for zero."""
    sign, infinity = np.array([-0.0, np.inf], f"f{bytes}").view(f"u{bytes}")
    sizes = np.array([0, 1, 2, 77, ~(sign | infinity), infinity - 1, infinity, infinity + 1, ~sign - 5], sign.dtype)
    u, v = (each.ravel() for each in np.meshgrid(*[np.r_[sizes, sizes | sign]] * 2))
    # Each has numbers of its own, as LLVM does more with those that have one use. The sum keeps them reals.
    steps = (
        f"x = in[{2 * at} * n + i], y = in[{2 * at + 1} * n + i], sum += x + y, u = BITS(x), v = BITS(y);"
        f"out[{at} * n + i] = {work};"
        for at, work in enumerate(BIT_WORK)
    )
    source = f"""#pragma OPENCL EXTENSION cl_khr_fp16 : enable
    #define BITS(x) as_{word}(x)
    #define REAL(u) as_{real}(({word})(u))
    kernel void k(global {word} *out, global const {real} *in, global {real} *sums) {{
        int i = get_global_id(0), n = get_global_size(0);
        {real} x, y, sum = 0;
        {word} u, v, SIGN = {sign}ul, INFINITE = {infinity}ul;
        {"".join(steps)}
        sums[i] = sum;
    }}"""
    given, blank = np.tile([u, v], (len(BIT_WORK), 1)), np.zeros((len(BIT_WORK), len(u)), u.dtype)
    out = run_each(source, blank, given, np.zeros_like(u), size=len(u))
    for found, (work, expect) in zip(out, BIT_WORK.items(), strict=True):
        assert_array_equal(found, expect(u, v, sign, infinity), work)


def test_fma_takes_a_subnormal_factor_with_its_sign_or_as_zero(run_each, device):
    source = "kernel void k(global double *p) { p[0] = fma(p[0], p[1], p[2]); }"
    found = run_each(source, np.float64([-(2.0**-1030), -(2.0**1023), 1]), size=1)[0]
    assert found == 1 + 2.0**-7 or (found == 1 and not device.double_fp_config & cl.device_fp_config.DENORM)
