"""The CUDA backend beside a host that uses CUDA itself, on the mock: what it keeps, spoils, survives and shares."""

import ctypes
import gc
import os
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pyopencl as cl
import pyopencl.array
import pytest
from harness import find_device
from harness.exits import at_exit, end_process
from mock_gpu import with_mock
from test_cuda_driver import COMPLETE, eventually, gpus, launcher

import cruller
from cruller.interface.sharing import _tensor_in

DEVICE_BIT = 1 << 62
PASSING_ERROR = 304


@with_mock()
def test_a_passing_error_fails_no_running_kernel(mock):
    launch = launcher(mock)
    mock["kernel_microseconds"] = 30_000
    for function in ("cuEventQuery", "cuEventRecord"):
        mock.fail(function, PASSING_ERROR, times=3)
        event = launch()
        assert eventually(lambda event=event: event.command_execution_status <= COMPLETE)
        assert (event.command_execution_status, mock["error_count"]) == (COMPLETE, 0)
    launch().wait()
    mock.fail("cuEventSynchronize", PASSING_ERROR, times=3)
    launch().wait()  # the fourth is timed
    assert mock["error_count"] == 0


@with_mock(logs=[f"CUDA error {PASSING_ERROR}"])
def test_an_error_that_never_passes_is_no_hang(mock):
    launch = launcher(mock)
    mock["kernel_microseconds"] = 1000
    mock.fail("cuEventSynchronize", PASSING_ERROR)
    with pytest.raises(cl.Error):
        launch().wait()


@with_mock()
def test_the_host_may_capture_a_graph_meanwhile(mock):
    mock["host_captures"], mock["kernel_microseconds"] = 1, 5000
    launch = launcher(mock)
    event = launch()
    assert eventually(lambda: event.command_execution_status == COMPLETE)
    launch().wait()
    assert (mock["capture_spoiled"], mock.library.mock_capture_mode()) == (0, 0)


@with_mock()
def test_nothing_outlives_the_last_context(mock):
    launch = launcher(mock)
    launch().wait()
    large = np.zeros(8 << 20, np.uint8)
    cl.enqueue_copy(mock.queue, large, cl.Buffer(mock.queue.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=large))
    del launch, mock.queue
    gc.collect()
    assert eventually(lambda: not any(mock[each] for each in ("retains", "objects", "allocations", "pinned_bytes")))


@with_mock(logs=["the program has reset the GPU"])
def test_a_reset_fails_the_old_context_and_a_new_one_works(mock):
    launch = launcher(mock)
    launch().wait()
    mock.library.mock_reset()
    with pytest.raises(cl.Error):
        launch().wait()
    with pytest.raises(cl.Error):
        cl.Buffer(mock.queue.context, 0, 64)
    old = mock.queue
    del mock.queue
    fresh = launcher(mock)
    fresh().wait()
    del old, launch
    gc.collect()
    fresh().wait()
    assert eventually(lambda: mock["retains"] == 1)


@with_mock()
def test_a_mapping_pins_only_its_own_part(mock):
    data = np.arange(1 << 22, dtype=np.int32)
    buffer = cl.Buffer(mock.queue.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=data)
    before, both = mock["pinned_bytes"], cl.map_flags.READ | cl.map_flags.WRITE
    for first in range(1, len(data) - 1000, 400_001):
        parts = [
            cl.enqueue_map_buffer(mock.queue, buffer, both, 4 * at, (1,), np.int32)[0] for at in (first, first + 999)
        ]
        assert [part[0] for part in parts] == [first, first + 999]
        for part in parts:
            data[part[0]] = part[0] = -1
            part.base.release(mock.queue)
    found = np.empty_like(data)
    assert mock["pinned_bytes"] - before < 8192
    cl.enqueue_copy(mock.queue, found, buffer)
    assert np.array_equal(found, data)


class Stream:
    """One of the host's, which the mock keeps as the time at which its work is done."""

    def __init__(self):
        self.done_at = (ctypes.c_uint64 * 3)(0, 1)
        self.ptr = ctypes.addressof(self.done_at)


@with_mock()
def test_a_queue_and_a_stream_wait_for_each_other_without_the_host(mock):
    launch, stream = launcher(mock), Stream()
    launch().wait()
    mock["kernel_microseconds"], waits = 200_000, mock["waits"]
    launch()
    cruller.make_stream_wait(mock.queue, stream)
    assert stream.done_at[0] >= mock.take_launches()[-1].end
    stream.done_at[0] += 200_000_000
    cruller.wait_for_stream(mock.queue, stream)
    launch()
    assert mock.take_launches()[0].start >= stream.done_at[0] and mock["waits"] == waits
    mock.queue.finish()


@with_mock()
def test_a_read_waits_for_the_stream_too(mock):
    launch, stream = launcher(mock), Stream()
    stream.done_at[0] = end = time.monotonic_ns() + 100_000_000
    cruller.wait_for_stream(mock.queue, stream)
    cl.enqueue_copy(mock.queue, np.empty(16, np.int32), launch.buffer)
    assert time.monotonic_ns() >= end


class Tensor:
    """Another library's array. The mock's device memory is the host's, with one more bit in its address."""

    def __init__(self, array, gpu=0):
        self.array, self.gpu = array, gpu

    def __dlpack_device__(self):
        return 2, self.gpu

    def __dlpack__(self, stream):
        tensor = _tensor_in(capsule := self.array.__dlpack__())
        tensor.data, tensor.device_type, tensor.device_id = tensor.data | DEVICE_BIT, 2, self.gpu
        return capsule


def take(offer):
    tensor = _tensor_in(capsule := offer.__dlpack__(stream=None))
    assert (tensor.device_type, tensor.device_id) == offer.__dlpack_device__() == (2, 0)
    tensor.data, tensor.device_type = tensor.data & ~DEVICE_BIT, 1
    return np.from_dlpack(SimpleNamespace(__dlpack__=lambda **_: capsule))


@with_mock()
def test_arrays_of_any_layout_come_and_go_without_a_copy(mock):
    for dtype in (np.bool_, np.int8, np.uint16, np.float16, np.float32, np.int64, np.complex128):
        whole = np.arange(120).astype(dtype).reshape(4, 5, 6)
        for part in (whole, whole[1:], whole.T, whole[::-1, 1::2], whole[2, 3, 4, ...]):
            back = take(cruller.to_dlpack(cruller.from_dlpack(Tensor(part), mock.queue)))
            assert back.__array_interface__ == part.__array_interface__ | {"data": back.__array_interface__["data"]}
            assert back.ctypes.data == part.ctypes.data
    assert take(cruller.to_dlpack(cruller.from_dlpack(Tensor(np.zeros((0, 3))), mock.queue))).shape == (0, 3)


@with_mock()
def test_a_tensor_lives_until_the_commands_on_it_have_ended(mock):
    tensor, gate = Tensor(np.arange(16, dtype=np.int32)), cl.UserEvent(mock.queue.context)
    array, memory, found = cruller.from_dlpack(tensor, mock.queue), weakref.ref(tensor.array), np.zeros(16, np.int32)
    read = cl.enqueue_copy(mock.queue, found, array.data, wait_for=[gate], is_blocking=False)
    del tensor, array
    assert memory() is not None
    gate.set_status(COMPLETE)
    read.wait()
    assert found.tolist() == list(range(16)) and eventually(lambda: memory() is None)


@with_mock()
def test_lent_memory_lives_with_its_taker_and_is_never_reused(mock):
    array = pyopencl.array.to_device(mock.queue, np.arange(1000))
    taken, allocations = take(cruller.to_dlpack(array[10:])), mock["allocations"]
    del array
    assert taken.tolist() == list(range(10, 1000))
    del taken
    assert mock["allocations"] == allocations - 1


@with_mock()
def test_what_cannot_be_shared_is_refused_with_its_reason(mock):
    on_cpu, data = cl.CommandQueue(cl.Context([find_device("Cruller")])), np.zeros(4)
    for reason, attempt in {
        "only 'Cruller CUDA' shares": lambda: cruller.from_dlpack(Tensor(data), on_cpu),
        "does not lie in a GPU": lambda: cruller.from_dlpack(data, mock.queue),
        "lies on GPU 1": lambda: cruller.from_dlpack(Tensor(data, gpu=1), mock.queue),
        "has no queue": lambda: cruller.to_dlpack(pyopencl.array.to_device(mock.queue, data).with_queue(None)),
    }.items():
        with pytest.raises(cruller.UsageError, match=reason):
            attempt()


@with_mock()
def test_the_device_tells_what_programs_for_nvidia_ask(mock):
    (device,) = gpus()
    assert (device.vendor, device.vendor_id, device.platform.vendor) == ("NVIDIA Corporation", 0x10DE, "Cruller")
    assert (device.compute_capability_major_nv, device.compute_capability_minor_nv, device.warp_size_nv) == (9, 0, 32)
    assert (device.registers_per_block_nv, device.pci_bus_id_nv, device.pci_slot_id_nv) == (65536, 5, 3 << 3)
    assert device.local_mem_size == 225 << 10


@with_mock(CRULLER_TIER="", CRULLER_CACHE_DIR="cache")
def test_an_exit_waits_for_code_that_is_being_loaded(mock):
    mock["compile_microseconds"] = 300_000
    launcher(mock)()
    assert eventually(lambda: mock["compiling"])
    end_process()


def launch_from_an_exit_handler(mock):
    launch = launcher(mock)

    @at_exit
    def handle():
        launch().wait()
        with pytest.raises(cl.Error, match="OUT_OF_RESOURCES"):
            launcher(mock, "kernel void k(global int *p) { *p = 3; }")()

    launch().wait()
    end_process()


@with_mock(logs=["the process is ending"], CRULLER_CACHE_DIR="cache")
def test_an_exit_handler_launches_only_code_that_is_loaded(mock):
    launch_from_an_exit_handler(mock)


@with_mock(logs=["the process is ending"], CRULLER_CACHE_DIR="cache")
def test_that_holds_where_the_main_thread_does_nothing(mock):
    ThreadPoolExecutor().submit(launch_from_an_exit_handler, mock).result()


@with_mock(CRULLER_TIER="", CRULLER_CACHE_DIR="cache", CRULLER_SPECIALIZE="always")
def test_a_short_launch_does_not_wait_for_a_remembered_variant(mock):
    launcher(mock)().wait()
    hot_ptx, mock["compiled"], mock["compiles_wait"] = mock.last_ptx, 0, 1
    del os.environ["CRULLER_SPECIALIZE"]
    launch = launcher(mock)
    launch().wait()
    assert eventually(lambda: mock["compiling"]) and mock.last_ptx != hot_ptx
    mock["compiles_wait"] = 0
    assert eventually(lambda: mock.last_ptx == hot_ptx)


@with_mock()
def test_only_a_bounded_amount_stays_pinned_after_unmapping(mock):
    buffers = [cl.Buffer(mock.queue.context, 0, (64 + index) << 20) for index in range(8)]
    for buffer in buffers:
        array, _ = cl.enqueue_map_buffer(mock.queue, buffer, cl.map_flags.WRITE_INVALIDATE_REGION, 0, buffer.size, "u1")
        array.base.release(mock.queue)
        mock.queue.finish()
    assert eventually(lambda: mock["pinned_bytes"] < 257 << 20)


@with_mock()
def test_a_wait_does_not_include_a_later_kernel_that_spins(mock):
    short, spin = launcher(mock), launcher(mock, "kernel void k(volatile global int *flag) { while (!*flag) {} }")
    mock["kernel_microseconds"] = 5
    for _ in range(70):
        short(), spin().wait()
    event, mock["kernel_microseconds"] = short(), 20_000_000
    later = spin()
    event.wait()
    assert later.command_execution_status > COMPLETE
    os._exit(0)
