/* What the checker keeps beside an allocation. Pages of it exist only once they are written. */
#pragma once

#include "check/pages.h"
#include "check/uses.h"
#include "core/memory.h"

enum { GRANULE_KINDS = 5, MOST_UNSET_STORES = 255 };

/* Where an unset value began. */
typedef struct {
    const char *segment; /* NULL where that is not known */
    const char *created, *program;
    uint64_t buffer; /* its shadow's number, or 0 */
} Cause;

/* A store of an unset value, which is a fault only if the host comes to read it. */
typedef struct {
    const char *site, *place, *segment, *program;
    Cause cause;
    size_t offset; /* the lowest that it stored to */
    struct {
        size_t start, size;
        const char *created;
    } view; /* the sub-buffer that it stored to, if any */
    uint64_t item[3];
    bool is_explained; /* by another finding of its launch */
} UnsetStore;

typedef struct {
    unsigned holds;
    char *data;
    size_t size;
    cl_bitfield flags;
    const char *created;
    bool is_open; /* the host may write it unseen, so it counts as set at each launch's start */

    uint8_t *unset;
    uint8_t inversion;
    bool is_untouched;  /* all of `unset` is zero */
    uint8_t *stored_by; /* for each byte 0, or 1 + an index of `stores` */
    UnsetStore *stores;
    size_t store_count;
    Cause copied;      /* of the latest unset bytes that came with a whole struct */
    size_t set_prefix; /* so many bytes at its start are known to be set */
    struct {
        const char *kernel, *argument, *place;
        uint64_t items;
        size_t element_size;
        bool has_loops;
    } writer; /* the latest launch that may have written to it, unless a transfer has */

    uint64_t number;
    unsigned session, lease;
    Uses uses;

    void *planes[GRANULE_KINDS][PLANE_COUNT];
    uint64_t cycle; /* launches' numbers repeat in stamps, and so the planes are cleared for each cycle of them */
} Shadow;

/* All of these need the lock. */

/* NULL for want of memory. */
Shadow *shadow_create(char *data, size_t size, cl_bitfield flags, const char *created, bool is_set);
/* Forgets all, as launches that were not checked may have run since its session. */
void shadow_renew(Shadow *shadow);
Shadow *shadow_hold(Shadow *shadow);
void shadow_drop(Shadow *shadow);

/* Each reports its failure, as CL_OUT_OF_RESOURCES. */
cl_int shadow_provide_unset(Shadow *shadow);
cl_int shadow_provide_plane(Shadow *shadow, uint32_t granule, int plane, void **stamps);
cl_int lack_of_shadow(size_t size);
/* The shadow's entry for that store's site, which starts as `first`. NULL where there is no room. */
UnsetStore *shadow_store(Shadow *shadow, const UnsetStore *first);

static inline size_t plane_bytes(size_t size, uint32_t granule) { return (size / granule + 2) * sizeof(uint64_t); }
void shadow_begin_cycle(Shadow *shadow, uint64_t cycle);
void shadow_mark_set(Shadow *shadow, size_t offset, size_t size);
void shadow_mark_unset(Shadow *shadow);
/* Whether its first bytes are. */
bool shadow_is_set(Shadow *shadow, size_t size);
