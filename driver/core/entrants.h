/* Gets the code of a trial's entrants: from the cache, from the compiler, or by a wish for the next run.
 *
 * The caller holds the history's own lock.
 */
#pragma once

#include "core/trial.h"

/* Enters the schedules that the compiler has named beside this code. */
void entrants_add_rivals(Trial *trial, const KernelVariant *variant);
/* Enters the best other code that serves the hot variant's launches, and the schedule that won there. */
void entrants_add_earlier_code(Trial *trial);
/* NULL unless it is ready, or in the cache. */
const LoadedCode *entrant_code(Trial *trial, uint32_t entrant);
/* Has those made that are missing, as far as they are paid for. Returns whether the kernel's wishes have changed. */
bool entrants_order(Trial *trial);
