/* Devices, contexts, queues and events. */
#include "host.h"

static _Thread_local int results[4];

static void sub_devices(Session s) {
    cl_device_id parts[2];
    cl_device_partition_property counts[] = {CL_DEVICE_PARTITION_BY_COUNTS, 1, 1, 0, 0};
    OK(clCreateSubDevices(s.device, counts, 2, parts, NULL));
    KEEP(parts[0]);
    KEEP(parts[1]);
    EXPECT(CL_INVALID_VALUE, clCreateSubDevices(parts[0], counts, 2, parts, NULL));
    s.context = NEW(clCreateContext, NULL, 2, parts, NULL, NULL);
    cl_kernel kernel = build_kernel(s, "kernel void k(global int *p) { atomic_inc(p); }");
    cl_mem counter = buffer_of(s, &(int){0}, 4);
    set_memory(kernel, 0, counter);
    for (int part = 0; part < 2; part++) {
        s.queue = NEW(clCreateCommandQueueWithProperties, s.context, parts[part], NULL);
        launch(s, kernel, 50000);
        read_all(s, counter, results, 4);
    }
    CHECK(results[0] == 100000);
}

static void count_context(cl_context context, void *counter) { ++*(atomic_int *)counter; }

static void contexts(Session s) {
    static atomic_int destroyed;
    cl_context other = NEW(clCreateContextFromType, NULL, CL_DEVICE_TYPE_CPU, NULL, NULL);
    OK(clSetContextDestructorCallback(other, count_context, &destroyed));
    cl_mem foreign = NEW(clCreateBuffer, other, 0, 4, NULL);
    EXPECT(CL_INVALID_CONTEXT, clEnqueueReadBuffer(s.queue, foreign, CL_TRUE, 0, 4, results, NO_EVENTS));
    CALL(CL_DEVICE_NOT_FOUND, clCreateContextFromType, NULL, CL_DEVICE_TYPE_ACCELERATOR, NULL, NULL);
    CALL(CL_INVALID_DEVICE, clCreateContext, NULL, 1, (cl_device_id *)&other, NULL, NULL);
    CALL(CL_INVALID_VALUE, clCreateCommandQueue, other, s.device, 1 << 20);
    CALL(CL_INVALID_PIPE_SIZE, clCreatePipe, other, 0, 0, 4, NULL);
    NEW(clCreatePipe, other, 0, 4, 4, NULL);
}

static void count_event(cl_event event, cl_int status, void *counter) { ++*(atomic_int *)counter; }

static void events(Session s) {
    static atomic_int called;
    int before = called;
    cl_mem buffer = buffer_of(s, NULL, 4);
    cl_event gate = NEW(clCreateUserEvent, s.context), *filled = kept_event();
    OK(clEnqueueFillBuffer(s.queue, buffer, &(int){5}, 4, 0, 4, 1, &gate, filled));
    for (cl_int status = CL_SUBMITTED; status >= CL_COMPLETE; status--)
        OK(clSetEventCallback(*filled, status, count_event, &called));
    OK(clEnqueueMarker(s.queue, kept_event()));
    OK(clEnqueueWaitForEvents(s.queue, 1, filled));
    OK(clEnqueueBarrier(s.queue));
    OK(clFlush(s.queue));
    cl_ulong time;
    EXPECT(CL_PROFILING_INFO_NOT_AVAILABLE, clGetEventProfilingInfo(*filled, CL_PROFILING_COMMAND_END, 8, &time, NULL));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clWaitForEvents(1, filled));
    OK(clGetEventProfilingInfo(*filled, CL_PROFILING_COMMAND_END, 8, &time, NULL));
    await_count(&called, before + 3);
    read_all(s, buffer, results, 4);
    CHECK(results[0] == 5);
}

static void failed_events(Session s) {
    cl_mem buffer = buffer_of(s, &(int){1}, 4);
    cl_event gate = NEW(clCreateUserEvent, s.context), *filled = kept_event();
    OK(clEnqueueFillBuffer(s.queue, buffer, &(int){5}, 4, 0, 4, 1, &gate, filled));
    OK(clSetUserEventStatus(gate, -1));
    EXPECT(CL_INVALID_OPERATION, clSetUserEventStatus(gate, CL_COMPLETE));
    EXPECT(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, clWaitForEvents(1, filled));
    CALL(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, clEnqueueMapBuffer, s.queue, buffer, CL_TRUE, CL_MAP_READ, 0, 4,
         1, filled, NULL);
    read_all(s, buffer, results, 4);
    CHECK(results[0] == 1);
}

static void out_of_order(Session s) {
    cl_properties properties[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 0};
    s.queue = NEW(clCreateCommandQueueWithProperties, s.context, s.device, properties);
    cl_mem buffer = buffer_of(s, NULL, 16);
    cl_event gate = NEW(clCreateUserEvent, s.context), *overtaking = kept_event();
    OK(clEnqueueFillBuffer(s.queue, buffer, &(int){1}, 4, 0, 8, 1, &gate, NULL));
    OK(clEnqueueFillBuffer(s.queue, buffer, &(int){2}, 4, 0, 16, 0, NULL, overtaking));
    OK(clWaitForEvents(1, overtaking));
    OK(clEnqueueMarkerWithWaitList(s.queue, 1, overtaking, NULL));
    OK(clEnqueueBarrierWithWaitList(s.queue, NO_EVENTS));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    read_all(s, buffer, results, 16);
    CHECK(results[1] == 1 && results[2] == 2);
}

static void add_one(void *arguments) { ++**(int **)arguments; }

static void native_kernels(Session s) {
    cl_mem buffer = buffer_of(s, &(int){41}, 4), block = buffer;
    const void *place = &block;
    OK(clEnqueueNativeKernel(s.queue, add_one, &block, sizeof block, 1, &buffer, &place, NO_EVENTS));
    EXPECT(CL_INVALID_VALUE, clEnqueueNativeKernel(s.queue, NULL, &block, sizeof block, 1, &buffer, &place, NO_EVENTS));
    read_all(s, buffer, results, 4);
    CHECK(results[0] == 42);
}

#define EXTENSION(name) ((__typeof__(name) *)clGetExtensionFunctionAddress(#name))

static void command_buffers(Session s) {
    cl_int error;
    int *shared = keep_svm(s.context, clSVMAlloc(s.context, 0, 16, 0));
    cl_kernel kernel = build_kernel(s, "kernel void k(global int *p) { p[get_global_id(0)] += 1; }");
    cl_command_buffer_khr recording = EXTENSION(clCreateCommandBufferKHR)(1, &s.queue, NULL, &error);
    keep(recording, EXTENSION(clReleaseCommandBufferKHR));
    OK(error);
    OK(clSetKernelArgSVMPointer(kernel, 0, shared));
    OK(EXTENSION(clCommandSVMMemFillKHR)(recording, NULL, NULL, shared, &(int){5}, 4, 16, NO_EVENTS, NULL));
    OK(EXTENSION(clCommandNDRangeKernelKHR)(recording, NULL, NULL, kernel, 1, NULL, SIZES(4), NULL, NO_EVENTS, NULL));
    OK(EXTENSION(clFinalizeCommandBufferKHR)(recording));
    for (int round = 0; round < 3; round++) OK(EXTENSION(clEnqueueCommandBufferKHR)(0, NULL, recording, NO_EVENTS));
    void *unified = EXTENSION(clHostMemAllocINTEL)(s.context, NULL, 16, 0, &error);
    OK(error);
    error = EXTENSION(clEnqueueMemcpyINTEL)(s.queue, CL_FALSE, unified, shared, 16, NO_EVENTS);
    OK(EXTENSION(clMemFreeINTEL)(s.context, unified));
    OK(error);
    OK(clEnqueueSVMMemcpy(s.queue, CL_TRUE, results, shared, 16, NO_EVENTS));
    CHECK(results[0] == 6 && results[3] == 6);
}

/* Unlike the host's queues, it is not finished first. */
static cl_int release_device_queue(cl_command_queue queue) { return clReleaseCommandQueue(queue); }

static void enqueued_blocks(Session s) {
    const char *source =
        "kernel void k(global int *p) {"
        "    clk_event_t first;"
        "    queue_t queue = get_default_queue();"
        "    if (p[1] = enqueue_kernel(queue, 0, ndrange_1D(1), 0, NULL, &first, ^{ *p += 2; })) return;"
        "    p[1] = enqueue_kernel(queue, 0, ndrange_1D(1), 1, &first, NULL, ^{ *p *= 3; });"
        "    release_event(first);"
        "}";
    cl_properties kind = CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    cl_int error;
    cl_properties properties[] = {CL_QUEUE_PROPERTIES, kind, 0};
    keep(clCreateCommandQueueWithProperties(s.context, s.device, properties, &error), release_device_queue);
    OK(error);
    cl_kernel kernel = NEW(clCreateKernel, build(s, source, "-cl-std=CL2.0"), "k");
    cl_mem buffer = buffer_of(s, (int[]){1, 0}, 8);
    set_memory(kernel, 0, buffer);
    launch(s, kernel, 1);
    read_all(s, buffer, results, 8);
    OK(results[1] ? CL_OUT_OF_HOST_MEMORY : CL_SUCCESS);
    CHECK(results[0] == 9);
}

const Scenario queue_scenarios[] = {
    {"sub_devices", sub_devices},
    {"contexts", contexts},
    {"events", events},
    {"failed_events", failed_events},
    {"out_of_order", out_of_order},
    {"native_kernels", native_kernels},
    {"command_buffers", command_buffers},
    {"enqueued_blocks", enqueued_blocks},
    {0},
};
