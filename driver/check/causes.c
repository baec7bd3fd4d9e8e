/* Follows an unset value back through the memory that it has passed, to the variable or the buffer where it began. */
#include "check/checked_launch.h"

enum { MOST_STEPS = 8 };

static const Cause *stored_cause(const Facts *facts, uint64_t offset) {
    const Shadow *shadow = facts->shadow;
    if (offset == ANY_OFFSET && shadow->store_count) return &shadow->stores[shadow->store_count - 1].cause;
    uint8_t author = shadow->stored_by && offset < facts->size ? shadow->stored_by[facts->offset + offset] : 0;
    return author ? &shadow->stores[author - 1].cause : NULL;
}

Cause cause_of(const Worker *worker, uint64_t origin) {
    const CheckedLaunch *launch = worker->launch;
    for (int step = 0;; step++) {
        const Facts *facts = &launch->facts[traced_segment(origin)];
        const Shadow *buffer = facts->kind == SEGMENT_KIND_BUFFER ? facts->shadow : NULL;
        const Cause *stored = buffer ? stored_cause(facts, origin & ANY_OFFSET) : NULL;
        uint64_t earlier = worker->segments[traced_segment(origin)].origin;
        if (stored) return *stored;
        if (traced_segment(earlier) && traced_segment(earlier) != traced_segment(origin) && step < MOST_STEPS) {
            origin = earlier;
            continue;
        }
        if (buffer && buffer->copied.segment) return buffer->copied;
        return (Cause){lasting_text(facts->text), facts->created, journal_program(launch->command),
                       buffer ? buffer->number : 0};
    }
}

void leave_causes(const Worker *worker) {
    for (size_t index = 0; index < worker->launch->segment_count; index++) {
        Shadow *shadow = worker->launch->facts[index].shadow;
        if (!shadow || !worker->segments[index].origin) continue;
        shadow->copied = cause_of(worker, worker->segments[index].origin);
        shadow->set_prefix = 0;
    }
}
