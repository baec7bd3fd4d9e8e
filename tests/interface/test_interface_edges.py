"""Commands, memory and processes that cross the start or the end of a block."""

import pytest

pytestmark = pytest.mark.cpu_only
SLOW = """
    text = "kernel void k(volatile global int *p, volatile global int *f) { f[1] = 1; while (!*f); p[0] = 7; }"
    held, flags = cl.Program(context, text).build().k, cl.fsvm_empty(context, 2, np.int32)
    flags[:] = 0
    def hold(): return held(queue, (1,), None, out, cl.SVM(flags))
"""
CASES = {
    "older SVM is reached through a stored pointer": """
    follow = cl.Program(context, "kernel void k(global ulong *t) { ((global int *)*t)[3] = 7; }").build().k
    data, table = cl.fsvm_empty(context, 8, np.int32), cl.fsvm_empty(context, 1, np.uint64)
    for _ in range(2):
        data[:], table[0] = 0, data.ctypes.data
        with cruller.check() as report:
            follow(cl.CommandQueue(context), (1,), None, cl.SVM(table))
        assert data[3] == 7 and not report.findings, report
        data = cl.fsvm_empty(context, 8, np.int32)
    """,
    "a pool leases between blocks": """
    import pyopencl.tools as tools
    pool = tools.MemoryPool(tools.ImmediateAllocator(queue))
    with cruller.check() as first:
        kernel(queue, (1031,), None, pool.allocate(4 * 1030), np.int32(0)).wait()
    larger = pool.allocate(4 * 1080)
    with cruller.check() as second:
        kernel(queue, (1080,), None, larger, np.int32(0))
    assert (read(larger)[:1080] == 7).all() and (len(first.errors), second.errors) == (1, [])
    """,
    "a read outlasts its block": SLOW
    + """
    host = np.zeros(64, np.int32)
    with contextlib.suppress(KeyboardInterrupt), cruller.check():
        hold()
        reading = cl.enqueue_copy(queue, host, out, is_blocking=False)
        raise KeyboardInterrupt
    marker = cl.enqueue_marker(queue)
    with cruller.check() as report:
        flags[0] = 1
        marker.wait()
        assert host[0] == 7
    assert (report.launches, report.findings) == (0, [])
    """,
    "a faulty launch outlasts several blocks": SLOW
    + """
    text = '''kernel void k(volatile global int *p, volatile global int *f) {
        for (int i = 0; i < 3; i++) { p[100] = 1; f[1] = i + 1; while (*f <= i); } }'''
    faulty = cl.Program(context, text).build().k
    for step in (1, 2, 3):
        with contextlib.suppress(KeyboardInterrupt), cruller.check() as report:
            if step == 1: faulty(queue, (1,), None, out, cl.SVM(flags))
            flags[0] = step - 1
            while flags[1] < step: pass
            raise KeyboardInterrupt
        assert len(report.errors) == (step == 1)
    flags[0] = 3
    queue.finish()
    """,
    "findings stay with their own block": """
    with contextlib.suppress(ZeroDivisionError), cruller.check() as failed:
        put(1)
        1 / 0
    with cruller.check() as outer:
        put(1)
        with cruller.check() as inner:
            put()
    assert [len(each.errors) for each in (failed, outer, inner)] == [1, 1, 0]
    """,
    "the host waits between blocks": """
    host = np.zeros(64, np.int32)
    with cruller.check():
        reading = cl.enqueue_copy(queue, host, out, is_blocking=False)
    reading.wait()
    with cruller.check() as report:
        cl.enqueue_copy(cl.CommandQueue(context), ints(64), host)
    assert not report.findings, report
    """,
    "another thread never stops": """
    import threading
    done = threading.Event()
    def feed():
        last = put()
        while not done.is_set():
            last, earlier = put(), last
            earlier.wait()
    (thread := threading.Thread(target=feed)).start()
    for _ in range(20):
        with cruller.check() as report:
            time.sleep(0.01)
        assert not report.errors, report
    done.set()
    thread.join()
    """,
    "a forked child leaves the block": """
    with cruller.check() as report, cruller.profile() as profile:
        put(1).wait()
        if not os.fork(): sys.exit()
        os.wait()
    assert len(report.errors) == profile.kernels["put"].count == 1
    """,
}


@pytest.mark.parametrize("name", CASES)
def test_a_block_is_right_where(script, name):
    assert script(f"\n    import contextlib, time{CASES[name]}print('ended')").endswith("ended\n")
