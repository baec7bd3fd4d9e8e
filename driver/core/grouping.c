#include "core/grouping.h"

#include <string.h>

#include "core/memory.h"
#include "core/speed.h"

static bool is_disjoint(const LaunchCommand *launch, uint64_t unwritten_arguments) {
    uint32_t count = launch->signature->slot_count;
    for (uint32_t index = 0; index < count; index++) {
        cl_mem written = launch->memory[index];
        if (!written || (index < PROMISED_SLOTS && unwritten_arguments >> index & 1)) continue;
        for (uint32_t next = 0; next < count; next++) {
            cl_mem other = launch->memory[next];
            if (other && next != index && other->data < written->data + written->size &&
                written->data < other->data + other->size)
                return false;
        }
    }
    return !launch->has_unknown_pointers;
}

static void count_groups(Launch *range) {
    for (int axis = 0; axis < 3; axis++)
        range->group_count[axis] = divide_up(range->end_item[axis] - range->first_item[axis], range->local_size[axis]);
}

void divide_visibly(cl_device_id device, const KernelSignature *signature, Launch *range) {
    if (!range->local_size[0]) memcpy(range->local_size, signature->required_size, sizeof range->local_size);
    CodeInfo any_code = {.arena_bytes_per_item = signature->private_bytes, .step = {sub_group_size(signature, device)}};
    device->platform->backend->choose_local_size(device, &any_code, signature->uniform_groups, UINT64_MAX, range);
    count_groups(range);
}

void divide_freely(cl_device_id device, const CodeInfo *info, uint64_t estimate, Launch *range) {
    device->platform->backend->choose_local_size(device, info, false, estimate, range);
    count_groups(range);
}

void launch_apply_facts(LaunchCommand *launch) {
    if (launch->has_facts) return;
    const CodeInfo *facts = &launch->variants->history->facts;
    if (is_disjoint(launch, facts->unwritten_arguments)) launch->promises |= VARIANT_FLAG_DISJOINT;
    launch->is_groupless = facts->flags & CODE_FLAG_GROUPLESS && !launch->variants->history->is_watched;
    if (!launch->is_groupless) divide_visibly(launch->device, launch->signature, &launch->launch);
    launch->has_facts = true;
}

bool launch_offer_without_facts(const LaunchCommand *launch, Promise *offer) {
    LaunchCommand copy = {.signature = launch->signature, .launch = launch->launch, .promises = launch->promises};
    copy.promises |= VARIANT_FLAG_DISJOINT;
    divide_visibly(launch->device, launch->signature, &copy.launch);
    promise_of_launch(&copy, offer);
    return is_disjoint(launch, 0);
}

void launch_take_code(LaunchCommand *launch, const LoadedCode *code) {
    launch->code = code;
    launch->command.needs_deep_stack = code->info.flags & CODE_FLAG_DEEP_STACK;
    if (launch->is_groupless) divide_freely(launch->device, &code->info, launch_estimate(launch), &launch->launch);
}
