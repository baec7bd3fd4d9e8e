"""The checker on what SYCL and OpenCL C 2.0 use: pointers in structs, pipes, blocks, command buffers and C++."""

import os
from pathlib import Path

import pytest
from check_hosts import check_script

pytestmark = pytest.mark.cpu_only
RAW_API = """
        from raw_api import CL, RawApi
        device = context.devices[0]
        api = RawApi(device.platform)"""


@pytest.fixture
def found(tmp_path):
    def found(script):
        environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1] / "driver")}
        checked = check_script(tmp_path, RAW_API + script, env=environment)
        assert "Traceback" not in checked.report, checked.report
        return {(each["kernel"], each["line"], each["kind"], each["count"]) for each in checked.errors}

    return found


def test_unified_memory_in_a_struct_is_bounded_by_its_allocation(found):
    script = """
        api.DeviceMemAllocINTEL(context, device, None, 64, 0)
        kernel = build('''typedef struct { global int *p; long count; } Job;
        kernel void k(Job job) {
            int i = get_global_id(0);
            if (i <= job.count) job.p[i] = i;
        }''', "-cl-std=CL3.0").k
        kernel(queue, (32,), None, np.uint64([api.made, 16]).tobytes()).wait()
    """
    assert found(script) == {("k", 4, "out-of-bounds", 1)}


def test_a_pipes_packets_are_checked_and_its_use_is_no_race(found):
    script = """
        program = build('''kernel void put(write_only pipe int p, global int *in) {
            write_pipe(p, in + get_global_id(0));
        }
        kernel void take(read_only pipe int p, global int *out) {
            int packet;
            if (!read_pipe(p, &packet) && packet) out[get_global_id(0)] = 1;
        }''', "-cl-std=CL2.0")
        pipe = cl.Pipe(context, flags.READ_WRITE, 4, 100, ())
        program.put(queue, (64,), (16,), pipe, source := ints(63))
        program.take(queue, (64,), (16,), pipe, out := ints(64)).wait()
    """
    assert found(script) == {("put", 2, "out-of-bounds", 1)}


def test_an_enqueued_block_is_checked(found):
    script = """
        kind = CL.QUEUE_ON_DEVICE | CL.QUEUE_ON_DEVICE_DEFAULT | CL.QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE
        api.CreateCommandQueueWithProperties(context, device, [CL.QUEUE_PROPERTIES, kind, 0])
        kernel = build('''kernel void k(global int *p) {
            p[0] = 1;
            enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(18), ^{
                p[get_global_id(0)] = 1;
            });
        }''', "-cl-std=CL2.0").k
        kernel(queue, (1,), None, out := ints(16)).wait()
    """
    assert [each[1:] for each in found(script)] == [(4, "out-of-bounds", 2)]


def test_each_replay_of_a_command_buffer_is_checked(found):
    script = """
        kernel, out = build("kernel void k(global int *p) { p[get_global_id(0)] = 1; }").k, ints(16)
        kernel.set_arg(0, out)
        api.CreateCommandBufferKHR(1, [queue], None)
        api.CommandNDRangeKernelKHR(api.made, None, None, kernel, 1, None, [17], None, 0, None, None, None)
        api.FinalizeCommandBufferKHR(api.made)
        for _ in range(3):
            api.EnqueueCommandBufferKHR(0, None, api.made, 0, None, None)
            queue.finish()
    """
    assert found(script) == {("k", 1, "out-of-bounds", 3)}


def test_restrict_arguments_of_two_launches_in_a_command_buffer_are_not_compared(found):
    script = """
        step = build("kernel void k(global int *restrict to, global int *restrict from) { *to = *from; }").k
        a, b, other = ints(16), ints(16), cl.CommandQueue(context)
        api.CreateCommandBufferKHR(1, [queue], None)
        for arguments in ((a, b), (b, a)):
            step.set_args(*arguments)
            api.CommandNDRangeKernelKHR(api.made, None, None, step, 1, None, [1], None, 0, None, None, None)
        api.FinalizeCommandBufferKHR(api.made)
        api.EnqueueCommandBufferKHR(0, None, api.made, 0, None, None)
        queue.finish()
    """
    assert found(script) == set()


def test_cxx_names_are_readable(tmp_path):
    script = """
        kernel = build('''namespace grid { template <typename T> T at(global T *p, int i) { return p[i]; } }
        kernel void k(global int *p) { p[0] = grid::at(p, 4); }''', "-cl-std=CLC++2021").k
        kernel(queue, (1,), None, ints(4)).wait()
    """
    (finding,) = check_script(tmp_path, script).errors
    assert finding["function"] == "at<int>"
