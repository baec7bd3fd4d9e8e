"""The CUDA backend against a mock of NVIDIA's driver: listing, failures, and what reaches the stream."""

import ctypes
import itertools
import os
import sys
import threading
import time
from pathlib import Path
from queue import SimpleQueue

import numpy as np
import pyopencl as cl
import pytest
import test_cuda_transfers
from harness import Runner, find_device
from mock_gpu import PLATFORM, with_mock

from cruller.cli.main import main
from cruller.opencl.abi import Launch, PrintBuffer

GROUPLESS = "kernel void k(global int *p) { p[get_global_id(0)]++; }"
GROUPED = "kernel void k(global int *p) { p[get_group_id(0)] = get_local_id(0); }"
TIMED_LAUNCHES = 32  # after so many, as many again go without a timing
COMPLETE = cl.command_execution_status.COMPLETE


def platform_names():
    return sorted(platform.name for platform in cl.get_platforms() if platform.vendor == "Cruller")


def gpus():
    return next(platform for platform in cl.get_platforms() if platform.name == PLATFORM).get_devices()


def cpu_works():
    run = Runner(cl.CommandQueue(cl.Context([find_device("Cruller")])))
    return run(GROUPLESS, np.arange(4, dtype=np.int32)).tolist() == [1, 2, 3, 4]


def launcher(mock, source=GROUPLESS, options=""):
    buffer = cl.Buffer(mock.queue.context, 0, 64)
    kernel = mock.kernel(source, buffer, options=options)

    def launch(size=(16,), local=None, queue=mock.queue, **keywords):
        return cl.enqueue_nd_range_kernel(queue, kernel, size, local, **keywords)

    launch.buffer = buffer
    return launch


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.002)
    return condition()


def is_loaded(library):
    return library in Path("/proc/self/maps").read_text()


@with_mock()
def test_the_gpu_comes_first_whatever_the_loader(mock):
    sys.path.append(str(Path(__file__).parents[1] / "driver"))
    from raw_api import RawApi

    platforms = np.zeros(2, np.uint64)
    assert RawApi(gpus()[0].platform).GetPlatformIDs(2, platforms, None) == "SUCCESS"
    assert [cl.Platform.from_int_ptr(each).name for each in platforms.tolist()] == [PLATFORM, "Cruller"]


@with_mock(gpus=0)
def test_without_a_gpu_the_platform_is_not_listed(mock):
    assert platform_names() == ["Cruller"]
    assert not is_loaded("libcuda")


@with_mock(gpus=2, CUDA_VISIBLE_DEVICES="")
def test_hidden_gpus_are_not_listed(mock):
    assert platform_names() == ["Cruller"]


@with_mock(gpus=4, CUDA_VISIBLE_DEVICES="2,GPU-5a,7,1")
def test_the_visible_list_ends_at_its_first_invalid_entry(mock):
    assert len(gpus()) == 2


@with_mock(gpus=2)
def test_listing_and_using_the_cpu_leave_cuda_alone(mock):
    threads = len(os.listdir("/proc/self/task"))
    assert platform_names() == ["Cruller", PLATFORM]
    assert [device.type for device in gpus()] == [cl.device_type.GPU] * 2
    assert len(os.listdir("/proc/self/task")) == threads
    assert cpu_works()
    assert not is_loaded("libcuda")


def assert_unavailable(device):
    assert not device.available
    with pytest.raises(cl.Error, match="DEVICE_NOT_AVAILABLE"):
        cl.Context([device])
    assert cpu_works()


@with_mock(has_library=False, logs=["NVIDIA's driver library cannot be loaded"])
def test_a_gpu_without_its_library(mock):
    assert platform_names() == ["Cruller"]
    assert cl.create_some_context(interactive=False).devices[0].type == cl.device_type.CPU


@with_mock(logs=["CUDA cannot start: mock error"])
def test_a_driver_that_does_not_start(mock):
    mock.fail("cuInit", 803)
    assert_unavailable(gpus()[0])


@with_mock(logs=["needs compute capability 7.0"])
def test_a_gpu_that_is_too_old(mock):
    mock["capability"] = 61
    assert_unavailable(gpus()[0])


@with_mock(gpus=2, logs=["CUDA does not offer this GPU"])
def test_a_device_file_that_cuda_does_not_offer(mock):
    first, second = gpus()
    assert (first.available, first.name, first.max_compute_units) == (True, "Mock GPU 0", 132)
    assert_unavailable(second)


@with_mock(logs=["opening the GPU failed: out of memory"])
def test_a_gpu_that_cannot_be_opened_now_can_be_later(mock):
    mock.fail("cuDevicePrimaryCtxRetain", 2)
    with pytest.raises(cl.Error, match="DEVICE_NOT_AVAILABLE"):
        cl.Context(gpus())
    mock.fail("", 0)
    launcher(mock)().wait()


@with_mock(logs=["an allocation failed: out of memory"])
def test_a_failed_allocation(mock):
    launch = launcher(mock)
    mock.fail("cuMemAlloc_v2", 2)
    with pytest.raises(cl.MemoryError, match="MEM_OBJECT_ALLOCATION_FAILURE"):
        cl.Buffer(mock.queue.context, 0, 1024)
    mock.fail("cuMemHostAlloc", 2)
    with pytest.raises(cl.Error):
        cl.enqueue_map_buffer(mock.queue, launch.buffer, cl.map_flags.READ, 0, (4,), np.int32)
    launch().wait()


@with_mock()
def test_an_allocation_waits_for_released_buffers_that_kernels_still_use(mock):
    kernel = mock.kernel(GROUPLESS)
    mock["most_allocations"], mock["kernel_microseconds"] = mock["allocations"] + 2, 20_000
    for _ in range(8):
        kernel(mock.queue, (16,), None, cl.Buffer(mock.queue.context, 0, 64))
    held = [cl.Buffer(mock.queue.context, 0, 64) for _ in range(2)]
    with pytest.raises(cl.MemoryError):
        held.append(cl.Buffer(mock.queue.context, 0, 64))


@with_mock()
def test_a_bounded_amount_of_freed_memory_is_kept_for_reuse(mock):
    context = mock.queue.context
    before = mock["allocations"]
    for size in (*range(1, 200), *[64] * 200):
        cl.Buffer(context, 0, size).release()
    assert mock["allocations"] == before + 64
    for size in (200 << 20, 100 << 20, 300 << 20):
        cl.Buffer(context, 0, size).release()
    assert mock["allocations"] == before + 1


@with_mock(logs=["ptxas fatal: mock log", "update NVIDIA's driver"])
def test_a_driver_too_old_for_the_ptx(mock):
    mock.fail("cuLinkAddData_v2", 222)
    with pytest.raises(cl.Error, match="OUT_OF_RESOURCES"):
        launcher(mock)().wait()


@with_mock(logs=["an illegal memory access", "a kernel has faulted"])
def test_a_fault_fails_all_later_work_and_the_host_lives(mock):
    launch = launcher(mock)
    before = launch()
    before.wait()
    mock["fault"] = 700
    events = [launch() for _ in range(3)]
    with pytest.raises(cl.Error, match="OUT_OF_RESOURCES"):
        mock.queue.finish()
    assert before.command_execution_status == COMPLETE
    assert all(event.command_execution_status < 0 for event in events)
    with pytest.raises(cl.Error, match="OUT_OF_RESOURCES"):
        cl.enqueue_copy(mock.queue, np.empty(16, np.int32), launch.buffer)
    assert cpu_works()


@with_mock()
def test_the_one_notice_of_a_fault_may_wait_for_the_queue(mock):
    sys.path.append(str(Path(__file__).parents[1] / "driver"))
    from raw_api import RawApi

    (device,), messages = gpus(), SimpleQueue()
    api = RawApi(device.platform)

    @ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_void_p)
    def notice(message, *_):
        api.WaitForEvents(1, [launched.get()])
        messages.put(message)

    assert api.CreateContext(None, 1, [device], notice, None) == "SUCCESS"
    mock.queue, launched = cl.CommandQueue(cl.Context.from_int_ptr(api.made)), SimpleQueue()
    launch = launcher(mock)
    mock["fault"] = 700
    event = launch()
    launched.put(event), launched.put(event)
    assert b"a kernel has faulted" in messages.get(timeout=60)
    with pytest.raises(cl.Error):
        mock.queue.finish()  # it waits for the callbacks
    assert messages.empty()


@with_mock(logs=["CUDA error 701"])
def test_a_refused_launch_fails_alone_and_in_order(mock):
    launch = launcher(mock)
    mock["kernel_microseconds"] = 20000
    first = launch()
    mock.fail("cuLaunchKernelEx", 701)
    refused = launch()
    mock.fail("", 0)
    with pytest.raises(cl.Error):
        refused.wait()
    assert first.command_execution_status == COMPLETE
    launch().wait()


@with_mock(logs=["CUDA error 701"])
def test_what_waits_for_a_refused_launch_does_not_run(mock):
    launch = launcher(mock)
    mock["kernel_microseconds"] = 300_000
    launch()
    mock.fail("cuLaunchKernelEx", 701)
    refused = launch()
    mock.fail("", 0)
    waiting = launch(wait_for=[refused])
    with pytest.raises(cl.Error):
        waiting.wait()
    assert len(mock.take_launches()) == 1


@with_mock()
def test_all_local_memory_may_be_used_though_its_parts_are_padded(mock):
    source = "kernel void k(global int *p, local int *a, local int *b) { *a = *b = 1; barrier(1); *p = a[*p] + b[*p]; }"
    parts = cl.LocalMemory(4), cl.LocalMemory(mock.queue.device.local_mem_size - 4)
    kernel = mock.kernel(source)
    kernel(mock.queue, (16,), None, cl.Buffer(mock.queue.context, 0, 64), *parts).wait()
    assert len(mock.take_launches()) == 1


@with_mock()
def test_launches_do_not_wait_for_each_other(mock):
    launch = launcher(mock)
    launch().wait()
    mock["kernel_microseconds"], mock["launch_count"] = 100_000_000, 0
    event = launch()
    for _ in range(50):
        event = launch(wait_for=[event])
    read = cl.enqueue_copy(mock.queue, np.empty(16, np.int32), launch.buffer, is_blocking=False)
    assert len(mock.take_launches()) == 51
    assert read.command_execution_status != COMPLETE
    assert mock.library.mock_context_depth() == 0
    os._exit(0)


@with_mock()
def test_a_small_kernel_s_signal_saves_the_call_that_waits(mock):
    launch = launcher(mock)
    for _ in range(TIMED_LAUNCHES):
        launch().wait()
    waits = mock["waits"]
    for _ in range(20):
        launch()
        mock.queue.finish()
    assert mock["waits"] == waits
    mock["kernel_microseconds"] = 50_000
    launch().wait()
    assert mock["waits"] == waits + 1


@with_mock()
def test_a_wait_does_not_outlast_a_later_long_kernel(mock):
    short, long = launcher(mock), launcher(mock, GROUPED)
    event = short()
    mock["kernel_microseconds"] = 100_000_000
    later = long()
    event.wait()
    assert later.command_execution_status != COMPLETE
    os._exit(0)


@with_mock()
def test_commands_end_with_no_thread_waiting(mock):
    launch, called = launcher(mock), threading.Event()
    mock["kernel_microseconds"] = 3000
    event = launch()
    assert eventually(lambda: event.command_execution_status == COMPLETE)
    launch().set_callback(COMPLETE, lambda status: called.set())
    assert called.wait(30)
    other = cl.CommandQueue(mock.queue.context)
    launch(queue=other, wait_for=[launch()]).wait()


@with_mock()
def test_everything_is_freed_even_if_nobody_waits(mock):
    assert mock.queue
    allocations, objects = mock["allocations"], mock["objects"]
    mock["kernel_microseconds"] = 3000
    for properties in (0, cl.command_queue_properties.PROFILING_ENABLE):
        queue = cl.CommandQueue(cl.Context(gpus()), properties=properties)
        Runner(queue).build(GROUPLESS).all_kernels()[0](queue, (16,), None, cl.Buffer(queue.context, 0, 64))
    del queue
    assert eventually(lambda: (mock["allocations"], mock["objects"]) == (allocations, objects))


@with_mock()
def test_a_user_event_holds_back_its_queue_alone(mock):
    launch, gate = launcher(mock), cl.UserEvent(mock.queue.context)
    held = [launch(wait_for=[gate]), launch()]
    launch(queue=cl.CommandQueue(mock.queue.context)).wait()
    assert len(mock.take_launches()) == 1
    gate.set_status(COMPLETE)
    held[1].wait()
    assert len(mock.take_launches()) == 2


@with_mock()
def test_profiling_gives_the_gpu_s_times_in_order(mock):
    launch = launcher(mock)
    queue = cl.CommandQueue(mock.queue.context, properties=cl.command_queue_properties.PROFILING_ENABLE)
    mock["kernel_microseconds"] = 5000
    events = [launch(queue=queue) for _ in range(4)]
    queue.finish()
    profiles = [event.profile for event in events]
    assert all(each.queued <= each.submit <= each.start <= each.end - 4_900_000 for each in profiles)
    assert all(first.end <= second.start for first, second in itertools.pairwise(profiles))


@with_mock()
def test_threads_share_queues(mock):
    queues = [mock.queue, cl.CommandQueue(mock.queue.context, properties=3)]
    mock["kernel_microseconds"], failures = 20, []

    def work(launch, seed):
        random, data = np.random.default_rng(seed), np.empty(16, np.int32)
        for turn in range(150):
            queue = queues[random.integers(2)]
            written = cl.enqueue_copy(queue, launch.buffer, np.full(16, turn, np.int32), is_blocking=False)
            event = launch(queue=queues[random.integers(2)], wait_for=[written])
            cl.enqueue_copy(queue, data, launch.buffer, wait_for=[event])
            if event.command_execution_status != COMPLETE or data[0] != turn:
                failures.append((seed, turn))

    threads = [threading.Thread(target=work, args=(launcher(mock), seed)) for seed in range(4)]
    for action in (threading.Thread.start, threading.Thread.join):
        for thread in threads:
            action(thread)
    assert not failures
    assert len(mock.take_launches()) == 600


def covered(launches, dimension):
    """The runs of threads along one dimension, as (first group, first thread, groups, threads in each)."""
    fields = ("first_group", "first_thread", "grid", "block")
    return sorted({tuple(getattr(launch, name)[dimension] for name in fields) for launch in launches})


@with_mock()
def test_grids_are_cut_at_the_hardware_s_limits_and_at_smaller_groups(mock):
    launch = launcher(mock, GROUPED, "-cl-std=CL3.0")
    launch((100, 2 * 70000 + 1, 3), (32, 2, 3)).wait()
    launches = mock.take_launches()
    assert len(launches) == 6
    assert covered(launches, 0) == [(0, 0, 3, 32), (3, 96, 1, 4)]
    assert covered(launches, 1) == [(0, 0, 65535, 2), (65535, 131070, 4465, 2), (70000, 140000, 1, 1)]
    launch((1 << 32,), (1,)).wait()
    assert [each.grid[0] for each in mock.take_launches()] == [(1 << 31) - 1, (1 << 31) - 1, 2]


@with_mock()
def test_chosen_groups_cover_any_launch(mock):
    random = np.random.default_rng(0)
    for source in (GROUPLESS, GROUPED):
        launch = launcher(mock, source)
        for _ in range(200):
            size = tuple(int(2 ** random.uniform(0, 12)) for _ in range(random.integers(1, 4)))
            launch(size).wait()
            (seen,) = mock.take_launches()
            spare = [seen.grid[at] * seen.block[at] - length for at, length in enumerate((*size, 1, 1)[:3])]
            assert spare[1:] == [0, 0] and 0 <= spare[0] < (seen.block[0] if source is GROUPLESS else 1), size
            assert np.prod(seen.block[:]) <= 256


@with_mock(gpus=2)
def test_a_context_of_two_gpus_shares_managed_memory(mock):
    mock["gpu_count"] = 2
    context = cl.Context(gpus())
    for device in gpus():
        Runner(cl.CommandQueue(context, device))(GROUPLESS, np.zeros(4, np.int32))
    assert (mock["managed_allocations"], len(mock.take_launches())) == (2, 2)


@with_mock(CRULLER_SPECIALIZE="always")
def test_a_later_card_gets_the_latest_ptx_that_we_know(mock):
    mock["capability"] = 120
    launcher(mock)().wait()
    assert ".target sm_90" in mock.last_ptx


@with_mock(logs=["CUDA error 710"])
def test_a_trap_in_a_kernel_that_prints_fails_only_its_launch(mock):
    launch = launcher(mock, 'kernel void k(global int *p) { printf("null"); if (*p) __builtin_trap(); }')
    mock["print_buffer_at"], mock["trap_flag_at"] = Launch.print_buffer.offset, PrintBuffer.has_trapped.offset
    with pytest.raises(cl.Error):
        launch().wait()
    mock["trap_flag_at"] = 0
    launch(queue=cl.CommandQueue(mock.queue.context)).wait()


STAND_IN = """
import numpy as np, pyopencl as cl, harness
for platform in (each for each in cl.get_platforms() if each.vendor == "Cruller"):
    context = cl.Context(dev_type=cl.device_type.GPU, properties=[(cl.context_properties.PLATFORM, platform)])
    assert context.devices == platform.get_devices(cl.device_type.GPU)
    run = harness.Runner(cl.CommandQueue(context))
    run("kernel void k(global int *p) { p[4] = 1; }", np.zeros(4, np.int32), size=1)
assert "libcuda" not in open("/proc/self/maps").read()
"""


@with_mock(logs=["gets the checked CPU device in its place", "out-of-bounds"], CRULLER_LOG="")
def test_the_checker_stands_in_for_a_gpu(mock):
    assert main(["check", "--", sys.executable, "-c", STAND_IN + "print('ended', file=open('ended', 'w'))"]) == 1
    assert Path("ended").exists()


@with_mock(CRULLER_THREADS="4")
def test_transfers(mock):
    for name, test in vars(test_cuda_transfers).items():
        if name.startswith("test_"):
            test(mock.queue)
