#include "core/idleness.h"

#include <time.h>

#include "core/machine.h"
#include "core/thread.h"

enum { SECOND = 1000000000, PERCENT = 100, NEGLECTED_PERCENT = 25 };

static uint64_t processor_time(void) {
    struct timespec time = {0};
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
    return (uint64_t)time.tv_sec * SECOND + time.tv_nsec;
}

void idleness_reset(Idleness *idleness) { *idleness = (Idleness){now(), processor_time(), 0}; }

void idleness_update(Idleness *idleness) {
    if (now() - idleness->time < IDLENESS_PERIOD) return;
    Idleness before = *idleness;
    idleness_reset(idleness);
    uint64_t percent = (idleness->processor_time - before.processor_time) * PERCENT / (idleness->time - before.time);
    uint64_t used = (percent + PERCENT - 1 - NEGLECTED_PERCENT) / PERCENT, processors = machine()->processors;
    idleness->idle_processors = used < processors ? processors - used : 0;
}
