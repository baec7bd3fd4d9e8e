#include "core/program.h"

#include <stdlib.h>

#include "core/kernel.h"
#include "core/queue.h"

static void destroy_build(void *handle) {
    Build *build = handle;
    for (uint32_t index = 0; build->kernels && index < build->compiled->kernel_count; index++)
        kernel_code_clear(&build->kernels[index]);
    if (build->variables)
        build->context->operations->free(build->context, build->variables, build->compiled->variable_bytes);
    free(build->kernels);
    free(build->code_log);
    compiled_program_free(build->compiled);
    object_drop(build->context);
}

static cl_int run_initializer(cl_command_queue queue, KernelCode *code) {
    size_t size = code->build->compiled->variable_bytes;
    Place variables = {code->build->variables, size, size};
    Command *clear = fill_command(CL_COMMAND_FILL_BUFFER, NULL, variables, (size_t[]){size, 1, 1}, "", 1);
    TRY(enqueue(queue, clear, (Waits){0}, true));
    Launch one_item = {.global_size = {1, 1, 1}, .local_size = {1, 1, 1}, .work_dim = 1};
    Command *launch;
    TRY(launch_create(CL_COMMAND_TASK, queue->device, code, &(Arguments){0}, &one_item, &launch));
    return enqueue(queue, launch, (Waits){0}, true);
}

static cl_int initialize_variables(Build *build) {
    static const KernelSignature initializer = {.name = INITIALIZER_KERNEL};
    uint64_t size = build->compiled->variable_bytes;
    if (size <= build->device->max_allocation)
        build->variables = build->context->operations->allocate(build->context, size);
    REQUIRE(build->variables, CL_OUT_OF_RESOURCES, "the device has no room for %lu bytes of variables", size);
    cl_int error;
    cl_command_queue queue = clCreateCommandQueue(build->context, build->device, 0, &error);
    TRY(error);
    KernelCode code = {.build = build, .signature = &initializer, .runs_once = true};
    error = run_initializer(queue, &code);
    kernel_code_clear(&code);
    object_release(queue);
    return error;
}

static cl_int fill_build(Build *build) {
    const CompiledProgram *compiled = build->compiled;
    build->kernels = calloc(compiled->kernel_count + 1, sizeof *build->kernels);
    REQUIRE_ALLOCATED(build->kernels);
    for (uint32_t index = 0; index < compiled->kernel_count; index++)
        build->kernels[index] = (KernelCode){.build = build, .signature = &compiled->kernels[index]};
    return compiled->variable_bytes && compiled->kernel_count ? initialize_variables(build) : CL_SUCCESS;
}

cl_int build_create(cl_context context, cl_device_id device, CompiledProgram *compiled, Build **created) {
    Build *build = object_create(TAG_BUILD, sizeof *build, destroy_build);
    if (!build) compiled_program_free(compiled);
    REQUIRE_ALLOCATED(build);
    build->context = object_hold(context);
    build->device = device;
    build->compiled = compiled;
    TRY_OR_RELEASE(build, fill_build(build));
    *created = object_hold(build);
    return object_release(build);
}

static void destroy_program(void *handle) {
    cl_program program = handle;
    for (ProgramPart *part = program->parts; part < program->parts + program->part_count; part++) {
        free(part->options);
        free(part->log);
        free((void *)part->given_binary.data);
        object_drop(part->build);
    }
    free((void *)program->text.data);
    free((void *)program->constants.data);
    object_drop(program->context);
}

cl_int program_create(cl_context context, Origin origin, cl_uint count, const cl_device_id *devices,
                      cl_program *created) {
    if (!devices) {
        count = context->device_count;
        devices = context->devices;
    }
    cl_program program = object_create(TAG_PROGRAM, sizeof *program + count * sizeof(ProgramPart), destroy_program);
    REQUIRE_ALLOCATED(program);
    program->context = object_hold(context);
    program->origin = origin;
    for (cl_uint index = 0; index < count; index++)
        if (!program_part(program, devices[index]))
            program->parts[program->part_count++] = (ProgramPart){.device = devices[index], .status = CL_BUILD_NONE};
    *created = program;
    return CL_SUCCESS;
}

ProgramPart *program_part(cl_program program, cl_device_id device) {
    for (cl_uint index = 0; index < program->part_count; index++)
        if (program->parts[index].device == device) return &program->parts[index];
    return IS_VALID(device) ? program_part(program, device->parent) : NULL; /* a parent's code serves a sub-device */
}

Bytes part_binary(const ProgramPart *part) { return part->build ? part->build->compiled->binary : part->given_binary; }

cl_uint part_binary_type(const ProgramPart *part) {
    return part->build ? part->build->compiled->binary_type : part->given_type;
}

Build *part_executable(const ProgramPart *part) {
    return part_binary_type(part) == CL_PROGRAM_BINARY_TYPE_EXECUTABLE ? part->build : NULL;
}

Build *program_executable(cl_program program) {
    Build *build = NULL;
    for (cl_uint index = 0; !build && index < program->part_count; index++)
        build = part_executable(&program->parts[index]);
    return build;
}
