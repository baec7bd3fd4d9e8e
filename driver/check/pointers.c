/* Finds the segment of a pointer that comes out of memory or of an integer.
 *
 * A group's own pointers are found by the slot that they were stored in and their value, or after a copy by their
 * value alone. Others are found by where they point.
 */
#include <stdlib.h>

#include "check/checked_launch.h"

enum { PRIVATE_SPACE, GLOBAL_SPACE, CONSTANT_SPACE, LOCAL_SPACE, GENERIC_SPACE };
enum { FIRST_CAPACITY = 1024, STRAY_COUNT = 1 << 12 };

struct KeptPointer {
    uint64_t group, slot, address, traced;
};

/* Pointers outside their buffer outlast the group that stores them: each with its buffer's start. */
static struct { _Atomic uint64_t address, start; } strays[STRAY_COUNT];

static uint64_t hash(uint64_t slot, uint64_t address) { return (slot * 31 + address) * 0x9e3779b97f4a7c15 >> 32; }

static uint64_t as_traced(uint64_t segment, int64_t offset) {
    return segment << TRACED_OFFSET_BITS | (offset & ((1ul << TRACED_OFFSET_BITS) - 1));
}

static KeptPointer *place_of(const Worker *worker, uint64_t slot, uint64_t address) {
    for (uint64_t index = hash(slot, address);; index++) {
        KeptPointer *kept = &worker->kept.table[index & (worker->kept.capacity - 1)];
        if (kept->group != worker->kept.group || (kept->slot == slot && kept->address == address)) return kept;
    }
}

static bool make_room(Worker *worker) {
    if (2 * worker->kept.count < worker->kept.capacity) return true;
    KeptPointer *old = worker->kept.table;
    size_t count = worker->kept.capacity, capacity = MAX(2 * count, (size_t)FIRST_CAPACITY);
    KeptPointer *table = calloc(capacity, sizeof *table);
    if (!table) {
        checker_lock();
        lack_of_shadow(capacity * sizeof *table);
        checker_unlock();
        return false;
    }
    worker->kept.table = table;
    worker->kept.capacity = capacity;
    for (KeptPointer *kept = old; kept < old + count; kept++)
        if (kept->group == worker->kept.group) *place_of(worker, kept->slot, kept->address) = *kept;
    free(old);
    return true;
}

static void keep(Worker *worker, uint64_t slot, uint64_t address, uint64_t traced) {
    if (!make_room(worker)) return;
    KeptPointer *kept = place_of(worker, slot, address);
    worker->kept.count += kept->group != worker->kept.group;
    *kept = (KeptPointer){worker->kept.group, slot, address, traced};
}

void keep_pointer(Worker *worker, uint64_t slot, uint64_t address, uint64_t traced) {
    const Facts *facts = &worker->launch->facts[traced_segment(traced)];
    bool is_buffer = facts->kind == SEGMENT_KIND_BUFFER;
    bool is_stray = is_buffer && address - (uintptr_t)facts->address > facts->size;
    if (slot) keep(worker, slot, address, traced);
    if (!slot || !is_buffer) keep(worker, 0, address, traced);
    if (is_stray) {
        strays[hash(0, address) % STRAY_COUNT].start = (uintptr_t)facts->address;
        strays[hash(0, address) % STRAY_COUNT].address = address;
    }
}

static bool is_in_space(const Facts *facts, uint64_t space) {
    if (facts->is_constant || space == CONSTANT_SPACE) return facts->is_constant && space == CONSTANT_SPACE;
    uint64_t own = facts->kind == SEGMENT_KIND_PRIVATE ? PRIVATE_SPACE
                   : is_local(facts->kind)             ? LOCAL_SPACE
                                                       : GLOBAL_SPACE;
    return facts->kind == SEGMENT_KIND_NOWHERE || space == GENERIC_SPACE || space == own;
}

static const char *start_of(const Worker *worker, size_t segment) {
    return segment < worker->launch->head.segment_count ? worker->addresses[segment]
                                                        : worker->launch->facts[segment].address;
}

/* The largest segment that holds the byte, or 0. */
static size_t segment_at(const Worker *worker, uint64_t address, uint64_t space) {
    const CheckedLaunch *launch = worker->launch;
    size_t found = 0, own = launch->head.segment_count, low = own, high = launch->segment_count;
    for (size_t index = WILD_SEGMENT + 1; index < own; index++) {
        const Facts *facts = &launch->facts[index];
        bool holds = worker->addresses[index] && address - (uintptr_t)worker->addresses[index] < facts->size;
        if (holds && is_in_space(facts, space) && facts->size > launch->facts[found].size) found = index;
    }
    while (!found && low < high) {
        size_t middle = (low + high) / 2;
        const Facts *facts = &launch->facts[middle];
        if (address < (uintptr_t)facts->address)
            high = middle;
        else if (address - (uintptr_t)facts->address >= facts->size)
            low = middle + 1;
        else
            return is_in_space(facts, space) ? middle : 0;
    }
    return found;
}

/* Most of what a kernel may trace it never reaches. A tag without a map says that this has been done. */
static void take_marks(Worker *worker, size_t index) {
    Segment *own = &worker->segments[index], *shared = &worker->launch->segments[index];
    if (own->tags[MARK_READ]) return;
    checker_lock();
    if (provide_marks(worker->launch, index) != CL_SUCCESS) worker->launch->is_stopped = true;
    for (Mark mark = 0; mark < MARK_COUNT; mark++) {
        own->marks[mark] = shared->marks[mark];
        own->tags[mark] = shared->tags[mark] ?: 1;
    }
    checker_unlock();
}

uint64_t trace_pointer(Worker *worker, uint64_t slot, uint64_t address, uint64_t space) {
    for (int attempt = 0; worker->kept.count && attempt < 2; attempt++, slot = 0) {
        const KeptPointer *kept = place_of(worker, slot, address);
        if (kept->group == worker->kept.group &&
            is_in_space(&worker->launch->facts[traced_segment(kept->traced)], space))
            return kept->traced;
    }
    size_t segment = segment_at(worker, address, space);
    if (!segment) segment = segment_at(worker, address - 1, space); /* just past the end */
    if (!segment && address && strays[hash(0, address) % STRAY_COUNT].address == address)
        segment = segment_at(worker, strays[hash(0, address) % STRAY_COUNT].start, space);
    if (!segment) return as_traced(address ? WILD_SEGMENT : NULL_SEGMENT, 0);
    if (segment >= worker->launch->head.segment_count) take_marks(worker, segment);
    return as_traced(segment, address - (uintptr_t)start_of(worker, segment) - worker->segments[segment].start);
}
