/* Runs groups of a launch, each thread in its own arena and in OpenCL's floating-point mode. */
#pragma once

#include "core/launch.h"

/* Groups that start in one code. */
typedef struct {
    const LoadedCode *code;
    Launch *range;
    uint64_t first_group;
    uint64_t groups;
    uint64_t items;
    uint64_t items_after;             /* of the launch */
    _Atomic uint64_t *processor_time; /* optional: each thread adds what it has used, without any time that it lost */
} Part;

cl_int run_part(LaunchCommand *launch, const Part *part);
/* The calling thread's, or NULL. */
void *arena_for(const LoadedCode *code, const Launch *launch);
bool arena_suffices(const LoadedCode *code, const Launch *launch);
