"""Kernels that lock and wait end under the checker too."""

import sys
from pathlib import Path

import pytest
from check_hosts import check, check_script

pytestmark = pytest.mark.cpu_only


def test_random_kernels_that_lock_and_wait_are_right():
    command = [sys.executable, "-m", "random_kernels", "103:107", "--synchronising", "--configurations", "general"]
    checked = check(command, cwd=Path(__file__).parents[1])
    assert "0 of 4 kernels failed" in checked.report
    assert set(checked.kinds) <= {"race"}  # from lock-step, and from flags that are not atomic


def test_a_short_chain_of_groups_ends(tmp_path):
    script = """
        kernel = build('''kernel void k(volatile global int *sums) {
            int g = get_group_id(0), before = 0;
            if (g) while (!(before = atomic_or(sums + g - 1, 0))) {}
            atomic_xchg(sums + g, before + 1);
        }''').k
        for groups in [2, 5, 65] * 20:
            kernel(queue, (groups,), (1,), sums := ints(groups))
            cl.enqueue_copy(queue, values := np.empty(groups, np.int32), sums)
            assert values[-1] == groups
    """
    assert check_script(tmp_path, script).status == 0


def test_an_item_in_lock_step_waits_for_its_group_in_nested_loops(tmp_path):
    script = """
        build('''kernel void k(global int *out, volatile global int *flag) {
            volatile local int shared[64];
            int l = get_local_id(0);
            shared[l] = l;
            if (l == 0) while (!atomic_or(flag, 0)) for (int j = 0; j < flag[1]; j++) {}
            if (l == 63) atomic_inc(flag);
            out[l] = shared[l];
        }''').k(queue, (64,), (64,), ints(64), buffer(np.int32([0, 3]))).wait()
    """
    assert check_script(tmp_path, script).status == 0


def test_lock_step_is_given_and_reported(tmp_path):
    script = """
        build('''kernel void k(global int *out) {
            volatile local int shared[32];
            shared[get_local_id(0)] = get_local_id(0);
            out[get_local_id(0)] = shared[31 - get_local_id(0)];
        }''').k(queue, (32,), (32,), out := ints(32))
        cl.enqueue_copy(queue, values := np.empty(32, np.int32), out)
        print(values.tolist())
    """
    checked = check_script(tmp_path, script)
    assert (checked.output, checked.kinds) == (f"{list(range(31, -1, -1))}\n", ["race"])


@pytest.mark.parametrize(
    "loop",
    [
        "if (get_group_id(0)) while (!p[0]) {} else { while (!p[9]) {} p[0] = 1; }",
        "for (ulong i = 0; ((global int *)p)[i] != 7; i++) p[0] = 0;",
    ],
)
def test_a_loop_that_an_invalid_read_makes_endless_is_stopped(tmp_path, loop):
    script = f"""build("kernel void k(volatile global int *p) {{ {loop} }}").k(queue, (8,), (4,), ints(1)).wait()"""
    assert {"out-of-bounds", "checker-failure"} <= set(check_script(tmp_path, script).kinds)
