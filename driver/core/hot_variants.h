/* Decides which hot variants a kernel gets, and when. A hot variant is code that is made for what launches promise,
 * such as their sizes and integers. */
#pragma once

#include "core/variants.h"

/* A launch that has no better than its first code counts as work to come, from the one call to the other. */
void hot_variants_expect(LaunchCommand *launch);
void hot_variants_stop_expecting(LaunchCommand *launch);
/* With `variants_lock`, for a launch without code: the warm variant that its kernel is to start with, or NULL. */
KernelVariant *variant_in_place_of_quick(const LaunchCommand *launch);
/* With `variants_lock`, when a kernel's first code has come: launches that were enqueued meanwhile may need more. */
void hot_variants_look_ahead(KernelVariant *first);

/* Backends report the time that a launch has spent in some code, at its end or as it goes; an estimate will do.
 * This is how kernels prove hot. `busy` is the sum over compute units. */
void launch_account(LaunchCommand *launch, const LoadedCode *code, uint64_t busy, uint64_t items_left);
/* Sleeps for a while if better code is on its way, and the rest of the launch would take far longer in quick code. */
void launch_await_better_code(LaunchCommand *launch, uint64_t items_left);
