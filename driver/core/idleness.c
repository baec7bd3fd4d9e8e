#include "core/idleness.h"

#include "core/machine.h"
#include "core/thread.h"

enum { PERCENT = 100, NEGLECTED_PERCENT = 25 };

void idleness_reset(Idleness *idleness) { *idleness = (Idleness){now(), process_processor_time(), 0}; }

void idleness_update(Idleness *idleness) {
    if (now() - idleness->time < IDLENESS_PERIOD) return;
    Idleness before = *idleness;
    idleness_reset(idleness);
    uint64_t percent = (idleness->processor_time - before.processor_time) * PERCENT / (idleness->time - before.time);
    uint64_t used = (percent + PERCENT - 1 - NEGLECTED_PERCENT) / PERCENT, processors = machine()->processors;
    idleness->idle_processors = used < processors ? processors - used : 0;
}
