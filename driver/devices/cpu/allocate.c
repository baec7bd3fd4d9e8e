/* Storage for buffers. It comes from malloc, which serves a program's temporaries again without page faults. */
#include <stdlib.h>
#include <sys/mman.h>

#include "devices/cpu/cpu.h"

enum {
    HUGE_PAGE = 2 << 20,
    PAGE = 4096,
    LEAST_STAGGERED = 64 << 10,
    STAGGER_STEPS = 16,
    /* Many kernels overrun a buffer by a little, and get away with it on a GPU. Let that miss malloc's records. */
    SLACK = 128,
};

/* Large blocks all start alike within a page, so the streams of a kernel would fight over the same cache sets, and its
 * loads would wait for unrelated stores. In huge pages the same holds for the larger caches. */
static size_t next_stagger(bool is_huge) {
    static atomic_uint turn;
    size_t step = atomic_fetch_add_explicit(&turn, 1, memory_order_relaxed) * 5 % STAGGER_STEPS;
    return step * (PAGE / STAGGER_STEPS + (is_huge ? PAGE : 0));
}

void *cpu_allocate(cl_context context, Storage storage, size_t size) {
    bool is_huge = size >= HUGE_PAGE;
    size_t alignment = is_huge ? HUGE_PAGE : size >= LEAST_STAGGERED ? PAGE : BUFFER_ALIGNMENT;
    size_t stagger = size >= LEAST_STAGGERED ? next_stagger(is_huge) : 0;
    /* The last huge page is taken only if the buffer fills half of it. */
    size_t huge_bytes = is_huge ? (stagger + size + HUGE_PAGE / 2) / HUGE_PAGE * HUGE_PAGE : 0;
    char *block = malloc(sizeof block + alignment + MAX(stagger + size + SLACK, huge_bytes));
    if (!block) return NULL;
    char *start = block + (round_up((uintptr_t)block + sizeof block, alignment) - (uintptr_t)block);
    if (is_huge) madvise(start, huge_bytes, MADV_HUGEPAGE);
    ((char **)(start + stagger))[-1] = block;
    return start + stagger;
}

void cpu_free(cl_context context, Storage storage, void *address, size_t size) { free(((char **)address)[-1]); }
