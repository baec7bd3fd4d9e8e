#include <string.h>

#include "core/default_queues.h"
#include "core/hot_variants.h"
#include "core/kernel.h"
#include "core/launch_code.h"
#include "core/memory.h"
#include "core/queue.h"

/* Where a queue argument lies in the block, or NULL for any other. */
static cl_command_queue *queue_argument(const LaunchCommand *launch, uint32_t index) {
    const ParameterSignature *parameter = &launch->signature->parameters[index];
    return parameter->kind == ARGUMENT_KIND_QUEUE ? (void *)((char *)launch->launch.arguments + parameter->offset)
                                                  : NULL;
}

/* A queue that is gone becomes null, which the kernel's calls then refuse. */
static void hold_queues(LaunchCommand *launch) {
    launch->default_queue = hold_default_queue(launch->build->context, launch->device);
    for (uint32_t index = 0; index < launch->signature->parameter_count; index++) {
        cl_command_queue *queue = queue_argument(launch, index);
        if (queue && !(IS_VALID(*queue) && object_try_hold(*queue))) *queue = NULL;
    }
    launch->holds_queues = true;
}

static void drop_queues(LaunchCommand *launch) {
    object_drop(launch->default_queue);
    for (uint32_t index = 0; index < launch->signature->parameter_count; index++)
        if (queue_argument(launch, index)) object_drop(*queue_argument(launch, index));
}

static atomic_uint block_count;

unsigned launches_of_blocks(void) { return block_count; }

static void dispose_launch(Command *command) {
    LaunchCommand *launch = (LaunchCommand *)command;
    if (launch->first_ancestor) block_count--;
    if (launch->holds_queues) drop_queues(launch);
    hot_variants_stop_expecting(launch);
    for (uint32_t index = 0; index < launch->memory_count; index++) object_drop(launch->memory[index]);
    object_drop(launch->build);
}

static unsigned significant_bits(const char *integer, uint32_t size) {
    while (size && !integer[size - 1]) size--;
    return size ? 8 * (size - 1) + 32 - __builtin_clz((unsigned char)integer[size - 1]) : 0;
}

static cl_int capture_arguments(LaunchCommand *launch, const Arguments *arguments) {
    const KernelSignature *signature = launch->signature;
    uint64_t wanted = kernel_local_bytes(signature, arguments), limit = launch->device->local_bytes;
    REQUIRE(wanted <= limit, CL_OUT_OF_RESOURCES, "kernel '%s' needs %lu bytes of local memory, of %lu",
            signature->name, wanted, limit);
    char *block = launch->launch.arguments;
    if (signature->argument_bytes) memcpy(block, arguments->block, signature->argument_bytes);
    uint64_t local_bytes = round_up(signature->local_bytes, ARENA_ALIGNMENT);
    for (uint32_t index = 0; index < signature->parameter_count; index++) {
        const Argument *argument = &arguments->list[index];
        const ParameterSignature *parameter = &signature->parameters[index];
        if (argument->memory) {
            if (is_checking() && !object_references(argument->memory))
                checker->use_after_release(argument->memory, !IS_VALID(argument->memory));
            REQUIRE(object_try_hold(argument->memory), CL_INVALID_MEM_OBJECT,
                    "argument '%s' of kernel '%s' was released", parameter->name, signature->name);
            launch->memory[index] = argument->memory;
        } else if (parameter->kind == ARGUMENT_KIND_LOCAL) {
            memcpy(block + parameter->offset, &local_bytes, sizeof local_bytes);
            if (launch->local_sizes) launch->local_sizes[index] = argument->local_bytes;
            local_bytes += round_up(argument->local_bytes, ARENA_ALIGNMENT);
        }
    }
    launch->launch.local_bytes = local_bytes;
    return CL_SUCCESS;
}

/* The one argument of a launch that a pointer lies in or just behind, with a hold. NULL if there are none or several.
 */
static cl_mem hold_argument_around(const LaunchCommand *launch, const char *pointer) {
    cl_mem found = NULL;
    for (uint32_t index = 0; index < launch->signature->slot_count; index++) {
        cl_mem memory = launch->memory[index];
        if (!memory || memory == found || (size_t)(pointer - memory->data) > memory->size) continue;
        if (found) return NULL;
        found = memory;
    }
    return object_hold(found);
}

/* An allocation stands in for a buffer, so that a pointer makes the same promises. Returns whether there is one. */
static bool follow_pointer(LaunchCommand *launch, uint32_t slot) {
    const void *pointer;
    memcpy(&pointer, (char *)launch->launch.arguments + launch->signature->parameters[slot].offset, sizeof pointer);
    /* In a struct, null may be the base of offsets that are whole addresses. */
    launch->has_unknown_pointers |= !pointer && slot >= launch->signature->parameter_count;
    if (!pointer) return false;
    const LaunchCommand *ancestor = launch->first_ancestor;
    cl_mem found = addresses_hold_around(launch->build->context, pointer);
    bool is_bounded = found && bounds_pointers(found);
    if (!found && ancestor) {
        found = hold_argument_around(ancestor, pointer);
        is_bounded = found && (bounds_pointers(found) || !ancestor->has_unknown_pointers);
    }
    launch->has_unknown_pointers |= !is_bounded;
    return launch->memory[slot] = found;
}

static size_t count_listed(const Arguments *arguments) {
    size_t count = 0;
    for (int name = 0; name < LIST_COUNT; name++) count += arguments->lists[name] ? arguments->lists[name]->count : 0;
    return count;
}

/* Returns whether any of the pointers leads into an allocation. */
static bool hold_listed(LaunchCommand *launch, const Arguments *arguments) {
    cl_mem *held = launch->memory + launch->signature->slot_count;
    bool has_any = false;
    for (int name = 0; name < LIST_COUNT; name++) {
        const PointerList *list = arguments->lists[name];
        for (size_t index = 0; list && index < list->count; index++)
            has_any |= (*held++ = addresses_hold_around(launch->build->context, list->pointers[index])) != NULL;
    }
    return has_any;
}

static bool are_pointers_aligned(const LaunchCommand *launch) {
    uintptr_t bits = 0;
    for (uint32_t index = 0; index < launch->signature->parameter_count; index++) {
        const ParameterSignature *parameter = &launch->signature->parameters[index];
        uintptr_t address = 0;
        if (is_pointer(parameter))
            memcpy(&address, (char *)launch->launch.arguments + parameter->offset, sizeof address);
        bits |= address;
    }
    return bits % GPU_WIDEST_ACCESS == 0;
}

static void measure_slots(LaunchCommand *launch, const Arguments *arguments) {
    const KernelSignature *signature = launch->signature;
    uint32_t kinds = arguments->indirect_kinds;
    bool uses_allocations = hold_listed(launch, arguments) || kinds, is_wide = false;
    for (uint32_t index = 0; index < signature->slot_count; index++) {
        const ParameterSignature *slot = &signature->parameters[index];
        if (slot->kind == ARGUMENT_KIND_INTEGER)
            launch->integer_bits += significant_bits((char *)launch->launch.arguments + slot->offset, slot->size);
        else if (is_pointer(slot) && !launch->memory[index])
            uses_allocations |= follow_pointer(launch, index);
        is_wide |= launch->memory[index] && launch->memory[index]->size >= NARROW_LIMIT;
    }
    if (is_wide || launch->has_unknown_pointers) launch->promises |= VARIANT_FLAG_WIDE;
    if (!is_cpu(launch->device) && are_pointers_aligned(launch)) launch->promises |= VARIANT_FLAG_ALIGNED;
    if (uses_allocations) launch->command.pointers = (PointerUse){launch->memory, launch->memory_count, .kinds = kinds};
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
    bool is_checked = is_checking() && is_cpu(device) && !code->runs_once;
    size_t memory_count = signature->slot_count + count_listed(arguments);
    size_t list_bytes = memory_count * sizeof(cl_mem) + is_checked * signature->slot_count * sizeof(size_t);
    LaunchCommand *launch = command_create(type, WORK_LAUNCH, sizeof *launch + list_bytes + signature->argument_bytes);
    REQUIRE_ALLOCATED(launch);
    launch->command.dispose = dispose_launch;
    launch->command.prepare = launch_prepare;
    launch->device = device;
    launch->build = object_hold(code->build);
    launch->signature = signature;
    launch->variants = code;
    launch->first_ancestor = arguments->first_ancestor;
    if (launch->first_ancestor) block_count++;
    launch->memory = (cl_mem *)(launch + 1);
    launch->memory_count = memory_count;
    if (is_checked) launch->local_sizes = (size_t *)(launch->memory + memory_count);
    launch->launch = *range;
    launch->launch.arguments = (char *)launch->memory + list_bytes;
    launch->launch.variables = code->build->variables;
    launch->items = range->global_size[0] * range->global_size[1] * range->global_size[2];
    launch->promises = range_promises(range);
    cl_int error = capture_arguments(launch, arguments);
    if (error == CL_SUCCESS) measure_slots(launch, arguments);
    if (error == CL_SUCCESS && signature->enqueues && !launch->first_ancestor) hold_queues(launch);
    /* Which checks it needs, and what it may promise, shows only when the commands before it have ended. */
    if (!is_checked) error = error ?: launch_find_code(launch);
    if (error == CL_SUCCESS)
        *command = &launch->command;
    else
        command_discard(&launch->command);
    return error;
}
