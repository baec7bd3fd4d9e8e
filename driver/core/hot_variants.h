/* A hot variant is code that is made for what a kernel's launches promise, such as their sizes and integers. */
#pragma once

#include "core/variants.h"

/* Replaces the launch's general code by the best hot variant that is ready. */
cl_int hot_variants_choose(LaunchCommand *launch);
/* Unloads the kernel's hot variants. */
void hot_variants_free(KernelCode *code);
