/* What recent commands did to a piece of memory, and whether two of them clash. All of this needs the checker's lock.
 */
#pragma once

#include "check/clocks.h"
#include "check/journal.h"

/* Rows of bytes, by their addresses. */
typedef struct {
    Place place;
    size_t size[3];
} Region;

static inline Region linear_region(const void *start, size_t size) {
    return (Region){{(char *)start, size, size}, {size, 1, 1}};
}
static inline size_t region_rows(const Region *region) {
    return region->size[0] ? region->size[1] * region->size[2] : 0;
}
static inline char *region_row(const Region *region, size_t row) {
    const Place *place = &region->place;
    return place->address + row % region->size[1] * place->row_pitch + row / region->size[1] * place->slice_pitch;
}
/* Whether they share a byte. */
bool regions_overlap(const Region *first, const Region *second);

typedef struct MarkMap MarkMap;

typedef struct {
    Moment moment;
    Mark mark;
    Region region;
    MarkMap *map; /* held. Of the region, a launch has touched only the bytes that bear its tag here */
    uint8_t tag;
    const char *command, *argument, *place; /* for reports */
    const void *mapping;                    /* until that has ended */
    bool is_restrict;
    uint64_t launch; /* its serial, or 0 */
} Use;

typedef struct {
    const char *start; /* of a buffer, with its size */
    size_t size;
    const char *created;
    Use *list; /* the oldest first */
    size_t count;
    MarkMap *maps;
} Uses;

void uses_forget(Uses *uses);
void uses_free(Uses *uses);

/* For a launch that is to mark bytes: sets the use's map and tag. Gives the mark of its region's first byte, or NULL.
 */
void *uses_take_map(Uses *uses, Use *use, const Clock *clock);
/* Reports what it clashes with, and remembers it. `clock` is its command's. The list takes over its map. */
void uses_add(Uses *uses, const Use *use, const Clock *clock);
/* For one that is not added. */
void use_drop(Use *use);
/* From that moment on it is a use like any other. */
void uses_end_mapping(Uses *uses, const void *mapping, Moment moment, const char *place);
/* Whether a mapping that lets the host write is open, and overlaps the region. */
bool uses_are_open_to_host(const Uses *uses, const Region *region);
