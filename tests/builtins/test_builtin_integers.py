"""Integer functions against Python's own integers."""

import numpy as np
import pytest
from componentwise import INTEGERS, NAMES, check, samples, saturated, wrapped


def unsigned_twin(dtype):
    return np.dtype(f"u{np.dtype(dtype).itemsize}")


@pytest.mark.parametrize("lanes", [1, 3, pytest.param(16, marks=pytest.mark.long)])
@pytest.mark.parametrize("name", INTEGERS)
def test_arithmetic(run, name, lanes):
    dtype = INTEGERS[name]
    inputs, bits = samples(dtype, dtype, dtype), np.iinfo(dtype).bits
    x, y, z = (array.astype(object) for array in inputs)
    pattern = x % (1 << bits)
    digits = [f"{value:0{bits}b}" for value in pattern]
    wrapping = {
        "hadd(x, y)": (x + y) >> 1,
        "rhadd(x, y)": (x + y + 1) >> 1,
        "min(x, y)": np.minimum(x, y),
        "max(x, y)": np.maximum(x, y),
        f"max(x, ({name})3)": np.maximum(x, 3),
        "clamp(x, min(y, z), max(y, z))": np.minimum(np.maximum(x, np.minimum(y, z)), np.maximum(y, z)),
        "mul_hi(x, y)": (x * y) >> bits,
        "mad_hi(x, y, z)": ((x * y) >> bits) + z,
        "rotate(x, y)": pattern << y % bits | pattern >> (bits - y % bits),
        "clz(x)": [bits - len(each.lstrip("0")) for each in digits],
        "ctz(x)": [bits - len(each.rstrip("0")) for each in digits],
        "popcount(x)": [each.count("1") for each in digits],
        "bit_reverse(x)": [int(each[::-1], 2) for each in digits],
        "bitselect(x, y, z)": x & ~z | y & z,
        "select(x, y, z)": np.where(z != 0 if lanes == 1 else (z >> bits - 1) & 1, y, x),
    }
    saturating = {"add_sat(x, y)": x + y, "sub_sat(x, y)": x - y, "mad_sat(x, y, z)": x * y + z}
    expected = {expression: wrapped(values, dtype) for expression, values in wrapping.items()}
    expected |= {expression: saturated(values, dtype) for expression, values in saturating.items()}
    unsigned = unsigned_twin(dtype)
    expected |= {"abs(x)": wrapped(abs(x), unsigned), "abs_diff(x, y)": wrapped(abs(x - y), unsigned)}
    if bits < 64:
        wider = np.dtype(f"{np.dtype(dtype).kind}{bits // 4}")
        expected[f"upsample(x, as_{NAMES[unsigned]}#(y))"] = wrapped(x << bits | y % (1 << bits), wider)
    if bits == 32:
        expected["mul24(x >> 8, y >> 8)"] = wrapped((x >> 8) * (y >> 8), dtype)
        expected["mad24(x >> 8, y >> 8, z)"] = wrapped((x >> 8) * (y >> 8) + z, dtype)
    check(run, expected, *inputs, lanes=lanes)


@pytest.mark.parametrize("name", INTEGERS)
def test_every_bit_field(run, name):
    dtype = INTEGERS[name]
    bits, unsigned = np.iinfo(dtype).bits, unsigned_twin(dtype)
    offsets, counts = np.uint32([(at, count) for at in range(bits + 1) for count in range(bits - at + 1)]).T
    inputs = [*(np.resize(array[::-1], len(counts)) for array in samples(dtype, dtype)), offsets, counts]
    x, y, offset, count = (array.astype(object) for array in inputs)
    mask, field = (1 << count) - 1, (x >> offset) % (1 << count)
    expected = {
        "bitfield_insert(x, y, z, w)": wrapped(x & ~(mask << offset) | (y & mask) << offset, dtype),
        "bitfield_extract_unsigned(x, z, w)": wrapped(field, unsigned),
        "bitfield_extract_signed(x, z, w)": wrapped(field - 2 * (field & (1 << count) >> 1), f"i{bits // 8}"),
    }
    check(run, expected, *inputs)


def test_dot_products(run):
    x, y, z = samples(np.uint32, np.uint32, np.uint32)
    expected = {}
    for signs in ("uu", "ss", "us", "su"):
        left, right = ("uchar" if sign == "u" else "char" for sign in signs)
        name = "uint" if signs == "uu" else "int"
        dtype, vectors = INTEGERS[name], f"as_{left}4(x), as_{right}4(y)"
        product = (x.view(INTEGERS[left]).astype(np.int64) * y.view(INTEGERS[right])).reshape(-1, 4).sum(axis=1)
        total = saturated(product + z.view(dtype), dtype)
        expected[f"dot({vectors})"] = expected[f"dot_4x8packed_{signs}_{name}(x, y)"] = product.astype(dtype)
        expected[f"dot_acc_sat({vectors}, as_{name}(z))"] = total
        expected[f"dot_acc_sat_4x8packed_{signs}_{name}(x, y, as_{name}(z))"] = total
    check(run, expected, x, y, z)


@pytest.mark.parametrize("name", ["char", "short", "int", "long"])
def test_any_and_all_read_the_top_bits(run, name):
    x, y, z = samples(*[INTEGERS[name]] * 3)
    negative = np.array([x, y, z]) < 0
    expected = {
        "any(x)": x < 0,
        f"any(({name}3)(x, y, z))": negative.any(0),
        f"all(({name}3)(x, y, z))": negative.all(0),
    }
    check(run, {expression: values.astype(np.int32) for expression, values in expected.items()}, x, y, z)
