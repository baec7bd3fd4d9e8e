/* How many of its processors this process leaves idle. */
#pragma once

#include <stdint.h>

typedef struct {
    uint64_t time, processor_time; /* of the last look */
    unsigned idle_processors;
} Idleness;

/* Starts anew, with none idle. */
void idleness_reset(Idleness *idleness);
/* Goes by the time since the last look, if that is long enough to tell. */
void idleness_update(Idleness *idleness);

enum { IDLENESS_PERIOD = 20000000 }; /* nanoseconds */
