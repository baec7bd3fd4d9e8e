"""Generated kernels of any length, in the shapes that unrolling and code generators give.

Each repeats one step on the unsigned numbers a and b. The same step in NumPy gives the expected result.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from job import Job

ITEMS, GROUP, TABLE = 128, 64, 4096
IDS = np.arange(ITEMS)
VALUES = np.random.default_rng(1).integers(0, 1 << 32, TABLE + ITEMS, np.uint32)
FRAME = """kernel void large(global uint *out, global const uint *in) {{
    local uint slots[2][{group}];
    uint i = get_global_id(0), id = get_local_id(0), a = in[i], b = i;
    uint16 v = 0;
{steps}
    out[i] = a ^ b ^ v.s0 ^ v.s5 ^ v.sf;
}}
"""


@dataclass
class Shape:
    instructions: int  # about how many one step has
    text: str  # $ stands for the number of the step
    step: Callable  # from a, b, v and that number to the next a, b and v

    def source(self, instructions):
        steps = (f"    {self.text.replace('$', f'{n}u')}" for n in range(instructions // self.instructions))
        return FRAME.format(group=GROUP, steps="\n".join(steps))

    def job(self, instructions):
        def expected():
            a, b, v = VALUES[:ITEMS], IDS.astype(np.uint32), np.zeros((16, ITEMS), np.uint32)
            for n in range(instructions // self.instructions):
                a, b, v = self.step(a, b, v, n)
            return a ^ b ^ v[0] ^ v[5] ^ v[15]

        return Job(np.empty(ITEMS, np.uint32), [VALUES], (ITEMS,), (GROUP,), expected)


def _loop(a, b, v, n):
    for turn in range(3):
        b = np.where(turn < a & 3, b * 5 + n, b)
    return a + b, b, v


SHAPES = {
    "arithmetic": Shape(
        4, "a += b ^ $; b = rotate(b, 7u) ^ a;", lambda a, b, v, n: (a := a + (b ^ n), (b << 7 | b >> 25) ^ a, v)
    ),
    "memory": Shape(
        7,
        f"out[i] = a; a = a * 3 + in[i + $ % {TABLE}];",
        lambda a, b, v, n: (a * 3 + VALUES[IDS + n % TABLE], b, v),
    ),
    "branches": Shape(
        12,
        f"if (a & 64) b ^= in[i + $ % {TABLE}]; a += b + $;",
        lambda a, b, v, n: (a + (b := np.where(a & 64, b ^ VALUES[IDS + n % TABLE], b)) + n, b, v),
    ),
    "loops": Shape(12, "for (uint j = 0; j < (a & 3); j++) b = b * 5 + $; a += b;", _loop),
    "vectors": Shape(
        48,  # counting each component
        "v = (v.s123456789abcdef0 >> 3) + v * (a + $); v.s0 ^= b;",
        lambda a, b, v, n: (a, b, (np.roll(v, -1, 0) >> 3) + v * (a + n) ^ np.eye(16, 1, dtype=np.uint32) * b),
    ),
    "barriers": Shape(
        100,  # far fewer, but no real kernel has more than a thousand
        "slots[$ % 2][id] = a; barrier(CLK_LOCAL_MEM_FENCE); a = slots[$ % 2][id ^ 1] * 3 + b; b += a >> 9;",
        lambda a, b, v, n: (a := a[IDS ^ 1] * 3 + b, b + (a >> 9), v),
    ),
}
