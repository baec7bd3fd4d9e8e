"""Recording commands, replaying them, and changing recorded launches."""

import struct

import numpy as np
import pyopencl as cl
import pytest
from raw_api import CL

NO_SYNC = (0, None, None, None)
MUTABLE = [CL.COMMAND_BUFFER_FLAGS_KHR, CL.COMMAND_BUFFER_MUTABLE_KHR | CL.COMMAND_BUFFER_SIMULTANEOUS_USE_KHR, 0]
SOURCE = "kernel void step(global uint *p, uint n) { p[get_global_id(0)] = p[get_global_id(0)] * 3 + n; }"


class Recording:
    def __init__(self, api, queue, properties=None):
        assert api.CreateCommandBufferKHR(1, [queue], properties) == "SUCCESS"
        self.api, self.queue, self.int_ptr = api, queue, api.made

    def add(self, name, *arguments, sync=NO_SYNC, properties=None):
        return getattr(self.api, f"Command{name}KHR")(self, None, properties, *arguments, *sync)

    def launch(self, kernel, size, local=None, properties=None):
        handle = np.zeros(1, np.uint64)
        sizes = None, [size], local and [local]
        status = self.add("NDRangeKernel", kernel, 1, *sizes, sync=(0, None, None, handle), properties=properties)
        assert status == "SUCCESS"
        return int(handle[0])

    def finalize(self):
        assert self.api.FinalizeCommandBufferKHR(self) == "SUCCESS"

    def replay(self, queue=None, wait_for=None):
        event, waits = np.zeros(1, np.uint64), (len(wait_for), wait_for) if wait_for else (0, None)
        assert self.api.EnqueueCommandBufferKHR(bool(queue), queue and [queue], self, *waits, event) == "SUCCESS"
        return cl.Event.from_int_ptr(int(event[0]), retain=False)

    def update(self, *changes):
        """Each is a launch's handle, its new arguments by index, and its new global size or None."""
        kept, configs = [], []
        for handle, arguments, size in changes:
            values = {index: np.array(getattr(value, "int_ptr", value)) for index, value in arguments.items()}
            table = np.uint64([[index, value.nbytes, value.ctypes.data] for index, value in values.items()])
            sizes = np.uint64([size or 0])
            fields = (
                handle,
                len(values),
                0,
                0,
                0,
                table.ctypes.data * bool(values),
                0,
                0,
                0,
                sizes.ctypes.data * bool(size),
                0,
            )
            configs.append(np.frombuffer(struct.pack("P4I6P", *fields), np.uint8))
            kept += [values, table, sizes]
        return self.api.UpdateMutableCommandsKHR(self, len(configs), np.zeros(len(configs), np.uint32), configs)

    @property
    def state(self):
        return self.api.ask("GetCommandBufferInfoKHR", self, CL.COMMAND_BUFFER_STATE_KHR, dtype=np.uint32)[0]


@pytest.fixture
def record(api, queue):
    recordings = []
    yield lambda properties=None, queue=queue: recordings.append(Recording(api, queue, properties)) or recordings[-1]
    for each in recordings:
        assert api.ReleaseCommandBufferKHR(each) == "SUCCESS"


@pytest.fixture
def kernel(run):
    return run.build(SOURCE).all_kernels()[0]


def buffer_of(context, values):
    return cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=np.uint32(values))


def read(queue, buffer):
    cl.enqueue_copy(queue, out := np.zeros(buffer.size // 4, np.uint32), buffer)
    return out


@pytest.mark.parametrize("seed", range(4))
def test_random_commands_replay_as_they_would_run(context, queue, record, kernel, seed):
    random, count = np.random.default_rng(seed), [16, 1 << 17][seed % 2]
    model = [random.integers(0, 99, count).astype(np.uint32) for _ in range(3)]
    buffers, recording, steps = [buffer_of(context, each) for each in model], record(), []
    for number in range(20):
        kind, (to, source) = random.choice(["launch", "launch", "copy", "fill", "barrier"]), random.permutation(3)[:2]
        size = int(random.integers(kind != "launch", count))
        steps.append((kind, model[to][:size], model[source][:size], number))
        if kind == "launch":
            kernel.set_args(buffers[to], np.uint32(number))
            recording.launch(kernel, size)
        else:
            copy, fill = (
                (buffers[source], buffers[to], 0, 0, 4 * size),
                (buffers[to], np.uint32([number]), 4, 0, 4 * size),
            )
            calls = {"copy": ("CopyBuffer", *copy), "fill": ("FillBuffer", *fill), "barrier": ("BarrierWithWaitList",)}
            assert recording.add(*calls[kind]) == "SUCCESS"
    recording.finalize()
    for _ in range(40):
        recording.replay()
        for kind, to, source, number in steps:
            to[:] = {"launch": to * 3 + number, "copy": source, "fill": number, "barrier": to}[kind]
        assert all(np.array_equal(read(queue, buffer), each) for buffer, each in zip(buffers, model, strict=True))


def test_a_replay_is_one_timed_event_in_any_queue_of_the_device(context, record, kernel):
    queue = cl.CommandQueue(context, properties=CL.QUEUE_PROFILING_ENABLE | CL.QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
    recording, buffer, gate = record(), buffer_of(context, [1]), cl.UserEvent(context)
    kernel.set_args(buffer, np.uint32(1))
    recording.launch(kernel, 1)
    recording.finalize()
    event = recording.replay(queue, [gate])
    assert read(queue, buffer) == [1] and event.command_type == CL.COMMAND_COMMAND_BUFFER_KHR
    gate.set_status(CL.COMPLETE)
    event.wait()
    assert read(queue, buffer) == [4] and event.profile.start < event.profile.end == event.profile.complete


def test_an_update_leaves_replays_that_are_enqueued_alone(context, queue, record, kernel):
    recording, gate = record(MUTABLE), cl.UserEvent(context)
    first, second = buffer_of(context, [0] * 4), buffer_of(context, [0] * 4)
    kernel.set_args(first, np.uint32(1))
    handle = recording.launch(kernel, 2)
    recording.finalize()
    recording.replay(wait_for=[gate])
    assert recording.update((handle, {0: second, 1: np.uint32(7)}, 3)) == "SUCCESS"
    recording.replay()
    gate.set_status(CL.COMPLETE)
    assert (read(queue, first).tolist(), read(queue, second).tolist()) == ([1, 1, 0, 0], [7, 7, 7, 0])
    cl.enqueue_nd_range_kernel(queue, kernel, (1,), None)  # the application's kernel keeps its own arguments
    assert read(queue, first)[0] == 4


def test_an_update_holds_wholly_or_not_at_all(api, context, queue, record, kernel):
    recording, buffer = record(MUTABLE), buffer_of(context, [0] * 4)
    kernel.set_args(buffer, np.uint32(1))
    first, second = recording.launch(kernel, 2), recording.launch(kernel, 1)
    recording.finalize()
    assert recording.update((first, {1: np.uint32(7)}, 4), (second, {1: np.uint8(7)}, None)) == "INVALID_ARG_SIZE"
    assert api.ask("GetMutableCommandInfoKHR", first, CL.MUTABLE_DISPATCH_GLOBAL_WORK_SIZE_KHR) == [2]
    recording.replay()
    assert read(queue, buffer).tolist() == [4, 1, 0, 0]


def test_arguments_may_be_set_after_recording(api, context, queue, record, kernel):
    recording, buffer = record(MUTABLE), buffer_of(context, [2])
    handle = recording.launch(kernel, 1)
    assert recording.state == CL.COMMAND_BUFFER_STATE_RECORDING_KHR
    recording.finalize()
    assert recording.state == CL.COMMAND_BUFFER_STATE_FINALIZED_KHR
    assert api.EnqueueCommandBufferKHR(0, None, recording, 0, None, None) == "INVALID_OPERATION"
    assert recording.update((handle, {0: buffer, 1: np.uint32(1)}, None)) == "SUCCESS"
    assert recording.state == CL.COMMAND_BUFFER_STATE_EXECUTABLE_KHR
    recording.replay()
    assert read(queue, buffer) == [7]


def test_replays_may_run_side_by_side(context, record, run):
    kernel = run.build("kernel void k(global uint *p) { atomic_inc(p); }").all_kernels()[0]
    recording, buffer, queues = record(MUTABLE), buffer_of(context, [0]), [cl.CommandQueue(context) for _ in range(3)]
    kernel.set_args(buffer)
    for _ in range(10):
        recording.launch(kernel, 1000)
    recording.finalize()
    cl.wait_for_events([recording.replay(queue) for _ in range(100) for queue in queues])
    assert read(queues[0], buffer) == [3_000_000]


def test_misuse_is_refused(api, context, queue, record, kernel):
    recording, buffer, point = record(), buffer_of(context, [0] * 4), np.zeros(1, np.uint32)
    copy = ("CopyBuffer", buffer, buffer, 0, 8, 8)
    assert (
        recording.add(*copy, sync=(0, None, point, None))
        == recording.add(*copy, sync=(1, point, None, None))
        == "SUCCESS"
    )
    assert recording.add(*copy, sync=(1, point + 9, None, None)) == "INVALID_SYNC_POINT_WAIT_LIST_KHR"
    assert recording.add("CopyBuffer", buffer, buffer, 0, 4, 8) == "MEM_COPY_OVERLAP"
    assert recording.add("NDRangeKernel", kernel, 1, None, [4], None) == "INVALID_KERNEL_ARGS"
    kernel.set_args(buffer, np.uint32(0))
    assert recording.add("NDRangeKernel", kernel, 4, None, [4] * 4, None) == "INVALID_WORK_DIMENSION"
    assert recording.add("NDRangeKernel", kernel, 1, None, [4], [3]) == "INVALID_WORK_GROUP_SIZE"
    handle = recording.launch(kernel, 4)
    assert api.EnqueueCommandBufferKHR(0, None, recording, 0, None, None) == "INVALID_OPERATION"
    recording.finalize()
    assert recording.add(*copy) == api.FinalizeCommandBufferKHR(recording) == "INVALID_OPERATION"
    assert recording.update((handle, {}, 2)) == "INVALID_OPERATION"
    other = record(MUTABLE)
    fixed = other.launch(kernel, 4, properties=[CL.MUTABLE_DISPATCH_UPDATABLE_FIELDS_KHR, 0, 0])
    other.finalize()
    assert other.update((handle, {}, 2)) == "INVALID_MUTABLE_COMMAND_KHR"
    assert other.update((fixed, {}, 2)) == "INVALID_OPERATION"


def test_all_that_a_replay_needs_may_be_released_before_it_runs(api, context, run):
    queue, gate, out = cl.CommandQueue(context), cl.UserEvent(context), np.zeros(1, np.uint32)
    recording, buffer, kernel = Recording(api, queue), buffer_of(context, [1]), run.build(SOURCE).all_kernels()[0]
    kernel.set_args(buffer, np.uint32(2))
    recording.launch(kernel, 1)
    recording.finalize()
    recording.replay(wait_for=[gate])
    event = cl.enqueue_copy(queue, out, buffer, is_blocking=False)
    assert api.ReleaseCommandBufferKHR(recording) == "SUCCESS"
    del queue, buffer, kernel, recording
    gate.set_status(CL.COMPLETE)
    event.wait()
    assert out == [5]
