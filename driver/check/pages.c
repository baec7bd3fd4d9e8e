#include "check/pages.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* A process has few mappings to spend, so small arrays come from the heap. */
enum { LEAST_MAPPED = 1 << 17 };

void *zeroed_pages(size_t size) {
    if (size < LEAST_MAPPED) return calloc(1, size + 1);
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return pages == MAP_FAILED ? NULL : pages;
}

void free_pages(void *pages, size_t size) {
    if (size < LEAST_MAPPED)
        free(pages);
    else if (pages)
        munmap(pages, size);
}

void clear_pages(void *pages, size_t size) {
    if (pages && (size < LEAST_MAPPED || madvise(pages, size, MADV_DONTNEED) != 0)) memset(pages, 0, size);
}
