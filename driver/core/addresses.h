/* Finds the object that a pointer leads into, among those that a context has listed. */
#pragma once

#include "core/context.h"

typedef struct AddressRange {
    uintptr_t start;
    size_t size;
    void *object; /* NULL unless it is listed. It takes itself off the list before it is destroyed */
    struct AddressRange *older, *newer; /* among those of all contexts */
} AddressRange;

/* False for want of memory, and where a listed range overlaps it. */
bool addresses_add(cl_context context, AddressRange *range, void *object, const void *start, size_t size);
/* False if it was not listed. */
bool addresses_remove(cl_context context, AddressRange *range);
/* It takes no lock, and so may miss what another thread is adding. */
static inline bool addresses_are_empty(cl_context context) {
    return !__atomic_load_n(&context->addresses, __ATOMIC_RELAXED);
}

/* Calls `visit` for the object of each range in any context, which may be added or removed meanwhile. */
void addresses_visit(void (*visit)(void *object));

/* These give the object with a hold, or NULL. */

/* The one that has this byte. */
void *addresses_hold(cl_context context, const void *address);
/* The one that a kernel may reach from this pointer, which may also lie just past its end. */
void *addresses_hold_around(cl_context context, const void *pointer);
