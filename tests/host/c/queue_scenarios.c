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

const Scenario queue_scenarios[] = {
    {"sub_devices", sub_devices},
    {"contexts", contexts},
    {"events", events},
    {"failed_events", failed_events},
    {"out_of_order", out_of_order},
    {"native_kernels", native_kernels},
    {0},
};
