/* What the checker knows of the application's objects. */
#pragma once

#include "check/story.h"

/* A memory object as it is when a command is enqueued. */
typedef struct {
    size_t size;
    unsigned lease;
} Holding;

/* These need the lock. */

/* NULL for want of memory. */
Story *story_of(void *handle);
Holding holding_of(cl_mem memory);
/* The same as `shadow_of`, with all that has happened to the object up to that holding. */
Shadow *held_shadow(cl_mem memory, const Holding *holding);
/* Whether a command of one queue may be enqueued beside another's. */
bool has_parallel_queues(void);
/* That of the buffer whose storage the object is or shares. NULL for an image with storage of its own, and for want of
 * memory. */
Shadow *shadow_of(cl_mem memory);
/* Those of all memory that is listed, by address. */
Shadow *const *listed_shadows(size_t *count);
/* Where an object was created, or "". */
const char *creation_place(const void *handle);
