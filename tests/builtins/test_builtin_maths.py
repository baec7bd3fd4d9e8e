"""Maths functions: their errors against mpmath, their exact results, and the values that the specification fixes."""

import math
from fractions import Fraction

import numpy as np
import pytest
from componentwise import REALS, check, evaluate, same, samples, special_values
from harness.abilities import flushed
from maths_errors import FUNCTIONS, worst_error

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
ROUGH = ["cos", "exp", "exp2", "exp10", "log", "log2", "log10", "powr", "rsqrt", "sin", "sqrt", "tan"]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_error_is_within_the_limit(run, name):
    for type, limit in zip(REALS, FUNCTIONS[name].limits, strict=True):
        error, point = worst_error(run, name, type, 400)
        assert error <= limit, f"{type} {name}{point}"


@pytest.mark.long
@pytest.mark.parametrize("name", FUNCTIONS)
def test_error_is_within_the_limit_on_each_cpu(run_each, name):
    for type, limit in zip(REALS, FUNCTIONS[name].limits, strict=True):
        error, point = worst_error(run_each, name, type, 2000)
        assert error <= limit, f"{type} {name}{point}"


@pytest.mark.parametrize("name", ["sin", "cos", "tan"])
def test_large_angles(run, name):
    x = np.float32(2 ** np.random.default_rng(0).uniform(14, 42, 1 << 18)) * np.resize(np.float32([1, -1]), 1 << 18)
    (found,) = evaluate(run, {f"{name}(x)": "float"}, x).values()
    wanted = getattr(np, name)(x.astype(float))
    assert (abs(found - wanted) / abs(np.spacing(np.float32(wanted)))).max() <= FUNCTIONS[name].limits[1]


@pytest.mark.parametrize("prefix", ["half_", "native_"])
@pytest.mark.parametrize("name", ROUGH)
def test_rough_forms_keep_ten_bits(run, name, prefix):
    domains = [(0.01, 1.5) if name in ("sin", "cos", "tan") else (0.01, 20)] * len(FUNCTIONS[name].domains)
    error, point = worst_error(run, name, "float", 200, prefix, domains)
    assert error <= 8192, point


@pytest.mark.parametrize("lanes", [1, 2])
@pytest.mark.parametrize("name", REALS)
def test_powers_with_literal_exponents(run, name, lanes):
    dtype = REALS[name]
    x = np.concatenate([*samples(dtype), np.linspace(-9, 9, 500, dtype=dtype)])
    exponents = {f"pow(x, ({name}#){y})": y for y in (0.5, 1, 2, 3, 7, 8)} | {"pown(x, (int#)5)": 5}
    for expression, found in evaluate(run, dict.fromkeys(exponents, name), x, lanes=lanes).items():
        exact = np.float_power(x.astype(np.longdouble), np.full(len(x), exponents[expression], np.longdouble))
        wanted = exact.astype(dtype)
        is_close = (wanted != 0) & (abs(found - exact) <= (1 if name == "half" else 8) * abs(np.spacing(wanted)))
        assert (same(found, wanted) | is_close).all(), expression


def test_relaxed_forms_keep_their_limits(run):
    x, y = np.random.default_rng(0).uniform([[-math.pi], [0.5]], [[math.pi], [2]], (2, 1000)).astype(np.float32)
    wide, base = x.astype(float), y.astype(float)
    expected = {
        **{"sin(x)": (np.sin(wide), 2**-11), "cos(x)": (np.cos(wide), 2**-11), "exp(x)": (np.exp(wide), 2**-15)},
        **{"log(y)": (np.log(base), 2**-21), "log2(y)": (np.log2(base), 2**-21), "pow(y, x)": (base**wide, 2**-15)},
        "sincos(x, &second), second": (np.cos(wide), 2**-11),
    }
    for expression, found in evaluate(
        run, dict.fromkeys(expected, "float"), x, y, options="-cl-fast-relaxed-math"
    ).items():
        wanted, limit = expected[expression]
        assert abs(found - wanted).max() <= limit, expression


def exact_remainder(x, y):
    """With the low bits of the quotient."""
    if not math.isfinite(x) or math.isnan(y) or y == 0:
        return math.nan, 0
    quotient = 0 if math.isinf(y) else round(Fraction(x) / Fraction(y))
    return math.remainder(x, y), abs(quotient) % 128 * (-1 if quotient < 0 else 1)


def exact_fma(x, y, z, dtype):
    if not all(map(math.isfinite, (x, y, z))) or x == 0 or y == 0:
        return z if math.isfinite(x) and math.isfinite(y) and math.isinf(z) else x * y + z
    exact, info = Fraction(x) * Fraction(y) + Fraction(z), np.finfo(dtype)
    exponent = abs(exact.numerator).bit_length() - exact.denominator.bit_length()
    unit = Fraction(2) ** (max(exponent, info.minexp) - info.nmant)
    magnitude = round(abs(exact) / unit) * unit
    return (math.inf if magnitude > float(info.max) else float(magnitude)) * (-1 if exact < 0 else 1)


@pytest.mark.parametrize("name", REALS)
def test_exact_functions(run_each, name):
    dtype = REALS[name]
    x, y = samples(dtype, dtype)
    n = np.resize(
        np.int32([0, 1, -1, 11, -24, 127, -149, 200, -300, 1023, -1074, 2100, -2100, 2**31 - 1, -(2**31)]), len(x)
    )
    fraction, whole = np.modf(x)
    mantissa, exponent = np.frexp(x)
    ordinary, remainders = (
        np.isfinite(x) & (x != 0),
        [exact_remainder(*pair) for pair in zip(x.tolist(), y.tolist(), strict=True)],
    )
    largest_fraction = np.nextafter(dtype(1), dtype(0))
    expected = {
        **{"floor(x)": np.floor(x), "ceil(x)": np.ceil(x), "trunc(x)": whole, "rint(x)": np.rint(x), "fabs(x)": abs(x)},
        "round(x)": np.copysign(abs(whole) + (abs(fraction) >= 0.5), x),
        **{"copysign(x, y)": np.copysign(x, y), "fdim(x, y)": np.where(x <= y, 0, x - y), "x / y": x / y},
        **{"fmin(x, y) + 0": np.fmin(x, y) + 0, "fmax(x, y) + 0": np.fmax(x, y) + 0},
        "maxmag(x, y) + 0": np.where(abs(x) > abs(y), x, np.where(abs(y) > abs(x), y, np.fmax(x, y))) + 0,
        "minmag(x, y) + 0": np.where(abs(x) < abs(y), x, np.where(abs(y) < abs(x), y, np.fmin(x, y))) + 0,
        "nextafter(x, y)": np.where(x == y, y, np.nextafter(x, y)),
        "ldexp(x, z)": np.ldexp(x.astype(np.longdouble), n).astype(dtype),
        **{"modf(x, &second)": fraction, "modf(x, &second), second": whole, "fract(x, &second), second": np.floor(x)},
        "fract(x, &second)": np.where(np.isinf(x) | (x == 0), fraction, np.minimum(x - np.floor(x), largest_fraction)),
        **{"frexp(x, &number)": mantissa, "frexp(x, &number), number": np.where(ordinary, exponent, np.int32(0))},
        "ilogb(x)": np.where(ordinary, exponent - 1, np.where(x == 0, -(2**31), 2**31 - 1)).astype(np.int32),
        "logb(x)": np.where(ordinary, exponent - 1, np.where(x == 0, -np.inf, abs(x))).astype(dtype),
        "fmod(x, y)": np.fmod(x, y),
        "remainder(x, y)": np.array([rest for rest, _ in remainders], dtype),
        "remquo(x, y, &number), number": np.int32([quotient for _, quotient in remainders]),
    }
    check(run_each, expected, x, y, n, options="-cl-fp32-correctly-rounded-divide-sqrt")


@pytest.mark.parametrize("name", REALS)
def test_fma_rounds_once(run_each, name):
    dtype = REALS[name]
    near = np.random.default_rng(3).uniform(1, 2, (3, 600)).astype(dtype)
    near[2, :300] = -near[0, :300] * near[1, :300]
    x, y, z = np.concatenate([np.array(samples(dtype, dtype, dtype))[:, ::7], near], axis=1)
    wanted = [exact_fma(*point, dtype) for point in zip(x.tolist(), y.tolist(), z.tolist(), strict=True)]
    check(run_each, {"fma(x, y, z)": np.array(wanted, dtype)}, x, y, z)


@pytest.mark.parametrize("name", REALS)
def test_special_values_are_those_of_c(run, name):
    dtype = REALS[name]
    grid = [each.ravel() for each in np.meshgrid(*[special_values(dtype)] * 2)]
    x, y = (each.astype(float) for each in grid)
    unary = "acos acosh asin asinh atan atanh cbrt cos cosh exp exp2 expm1 log log10 log1p log2 sin sinh sqrt tan tanh"
    expected = {f"{each}(x)": getattr(np, each.replace("a", "arc", each[0] == "a"))(x) for each in unary.split()}
    expected |= {"pow(x, y)": np.float_power(x, y), "atan2(x, y)": np.arctan2(x, y), "hypot(x, y)": np.hypot(x, y)}
    expected |= {"rsqrt(x)": 1 / np.sqrt(x), "exp10(x)": 10**x, "atan2pi(x, y)": np.arctan2(x, y) / np.pi}
    for expression, found in evaluate(run, dict.fromkeys(expected, name), *grid).items():
        wanted = expected[expression].astype(dtype)
        is_special = ~np.isfinite(x) | (x == 0) | np.isnan(wanted) | ("y" in expression and ~np.isfinite(y) | (y == 0))
        is_fixed = (
            is_special & (~np.isfinite(wanted) | (wanted == np.rint(wanted * 4) / 4)) & (abs(x) != np.finfo(dtype).max)
        )
        wrong = is_fixed & ~same(found, wanted) & ~(np.isfinite(x) & ("hypot" in expression))
        assert not wrong.any(), (expression, x[wrong], y[wrong], found[wrong])


EDGES = {
    "sinpi(x)": {0.0: 0.0, 1: 0.0, -2: -0.0, 0.5: 1, math.inf: math.nan},
    "cospi(x)": {0: 1, 0.5: 0.0, -1.5: 0.0, 1: -1, math.inf: math.nan},
    "tanpi(x)": {-0.0: -0.0, 1: -0.0, 2: 0.0, -1: 0.0, 0.5: math.inf, 1.5: -math.inf},
    "acospi(x)": {1: 0.0, -1: 1, 2: math.nan},
    "atanpi(x)": {-0.0: -0.0, math.inf: 0.5},
    "erf(x)": {-0.0: -0.0, math.inf: 1, -math.inf: -1},
    "erfc(x)": {math.inf: 0.0, -math.inf: 2, math.nan: math.nan},
    "tgamma(x)": {-0.0: -math.inf, -1: math.nan, 6: 120, math.inf: math.inf, -math.inf: math.nan},
    "lgamma(x)": {1: 0.0, 2: 0.0, 0: math.inf, -3: math.inf, -math.inf: math.inf},
    "lgamma_r(x, &number), number": {0.5: 1, -0.5: -1, -1.5: 1, -2: 0},
    "pown(x, 0)": {math.nan: 1, 0: 1, math.inf: 1},
    "pown(x, -3)": {-0.0: -math.inf, -2: -0.125, math.inf: 0.0},
    "rootn(x, 3)": {-8: -2, -0.0: -0.0},
    "rootn(x, -2)": {-0.0: math.inf, -1: math.nan},
    "powr(x, x - x)": {0: math.nan, -1: math.nan, 2: 1},
}


@pytest.mark.parametrize("name", REALS)
def test_special_values_that_opencl_adds(run, name):
    x = np.array([point for cases in EDGES.values() for point in cases], REALS[name])
    start = 0
    for expression, found in evaluate(run, dict.fromkeys(EDGES, name), x).items():
        wanted = np.array(list(EDGES[expression].values()), x.dtype)
        assert same(found[start : start + len(wanted)], wanted).all(), (expression, found[start : start + len(wanted)])
        start += len(wanted)


@pytest.mark.parametrize("name", REALS)
def test_vectors_give_the_bits_of_scalars(run, name):
    x, y = samples(REALS[name], REALS[name])
    expressions = ["exp(x)", "ldexp(x, 3)", f"fmax(x, ({name})2)", "sincos(x, &second) + second", "frexp(x, &number)"]
    types = dict.fromkeys(expressions, name) | {"ilogb(x)": "int", "remquo(x, y, &number), number": "int"}
    check(run, evaluate(run, types, x, y), x, y, lanes=3)


@pytest.mark.parametrize("name", ["float", "double"])
def test_a_subnormal_argument_is_itself_or_zero(run, name):
    info = np.finfo(REALS[name])
    x = np.array([info.smallest_subnormal, -info.smallest_normal / 3], REALS[name])
    expected = {"log(x)": np.log, "cbrt(x)": np.cbrt, "rsqrt(x)": lambda x: 1 / np.sqrt(x), "sqrt(x)": np.sqrt}
    for expression, found in evaluate(run, dict.fromkeys(expected, name), x).items():
        own, of_zero = (expected[expression](each) for each in (x, flushed(x)))
        assert (np.isclose(found, own, 1e-6, 0, equal_nan=True) | same(found, of_zero)).all(), expression
