/* What SVM and USM have in common. */
#pragma once

#include "api/entry.h"

cl_int check_pointer_queue(cl_command_queue queue);
/* The flags are those of a buffer. It leaves `*allocation` with the reference that `allocation_free` takes. */
cl_int allocation_create(cl_context context, AllocationKind kind, cl_bitfield flags, size_t size, cl_uint alignment,
                         cl_mem *allocation);
/* Frees SVM, or else USM. Its memory lasts for as long as a command names it. */
cl_int allocation_free(cl_context context, void *address, bool is_svm, bool waits);
/* That the bytes do not start in an allocation and pass its end. `*allocation` gets a hold, or NULL. */
cl_int hold_range(cl_context context, const void *address, size_t size, cl_int invalid, cl_mem *allocation);

/* The queue is valid. */
cl_int enqueue_pointer_copy(cl_command_queue queue, cl_uint type, void *destination, const void *source, size_t size,
                            Waits waits, bool blocking);
cl_int enqueue_pointer_fill(cl_command_queue queue, cl_uint type, void *address, const void *pattern,
                            size_t pattern_size, size_t size, Waits waits);
/* No size, or 0, stands for the whole allocation. The flags are CL_MIGRATE_ bits. NULL for want of memory. */
Command *migration_command(cl_command_queue queue, cl_uint type, cl_uint count, const void *const *addresses,
                           const size_t *sizes, cl_bitfield flags);
