#include "core/addresses.h"

#include <search.h>
#include <stdlib.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static AddressRange *newest;

static void lock(void) { pthread_mutex_lock(&mutex); }
static void unlock(void) { pthread_mutex_unlock(&mutex); }
__attribute__((constructor)) static void guard_forks(void) { pthread_atfork(lock, unlock, unlock); }

/* Ranges that overlap are equal, so a search for one byte finds its range. */
static int compare(const void *left, const void *right) {
    const AddressRange *a = left, *b = right;
    return a->start < b->start ? -(b->start - a->start >= a->size) : a->start - b->start >= b->size;
}

static AddressRange *find(cl_context context, uintptr_t address) {
    AddressRange **node = tfind(&(AddressRange){.start = address, .size = 1}, &context->addresses, compare);
    return node ? *node : NULL;
}

bool addresses_add(cl_context context, AddressRange *range, void *object, const void *start, size_t size) {
    *range = (AddressRange){.start = (uintptr_t)start, .size = size};
    lock();
    AddressRange **node = tsearch(range, &context->addresses, compare);
    bool is_listed = node && *node == range;
    if (is_listed) {
        range->object = object;
        if ((range->older = newest)) newest->newer = range;
        newest = range;
    }
    unlock();
    return is_listed;
}

bool addresses_remove(cl_context context, AddressRange *range) {
    lock();
    bool was_listed = range->object;
    if (was_listed) {
        tdelete(range, &context->addresses, compare);
        if (range->older) range->older->newer = range->newer;
        *(range->newer ? &range->newer->older : &newest) = range->older;
    }
    range->object = NULL;
    unlock();
    return was_listed;
}

static void *hold(const AddressRange *range) { return range && object_try_hold(range->object) ? range->object : NULL; }

void addresses_visit(void (*visit)(void *object)) {
    size_t count = 0, held = 0;
    lock();
    for (const AddressRange *range = newest; range; range = range->older) count++;
    void **objects = calloc(count, sizeof *objects);
    for (const AddressRange *range = newest; range && objects; range = range->older)
        if ((objects[held] = hold(range))) held++;
    unlock();
    while (held--) visit(objects[held]), object_drop(objects[held]);
    free(objects);
}

void *addresses_hold(cl_context context, const void *address) {
    lock();
    void *object = hold(find(context, (uintptr_t)address));
    unlock();
    return object;
}

void *addresses_hold_around(cl_context context, const void *pointer) {
    uintptr_t address = (uintptr_t)pointer;
    lock();
    AddressRange *after = find(context, address);
    AddressRange *before = after && after->start < address ? after : find(context, address - 1);
    /* Where one ends and another starts, the pointer may stand for either. */
    void *object = before && after && before != after ? NULL : hold(after ?: before);
    unlock();
    return object;
}
