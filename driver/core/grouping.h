/* What follows for a launch from its kernel's facts and from its code: its groups, and whether its buffers are apart.
 */
#pragma once

#include "core/variants.h"

/* Once the kernel has facts. This is the same in every variant, and is done only at the first call. */
void launch_apply_facts(LaunchCommand *launch);
/* Before that: what the launch could promise whatever the facts are. False if that is less than it may promise then. */
bool launch_offer_without_facts(const LaunchCommand *launch, Promise *offer);
/* Gives the launch this code. A kernel that cannot see its groups gets those that suit it. */
void launch_take_code(LaunchCommand *launch, const LoadedCode *code);
/* For a kernel that can see its groups. They must not depend on which variant is ready. */
void divide_visibly(cl_device_id device, const KernelSignature *signature, Launch *range);
/* For one that cannot: divides the items from `range->first_item` to `range->end_item`. */
void divide_freely(cl_device_id device, const CodeInfo *info, uint64_t estimate, Launch *range);
