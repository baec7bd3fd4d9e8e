#include <string.h>

#include "core/hot_variants.h"
#include "core/kernel.h"
#include "core/launch_code.h"
#include "core/memory.h"

static void dispose_launch(Command *command) {
    LaunchCommand *launch = (LaunchCommand *)command;
    hot_variants_stop_expecting(launch);
    for (uint32_t index = 0; index < launch->signature->parameter_count; index++) object_drop(launch->memory[index]);
    object_drop(launch->build);
}

static unsigned significant_bits(const char *integer, uint32_t size) {
    while (size && !integer[size - 1]) size--;
    return size ? 8 * (size - 1) + 32 - __builtin_clz((unsigned char)integer[size - 1]) : 0;
}

static cl_int capture_arguments(LaunchCommand *launch, cl_device_id device, const Arguments *arguments) {
    const KernelSignature *signature = launch->signature;
    uint64_t wanted = kernel_local_bytes(signature, arguments);
    REQUIRE(wanted <= device->local_bytes, CL_OUT_OF_RESOURCES, "kernel '%s' needs %lu bytes of local memory, of %lu",
            signature->name, wanted, device->local_bytes);
    char *block = launch->launch.arguments;
    if (signature->argument_bytes) memcpy(block, arguments->block, signature->argument_bytes);
    uint64_t local_bytes = round_up(signature->local_bytes, ARENA_ALIGNMENT);
    for (uint32_t index = 0; index < signature->parameter_count; index++) {
        const Argument *argument = &arguments->list[index];
        const ParameterSignature *parameter = &signature->parameters[index];
        if (argument->memory) {
            if (checker && !object_references(argument->memory))
                checker->use_after_release(argument->memory, !IS_VALID(argument->memory));
            REQUIRE(object_try_hold(argument->memory), CL_INVALID_MEM_OBJECT,
                    "argument '%s' of kernel '%s' was released", parameter->name, signature->name);
            launch->memory[index] = argument->memory;
            launch->uses_svm |= argument->memory->is_svm;
            if (argument->memory->size >= NARROW_LIMIT) launch->promises |= VARIANT_FLAG_WIDE;
        } else if (parameter->kind == ARGUMENT_KIND_LOCAL) {
            memcpy(block + parameter->offset, &local_bytes, sizeof local_bytes);
            if (checker) launch->local_sizes[index] = argument->local_bytes;
            local_bytes += round_up(argument->local_bytes, ARENA_ALIGNMENT);
        } else if (parameter->kind == ARGUMENT_KIND_INTEGER) {
            launch->integer_bits += significant_bits(block + parameter->offset, parameter->size);
        } else if (argument->is_svm) {
            launch->uses_svm = true;
            launch->promises |= VARIANT_FLAG_WIDE;
        }
    }
    launch->uses_svm |= arguments->reaches_svm;
    launch->launch.local_bytes = local_bytes;
    return CL_SUCCESS;
}

static uint64_t range_promises(const Launch *range) {
    const uint64_t *offset = range->global_offset, *size = range->global_size;
    bool wide = size[0] * size[1] * size[2] >= NARROW_LIMIT;
    for (int axis = 0; axis < 3; axis++) wide |= offset[axis] + size[axis] >= NARROW_LIMIT;
    return (wide ? VARIANT_FLAG_WIDE : 0) | (offset[0] | offset[1] | offset[2] ? 0 : VARIANT_FLAG_NO_OFFSET);
}

cl_int launch_create(cl_uint type, cl_device_id device, KernelCode *code, const Arguments *arguments,
                     const Launch *range, Command **command) {
    const KernelSignature *signature = code->signature;
    size_t list_bytes = signature->parameter_count * (sizeof(cl_mem) + (checker ? sizeof(size_t) : 0));
    LaunchCommand *launch = command_create(type, WORK_LAUNCH, sizeof *launch + list_bytes + signature->argument_bytes);
    REQUIRE_ALLOCATED(launch);
    launch->command.dispose = dispose_launch;
    launch->command.prepare = launch_prepare;
    launch->device = device;
    launch->build = object_hold(code->build);
    launch->signature = signature;
    launch->variants = code;
    launch->memory = (cl_mem *)(launch + 1);
    launch->local_sizes = (size_t *)(launch->memory + signature->parameter_count);
    launch->launch = *range;
    launch->launch.arguments = (char *)launch->memory + list_bytes;
    launch->launch.variables = code->build->variables;
    launch->items = range->global_size[0] * range->global_size[1] * range->global_size[2];
    launch->promises = range_promises(range);
    cl_int error = capture_arguments(launch, device, arguments) ?: launch_find_code(launch);
    if (error == CL_SUCCESS)
        *command = &launch->command;
    else
        command_discard(&launch->command);
    return error;
}
