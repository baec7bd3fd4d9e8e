/* Large arrays of zeros, whose pages exist only once they are written. */
#pragma once

#include <stddef.h>

/* NULL for want of memory. */
void *zeroed_pages(size_t size);
/* These take NULL. */
void clear_pages(void *pages, size_t size);
void free_pages(void *pages, size_t size);
