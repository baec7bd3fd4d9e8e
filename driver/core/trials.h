/* Times other schedules of a hot variant on samples of its real launches, and has the fastest serve them.
 *
 * Every work-item runs once, in one code or the other. All give the same results.
 */
#pragma once

#include "core/variants.h"

/* The code that launches of this READY variant get: for a hot one, that of the champion of its trials. */
const LoadedCode *variant_code(KernelVariant *variant);

/* With the history's own lock, for time spent in hot code. Returns whether the kernel's wishes have changed. */
bool trials_account(const LaunchCommand *launch, const LoadedCode *code, uint64_t busy, bool has_ended);

/* Whether a launch in this code may yet be asked for samples, if it goes on for long enough. */
bool trials_may_come(const LaunchCommand *launch, const LoadedCode *code);
/* The code that is to be timed against this one now, or NULL. */
const LoadedCode *trial_challenger(const LaunchCommand *launch, const LoadedCode *code);
/* Under CRULLER_TIER=trials, samples are as small and as many as they can be. */
bool trials_are_for_tests(const LaunchCommand *launch);

/* Whether it is worth cutting a launch for such a sample. */
bool trial_wants_sample(const LoadedCode *code, const LoadedCode *challenger, uint64_t items, uint64_t estimate);
/* Two samples in a row with about as many items make a pair. They may belong to different launches.
 * Gives the code to run this one in, or NULL if none is wanted. `estimate` is its time in the champion's code. */
const LoadedCode *trial_begin_sample(const LoadedCode *code, const LoadedCode *challenger, uint64_t items,
                                     uint64_t estimate);
/* Nanoseconds, summed over threads: those of processors in the code, and those that cutting the launch has lost. */
void trial_end_sample(const LoadedCode *code, uint64_t time, uint64_t lost);
