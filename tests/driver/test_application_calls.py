"""A command that runs the application's code may wait for any other work, however few threads the device has."""

import pytest

pytestmark = pytest.mark.cpu_only
SETUP = """
    import ctypes, os, signal, threading, time
    from pathlib import Path
    sys.path.insert(0, f"{sys.path[0]}/driver")
    from raw_api import CL, RawApi
    signal.alarm(60)
    api, kept = RawApi(context.devices[0].platform), []
    unordered = cl.CommandQueue(context, properties=CL.QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)

    def as_callback(function):
        kept.append(ctypes.CFUNCTYPE(None)(function))
        return kept[-1]

    def native_kernel(queue, function):
        assert api.EnqueueNativeKernel(queue, as_callback(function), None, 0, 0, None, None, 0, None, None) == "SUCCESS"

    def svm_free(queue, function):
        assert api.EnqueueSVMFree(queue, 0, None, as_callback(function), None, 0, None, None) == "SUCCESS"
"""
each_kind = pytest.mark.parametrize("kind", ["native_kernel", "svm_free"])


@each_kind
@pytest.mark.parametrize("threads", [1, 3])
def test_calls_wait_for_each_other_and_for_the_device(script, kind, threads):
    """There are more calls than threads. All are running when each waits for a fill, then polls for another."""
    text = f"""
    count, size, finished = {threads} + 5, 1 << 22, []
    all_running, buffer = threading.Barrier(count), cl.Buffer(context, 0, size)

    def call():
        all_running.wait()
        cl.enqueue_fill_buffer(queue, buffer, np.int32(1), 0, size).wait()
        polled = cl.enqueue_fill_buffer(queue, buffer, np.int32(2), 0, size)
        while polled.command_execution_status != CL.COMPLETE:
            time.sleep(0.001)
        finished.append(True)

    for _ in range(count):
        {kind}(unordered, call)
    unordered.finish()
    assert len(finished) == count
    """
    script(SETUP + text, CRULLER_THREADS=str(threads))


def test_native_kernels_nest_and_still_do_after_a_fork(script):
    text = """
    def nest(depth):
        if depth:
            own = cl.CommandQueue(context)
            native_kernel(own, lambda: nest(depth - 1))
            own.finish()
        returned.append(depth)

    returned = []
    nest(4)
    assert returned == [0, 1, 2, 3, 4]
    if not (child := os.fork()):
        signal.alarm(60)
        nest(2)
        os._exit(returned[5:] != [0, 1, 2])
    assert os.waitpid(child, 0)[1] == 0
    """
    script(SETUP + text, CRULLER_THREADS="1")


def test_calls_that_are_ready_together_do_not_each_get_a_thread(script):
    text = """
    gate, naps = cl.UserEvent(context), []
    cl.enqueue_barrier(unordered, [gate])
    for _ in range(1000):
        native_kernel(unordered, lambda: naps.append(time.sleep(0.005)))
    gate.set_status(CL.COMPLETE)
    unordered.finish()
    names = [path.read_text() for path in Path("/proc/self/task").glob("*/comm")]
    assert len(naps) == 1000 and 0 < names.count("cruller-calls\\n") < 50
    """
    script(SETUP + text, CRULLER_THREADS="2")
