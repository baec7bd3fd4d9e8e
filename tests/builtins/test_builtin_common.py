"""Common, relational and geometric functions, and shuffles."""

import numpy as np
import pytest
from componentwise import NAMES, PREAMBLE, REALS, TYPES, check, evaluate, same, samples

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


@pytest.mark.parametrize("lanes", [1, 4])
@pytest.mark.parametrize("name", REALS)
def test_relations(run, name, lanes):
    x, y = samples(REALS[name], REALS[name])
    unordered = np.isnan(x) | np.isnan(y)
    truths = {
        **{"isequal(x, y)": x == y, "isnotequal(x, y)": x != y, "islessgreater(x, y)": (x < y) | (x > y)},
        **{
            "isgreater(x, y)": x > y,
            "isgreaterequal(x, y)": x >= y,
            "isless(x, y)": x < y,
            "islessequal(x, y)": x <= y,
        },
        **{"isordered(x, y)": ~unordered, "isunordered(x, y)": unordered, "signbit(x)": np.signbit(x)},
        **{"isfinite(x)": np.isfinite(x), "isinf(x)": np.isinf(x), "isnan(x)": np.isnan(x)},
        "isnormal(x)": np.isfinite(x) & (abs(x) >= np.finfo(x.dtype).smallest_normal),
    }
    true = np.int32(1) if lanes == 1 else np.dtype(f"i{x.itemsize}").type(-1)
    expected = {expression: truth * true for expression, truth in truths.items()}
    expected["step(x, y)"] = np.where(y < x, 0, 1).astype(x.dtype)
    expected["sign(x)"] = np.where(np.isnan(x), 0, np.where(x == 0, x, np.sign(x)))
    expected[f"bitselect(x, y, ({name}#)(-0.0))"] = np.copysign(x, y)
    check(run, expected, x, y, lanes=lanes)


@pytest.mark.parametrize("lanes", [1, 3])
@pytest.mark.parametrize("name", REALS)
def test_common_functions(run, name, lanes):
    inputs = np.random.default_rng(1).uniform([[-2], [3], [0]], [[2], [4], [1]], (3, 300)).astype(REALS[name])
    x, y, z = inputs.astype(np.longdouble)
    t, pi = np.clip((x - z) / (y - z), 0, 1), 4 * np.arctan(np.longdouble(1))
    expected = {
        **{"min(x, z)": np.minimum(x, z), "max(x, z)": np.maximum(x, z), "clamp(x, -z, z)": np.clip(x, -z, z)},
        f"clamp(x, ({name})0, ({name})1)": np.clip(x, 0, 1),
        **{"degrees(x)": x * 180 / pi, "radians(x)": x * pi / 180, "mad(z, y, y)": z * y + y},
        **{"mix(z, y, z)": z + (y - z) * z, f"mix(z, y, ({name})0.25)": z + (y - z) / 4},
        "smoothstep(z, y, x)": t * t * (3 - 2 * t),
    }
    info = np.finfo(inputs.dtype)
    for expression, found in evaluate(run, dict.fromkeys(expected, name), *inputs, lanes=lanes).items():
        np.testing.assert_allclose(
            found, expected[expression], 4 * info.eps, info.smallest_subnormal, err_msg=expression
        )


@pytest.mark.parametrize("lanes", [1, 2, 3, 4])
@pytest.mark.parametrize("name", REALS)
def test_geometry_at_any_scale(run, name, lanes):
    dtype, random = REALS[name], np.random.default_rng(lanes)
    info, type = np.finfo(dtype), f"{name}{lanes if lanes > 1 else ''}"
    a, b = random.uniform([[[1]], [[-2]]], [[[2]], [[-1]]], (2, 200, lanes)).astype(dtype).astype(np.longdouble)
    scale = 2.0 ** random.integers(info.minexp, info.maxexp - 4, (200, 1))
    length = np.sqrt((a * a).sum(1, keepdims=True))
    expected = {
        "dot(a, b)": (a * b).sum(1, keepdims=True),
        "length(a * s)": length * scale,
        "distance(a * s, b * s)": np.sqrt(((a - b) ** 2).sum(1, keepdims=True)) * scale,
        "normalize(a * s)": a / length,
        "normalize(a * 0)": a * 0,
        "normalize(b * HUGE)": -np.ones_like(a) / np.sqrt(np.longdouble(lanes)),
    }
    if name == "float":
        expected |= {"fast_length(a)": length, "fast_normalize(a)": a / length, "fast_distance(a, -a)": 2 * length}
    if lanes > 2:
        expected["cross(a, b) + 8"] = np.pad(np.cross(a[:, :3], b[:, :3]), ((0, 0), (0, lanes - 3))) + 8
    stores = "".join(f"out[{at} * 200 + i] = {expression};" for at, expression in enumerate(expected))
    kernel = f"""{PREAMBLE}kernel void k(global {type} *out, global {type} *as, global {type} *bs, global {name} *ss) {{
        int i = get_global_id(0); {type} a = as[i], b = bs[i]; {name} s = ss[i], HUGE = INFINITY; {stores}
    }}"""
    room = lanes + (lanes == 3)
    inputs = [np.pad(each, ((0, 0), (0, room - lanes))).astype(dtype) for each in (a, b)]
    out = run(kernel, np.zeros((len(expected), 200, room), dtype), *inputs, scale.astype(dtype), size=200)
    for found, (expression, wanted) in zip(out[..., :lanes], expected.items(), strict=True):
        ulps = 8192 if expression.startswith("fast") else 3
        np.testing.assert_allclose(
            found, np.broadcast_to(wanted, found.shape), ulps * float(info.eps), err_msg=expression
        )


@pytest.mark.parametrize("name", REALS)
def test_normalize_keeps_components_of_any_size(run, name):
    x, y = samples(REALS[name], REALS[name], count=3000)
    finite = np.isfinite(x) & np.isfinite(y) & (x != 0)
    x, y = x[finite], y[finite]
    (found,) = evaluate(run, {f"normalize(({name}2)(x, y)).x": name}, x, y).values()
    wanted = x / np.hypot(x.astype(np.longdouble), y)
    errors = abs(found - wanted) / abs(np.spacing(wanted.astype(x.dtype)))
    assert errors[~same(found, wanted.astype(x.dtype))].max(initial=0) <= 3


@pytest.mark.parametrize(
    ("name", "lanes", "results"), [("char", 16, 4), ("float", 4, 4), ("ushort", 2, 16), ("double", 8, 2)]
)
def test_shuffles_ignore_the_upper_bits_of_their_mask(run, name, lanes, results):
    random = np.random.default_rng(2)
    x = random.integers(0, 100, (50, 2 * lanes)).astype(TYPES[name])
    masks = random.integers(0, 256, (50, results)).astype(f"u{x.itemsize}")
    kernel = f"""kernel void k(global {name}{results} *out, global {name}{lanes} *x,
                               global {NAMES[masks.dtype]}{results} *masks) {{
        int i = get_global_id(0);
        out[2 * i] = shuffle(x[2 * i], masks[i]), out[2 * i + 1] = shuffle2(x[2 * i], x[2 * i + 1], masks[i]);
    }}"""
    out = run(kernel, np.zeros((50, 2, results), x.dtype), x, masks)
    np.testing.assert_array_equal(out[:, 0], np.take_along_axis(x, (masks % lanes).astype(int), 1))
    np.testing.assert_array_equal(out[:, 1], np.take_along_axis(x, (masks % (2 * lanes)).astype(int), 1))
