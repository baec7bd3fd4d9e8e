"""The lanes that a warp's shuffles, votes and fences wait for, and on a GPU that those are the right ones."""

import re

import numpy as np
import pytest
from harness.ptx import HOT, compile_for_gpu
from random_kernels.synchronising import Synchronising

from cruller.opencl.abi import Variant

CL3 = "-cl-std=CL3.0"
DRIFT = "uint x = get_global_id(0), l = get_sub_group_local_id(); while (x % 7 && x % 5) x = x * 3 + 1;"


def ptx_of(body, local=64):
    variant = Variant(HOT, 0, 0, (local, 1, 1), (4 * local, 1, 1))
    return compile_for_gpu(f"kernel void k(global uint *p) {{ {body} }}", variant, CL3)[0].image.decode()


def masks(ptx):
    return set(re.findall(r"(?:shfl\.sync|vote\.sync|bar\.warp\.sync)\S*\s.*?(\S+);", ptx))


@pytest.mark.parametrize(
    "call",
    ["sub_group_reduce_add(x)", "work_group_scan_inclusive_max(x)", "sub_group_shuffle(x, 3)", "sub_group_elect()"],
)
def test_a_call_that_all_lanes_reach_waits_for_all(call):
    whole, partial = (ptx_of(f"{DRIFT} p[get_global_id(0)] = {call};", local) for local in (64, 40))
    assert masks(whole) == {"-1"} and "-1" not in masks(partial) and "activemask" not in whole + partial


def test_the_lanes_behind_a_branch_are_those_that_voted_for_it():
    ptx = ptx_of(f"{DRIFT} if (x & 8) p[l] = sub_group_shuffle(x, 3);")
    (voted,) = re.findall(r"vote\.sync\.ballot\.b32\s+(%\w+), %\w+, -1", ptx)
    assert masks(ptx) == {"-1", voted}


@pytest.mark.parametrize(("more", "fences"), [("", 0), ("p[99] = atomic_inc(p);", 1)])
def test_a_local_fence_gathers_its_warp_and_stays_only_if_others_could_tell(more, fences):
    ptx = ptx_of(f"local uint t[64]; t[get_local_id(0)] = *p; mem_fence(CLK_LOCAL_MEM_FENCE); p[1] = t[*p]; {more}")
    assert (ptx.count("bar.warp.sync"), ptx.count("fence")) == (1, fences)


@pytest.mark.usefixtures("gpu")
@pytest.mark.parametrize("local", [96, 40])
def test_lanes_that_have_drifted_apart_meet_again_behind_branches_and_in_loops(run_each, local):
    source = f"""kernel void k(global uint4 *out) {{
        uint own = get_sub_group_local_id(), turns = 0, sum = 0;
        if (own % 3) {{
            for (int turn = 0; turn < own % 5; turn++) {{ {DRIFT} turns += popcount(sub_group_ballot(x | 1).x); }}
            {DRIFT}
            sum = sub_group_non_uniform_reduce_add(own + (x == 1));
        }}
        out[get_global_id(0)] = (uint4)(turns, sum, sub_group_ballot(1).x, 0);
    }}"""
    out = run_each(source, np.zeros((local, 4), np.uint32), local=local, options=CL3)
    for first in range(0, local, 32):
        lanes = np.arange(min(32, local - first))
        taken = lanes[lanes % 3 != 0]
        turns = [sum((taken % 5 > turn).sum() for turn in range(lane % 5)) * (lane in taken) for lane in lanes]
        expected = np.c_[turns, np.isin(lanes, taken) * taken.sum(), np.full_like(lanes, 2 ** len(lanes) - 1)]
        assert np.array_equal(out[first : first + 32, :3], expected)


@pytest.mark.parametrize("seed", range(4))
def test_kernels_that_lock_and_wait_assemble(seed):
    assert compile_for_gpu(Synchronising(seed).source, options=CL3)


JOBS = """for (;;) {
    while (atomic_cmpxchg(p, 0, 1)) {}
    uint job = ((volatile global uint *)p)[1];
    if (job >= 200) { atomic_xchg(p, 0); break; }
    ((volatile global uint *)p)[1] = job + sub_group_elect();
    atomic_xchg(p, 0);
    p[2 + job] = 1 + sub_group_elect();
}"""


def test_the_holder_of_a_lock_waits_for_no_lane():
    ptx = ptx_of(JOBS)
    assert masks(ptx) and masks(ptx) <= set(re.findall(r"activemask\.b32\s+(%\w+)", ptx))


@pytest.mark.usefixtures("gpu")
def test_lanes_that_share_out_jobs_under_a_lock_may_vote(run_each):
    out = run_each(
        f"kernel void k(global uint *p) {{ {JOBS} }}", np.zeros(202, np.uint32), size=64, local=64, options=CL3
    )
    assert out[1] == 200 and out[2:].all()
