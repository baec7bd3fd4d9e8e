#include "check/shadow.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "check/hooks.h"

Shadow *shadow_create(char *data, size_t size, cl_bitfield flags, const char *created, bool is_set) {
    static uint64_t count;
    Shadow *shadow = malloc(sizeof *shadow);
    if (!shadow) return NULL;
    *shadow = (Shadow){1, data, size, flags, created, .inversion = is_set ? 0 : 0xff, .is_untouched = true};
    shadow->number = ++count;
    shadow->session = session_number();
    shadow->uses = (Uses){data, size, .created = created};
    return shadow;
}

void shadow_renew(Shadow *shadow) {
    shadow_mark_set(shadow, 0, shadow->size);
    uses_forget(&shadow->uses);
    shadow->session = session_number();
}

Shadow *shadow_hold(Shadow *shadow) {
    shadow->holds++;
    return shadow;
}

void shadow_drop(Shadow *shadow) {
    if (!shadow || --shadow->holds) return;
    uses_free(&shadow->uses);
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
    shadow->writer.kernel = NULL;
    if (size == shadow->size) {
        if (!shadow->is_untouched) clear_pages(shadow->unset, size);
        shadow->inversion = 0;
        shadow->is_untouched = true;
    } else if ((shadow->inversion || !shadow->is_untouched) && shadow_provide_unset(shadow) == CL_SUCCESS) {
        memset(shadow->unset + offset, shadow->inversion, size);
        shadow->is_untouched = false;
    }
}

void shadow_mark_unset(Shadow *shadow) {
    shadow_mark_set(shadow, 0, shadow->size);
    clear_pages(shadow->stored_by, shadow->size);
    shadow->inversion = 0xff;
    shadow->set_prefix = 0;
    shadow->copied = (Cause){0};
}

bool shadow_is_set(Shadow *shadow, size_t size) {
    if (shadow->is_open || shadow->is_untouched) return shadow->is_open || !shadow->inversion;
    uint64_t word, set = shadow->inversion ? UINT64_MAX : 0;
    size_t at = shadow->set_prefix;
    while (at + sizeof word <= size && (memcpy(&word, shadow->unset + at, sizeof word), word == set)) at += sizeof word;
    while (at < size && shadow->unset[at] == shadow->inversion) at++;
    return (shadow->set_prefix = at) >= size;
}
