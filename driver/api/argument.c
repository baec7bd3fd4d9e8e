#include "api/entry.h"
#include "core/kernel.h"
#include "offers.h"

static void store(cl_kernel kernel, cl_uint index, Argument argument, const void *value) {
    const ParameterSignature *parameter = &kernel->signature->parameters[index];
    Argument *place = &kernel->arguments.list[index];
    if (value) memcpy(kernel->arguments.block + parameter->offset, value, parameter->size);
    if (place->memory != argument.memory) {
        object_unwatch(place->memory);
        object_watch(argument.memory);
    }
    *place = argument;
    place->is_set = true;
}

/* A format that names an argument, and its values. */
#define ARGUMENT "argument %u '%s' of kernel '%s'"
#define ARGUMENT_NAMES(kernel, index) index, kernel->signature->parameters[index].name, kernel->signature->name

static cl_int read_memory(cl_kernel kernel, cl_uint index, size_t size, const void *value, cl_mem *result) {
    REQUIRE(size == sizeof(cl_mem), CL_INVALID_ARG_SIZE, ARGUMENT " is a memory object of %zu bytes, not %zu",
            ARGUMENT_NAMES(kernel, index), sizeof(cl_mem), size);
    cl_mem memory = NULL;
    if (value) memcpy(&memory, value, size);
    if (memory) {
        REQUIRE_NAMED_HANDLE(memory, CL_INVALID_MEM_OBJECT, ARGUMENT, ARGUMENT_NAMES(kernel, index));
        REQUIRE(memory->context == kernel->program->context, CL_INVALID_CONTEXT, ARGUMENT " is another context's",
                ARGUMENT_NAMES(kernel, index));
    }
    *result = memory;
    return CL_SUCCESS;
}

static cl_int set_buffer(cl_kernel kernel, cl_uint index, size_t size, const void *value) {
    cl_mem buffer = NULL;
    if (value || size) TRY(read_memory(kernel, index, size, value, &buffer));
    REQUIRE(!buffer || buffer->type == CL_MEM_OBJECT_BUFFER, CL_INVALID_MEM_OBJECT,
            ARGUMENT " takes a buffer, not an image or a pipe", ARGUMENT_NAMES(kernel, index));
    store(kernel, index, (Argument){.memory = buffer}, &(void *){buffer ? buffer->data : NULL});
    return CL_SUCCESS;
}

static cl_int set_pipe(cl_kernel kernel, cl_uint index, size_t size, const void *value) {
    cl_mem pipe;
    TRY(read_memory(kernel, index, size, value, &pipe));
    REQUIRE(pipe && pipe->type == CL_MEM_OBJECT_PIPE, CL_INVALID_MEM_OBJECT, ARGUMENT " takes a pipe",
            ARGUMENT_NAMES(kernel, index));
    store(kernel, index, (Argument){.memory = pipe}, &pipe->data);
    return CL_SUCCESS;
}

static cl_int set_queue(cl_kernel kernel, cl_uint index, size_t size, const void *value) {
    cl_command_queue queue = NULL;
    REQUIRE(size == sizeof queue, CL_INVALID_ARG_SIZE, ARGUMENT " is a queue of %zu bytes, not %zu",
            ARGUMENT_NAMES(kernel, index), sizeof queue, size);
    if (value) memcpy(&queue, value, size);
    REQUIRE_NAMED_HANDLE(queue, CL_INVALID_DEVICE_QUEUE, ARGUMENT, ARGUMENT_NAMES(kernel, index));
    REQUIRE(is_on_device(queue) && queue->context == kernel->program->context, CL_INVALID_DEVICE_QUEUE,
            ARGUMENT " takes one of its context's queues on the device", ARGUMENT_NAMES(kernel, index));
    store(kernel, index, (Argument){0}, &queue);
    return CL_SUCCESS;
}

static bool is_pipe(const ParameterSignature *parameter) { return parameter->qualifiers & CL_KERNEL_ARG_TYPE_PIPE; }

static bool image_suits(cl_mem image, const char *type_name) {
    static const struct {
        const char *name;
        cl_uint type;
        bool needs_depth;
    } kinds[] = {
        {"image1d_t", CL_MEM_OBJECT_IMAGE1D, false},
        {"image1d_array_t", CL_MEM_OBJECT_IMAGE1D_ARRAY, false},
        {"image1d_buffer_t", CL_MEM_OBJECT_IMAGE1D_BUFFER, false},
        {"image2d_t", CL_MEM_OBJECT_IMAGE2D, false},
        {"image2d_array_t", CL_MEM_OBJECT_IMAGE2D_ARRAY, false},
        {"image2d_depth_t", CL_MEM_OBJECT_IMAGE2D, true},
        {"image2d_array_depth_t", CL_MEM_OBJECT_IMAGE2D_ARRAY, true},
        {"image3d_t", CL_MEM_OBJECT_IMAGE3D, false},
    };
    for (size_t index = 0; index < COUNT(kinds); index++)
        if (strcmp(type_name, kinds[index].name) == 0)
            return image->type == kinds[index].type &&
                   (!kinds[index].needs_depth || image->image.channel_order == CL_DEPTH);
    return image->image.pixel_bytes; /* a typedef hides which kind of image is meant */
}

static cl_int set_image(cl_kernel kernel, cl_uint index, size_t size, const void *value) {
    const ParameterSignature *parameter = &kernel->signature->parameters[index];
    cl_mem image;
    TRY(read_memory(kernel, index, size, value, &image));
    REQUIRE(image && image_suits(image, parameter->type_name), CL_INVALID_MEM_OBJECT, "argument '%s' takes an %s",
            parameter->name, parameter->type_name);
    REQUIRE(!(parameter->access == CL_KERNEL_ARG_ACCESS_READ_ONLY && image->flags & CL_MEM_WRITE_ONLY) &&
                !(parameter->access == CL_KERNEL_ARG_ACCESS_WRITE_ONLY && image->flags & CL_MEM_READ_ONLY),
            CL_INVALID_ARG_VALUE, "the image's flags forbid the access that argument '%s' declares", parameter->name);
    store(kernel, index, (Argument){.memory = image}, &image->image);
    return CL_SUCCESS;
}

static cl_int set_sampler(cl_kernel kernel, cl_uint index, size_t size, const void *value) {
    cl_sampler sampler = NULL;
    REQUIRE(size == sizeof sampler, CL_INVALID_ARG_SIZE, ARGUMENT " is a sampler of %zu bytes, not %zu",
            ARGUMENT_NAMES(kernel, index), sizeof sampler, size);
    if (value) memcpy(&sampler, value, size);
    REQUIRE_NAMED_HANDLE(sampler, CL_INVALID_SAMPLER, ARGUMENT, ARGUMENT_NAMES(kernel, index));
    REQUIRE(sampler->context == kernel->program->context, CL_INVALID_CONTEXT, ARGUMENT " is another context's",
            ARGUMENT_NAMES(kernel, index));
    store(kernel, index, (Argument){0}, &sampler->bits);
    return CL_SUCCESS;
}

static cl_int check_argument_index(cl_kernel kernel, cl_uint index) {
    REQUIRE_HANDLE(kernel, CL_INVALID_KERNEL);
    REQUIRE(index < kernel->signature->parameter_count, CL_INVALID_ARG_INDEX, "kernel '%s' has no argument %u",
            kernel->signature->name, index);
    return CL_SUCCESS;
}

cl_int clSetKernelArg(cl_kernel kernel, cl_uint index, size_t size, const void *value) {
    TRY(check_argument_index(kernel, index));
    const ParameterSignature *parameter = &kernel->signature->parameters[index];
    switch (parameter->kind) {
    case ARGUMENT_KIND_GLOBAL:
    case ARGUMENT_KIND_CONSTANT: return (is_pipe(parameter) ? set_pipe : set_buffer)(kernel, index, size, value);
    case ARGUMENT_KIND_QUEUE: return set_queue(kernel, index, size, value);
    case ARGUMENT_KIND_IMAGE: return set_image(kernel, index, size, value);
    case ARGUMENT_KIND_SAMPLER: return set_sampler(kernel, index, size, value);
    case ARGUMENT_KIND_LOCAL:
        REQUIRE(!value, CL_INVALID_ARG_VALUE, "local argument '%s' takes only a size", parameter->name);
        REQUIRE(size || OPENCL_MINOR >= 1, CL_INVALID_ARG_SIZE, "local argument '%s' has no size", parameter->name);
        store(kernel, index, (Argument){.local_bytes = size}, NULL);
        return CL_SUCCESS;
    default:
        REQUIRE(value, CL_INVALID_ARG_VALUE, "the value for argument '%s' is null", parameter->name);
        REQUIRE(size == parameter->size, CL_INVALID_ARG_SIZE, "argument '%s' is a %s of %u bytes, not %zu",
                parameter->name, parameter->type_name, parameter->size, size);
        store(kernel, index, (Argument){0}, value);
        return CL_SUCCESS;
    }
}

static cl_device_id first_device(cl_kernel kernel) { return kernel->program->context->devices[0]; }

static cl_int check_svm(cl_kernel kernel, cl_bitfield capabilities) {
    REQUIRE(offered_svm(first_device(kernel)) & capabilities, CL_INVALID_OPERATION,
            "the device has no such shared virtual memory");
    return CL_SUCCESS;
}

/* Any pointer will do. Each launch looks up where it leads. */
static cl_int set_pointer(cl_kernel kernel, cl_uint index, const void *pointer) {
    const ParameterSignature *parameter = &kernel->signature->parameters[index];
    REQUIRE(is_pointer(parameter) && !is_pipe(parameter), CL_INVALID_ARG_VALUE,
            "argument '%s' is no pointer to global or constant memory", parameter->name);
    store(kernel, index, (Argument){0}, &pointer);
    return CL_SUCCESS;
}

cl_int clSetKernelArgSVMPointer(cl_kernel kernel, cl_uint index, const void *pointer) {
    TRY(check_argument_index(kernel, index));
    TRY(check_svm(kernel, CL_DEVICE_SVM_COARSE_GRAIN_BUFFER));
    return set_pointer(kernel, index, pointer);
}

cl_int clSetKernelArgMemPointerINTEL(cl_kernel kernel, cl_uint index, const void *pointer) {
    TRY(check_argument_index(kernel, index));
    return set_pointer(kernel, index, pointer);
}

cl_int clSetKernelArgDevicePointerEXT(cl_kernel kernel, cl_uint index, cl_ulong address) {
    cl_int error = clSetKernelArgMemPointerINTEL(kernel, index, (void *)address);
    return error == CL_INVALID_ARG_VALUE ? CL_INVALID_ARG_INDEX : error; /* its code for an argument of another kind */
}

static cl_int check_pointer_list(size_t size, const void *value) {
    REQUIRE(size % sizeof(void *) == 0 && (value || !size), CL_INVALID_VALUE, "the value is no array of pointers");
    return CL_SUCCESS;
}

static cl_int set_list(cl_kernel kernel, ListName name, size_t size, const void *value) {
    TRY(check_pointer_list(size, value));
    return kernel_set_list(kernel, name, value, size / sizeof(void *));
}

static cl_int read_bool(size_t size, const void *value, bool *result) {
    REQUIRE(value && size == sizeof(cl_bool), CL_INVALID_VALUE, "the value is no cl_bool");
    *result = *(const cl_bool *)value;
    return CL_SUCCESS;
}

/* Kernels reach all memory anyway, so these only say what a launch keeps, and what a blocking free waits for. */
cl_int clSetKernelExecInfo(cl_kernel kernel, cl_uint name, size_t size, const void *value) {
    REQUIRE_HANDLE(kernel, CL_INVALID_KERNEL);
    Arguments *arguments = &kernel->arguments;
    bool is_on;
    switch (name) {
    case CL_KERNEL_EXEC_INFO_SVM_PTRS:
        TRY(check_svm(kernel, CL_DEVICE_SVM_COARSE_GRAIN_BUFFER));
        return check_pointer_list(size, value);
    case CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM:
        TRY(read_bool(size, value, &is_on));
        return check_svm(kernel, is_on ? CL_DEVICE_SVM_FINE_GRAIN_SYSTEM : CL_DEVICE_SVM_COARSE_GRAIN_BUFFER);
    case CL_KERNEL_EXEC_INFO_DEVICE_PTRS_EXT: return set_list(kernel, LIST_OF_BUFFERS, size, value);
    case CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL: return set_list(kernel, LIST_OF_USM, size, value);
    case CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL ... CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL: {
        TRY(read_bool(size, value, &is_on));
        uint32_t bit = 1u << (ALLOCATION_HOST + name - CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL);
        arguments->indirect_kinds = is_on ? arguments->indirect_kinds | bit : arguments->indirect_kinds & ~bit;
        return CL_SUCCESS;
    }
    default: return refuse(CL_INVALID_VALUE, "no setting has the number 0x%x", name);
    }
}

static cl_uint address_qualifier(const ParameterSignature *parameter) {
    switch (parameter->kind) {
    case ARGUMENT_KIND_GLOBAL:
    case ARGUMENT_KIND_IMAGE: return CL_KERNEL_ARG_ADDRESS_GLOBAL;
    case ARGUMENT_KIND_CONSTANT: return CL_KERNEL_ARG_ADDRESS_CONSTANT;
    case ARGUMENT_KIND_LOCAL: return CL_KERNEL_ARG_ADDRESS_LOCAL;
    default: return CL_KERNEL_ARG_ADDRESS_PRIVATE;
    }
}

cl_int clGetKernelArgInfo(cl_kernel kernel, cl_uint index, cl_uint name, size_t capacity, void *value, size_t *size) {
    TRY(check_argument_index(kernel, index));
    REQUIRE(kernel->has_argument_info, CL_KERNEL_ARG_INFO_NOT_AVAILABLE, "build with -cl-kernel-arg-info");
    const ParameterSignature *parameter = &kernel->signature->parameters[index];
    Answer answer = {capacity, value, size};
    switch (name) {
    case CL_KERNEL_ARG_ADDRESS_QUALIFIER: return ANSWER(cl_uint, address_qualifier(parameter));
    case CL_KERNEL_ARG_ACCESS_QUALIFIER: return ANSWER(cl_uint, parameter->access);
    case CL_KERNEL_ARG_TYPE_NAME: return ANSWER_STRING(parameter->type_name);
    case CL_KERNEL_ARG_TYPE_QUALIFIER: return ANSWER(cl_bitfield, parameter->qualifiers);
    case CL_KERNEL_ARG_NAME: return ANSWER_STRING(parameter->name);
    default: return UNKNOWN_QUERY(name);
    }
}
