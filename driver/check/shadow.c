#include "check/shadow.h"

#include <stdio.h>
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

static void clear_pages(void *pages, size_t size) {
    if (pages && (size < LEAST_MAPPED || madvise(pages, size, MADV_DONTNEED) != 0)) memset(pages, 0, size);
}

Shadow *shadow_create(char *data, size_t size, cl_bitfield flags, const char *created, bool is_set) {
    Shadow *shadow = malloc(sizeof *shadow);
    if (shadow) *shadow = (Shadow){1, data, size, flags, created, .inversion = is_set ? 0 : 0xff, .is_untouched = true};
    return shadow;
}

Shadow *shadow_hold(Shadow *shadow) {
    shadow->holds++;
    return shadow;
}

void shadow_drop(Shadow *shadow) {
    if (!shadow || atomic_fetch_sub(&shadow->holds, 1) != 1) return;
    for (int kind = 0; kind < GRANULE_KINDS; kind++)
        for (int plane = 0; plane < PLANE_COUNT; plane++)
            free_pages(shadow->planes[kind][plane], plane_bytes(shadow->size, 1u << kind));
    free_pages(shadow->unset, shadow->size);
    free_pages(shadow->stored_by, shadow->size);
    free(shadow->stores);
    free(shadow);
}

cl_int lack_of_shadow(size_t size) {
    char reason[160];
    snprintf(reason, sizeof reason, "the checker cannot get %zu bytes of shadow memory", size);
    journal_tally(&(Entry){.kind = ENTRY_KIND_FAILURE, .count = 1}, 0, 0, (const char *[]){reason, host_place(), NULL});
    return CL_OUT_OF_RESOURCES;
}

cl_int shadow_provide_unset(Shadow *shadow) {
    if (!shadow->unset) shadow->unset = zeroed_pages(shadow->size);
    return shadow->unset ? CL_SUCCESS : lack_of_shadow(shadow->size);
}

cl_int shadow_provide_plane(Shadow *shadow, uint32_t granule, int plane, void **stamps) {
    void **slot = &shadow->planes[__builtin_ctz(granule)][plane];
    if (!*slot) *slot = zeroed_pages(plane_bytes(shadow->size, granule));
    *stamps = *slot;
    return *slot ? CL_SUCCESS : lack_of_shadow(plane_bytes(shadow->size, granule));
}

UnsetStore *shadow_store(Shadow *shadow, const UnsetStore *first) {
    if (!shadow->stores) shadow->stores = malloc(MOST_UNSET_STORES * sizeof *first);
    if (shadow->stores && !shadow->stored_by) shadow->stored_by = zeroed_pages(shadow->size);
    if (!shadow->stored_by) {
        lack_of_shadow(shadow->size);
        return NULL;
    }
    size_t index = 0;
    while (index < shadow->store_count && shadow->stores[index].site != first->site) index++;
    if (index == MOST_UNSET_STORES) return NULL;
    if (index == shadow->store_count) shadow->stores[shadow->store_count++] = *first;
    return &shadow->stores[index];
}

void shadow_begin_cycle(Shadow *shadow, uint64_t cycle) {
    for (int kind = 0; shadow->cycle != cycle && kind < GRANULE_KINDS; kind++)
        for (int plane = 0; plane < PLANE_COUNT; plane++)
            clear_pages(shadow->planes[kind][plane], plane_bytes(shadow->size, 1u << kind));
    shadow->cycle = cycle;
}

void shadow_mark_set(Shadow *shadow, size_t offset, size_t size) {
    if (size == shadow->size) {
        if (!shadow->is_untouched) clear_pages(shadow->unset, size);
        shadow->inversion = 0;
        shadow->is_untouched = true;
    } else if ((shadow->inversion || !shadow->is_untouched) && shadow_provide_unset(shadow) == CL_SUCCESS) {
        memset(shadow->unset + offset, shadow->inversion, size);
        shadow->is_untouched = false;
    }
}
