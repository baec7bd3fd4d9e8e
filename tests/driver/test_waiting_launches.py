"""Launches whose groups wait for each other or for the host, and memory that a kernel reaches by two ways."""

import pytest

pytestmark = pytest.mark.cpu_only

SETUP = """
    import signal, time
    signal.alarm(120)
    def ints(count):
        return cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=np.zeros(count, np.int32))
    def read(buffer):
        values = np.empty(buffer.size // 4, np.int32)
        cl.enqueue_copy(queue, values, buffer)
        return values
    def poll(event):
        while event.command_execution_status > 0:
            time.sleep(0.0005)
    meet = run.build('''kernel void k(volatile global int *arrived) {
        if (!get_local_id(0)) { atomic_inc(arrived); while (*arrived < get_num_groups(0)) {} }
    }''').all_kernels()[0]
    units = context.devices[0].max_compute_units
"""


@pytest.mark.parametrize("threads", ["1", "2", "5"])
@pytest.mark.parametrize("wait", ["poll(event)", "event.wait()"])
def test_a_chain_of_groups_and_a_barrier_across_them_end(script, threads, wait):
    text = f"""
    chain = run.build('''kernel void k(volatile global int *sums) {{
        int g = get_global_id(0), before = 0;
        if (g) while (!(before = sums[g - 1])) {{}}
        atomic_xchg(sums + g, before + 1);
    }}''').all_kernels()[0]
    for groups in [2, 3, 1000] * 10:
        event = chain(queue, (groups,), (1,), sums := ints(groups))
        {wait}
        assert (read(sums) == np.arange(groups) + 1).all()
        event = meet(queue, (8 * units,), (8,), arrived := ints(1))
        {wait}
        assert read(arrived) == units
    """
    script(SETUP + text, CRULLER_THREADS=threads)


def test_barriers_across_groups_end_on_several_queues_at_once_and_after_a_fork(script):
    text = """
    import os
    def meet_often():
        queues = [cl.CommandQueue(context) for _ in range(12)]
        for _ in range(10):
            counts = [ints(1) for _ in queues]
            for event in [meet(each, (units,), (1,), count) for each, count in zip(queues, counts)]:
                poll(event)
            assert [read(count) for count in counts] == [units] * len(queues)
    meet_often()
    if not os.fork():
        signal.alarm(120)
        queue = cl.CommandQueue(context)
        meet_often()
        os._exit(0)
    assert os.wait()[1] == 0
    """
    script(SETUP + text, CRULLER_THREADS="3")


@pytest.mark.parametrize("threads", ["1", "2"])
def test_launches_that_wait_leave_a_thread_for_other_queues(script, threads):
    text = """
    kernel = run.build('''kernel void k(volatile global int *arrived, int count) {
        for (atomic_inc(arrived); *arrived < count;) {}
    }''').all_kernels()[0]
    arrived, queues = cl.fsvm_empty(context, 1, np.int32), [cl.CommandQueue(context) for _ in range(units + 2)]
    arrived[0] = 0
    for event in [kernel(each, (1,), (1,), cl.SVM(arrived), np.int32(len(queues))) for each in queues]:
        poll(event)
    assert arrived[0] == len(queues)
    """
    script(SETUP + text, CRULLER_THREADS=threads)


def test_a_kernel_that_waits_for_the_host_never_runs_in_the_enqueueing_call(script):
    text = """
    kernel = run.build('''kernel void k(global const ulong *table) {
        while (!atomic_load_explicit((global atomic_int *)*table, memory_order_acquire, memory_scope_device)) {}
    }''', "-cl-std=CL3.0").all_kernels()[0]
    flag = np.ones(1, np.int32)
    table = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=np.array([flag.ctypes.data], np.uint64))
    for _ in range(20):
        kernel(queue, (1,), None, table).wait()
    flag[0] = 0
    event = kernel(queue, (1,), None, table)
    assert event.command_execution_status > 0
    flag[0] = 1
    event.wait()
    """
    script(SETUP + text)


@pytest.mark.parametrize(
    "pointer",
    ["holder.pointer", "(global int *)*table", "*(global int *global *)table", "(kept = (global int *)*table, kept)"],
)
def test_a_buffer_that_is_also_reached_through_a_stored_pointer(script, pointer):
    text = f"""
    kernel = run.build('''typedef struct {{ global int *pointer; }} Holder;
        global int *global kept;
        kernel void k(global int *a, Holder holder, global const ulong *table, global int *out) {{
            global int *same = {pointer};
            int i = get_global_id(0);
            a[i] = 1;
            same[i] = 2;
            out[i] = a[i];
        }}''', "-cl-std=CL3.0").all_kernels()[0]
    host = np.zeros(256, np.int32)
    address = np.array([host.ctypes.data], np.uint64)
    a = cl.Buffer(context, cl.mem_flags.USE_HOST_PTR, hostbuf=host)
    table = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=address)
    kernel(queue, host.shape, None, a, address[0], table, out := ints(256))
    assert (read(out) == 2).all()
    """
    script(SETUP + text, CRULLER_SPECIALIZE="always")
