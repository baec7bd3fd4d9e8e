#include "core/device_enqueue.h"

#include <string.h>

#include "core/event.h"
#include "core/family.h"
#include "core/kernel.h"
#include "core/range.h"
#include "device_side.h"

/* Of one launch, and of blocks in all. It keeps kernels that enqueue without end from taking all of the host's memory.
 */
enum { MOST_CHILDREN = 1 << 20 };

static KernelCode *block_code(const LaunchCommand *parent, uint64_t number) {
    return &parent->build->kernels[parent->build->compiled->kernel_count + number - 1];
}

static EnqueueStatus make_launch(LaunchCommand *parent, cl_device_id device, const ChildRequest *request,
                                 Command **child) {
    KernelCode *code = block_code(parent, request->block);
    const KernelSignature *signature = code->signature;
    const NdRange *given = &request->range;
    Launch range;
    uint64_t items;
    if (read_range(given->dimensions, given->offset, given->global_size, &range, &items) != CL_SUCCESS)
        return ENQUEUE_STATUS_INVALID_NDRANGE;
    if (!items) return *child = empty_command(CL_COMMAND_NDRANGE_KERNEL), ENQUEUE_STATUS_SUCCESS;
    if (read_local_size(device, signature, given->local_size[0] ? given->local_size : NULL, &range) != CL_SUCCESS)
        return ENQUEUE_STATUS_INVALID_NDRANGE;

    Argument list[signature->parameter_count];
    list[0] = (Argument){.is_set = true};
    for (uint32_t index = 1; index < signature->parameter_count; index++) {
        list[index] = (Argument){.is_set = true, .local_bytes = ((const uint64_t *)request->local_sizes)[index - 1]};
        if (list[index].local_bytes) continue;
        refuse(CL_INVALID_ARG_SIZE, "a block's local argument has no size");
        return ENQUEUE_STATUS_INVALID_ARG_SIZE;
    }
    char block[signature->argument_bytes];
    memset(block, 0, sizeof block);
    memcpy(block, request->literal, signature->parameters[0].size);
    Arguments arguments = {.list = list, .block = block, .first_ancestor = parent->first_ancestor ?: parent};
    cl_int error = launch_create(CL_COMMAND_NDRANGE_KERNEL, device, code, &arguments, &range, child);
    return error == CL_SUCCESS ? ENQUEUE_STATUS_SUCCESS : ENQUEUE_STATUS_OUT_OF_RESOURCES;
}

static EnqueueStatus fail(EnqueueStatus status, cl_int code, const char *reason) {
    refuse(code, "%s", reason);
    return status;
}

static EnqueueStatus enqueue_request(LaunchCommand *parent, const ChildRequest *request, cl_event *event) {
    cl_command_queue queue = request->queue;
    if (!IS_VALID(queue) || !is_on_device(queue) || queue->context != parent->build->context ||
        queue->device != parent->device)
        return fail(ENQUEUE_STATUS_INVALID_QUEUE, CL_INVALID_DEVICE_QUEUE,
                    "the queue is null, or not on the kernel's device: the host creates it with CL_QUEUE_ON_DEVICE");
    if (!request->wait_count != !request->waits || (!request->block && !request->waits))
        return fail(ENQUEUE_STATUS_INVALID_EVENT_WAIT_LIST, CL_INVALID_EVENT_WAIT_LIST,
                    "the wait list is empty, disagrees with its length, or holds what is no event");
    if (parent->command.children > MOST_CHILDREN || launches_of_blocks() >= MOST_CHILDREN)
        return fail(ENQUEUE_STATUS_DEVICE_QUEUE_FULL, CL_OUT_OF_RESOURCES, "at most 2^20 blocks may be incomplete");
    Command *child = NULL;
    EnqueueStatus status =
        request->block ? make_launch(parent, queue->device, request, &child) : ENQUEUE_STATUS_SUCCESS;
    if (status != ENQUEUE_STATUS_SUCCESS) return status;
    Waits waits = {request->wait_count, request->waits, event};
    cl_int error =
        enqueue_child(&parent->command, queue, request->block ? child : empty_command(CL_COMMAND_MARKER), waits);
    return error == CL_SUCCESS ? ENQUEUE_STATUS_SUCCESS : ENQUEUE_STATUS_OUT_OF_RESOURCES;
}

static int64_t answer_request(LaunchCommand *parent, const ChildRequest *request) {
    current_call = request->block ? "enqueue_kernel" : "enqueue_marker";
    cl_event event = NULL;
    EnqueueStatus status = enqueue_request(parent, request, request->wants_event ? &event : NULL);
    if (status == ENQUEUE_STATUS_SUCCESS) return (intptr_t)event;
    return parent->build->compiled->is_debug ? status : ENQUEUE_STATUS_ENQUEUE_FAILURE;
}

static cl_event create_event(cl_context context) {
    cl_event event = user_event_create(context);
    if (is_checking()) checker->handed_out(event);
    return event;
}

static cl_int change_event(DriverCall call, cl_event event, uint64_t operand) {
    current_call = "a kernel's function for events";
    REQUIRE_HANDLE(event, CL_INVALID_EVENT);
    bool is_users = !event->queue;
    switch (call) {
    case DRIVER_CALL_RETAIN_EVENT: return object_retain(event), CL_SUCCESS;
    case DRIVER_CALL_RELEASE_EVENT:
        /* Nobody could set it any more, so what waits for it would never end. */
        if (is_users && object_references(event) == 1) user_event_end(event, CL_INVALID_EVENT);
        return object_release(event);
    case DRIVER_CALL_SET_STATUS:
        REQUIRE(is_users && (cl_int)operand <= CL_COMPLETE && user_event_end(event, (cl_int)operand), CL_INVALID_VALUE,
                "only a user event's status is set, once, and to CL_COMPLETE or less");
        return CL_SUCCESS;
    default:
        REQUIRE(!is_users && ((Command *)event)->parent, CL_INVALID_EVENT, "the event is not that of a child");
        return command_capture_times((Command *)event, (uint64_t *)operand), CL_SUCCESS;
    }
}

int64_t answer_kernel(void *command, uint32_t call, uint64_t first, uint64_t second) {
    LaunchCommand *launch = command;
    if (is_checking()) checker->enter_from_kernel(&launch->command);
    switch (call) {
    case DRIVER_CALL_DEFAULT_QUEUE: return (intptr_t)(launch->first_ancestor ?: launch)->default_queue;
    case DRIVER_CALL_ENQUEUE: return answer_request(launch, (const ChildRequest *)first);
    case DRIVER_CALL_CREATE_EVENT: return (intptr_t)create_event(launch->build->context);
    case DRIVER_CALL_IS_EVENT: return IS_VALID((cl_event)first);
    case DRIVER_CALL_GROUP_LIMIT: return kernel_group_limit(block_code(launch, first)->signature, launch->device);
    default: return change_event(call, (cl_event)first, second);
    }
}
