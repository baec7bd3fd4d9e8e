/* Gives a launch the maps in which it marks the bytes that it touches, and compares those with other commands'. */
#include "check/checked_launch.h"

cl_int provide_marks(CheckedLaunch *launch, size_t segment) {
    Facts *facts = &launch->facts[segment];
    const Watch *watch = launch->command->command.watch;
    if (facts->kind != SEGMENT_KIND_BUFFER || !facts->shadow) return CL_SUCCESS;
    Region region = linear_region(facts->address, facts->size);
    host_memory_touch(&region, facts->is_written);
    const ParameterSignature *parameter = facts->parameter;
    for (Mark mark = 0; mark < MARK_COUNT; mark++) {
        Use *use = &facts->uses[mark];
        if (!(facts->marks >> mark & 1) || use->map) continue;
        *use = (Use){watch->moment,
                     mark,
                     region,
                     .command = lasting_text(launch->command->signature->name),
                     lasting_text(parameter ? parameter->name : ""),
                     watch->place};
        use->launch = watch->serial;
        use->is_restrict = parameter && parameter->qualifiers & CL_KERNEL_ARG_TYPE_RESTRICT;
        launch->segments[segment].marks[mark] = uses_take_map(&facts->shadow->uses, use, watch->clock);
        launch->segments[segment].tags[mark] = use->tag * (UINT64_MAX / UINT8_MAX);
        if (!use->map) return lack_of_shadow(facts->shadow->size);
    }
    return CL_SUCCESS;
}

void hand_in_marks(CheckedLaunch *launch) {
    /* Through shared memory it may have been ordered with other kernels, or with the host. */
    bool may_signal = launch->head.traits & KERNEL_TRAIT_SIGNALS;
    for (Facts *facts = launch->facts; facts < launch->facts + launch->segment_count; facts++)
        for (Use *use = facts->uses; use < facts->uses + MARK_COUNT; use++) {
            if (use->map && use->mark != MARK_READ) host_memory_forgive(&use->region);
            if (use->map && may_signal && facts->shadow->is_open)
                use_drop(use);
            else if (use->map)
                uses_add(&facts->shadow->uses, use, launch->command->command.watch->clock);
        }
}
