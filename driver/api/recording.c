/* Recording commands in a command buffer. A copy or a fill is checked and made by the function that enqueues it. */
#include "api/command_buffer.h"
#include "core/range.h"

/* What all of these functions take before and after their own parameters. */
typedef struct {
    cl_command_buffer_khr buffer;
    cl_command_queue queue;
    const cl_properties *properties;
    cl_uint point_count;
    const cl_uint *points;
    cl_uint *point;
    cl_mutable_command_khr *handle;
} Recording;

#define HEAD cl_command_buffer_khr buffer, cl_command_queue queue, const cl_properties *properties
#define TAIL cl_uint point_count, const cl_uint *points, cl_uint *point, cl_mutable_command_khr *handle
#define RECORDING ((Recording){buffer, queue, properties, point_count, points, point, handle})

/* From here on, with the buffer's lock. This makes room for a step. */
static cl_int begin(Recording call, bool is_launch) {
    cl_command_buffer_khr buffer = call.buffer;
    REQUIRE(!call.queue, CL_INVALID_COMMAND_QUEUE, "the queue must be null, as a command buffer has only one");
    REQUIRE(!buffer->plan, CL_INVALID_OPERATION, "the command buffer is finalized");
    REQUIRE(is_launch || !call.properties || !*call.properties, CL_INVALID_VALUE, "only a launch has properties");
    REQUIRE(is_launch || !call.handle, CL_INVALID_VALUE, "only a launch can be changed");
    REQUIRE(!call.point_count == !call.points, CL_INVALID_SYNC_POINT_WAIT_LIST_KHR,
            "the list of sync points and its length disagree");
    for (cl_uint index = 0; index < call.point_count; index++)
        REQUIRE(call.points[index] - 1 < buffer->sync_points, CL_INVALID_SYNC_POINT_WAIT_LIST_KHR,
                "%u is none of the command buffer's sync points", call.points[index]);
    if (buffer->step_count < buffer->step_room) return CL_SUCCESS;
    size_t room = 2 * buffer->step_room + 1;
    Step **steps = realloc(buffer->steps, room * sizeof *steps);
    REQUIRE_ALLOCATED(steps);
    buffer->steps = steps, buffer->step_room = room;
    return CL_SUCCESS;
}

static cl_int end(Recording call, Step *step) {
    if (step) call.buffer->steps[call.buffer->step_count++] = step;
    call.buffer->sync_points++;
    if (call.point) *call.point = call.buffer->sync_points;
    return CL_SUCCESS;
}

static cl_int end_transfer(Recording call, Command *transfer) {
    Step *step;
    TRY(step_of_transfer(transfer, &step));
    return end(call, step);
}

/* The body of a function that records what `enqueuer` would enqueue. */
#define RECORD_TRANSFER(enqueuer, ...)                     \
    REQUIRE_HANDLE(buffer, CL_INVALID_COMMAND_BUFFER_KHR); \
    Command *transfer = NULL;                              \
    return WITH_LOCK(buffer, (buffer->recorder->recorded = &transfer,                                       \
                              begin(RECORDING, false) ?: enqueuer(buffer->recorder, __VA_ARGS__, 0, NULL, NULL) \
                                                      ?: end_transfer(RECORDING, transfer)))

cl_int clCommandBarrierWithWaitListKHR(HEAD, TAIL) {
    REQUIRE_HANDLE(buffer, CL_INVALID_COMMAND_BUFFER_KHR);
    return WITH_LOCK(buffer, begin(RECORDING, false) ?: end(RECORDING, NULL));
}

cl_int clCommandCopyBufferKHR(HEAD, cl_mem source, cl_mem destination, size_t source_offset, size_t destination_offset,
                              size_t size, TAIL) {
    RECORD_TRANSFER(clEnqueueCopyBuffer, source, destination, source_offset, destination_offset, size);
}

cl_int clCommandCopyBufferRectKHR(HEAD, cl_mem source, cl_mem destination, const size_t *source_origin,
                                  const size_t *destination_origin, const size_t *region, size_t source_row_pitch,
                                  size_t source_slice_pitch, size_t destination_row_pitch,
                                  size_t destination_slice_pitch, TAIL) {
    RECORD_TRANSFER(clEnqueueCopyBufferRect, source, destination, source_origin, destination_origin, region,
                    source_row_pitch, source_slice_pitch, destination_row_pitch, destination_slice_pitch);
}

cl_int clCommandCopyBufferToImageKHR(HEAD, cl_mem source, cl_mem image, size_t offset, const size_t *origin,
                                     const size_t *region, TAIL) {
    RECORD_TRANSFER(clEnqueueCopyBufferToImage, source, image, offset, origin, region);
}

cl_int clCommandCopyImageKHR(HEAD, cl_mem source, cl_mem destination, const size_t *source_origin,
                             const size_t *destination_origin, const size_t *region, TAIL) {
    RECORD_TRANSFER(clEnqueueCopyImage, source, destination, source_origin, destination_origin, region);
}

cl_int clCommandCopyImageToBufferKHR(HEAD, cl_mem image, cl_mem destination, const size_t *origin, const size_t *region,
                                     size_t offset, TAIL) {
    RECORD_TRANSFER(clEnqueueCopyImageToBuffer, image, destination, origin, region, offset);
}

cl_int clCommandFillBufferKHR(HEAD, cl_mem destination, const void *pattern, size_t pattern_size, size_t offset,
                              size_t size, TAIL) {
    RECORD_TRANSFER(clEnqueueFillBuffer, destination, pattern, pattern_size, offset, size);
}

cl_int clCommandFillImageKHR(HEAD, cl_mem image, const void *colour, const size_t *origin, const size_t *region, TAIL) {
    RECORD_TRANSFER(clEnqueueFillImage, image, colour, origin, region);
}

cl_int clCommandSVMMemcpyKHR(HEAD, void *destination, const void *source, size_t size, TAIL) {
    RECORD_TRANSFER(clEnqueueSVMMemcpy, CL_FALSE, destination, source, size);
}

cl_int clCommandSVMMemFillKHR(HEAD, void *address, const void *pattern, size_t pattern_size, size_t size, TAIL) {
    RECORD_TRANSFER(clEnqueueSVMMemFill, address, pattern, pattern_size, size);
}

void change_sizes(Sizes *sizes, const size_t *offset, const size_t *global_size, const size_t *local_size) {
    size_t bytes = sizes->dimensions * sizeof(size_t);
    if (offset) memcpy(sizes->offset, offset, bytes);
    if (global_size) memcpy(sizes->global_size, global_size, bytes);
    if (local_size) memcpy(sizes->local_size, local_size, bytes);
    sizes->has_local_size |= local_size != NULL;
}

static cl_int read_sizes(cl_device_id device, cl_kernel kernel, const Sizes *sizes, Launch *range) {
    uint64_t items;
    TRY(read_range(sizes->dimensions, sizes->offset, sizes->global_size, range, &items));
    const size_t *local_size = sizes->has_local_size ? sizes->local_size : NULL;
    return items ? read_local_size(device, kernel_code(kernel, device)->signature, local_size, range) : CL_SUCCESS;
}

cl_int make_launch_step(cl_command_buffer_khr buffer, cl_kernel clone, const Sizes *sizes, Step **step) {
    Launch range;
    TRY_OR_RELEASE(clone, read_sizes(buffer->queue->device, clone, sizes, &range));
    return step_of_launch(clone, buffer->queue->device, &range, step);
}

static cl_int read_launch_properties(Recording call, struct _cl_mutable_command_khr *launch) {
    cl_bitfield asserts = call.buffer->asserts;
    TRY(count_properties(call.properties, CL_INVALID_VALUE, &launch->property_count));
    for (const cl_properties *each = call.properties; each && *each; each += 2) {
        bool is_fields = *each == CL_MUTABLE_DISPATCH_UPDATABLE_FIELDS_KHR;
        REQUIRE(is_fields || *each == CL_MUTABLE_DISPATCH_ASSERTS_KHR, CL_INVALID_VALUE,
                "no property of a launch has the number 0x%lx", *each);
        cl_bitfield known = is_fields ? MUTABLE_FIELDS : CL_MUTABLE_DISPATCH_ASSERT_NO_ADDITIONAL_WORK_GROUPS_KHR;
        REQUIRE(!(each[1] & ~known), CL_INVALID_VALUE, "0x%lx holds unknown flags", each[1]);
        if (is_fields)
            launch->fields = each[1];
        else
            asserts |= each[1];
    }
    if (call.properties) memcpy(launch->properties, call.properties, launch->property_count * sizeof *call.properties);
    REQUIRE(!asserts || launch->sizes.has_local_size, CL_INVALID_VALUE,
            "a promise about the number of groups needs a local size");
    return CL_SUCCESS;
}

static void destroy_handle(void *handle) { object_drop(((cl_mutable_command_khr)handle)->kernel); }

static cl_int fill_launch(Recording call, cl_mutable_command_khr launch, cl_kernel kernel, Step **step) {
    cl_command_buffer_khr buffer = call.buffer;
    TRY(read_launch_properties(call, launch));
    bool is_mutable = call.handle && buffer->flags & CL_COMMAND_BUFFER_MUTABLE_KHR;
    KernelCode *code;
    TRY(check_kernel(buffer->recorder, kernel, !(is_mutable && launch->fields & CL_MUTABLE_DISPATCH_ARGUMENTS_KHR),
                     &code));
    launch->kernel = object_hold(kernel);
    cl_kernel clone;
    TRY(kernel_clone(kernel, &clone));
    return make_launch_step(buffer, clone, &launch->sizes, step);
}

static cl_int record_launch(Recording call, cl_kernel kernel, Sizes sizes) {
    cl_command_buffer_khr buffer = call.buffer;
    TRY(begin(call, true));
    cl_mutable_command_khr launch = object_create(TAG_MUTABLE_COMMAND, sizeof *launch, destroy_handle);
    REQUIRE_ALLOCATED(launch);
    launch->buffer = buffer;
    launch->step = buffer->step_count;
    launch->fields = MUTABLE_FIELDS;
    launch->sizes = sizes;
    Step *step;
    TRY_OR_RELEASE(launch, fill_launch(call, launch, kernel, &step));
    launch->next = buffer->handles;
    buffer->handles = launch;
    if (call.handle) *call.handle = launch;
    return end(call, step);
}

cl_int clCommandNDRangeKernelKHR(HEAD, cl_kernel kernel, cl_uint dimensions, const size_t *offset,
                                 const size_t *global_size, const size_t *local_size, TAIL) {
    REQUIRE_HANDLE(buffer, CL_INVALID_COMMAND_BUFFER_KHR);
    Sizes sizes = {.dimensions = dimensions};
    if (dimensions <= COUNT(sizes.offset)) change_sizes(&sizes, offset, global_size, local_size);
    return WITH_LOCK(buffer, record_launch(RECORDING, kernel, sizes));
}
