#include "api/entry.h"
#include "core/grouping.h"
#include "core/kernel.h"
#include "core/range.h"

cl_int check_kernel(cl_command_queue queue, cl_kernel kernel, bool needs_arguments, KernelCode **code) {
    REQUIRE_HANDLE(queue, CL_INVALID_COMMAND_QUEUE);
    REQUIRE_HANDLE(kernel, CL_INVALID_KERNEL);
    REQUIRE(kernel->program->context == queue->context, CL_INVALID_CONTEXT, "the kernel is another context's");
    *code = kernel_code(kernel, queue->device);
    REQUIRE(*code, CL_INVALID_PROGRAM_EXECUTABLE, "the program is not built for the queue's device");
    const KernelSignature *signature = kernel->signature;
    uint32_t unset = first_unset_argument(kernel);
    REQUIRE(unset == signature->parameter_count || !needs_arguments, CL_INVALID_KERNEL_ARGS,
            "argument %u, '%s', of kernel '%s' is not set", unset, signature->parameters[unset].name, signature->name);
    return CL_SUCCESS;
}

static cl_int enqueue_kernel(cl_uint type, cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                             const size_t *offset, const size_t *global_size, const size_t *local_size, Waits waits) {
    KernelCode *code;
    Launch range;
    uint64_t items;
    TRY(check_kernel(queue, kernel, true, &code));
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
    TRY(check_kernel(queue, kernel, true, &code));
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
