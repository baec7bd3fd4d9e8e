/* Gives a kernel's trials (core/trials.h) their samples of a launch. */
#pragma once

#include "devices/cpu/course.h"

/* Runs the next stretch of the launch with a pair of samples in it, or a short launch as one sample. It runs nothing
 * if no sample is wanted, or none fits. */
cl_int run_samples(Course *course, const LoadedCode *code);
