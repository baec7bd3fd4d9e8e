/* Creating command buffers, and running them. */
#include "api/command_buffer.h"

DEFINE_RETAIN_AND_RELEASE(CommandBufferKHR, cl_command_buffer_khr, CL_INVALID_COMMAND_BUFFER_KHR)

static void release_if_any(void *object) {
    if (object) object_release(object);
}

static void forget_steps(cl_command_buffer_khr buffer) {
    while (buffer->step_count) object_release(buffer->steps[--buffer->step_count]);
    free(buffer->steps);
    buffer->steps = NULL;
}

static void destroy_buffer(void *handle) {
    cl_command_buffer_khr buffer = handle;
    for (cl_mutable_command_khr each; (each = buffer->handles); object_release(each)) buffer->handles = each->next;
    forget_steps(buffer);
    release_if_any(buffer->plan);
    release_if_any(buffer->recorder);
    release_if_any(buffer->own_queue);
    object_drop(buffer->queue);
}

static cl_int read_properties(const cl_properties *properties, cl_command_buffer_khr buffer) {
    enum { FLAGS = CL_COMMAND_BUFFER_SIMULTANEOUS_USE_KHR | CL_COMMAND_BUFFER_MUTABLE_KHR };
    TRY(count_properties(properties, CL_INVALID_VALUE, &buffer->property_count));
    for (const cl_properties *each = properties; each && *each; each += 2) {
        bool is_flags = *each == CL_COMMAND_BUFFER_FLAGS_KHR;
        REQUIRE(is_flags || *each == CL_COMMAND_BUFFER_MUTABLE_DISPATCH_ASSERTS_KHR, CL_INVALID_VALUE,
                "no property of a command buffer has the number 0x%lx", *each);
        cl_bitfield known = is_flags ? FLAGS : CL_MUTABLE_DISPATCH_ASSERT_NO_ADDITIONAL_WORK_GROUPS_KHR;
        REQUIRE(!(each[1] & ~known), CL_INVALID_VALUE, "0x%lx holds unknown flags", each[1]);
        *(is_flags ? &buffer->flags : &buffer->asserts) = each[1];
    }
    if (properties) memcpy(buffer->properties, properties, buffer->property_count * sizeof *properties);
    return CL_SUCCESS;
}

static cl_int check_queue(cl_command_queue queue) {
    REQUIRE_HANDLE(queue, CL_INVALID_COMMAND_QUEUE);
    REQUIRE(!is_on_device(queue), CL_INCOMPATIBLE_COMMAND_QUEUE_KHR, "only kernels use a queue on the device");
    return CL_SUCCESS;
}

static cl_int create_buffer(cl_uint count, const cl_command_queue *queues, const cl_properties *properties,
                            cl_command_buffer_khr *created) {
    REQUIRE(count == 1 && queues, CL_INVALID_VALUE, "a command buffer has one queue");
    cl_command_queue queue = *queues;
    TRY(check_queue(queue));
    cl_command_buffer_khr buffer = object_create(TAG_COMMAND_BUFFER, sizeof *buffer, destroy_buffer);
    REQUIRE_ALLOCATED(buffer);
    buffer->queue = object_hold(queue);
    TRY_OR_RELEASE(buffer, read_properties(properties, buffer));
    TRY_OR_RELEASE(buffer, queue_create(queue->context, queue->device, 0, &buffer->own_queue));
    TRY_OR_RELEASE(buffer, queue_create(queue->context, queue->device, 0, &buffer->recorder));
    *created = buffer;
    return CL_SUCCESS;
}

cl_command_buffer_khr clCreateCommandBufferKHR(cl_uint count, const cl_command_queue *queues,
                                               const cl_properties *properties, cl_int *error) {
    RETURN_CREATED(cl_command_buffer_khr, error, create_buffer, count, queues, properties);
}

static cl_int finalize(cl_command_buffer_khr buffer) {
    REQUIRE(!buffer->plan, CL_INVALID_OPERATION, "the command buffer is finalized already");
    buffer->plan = plan_create(buffer->own_queue, buffer->steps, buffer->step_count);
    REQUIRE_ALLOCATED(buffer->plan);
    forget_steps(buffer);
    return CL_SUCCESS;
}

cl_int clFinalizeCommandBufferKHR(cl_command_buffer_khr buffer) {
    REQUIRE_HANDLE(buffer, CL_INVALID_COMMAND_BUFFER_KHR);
    return WITH_LOCK(buffer, finalize(buffer));
}

static cl_int make_replay(cl_command_buffer_khr buffer, Command **replay) {
    REQUIRE(buffer->plan, CL_INVALID_OPERATION, "the command buffer is not finalized");
    REQUIRE(!buffer->plan->incomplete, CL_INVALID_OPERATION, "a recorded kernel has an argument that is not set");
    *replay = replay_command(buffer->plan);
    return CL_SUCCESS;
}

cl_int clEnqueueCommandBufferKHR(cl_uint count, cl_command_queue *queues, cl_command_buffer_khr buffer,
                                 WAIT_PARAMETERS) {
    REQUIRE_HANDLE(buffer, CL_INVALID_COMMAND_BUFFER_KHR);
    REQUIRE(count == (queues != NULL), CL_INVALID_VALUE, "a command buffer runs in one queue");
    cl_command_queue queue = queues ? *queues : buffer->queue;
    if (queues) TRY(check_queue(queue));
    REQUIRE(queue->context == buffer->queue->context, CL_INVALID_CONTEXT, "the queue is another context's");
    REQUIRE(queue->device == buffer->queue->device, CL_INVALID_DEVICE, "the queue is another device's");
    Command *replay = NULL;
    TRY(WITH_LOCK(buffer, make_replay(buffer, &replay)));
    return enqueue(queue, replay, WAITS, false);
}

static cl_uint state_of(cl_command_buffer_khr buffer) {
    if (!buffer->plan) return CL_COMMAND_BUFFER_STATE_RECORDING_KHR;
    return buffer->plan->incomplete ? CL_COMMAND_BUFFER_STATE_FINALIZED_KHR : CL_COMMAND_BUFFER_STATE_EXECUTABLE_KHR;
}

cl_int clGetCommandBufferInfoKHR(cl_command_buffer_khr buffer, cl_uint name, size_t capacity, void *value,
                                 size_t *size) {
    REQUIRE_HANDLE(buffer, CL_INVALID_COMMAND_BUFFER_KHR);
    Answer answer = {capacity, value, size};
    switch (name) {
    case CL_COMMAND_BUFFER_QUEUES_KHR: return ANSWER(cl_command_queue, buffer->queue);
    case CL_COMMAND_BUFFER_NUM_QUEUES_KHR: return ANSWER(cl_uint, 1);
    case CL_COMMAND_BUFFER_REFERENCE_COUNT_KHR: return ANSWER(cl_uint, object_references(buffer));
    case CL_COMMAND_BUFFER_STATE_KHR: return WITH_LOCK(buffer, ANSWER(cl_uint, state_of(buffer)));
    case CL_COMMAND_BUFFER_PROPERTIES_ARRAY_KHR: return ANSWER_ARRAY(buffer->properties, buffer->property_count);
    case CL_COMMAND_BUFFER_CONTEXT_KHR: return ANSWER(cl_context, buffer->queue->context);
    default: return UNKNOWN_QUERY(name);
    }
}
