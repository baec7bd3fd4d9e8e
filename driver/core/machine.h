/* The machine, as far as this process may use it: its affinity mask and its control group's quotas apply. */
#pragma once

#include <stdint.h>

typedef struct {
    uint32_t threads;    /* CRULLER_THREADS, or else the usable CPUs */
    uint32_t processors; /* the usable CPUs */
    uint32_t compilers;  /* the most of the compiler's processes that should work at once */
    uint32_t megahertz;  /* 0 where the system does not say */
    uint32_t vendor_id;
    uint64_t memory_bytes;
    uint64_t cache_bytes; /* of the last level */
    uint32_t cache_line_bytes;
    char name[128];
} Machine;

/* Measured at the first call. It starts no thread, and keeps no descriptor. */
const Machine *machine(void);
