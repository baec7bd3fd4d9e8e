"""Kernels with tiny groups, whose lanes may lie across groups only if the items of a group share nothing."""

import numpy as np
import pytest
from harness import Runner
from harness.configurations import HOT

pytestmark = pytest.mark.cpu_only
ITEMS = 960


@pytest.fixture
def run_hot(queue):
    return Runner(queue, HOT)


@pytest.mark.parametrize(
    "call",
    [
        "reduce_add(x)",
        "scan_inclusive_max(x)",
        "broadcast(x, 0)",
        "broadcast(x, x / 1000)",
        "any(x & 1) ? x | 1 : x & ~1",
    ],
)
def test_a_work_group_function_sees_only_its_group_of_one(run_hot, call):
    source = f"""kernel void k(global int *data) {{
        int x = data[get_global_id(0)];
        data[get_global_id(0)] = work_group_{call};
    }}"""
    values = np.random.default_rng(0).integers(1000, size=ITEMS, dtype=np.int32)
    assert np.array_equal(run_hot(source, values.copy(), local=(1,), options="-cl-std=CL3.0"), values)


def test_the_dimension_of_a_query_may_vary(run_hot):
    source = """kernel __attribute__((reqd_work_group_size(2, 1, 1))) void k(global int *data) {
        int i = get_global_id(0);
        data[i] = get_local_id(data[i]) + 10 * get_local_size(data[i]) + 100 * get_group_id(data[i]);
    }"""
    ids = np.arange(ITEMS, dtype=np.int32)
    right = np.where(ids % 5, 10, ids % 2 + 20 + ids // 2 * 100)
    assert np.array_equal(run_hot(source, ids % 5, local=(2,)), right)


def test_a_broadcast_stays_in_its_group_where_llvm_forwards_no_store(queue):
    """A kernel with so many loops gets only a few of LLVM's passes."""
    loops = "for (int j = 0; j < 0; j++) x++;" * 501
    source = f"""kernel void k(global int *data) {{
        int x = data[get_global_id(0)];
        {loops}
        data[get_global_id(0)] = work_group_broadcast(x, x / 1000);
    }}"""
    values = np.random.default_rng(0).integers(1000, size=ITEMS, dtype=np.int32)
    run = Runner(queue, HOT | {"CRULLER_SCHEDULE": "width=8"})
    assert np.array_equal(run(source, values.copy(), local=(1,), options="-cl-std=CL3.0"), values)


@pytest.mark.parametrize("attribute", ["", "__attribute__((reqd_work_group_size(3, 1, 1)))"])
def test_a_last_group_may_be_smaller(run_hot, attribute):
    source = f"""kernel {attribute} void k(global int *out) {{
        out[get_global_id(0)] = get_local_size(0) + 10 * get_num_groups(0);
    }}"""
    program = run_hot.build(source, "-cl-std=CL3.0")
    for items in (ITEMS, ITEMS + 1):
        right = np.where(np.arange(items) < ITEMS, 3, 1) + 10 * -(-items // 3)
        assert np.array_equal(run_hot(program, np.zeros(items, np.int32), local=(3,)), right)
