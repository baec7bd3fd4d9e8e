/* What a trial leaves behind: its record in the cache, and its results for `cruller profile`. */
#pragma once

#include "core/trial.h"

/* False if the cache has none for this hot variant. */
bool trial_record_read(const KernelVariant *hot, TrialRecord *record);
/* Another thread writes it. */
void trial_record_write(const Trial *trial);
void trial_report(const Trial *trial);
