/* Work that divides into units, which may run in any order. A team or a crew runs it. */
#pragma once

#include "core/command.h"

/* Nanoseconds. */
enum {
    TINY_TIME = 5000,          /* less work than this is not worth another thread's while */
    SHORT_JOB_TIME = 20000000, /* a few of the system's time slices */
};

typedef struct Job Job;
struct Job {
    const Command *command; /* NULL if no thread can wait for it */
    cl_device_id device;
    uint64_t units;
    uint64_t estimate; /* nanoseconds for one thread, or UINT64_MAX */
    void (*run)(Job *job, uint64_t first, uint64_t end);
    /* Optional. How long all threads took for how many units: for each stretch of a long job, and at last for all. */
    void (*report)(Job *job, uint64_t busy, uint64_t units, bool is_last);
};
