/* Picks the code that a launch runs in, among its kernel's variants and by the kernel's policy. */
#pragma once

#include "core/variants.h"

/* For a launch with facts: the best code that is ready or in the cache, or NULL. Under some policies this waits. */
cl_int launch_choose_code(LaunchCommand *launch, const LoadedCode **code);
/* The same among those that are ready, for a launch that is under way. Groups may be split between variants. */
const LoadedCode *launch_best_code(LaunchCommand *launch);

/* Its quick or general code, or NULL if that is not ready. */
const LoadedCode *launch_first_code(const LaunchCommand *launch);
/* Under CRULLER_TIER=mixed. */
bool launch_changes_for_tests(const LaunchCommand *launch);
/* Whether a launch in this code should go in stages, between which it may change its code. */
bool launch_goes_in_stages(const LaunchCommand *launch, const LoadedCode *code);
/* Whether launches in this code, or in none yet, are watched for the next tier. */
bool awaits_better_code(const History *history, const LoadedCode *code);

/* As much of what the launch can promise as the policy lets a variant assume. */
void launch_offer(const LaunchCommand *launch, Promise *offer);
Promise promise_of_warm_variant(const Promise *offer, const uint64_t usual_size[3]);
Promise promise_of_general_variant(const Promise *offer);
/* With `variants_lock`. The hot variant for launches that offer this, or NULL where there is no room. */
KernelVariant *variant_within_limits(KernelCode *kernel, const Promise *offer);
/* Whether its size alone shows that it would soon want better than its first code. */
bool launch_is_large(const LaunchCommand *launch);
