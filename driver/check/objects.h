/* What the checker knows of the application's objects. */
#pragma once

#include "check/shadow.h"

/* That of the buffer whose storage the object is or shares. NULL for an image with storage of its own, and for want of
 * memory. */
Shadow *shadow_of(cl_mem memory);
/* With the lock: those of all memory that is listed, by address. */
Shadow *const *listed_shadows(size_t *count);
/* Where an object was created, or "". */
const char *creation_place(const void *handle);
