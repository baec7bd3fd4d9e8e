#include "core/svm.h"

#include <search.h>
#include <stdlib.h>

#include "core/checker.h"

typedef struct {
    uintptr_t start;
    size_t size;
} Range;

/* Ranges that overlap are equal, so a search for one byte finds its allocation. */
static int compare(const void *left, const void *right) {
    const Range *a = left, *b = right;
    return a->start < b->start ? -(b->start - a->start >= a->size) : a->start - b->start >= b->size;
}

static Range *find(cl_context context, const void *address) {
    Range **node = tfind(&(Range){(uintptr_t)address, 1}, &context->svm_allocations, compare);
    return node ? *node : NULL;
}

void *svm_allocate(cl_context context, size_t size) {
    Range *range = malloc(sizeof *range);
    void *address = range ? context->operations->allocate(context, size) : NULL;
    if (address) {
        *range = (Range){(uintptr_t)address, size};
        pthread_mutex_lock(&context->lock);
        bool listed = tsearch(range, &context->svm_allocations, compare);
        pthread_mutex_unlock(&context->lock);
        if (listed) {
            object_hold(context);
            return address;
        }
        context->operations->free(context, address, size);
    }
    free(range);
    return NULL;
}

cl_int svm_free(cl_context context, void *address) {
    if (!address) return CL_SUCCESS;
    pthread_mutex_lock(&context->lock);
    Range *range = find(context, address);
    bool found = range && range->start == (uintptr_t)address;
    if (found) tdelete(range, &context->svm_allocations, compare);
    pthread_mutex_unlock(&context->lock);
    REQUIRE(found, CL_INVALID_VALUE, "%p is not from this context's clSVMAlloc, or is freed already", address);
    if (checker) checker->svm_freed(address);
    context->operations->free(context, address, range->size);
    free(range);
    object_drop(context);
    return CL_SUCCESS;
}

bool svm_contains(cl_context context, const void *address, size_t size) {
    pthread_mutex_lock(&context->lock);
    Range *range = find(context, address);
    bool contained = range && fits((uintptr_t)address - range->start, size, range->size);
    pthread_mutex_unlock(&context->lock);
    return contained;
}
