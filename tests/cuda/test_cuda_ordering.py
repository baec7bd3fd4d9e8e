"""What the CUDA backend leaves to the GPU, on the mock: waits between queues, graphs, and groups that wait."""

import ctypes
import random
import sys
import threading
from pathlib import Path

import numpy as np
import pyopencl as cl
from mock_gpu import with_mock
from test_cuda_driver import COMPLETE, GROUPLESS, launcher

sys.path.append(str(Path(__file__).parents[1] / "driver"))
from raw_api import RawApi
from test_command_buffers import Recording

OUT_OF_ORDER = cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE
CHAIN = "kernel void k(volatile global int *p) { int g = get_group_id(0); while (*p != g); *p = g + 1; }"


@with_mock()
def test_a_command_waits_for_another_queue_on_the_gpu(mock):
    launch, other = launcher(mock), cl.CommandQueue(mock.queue.context, properties=OUT_OF_ORDER)
    launch().wait()
    mock["kernel_microseconds"], mock["launch_count"] = 100_000, 0
    first = launch()
    cl.enqueue_barrier(other, wait_for=[cl.enqueue_marker(mock.queue)])
    second = launch(queue=other)
    last = launch(wait_for=[second])
    seen = mock.take_launches()
    assert len(seen) == 3 and seen[0].end <= seen[1].start and seen[1].end <= seen[2].start
    last.wait()
    assert first.command_execution_status == second.command_execution_status == COMPLETE


@with_mock()
def test_whatever_a_command_waited_for_has_ended_with_it(mock):
    queues = [cl.CommandQueue(mock.queue.context, properties=each) for each in (0, 0, OUT_OF_ORDER, 2)]
    mock["kernel_microseconds"], events, failures = 30, [], []

    def work(launch, seed):
        source, data = random.Random(seed), np.empty(16, np.int32)
        for _ in range(400):
            queue, earlier = source.choice(queues), source.sample(events[-6:], min(len(events), source.randrange(3)))
            match source.randrange(6):
                case 0:
                    event = cl.enqueue_marker(queue, wait_for=earlier)
                case 1:
                    event = cl.enqueue_copy(queue, data, launch.buffer, wait_for=earlier)
                case _:
                    event = launch(queue=queue, wait_for=earlier)
            events.append(event)
            if source.random() < 0.2:
                event.wait()
                failures.extend(each for each in earlier if each.command_execution_status != COMPLETE)

    threads = [threading.Thread(target=work, args=(launcher(mock), seed)) for seed in range(4)]
    for action in (threading.Thread.start, threading.Thread.join):
        for thread in threads:
            action(thread)
    cl.wait_for_events(events)
    assert len(events) == 1600 and not failures


@with_mock()
def test_a_wait_for_a_read_does_not_outlast_the_kernels_after_it(mock):
    launch, pinned = launcher(mock), cl.Buffer(mock.queue.context, cl.mem_flags.ALLOC_HOST_PTR, 64)
    place, _ = cl.enqueue_map_buffer(mock.queue, pinned, cl.map_flags.READ, 0, (16,), np.int32)
    launch().wait()
    read = cl.enqueue_copy(mock.queue, place, launch.buffer, is_blocking=False)
    mock["kernel_microseconds"] = 2_000_000
    later = launch()
    read.wait()
    assert later.command_execution_status != COMPLETE


@with_mock()
def test_the_callback_that_frees_memory_comes_after_the_kernels_before_it(mock):
    api, launch, seen = RawApi(mock.queue.device.platform), launcher(mock), []
    mock["kernel_microseconds"] = 100_000
    event = launch()
    callback = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 4)(lambda *_: seen.append(event.command_execution_status))
    assert api.EnqueueSVMFree(mock.queue, 1, [64], callback, None, 0, None, None) == "SUCCESS"
    mock.queue.finish()
    assert seen == [COMPLETE]


@with_mock()
def test_shared_memory_is_managed_moves_ahead_of_need_and_stays_within_the_card(mock):
    api, context = RawApi(mock.queue.device.platform), mock.queue.context
    assert api.SharedMemAllocINTEL(context, None, None, 4096, 0) == "SUCCESS"
    assert api.EnqueueMigrateMemINTEL(mock.queue, api.made + 96, 5000, 1, 0, None, None) == "SUCCESS"
    mock.queue.finish()
    assert (mock["managed_allocations"], mock["prefetched_bytes"], mock["prefetched_to"]) == (1, 4000, -1)
    assert api.SharedMemAllocINTEL(context, None, None, 2 << 30, 0) == "OUT_OF_RESOURCES"


@with_mock()
def test_without_concurrent_managed_memory_the_hosts_is_shared(mock):
    mock["manages_memory"] = 0
    api = RawApi(mock.queue.device.platform)
    assert api.SharedMemAllocINTEL(mock.queue.context, None, None, 4096, 0) == "SUCCESS"
    assert mock["managed_allocations"] == 0 and mock["pinned_bytes"] >= 4096
    assert not mock.queue.device.svm_capabilities & cl.device_svm_capabilities.ATOMICS


def recording_of(mock, count):
    recording, buffer = Recording(RawApi(mock.queue.device.platform), mock.queue), cl.Buffer(mock.queue.context, 0, 64)
    for _ in range(count):
        recording.launch(mock.kernel(GROUPLESS, buffer), 16)
    recording.finalize()
    return recording


@with_mock()
def test_a_command_buffer_that_is_replayed_again_becomes_one_graph(mock):
    recording = recording_of(mock, 3)
    mock["kernel_microseconds"], waits = 20_000, mock["waits"]
    events = [recording.replay() for _ in range(5)]
    assert (mock["launch_count"], mock["graphs_made"], mock["graph_launches"]) == (3, 1, 4)
    assert mock["waits"] <= waits + 1  # for the graph's own counters
    events[-1].wait()


@with_mock(logs=["making a graph of a command buffer failed"])
def test_a_command_buffer_runs_without_a_graph_that_cuda_refuses(mock):
    recording = recording_of(mock, 3)
    mock.fail("cuGraphInstantiateWithFlags", 2)
    for _ in range(4):
        recording.replay().wait()
    assert (mock["launch_count"], mock["graph_launches"]) == (12, 0)


@with_mock()
def test_groups_that_wait_start_together_or_take_their_numbers(mock):
    launch = launcher(mock, CHAIN, "-cl-std=CL3.0")
    for size, groups in (((132 * 32,), 132), ((70, 70001), 3 * 70001)):
        launch(size, (32, 1)[: len(size)]).wait()
        (seen,) = mock.take_launches()
        assert (seen.grid[:], seen.is_cooperative, seen.takes_numbers) == ([groups, 1, 1], groups == 132, groups > 132)
