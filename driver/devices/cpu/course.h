/* A launch that runs in parts, from its first unit to its last. Units are items where the kernel cannot see its groups,
 * and else groups. */
#pragma once

#include "devices/cpu/run_groups.h"

typedef struct {
    LaunchCommand *launch;
    uint64_t units;
    uint64_t items_each;
    uint64_t done;
} Course;

Part whole_launch(LaunchCommand *launch);
Course course_of(LaunchCommand *launch);
static inline uint64_t items_left(const Course *course) { return (course->units - course->done) * course->items_each; }

/* Runs the next units as one part: up to `most` of them, but for code that takes any groups only a box. */
cl_int course_advance(Course *course, const LoadedCode *code, uint64_t most, _Atomic uint64_t *processor_time);
/* Runs all units before `end`. */
cl_int course_run_to(Course *course, const LoadedCode *code, uint64_t end);

typedef struct {
    uint64_t grain; /* parts that start and end at its multiples suit the tiles of both codes */
    uint64_t least; /* the least such part that keeps all threads busy */
} Cuts;

Cuts course_cuts(const Course *course, const LoadedCode *code, const LoadedCode *other);
