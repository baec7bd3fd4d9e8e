#include "api/entry.h"

enum {
    HOST_QUEUE_FLAGS = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE,
    DEVICE_QUEUE_FLAGS = CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT,
};

DEFINE_RETAIN_AND_RELEASE(CommandQueue, cl_command_queue, CL_INVALID_COMMAND_QUEUE)

static cl_int read_flags(const cl_properties *properties, cl_bitfield *flags) {
    bool sized = false;
    for (; properties && *properties; properties += 2) {
        if (*properties == CL_QUEUE_PROPERTIES) *flags = properties[1];
        sized |= *properties == CL_QUEUE_SIZE;
        REQUIRE(*properties == CL_QUEUE_PROPERTIES || *properties == CL_QUEUE_SIZE, CL_INVALID_VALUE,
                "no queue property has the number 0x%lx", *properties);
    }
    REQUIRE(!(*flags & ~(cl_bitfield)(HOST_QUEUE_FLAGS | DEVICE_QUEUE_FLAGS)), CL_INVALID_VALUE,
            "0x%lx holds unknown flags", *flags);
    bool on_device = *flags & CL_QUEUE_ON_DEVICE;
    REQUIRE(on_device ? *flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE : !sized && !(*flags & DEVICE_QUEUE_FLAGS),
            CL_INVALID_VALUE, "the properties contradict each other");
    REQUIRE(!on_device, CL_INVALID_QUEUE_PROPERTIES, "the device has no queues of its own");
    return CL_SUCCESS;
}

static cl_int create_queue(cl_context context, cl_device_id device, cl_bitfield flags, const cl_properties *properties,
                           cl_command_queue *created) {
    REQUIRE_HANDLE(context, CL_INVALID_CONTEXT);
    REQUIRE_HANDLE(device, CL_INVALID_DEVICE);
    REQUIRE(context_device_index(context, device) >= 0, CL_INVALID_DEVICE, "the device is not the context's");
    size_t property_count;
    TRY(count_properties(properties, CL_INVALID_VALUE, &property_count));
    TRY(read_flags(properties, &flags));
    TRY(queue_create(context, device, flags, created));
    (*created)->property_count = property_count;
    if (properties) memcpy((*created)->properties, properties, property_count * sizeof *properties);
    return CL_SUCCESS;
}

cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id device, cl_bitfield flags, cl_int *error) {
    RETURN_CREATED(cl_command_queue, error, create_queue, context, device, flags, NULL);
}

cl_command_queue clCreateCommandQueueWithProperties(cl_context context, cl_device_id device,
                                                    const cl_properties *properties, cl_int *error) {
    RETURN_CREATED(cl_command_queue, error, create_queue, context, device, 0, properties);
}

cl_int clGetCommandQueueInfo(cl_command_queue queue, cl_uint name, size_t capacity, void *value, size_t *size) {
    REQUIRE_HANDLE(queue, CL_INVALID_COMMAND_QUEUE);
    Answer answer = {capacity, value, size};
    switch (name) {
    case CL_QUEUE_CONTEXT: return ANSWER(cl_context, queue->context);
    case CL_QUEUE_DEVICE: return ANSWER(cl_device_id, queue->device);
    case CL_QUEUE_REFERENCE_COUNT: return ANSWER(cl_uint, object_references(queue));
    case CL_QUEUE_PROPERTIES: return ANSWER(cl_bitfield, queue->flags);
    case CL_QUEUE_PROPERTIES_ARRAY: return ANSWER_ARRAY(queue->properties, queue->property_count);
    case CL_QUEUE_DEVICE_DEFAULT: return ANSWER(cl_command_queue, NULL);
    case CL_QUEUE_SIZE: return refuse(CL_INVALID_COMMAND_QUEUE, "only a queue on the device has a size");
    default: return UNKNOWN_QUERY(name);
    }
}

cl_int clSetCommandQueueProperty(cl_command_queue queue, cl_bitfield flags, cl_bool enable, cl_bitfield *previous) {
    REQUIRE_HANDLE(queue, CL_INVALID_COMMAND_QUEUE);
    REQUIRE(!(flags & ~(cl_bitfield)HOST_QUEUE_FLAGS), CL_INVALID_VALUE, "0x%lx holds unknown flags", flags);
    if (flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) TRY(queue_finish(queue));
    cl_bitfield old = enable ? atomic_fetch_or(&queue->flags, flags) : atomic_fetch_and(&queue->flags, ~flags);
    if (previous) *previous = old;
    return CL_SUCCESS;
}

/* Commands are submitted as soon as they may run, so none is ever held back. */
cl_int clFlush(cl_command_queue queue) {
    REQUIRE_HANDLE(queue, CL_INVALID_COMMAND_QUEUE);
    return CL_SUCCESS;
}

cl_int clFinish(cl_command_queue queue) {
    REQUIRE_HANDLE(queue, CL_INVALID_COMMAND_QUEUE);
    return queue_finish(queue);
}

static cl_int enqueue_empty(cl_command_queue queue, cl_uint type, Waits waits) {
    REQUIRE_HANDLE(queue, CL_INVALID_COMMAND_QUEUE);
    return enqueue(queue, empty_command(type), waits, false);
}

cl_int clEnqueueMarkerWithWaitList(cl_command_queue queue, WAIT_PARAMETERS) {
    return enqueue_empty(queue, CL_COMMAND_MARKER, WAITS);
}

cl_int clEnqueueBarrierWithWaitList(cl_command_queue queue, WAIT_PARAMETERS) {
    return enqueue_empty(queue, CL_COMMAND_BARRIER, WAITS);
}

cl_int clEnqueueMarker(cl_command_queue queue, cl_event *event) {
    REQUIRE_HANDLE(queue, CL_INVALID_COMMAND_QUEUE);
    REQUIRE(event, CL_INVALID_VALUE, "there is no place for the event");
    return enqueue_empty(queue, CL_COMMAND_MARKER, (Waits){.event = event});
}

cl_int clEnqueueBarrier(cl_command_queue queue) { return enqueue_empty(queue, CL_COMMAND_BARRIER, (Waits){0}); }

cl_int clEnqueueWaitForEvents(cl_command_queue queue, cl_uint count, const cl_event *events) {
    REQUIRE_HANDLE(queue, CL_INVALID_COMMAND_QUEUE);
    REQUIRE(count && events, CL_INVALID_VALUE, "the list is empty");
    for (cl_uint index = 0; index < count; index++) REQUIRE_HANDLE(events[index], CL_INVALID_EVENT);
    return enqueue_empty(queue, CL_COMMAND_BARRIER, (Waits){count, events, NULL});
}
