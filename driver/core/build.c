#include "core/build.h"

#include <stdlib.h>

#include "core/kernel.h"
#include "core/orders.h"
#include "core/queue.h"

static void unload_kernel(KernelCode *code) {
    orders_cancel(code);
    kernel_history_free(code);
    if (code->twin) unload_kernel(code->twin);
    free(code->twin);
}

static uint32_t code_count(const CompiledProgram *compiled) { return compiled->kernel_count + compiled->block_count; }

static void destroy_build(void *handle) {
    Build *build = handle;
    for (uint32_t index = 0; build->kernels && index < code_count(build->compiled); index++)
        unload_kernel(&build->kernels[index]);
    if (build->variables)
        build->context->operations->free(build->context, STORAGE_DEVICE, build->variables,
                                         build->compiled->variable_bytes);
    free(build->kernels);
    free(build->code_log);
    compiled_program_release(build->compiled);
    object_drop(build->context);
}

static cl_int run_initializer(cl_command_queue queue, KernelCode *code) {
    size_t size = code->build->compiled->variable_bytes;
    Place variables = {code->build->variables, size, size};
    Command *clear = fill_command(CL_COMMAND_FILL_BUFFER, NULL, variables, (size_t[]){size, 1, 1}, "", 1);
    TRY(enqueue(queue, clear, (Waits){0}, true));
    Launch one_item = {.global_size = {1, 1, 1}, .local_size = {1, 1, 1}, .end_item = {1, 1, 1}, .work_dim = 1};
    Command *launch;
    TRY(launch_create(CL_COMMAND_TASK, queue->device, code, &(Arguments){0}, &one_item, &launch));
    return enqueue(queue, launch, (Waits){0}, true);
}

static cl_int initialize_variables(Build *build) {
    static const KernelSignature initializer = {.name = INITIALIZER_KERNEL};
    uint64_t size = build->compiled->variable_bytes;
    if (size <= build->device->max_allocation)
        build->variables = build->context->operations->allocate(build->context, STORAGE_DEVICE, size);
    REQUIRE(build->variables, CL_OUT_OF_RESOURCES, "the device has no room for %lu bytes of variables", size);
    cl_command_queue queue;
    TRY(queue_create(build->context, build->device, 0, &queue));
    KernelCode code = {.build = build, .signature = &initializer, .runs_once = true};
    cl_int error = run_initializer(queue, &code);
    unload_kernel(&code);
    object_release(queue);
    return error;
}

static cl_int fill_build(Build *build) {
    const CompiledProgram *compiled = build->compiled;
    build->kernels = calloc(code_count(compiled) + 1, sizeof *build->kernels);
    REQUIRE_ALLOCATED(build->kernels);
    for (uint32_t index = 0; index < code_count(compiled); index++)
        build->kernels[index] = (KernelCode){.build = build, .signature = &compiled->kernels[index]};
    return compiled->variable_bytes && compiled->kernel_count ? initialize_variables(build) : CL_SUCCESS;
}

cl_int build_create(cl_context context, cl_device_id device, CompiledProgram *compiled, Build **created) {
    Build *build = object_create(TAG_INTERNAL, sizeof *build, destroy_build);
    if (!build) compiled_program_release(compiled);
    REQUIRE_ALLOCATED(build);
    build->context = object_hold(context);
    build->device = device;
    build->compiled = compiled;
    TRY_OR_RELEASE(build, fill_build(build));
    *created = object_hold(build);
    return object_release(build);
}
