"""Each invalid call gets the specification's code, and leaves everything usable."""

import ctypes

import numpy as np
import pyopencl as cl
import pytest
from raw_api import CL

SOURCE = """
kernel void usual(global int *out, local int *scratch, int n) { out[get_global_id(0)] = n; }
kernel __attribute__((reqd_work_group_size(4, 2, 1))) void fixed(void) {}
"""
NO_WAITS = "0, None, None"

# The call, in which names stand for the objects of `scene`, and its error.
CASES = f"""
CreateContext([0x7777, 1, 0], 1, [device], None, None)                      INVALID_PROPERTY
CreateContext([CL.CONTEXT_PLATFORM, platform] * 2 + [0], 1, [device], None, None)   INVALID_PROPERTY
CreateContext([CL.CONTEXT_PLATFORM, device, 0], 1, [device], None, None)    INVALID_PLATFORM
CreateContext(None, 1, [queue], None, None)                                 INVALID_DEVICE
CreateContext(None, 1, [device], None, 8)                                   INVALID_VALUE
CreateContextFromType(None, CL.DEVICE_TYPE_CUSTOM, None, None)              DEVICE_NOT_FOUND
GetContextInfo(context, CL.CONTEXT_DEVICES, 4, host, None)                  INVALID_VALUE
GetContextInfo(queue, CL.CONTEXT_DEVICES, 8, host, None)                    INVALID_CONTEXT
CreateCommandQueue(context, device, 1 << 9)                                 INVALID_VALUE
CreateCommandQueueWithProperties(context, device, [CL.QUEUE_PROPERTIES, 4, 0])      INVALID_VALUE
CreateCommandQueue(context, device, 5)                                      INVALID_VALUE
CreateCommandQueueWithProperties(context, device, [CL.QUEUE_SIZE, 64, 0])   INVALID_VALUE
CreateBuffer(context, 0, 0, None)                                           INVALID_BUFFER_SIZE
CreateBuffer(context, 0, device.max_mem_alloc_size + 1, None)               INVALID_BUFFER_SIZE
CreateBuffer(context, CL.MEM_READ_ONLY | CL.MEM_WRITE_ONLY, 4, None)        INVALID_VALUE
CreateBuffer(context, CL.MEM_USE_HOST_PTR | CL.MEM_COPY_HOST_PTR, 4, host)  INVALID_VALUE
CreateBuffer(context, CL.MEM_COPY_HOST_PTR, 4, None)                        INVALID_HOST_PTR
CreateBuffer(context, 0, 4, host)                                           INVALID_HOST_PTR
CreateBufferWithProperties(context, [1, 1, 0], 0, 4, None)                  INVALID_PROPERTY
CreateSubBuffer(buffer, 0, CL.BUFFER_CREATE_TYPE_REGION, [4, 4])            MISALIGNED_SUB_BUFFER_OFFSET
CreateSubBuffer(buffer, 0, CL.BUFFER_CREATE_TYPE_REGION, [1024, 2**64 - 1024])      INVALID_VALUE
CreateSubBuffer(buffer, 0, CL.BUFFER_CREATE_TYPE_REGION, [0, 0])            INVALID_BUFFER_SIZE
CreateSubBuffer(sealed, CL.MEM_WRITE_ONLY, CL.BUFFER_CREATE_TYPE_REGION, [0, 4])    INVALID_VALUE
CreateSubBuffer(sealed, CL.MEM_HOST_READ_ONLY, CL.BUFFER_CREATE_TYPE_REGION, [0, 4])    INVALID_VALUE
CreateSubBuffer(part, 0, CL.BUFFER_CREATE_TYPE_REGION, [0, 4])              INVALID_MEM_OBJECT
EnqueueReadBuffer(queue, buffer, 1, 2**64 - 4, 8, host, {NO_WAITS})         INVALID_VALUE
EnqueueReadBuffer(queue, buffer, 1, 0, 4, None, {NO_WAITS})                 INVALID_VALUE
EnqueueReadBuffer(queue, sealed, 1, 0, 4, host, {NO_WAITS})                 INVALID_OPERATION
EnqueueReadBuffer(queue, foreign, 1, 0, 4, host, {NO_WAITS})                INVALID_CONTEXT
EnqueueReadBuffer(queue, buffer, 1, 0, 4, host, 1, None, None)              INVALID_EVENT_WAIT_LIST
EnqueueReadBuffer(queue, buffer, 1, 0, 4, host, 1, [buffer], None)          INVALID_EVENT_WAIT_LIST
EnqueueReadBuffer(queue, buffer, 1, 0, 4, host, 1, [foreign_event], None)   INVALID_CONTEXT
EnqueueReadBuffer(queue, buffer, 1, 0, 4, host, 1, [failed], None)          EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
EnqueueWriteBuffer(queue, sealed, 1, 0, 4, host, {NO_WAITS})                INVALID_OPERATION
EnqueueCopyBuffer(queue, buffer, part, 1030, 0, 8, {NO_WAITS})              MEM_COPY_OVERLAP
EnqueueFillBuffer(queue, buffer, host, 3, 0, 6, {NO_WAITS})                 INVALID_VALUE
EnqueueFillBuffer(queue, buffer, host, 4, 2, 8, {NO_WAITS})                 INVALID_VALUE
EnqueueMapBuffer(queue, buffer, 1, 5, 0, 4, {NO_WAITS})                     INVALID_VALUE
EnqueueMapBuffer(queue, sealed, 1, CL.MAP_READ, 0, 4, {NO_WAITS})           INVALID_OPERATION
EnqueueUnmapMemObject(queue, buffer, host, {NO_WAITS})                      INVALID_VALUE
EnqueueMigrateMemObjects(queue, 1, [buffer], 4, {NO_WAITS})                 INVALID_VALUE
WaitForEvents(2, [failed, foreign_event])                                   INVALID_CONTEXT
WaitForEvents(1, [failed])                                                  EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
SetUserEventStatus(failed, 0)                                               INVALID_OPERATION
SetUserEventStatus(failed, 1)                                               INVALID_VALUE
SetUserEventStatus(marker, 0)                                               INVALID_EVENT
GetEventProfilingInfo(marker, CL.PROFILING_COMMAND_END, 8, host, None)      PROFILING_INFO_NOT_AVAILABLE
CreateProgramWithSource(context, 2, [b"", None], None)                      INVALID_VALUE
CreateProgramWithBinary(context, 1, [device], [64], [host], None)           INVALID_BINARY
CreateProgramWithIL(context, host, 64)                                      INVALID_VALUE
CreateProgramWithBuiltInKernels(context, 1, [device], b"transpose")         INVALID_VALUE
SetProgramSpecializationConstant(program, 1, 4, host)                       INVALID_PROGRAM
BuildProgram(program, 0, None, None, None, None)                            INVALID_OPERATION
BuildProgram(unbuilt, 1, [queue], None, None, None)                         INVALID_DEVICE
BuildProgram(unbuilt, 0, None, b"-cl-std=CL9", None, None)                  INVALID_BUILD_OPTIONS
BuildProgram(unbuilt, 0, None, None, None, None)                            BUILD_PROGRAM_FAILURE
CompileProgram(unbuilt, 0, None, None, 0, None, None, None, None)           COMPILE_PROGRAM_FAILURE
CompileProgram(unbuilt, 0, None, None, 1, [unbuilt], None, None, None)      INVALID_VALUE
LinkProgram(context, 0, None, None, 1, [program], None, None)               INVALID_OPERATION
GetProgramInfo(unbuilt, CL.PROGRAM_NUM_KERNELS, 8, host, None)              INVALID_PROGRAM_EXECUTABLE
CreateKernel(unbuilt, b"usual")                                             INVALID_PROGRAM_EXECUTABLE
CreateKernel(program, b"usua")                                              INVALID_KERNEL_NAME
CreateKernelsInProgram(program, 1, host, None)                              INVALID_VALUE
SetKernelArg(usual, 3, 4, host)                                             INVALID_ARG_INDEX
SetKernelArg(usual, 0, 4, [buffer])                                         INVALID_ARG_SIZE
SetKernelArg(usual, 0, 8, [queue])                                          INVALID_MEM_OBJECT
SetKernelArg(usual, 0, 8, [foreign])                                        INVALID_CONTEXT
SetKernelArg(usual, 1, 4, host)                                             INVALID_ARG_VALUE
SetKernelArg(usual, 2, 8, host)                                             INVALID_ARG_SIZE
SetKernelArg(usual, 2, 4, None)                                             INVALID_ARG_VALUE
GetKernelArgInfo(usual, 0, CL.KERNEL_ARG_NAME, 64, host, None)              KERNEL_ARG_INFO_NOT_AVAILABLE
GetKernelWorkGroupInfo(usual, queue, CL.KERNEL_WORK_GROUP_SIZE, 8, host, None)      INVALID_DEVICE
EnqueueNDRangeKernel(queue, unset, 1, None, [4], None, {NO_WAITS})          INVALID_KERNEL_ARGS
EnqueueNDRangeKernel(queue, usual, 4, None, [4] * 4, None, {NO_WAITS})      INVALID_WORK_DIMENSION
EnqueueNDRangeKernel(queue, usual, 1, [2**64 - 2], [4], None, {NO_WAITS})   INVALID_GLOBAL_OFFSET
EnqueueNDRangeKernel(queue, usual, 2, None, [2**32] * 2, None, {NO_WAITS})  INVALID_GLOBAL_WORK_SIZE
EnqueueNDRangeKernel(queue, usual, 1, None, [10], [4], {NO_WAITS})          INVALID_WORK_GROUP_SIZE
EnqueueNDRangeKernel(queue, usual, 1, None, [10], [0], {NO_WAITS})          INVALID_WORK_GROUP_SIZE
EnqueueNDRangeKernel(queue, usual, 2, None, [512] * 2, [512] * 2, {NO_WAITS})       INVALID_WORK_GROUP_SIZE
EnqueueNDRangeKernel(queue, usual, 1, None, [2**20], [2**20], {NO_WAITS})   INVALID_WORK_ITEM_SIZE
EnqueueNDRangeKernel(queue, fixed, 2, None, [8, 8], [2, 4], {NO_WAITS})     INVALID_WORK_GROUP_SIZE
EnqueueTask(queue, fixed, {NO_WAITS})                                       INVALID_WORK_GROUP_SIZE
EnqueueTask(queue, greedy, {NO_WAITS})                                      OUT_OF_RESOURCES
EnqueueTask(foreign_queue, usual, {NO_WAITS})                               INVALID_CONTEXT
GetKernelSuggestedLocalWorkSize(queue, usual, 1, None, [0], host)           INVALID_GLOBAL_WORK_SIZE
"""


@pytest.fixture(scope="module")
def scene(device, context, queue, run):
    platform, other = device.platform, cl.Context([device])
    foreign, foreign_event, foreign_queue = cl.Buffer(other, 0, 4), cl.UserEvent(other), cl.CommandQueue(other)
    host, buffer = np.zeros(64, np.int32), cl.Buffer(context, 0, 2048)
    part = buffer.get_sub_region(1024, 16)
    sealed = cl.Buffer(context, CL.MEM_READ_ONLY | CL.MEM_HOST_NO_ACCESS, 4)
    failed, marker = cl.UserEvent(context), cl.enqueue_marker(queue)
    failed.set_status(-1)
    program, unbuilt = run.build(SOURCE), cl._cl._Program(context, "faulty")
    usual, greedy, unset, fixed = (cl.Kernel(program, name) for name in ("usual", "usual", "usual", "fixed"))
    usual.set_args(buffer, cl.LocalMemory(4), np.int32(7))
    greedy.set_args(buffer, cl.LocalMemory(2**64 - 1), np.int32(7))
    return locals()


@pytest.mark.parametrize("case", [" ".join(line.split()) for line in CASES.strip().splitlines()])
def test_an_invalid_call_gets_its_code(api, scene, case):
    call, error = case.rsplit(" ", 1)
    assert eval(f"api.{call}", {"api": api, "CL": CL}, scene) == error
    cl.enqueue_nd_range_kernel(scene["queue"], scene["usual"], (4,), None).wait()


def test_a_released_handle_is_refused(api, context):
    assert api.CreateBuffer(context, 0, 4, None) == "SUCCESS"
    buffer = api.made
    assert [api.ReleaseMemObject(buffer) for _ in range(2)] == ["SUCCESS", "INVALID_MEM_OBJECT"]


def test_a_kernel_does_not_keep_its_argument_and_refuses_to_run_without_it(api, context, queue, run):
    kernel = cl.Kernel(run.build(SOURCE), "usual")
    buffer, destroyed = cl.Buffer(context, 0, 64), []
    callback = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_size_t)(lambda _, number: destroyed.append(number))
    assert [api.SetMemObjectDestructorCallback(buffer, callback, number) for number in (1, 2)] == ["SUCCESS"] * 2
    kernel.set_args(buffer, cl.LocalMemory(4), np.int32(1))
    cl.enqueue_nd_range_kernel(queue, kernel, (16,), None).wait()
    buffer.release()
    assert destroyed == [2, 1]
    for _ in range(1000):  # so that its memory would be in use again
        cl.Buffer(context, 0, 64)
    assert api.EnqueueTask(queue, kernel, 0, None, None) == "INVALID_MEM_OBJECT"


def test_the_reason_is_printed_only_on_request(script):
    text = """
        try:
            cl.enqueue_fill_buffer(queue, cl.Buffer(context, 0, 16), np.int32(0), 8, 12)
        except cl.LogicError:
            pass
    """
    reason = "cruller: clEnqueueFillBuffer: CL_INVALID_VALUE: 12 bytes at 8 pass the end of a buffer of 16\n"
    assert reason in script(text, CRULLER_LOG="1").stderr
    assert script(text, CRULLER_LOG="").stderr == ""


# Each place where a handle arrives by itself, in a value, in a structure or in an array.
HANDLE_CASES = f"""
SetKernelArg(takes_all, 0, 8, [wild])                                       INVALID_MEM_OBJECT
SetKernelArg(takes_all, 1, 8, [wild])                                       INVALID_MEM_OBJECT
SetKernelArg(takes_all, 2, 8, [wild])                                       INVALID_SAMPLER
CreateContext([CL.CONTEXT_PLATFORM, wild, 0], 1, [device], None, None)      INVALID_PLATFORM
CreateContext(None, 2, [device, wild], None, None)                          INVALID_DEVICE
CreateCommandQueue(context, wild, 0)                                        INVALID_DEVICE
CreateImage(context, 0, [CL.R | CL.FLOAT << 32], [CL.MEM_OBJECT_IMAGE1D_BUFFER, 4, *[0] * 6, wild], None) \
                                                                            INVALID_IMAGE_DESCRIPTOR
EnqueueReadBuffer(queue, wild, 1, 0, 4, host, {NO_WAITS})                   INVALID_MEM_OBJECT
EnqueueMarkerWithWaitList(queue, 2, [marker, wild], None)                   INVALID_EVENT_WAIT_LIST
EnqueueMigrateMemObjects(queue, 2, [buffer, wild], 0, {NO_WAITS})           INVALID_MEM_OBJECT
EnqueueNativeKernel(queue, 8, host, 8, 1, [wild], [host], {NO_WAITS})       INVALID_MEM_OBJECT
EnqueueNDRangeKernel(queue, wild, 1, None, [4], None, {NO_WAITS})           INVALID_KERNEL
WaitForEvents(2, [marker, wild])                                            INVALID_EVENT
CreateProgramWithBinary(context, 1, [wild], [64], [host], None)             INVALID_DEVICE
BuildProgram(unbuilt, 1, [wild], None, None, None)                          INVALID_DEVICE
CompileProgram(unbuilt, 0, None, None, 1, [wild], [b"x.h"], None, None)     INVALID_PROGRAM
LinkProgram(context, 0, None, None, 1, [wild], None, None)                  INVALID_PROGRAM
LinkProgram(context, 1, [wild], None, 1, [program], None, None)             INVALID_DEVICE
GetProgramBuildInfo(program, wild, CL.PROGRAM_BUILD_STATUS, 4, host, None)  INVALID_DEVICE
GetKernelWorkGroupInfo(usual, wild, CL.KERNEL_WORK_GROUP_SIZE, 8, host, None)       INVALID_DEVICE
ReleaseMemObject(wild)                                                      INVALID_MEM_OBJECT
"""


@pytest.mark.cpu_only
@pytest.mark.parametrize("case", [" ".join(line.split()) for line in HANDLE_CASES.strip().splitlines()])
def test_nothing_is_read_through_what_is_no_handle(api, run, scene, case):
    call, error = case.rsplit(" ", 1)
    takes_all = cl.Kernel(run.build("kernel void k(global int *p, image2d_t image, sampler_t sampler) {}"), "k")
    handle = scene["buffer"].int_ptr
    lookalike = ctypes.create_string_buffer(ctypes.string_at(handle, 128))
    numbers = [1, 4096, int(np.float64(2).view(np.uint64)), 2**64 - 1, handle + 8, handle + 2**56]
    for wild in [*numbers, ctypes.addressof(lookalike)]:
        assert eval(f"api.{call}", {"api": api, "CL": CL, "wild": wild, "takes_all": takes_all}, scene) == error


def test_a_handle_that_was_released_long_ago_is_refused(api, context):
    buffers = [cl.Buffer(context, 0, 4) for _ in range(1000)]
    handles = [buffer.int_ptr for buffer in buffers]
    del buffers
    assert {api.RetainMemObject(handle) for handle in handles} == {"INVALID_MEM_OBJECT"}


def test_the_log_names_the_argument_that_got_a_number_for_a_buffer(script):
    text = """
        import pytest
        kernel = cl.Kernel(run.build("kernel void scale(global double *a, double s) {}"), "scale")
        with pytest.raises(cl.LogicError, match="INVALID_MEM_OBJECT"):
            kernel(queue, (4,), None, np.float64(2), cl.Buffer(context, 0, 32))
    """
    assert "argument 0 'a' of kernel 'scale' is no handle" in script(text, CRULLER_LOG="1").stderr


@pytest.mark.cpu_only
def test_nothing_is_read_after_a_list_of_counts(api, device):
    if device.max_compute_units < 2:
        pytest.skip("one compute unit cannot be partitioned")
    counts, made = [CL.DEVICE_PARTITION_BY_COUNTS, 1, 0], np.zeros(1, np.uint64)
    assert api.CreateSubDevices(device, [*counts, 77], 1, made, None) == "SUCCESS"
    assert api.ask("GetDeviceInfo", int(made[0]), CL.DEVICE_PARTITION_TYPE).tolist() == [*counts, 0]
    assert api.ReleaseDevice(int(made[0])) == "SUCCESS"
