"""Structs of random layout, moved between all kinds of memory. Their copies give LLVM's oddest types, such as i24."""

import random

import numpy as np
import pytest
from harness import Guarded
from numpy.testing import assert_array_equal

SCALARS = {"uchar": "u1", "ushort": "u2", "uint": "u4", "ulong": "u8", "float": "f4"}
SOURCE = """kernel void k(global S *out, global const S *in, S given) {
    local S shared[21];
    int i = get_global_id(0), id = get_local_id(0);
    S own[2] = {in[i], given}, s = in[i / 2];
    if (i % 3) s = own[i & 1];
    s.FIRST += 1;
    shared[id] = s;
    barrier(CLK_LOCAL_MEM_FENCE);
    S t = shared[20 - id];
    if (i & 4) t.LAST = s.LAST;
    out[i] = t;
}"""


def random_struct(seed):
    """Its definition, and its NumPy type."""
    pick = random.Random(seed).choice
    names = pick([["uchar"], ["uchar", "ushort"], list(SCALARS)])
    fields = [(f"f{number}", pick(names), pick([1, 1, 1, 3, 5])) for number in range(pick([2, 3, 5]))]
    is_packed = pick([False, False, True])
    members = " ".join(f"{type} {name}[{count}];" for name, type, count in fields)
    text = f"typedef struct {'__attribute__((packed))' * is_packed} {{ {members} }} S;\n"
    return text, np.dtype([(name, SCALARS[type], (count,)) for name, type, count in fields], align=not is_packed)


@pytest.mark.parametrize("seed", [*range(4), *(pytest.param(seed, marks=pytest.mark.long) for seed in range(4, 40))])
def test_copies_of_a_random_struct(run_each, seed):
    definition, dtype = random_struct(seed)
    first, last, ids = dtype.names[0], dtype.names[-1], np.arange(42)
    values = np.zeros(42, dtype)
    for name in dtype.names:
        values[name] = np.random.default_rng(seed).integers(0, 200, values[name].shape)
    s = values[np.where(ids % 3, np.where(ids & 1, 7, ids), ids // 2)]
    s[first][:, 0] += 1
    expected = s[ids.reshape(2, 21)[:, ::-1].ravel()]
    expected[last][ids & 4 > 0, 0] = s[last][ids & 4 > 0, 0]
    source = definition + SOURCE.replace("FIRST", f"{first}[0]").replace("LAST", f"{last}[0]")
    out = run_each(source, Guarded(np.zeros(42, dtype)), Guarded(values), values[7:8].tobytes(), local=21)
    assert_array_equal(out, expected, source)


@pytest.mark.parametrize(("length", "stride"), [(3, 3), (3, 4), (5, 8), (7, 8)])
def test_a_few_bytes_move_as_one_odd_integer(run_each, length, stride):
    source = f"""typedef struct {{ uchar bytes[{length}]; }} Part;
    kernel void k(global uchar *data) {{
        global Part *own = (global Part *)(data + {stride} * get_global_id(0));
        union {{ ulong word; Part part; }} u = {{0}};
        u.part = *own;
        barrier(CLK_GLOBAL_MEM_FENCE);
        u.word = u.word >> 8 | u.word << 8 * {length - 1};
        *own = u.part;
    }}"""
    data = np.random.default_rng(0).integers(0, 256, (64, stride), np.uint8)
    expected = np.c_[np.roll(data[:, :length], -1, 1), data[:, length:]]
    assert_array_equal(run_each(source, Guarded(data), local=32), expected)
