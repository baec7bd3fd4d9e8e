#include "api/entry.h"
#include "core/grouping.h"
#include "core/kernel.h"

static cl_int check_kernel(cl_command_queue queue, cl_kernel kernel, KernelCode **code) {
    REQUIRE_HANDLE(queue, CL_INVALID_COMMAND_QUEUE);
    REQUIRE_HANDLE(kernel, CL_INVALID_KERNEL);
    REQUIRE(kernel->program->context == queue->context, CL_INVALID_CONTEXT, "the kernel is another context's");
    *code = kernel_code(kernel, queue->device);
    REQUIRE(*code, CL_INVALID_PROGRAM_EXECUTABLE, "the program is not built for the queue's device");
    const KernelSignature *signature = kernel->signature;
    for (uint32_t index = 0; index < signature->parameter_count; index++)
        REQUIRE(kernel->arguments.list[index].is_set, CL_INVALID_KERNEL_ARGS,
                "argument %u, '%s', of kernel '%s' is not set", index, signature->parameters[index].name,
                signature->name);
    return CL_SUCCESS;
}

static cl_int read_range(cl_uint dimensions, const size_t *offset, const size_t *size, Launch *range, uint64_t *items) {
    REQUIRE(dimensions >= 1 && dimensions <= 3, CL_INVALID_WORK_DIMENSION, "%u is not 1, 2 or 3", dimensions);
    *range = (Launch){.global_size = {1, 1, 1}, .end_item = {1, 1, 1}, .work_dim = dimensions};
    *items = 1;
    bool overflows = false, is_empty = false;
    for (cl_uint axis = 0; axis < dimensions; axis++) {
        range->global_size[axis] = size ? size[axis] : 0;
        range->end_item[axis] = range->global_size[axis];
        range->global_offset[axis] = offset ? offset[axis] : 0;
        REQUIRE(fits(range->global_offset[axis], range->global_size[axis], SIZE_MAX), CL_INVALID_GLOBAL_OFFSET,
                "the ids of dimension %u pass the largest size_t", axis);
        overflows |= __builtin_mul_overflow(*items, range->global_size[axis], items);
        is_empty |= !range->global_size[axis];
    }
    REQUIRE(is_empty || (!overflows && *items <= INT64_MAX), CL_INVALID_GLOBAL_WORK_SIZE,
            "a launch has less than 2^63 work-items");
    return CL_SUCCESS;
}

static cl_int read_local_size(cl_device_id device, const KernelSignature *signature, const size_t *given,
                              Launch *range) {
    const uint64_t *required = signature->required_size;
    const size_t whole_sub_groups[3] = {(size_t)signature->sub_group_count * sub_group_size(signature, device), 1, 1};
    if (!given && !required[0]) {
        if (!signature->sub_group_count) return CL_SUCCESS;
        given = whole_sub_groups;
    }
    uint64_t items = 1, *local = range->local_size;
    for (cl_uint axis = 0; axis < 3; axis++) {
        local[axis] = axis >= range->work_dim ? 1 : given ? given[axis] : required[axis];
        REQUIRE(local[axis], CL_INVALID_WORK_GROUP_SIZE, "the local size is 0 in dimension %u", axis);
        REQUIRE(!required[0] || local[axis] == required[axis], CL_INVALID_WORK_GROUP_SIZE,
                "kernel '%s' requires groups of (%lu, %lu, %lu)", signature->name, required[0], required[1],
                required[2]);
        REQUIRE(local[axis] <= device->max_item_sizes[axis], CL_INVALID_WORK_ITEM_SIZE,
                "the local size %lu passes the limit of %zu in dimension %u", local[axis], device->max_item_sizes[axis],
                axis);
        REQUIRE(!signature->uniform_groups || range->global_size[axis] % local[axis] == 0, CL_INVALID_WORK_GROUP_SIZE,
                "the local size %lu does not divide the global size %lu", local[axis], range->global_size[axis]);
        items *= local[axis];
    }
    size_t limit = kernel_group_limit(signature, device);
    REQUIRE(items <= limit, CL_INVALID_WORK_GROUP_SIZE, "a group of %lu items passes the limit of %zu", items, limit);
    REQUIRE(!signature->sub_group_count ||
                divide_up(items, sub_group_size(signature, device)) == signature->sub_group_count,
            CL_INVALID_WORK_GROUP_SIZE, "kernel '%s' requires groups of %u sub-groups of %u", signature->name,
            signature->sub_group_count, (unsigned)sub_group_size(signature, device));
    return CL_SUCCESS;
}

static cl_int enqueue_kernel(cl_uint type, cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                             const size_t *offset, const size_t *global_size, const size_t *local_size, Waits waits) {
    KernelCode *code;
    Launch range;
    uint64_t items;
    TRY(check_kernel(queue, kernel, &code));
    TRY(read_range(dimensions, offset, global_size, &range, &items));
    if (!items) return enqueue(queue, empty_command(type), waits, false);
    TRY(read_local_size(queue->device, code->signature, local_size, &range));
    Command *command;
    TRY(launch_create(type, queue->device, code, &kernel->arguments, &range, &command));
    return enqueue(queue, command, waits, false);
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t *offset,
                              const size_t *global_size, const size_t *local_size, WAIT_PARAMETERS) {
    return enqueue_kernel(CL_COMMAND_NDRANGE_KERNEL, queue, kernel, dimensions, offset, global_size, local_size, WAITS);
}

cl_int clEnqueueTask(cl_command_queue queue, cl_kernel kernel, WAIT_PARAMETERS) {
    size_t one = 1;
    return enqueue_kernel(CL_COMMAND_TASK, queue, kernel, 1, NULL, &one, &one, WAITS);
}

cl_int clGetKernelSuggestedLocalWorkSize(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                                         const size_t *offset, const size_t *global_size, size_t *suggested) {
    KernelCode *code;
    Launch range;
    uint64_t items;
    TRY(check_kernel(queue, kernel, &code));
    TRY(read_range(dimensions, offset, global_size, &range, &items));
    REQUIRE(items, CL_INVALID_GLOBAL_WORK_SIZE, "the range is empty");
    REQUIRE(suggested, CL_INVALID_VALUE, "there is no place for the answer");
    TRY(read_local_size(queue->device, code->signature, NULL, &range));
    divide_visibly(queue->device, code->signature, &range);
    memcpy(suggested, range.local_size, dimensions * sizeof *suggested);
    return CL_SUCCESS;
}

typedef struct {
    ApplicationCommand head;
    NativeFunction function;
    void *arguments;
    cl_uint memory_count;
    cl_mem memory[];
} NativeCommand;

static cl_int call_native(Command *command) {
    NativeCommand *native = (NativeCommand *)command;
    native->function(native->arguments);
    return CL_COMPLETE;
}

static void dispose_native(Command *command) {
    NativeCommand *native = (NativeCommand *)command;
    for (cl_uint index = 0; index < native->memory_count; index++) object_drop(native->memory[index]);
}

cl_int clEnqueueNativeKernel(cl_command_queue queue, NativeFunction function, void *arguments, size_t size,
                             cl_uint count, const cl_mem *buffers, const void **places, WAIT_PARAMETERS) {
    REQUIRE_HANDLE(queue, CL_INVALID_COMMAND_QUEUE);
    REQUIRE(function, CL_INVALID_VALUE, "the function is null");
    REQUIRE(!arguments == !size && size <= PTRDIFF_MAX, CL_INVALID_VALUE, "the arguments and their size disagree");
    REQUIRE(!count == !buffers && !count == !places && (arguments || !count), CL_INVALID_VALUE,
            "the buffers, their places and their number disagree");
    REQUIRE(queue->device->execution_capabilities & CL_EXEC_NATIVE_KERNEL, CL_INVALID_OPERATION,
            "the device runs no native kernels");
    for (cl_uint index = 0; index < count; index++) {
        if (buffers[index]) TRY(check_buffer(queue, buffers[index]));
        REQUIRE(fits((uintptr_t)places[index] - (uintptr_t)arguments, sizeof(void *), size), CL_INVALID_VALUE,
                "place %u lies outside the arguments", index);
    }

    size_t start = round_up(sizeof(NativeCommand) + count * sizeof(cl_mem), _Alignof(max_align_t));
    NativeCommand *native = command_create(CL_COMMAND_NATIVE_KERNEL, WORK_HOST, start + size);
    REQUIRE_ALLOCATED(native);
    Command *command = &native->head.command;
    command->call = call_native;
    command->calls_application = true;
    command->dispose = dispose_native;
    native->function = function;
    if (size) native->arguments = memcpy((char *)native + start, arguments, size);
    for (; native->memory_count < count; native->memory_count++) {
        cl_mem buffer = native->memory[native->memory_count] = object_hold(buffers[native->memory_count]);
        size_t offset = (const char *)places[native->memory_count] - (char *)arguments;
        memcpy((char *)native->arguments + offset, &(void *){buffer ? buffer->data : NULL}, sizeof(void *));
    }
    return enqueue(queue, command, WAITS, false);
}
