/* How long a kernel's launches take, going by the latest. Quick code has a speed of its own. */
#pragma once

#include "core/variants.h"

static inline bool is_quick(const LoadedCode *code) { return code->info.flags & CODE_FLAG_QUICK; }

/* Nanoseconds that one compute unit would take for so many items of a launch like this. UINT64_MAX if it is not known.
 */
uint64_t time_of_items(const LaunchCommand *launch, const LoadedCode *code, uint64_t items);
/* Of the whole launch, in the code that it has. */
uint64_t launch_estimate(const LaunchCommand *launch);
/* `busy` is the sum over compute units. */
void launch_record_speed(LaunchCommand *launch, const LoadedCode *code, uint64_t busy, uint64_t items);
