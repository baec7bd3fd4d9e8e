"""Each conversion, rounding and saturation against exact rational arithmetic."""

import math
from fractions import Fraction

import numpy as np
import pytest
from componentwise import INTEGERS, PREAMBLE, REALS, TYPES, check, same, samples, saturated, wrapped
from harness.abilities import flushed

ROUNDINGS = {"_rte": round, "_rtz": math.trunc, "_rtp": math.ceil, "_rtn": math.floor}


def rounded(value, dtype, rounding):
    """A Python number in a floating-point type."""
    if value == 0 or not math.isfinite(value):
        return value
    info, exact = np.finfo(dtype), Fraction(value)
    exponent = value.bit_length() if isinstance(value, int) else math.frexp(value)[1]
    unit = Fraction(2) ** (max(exponent - 1, info.minexp) - info.nmant)
    magnitude = abs(ROUNDINGS[rounding](exact / unit) * unit)
    if magnitude > float(info.max):
        outward = rounding in ("_rte", "_rtp" if value > 0 else "_rtn")
        magnitude = math.inf if outward else float(info.max)
    return math.copysign(magnitude, value)


def inputs_of(dtype):
    """With the neighbours of each power of two, and of the ties above it, where every type has its limits."""
    powers = [2**bit + tie for bit in range(65) for tie in (0, *(2**bit >> digits for digits in (11, 24, 53)))]
    near = [sign * (value + step) for value in [*powers, 65504, 65520] for step in (-1, 0, 1) for sign in (1, -1)]
    if np.issubdtype(dtype, np.integer):
        return np.concatenate([*samples(dtype, count=200), np.unique(wrapped(near, dtype))])
    with np.errstate(over="ignore"):
        reals = np.unique(np.array([*near, *(value / 2**25 for value in near[:400])], np.float64).astype(dtype))
        neighbours = [np.nextafter(reals, dtype(toward)) for toward in (0, np.inf)]
    return flushed(np.concatenate([*samples(dtype, count=200), reals, *neighbours]))


@pytest.mark.parametrize("lanes", [1, pytest.param(3, marks=pytest.mark.long)])
@pytest.mark.parametrize("source", TYPES)
def test_to_floating_point(run, source, lanes):
    x = inputs_of(TYPES[source])
    expected = {}
    for target, dtype in REALS.items():
        for rounding in ROUNDINGS:
            values = [rounded(value, dtype, rounding) for value in x.tolist()]
            expected[f"convert_{target}#{rounding}(x)"] = np.array(values, dtype)
        expected[f"convert_{target}#(x)"] = expected[f"convert_{target}#_rte(x)"]
    check(run, expected, x, lanes=lanes)


@pytest.mark.parametrize("lanes", [1, pytest.param(3, marks=pytest.mark.long)])
@pytest.mark.parametrize("source", TYPES)
def test_to_integers(run, source, lanes):
    x = inputs_of(TYPES[source])
    bounded = [0 if math.isnan(value) else min(max(value, -(2**65)), 2**65) for value in x.tolist()]
    expected = {}
    for target, dtype in INTEGERS.items():
        for suffix, to_integer in {"": math.trunc, **(ROUNDINGS if source in REALS else {})}.items():
            expected[f"convert_{target}#_sat{suffix}(x)"] = saturated(map(to_integer, bounded), dtype)
        if source in INTEGERS:
            expected[f"convert_{target}#(x)"] = wrapped(bounded, dtype)
    check(run, expected, x, lanes=lanes)


@pytest.mark.parametrize("source", REALS)
def test_rounding_to_integers_in_range(run, source):
    x = (np.arange(-500, 500) / 4).astype(TYPES[source])
    expected = {
        f"convert_{target}{suffix}(x)": wrapped(map(to_integer, x.tolist()), INTEGERS[target])
        for target in ("char", "short", "int", "long")
        for suffix, to_integer in ROUNDINGS.items()
    }
    check(run, expected, x)


@pytest.mark.parametrize("source", ["float", "double"])
def test_half_stores_round_as_they_say(run_each, source):
    x = inputs_of(TYPES[source])
    stores = "".join(f"vstore_half{suffix}(x[i], 5 * i + {at}, out);" for at, suffix in enumerate(ROUNDINGS))
    kernel = f"""{PREAMBLE}kernel void k(global half *out, global {source} *x) {{
        size_t i = get_global_id(0); {stores} out[5 * i + 4] = x[i];
    }}"""
    found = run_each(kernel, np.zeros((len(x), 5), np.float16), x)
    wanted = [[rounded(value, np.float16, suffix) for suffix in (*ROUNDINGS, "_rte")] for value in x.tolist()]
    assert same(found, np.float16(wanted)).all()


def test_every_half_loads(run_each):
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    kernel = (
        "kernel void k(global float *out, global half *x) { out[get_global_id(0)] = vload_half(get_global_id(0), x); }"
    )
    assert same(run_each(kernel, np.zeros(1 << 16, np.float32), halves), halves.astype(np.float32)).all()
