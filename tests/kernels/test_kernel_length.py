"""Kernels long enough to be compiled in pieces. Each repeats one step, in which $ is the step's number."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

IDS = np.arange(74)
VALUES = np.random.default_rng(0).integers(0, 1 << 32, 2000, np.uint32)


def loop(a, b, n):
    for turn in range(3):
        b = np.where(turn < a & 3, b * 5 + n, b)
    return a + b, b


# How many steps, the step, and the same from a and b to the next a and b.
STEPS = {
    "straight": (
        1100,
        "a += b ^ $; b = rotate(b, 7u) ^ a;",
        lambda a, b, n: (a := a + (b ^ n), (b << 7 | b >> 25) ^ a),
    ),
    "loops": (260, "for (uint j = 0; j < (a & 3); j++) b = b * 5 + $; a += b;", loop),
    "barriers": (
        60,
        "slots[$ % 2][id] = a + in[i + $]; barrier(CLK_LOCAL_MEM_FENCE); a = slots[$ % 2][36 - id] * 3 + b; b += a;",
        lambda a, b, n: (a := (a + VALUES[IDS + n]).reshape(2, 37)[:, ::-1].ravel() * 3 + b, b + a),
    ),
}


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("barriers", "-g"),
        pytest.param("straight", "", marks=pytest.mark.long),
        pytest.param("loops", "", marks=pytest.mark.long),
    ],
)
def test_a_long_kernel_in_a_loop(run_each, name, options):
    count, text, step = STEPS[name]
    steps = "\n".join(text.replace("$", f"{n}u") for n in range(2 * count))
    source = f"""kernel void k(global uint *out, global const uint *in, int rounds) {{
        local uint slots[2][37];
        uint i = get_global_id(0), id = get_local_id(0), a = in[i], b = i;
        for (int round = 0; round < rounds; round++) {{ {steps} }}
        out[i] = a ^ b;
    }}"""
    a, b = VALUES[IDS], IDS.astype(np.uint32)
    for n in [*range(2 * count)] * 2:
        a, b = step(a, b, n)
    assert_array_equal(run_each(source, np.zeros(74, np.uint32), VALUES, np.int32(2), local=37, options=options), a ^ b)
