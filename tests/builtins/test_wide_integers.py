"""`long long` has 128 bits in OpenCL C, so one literal such as `1LL` takes an expression beyond what CPUs can do."""

import random
from fractions import Fraction

import numpy as np
import pytest
from componentwise import REALS
from harness.ptx import compile_for_gpu

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
MODULUS = 1 << 128
EDGES = [1, 2, 3, 7, *((1 << bits) + step for bits in (31, 32, 63, 64, 96, 127) for step in (-1, 0, 1)), MODULUS - 1]

ARITHMETIC = """
kernel void k(global unsigned long long *out, global unsigned long long *xs, global unsigned long long *ys) {
    size_t i = get_global_id(0);
    unsigned long long x = xs[i], y = ys[i], product;
    long long a = x, b = y, signed_product;
    out += 8 * i;
    out[0] = x / y, out[1] = x % y, out[2] = a / b, out[3] = a % b, out[4] = x % 1000000007;
    out[5] = __builtin_mul_overflow(x, y, &product) + 2 * __builtin_mul_overflow(a, b, &signed_product);
    out[6] = signed_product, out[7] = (unsigned _BitInt(100))x / ((unsigned _BitInt(100))y | 1);
}"""
CONVERSIONS = """
kernel void k(global real *reals, global long long *whole, global long long *xs, global real *ys) {
    size_t i = get_global_id(0);
    reals[2 * i] = xs[i], reals[2 * i + 1] = (unsigned long long)xs[i];
    whole[2 * i] = ys[i], whole[2 * i + 1] = (unsigned long long)fabs(ys[i]);
}"""


def to_words(numbers):
    return np.array([divmod(number % MODULUS, 1 << 64)[::-1] for number in numbers], np.uint64)


def from_words(words):
    return [int(low) + (int(high) << 64) for low, high in words]


def signed(number):
    return number - MODULUS * (number >= MODULUS // 2)


def numbers(count, seed):
    """Of every length. Runs of ones and zeros are what makes long division correct its guesses."""
    choose = random.Random(seed)
    for _ in range(count):
        digits = [choose.choice([0, 1, 1 << 31, (1 << 32) - 1, choose.getrandbits(32)]) for _ in range(4)]
        yield sum(digit << 32 * at for at, digit in enumerate(digits)) >> choose.choice([0, choose.randrange(128)]) or 1


def arithmetic(x, y):
    a, b = signed(x), signed(y)
    quotient = int(Fraction(a, b))
    overflows = (x * y >= MODULUS) + 2 * (signed(a * b % MODULUS) != a * b)
    narrower = x % 2**100 // (y % 2**100 | 1)
    return x // y, x % y, quotient, a - quotient * b, x % 1000000007, overflows, a * b, narrower


def nearest(number, dtype):
    """NumPy would round twice, through a double."""
    unit = 1 << max(abs(number).bit_length() - np.finfo(dtype).nmant - 1, 0)
    return dtype(float(round(Fraction(number, unit)) * unit))


def test_one_literal_is_enough(run_each):
    source = "kernel void k(global long *o) { o[0] = (o[0] + 1LL) / 3; }"
    assert run_each(source, np.array([2**63 - 1]))[0] == 2**63 // 3


def test_division_and_overflow(run_each):
    pairs = [*((x, y) for x in [0, *EDGES] for y in EDGES), *zip(numbers(4000, 1), numbers(4000, 2), strict=True)]
    out = np.zeros((8 * len(pairs), 2), np.uint64)
    run_each(ARITHMETIC, out, *map(to_words, zip(*pairs, strict=True)), size=len(pairs))
    assert from_words(out) == [result % MODULUS for pair in pairs for result in arithmetic(*pair)]


def test_division_by_zero_does_not_trap(run_each):
    out = np.zeros((8, 2), np.uint64)
    run_each(ARITHMETIC, out, to_words([MODULUS - 1]), to_words([0]), size=1)
    assert from_words(out)[4] == (MODULUS - 1) % 1000000007


@pytest.mark.parametrize("real", REALS)
def test_conversions_round_once(run_each, real):
    dtype = REALS[real]
    ties = [(1 << top) + (1 << top - np.finfo(dtype).nmant - 1) + step for top in (64, 100, 126) for step in (-1, 0, 1)]
    xs = [0, *EDGES, *ties, *(-tie % MODULUS for tie in ties), *numbers(1000, 3)]
    ys = np.array([signed(x) / 3 for x in xs]).astype(dtype)
    ys[np.isinf(ys)] = -2.5
    reals, whole = np.zeros(2 * len(xs), dtype), np.zeros((2 * len(xs), 2), np.uint64)
    run_each(CONVERSIONS, reals, whole, to_words(xs), ys, size=len(xs), options=f"-Dreal={real}")
    np.testing.assert_array_equal(reals, [nearest(each, dtype) for x in xs for each in (signed(x), x)])
    assert from_words(whole) == [int(each) % MODULUS for y in ys for each in (y, abs(y))]


@pytest.mark.parametrize(
    ("source", "real"), [(ARITHMETIC, ""), *((CONVERSIONS, real) for real in REALS)], ids=["arithmetic", *REALS]
)
def test_a_gpu_needs_no_library(source, real):
    (code,) = compile_for_gpu(source, options=f"-Dreal={real}")
    assert b".extern .func" not in code.image
