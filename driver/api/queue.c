#include "api/platform.h"
#include "core/default_queues.h"

enum { DEVICE_QUEUE_FLAGS = CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT };

DEFINE_RETAIN_AND_RELEASE(CommandQueue, cl_command_queue, CL_INVALID_COMMAND_QUEUE)

static cl_int read_flags(const cl_properties *properties, cl_bitfield *flags, cl_uint *size) {
    bool sized = false;
    for (; properties && *properties; properties += 2) {
        if (*properties == CL_QUEUE_PROPERTIES) *flags = properties[1];
        if (*properties == CL_QUEUE_SIZE) {
            REQUIRE(properties[1] && properties[1] <= DEVICE_QUEUE_BYTES, CL_INVALID_VALUE,
                    "a queue on the device has 1 to %d bytes", DEVICE_QUEUE_BYTES);
            *size = properties[1], sized = true;
        }
        REQUIRE(*properties == CL_QUEUE_PROPERTIES || *properties == CL_QUEUE_SIZE, CL_INVALID_VALUE,
                "no queue property has the number 0x%lx", *properties);
    }
    REQUIRE(!(*flags & ~(cl_bitfield)(QUEUE_FLAGS | DEVICE_QUEUE_FLAGS)), CL_INVALID_VALUE, "0x%lx holds unknown flags",
            *flags);
    bool on_device = *flags & CL_QUEUE_ON_DEVICE;
    REQUIRE(on_device ? *flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE : !sized && !(*flags & DEVICE_QUEUE_FLAGS),
            CL_INVALID_VALUE, "the properties contradict each other");
    return CL_SUCCESS;
}

static cl_int create_queue(cl_context context, cl_device_id device, cl_bitfield flags, const cl_properties *properties,
                           cl_command_queue *created) {
    REQUIRE_HANDLE(context, CL_INVALID_CONTEXT);
    REQUIRE_HANDLE(device, CL_INVALID_DEVICE);
    REQUIRE(context_device_index(context, device) >= 0, CL_INVALID_DEVICE, "the device is not the context's");
    size_t property_count;
    TRY(count_properties(properties, CL_INVALID_VALUE, &property_count));
    cl_uint size = DEVICE_QUEUE_BYTES;
    REQUIRE(!(flags & DEVICE_QUEUE_FLAGS), CL_INVALID_VALUE, "only a list of properties makes a queue on the device");
    TRY(read_flags(properties, &flags, &size));
    REQUIRE(!(flags & CL_QUEUE_ON_DEVICE) || is_cpu(device), CL_INVALID_QUEUE_PROPERTIES,
            "the device has no queues of its own");
    if (flags & CL_QUEUE_ON_DEVICE_DEFAULT && (*created = hold_default_queue(context, device))) {
        object_retain(*created);
        object_drop(*created);
        return CL_SUCCESS;
    }
    TRY(queue_create(context, device, flags, created));
    (*created)->size = size;
    if (flags & CL_QUEUE_ON_DEVICE_DEFAULT) set_default_queue(*created);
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

cl_int clSetDefaultDeviceCommandQueue(cl_context context, cl_device_id device, cl_command_queue queue) {
    REQUIRE_HANDLE(context, CL_INVALID_CONTEXT);
    REQUIRE_HANDLE(device, CL_INVALID_DEVICE);
    REQUIRE(context_device_index(context, device) >= 0, CL_INVALID_DEVICE, "the device is not the context's");
    REQUIRE(is_cpu(device), CL_INVALID_OPERATION, "the device has no queues of its own");
    REQUIRE_HANDLE(queue, CL_INVALID_COMMAND_QUEUE);
    REQUIRE(is_on_device(queue) && queue->context == context && queue->device == device, CL_INVALID_COMMAND_QUEUE,
            "the queue is not on that device");
    set_default_queue(queue);
    return CL_SUCCESS;
}

static cl_int answer_default_queue(Answer answer, cl_command_queue queue) {
    cl_command_queue found = hold_default_queue(queue->context, queue->device);
    object_drop(found);
    return ANSWER(cl_command_queue, found);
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
    case CL_QUEUE_DEVICE_DEFAULT: return answer_default_queue(answer, queue);
    case CL_QUEUE_SIZE:
        REQUIRE(is_on_device(queue), CL_INVALID_COMMAND_QUEUE, "only a queue on the device has a size");
        return ANSWER(cl_uint, queue->size);
    default: return UNKNOWN_QUERY(name);
    }
}

cl_int clSetCommandQueueProperty(cl_command_queue queue, cl_bitfield flags, cl_bool enable, cl_bitfield *previous) {
    REQUIRE_HANDLE(queue, CL_INVALID_COMMAND_QUEUE);
    REQUIRE(!(flags & ~(cl_bitfield)QUEUE_FLAGS), CL_INVALID_VALUE, "0x%lx holds unknown flags", flags);
    REQUIRE(!is_on_device(queue), CL_INVALID_COMMAND_QUEUE, "a queue on the device keeps its properties");
    if (flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) TRY(queue_finish(queue));
    cl_bitfield old = enable ? atomic_fetch_or(&queue->flags, flags) : atomic_fetch_and(&queue->flags, ~flags);
    if (previous) *previous = old;
    return CL_SUCCESS;
}

/* Commands are submitted as soon as they may run, so none is ever held back. */
cl_int clFlush(cl_command_queue queue) {
    REQUIRE_HANDLE(queue, CL_INVALID_COMMAND_QUEUE);
    REQUIRE(!is_on_device(queue), CL_INVALID_COMMAND_QUEUE, "only kernels use a queue on the device");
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
