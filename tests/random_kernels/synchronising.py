"""Seeded kernels of locks, tickets, flags and work lists. The model has no order to follow here, so each protocol
brings its own check."""

import math
import os
import random

import numpy as np

from random_kernels.protocols import BARRIER, IDLE, Protocols

_SHAPES = [(1,), (5,), (16,), (32,), (33,), (64,), (100,), (8, 8), (3, 5, 4)]
_TEMPLATE = """kernel void k(global int *out, global int *all_cells, global const int *keys, int one, int rounds) {{
    local int local_cells[{local_count}];
    int l = get_local_linear_id(), g = get_group_id(0), i = g * {size} + l, key = keys[i], seen;
    uint noise = i;
    for (int round = 0; round < rounds; round++) {{
        global int *global_cells = all_cells + round * {global_count};
        int {declarations};
        {BARRIER}
        for (int at = l; at < {local_count}; at += {size}) local_cells[at] = 0;
        {BARRIER}
        {body}
        {stores}
    }}
    out[rounds * {rows} * {items} + i] = noise;
}}"""


class Synchronising:
    """Like a `Case`, for `first_failure`."""

    options = "-cl-std=CL3.0 -w"

    def __init__(self, seed, more_options=""):
        source = random.Random(seed)
        self.local, groups, self.rounds = source.choice(_SHAPES), source.choice([1, 2, 2, 3, 9]), source.choice([1, 2])
        self.options += f" {more_options}"
        self.keys = np.random.default_rng(seed).integers(0, 50, (groups, math.prod(self.local)), np.int32)
        maker = Protocols(source, self.keys, min(2, len(os.sched_getaffinity(0))))
        self.protocols = [maker.any() for _ in range(source.choice([1, 1, 2, 3, 6]))]
        names = [f"mine{row}" for row in range(len(self.protocols))]
        body = [
            f"{{ {each.text.replace('MINE', name)} }} {source.choice(['', BARRIER])}"
            for name, each in zip(names, self.protocols, strict=True)
        ]
        stores = (f"out[(round * {len(names)} + {row}) * {self.keys.size} + i] = {n};" for row, n in enumerate(names))
        self.global_count = maker.cells["global"] + 1
        self.source = _TEMPLATE.format(
            local_count=maker.cells["local"] + 1,
            global_count=self.global_count,
            size=maker.size,
            items=self.keys.size,
            rows=len(names),
            declarations=", ".join(f"{name} = {IDLE}" for name in names),
            body="\n        ".join(body),
            stores=" ".join(stores),
            BARRIER=BARRIER,
        )

    def run(self, runner):
        out = np.zeros((self.rounds * len(self.protocols) + 1, *self.keys.shape), np.int32)
        cells, size = np.zeros(self.rounds * self.global_count, np.int32), list(self.local)
        size[0] *= len(self.keys)
        scalars = np.int32(1), np.int32(self.rounds)
        runner(self.source, out, cells, self.keys, *scalars, size=tuple(size), local=self.local, options=self.options)
        return {"out": out}

    def mismatch(self, buffers, peer=None):
        for protocol, values in zip(self.protocols * self.rounds, buffers["out"], strict=False):
            try:
                protocol.check(values)
            except AssertionError as error:
                return f"a value is wrong after {protocol.text}\n{error}"
        return None

    def saved(self):
        return f"// {len(self.keys)} groups of {self.local}, {self.rounds} rounds\n{self.source}"
