"""How a launch is divided among groups and threads."""

import numpy as np
import pyopencl as cl
import pytest

COUNT_VISITS = """
from concurrent.futures import ThreadPoolExecutor

program = run.build('''
    uint churn(uint x, uint rounds) { while (rounds--) x = x * x + 1; return x; }
    void visit(global uint *visits, uint heavy, uint rounds) {
        size_t id = get_global_linear_id();
        atomic_add(visits + id, 1 + (churn(id, id < heavy ? rounds : 1) == 3));  // no square plus 1 is 3
    }
    kernel void groupless(global uint *visits, uint heavy, uint rounds) { visit(visits, heavy, rounds); }
    kernel void grouped(global uint *visits, uint heavy, uint rounds) {
        if (get_local_id(0) < get_local_size(0)) visit(visits, heavy, rounds);
        barrier(CLK_GLOBAL_MEM_FENCE);
    }''', "-cl-std=CL3.0")

def launch_at_random(seed):
    random, queue = np.random.default_rng(seed), cl.CommandQueue(context)
    for _ in range(40):
        dimensions = random.integers(1, 4)
        size = random.integers(1, int(10 ** (random.uniform(1, 5) / dimensions)) + 2, dimensions).tolist()
        local = random.integers(1, 12, dimensions).tolist() if random.integers(2) else None
        visits, repeats = np.zeros(np.prod(size) + 64, np.uint32), random.integers(1, 5)
        buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=visits)
        kernel = cl.Kernel(program, random.choice(["groupless", "grouped"]))
        for index, value in enumerate([buffer, *random.choice([1, 100, 3000], 2).astype(np.uint32)]):
            kernel.set_arg(index, value)
        for _ in range(repeats):
            cl.enqueue_nd_range_kernel(queue, kernel, size, local, random.integers(0, 9, dimensions).tolist())
        cl.enqueue_copy(queue, visits, buffer)
        assert (visits[:-64] == repeats).all() and not visits[-64:].any(), (seed, size, local)

launch_at_random(0)
with ThreadPoolExecutor(12) as threads:
    list(threads.map(launch_at_random, range(1, 13)))
"""


@pytest.mark.cpu_only
@pytest.mark.parametrize("threads", [1, 2, 5, 128])
def test_every_item_runs_once_however_uneven_the_work(script, threads):
    script(COUNT_VISITS, CRULLER_THREADS=str(threads), CRULLER_TIER="general")


@pytest.mark.cpu_only
@pytest.mark.parametrize("wait", ["event.wait()", "while event.command_execution_status: time.sleep(0.01)"])
def test_every_compute_unit_takes_part_whether_the_caller_waits_or_not(script, wait):
    text = f"""
        import time
        meet = run.build('''kernel void meet(volatile global int *arrived) {{
            atomic_inc(arrived);
            while (*arrived < get_num_groups(0)) {{}}
        }}''').all_kernels()[0]
        arrived = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=np.zeros(1, np.int32))
        meet.set_arg(0, arrived)
        event = cl.enqueue_nd_range_kernel(queue, meet, (4,), (1,))
        {wait}
    """
    script(text, CRULLER_THREADS="4", CRULLER_TIER="general")


@pytest.mark.cpu_only
def test_a_few_items_get_a_thread_each_though_the_kernel_cannot_see_its_groups(script):
    text = """
        source = '''kernel void meet(volatile global int *arrived) {
            atomic_inc(arrived);
            while (*arrived < get_global_size(0)) {}
        }'''
        assert run(source, np.zeros(1, np.int32), size=3, local=1) == 3
    """
    script(text, CRULLER_THREADS="3")


@pytest.mark.cpu_only
def test_a_small_range_without_a_local_size_is_one_group(run):
    source = "kernel void f(global int *p) { p[get_global_linear_id()] = get_group_id(0) + get_group_id(1); }"
    assert not run(source, np.ones(240, np.int32), size=(20, 12), options="-cl-std=CL3.0").any()


@pytest.mark.cpu_only
def test_idle_threads_sleep(script):
    text = """
        import time
        from pathlib import Path
        run("kernel void f(global int *p) { p[get_global_id(0)]++; }", np.zeros(1 << 20, np.int32))
        def workers():
            statuses = [path.read_text() for path in Path("/proc/self/task").glob("*/status")]
            return [status for status in statuses if "cruller-" in status]
        while any("(sleeping)" not in status for status in workers()):
            time.sleep(0.01)
        def switches():
            return [status[status.index("voluntary_ctxt") :] for status in workers()]
        time.sleep(0.1)
        before = switches()
        time.sleep(0.3)
        assert before and switches() == before
    """
    script(text, CRULLER_THREADS="3", CRULLER_TIER="general")


@pytest.mark.cpu_only
def test_a_thread_with_a_small_stack_leaves_the_work_to_others(script):
    script("""
        import threading
        source = '''kernel void f(global int *p) {
            int scratch[700];
            for (int i = 0; i < 700; i++) scratch[i] = i * p[0];
            p[get_global_id(0) + 1] = scratch[get_global_id(0) * p[0]];
        }'''
        program, results = run.build(source), []
        threading.stack_size(96 << 10)
        thread = threading.Thread(target=lambda: results.extend(
            run(program, np.full(65, 3, np.int32), size=64)[1:].tolist() for _ in range(20)))
        thread.start()
        thread.join()
        assert results == [list(range(0, 64 * 9, 9))] * 20
    """)


@pytest.mark.parametrize("options", ["", "-cl-std=CL3.0"])
def test_the_suggested_local_size_is_the_one_that_a_launch_gets(api, queue, run, options):
    source = "kernel void f(global ulong *p) { if (!get_global_id(0) && !get_global_id(1) && !get_global_id(2))"
    program = run.build(source + " for (int d = 0; d < 3; d++) p[d] = get_local_size(d); }", options)
    kernel, random = program.all_kernels()[0], np.random.default_rng(0)
    kernel.set_arg(0, None)
    for size in [[1], [8191], [1 << 20], [7, 7919], *random.integers(1, 90, (20, 3)).tolist()]:
        suggested = np.ones(3, np.uint64)
        assert api.GetKernelSuggestedLocalWorkSize(queue, kernel, len(size), None, size, suggested) == "SUCCESS"
        assert run(program, np.zeros(3, np.uint64), size=size).tolist() == suggested.tolist()
        assert suggested.prod() <= kernel.get_work_group_info(cl.kernel_work_group_info.WORK_GROUP_SIZE, queue.device)
        assert options or not (np.array(size, np.uint64) % suggested[: len(size)]).any()


def test_a_launch_keeps_the_arguments_that_it_was_enqueued_with(context, queue, run):
    kernel = run.build("kernel void f(global int *p, int i) { p[i] = i; }").all_kernels()[0]
    result, gate = np.zeros(3, np.int32), cl.UserEvent(context)
    buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=result)
    kernel.set_args(buffer, np.int32(1))
    clone = kernel.clone()
    kernel.set_arg(1, np.int32(2))
    for each in (kernel, clone):
        cl.enqueue_nd_range_kernel(queue, each, (1,), None, wait_for=[gate])
        each.set_arg(1, np.int32(0))
    del kernel, clone, each
    gate.set_status(0)
    cl.enqueue_copy(queue, result, buffer)
    assert result.tolist() == [0, 1, 2]


def test_an_empty_range_only_waits(api, queue, run):
    kernel = run.build("kernel void f(global int *p) { *p = 1; }").all_kernels()[0]
    kernel.set_arg(0, None)
    assert api.EnqueueNDRangeKernel(queue, kernel, 2, None, [4, 0], None, 0, None, None) == "SUCCESS"
    assert api.Finish(queue) == "SUCCESS"


@pytest.mark.long
def test_a_launch_may_have_more_than_four_billion_groups(run):
    source = """kernel void f(global ulong *p) {
        if (get_group_id(0) % (1 << 30) == 5) p[get_group_id(0) >> 30] = get_global_id(0);
    }"""
    result = run(source, np.zeros(5, np.uint64), size=(1 << 32) + 6, local=1)
    assert result.tolist() == [(index << 30) + 5 for index in range(5)]


@pytest.mark.cpu_only
def test_thousands_of_kernels_may_be_loaded_at_once(script):
    script("""
        from pathlib import Path
        source = '''typedef struct { int values[300]; } Block;
            constant int odd[] = {1, 3}, even[] = {2, 4};
            constant int *constant tables[] = {odd, even};
            kernel void f(global Block *p, int which) { p[1] = p[0]; p[1].values[0] = tables[which][1]; }'''
        def mappings():
            return Path("/proc/self/maps").read_text().count("\\n")
        programs, before = [], mappings()
        for index in range(3000):
            programs.append(run.build(source))
            blocks = run(programs[-1], np.arange(600, dtype=np.int32), np.int32(index % 2), size=1)
            assert blocks[300:].tolist() == [3 + index % 2, *range(1, 300)]
        assert 0 < mappings() - before < 200
    """)


@pytest.mark.cpu_only
def test_enqueueing_does_not_wait_for_a_kernel_that_was_tiny_with_smaller_arguments(script):
    script("""
        wait = run.build('''kernel void wait(volatile global int *go, long rounds) {
            while (rounds-- && !*go) {}
        }''').all_kernels()[0]
        go = np.zeros(1, np.int32)
        buffer = cl.Buffer(context, cl.mem_flags.USE_HOST_PTR, hostbuf=go)
        for _ in range(100):
            wait(queue, (1,), None, buffer, np.int64(1)).wait()
        event = wait(queue, (1,), None, buffer, np.int64(1 << 60))
        assert event.command_execution_status != cl.command_execution_status.COMPLETE
        go[0] = 1
        event.wait()
    """)
