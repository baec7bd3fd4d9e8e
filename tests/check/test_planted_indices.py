"""A hot variant leaves out the checks that it can prove needless. These kernels lie just on each side of that line.

Each has one access, whose index and guards are random. A model runs it for all items, and the buffer then gets exactly
the size that it needs, or one element less.
"""

import os
import random
from collections import defaultdict
from itertools import product

import numpy as np
import pytest
from check_hosts import check_script

pytestmark = pytest.mark.cpu_only
MOST_ELEMENTS = 1 << 20
# These mean in the model what they do in OpenCL C.
MACROS = "#define DIV(a, b) ((a) / (b))\n#define REM(a, b) ((a) % (b))\n#define BELOW(a, b) ((uint)(a) < (uint)(b))\n"
MACROS += "#define BYTE(a) ((int)(char)(a))\n#define IF(c, a, b) ((c) ? (a) : (b))\n#define and &&\n#define or ||\n"
FUNCTIONS = {
    "DIV": lambda a, b: int(a / b),
    "REM": lambda a, b: a - b * int(a / b),
    "BELOW": lambda a, b: a % 2**32 < b % 2**32,
    "BYTE": lambda a: (a + 128) % 256 - 128,
    "IF": lambda c, a, b: a if c else b,
    "clamp": lambda a, low, high: min(max(a, low), high),
}


def expression(rng, depth):
    if not depth:
        return rng.choice(["x", "x", "y", "l", "g", "k", "p", "n", str(rng.randrange(5))])
    a, b, number = expression(rng, depth - 1), expression(rng, rng.randrange(depth)), rng.choice([1, 2, 3, 7, 12, 13])
    return rng.choice([
        f"({a} + {b})", f"({a} + {b})", f"({a} - {b})", f"({a} * {number})", f"({a} * {b})", f"DIV({a}, {number})",
        f"REM({a}, {number})", f"({a} & {number})", f"({a} ^ {b})", f"({a} >> 1)", f"min({a}, {b})", f"max({a}, {b})",
        f"clamp({a}, 0, {number})", f"BYTE({a} * 23)", f"IF({condition(rng, 0)}, {a}, {b})",
    ])  # fmt: skip


def condition(rng, depth):
    a, b = expression(rng, rng.randrange(depth + 1)), rng.choice([expression(rng, 0), str(rng.randrange(12))])
    return (
        f"BELOW({a}, {b})" if rng.random() < 0.2 else f"({a} {rng.choice(['<', '<', '<=', '>', '>=', '!=', '=='])} {b})"
    )


def digits(rng):
    """Ids with factors that just keep items apart, or just fail to."""
    spans, terms, factor = {"x": 12, "l": 4, "g": 3, "y": 3, "k": rng.randint(1, 4)}, [], 1
    names = [*rng.choice([["x"], ["l", "g"]]), "y", *["k"] * rng.randrange(2)]
    for name in rng.sample(names, len(names)):
        terms.append(f"{name} * {factor}")
        factor = factor * spans[name] - (rng.random() < 0.2)
    return " + ".join(terms)


class Case:
    def __init__(self, seed):
        rng = random.Random(seed)
        self.n, self.start, self.step = rng.randint(1, 4), rng.choice([0, 0, 1]), rng.choice([1, 1, 2])
        self.stride, self.is_short = rng.choice([-2, 1, 5]), rng.random() < 0.5
        self.guard = rng.choice([" and ", " or "]).join(condition(rng, 1) for _ in range(rng.randrange(3))) or "1"
        make = rng.choice([digits, lambda rng: expression(rng, rng.randint(1, 3))])
        self.index = make(rng)
        self.writers = defaultdict(set)
        for x, y, (turn, k) in product(range(12), range(3), enumerate(range(self.start, self.n, self.step))):
            names = FUNCTIONS | dict(x=x, y=y, l=x % 4, g=x // 4, k=k, n=self.n, p=y + turn * self.stride)
            if eval(self.guard, names):
                self.writers[eval(self.index, names)].add((x, y))
        self.size = max(min(max(self.writers, default=0) + 1 - self.is_short, MOST_ELEMENTS), 1)

    def source(self, name):
        return f"""{MACROS}kernel void {name}(global int *out, int n) {{
            int x = get_global_id(0), y = get_global_id(1), l = get_local_id(0), g = get_group_id(0);
            for (int k = {self.start}, p = y; k < n; k += {self.step}, p += {self.stride})
                if ({self.guard}) out[{self.index}] = 1 + x + 12 * y; // {name}
        }}"""

    @property
    def kinds(self):
        inside = {index: items for index, items in self.writers.items() if 0 <= index < self.size}
        faults = {
            "out-of-bounds": len(inside) < len(self.writers),
            "race": any(len(each) > 1 for each in inside.values()),
        }
        return {kind for kind, happens in faults.items() if happens}


@pytest.mark.parametrize(
    "seeds",
    [range(60), *(pytest.param(range(at, at + 200), marks=pytest.mark.long) for at in (100, 300, 500))],
    ids=str,
)
def test_hot_variants_find_what_the_model_does(tmp_path, seeds):
    cases = {f"seed{seed}": Case(seed) for seed in seeds}
    script = f"""
        for source, size, n in {[(case.source(name), case.size, case.n) for name, case in cases.items()]!r}:
            build(source, "-w").all_kernels()[0](queue, (12, 3), (4, 1), ints(size), np.int32(n)).wait()
    """
    checked = check_script(tmp_path, script, env=os.environ | {"CRULLER_SPECIALIZE": "always"})
    assert checked.document["launches"] == len(cases), checked.report
    for name, case in cases.items():
        assert {each["kind"] for each in checked.errors if each["kernel"] == name} == case.kinds, case.source(name)
    assert np.ptp([len(case.kinds) for case in cases.values()]) == 2
