"""Kernels that enqueue blocks."""

import numpy as np
import pyopencl as cl
import pytest
from harness import CONFIGURATIONS, Runner
from harness.runner import changed_settings
from harness.spirv import CLANG, TRANSLATOR, compile_spirv
from raw_api import CL

from cruller.opencl.device_side import EnqueueStatus

pytestmark = pytest.mark.cpu_only
ON_DEVICE = CL.QUEUE_ON_DEVICE | CL.QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL.QUEUE_PROFILING_ENABLE
PREAMBLE = "#define ENQUEUE(...) enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_WAIT_KERNEL, __VA_ARGS__)\n"


def device_queue(api, context, flags=CL.QUEUE_ON_DEVICE_DEFAULT):
    properties = [CL.QUEUE_PROPERTIES, ON_DEVICE | flags, 0]
    assert api.CreateCommandQueueWithProperties(context, context.devices[0], properties) == "SUCCESS"
    return cl.CommandQueue.from_int_ptr(api.made, retain=False)


@pytest.fixture
def own(device, monkeypatch):
    """A runner in a context of its own. A GPU has no blocks, so there is no PTX to try."""
    monkeypatch.setenv("CRULLER_TEST_PTX", "")
    return Runner(cl.CommandQueue(cl.Context([device]), properties=CL.QUEUE_PROFILING_ENABLE))


@pytest.fixture(params=["quick", "general", "hot"])
def enqueuing(request, api, own):
    default = device_queue(api, own.context)
    with changed_settings(CONFIGURATIONS[request.param]):
        yield lambda source, *arguments, **keywords: own(
            PREAMBLE + source, *arguments, options="-cl-std=CL2.0", **keywords
        )
    del default


def test_each_item_enqueues_a_block_that_captures_its_values(enqueuing):
    source = """kernel void k(global int *out, global const int *lengths) {
        int i = get_global_id(0);
        global int *row = out + 40 * i;
        if (lengths[i]) ENQUEUE(ndrange_1D(lengths[i]), ^{ row[get_global_id(0)] = i + get_global_id(0); });
    }"""
    lengths = np.random.default_rng(0).integers(0, 40, 50).astype(np.int32)
    out = enqueuing(source, np.full((50, 40), -1, np.int32), lengths)
    assert np.array_equal(out, np.where(np.arange(40) < lengths[:, None], np.arange(50)[:, None] + np.arange(40), -1))


def test_a_captured_host_pointer_is_not_taken_for_one_into_the_buffer_before_it(api, own):
    source = """kernel void k(global int *a, global int *front, global int *back) {
        ENQUEUE(ndrange_1D(1), ^{ a[16] = 1; a[16] += *back; });
    }"""
    default, host = device_queue(api, own.context), np.full(64, 5, np.int32)
    buffers = [cl.Buffer(own.context, CL.MEM_USE_HOST_PTR, hostbuf=part) for part in (host[:16], host[32:])]
    with changed_settings(CONFIGURATIONS["hot"]):
        (kernel,) = own.build(PREAMBLE + source, "-cl-std=CL2.0").all_kernels()
        kernel.set_args(cl.SVM(host[16:]), *buffers)
        cl.enqueue_nd_range_kernel(own.queue, kernel, (1,), None).wait()
    assert host[32] == 2
    del default


def test_blocks_come_through_spirv(tool, api, own):
    tool(CLANG), tool(TRANSLATOR)
    source = """kernel void k(global int *out) {
        clk_event_t first;
        int step = 3;
        ENQUEUE(ndrange_1D(8), 0, NULL, &first, ^{ out[get_global_id(0)] = get_global_id(0); });
        ENQUEUE(ndrange_1D(8, 4), 1, &first, NULL, ^(local void *unused) { out[get_global_id(0)] *= step; }, 4u);
        release_event(first);
    }"""
    default = device_queue(api, own.context)
    module = compile_spirv(PREAMBLE + source, "-cl-std=CL2.0")
    assert own(module, np.zeros(8, np.int32), size=1).tolist() == [*range(0, 24, 3)]
    del default


def test_a_block_has_a_range_and_local_memory(enqueuing):
    source = """kernel void k(global int *out) {
        size_t offset[] = {1, 2}, size[] = {8, 2}, group[] = {4, 1};
        ENQUEUE(ndrange_2D(offset, size, group), ^(local void *first, local void *second) {
            local int *xs = first, *ys = second;
            int own = get_local_id(0);
            xs[own] = get_global_id(0), ys[own] = get_global_id(1);
            barrier(CLK_LOCAL_MEM_FENCE);
            out[get_global_linear_id()] = 10 * ys[3 - own] + xs[3 - own];
        }, 16u, 16u);
    }"""
    row = np.int32([4, 3, 2, 1, 8, 7, 6, 5])
    assert enqueuing(source, np.zeros(16, np.int32), size=1).tolist() == [*row + 20, *row + 30]


def test_a_block_may_enqueue_itself_to_any_depth(enqueuing):
    source = """void count(global int *out, int left) {
        (*out)++;
        if (left) ENQUEUE(ndrange_1D(1), ^{ count(out, left - 1); });
    }
    kernel void k(global int *out) { count(out, 50000); }"""
    assert enqueuing(source, np.zeros(1, np.int32)) == [50001]


@pytest.mark.long
def test_blocks_that_enqueue_without_end_come_to_a_full_queue(api, own):
    source = """void count(global int *out) { if (!ENQUEUE(ndrange_1D(1), ^{ count(out); })) (*out)++; }
    kernel void k(global int *out) { count(out); }"""
    default = device_queue(api, own.context)
    for _ in range(2):
        assert 2**19 < own(PREAMBLE + source, np.zeros(1, np.int32), options="-cl-std=CL2.0")[0] <= 2**20
    del default


def test_events_order_blocks(enqueuing):
    source = """kernel void k(global ulong *out) {
        clk_event_t gate = create_user_event(), first, marker;
        ENQUEUE(ndrange_1D(1), 1, &gate, &first, ^{ out[0] = out[0] * 10 + 2; });
        enqueue_marker(get_default_queue(), 1, &first, &marker);
        capture_event_profiling_info(first, CLK_PROFILING_COMMAND_EXEC_TIME, out + 3);
        ENQUEUE(ndrange_1D(1), 1, &marker, NULL, ^{ out[0] = out[0] * 10 + 3; out[2] = out[3] && out[4] >= out[3]; });
        ENQUEUE(ndrange_1D(1), ^{ out[0] = 1; set_user_event_status(gate, CL_COMPLETE); release_event(gate); });
        out[1] = is_valid_event(first) + 2 * is_valid_event(CLK_NULL_EVENT);
        release_event(first), release_event(marker);
    }"""
    assert enqueuing(source, np.zeros(5, np.uint64), size=1)[:3].tolist() == [123, 1, 1]


def test_a_block_may_capture_an_image_and_a_sampler(enqueuing, own):
    source = """kernel void k(global int *out, read_only image2d_t image, sampler_t sampler) {
        ENQUEUE(ndrange_1D(4), ^{
            out[get_global_id(0)] = read_imagei(image, sampler, (int2)(get_global_id(0), 0)).x;
        });
    }"""
    format, pixels = cl.ImageFormat(CL.R, CL.SIGNED_INT32), np.int32([[5, 6, 7]])
    image = cl.create_image(own.context, CL.MEM_COPY_HOST_PTR, format, (3, 1), hostbuf=pixels)
    sampler = cl.Sampler(own.context, False, CL.ADDRESS_CLAMP_TO_EDGE, CL.FILTER_NEAREST)
    assert enqueuing(source, np.zeros(4, np.int32), image, sampler, size=1).tolist() == [5, 6, 7, 7]


def test_a_kernel_asks_about_a_block(enqueuing, device):
    source = """kernel void k(global int *out) {
        void (^block)(void) = ^{ out[0] = 0; };
        out[0] = get_kernel_work_group_size(block), out[1] = get_kernel_preferred_work_group_size_multiple(block);
        out[2] = get_kernel_sub_group_count_for_ndrange(ndrange_1D(80, 40), block);
        out[3] = get_kernel_max_sub_group_size_for_ndrange(ndrange_1D(80, 8), block);
    }"""
    assert enqueuing(source, np.zeros(4, np.int32), size=1).tolist() == [device.max_work_group_size, 16, 3, 8]


@pytest.mark.parametrize("is_debug", [False, True])
def test_failures_are_told_apart_under_g(api, own, is_debug):
    source = """kernel void k(global int *out, queue_t queue) {
        clk_event_t none = CLK_NULL_EVENT;
        out[0] = enqueue_kernel(get_default_queue(), 0, ndrange_1D(1), ^{});
        out[1] = enqueue_kernel(queue, 0, ndrange_1D(1 << 20, 1 << 20), ^{});
        out[2] = enqueue_kernel(queue, 0, ndrange_1D(1), 1, &none, NULL, ^{});
        out[3] = enqueue_kernel(queue, 0, ndrange_1D(1), ^(local void *p) {}, 0u);
        out[4] = enqueue_kernel(queue, 0, ndrange_1D(1), ^(local void *p) {}, 1u << 30);
        out[5] = enqueue_kernel(queue, 0, ndrange_1D(1), ^{ out[6] = 1; });
    }"""
    queue = device_queue(api, own.context, 0)
    out = own(
        source, np.zeros(7, np.int32), np.uint64(queue.int_ptr), size=1, options="-cl-std=CL2.0" + " -g" * is_debug
    )
    names = ["INVALID_QUEUE", "INVALID_NDRANGE", "INVALID_EVENT_WAIT_LIST", "INVALID_ARG_SIZE", "OUT_OF_RESOURCES"]
    assert out.tolist() == [EnqueueStatus[name if is_debug else "ENQUEUE_FAILURE"] for name in names] + [0, 1]


def test_a_user_event_that_is_given_up_fails_the_launch_and_does_not_hang(api, own):
    source = """kernel void k(global int *out) {
        clk_event_t never = create_user_event();
        ENQUEUE(ndrange_1D(1), 1, &never, NULL, ^{ *out = 1; });
        release_event(never);
    }"""
    default = device_queue(api, own.context)
    with pytest.raises(cl.Error):
        own(PREAMBLE + source, np.zeros(1, np.int32), options="-cl-std=CL2.0")
    del default


def test_the_host_sees_only_its_own_kernels_and_queues(api, own, device):
    program = own.build(PREAMBLE + "kernel void k() { ENQUEUE(ndrange_1D(1), ^{}); }", "-cl-std=CL2.0")
    assert program.get_info(cl.program_info.KERNEL_NAMES) == "k"
    default, other = device_queue(api, own.context), device_queue(api, own.context, 0)
    assert device_queue(api, own.context) == default
    assert api.Finish(default) == api.Flush(default) == api.EnqueueBarrier(default) == "INVALID_COMMAND_QUEUE"
    assert api.SetDefaultDeviceCommandQueue(own.context, device, own.queue) == "INVALID_COMMAND_QUEUE"
    assert api.SetDefaultDeviceCommandQueue(own.context, device, other) == "SUCCESS"
    assert api.ask("GetCommandQueueInfo", own.queue, CL.QUEUE_DEVICE_DEFAULT) == [other.int_ptr]
    del other
    assert api.ask("GetCommandQueueInfo", own.queue, CL.QUEUE_DEVICE_DEFAULT) == [0]
