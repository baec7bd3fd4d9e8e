"""What clang offers beyond OpenCL C, and would take from the C library."""

import math

import numpy as np
import pytest
from harness.ptx import compile_for_gpu

X, Y = 2.5, -0.75
# `#` stands for the suffix of a function's name. `second` and `number` are there to be written.
MATHS = {
    **{f"__builtin_{name}#(x)": getattr(math, name)(X) for name in ("acosh", "asinh", "cbrt", "erf", "erfc", "expm1")},
    **{"__builtin_lgamma#(x)": math.lgamma(X), "__builtin_tgamma#(x)": math.gamma(X), "__builtin_logb#(x)": 1},
    **{"__builtin_atanh#(y)": math.atanh(Y), "__builtin_log1p#(y)": math.log1p(Y), "__builtin_ilogb#(y)": -1},
    **{"__builtin_hypot#(x, y)": math.hypot(X, Y), "__builtin_fdim#(x, y)": X - Y, "__builtin_nextafter#(x, x)": X},
    **{"__builtin_fmod#(x * 0x1p60f, y)": math.fmod(X * 2**60, Y), "__builtin_remainder#(x, y)": math.remainder(X, Y)},
    **{"__builtin_ldexp#(x, y * 4)": X / 8, "__builtin_scalbn#(x, y * 4)": X / 8, "__builtin_powi#(x, y * 4)": X**-3},
    **{"__builtin_round#(x)": 3, "__builtin_lround#(-x)": -3, "__builtin_llround#(x)": 3},
    **{"__builtin_lrint#(-x)": -2, "__builtin_llrint#(x)": 2, "__builtin_canonicalize#(x)": X},
    "(second = __builtin_frexp#(x, &number), second + 10 * number)": X / 4 + 20,
    "(other = __builtin_modf#(x, &second), other + 10 * second)": 20.5,
    "(__builtin_sincos#(x, &second, &other), second + 10 * other)": math.sin(X) + 10 * math.cos(X),
    "(__builtin_sincospi#(x, &second, &other), second + 10 * other)": 1,
    "__real__ (z * z)": (complex(X, Y) ** 2).real,
    "__imag__ (z / (z + 1))": (complex(X, Y) / complex(X + 1, Y)).imag,
    "(long double)x * 1.5L / y": X * 1.5 / Y,
    "__builtin_sqrtl(x) + __builtin_cbrtl(x)": math.sqrt(X) + math.cbrt(X),
}
PRECISIONS = [("float", "f", np.float32), ("double", "", np.float64)]
BYTES = """kernel void k(global int *out, global uchar *text) {
    size_t i = get_global_id(0);
    uchar own[4] = {1, 2, 200, 0};
    int order = __builtin_memcmp(text, own, i);
    out[i] = 10 * ((order > 0) - (order < 0)) + !__builtin_bcmp(own, text, i);
}"""
EMPTY_ASSEMBLY = """kernel void k(global int *out) {
    int a = out[0], unset;
    long b = out[1];
    __asm__ volatile("" : "+r"(a), "=r"(unset), "+m"(out[0]), "+r"(b) : "r"(out) : "memory");
    __asm__("" : "+r"(a));
    __asm__ volatile(" \\n\\t");
    out[2] = 10 * a + b;
}"""
ATOMICS = """kernel void k(global int *out) {
    int own[4] = {1, 2, 3, 4};
    out[1] = __sync_val_compare_and_swap(own + out[0], 3, 7) + 10 * __sync_bool_compare_and_swap(own, 5, 6);
    out[2] = __sync_fetch_and_add(own + out[0], 1) + 10 * own[2] + 100 * own[0];
    __atomic_fetch_nand((global char *)out, 3, __ATOMIC_SEQ_CST);
}"""


def maths_kernel(real, suffix):
    lines = "".join(f"out[{at}] = {expression};\n" for at, expression in enumerate(MATHS))
    return f"""kernel void k(global {real} *out, {real} x, {real} y) {{
        {real} second, other; {real} _Complex z = __builtin_complex(x, y); int number;
        {lines.replace("#", suffix)}
    }}"""


@pytest.mark.parametrize(("real", "suffix", "dtype"), PRECISIONS)
def test_maths(run_each, real, suffix, dtype):
    found = run_each(maths_kernel(real, suffix), np.zeros(len(MATHS), dtype), dtype(X), dtype(Y), size=1)
    assert dict(zip(MATHS, found, strict=True)) == pytest.approx(MATHS, rel=16 * float(np.finfo(dtype).eps))


def test_bytes_compare_in_order_and_without_sign(run_each):
    assert list(run_each(BYTES, np.zeros(5, np.int32), np.array([1, 2, 3, 9], np.uint8))) == [1, 1, 1, -10, -10]


def test_atomics_on_any_memory(run_each):
    assert list(run_each(ATOMICS, np.array([2, 0, 0], np.int32), size=1)) == [0xFD, 3, 187]


def test_empty_assembly_passes_values_through(run_each):
    assert run_each(EMPTY_ASSEMBLY, np.array([3, 4, 0], np.int32), size=1)[2] == 34


@pytest.mark.parametrize(
    "source",
    [*(maths_kernel(real, suffix) for real, suffix, _ in PRECISIONS), BYTES, EMPTY_ASSEMBLY, ATOMICS],
    ids=["float", "double", "bytes", "assembly", "atomics"],
)
def test_a_gpu_needs_no_library(source):
    (code,) = compile_for_gpu(source)
    assert b".extern .func" not in code.image
