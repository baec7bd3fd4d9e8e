/* Decides which checks a launch's code needs, and what the launch can promise so that it needs fewer. */
#include <string.h>

#include "check/arguments.h"
#include "check/watch.h"
#include "core/variants.h"

enum { IN_KERNELS = CHECK_MARK_WRITES - 1 };

static bool overlaps_another(const LaunchCommand *launch, uint32_t index) {
    const cl_mem own = launch->memory[index];
    for (uint32_t next = 0; next < launch->signature->parameter_count; next++) {
        const cl_mem other = launch->memory[next];
        if (other && next != index && other->data < own->data + own->size && own->data < other->data + other->size)
            return true;
    }
    return false;
}

static Extent extent_of(const LaunchCommand *launch, uint32_t index) {
    const ParameterSignature *parameter = &launch->signature->parameters[index];
    if (parameter->kind == ARGUMENT_KIND_LOCAL) return (Extent){launch->local_sizes[index], 0, true, true, 0};
    const cl_mem memory = launch->memory[index];
    size_t size = launch->command.watch->holdings[index].size;
    const char *address = (char *)launch->launch.arguments + parameter->offset;
    if (!is_pointer(parameter) || !memory || size > UINT32_MAX || memcmp(address, &memory->data, sizeof(void *)))
        return (Extent){0};
    cl_bitfield flags = is_check_on(CHECK_BOUNDS) ? memory->flags : 0;
    bool is_writable = parameter->kind == ARGUMENT_KIND_GLOBAL && !(flags & CL_MEM_READ_ONLY);
    return (Extent){size, (uintptr_t)memory->data % ARENA_ALIGNMENT, !(flags & CL_MEM_WRITE_ONLY), is_writable, 0};
}

static uint32_t marks_for(const LaunchCommand *launch, uint32_t index, const Shadow *shadow) {
    Region all = linear_region(shadow->data, shadow->size);
    bool is_restrict = launch->signature->parameters[index].qualifiers & CL_KERNEL_ARG_TYPE_RESTRICT;
    bool needs_all = (is_check_on(CHECK_MAPPED) && uses_are_open_to_host(&shadow->uses, &all)) ||
                     (is_check_on(CHECK_RACE) && is_restrict && overlaps_another(launch, index));
    return needs_all ? CHECK_MARK_READS | CHECK_MARK_WRITES : 0;
}

uint32_t checker_plan_launch(LaunchCommand *launch) {
    Watch *watch = launch->command.watch;
    if (!is_current(watch)) return 0;
    uint32_t checks = (checker->checks & IN_KERNELS) | CHECK_APART;
    uint64_t unset_slots = 0;
    checker_lock();
    check_arguments(launch);
    if (is_check_on(CHECK_UNORDERED | CHECK_MAPPED)) checks |= CHECK_MARK_WRITES;
    if (is_check_on(CHECK_UNORDERED) && has_parallel_queues()) checks |= CHECK_MARK_READS;
    for (uint32_t index = 0; index < launch->signature->parameter_count; index++) {
        watch->extents[index] = extent_of(launch, index);
        cl_mem memory = launch->memory[index];
        Shadow *shadow = memory ? held_shadow(memory, &watch->holdings[index]) : NULL;
        if (memory && overlaps_another(launch, index)) checks &= ~CHECK_APART;
        if (shadow) checks |= marks_for(launch, index, shadow);
        if (shadow && !shadow_is_set(shadow, memory->data - shadow->data + watch->holdings[index].size))
            unset_slots |= 1ul << MIN(index, PROMISED_SLOTS - 1u);
    }
    checker_unlock();
    checks |= CHECK_API; /* whichever are on, a faulty access is skipped */
    const KernelCode *twin = kernel_twin(launch->variants, checks);
    if (twin && !(unset_slots & ~twin->unread_slots)) launch->promises |= VARIANT_FLAG_INPUTS_SET;
    launch->extents = watch->extents;
    return checks;
}
