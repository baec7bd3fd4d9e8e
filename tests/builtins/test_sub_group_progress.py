"""`cl_khr_subgroups` promises that a sub-group goes on while another of its group waits for it."""

import numpy as np
import pytest

pytestmark = pytest.mark.needs("progress")


def test_the_extension_is_offered(run, device):
    assert "cl_khr_subgroups" in device.extensions.split() and device.sub_group_independent_forward_progress
    assert run("kernel void k(global int *p) { *p = cl_khr_subgroups; }", np.zeros(1, np.int32))[0] == 1


@pytest.mark.parametrize(
    "wait",
    [
        "while (!atomic_load(next));",
        "if (get_sub_group_local_id() == 0) while (!atomic_load(next));",
        "while (sub_group_any(!atomic_load(next)));",
        "while (!sub_group_broadcast(get_sub_group_local_id() ? 0 : atomic_load(next), 0));",
    ],
    ids=["all items", "one item", "vote", "broadcast"],
)
def test_each_sub_group_waits_for_the_next(run_each, wait):
    source = f"""kernel void k(global int *out, global atomic_int *totals) {{
        uint own = get_sub_group_id();
        global atomic_int *next = totals + own + 1;
        if (own + 1 < get_num_sub_groups()) {{ {wait} }}
        sub_group_barrier(CLK_GLOBAL_MEM_FENCE);
        int total = atomic_load(next) + sub_group_reduce_add(1);
        if (get_sub_group_local_id() == 0) atomic_store(totals + own, total);
        if (get_local_id(0) == 0) *out = total;
    }}"""
    items = 100
    out, totals = np.zeros(1, np.int32), np.zeros(items + 1, np.int32)
    assert run_each(source, out, totals, size=items, local=items, options="-cl-std=CL3.0")[0] == items
