#include "core/kernel.h"

#include <stdlib.h>
#include <string.h>

#include "core/launch_code.h"

/* `to` has the room, and watches nothing yet. */
static void copy_arguments(Arguments *to, const Arguments *from, const KernelSignature *signature) {
    *to = (Arguments){to->list, to->block, .indirect_kinds = from->indirect_kinds};
    for (int name = 0; name < LIST_COUNT; name++) to->lists[name] = object_hold(from->lists[name]);
    memcpy(to->block, from->block, signature->argument_bytes);
    for (uint32_t index = 0; index < signature->parameter_count; index++) {
        to->list[index] = from->list[index];
        object_watch(to->list[index].memory);
    }
}

static void destroy_kernel(void *handle) {
    cl_kernel kernel = handle;
    for (uint32_t index = 0; kernel->arguments.list && index < kernel->signature->parameter_count; index++)
        object_unwatch(kernel->arguments.list[index].memory);
    free(kernel->arguments.list);
    for (int name = 0; name < LIST_COUNT; name++) object_drop(kernel->arguments.lists[name]);
    for (cl_uint index = 0; index < kernel->program->part_count; index++)
        if (kernel->codes[index]) object_drop(kernel->codes[index]->build);
    kernel->program->attached_kernels--;
    object_drop(kernel->program);
}

static KernelCode *find_code(Build *build, const char *name) {
    for (uint32_t index = 0; index < build->compiled->kernel_count; index++)
        if (strcmp(build->compiled->kernels[index].name, name) == 0) return &build->kernels[index];
    return NULL;
}

static bool same_parameters(const KernelSignature *a, const KernelSignature *b) {
    if (a->parameter_count != b->parameter_count) return false;
    for (uint32_t index = 0; index < a->parameter_count; index++) {
        const ParameterSignature *first = &a->parameters[index], *second = &b->parameters[index];
        if (first->kind != second->kind || first->offset != second->offset || first->size != second->size ||
            strcmp(first->type_name, second->type_name) != 0)
            return false;
    }
    return true;
}

static cl_int fill_kernel(cl_kernel kernel, const char *name) {
    cl_program program = kernel->program;
    bool is_everywhere = true;
    for (cl_uint index = 0; index < program->part_count; index++) {
        Build *build = part_executable(&program->parts[index]);
        KernelCode *code = build ? find_code(build, name) : NULL;
        is_everywhere &= code || !build;
        if (!code) continue;
        object_hold(build);
        kernel->codes[index] = code;
        if (!kernel->signature) kernel->signature = code->signature;
        kernel->has_argument_info |= build->compiled->has_argument_info;
        is_everywhere &= same_parameters(kernel->signature, code->signature);
    }
    REQUIRE(kernel->signature, CL_INVALID_KERNEL_NAME, "the program has no kernel '%s'", name);
    REQUIRE(is_everywhere, CL_INVALID_KERNEL_DEFINITION, "kernel '%s' differs between devices", name);

    size_t count = kernel->signature->parameter_count;
    kernel->arguments.list = calloc(1, count * sizeof(Argument) + kernel->signature->argument_bytes + 1);
    REQUIRE_ALLOCATED(kernel->arguments.list);
    kernel->arguments.block = (char *)(kernel->arguments.list + count);
    return CL_SUCCESS;
}

cl_int kernel_create(cl_program program, const char *name, cl_kernel *created) {
    cl_kernel kernel = object_create(TAG_KERNEL, sizeof *kernel + program->part_count * sizeof(void *), destroy_kernel);
    REQUIRE_ALLOCATED(kernel);
    kernel->program = object_hold(program);
    program->attached_kernels++;
    TRY_OR_RELEASE(kernel, fill_kernel(kernel, name));
    for (cl_uint index = 0; index < program->part_count; index++)
        if (kernel->codes[index]) kernel_code_anticipate(kernel->codes[index]);
    *created = kernel;
    return CL_SUCCESS;
}

cl_int kernel_clone(cl_kernel kernel, cl_kernel *clone) {
    pthread_mutex_lock(&kernel->program->lock);
    cl_int error = kernel_create(kernel->program, kernel->signature->name, clone);
    pthread_mutex_unlock(&kernel->program->lock);
    if (error == CL_SUCCESS) copy_arguments(&(*clone)->arguments, &kernel->arguments, kernel->signature);
    return error;
}

static void destroy_list(void *list) {}

cl_int kernel_set_list(cl_kernel kernel, ListName name, const void *pointers, size_t count) {
    size_t bytes = count * sizeof(void *);
    PointerList *list = bytes <= PTRDIFF_MAX ? object_create(TAG_INTERNAL, sizeof *list + bytes, destroy_list) : NULL;
    REQUIRE_ALLOCATED(list);
    list->count = count;
    if (count) memcpy(list->pointers, pointers, bytes);
    object_drop(kernel->arguments.lists[name]);
    kernel->arguments.lists[name] = object_hold(list);
    return object_release(list);
}

uint32_t first_unset_argument(cl_kernel kernel) {
    uint32_t index = 0;
    while (index < kernel->signature->parameter_count && kernel->arguments.list[index].is_set) index++;
    return index;
}

KernelCode *kernel_code(cl_kernel kernel, cl_device_id device) {
    ProgramPart *part = program_part(kernel->program, device);
    return part ? kernel->codes[part - kernel->program->parts] : NULL;
}

size_t kernel_group_limit(const KernelSignature *signature, cl_device_id device) {
    /* Half is left for the values that the compiler keeps across barriers. */
    size_t items = MAX_GROUP_PRIVATE_BYTES / 2 / MAX(signature->private_bytes, 1ul);
    return MIN(device->max_group_size, items ? 1ul << (63 - __builtin_clzl(items)) : 1);
}

uint64_t kernel_local_bytes(const KernelSignature *signature, const Arguments *arguments) {
    uint64_t bytes = signature->local_bytes;
    for (uint32_t index = 0; index < signature->parameter_count; index++)
        if (__builtin_add_overflow(bytes, arguments->list[index].local_bytes, &bytes)) return UINT64_MAX;
    return bytes;
}
