/* Lets `cruller run` say which kernel was running when a signal ended the program. Otherwise these do nothing. */
#pragma once

#include "timeline.h"

/* The second takes what the first gave. */
RunningSlot *running_note(const char *kernel);
void running_clear(RunningSlot *slot);
