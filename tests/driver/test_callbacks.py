"""A callback that blocks, or that waits for commands, holds up nothing but the later callbacks of its own series."""

import ctypes
import resource
import threading
from ctypes import c_int32, c_void_p

import numpy as np
import pyopencl as cl
import pytest
from raw_api import CL

EventCallback = ctypes.CFUNCTYPE(None, c_void_p, c_int32, c_void_p)
Destructor = ctypes.CFUNCTYPE(None, c_void_p, c_void_p)
PATIENCE = 60  # seconds, after which a test takes a wait for a hang
IGNORE = ctypes.CDLL(None).getpid  # a callback that needs no interpreter


class Blocker:
    """A callback of any kind that blocks until the `with` ends."""

    kept = ()  # C may still be returning from them

    def __init__(self, kind):
        self.entered, self.may_leave = threading.Event(), threading.Event()
        self.callback = kind(self.block)
        Blocker.kept += (self.callback,)

    def block(self, *_):
        self.entered.set()
        self.may_leave.wait(10 * PATIENCE)

    def __enter__(self):
        assert self.entered.wait(PATIENCE)

    def __exit__(self, *_):
        self.may_leave.set()


def blocked_event_callback(api, queue):
    blocker = Blocker(EventCallback)
    assert api.SetEventCallback(cl.enqueue_marker(queue), CL.COMPLETE, blocker.callback, None) == "SUCCESS"
    return blocker


def leave_to_a_command(api, queue, destructor):
    """The command is the last to hold the buffer. Returns the user event that lets it run."""
    gate, buffer = cl.UserEvent(queue.context), cl.Buffer(queue.context, 0, 4)
    assert api.SetMemObjectDestructorCallback(buffer, destructor, None) == "SUCCESS"
    cl.enqueue_fill_buffer(queue, buffer, np.int32(0), 0, 4, wait_for=[gate])
    buffer.release()
    return gate


def blocked_destructor(api, queue):
    blocker = Blocker(Destructor)
    leave_to_a_command(api, queue, blocker.callback).set_status(CL.COMPLETE)
    return blocker


@pytest.mark.parametrize("block", [blocked_event_callback, blocked_destructor])
def test_a_blocked_callback_holds_up_no_callback_of_another_queue(api, context, block):
    first, second, done = cl.CommandQueue(context), cl.CommandQueue(context), threading.Event()
    callback = EventCallback(lambda *_: done.set())
    with block(api, first):
        assert api.SetEventCallback(cl.enqueue_marker(second), CL.COMPLETE, callback, None) == "SUCCESS"
        assert done.wait(PATIENCE)


@pytest.mark.cpu_only
@pytest.mark.parametrize("block", [blocked_event_callback, blocked_destructor])
def test_only_the_first_wait_sleeps_for_a_blocked_callback(api, context, block):
    queue, rounds = cl.CommandQueue(context), 200
    with block(api, queue):
        queue.finish()
        before = resource.getrusage(resource.RUSAGE_THREAD).ru_nvcsw
        for _ in range(rounds):
            marker = cl.enqueue_marker(queue)
            if block is blocked_event_callback:
                api.SetEventCallback(marker, CL.COMPLETE, IGNORE, None)
            marker.wait()
            queue.finish()
        assert resource.getrusage(resource.RUSAGE_THREAD).ru_nvcsw - before < rounds / 4


def test_the_callbacks_of_a_queue_keep_their_order(api, context):
    queue, seen, done = cl.CommandQueue(context), [], threading.Event()
    note = EventCallback(lambda event, status, number: done.set() if number == 100 else seen.append(number))
    with blocked_event_callback(api, queue):
        for number in range(1, 101):
            marker = cl.enqueue_marker(queue)
            marker.wait()
            api.SetEventCallback(marker, CL.COMPLETE, note, number)
        assert seen == []
    assert done.wait(PATIENCE) and seen == list(range(1, 100))


def test_a_destructor_may_wait_for_the_queue_whose_command_let_go_of_its_buffer(api, context):
    queue, other, done = cl.CommandQueue(context), cl.Buffer(context, 0, 4), threading.Event()

    @Destructor
    def read_and_finish(memory, data):
        cl.enqueue_copy(queue, np.zeros(1, np.int32), other)
        queue.finish()
        done.set()

    leave_to_a_command(api, queue, read_and_finish).set_status(CL.COMPLETE)
    assert done.wait(PATIENCE)


@pytest.mark.cpu_only
@pytest.mark.parametrize("kind", ["context destructor", "SVM free"])
def test_a_callback_may_wait_for_work_that_needs_the_only_worker(script, kind):
    script(
        f"""
        import ctypes, threading
        sys.path.insert(0, f"{{sys.path[0]}}/driver")
        from raw_api import CL, RawApi
        api, done = RawApi(context.devices[0].platform), threading.Event()

        @ctypes.CFUNCTYPE(None)
        def callback():
            fill = cl.enqueue_fill_buffer(queue, cl.Buffer(context, 0, 1 << 22), np.int32(0), 0, 1 << 22)
            while fill.command_execution_status != CL.COMPLETE:  # a wait would do the work itself
                pass
            done.set()

        doomed, released = cl.Context(context.devices), np.zeros(1, np.int32)
        own_queue, flag = cl.CommandQueue(doomed), cl.Buffer(doomed, CL.MEM_USE_HOST_PTR, hostbuf=released)
        program = cl._cl._Program(doomed, "kernel void k(volatile global int *flag) {{ while (!*flag); }}")
        assert api.BuildProgram(program, 0, None, None, None, None) == "SUCCESS"
        assert api.CreateKernel(program, b"k") == "SUCCESS"
        assert api.SetKernelArg(api.made, 0, 8, [flag]) == "SUCCESS"
        assert api.EnqueueTask(own_queue, api.made, 0, None, None) == api.ReleaseKernel(api.made) == "SUCCESS"
        if {kind!r} == "SVM free":
            assert api.EnqueueSVMFree(own_queue, 0, None, callback, None, 0, None, None) == "SUCCESS"
        else:
            assert api.SetContextDestructorCallback(doomed, callback, None) == "SUCCESS"
        del doomed, own_queue, flag, program
        released[0] = 1
        assert done.wait({PATIENCE})
        """,
        CRULLER_THREADS="1",
    )
