"""Work-group and sub-group functions, in groups that sub-groups do not divide."""

import numpy as np
import pytest
from componentwise import PREAMBLE, REALS, TYPES

OPERATIONS = {"add": np.add, "min": np.minimum, "max": np.maximum}
FORMS = ("reduce", "scan_inclusive", "scan_exclusive")
LOCAL = (5, 3, 3)
ITEMS = 45


def run_calls(run, name, calls):
    """Gives the input of two groups, each item's sub-group id, and a row of results for each call."""
    x = np.random.default_rng(0).integers(-9, 10, 2 * ITEMS).astype(TYPES[name])
    stores = "".join(f"out[{at * len(x)} + i] = {call};" for at, call in enumerate(calls))
    source = f"""{PREAMBLE}kernel void k(global {name} *out, global {name} *in, global uint *sub_groups) {{
        size_t i = get_group_id(1) * {ITEMS} + get_local_linear_id();
        {name} x = in[i];
        uint lane = get_sub_group_local_id();
        sub_groups[i] = get_group_id(1) * get_num_sub_groups() + get_sub_group_id();
        {stores}
    }}"""
    out, sub_groups = np.zeros((len(calls), len(x)), x.dtype), np.zeros(len(x), np.uint32)
    run(source, out, x, sub_groups, size=(5, 6, 3), local=LOCAL, options="-cl-std=CL3.0")
    return x, sub_groups, out


def collective(form, operation, x):
    least, most = (-np.inf, np.inf) if x.dtype in REALS.values() else (np.iinfo(x.dtype).min, np.iinfo(x.dtype).max)
    scan = OPERATIONS[operation].accumulate(x, dtype=x.dtype)
    if form == "scan_exclusive":
        return np.insert(scan[:-1], 0, {"add": 0, "min": most, "max": least}[operation])
    return scan if form == "scan_inclusive" else np.full_like(x, scan[-1])


@pytest.mark.parametrize(
    ("scope", "name"),
    [("work", "int"), ("work", "ulong"), ("work", "float"), ("sub", "char"), ("sub", "uint"), ("sub", "double")]
    + [pytest.param(scope, "half", marks=pytest.mark.long) for scope in ("work", "sub")],
)
def test_reductions_and_scans(run_each, scope, name):
    cases = [(form, operation) for form in FORMS for operation in OPERATIONS]
    x, sub_groups, out = run_calls(
        run_each, name, [f"{scope}_group_{form}_{operation}(x)" for form, operation in cases]
    )
    groups = np.arange(len(x)) // ITEMS if scope == "work" else sub_groups
    for found, case in zip(out, cases, strict=True):
        for group in np.unique(groups):
            np.testing.assert_array_equal(found[groups == group], collective(*case, x[groups == group]), str(case))


def test_work_group_broadcasts_and_votes(run_each):
    calls = ["work_group_broadcast(x, 4, 1, 2)", "work_group_any(i == 50)", "work_group_all(i < 89 ? -2 : 0)"]
    x, _, out = run_calls(run_each, "long", calls)
    np.testing.assert_array_equal(out, np.repeat([x[[39, ITEMS + 39]], [0, 1], [1, 0]], ITEMS, axis=1))


@pytest.mark.parametrize("name", ["short", "float", "long"])
def test_sub_group_shuffles(run_each, name):
    sources = {
        "sub_group_broadcast(x, 3)": lambda lane, size: lane * 0 + 3,
        f"sub_group_broadcast(({name}3)(0, x, 0), 2).y": lambda lane, size: lane * 0 + 2,
        "sub_group_shuffle(x, lane * 5 % 13)": lambda lane, size: lane * 5 % 13,
        "sub_group_shuffle_xor(x, 6)": lambda lane, size: lane ^ 6,
        "sub_group_shuffle_up(x, 2)": lambda lane, size: lane - 2,
        "sub_group_shuffle_down(x, 3)": lambda lane, size: lane + 3,
        "sub_group_rotate(x, -3)": lambda lane, size: (lane - 3) % size,
        "sub_group_clustered_rotate(x, 1, 4)": lambda lane, size: lane // 4 * 4 + (lane + 1) % 4,
    }
    others = [
        "get_sub_group_size()",
        "get_max_sub_group_size()",
        "sub_group_any(lane == 14)",
        "sub_group_all(lane < 13)",
    ]
    x, sub_groups, out = run_calls(run_each, name, [*sources, *others])
    size = int((sub_groups == 0).sum())
    for group in np.unique(sub_groups):
        values, rows = x[sub_groups == group], out[:, sub_groups == group]
        for found, (call, source) in zip(rows, sources.items(), strict=False):
            lanes = source(np.arange(len(values)), size)
            exists = (lanes >= 0) & (lanes < len(values))
            np.testing.assert_array_equal(found[exists], values[lanes[exists]], call)
        assert ([len(values), size, len(values) > 14, len(values) <= 13] == rows[len(sources) :].T).all()


@pytest.mark.parametrize("name", ["uchar", "half"])
def test_a_broadcast_of_wide_vectors_from_a_lane_in_memory(run, sub_group_size, name):
    lane = min(5, sub_group_size - 1)
    source = f"""{PREAMBLE}kernel void k(global {name}16 *x, global uint *lanes) {{
        size_t i = get_global_id(0);
        x[i] = sub_group_broadcast(x[i], lanes[i]);
    }}"""
    x = np.arange(8 * 16).reshape(8, 16).astype(TYPES[name])
    out = run(source, x.copy(), np.full(8, lane, np.uint32), local=8, options="-cl-std=CL3.0")
    np.testing.assert_array_equal(out, x[np.arange(8) // sub_group_size * sub_group_size + lane])
