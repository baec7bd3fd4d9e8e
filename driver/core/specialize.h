/* Which hot variants a kernel gets, and which of them a launch runs. */
#pragma once

#include "core/variants.h"

/* Replaces the launch's general code by the best variant that is ready. */
cl_int specialize(LaunchCommand *launch);
/* Unloads the kernel's hot variants. */
void history_free(KernelCode *code);
