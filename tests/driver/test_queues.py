import ctypes
import random
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue

import numpy as np
import pyopencl as cl
import pytest
from raw_api import CL

OUT_OF_ORDER = CL.QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE
# Each launch notes when its turn came.
TICKET = "kernel void ticket(global int *clock, global int *turns, int id) { turns[id] = atomic_inc(clock) + 1; }"
Callback = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int32, ctypes.c_void_p)


class Tickets:
    def __init__(self, run, count):
        self.queue, self.program, self.count = run.queue, run.build(TICKET), count
        self.clock, self.turns = (zeros(run.context, size) for size in (1, count))

    def take(self, queue, number, wait_for=()):
        kernel = cl.Kernel(self.program, "ticket")
        for index, value in enumerate((self.clock, self.turns, np.int32(number))):
            kernel.set_arg(index, value)
        return cl.enqueue_nd_range_kernel(queue, kernel, (1,), None, wait_for=list(wait_for))

    def read(self):
        turns = np.empty(self.count, np.int32)
        cl.enqueue_copy(self.queue, turns, self.turns)
        return turns.tolist()


def zeros(context, count):
    return cl.Buffer(context, CL.MEM_COPY_HOST_PTR, hostbuf=np.zeros(count, np.int32))


@pytest.mark.parametrize("seed", range(12))
def test_commands_keep_every_order_that_was_asked_for(context, run, seed):
    choose, count = random.Random(seed), 150
    tickets = Tickets(run, count)
    queues = [cl.CommandQueue(context, properties=flags) for flags in (0, 0, OUT_OF_ORDER, OUT_OF_ORDER)]
    gates = [cl.UserEvent(context) for _ in range(4)]
    # Each event, with the tickets that must be taken by its end.
    events = [(gate, set()) for gate in gates]
    enqueued, fence, before = {queue: set() for queue in queues}, {queue: set() for queue in queues}, []
    while len(before) < count:
        queue, waits = choose.choice(queues), choose.sample(events, choose.choice([0, 0, 1, 3]))
        wait_for, action = [event for event, _ in waits], choose.choice(["launch"] * 6 + ["marker", "barrier"])
        follows_all = not queue.properties or (action != "launch" and not waits)
        earlier = set().union(enqueued[queue] if follows_all else fence[queue], *(each for _, each in waits))
        if action == "launch":
            events.append((tickets.take(queue, len(before), wait_for), earlier | {len(before)}))
            before.append(earlier)
        else:
            events.append((getattr(cl, f"enqueue_{action}")(queue, wait_for), earlier))
        enqueued[queue] |= events[-1][1]
        if action == "barrier":
            fence[queue] = earlier
        if gates and choose.random() < 0.02:
            gates.pop().set_status(CL.COMPLETE)
    for gate in gates:
        gate.set_status(CL.COMPLETE)
    for queue in queues:
        queue.finish()
    turns = tickets.read()
    assert sorted(turns) == list(range(1, count + 1))
    assert all(turns[other] < turns[number] for number in range(count) for other in before[number])


def test_a_command_passes_a_waiting_one_only_out_of_order(context, run):
    tickets, gate = Tickets(run, 4), cl.UserEvent(context)
    ordered, unordered = cl.CommandQueue(context), cl.CommandQueue(context, properties=OUT_OF_ORDER)
    held = [tickets.take(ordered, 0, [gate]), tickets.take(ordered, 1), tickets.take(unordered, 2, [gate])]
    tickets.take(unordered, 3).wait()
    assert tickets.read() == [0, 0, 0, 1]
    assert [event.command_execution_status for event in held] == [CL.QUEUED] * 3
    gate.set_status(CL.COMPLETE)
    cl.wait_for_events(held)
    assert all(tickets.read())


def test_a_failure_reaches_those_that_wait_for_it_and_no_others(context, run):
    tickets, gate, queue = Tickets(run, 3), cl.UserEvent(context), cl.CommandQueue(context)
    first = tickets.take(queue, 0, [gate])
    events = [first, tickets.take(queue, 1, [first]), tickets.take(queue, 2)]
    gate.set_status(-5)
    queue.finish()
    assert [event.command_execution_status < 0 for event in events] == [True, True, False]
    assert tickets.read() == [0, 0, 1]


@pytest.mark.parametrize("flags", [0, OUT_OF_ORDER])
def test_a_long_chain_needs_no_stack(context, flags):
    gate, queue = cl.UserEvent(context), cl.CommandQueue(context, properties=flags)
    cl.enqueue_barrier(queue, [gate])
    for _ in range(100_000):
        last = cl.enqueue_marker(queue)
    gate.set_status(CL.COMPLETE)
    last.wait()
    assert last.command_execution_status == CL.COMPLETE


def test_work_goes_on_though_nobody_waits_and_its_queue_is_gone(api, context, run):
    tickets, gate, queue = Tickets(run, 1), cl.UserEvent(context), cl.CommandQueue(context)
    statuses, done = [], threading.Event()

    @Callback
    def note(event, status, data):
        statuses.append(status)
        if len(statuses) == 3:
            done.set()

    event = tickets.take(queue, 0, [gate])
    for status in (CL.SUBMITTED, CL.RUNNING, CL.COMPLETE):
        assert api.SetEventCallback(event, status, note, None) == "SUCCESS"
    del event, queue
    assert statuses == []
    gate.set_status(CL.COMPLETE)
    assert done.wait(120)
    assert sorted(statuses) == [CL.COMPLETE, CL.RUNNING, CL.SUBMITTED]
    assert tickets.read() == [1]


def test_a_callback_may_want_a_lock_that_the_waiting_thread_holds(api, context, run):
    tickets, gate, lock, done = Tickets(run, 1), cl.UserEvent(context), threading.Lock(), threading.Event()

    @Callback
    def wait_for_lock(event, status, data):
        with lock:
            done.set()

    event = tickets.take(run.queue, 0, [gate])
    assert api.SetEventCallback(event, CL.COMPLETE, wait_for_lock, None) == "SUCCESS"
    with lock:
        gate.set_status(CL.COMPLETE)
        event.wait()
    assert done.wait(120)


@pytest.mark.parametrize("flags", [0, OUT_OF_ORDER])
def test_threads_may_share_a_queue(context, run, flags):
    tickets, queue = Tickets(run, 2000), cl.CommandQueue(context, properties=flags)

    def work(first):
        for number in range(first, 2000, 5):
            event = tickets.take(queue, number)
            if number % 7 == 0:
                queue.finish()
                assert event.command_execution_status == CL.COMPLETE

    with ThreadPoolExecutor(5) as threads:
        list(threads.map(work, range(5)))
    queue.finish()
    assert sorted(tickets.read()) == list(range(1, 2001))


def test_profiling_times_follow_each_other(context, run):
    tickets, queue = Tickets(run, 2), cl.CommandQueue(context, properties=CL.QUEUE_PROFILING_ENABLE)
    events = [tickets.take(queue, 0), cl.enqueue_marker(queue), tickets.take(queue, 1)]
    queue.finish()
    for times in (event.profile for event in events):
        assert 0 < times.queued <= times.submit <= times.start <= times.end <= times.complete
    assert events[0].profile.end <= events[2].profile.start


@pytest.mark.cpu_only
def test_a_native_kernel_gets_a_copy_of_its_arguments_with_addresses_for_buffers(api, context, queue):
    @ctypes.CFUNCTYPE(None, ctypes.POINTER(ctypes.c_uint64))
    def store(arguments):
        ctypes.c_int32.from_address(arguments[1]).value = arguments[0]

    buffer, gate, arguments = zeros(context, 1), cl.UserEvent(context), np.array([42, 0], np.uint64)
    places = [arguments.ctypes.data + 8]
    assert api.EnqueueNativeKernel(queue, store, arguments, 16, 1, [buffer], places, 1, [gate], None) == "SUCCESS"
    arguments[0] = 0
    gate.set_status(CL.COMPLETE)
    result = np.empty(1, np.int32)
    cl.enqueue_copy(queue, result, buffer)
    assert result == 42


def test_a_callback_may_want_a_lock_that_is_held_while_it_is_set(api, context, queue):
    """Small commands have ended by then, where on most devices they have not."""
    lock, got_lock = threading.Lock(), SimpleQueue()
    take_lock = Callback(lambda event, status, data: got_lock.put(lock.acquire(timeout=20)))
    event = cl.enqueue_marker(queue)
    event.wait()
    with lock:
        assert api.SetEventCallback(event, CL.COMPLETE, take_lock, None) == "SUCCESS"
    assert got_lock.get(timeout=120)


@pytest.mark.parametrize("through_command", [False, True])
def test_a_user_event_s_callback_holds_up_nobody_who_waits(api, context, through_command):
    gate, has_waited, in_time = cl.UserEvent(context), threading.Event(), []
    awaited = cl.enqueue_marker(cl.CommandQueue(context), [gate]) if through_command else gate
    await_waiter = Callback(lambda event, status, data: in_time.append(has_waited.wait(20)))
    assert api.SetEventCallback(gate, CL.COMPLETE, await_waiter, None) == "SUCCESS"
    setter = threading.Timer(0.05, api.SetUserEventStatus, (gate, CL.COMPLETE))
    setter.start()
    awaited.wait()
    has_waited.set()
    setter.join()
    assert in_time == [True]


def test_a_chain_of_callbacks_needs_no_stack(api, queue):
    """Each step enqueues the next and sets itself as its callback, as the specification advises."""
    depths, done, set_callback = [], threading.Event(), api.SetEventCallback

    @Callback
    def step(event, status, data):
        depths.append(len(traceback.extract_stack()))
        if len(depths) == 50:
            done.set()
        else:
            set_callback(cl.enqueue_marker(queue), CL.COMPLETE, step, None)

    set_callback(cl.enqueue_marker(queue), CL.COMPLETE, step, None)
    assert done.wait(120)
    assert len(set(depths)) == 1


@pytest.mark.cpu_only
def test_a_wait_for_a_marker_takes_on_no_later_command(script):
    """The only worker is kept busy, so the waiting thread looks for work. The later kernel waits for that thread."""
    script(
        """
        import signal, threading
        sys.path.insert(0, f"{sys.path[0]}/driver")
        from raw_api import CL
        signal.alarm(60)
        queue = cl.CommandQueue(context, properties=CL.QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
        flag, gate = cl.fsvm_empty(context, 1, np.int32), cl.fsvm_empty(context, 1, np.int32)
        (kernel,) = run.build("kernel void k(volatile global int *flag) { while (!*flag); }").all_kernels()
        flag[0] = 1
        kernel(queue, (1,), None, cl.SVM(flag)).wait()
        flag[0] = gate[0] = 0
        busy = kernel(queue, (1,), None, cl.SVM(gate))
        while busy.command_execution_status != CL.RUNNING:
            pass
        threading.Timer(0.3, gate.fill, [1]).start()
        marker = cl.enqueue_marker(queue)
        kernel(queue, (1,), None, cl.SVM(flag))
        marker.wait()
        flag[0] = 1
        queue.finish()
        """,
        CRULLER_THREADS="1",
    )


@pytest.mark.cpu_only
@pytest.mark.parametrize("flags", [0, OUT_OF_ORDER])
def test_a_child_may_use_a_queue_that_was_waited_for_just_before_the_fork(script, flags):
    """With one core and a higher priority, the thread that wakes forks before the worker that woke it has tidied up."""
    script(
        f"""
        import ctypes, os, signal
        sys.path.insert(0, f"{{sys.path[0]}}/driver")
        from raw_api import RawApi
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        api, queue = RawApi(context.devices[0].platform), cl.CommandQueue(context, properties={flags})
        enqueue, wait, function = api.EnqueueNativeKernel, api.WaitForEvents, ctypes.CDLL(None).usleep
        for _ in range(8):
            event = np.zeros(1, np.uint64)
            assert enqueue(queue, function, None, 0, 0, None, None, 0, None, event) == "SUCCESS"
            wait(1, event)
            if not (child := os.fork()):
                signal.alarm(60)
                os._exit(api.EnqueueBarrierWithWaitList(queue, 1, event, None) != "SUCCESS" or queue.finish() or 0)
            assert os.waitpid(child, 0)[1] == 0
            for thread in set(map(int, os.listdir("/proc/self/task"))) - {{os.getpid()}}:
                os.sched_setscheduler(thread, os.SCHED_IDLE, os.sched_param(0))
        """,
        CRULLER_THREADS="1",
    )


@pytest.mark.cpu_only
def test_many_commands_may_be_ready_at_once(context):
    gate, queue, buffer = cl.UserEvent(context), cl.CommandQueue(context, properties=OUT_OF_ORDER), zeros(context, 1)
    cl.enqueue_barrier(queue, [gate])
    events = [cl.enqueue_fill_buffer(queue, buffer, np.int32(1), 0, 4) for _ in range(100_000)]
    gate.set_status(CL.COMPLETE)
    cl.wait_for_events(events[::-1])
    assert {event.command_execution_status for event in events} == {CL.COMPLETE}
