"""A launch in quick code goes in stages, between which it may take other code. A kernel cannot tell."""

import numpy as np
import pytest
from harness.configurations import USUAL

pytestmark = pytest.mark.cpu_only

# Each item counts its visit, if its ids agree with each other.
COUNT_VISITS = """
SOURCE = '''
    void visit(global uint *visits, uint mark) {
        size_t at = 0;
        for (int axis = 2; axis >= 0; axis--)
            at = at * get_global_size(axis) + get_global_id(axis) - get_global_offset(axis);
        atomic_add(visits + at, mark);
    }
    kernel void groupless(global uint *visits) { visit(visits, 1); }
    kernel void grouped(global uint *visits) {
        bool is_consistent = true;
        for (int axis = 0; axis < 3; axis++)
            is_consistent &= get_global_id(axis) == get_global_offset(axis) + get_local_id(axis)
                                                    + get_group_id(axis) * get_enqueued_local_size(axis);
        barrier(CLK_GLOBAL_MEM_FENCE);
        visit(visits, is_consistent);
    }'''

def launch_at_random(seed, repeats):
    random = np.random.default_rng(seed)
    dimensions = seed // 2 % 3 + 1
    size = random.integers(1, int(10 ** (random.uniform(2, 5.5) / dimensions)) + 2, dimensions).tolist()
    local = random.integers(1, 10, dimensions).tolist() if random.integers(2) else None
    offset = random.choice([0, 1, 7, 1000], dimensions).tolist()
    program = run.build(SOURCE, "-cl-std=CL3.0")  # a new one has no measured speed, and so begins in stages
    visits = np.zeros(np.prod(size) + 64, np.uint32)
    for _ in range(repeats):
        run(program, visits, size=size, local=local, offset=offset, kernel=["groupless", "grouped"][seed % 2])
    assert (visits[:-64] == repeats).all() and not visits[-64:].any(), (seed, size, local, offset)
"""


@pytest.mark.parametrize("threads", ["5", pytest.param("1", marks=pytest.mark.long)])
def test_stages_in_quick_code_cover_every_item_once(script, tmp_path, threads):
    settings = {"CRULLER_CACHE_DIR": str(tmp_path / "cache"), "CRULLER_THREADS": threads}
    script(COUNT_VISITS + "launch_at_random(0, 1); launch_at_random(1, 1)", CRULLER_TIER="quick", **settings)
    # Without a compiler, no better code can end the stages.
    script(COUNT_VISITS + "for seed in range(240): launch_at_random(seed, 2)", CRULLER_PYTHON="/bin/false", **settings)


@pytest.mark.parametrize("seeds", [range(6), pytest.param(range(6, 126), marks=pytest.mark.long)], ids=str)
def test_stages_that_change_their_code_cover_every_item_once(script, seeds):
    script(COUNT_VISITS + f"for seed in {seeds}: launch_at_random(seed, 4)", CRULLER_TIER="mixed", CRULLER_THREADS="3")


@pytest.mark.parametrize(
    "size", [(96, 50), *(pytest.param(size, marks=pytest.mark.long) for size in [(1000,), (7, 33, 20)])], ids=str
)
def test_the_groups_that_the_driver_chooses_are_the_same_in_every_tier(workers, size):
    source = """kernel void k(global uint4 *seen) {
        for (int axis = 0; axis < 3; axis++)
            seen[3 * get_global_linear_id() + axis] =
                (uint4)(get_local_size(axis), get_local_id(axis), get_num_groups(axis), get_group_id(axis));
    }"""
    first, *others = (
        workers[name](source, np.zeros((np.prod(size), 3, 4), np.uint32), size=size, options="-cl-std=CL3.0")
        for name in (*USUAL, "mixed")
    )
    assert first[0, :, 0].prod() > 1
    assert all(np.array_equal(first, other) for other in others)
