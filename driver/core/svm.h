/* A context's allocations of shared virtual memory. Each holds the context. */
#pragma once

#include "core/context.h"

/* NULL for want of memory. */
void *svm_allocate(cl_context context, size_t size);
cl_int svm_free(cl_context context, void *address);
/* Whether one allocation holds the byte at `address`, and all `size` bytes from it on. */
bool svm_contains(cl_context context, const void *address, size_t size);
