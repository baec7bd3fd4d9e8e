/* The CPUs that the process was given. A thread's own mask does not say: an OpenMP runtime that binds its threads pins
 * the main one to a single place, and every thread and process that is started from there inherits that. */
#pragma once

#include <sched.h>

enum { MAX_CPUS = 8192 };

typedef struct {
    cpu_set_t sets[MAX_CPUS / CPU_SETSIZE];
} Affinity;

/* Empty where the system does not say. It starts nothing. The first call may use the dynamic linker. */
Affinity process_affinity(void);
